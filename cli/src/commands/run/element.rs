//! The types of scalars and of arrays' elements.

use std::fmt;
use std::str::FromStr;

use anyroc::{ElementType, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// `i`, `u` or `f`, as in NumPy and in Rust.
    pub class: char,
    pub size: usize,
}

const NAMES: [&str; 11] = [
    "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64",
];

impl FromStr for Element {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = NAMES
            .contains(&name)
            .then(|| name.chars().next().zip(name[1..].parse::<usize>().ok()));
        let (class, bits) = known.flatten().ok_or_else(|| {
            format!(
                "unknown type {name:?}; expected one of {}",
                NAMES.join(", ")
            )
        })?;
        Ok(Self {
            class,
            size: bits / 8,
        })
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.class, self.size * 8)
    }
}

impl Element {
    /// The little-endian bytes of the number in `text`, which must be in this type's range.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, String> {
        let bits = if self.class == 'f' {
            self.float_bits(text)
        } else {
            self.integer_bits(text)
        }?;
        Ok(bits.to_le_bytes()[..self.size].to_vec())
    }

    fn integer_bits(self, text: &str) -> Result<u64, String> {
        let count = 1i128 << (8 * self.size);
        let range = if self.class == 'i' {
            -count / 2..=count / 2 - 1
        } else {
            0..=count - 1
        };
        let value = text
            .strip_prefix("0x")
            .map_or_else(|| text.parse(), |hex| i128::from_str_radix(hex, 16));
        let value = value.ok().filter(|value| range.contains(value));
        let (least, most) = range.into_inner();
        value.map(|value| value as u64).ok_or_else(|| {
            format!("expected a whole number from {least} to {most}, found {text:?}")
        })
    }

    fn float_bits(self, text: &str) -> Result<u64, String> {
        let not_a_number = |_| format!("expected a number such as 2.5 or 1e-3, found {text:?}");
        let wide: f64 = text.parse().map_err(not_a_number)?;
        let (bits, is_infinite) = match self.size {
            2 => (
                f16::from_f64(wide).to_bits().into(),
                f16::from_f64(wide).is_infinite(),
            ),
            // Parsed again, as rounding twice can end on the wrong neighbour.
            4 => text
                .parse()
                .map(|value: f32| (value.to_bits().into(), value.is_infinite()))
                .map_err(not_a_number)?,
            _ => (wide.to_bits(), wide.is_infinite()),
        };
        if is_infinite && text.contains(|c: char| c.is_ascii_digit()) {
            return Err(format!("{text} is too large for {self}"));
        }
        Ok(bits)
    }

    /// The library's form of it. Here `u8` is a number type like the others, since an array's
    /// type is all that a user can say about it.
    pub fn in_library(self) -> ElementType {
        let name = self.to_string();
        let found = ElementType::ALL
            .into_iter()
            .find(|known| known.to_string() == name);
        found.unwrap_or(ElementType::Untyped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(name: &str, text: &str) -> Result<Vec<u8>, String> {
        name.parse::<Element>()?.encode(text)
    }

    #[test]
    fn encodes_up_to_the_ends_of_each_range() {
        assert_eq!(encode("i8", "-128").unwrap(), [0x80]);
        assert_eq!(encode("u16", "0xff01").unwrap(), [1, 0xff]);
        assert_eq!(encode("u64", "18446744073709551615").unwrap(), [0xff; 8]);
        assert_eq!(encode("f16", "1").unwrap(), [0, 0x3c]);
        assert_eq!(
            encode("f32", "-inf").unwrap(),
            f32::NEG_INFINITY.to_le_bytes()
        );
        assert_eq!(encode("f64", "0.1").unwrap(), 0.1f64.to_le_bytes());
    }

    #[test]
    fn refuses_what_would_change_the_value() {
        for (name, text) in [
            ("i8", "128"),
            ("u32", "-1"),
            ("i32", "2.5"),
            ("f16", "70000"),
            ("f32", "1e39"),
            ("f32", "2,5"),
            ("f8", "1"),
            ("u8", ""),
        ] {
            assert!(encode(name, text).is_err(), "{name}:{text}");
        }
    }
}
