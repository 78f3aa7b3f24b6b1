//! C's format strings, with OpenCL's vectors (`%v4hlf`).

use super::float;

/// A wider field or a greater precision is cut to this, so that a stray value cannot fill memory.
const LONGEST_FIELD: usize = 4096;

/// The arguments of one call, in order.
pub(super) trait Arguments {
    /// The little-endian bytes of the next number or vector.
    fn number(&mut self) -> Option<&[u8]>;
    /// The next string, without its NUL.
    fn string(&mut self) -> Option<&[u8]>;
}

/// HIP's arguments: 8 bytes for a number, and strings padded to a multiple of 8.
pub(super) struct Words<'a>(pub &'a [u8]);

impl<'a> Words<'a> {
    pub fn next_string(&mut self) -> Option<&'a [u8]> {
        let text = until_nul(Some(self.0).filter(|rest| !rest.is_empty())?);
        self.0 = self
            .0
            .get((text.len() + 1).next_multiple_of(8)..)
            .unwrap_or_default();
        Some(text)
    }
}

impl Arguments for Words<'_> {
    fn number(&mut self) -> Option<&[u8]> {
        self.0.split_off(..8)
    }

    fn string(&mut self) -> Option<&[u8]> {
        self.next_string()
    }
}

pub(super) fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// The first 8 bytes, or as many as there are.
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .take(8)
        .rev()
        .fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Appends the text. A conversion that is malformed or has no argument stays as it was written.
pub(super) fn format(mut format: &[u8], arguments: &mut dyn Arguments, out: &mut Vec<u8>) {
    while let Some(at) = format.iter().position(|&byte| byte == b'%') {
        out.extend(&format[..at]);
        format = &format[at + 1..];
        let mut rest = format;
        match Spec::parse(&mut rest, arguments).and_then(|spec| spec.write(arguments, out)) {
            Some(()) => format = rest,
            None => out.push(b'%'),
        }
    }
    out.extend(format);
}

#[derive(Default)]
struct Spec {
    left: bool,
    zeros: bool,
    alternate: bool,
    /// What stands before a number that is not negative.
    plus: &'static str,
    width: usize,
    precision: Option<usize>,
    lanes: Option<usize>,
    /// Bytes of an integer, from the length modifier.
    length: Option<usize>,
    conversion: u8,
}

fn eat(text: &mut &[u8], prefix: &str) -> bool {
    text.strip_prefix(prefix.as_bytes())
        .map(|rest| *text = rest)
        .is_some()
}

fn eat_number(text: &mut &[u8]) -> i64 {
    let mut value = 0;
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        value = (value * 10 + i64::from(digit - b'0')).min(LONGEST_FIELD as i64);
        *text = rest;
    }
    value
}

impl Spec {
    fn parse(text: &mut &[u8], arguments: &mut dyn Arguments) -> Option<Self> {
        const LENGTHS: [(&str, usize); 9] = [
            ("hh", 1),
            ("hl", 4),
            ("h", 2),
            ("ll", 8),
            ("l", 8),
            ("j", 8),
            ("z", 8),
            ("t", 8),
            ("L", 8),
        ];
        let mut spec = Self::default();
        loop {
            match text.first()? {
                b'-' => spec.left = true,
                b'0' => spec.zeros = true,
                b'#' => spec.alternate = true,
                b'+' => spec.plus = "+",
                b' ' if spec.plus.is_empty() => spec.plus = " ",
                b' ' => {}
                _ => break,
            }
            *text = &text[1..];
        }
        let mut count = |text: &mut &[u8]| match eat(text, "*") {
            true => Some(i64::from(little_endian(arguments.number()?) as i32)),
            false => Some(eat_number(text)),
        };
        let width = count(text)?;
        spec.left |= width < 0;
        spec.width = (width.unsigned_abs() as usize).min(LONGEST_FIELD);
        if eat(text, ".") {
            spec.precision = usize::try_from(count(text)?)
                .ok()
                .map(|places| places.min(LONGEST_FIELD));
        }
        if eat(text, "v") {
            spec.lanes = Some(
                Some(eat_number(text) as usize).filter(|lanes| [2, 3, 4, 8, 16].contains(lanes))?,
            );
        }
        spec.length = LENGTHS
            .into_iter()
            .find(|(modifier, _)| eat(text, modifier))
            .map(|(_, bytes)| bytes);
        spec.conversion = *text.split_off_first()?;
        Some(spec)
    }

    fn write(&self, arguments: &mut dyn Arguments, out: &mut Vec<u8>) -> Option<()> {
        let write_lane = match self.conversion {
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'p' => Self::integer,
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => Self::float,
            b'c' => Self::character,
            b's' => {
                let text = arguments.string()?;
                self.pad(
                    "",
                    &text[..text.len().min(self.precision.unwrap_or(usize::MAX))],
                    false,
                    out,
                );
                return Some(());
            }
            b'n' => return arguments.number().map(drop),
            b'%' => {
                out.push(b'%');
                return Some(());
            }
            _ => return None,
        };
        let (bytes, lanes) = (arguments.number()?, self.lanes.unwrap_or(1));
        // A vector of three has the size of one of four.
        let lane_size = Some(bytes.len() / lanes.next_power_of_two()).filter(|&size| size > 0)?;
        for (index, lane) in bytes.chunks(lane_size).take(lanes).enumerate() {
            if index > 0 {
                out.push(b',');
            }
            write_lane(self, lane, out);
        }
        Some(())
    }

    fn character(&self, bytes: &[u8], out: &mut Vec<u8>) {
        self.pad("", &bytes[..1], false, out);
    }

