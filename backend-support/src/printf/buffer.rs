//! The printf buffer: a `u32` of bytes used, a `u32` of bytes available, then a record per call.

use std::collections::HashMap;

use anyroc_code_object::CodeObject;

use super::Stream;
use super::format::{Arguments, Words, format, little_endian, until_nul};

/// Bytes in a printf buffer, as in ROCm. In a launch that fills it, further calls return -1.
pub const BUFFER_SIZE: usize = 4 << 20;

const HEADER: usize = 8;

/// Makes `buffer` an empty printf buffer.
///
/// # Panics
/// If it is shorter than 8 bytes.
pub fn reset_buffer(buffer: &mut [u8]) {
    let available = u32::try_from(buffer.len() - HEADER).unwrap_or(u32::MAX);
    buffer[..HEADER].copy_from_slice(&(u64::from(available) << 32).to_le_bytes());
}

/// The format strings of a code object, to which its kernels' records refer.
#[derive(Debug, Default)]
pub struct Formats {
    /// OpenCL's are known by a number from 1, and HIP's by a hash.
    calls: HashMap<u64, Call>,
    from_hip: bool,
}

#[derive(Debug)]
struct Call {
    sizes: Vec<u32>,
    format: Vec<u8>,
}

/// OpenCL's arguments, whose sizes the table gives.
struct SizedArguments<'a> {
    sizes: &'a [u32],
    bytes: &'a [u8],
}

impl Arguments for SizedArguments<'_> {
    fn number(&mut self) -> Option<&[u8]> {
        self.bytes
            .split_off(..*self.sizes.split_off_first()? as usize)
    }

    fn string(&mut self) -> Option<&[u8]> {
        self.number().map(until_nul)
    }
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

    /// Prints the records in `buffer`, and returns the text that went to standard error.
    pub fn print(&self, buffer: &[u8]) -> String {
        let [output, error] = self.decode(buffer);
        for (stream, text) in [(Stream::Output, &output), (Stream::Error, &error)] {
            if !text.is_empty() {
                stream.write(text);
            }
        }
        String::from_utf8_lossy(&error).into_owned()
    }

    /// The text for each stream, up to the first record that makes no sense.
    fn decode(&self, buffer: &[u8]) -> [Vec<u8>; 2] {
        let mut texts = [Vec::new(), Vec::new()];
        let records = buffer.get(HEADER..).unwrap_or_default();
        let mut records = &records[..records.len().min(little_endian(buffer) as u32 as usize)];
        let decode = if self.from_hip {
            Self::hip_record
        } else {
            Self::opencl_record
        };
        while decode(self, &mut records, &mut texts).is_some() {}
        texts
    }

    fn opencl_record(&self, records: &mut &[u8], texts: &mut [Vec<u8>; 2]) -> Option<()> {
        let call = self.calls.get(&little_endian(records.split_off(..4)?))?;
        let bytes = records.split_off(..call.sizes.iter().map(|&size| size as usize).sum())?;
        let mut arguments = SizedArguments {
            sizes: &call.sizes,
            bytes,
        };
        format(
            &call.format,
            &mut arguments,
            &mut texts[Stream::Output as usize],
        );
        Some(())
    }

    fn hip_record(&self, records: &mut &[u8], texts: &mut [Vec<u8>; 2]) -> Option<()> {
        const FORMAT_IS_HASHED: u64 = 2;
        let control = little_endian(records.split_off(..4)?);
        let mut words = Words(records.split_off(..(control as usize >> 2).checked_sub(4)?)?);
        let pattern = match control & FORMAT_IS_HASHED {
            0 => words.next_string()?,
            _ => &self.calls.get(&little_endian(words.number()?))?.format,
        };
        format(
            pattern,
            &mut words,
            &mut texts[Stream::from_control(control) as usize],
        );
        Some(())
    }
}

/// Reads `HASH,FORMAT`.
fn hashed_call(entry: &str) -> Option<(u64, Call)> {
    let (hash, format) = entry.split_once(',')?;
    let call = Call {
        sizes: Vec::new(),
        format: format.into(),
    };
    Some((u64::from_str_radix(hash, 16).ok()?, call))
}

/// Reads `ID:COUNT:SIZE:...:FORMAT`.
fn numbered_call(mut entry: &str) -> Option<(u64, Call)> {
    const ESCAPES: [(&str, &str); 7] = [
        ("\\a", "\x07"),
        ("\\b", "\x08"),
        ("\\f", "\x0c"),
        ("\\n", "\n"),
        ("\\r", "\r"),
        ("\\v", "\x0b"),
        ("\\72", ":"),
    ];
    let mut field = || {
        let (field, rest) = entry.split_once(':')?;
        entry = rest;
        field.parse::<u32>().ok()
    };
    let id = field()?;
    let sizes = (0..field()?).map(|_| field()).collect::<Option<_>>()?;
    let format = ESCAPES
        .iter()
        .fold(entry.to_owned(), |text, (escape, plain)| {
            text.replace(escape, plain)
        });
    Some((
        id.into(),
        Call {
            sizes,
            format: format.into(),
        },
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn buffer(records: &[u32]) -> Vec<u8> {
        let header = [4 * records.len() as u32, 4096];
        header
            .iter()
            .chain(records)
            .chain(&[1; 4])
            .flat_map(|word| word.to_le_bytes())
            .collect()
    }

    fn decoded(table: &[&str], records: &[u32]) -> [String; 2] {
        Formats::parse(table)
            .decode(&buffer(records))
            .map(|text| String::from_utf8(text).unwrap())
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
        let (formats, whole) = (Formats::parse(&OPENCL), buffer(&OPENCL_RECORDS));
        let [all, _] = formats.decode(&whole);
        assert!((0..whole.len()).all(|end| all.starts_with(&formats.decode(&whole[..end])[0])));
    }

    #[test]
    fn a_reset_buffer_is_empty_and_states_its_room() {
        let mut bytes = buffer(&[1, 1]);
        reset_buffer(&mut bytes);
        assert_eq!(bytes[..8], [0, 0, 0, 0, 24, 0, 0, 0]);
        assert!(Formats::parse(&OPENCL).decode(&bytes)[0].is_empty());
    }
}
