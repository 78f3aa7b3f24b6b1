//! Reads a line of `llvm-objdump`'s output, and compares it with a [`Listing`].

use std::collections::BTreeSet;

use anyroc_emulator::{Listing, Register};

/// The emulator reads none of these instructions' operands, which have no effect on results.
const IGNORES_OPERANDS: &[&str] = &[
    "prefetch",
    "s_atc_probe",
    "s_dcache_discard",
    "s_waitcnt_",
    "s_sleep_var",
];

pub struct Text<'a> {
    /// The mnemonics, without a suffix for the encoding.
    pub name: String,
    pub words: Vec<u32>,
    pub assembly: &'a str,
}

impl<'a> Text<'a> {
    /// A line reads `v_mov_b32_e32 v0, 1 // 000000001700: 7E000281`.
    pub fn parse(line: &'a str) -> Option<Self> {
        let (assembly, comment) = line.split_once("//")?;
        let words = comment.split_whitespace().skip(1);
        let name = |half| {
            let suffixes = ["_dpp", "_sdwa", "_e32", "_e64"].into_iter();
            suffixes.fold(
                tokens(half).next().unwrap_or_default(),
                str::trim_end_matches,
            )
        };
        Some(Self {
            name: assembly
                .split("::")
                .map(name)
                .collect::<Vec<_>>()
                .join(" :: "),
            words: words
                .map_while(|word| u32::from_str_radix(word, 16).ok())
                .collect(),
            assembly: assembly.trim(),
        })
    }

    pub fn agrees_with(&self, ours: &Listing, lanes: u32) -> bool {
        let offset = tokens(self.assembly).find_map(|token| number(token.strip_prefix("offset:")?));
        // A scalar access gives its offset as its last operand, unless it also has a register.
        let last = tokens(self.assembly)
            .nth(3)
            .filter(|_| self.name.starts_with("s_"));
        let offset = offset.or(last.and_then(number)).unwrap_or(0);
        ours.name == self.name
            && ours.size == 4 * self.words.len()
            && ours.offset.is_none_or(|ours| ours == offset)
            && self.registers_agree(ours, lanes)
    }

    fn registers_agree(&self, ours: &Listing, lanes: u32) -> bool {
        let named = |text| tokens(text).filter_map(registers).flatten();
        let mut theirs: BTreeSet<_> = named(self.assembly).collect();
        let mask = |first| (0..lanes as u8 / 32).map(move |half| Register::Scalar(first + half));
        if self.name.starts_with("v_div_fmas") || self.name.contains("v_dual_cndmask") {
            theirs.extend(mask(106));
        }
        if self.name.starts_with("v_cmpx") {
            theirs.extend(mask(126));
        }
        let used = &ours.reads | &ours.writes;
        // A packed f32 source is written as a pair even where both halves select one register.
        let uses_less = (self.name.starts_with("v_pk_") && self.name.ends_with("32"))
            || (self.name == "v_permlane64_b32" && lanes == 32)
            || IGNORES_OPERANDS.iter().any(|part| self.name.contains(part));

        // Whatever is not among the first two operands of a half is read.
        let mut later = self
            .assembly
            .split("::")
            .flat_map(|half| half.split(',').skip(2))
            .flat_map(named);
        let first = tokens(self.assembly)
            .nth(1)
            .and_then(registers)
            .unwrap_or_default();
        let writes_first = ours.writes.is_empty()
            || self.name.starts_with("v_cmpx")
            || self.name.contains("cmpswap")
            || first.iter().all(|register| ours.writes.contains(register));
        let reads_later = later.all(|register| ours.reads.contains(&register));
        writes_first
            && if uses_less {
                used.is_subset(&theirs)
            } else {
                used == theirs && reads_later
            }
    }
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '\t', ',', '|', '(', ')'])
        .filter(|token| !token.is_empty())
}

fn number(text: &str) -> Option<i32> {
    let (sign, digits) = text
        .strip_prefix('-')
        .map_or((1, text), |digits| (-1, digits));
    let hexadecimal = |digits| i32::from_str_radix(digits, 16).ok();
    Some(
        sign * digits
            .strip_prefix("0x")
            .map_or(digits.parse().ok(), hexadecimal)?,
    )
}

fn registers(token: &str) -> Option<Vec<Register>> {
    use Register::{Accumulator, Scalar, Vector};
    let token = token
        .trim_start_matches('-')
        .trim_end_matches(".l")
        .trim_end_matches(".h");
    for (pair, code) in [
        ("flat_scratch", 102),
        ("xnack_mask", 104),
        ("vcc", 106),
        ("exec", 126),
    ] {
        match token.strip_prefix(pair) {
            Some("") => return Some(vec![Scalar(code), Scalar(code + 1)]),
            Some(half) => return Some(vec![Scalar(code + u8::from(half == "_hi"))]),
            None => {}
        }
    }
    let (prefix, numbers) = token.split_at(token.find(|c: char| !c.is_ascii_lowercase())?);
    let register: fn(u8) -> Register = match prefix {
        "ttmp" => |number| Scalar(108 + number),
        "m" => |_| Scalar(124),
        "s" => Scalar,
        "v" => Vector,
        "a" => Accumulator,
        _ => return None,
    };
    let numbers = numbers.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    Some(
        (first.parse().ok()?..=last.parse().ok()?)
            .map(register)
            .collect(),
    )
}