    fn integer(&self, bytes: &[u8], out: &mut Vec<u8>) {
        let whole = self.conversion == b'p' || self.lanes.is_some();
        let size = self
            .length
            .unwrap_or(if whole { 8 } else { 4 })
            .min(bytes.len());
        let value = little_endian(&bytes[..size]);
        let marked = self.alternate && value != 0;
        let (prefix, mut digits) = match self.conversion {
            b'd' | b'i' => {
                let signed = (value << (64 - 8 * size)) as i64 >> (64 - 8 * size);
                (
                    if signed < 0 { "-" } else { self.plus },
                    signed.unsigned_abs().to_string(),
                )
            }
            b'u' => ("", value.to_string()),
            b'o' => ("", format!("{value:o}")),
            b'x' => (if marked { "0x" } else { "" }, format!("{value:x}")),
            b'X' => (if marked { "0X" } else { "" }, format!("{value:X}")),
            _ if value == 0 => return self.pad("", b"(nil)", false, out),
            _ => ("0x", format!("{value:x}")),
        };
        if let Some(precision) = self.precision {
            digits = format!("{:0>precision$}", digits.trim_start_matches('0'));
        }
        if self.conversion == b'o' && self.alternate && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        self.pad(prefix, digits.as_bytes(), self.precision.is_none(), out);
    }

    fn float(&self, bytes: &[u8], out: &mut Vec<u8>) {
        let bits = little_endian(bytes);
        let value = match bytes.len() {
            2 => float::from_half(bits as u16),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        };
        let conversion = self.conversion.to_ascii_lowercase();
        let mut prefix = String::from(if value.is_sign_negative() {
            "-"
        } else {
            self.plus
        });
        let mut digits = String::from(if value.is_nan() { "nan" } else { "inf" });
        if value.is_finite() {
            prefix += if conversion == b'a' { "0x" } else { "" };
            digits = float::digits(value.abs(), conversion, self.precision, self.alternate);
        }
        if self.conversion.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        self.pad(&prefix, digits.as_bytes(), value.is_finite(), out);
    }

    fn pad(&self, prefix: &str, body: &[u8], zeros_allowed: bool, out: &mut Vec<u8>) {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match (self.left, self.zeros && zeros_allowed) {
            (true, _) => (0, 0, room),
            (false, true) => (0, room, 0),
            (false, false) => (room, 0, 0),
        };
        out.resize(out.len() + before, b' ');
        out.extend(prefix.as_bytes());
        out.resize(out.len() + zeros, b'0');
        out.extend(body);
        out.resize(out.len() + after, b' ');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(pattern: &str, words: &[u64]) -> String {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut out = Vec::new();
        format(pattern.as_bytes(), &mut Words(&bytes), &mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn stars_strings_and_percent_signs() {
        let hello = u64::from_le_bytes(*b"hello\0\0\0");
        assert_eq!(
            text("[%*d|%-7.3s|%c] 100%%", &[-4i64 as u64, 7, hello, 65]),
            "[7   |hel    |A] 100%"
        );
        // The padding of a string does not move the next argument.
        assert_eq!(text("%12s%d", &[hello, 5]), "       hello5");
    }

    #[test]
    fn what_cannot_be_converted_is_shown_as_written() {
        assert_eq!(text("%d %d %y %v5d %s %", &[1]), "1 %d %y %v5d %s %");
        assert_eq!(text("%*d", &[i32::MAX as u64, 1]).len(), LONGEST_FIELD);
        assert_eq!(text("%99999999999999999999d", &[1]).len(), LONGEST_FIELD);
    }

    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[test]
    fn numbers_come_out_as_the_c_library_prints_them() {
        use std::ffi::{CString, c_char, c_int};
        unsafe extern "C" {
            fn snprintf(out: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
        }
        let check = |pattern: String, bits: u64, is_float: bool| {
            let (mut out, c_pattern) = ([0u8; 512], CString::new(&*pattern).unwrap());
            let (to, from) = (out.as_mut_ptr().cast(), c_pattern.as_ptr());
            // SAFETY: the size is the buffer's, and the one conversion gets an argument of its class.
            unsafe {
                if is_float {
                    snprintf(to, 512, from, f64::from_bits(bits))
                } else {
                    snprintf(to, 512, from, bits)
                }
            };
            assert_eq!(
                text(&pattern, &[bits]).as_bytes(),
                until_nul(&out),
                "{pattern} of {bits:#x}"
            );
        };
        let floats = [
            0.0,
            -0.0,
            0.5,
            1.5,
            2.5,
            -0.1,
            1e-5,
            0.0001,
            123456.789,
            1e21,
            1.999,
            5e-324,
            f64::MAX,
        ];
        for flags in ["", "-", "+", " ", "#", "0", "+0", "#0", "- "] {
            for field in ["", "12", ".0", ".1", "9.3", ".17"] {
                for conversion in ["d", "hhd", "hi", "ld", "u", "hhu", "llu", "o", "x", "lX"] {
                    for value in [0, 1, 200, 40_000, -1i64 as u64, 1 << 31, 1 << 63] {
                        check(format!("%{flags}{field}{conversion}"), value, false);
                    }
                }
                for conversion in "fFeEgGaA".chars() {
                    for value in floats.into_iter().chain([f64::NAN, f64::NEG_INFINITY]) {
                        check(
                            format!("%{flags}{field}{conversion}"),
                            value.to_bits(),
                            true,
                        );
                    }
                }
            }
        }
        check("%p".into(), 0, false);
        check("%20p".into(), 0x7f00_1234_5678, false);
    }
}
