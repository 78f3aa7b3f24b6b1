//! Turns the records in a printf buffer into text, with the table of formats in the code object.

use std::collections::{BTreeSet, HashMap};

use anyroc_code_object::CodeObject;

use super::format::{Arguments, Words, format, little_endian, until_nul};
use super::literals::true_sizes;
use super::{Loss, Stream};

/// What each word of a buffer holds until a kernel writes it. No record starts with it, and an
/// argument is unlikely to end with it: it is a signalling NaN.
pub(super) const UNWRITTEN: [u8; 4] = 0xffa5_c3f9u32.to_le_bytes();

/// The format strings of a code object, to which its kernels' records refer.
#[derive(Debug, Default)]
pub struct Formats {
    /// OpenCL's are known by a number from 1, and HIP's by a hash.
    calls: HashMap<u64, Call>,
    from_hip: bool,
}

#[derive(Debug, Default)]
struct Call {
    stored: Vec<StoredArgument>,
    /// Whether the call has more arguments than the compiler stores.
    lacks_arguments: bool,
    format: Vec<u8>,
}

#[derive(Debug)]
pub(super) struct StoredArgument {
    pub size: usize,
    /// Whether the compiler took it for the argument of a `%s`.
    pub is_literal: bool,
    /// If not, a string was stored as its address, which means nothing on the host.
    may_be_text: bool,
}

impl Call {
    fn argument_bytes(&self) -> usize {
        self.stored.iter().map(|argument| argument.size).sum()
    }
}

/// OpenCL's arguments, whose sizes the table gives.
struct SizedArguments<'a> {
    stored: &'a [StoredArgument],
    /// These take the place of the table's.
    true_sizes: &'a [usize],
    bytes: &'a [u8],
}

impl Arguments for SizedArguments<'_> {
    fn number(&mut self) -> Option<&[u8]> {
        let listed = &self.stored.split_off_first()?.size;
        let size = *self.true_sizes.split_off_first().unwrap_or(listed);
        self.bytes.split_off(..size)
    }

    fn string(&mut self) -> Option<&[u8]> {
        let may_be_text = self.stored.first()?.may_be_text;
        self.number().filter(|_| may_be_text).map(until_nul)
    }
}

/// What the records of one launch say.
#[derive(Default)]
pub(super) struct Text {
    pub output: Vec<u8>,
    pub error: Vec<u8>,
    pub losses: BTreeSet<Loss>,
    /// The most bytes that one more call is known to need.
    pub longest_record: usize,
}

impl Formats {
    /// The table of `object`, or `None` if its kernels have no use for a printf buffer.
    pub fn of(object: &CodeObject) -> Option<Self> {
        let table = object.printf_formats();
        (!table.is_empty()).then(|| Self::parse(table))
    }

    fn parse(table: &[impl AsRef<str>]) -> Self {
        let mut formats = Self::default();
        for entry in table.iter().map(AsRef::as_ref) {
            let hashed = entry.strip_prefix("0:0:");
            formats.from_hip |= hashed.is_some();
            formats
                .calls
                .extend(hashed.map_or_else(|| numbered_call(entry), hashed_call));
        }
        formats
    }

    /// Reads `records` up to the first one that makes no sense.
    pub(super) fn decode(&self, mut records: &[u8]) -> Text {
        let mut text = Text::default();
        let longest_call = self.calls.values().map(Call::argument_bytes).max();
        text.longest_record = 4 + longest_call.unwrap_or(0);
        while let Some(first_word) = records.get(..4).map(little_endian) {
            let remaining = records.len();
            records = &records[4..];
            let understood = match first_word {
                // A wave reserved this room, and was stopped before it wrote there.
                _ if first_word == little_endian(&UNWRITTEN) => Some(()),
                control if self.from_hip => self.hip_record(control, &mut records, &mut text),
                id => self.opencl_record(id, &mut records, &mut text),
            };
            if understood.is_none() {
                text.losses.insert(Loss::BufferDamaged(remaining));
                break;
            }
            text.longest_record = text.longest_record.max(remaining - records.len());
        }
        text
    }

