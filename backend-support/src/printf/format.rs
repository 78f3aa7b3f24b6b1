//! C's format strings, with OpenCL's vectors (`%v4hlf`).

use super::{Loss, float};
use crate::with_default_float_mode;

/// A wider field or a greater precision is cut to this, so that a stray value cannot fill memory.
pub(super) const LONGEST_FIELD: usize = 4096;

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

/// Appends the text, and says if any was lost. A conversion that is malformed or has no argument
/// stays as it was written.
pub(super) fn format(
    format: &[u8],
    arguments: &mut dyn Arguments,
    out: &mut Vec<u8>,
) -> Option<Loss> {
    let mut loss: Option<fn(String) -> Loss> = None;
    let mut remaining = format;
    while let Some(at) = remaining.iter().position(|&byte| byte == b'%') {
        out.extend(&remaining[..at]);
        remaining = &remaining[at + 1..];
        let mut rest = remaining;
        let spec = Spec::parse(&mut rest, arguments);
        match spec.and_then(|spec| spec.write(arguments, out).map(|()| spec)) {
            Some(spec) => {
                remaining = rest;
                if spec.is_cut {
                    loss = Some(Loss::FieldCut);
                }
            }
            None => {
                out.push(b'%');
                loss = Some(Loss::Conversion);
            }
        }
    }
    out.extend(remaining);
    loss.map(|loss| loss(String::from_utf8_lossy(format).into_owned()))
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
    /// Whether the width or the precision was over the limit.
    is_cut: bool,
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
        value = (value * 10 + i64::from(digit - b'0')).min(i32::MAX.into());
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
        spec.width = width.unsigned_abs() as usize;
        if eat(text, ".") {
            spec.precision = usize::try_from(count(text)?).ok();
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
        // The precision of a string can only shorten it.
        let places = spec.precision.as_mut().filter(|_| spec.conversion != b's');
        for size in places.into_iter().chain([&mut spec.width]) {
            spec.is_cut |= *size > LONGEST_FIELD;
            *size = LONGEST_FIELD.min(*size);
        }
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
            with_default_float_mode(|| write_lane(self, lane, out));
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

    #[test]
    fn what_is_lost_is_named() {
        let loss = |pattern: &str| format(pattern.as_bytes(), &mut Words(&[0; 8]), &mut Vec::new());
        assert_eq!(loss("%4096d%%"), None);
        assert_eq!(loss("%.9999s"), None);
        assert_eq!(loss("%.4097f"), Some(Loss::FieldCut("%.4097f".into())));
        for pattern in ["%y", "%d %d", "100%"] {
            assert_eq!(loss(pattern), Some(Loss::Conversion(pattern.into())));
        }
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
