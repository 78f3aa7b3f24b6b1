//! OpenCL's scalar and vector types: values from text, and their comparison with a device's bytes.

use std::str::FromStr;

use anyroc::f16;

use crate::spec::Parsed;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Class {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    class: Class,
    lane_size: usize,
    lanes: usize,
}

impl FromStr for Type {
    type Err = String;

    fn from_str(name: &str) -> Parsed<Self> {
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let integer = if scalar.starts_with('u') {
            Class::Unsigned
        } else {
            Class::Signed
        };
        let (class, lane_size) = match scalar.trim_start_matches('u') {
            "char" => (integer, 1),
            "short" => (integer, 2),
            "int" => (integer, 4),
            "long" => (integer, 8),
            "half" => (Class::Float, 2),
            "float" => (Class::Float, 4),
            "double" => (Class::Float, 8),
            _ => return Err(format!("unknown type {name:?}")),
        };
        Ok(Self {
            class,
            lane_size,
            lanes: name[scalar.len()..].parse().unwrap_or(1),
        })
    }
}

impl Type {
    /// A vector of three takes the room of four.
    pub fn size(self) -> usize {
        self.lane_size * self.lanes.next_power_of_two()
    }

    fn encode(self, word: &str) -> Option<u64> {
        let (sign, magnitude) = word.strip_prefix('-').map_or((1, word), |rest| (-1, rest));
        let hex = magnitude
            .strip_prefix("0x")
            .or(magnitude.strip_prefix("0X"));
        if self.class != Class::Float {
            let value = i128::from_str_radix(
                hex.unwrap_or(magnitude),
                if hex.is_some() { 16 } else { 10 },
            );
            return Some((value.ok()? * sign) as u64);
        }
        let value = hex
            .map_or_else(|| magnitude.parse().ok(), hex_float)?
            .copysign(sign as f64);
        Some(match self.lane_size {
            2 => f16::from_f64(value).to_bits().into(),
            4 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        })
    }

    fn float(self, bits: u64) -> f64 {
        match self.lane_size {
            2 => f16::from_bits(bits as u16).into(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    fn integer(self, bits: u64) -> i128 {
        let unused = 64 - 8 * self.lane_size;
        match self.class {
            Class::Signed => ((bits << unused) as i64 >> unused).into(),
            _ => bits.into(),
        }
    }

    /// The bits of each lane in `bytes`, without padding.
    fn lanes_of(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        let lanes = bytes
            .chunks(self.size())
            .flat_map(move |vector| vector.chunks(self.lane_size).take(self.lanes));
        lanes.map(|lane| {
            lane.iter()
                .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
        })
    }
}

/// C's notation, such as `1.8p-3`, after its `0x`.
fn hex_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u64::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let scale = 16f64.powi(fraction.len() as i32);
    Some(mantissa as f64 / scale * exponent.parse::<f64>().ok()?.exp2())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Absolute(f64),
    UnitsInLastPlace(f64),
}

impl FromStr for Tolerance {
    type Err = String;

    fn from_str(text: &str) -> Parsed<Self> {
        let amount = |text: &str| {
            text.trim()
                .parse()
                .map_err(|_| format!("bad tolerance {text:?}"))
        };
        match text.strip_suffix("ulp") {
            Some(text) => amount(text).map(Self::UnitsInLastPlace),
            None => amount(text).map(Self::Absolute),
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Values {
    element: Type,
    pub bytes: Vec<u8>,
}

impl Values {
    pub fn parse(element: Type, length: usize, words: &[&str], repeat: bool) -> Parsed<Self> {
        if words.is_empty() || !repeat && words.len() != length * element.lanes {
            return Err(format!(
                "expected {} values, found {}",
                length * element.lanes,
                words.len()
            ));
        }
        let mut bytes = vec![0; length * element.size()];
        let vectors = bytes.chunks_mut(element.size());
        let lanes =
            vectors.flat_map(|vector| vector.chunks_mut(element.lane_size).take(element.lanes));
        for (lane, word) in lanes.zip(words.iter().cycle()) {
            let bits = element
                .encode(word)
                .ok_or_else(|| format!("cannot read the value {word:?}"))?;
            lane.copy_from_slice(&bits.to_le_bytes()[..element.lane_size]);
        }
        Ok(Self { element, bytes })
    }

    /// Describes the first value in `found` that is further from ours than `tolerance`.
    pub fn mismatch(&self, found: &[u8], tolerance: Tolerance) -> Option<String> {
        let element = self.element;
        let mut pairs = element
            .lanes_of(&self.bytes)
            .zip(element.lanes_of(found))
            .enumerate();
        pairs.find_map(|(index, (expected_bits, found_bits))| {
            if element.class != Class::Float {
                let (expected, found) =
                    (element.integer(expected_bits), element.integer(found_bits));
                let (Tolerance::Absolute(allowed) | Tolerance::UnitsInLastPlace(allowed)) =
                    tolerance;
                return (expected.abs_diff(found) > allowed as u128)
                    .then(|| format!("value {index}: expected {expected}, found {found}"));
            }
            let (expected, found) = (element.float(expected_bits), element.float(found_bits));
            let allowed = match tolerance {
                Tolerance::Absolute(allowed) => allowed,
                Tolerance::UnitsInLastPlace(units) => {
                    units * (element.float(expected_bits.wrapping_add(1)) - expected).abs()
                }
            };
            let agrees = expected == found
                || expected.is_nan() && found.is_nan()
                || (expected - found).abs() <= allowed;
            (!agrees).then(|| format!("value {index}: expected {expected:?}, found {found:?}"))
        })
    }
}

/// The runner's own test: its comparison must be able to fail.
pub fn comparisons_find_what_differs() {
    let values =
        |name: &str, words: &[&str]| Values::parse(name.parse().unwrap(), 1, words, false).unwrap();
    let differ = |name, a: &[&str], b: &[&str], tolerance: &str| {
        values(name, a)
            .mismatch(&values(name, b).bytes, tolerance.parse().unwrap())
            .is_some()
    };
    assert_eq!(
        values("short3", &["-1", "0x102", "3"]).bytes,
        [255, 255, 2, 1, 3, 0, 0, 0]
    );
    assert_eq!(
        values("float", &["-0x1.8p-1"]).bytes,
        (-0.75f32).to_le_bytes()
    );
    assert!(differ(
        "ulong",
        &["18446744073709551615"],
        &["18446744073709551614"],
        "0"
    ));
    assert!(differ("int3", &["1", "2", "3"], &["1", "2", "4"], "0"));
    assert!(!differ("char", &["-1"], &["1"], "2"));
    assert!(differ("float", &["1"], &["nan"], "100") && differ("half", &["inf"], &["-inf"], "100"));
    assert!(!differ("double", &["nan"], &["nan"], "0"));
    assert!(
        differ("float", &["1"], &["0x1.000006p0"], "2 ulp")
            && !differ("float", &["1"], &["0x1.000004p0"], "2 ulp")
    );
}