    fn opencl_record(&self, id: u64, records: &mut &[u8], text: &mut Text) -> Option<()> {
        let call = self.calls.get(&id)?;
        let bytes = records.split_off(..call.argument_bytes())?;
        let true_sizes = true_sizes(&call.stored, bytes).unwrap_or_default();
        let mut arguments = SizedArguments {
            stored: &call.stored,
            true_sizes: &true_sizes,
            bytes,
        };
        let loss = match format(&call.format, &mut arguments, &mut text.output) {
            Some(Loss::Conversion(format)) if call.lacks_arguments => {
                Some(Loss::ArgumentsNotStored(format))
            }
            other => other,
        };
        text.losses.extend(loss);
        Some(())
    }

    fn hip_record(&self, control: u64, records: &mut &[u8], text: &mut Text) -> Option<()> {
        const FORMAT_IS_HASHED: u64 = 2;
        let mut words = Words(records.split_off(..(control as usize >> 2).checked_sub(4)?)?);
        let pattern = match control & FORMAT_IS_HASHED {
            0 => words.next_string()?,
            _ => &self.calls.get(&little_endian(words.number()?))?.format,
        };
        let out = match Stream::from_control(control) {
            Stream::Output => &mut text.output,
            Stream::Error => &mut text.error,
        };
        text.losses.extend(format(pattern, &mut words, out));
        Some(())
    }
}

/// Reads `HASH,FORMAT`.
fn hashed_call(entry: &str) -> Option<(u64, Call)> {
    let (hash, format) = entry.split_once(',')?;
    let call = Call {
        format: format.into(),
        ..Call::default()
    };
    Some((u64::from_str_radix(hash, 16).ok()?, call))
}

/// Reads `ID:COUNT:SIZE:...:FORMAT`. The count is that of the call's arguments, but there is a size
/// only for those that the compiler stores. A colon in the format is escaped.
fn numbered_call(entry: &str) -> Option<(u64, Call)> {
    const ESCAPES: [(&str, &str); 7] = [
        ("\\a", "\x07"),
        ("\\b", "\x08"),
        ("\\f", "\x0c"),
        ("\\n", "\n"),
        ("\\r", "\r"),
        ("\\v", "\x0b"),
        ("\\72", ":"),
    ];
    let (numbers, escaped) = entry.rsplit_once(':')?;
    let mut numbers = numbers.split(':').map(|field| field.parse::<u32>().ok());
    let (id, count) = (numbers.next()??, numbers.next()??);
    let sizes: Vec<_> = numbers.collect::<Option<_>>()?;
    let format = ESCAPES
        .iter()
        .fold(escaped.to_owned(), |text, (escape, plain)| {
            text.replace(escape, plain)
        });
    let lacks_arguments = sizes.len() < count as usize;
    let mut conversions = conversions_as_compiled(&format, lacks_arguments);
    let stored = sizes.into_iter().map(|size| {
        let is_literal = conversions.next() == Some('s');
        StoredArgument {
            size: size as usize,
            is_literal,
            may_be_text: is_literal || !lacks_arguments,
        }
    });
    let call = Call {
        stored: stored.collect(),
        lacks_arguments,
        format: format.as_str().into(),
    };
    Some((id.into(), call))
}

/// The conversions that LLVM finds in `format`. It pairs them with the arguments in order, so after
/// one that it misses, such as `%F`, it stores each argument in the way that suits the next.
fn conversions_as_compiled(format: &str, missed_some: bool) -> impl Iterator<Item = char> {
    let is_known =
        move |letter| "cdieEfgGaosuxXp".contains(letter) || (!missed_some && "FA".contains(letter));
    format.split_inclusive(is_known).filter_map(move |piece| {
        let signs = piece[..=piece.rfind('%')?].bytes().rev();
        let is_escaped = signs.take_while(|&byte| byte == b'%').count() % 2 == 0;
        let letter = piece.chars().next_back()?;
        (is_known(letter) && !is_escaped).then_some(letter)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(records: &[u32]) -> Vec<u8> {
        records.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    fn decoded(table: &[&str], records: &[u32]) -> [String; 2] {
        let text = Formats::parse(table).decode(&bytes(records));
        [text.output, text.error].map(|text| String::from_utf8(text).unwrap())
    }

    fn losses(table: &[&str], records: &[u32]) -> Vec<Loss> {
        Vec::from_iter(Formats::parse(table).decode(&bytes(records)).losses)
    }

    const OPENCL: [&str; 4] = [
        "1:0:plain 100%%\\n",
        "2:3:4:4:8:a\\72b %hhd %.1f %ld é\\n",
        "3:3:4:8:4:%v3hhd %v2hhu %v2hf|",
        "4:2:8:4:%s[%2s]",
    ];
    const OPENCL_RECORDS: [u32; 15] = [
        2,
        0xffff_fffe,
        0x3fc0_0000,
        0,
        1, //
        1, //
        3,
        0x0003_ff01,
        200,
        7,
        0xc000_3c00, //
        4,
        0x6463_6261,
        0,
        0xffff_ff00,
    ];

    #[test]
    fn opencl_records_follow_the_table() {
        let expected =
            "a:b -2 1.5 4294967296 é\nplain 100%\n1,-1,3 200,7 1.000000,-2.000000|abcd[  ]";
        assert_eq!(decoded(&OPENCL, &OPENCL_RECORDS), [expected, ""]);
        assert_eq!(losses(&OPENCL, &OPENCL_RECORDS), []);
    }

    #[test]
    fn a_literal_without_its_nul_does_not_shift_the_later_arguments() {
        let [text, abcd, unwritten] = [*b"text", *b"abcd", UNWRITTEN].map(u32::from_le_bytes);
        let table = ["1:4:8:4:8:4:%s %d %s %d"];
        let print = |record: [u32; 7]| decoded(&table, &record)[0].clone();
        let [m, e] = [b'M', b'e'].map(u32::from);
        assert_eq!(print([1, text, 0, 77, abcd, 0, 0]), "text 77 abcd 0");
        assert_eq!(print([1, text, m, 1, abcd, e, 0]), "textM 1 abcde 0");
        assert_eq!(
            print([1, text, 77, abcd, e, 0, unwritten]),
            "text 77 abcde 0"
        );
        assert_eq!(print([1, text, m, 1, abcd, 0, unwritten]), "textM 1 abcd 0");
        assert_eq!(
            print([1, text, 0, abcd, 0, unwritten, unwritten]),
            "text 0 abcd 0"
        );
    }

    #[test]
    fn room_that_a_stopped_wave_never_wrote_is_passed_over() {
        let unwritten = u32::from_le_bytes(UNWRITTEN);
        assert_eq!(
            decoded(&OPENCL, &[unwritten, unwritten, 1])[0],
            "plain 100%\n"
        );
    }

    #[test]
    fn hip_records_name_their_stream_and_may_carry_their_format() {
        let records = [
            20 << 2 | 2,
            0xcd,
            0xab,
            7,
            0,
            20 << 2 | 1,
            u32::from_le_bytes(*b"%x!\0"),
            0,
            255,
            0,
        ];
        assert_eq!(
            decoded(&["0:0:ab000000cd,n, m: %d\n"], &records),
            ["n, m: 7\n", "ff!"]
        );
    }

    #[test]
    fn a_damaged_buffer_gives_the_records_before_the_damage() {
        assert_eq!(decoded(&OPENCL, &[1, 99, 1])[0], "plain 100%\n");
        assert_eq!(decoded(&OPENCL, &[1, 2, 0])[0], "plain 100%\n");
        assert_eq!(decoded(&["0:0:1,x", "", "7:4000000000:"], &[0, 0])[0], "");
        assert_eq!(losses(&OPENCL, &[1, 99, 1]), [Loss::BufferDamaged(8)]);
        let (formats, whole) = (Formats::parse(&OPENCL), bytes(&OPENCL_RECORDS));
        let all = formats.decode(&whole).output;
        assert!((0..whole.len()).all(|end| all.starts_with(&formats.decode(&whole[..end]).output)));
    }

    #[test]
    fn an_argument_that_the_compiler_dropped_costs_only_itself() {
        let table = ["1:1:%F|", "2:3:4:8:%A %s %d|", "3:0:end"];
        let records = [1, 1, 2, 2.5f32.to_bits(), 0x4141_4141, 0x7f00, 3];
        assert_eq!(decoded(&table, &records)[0], "%F|%F|0X1.4P+1 %s %d|end");
        let expected = ["%A %s %d|", "%F|"].map(|format| Loss::ArgumentsNotStored(format.into()));
        assert_eq!(losses(&table, &records), expected);
    }
}
