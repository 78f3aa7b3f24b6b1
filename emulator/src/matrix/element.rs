//! The formats of a matrix's elements, and their way to and from the numbers that are summed.

use std::sync::LazyLock;

use half::{bf16, f16};

use super::layout::Place;
use crate::byte_float::ByteFloats;
use crate::float::Float;
use crate::lanes::{Row, join};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    F64,
    F32,
    /// An f32 of which only the first 10 bits of the fraction count.
    Xf32,
    F16,
    Bf16,
    /// The 8-bit formats of the Open Compute Project, E4M3 and E5M2.
    Fp8,
    Bf8,
    /// CDNA 3's variants of those, which are finite and have an unsigned zero.
    Fp8Fnuz,
    Bf8Fnuz,
    I32,
    I8,
    U8,
    I4,
    U4,
}

impl Element {
    pub fn bits(self) -> usize {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::Xf32 | Self::I32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Fp8 | Self::Bf8 | Self::Fp8Fnuz | Self::Bf8Fnuz | Self::I8 | Self::U8 => 8,
            Self::I4 | Self::U4 => 4,
        }
    }

    /// The signed format of an unsigned one.
    pub fn signed(self) -> Option<Self> {
        match self {
            Self::U8 => Some(Self::I8),
            Self::U4 => Some(Self::I4),
            _ => None,
        }
    }
}

/// The type in which products are summed. An f32 holds every narrower element exactly, and also
/// every sum of the products of small integers, which stays below 2^24.
pub trait Sum: Float + Default {
    /// Reads `N` neighbouring lanes. An `I32` keeps its bits, since its value might not fit.
    fn load<const N: usize>(element: Element, rows: &[Row], place: Place) -> [Self; N];

    /// The inverse of [`Self::load`], for the formats of results.
    fn store<const N: usize>(element: Element, rows: &mut [Row], place: Place, values: [Self; N]);
}

impl Sum for f64 {
    #[inline(always)]
    fn load<const N: usize>(_: Element, rows: &[Row], place: Place) -> [Self; N] {
        let low = &rows[place.register][place.lane..][..N];
        let high = &rows[place.register + 1][place.lane..][..N];
        let mut values = [0.0; N];
        for lane in 0..N {
            values[lane] = Self::from_bits(join(low[lane], high[lane]));
        }
        values
    }

    #[inline(always)]
    fn store<const N: usize>(_: Element, rows: &mut [Row], place: Place, values: [Self; N]) {
        for (row, shift) in rows[place.register..].iter_mut().zip([0, 32]) {
            for (word, value) in row[place.lane..].iter_mut().zip(values) {
                *word = (value.to_bits() >> shift) as u32;
            }
        }
    }
}

impl Sum for f32 {
    #[inline(always)]
    fn load<const N: usize>(element: Element, rows: &[Row], place: Place) -> [Self; N] {
        let words = &rows[place.register][place.lane..][..N];
        let mut values = [0.0; N];
        // A loop for each format, so that each is vectorised.
        macro_rules! each {
            (|$bits:ident| $value:expr) => {
                for lane in 0..N {
                    let $bits = words[lane] >> place.shift;
                    values[lane] = $value;
                }
            };
        }
        match element {
            Element::F32 | Element::I32 => each!(|bits| Self::from_bits(bits)),
            Element::Xf32 => each!(|bits| from_xf32(bits)),
            Element::F16 => each!(|bits| from_f16(bits)),
            Element::Bf16 => each!(|bits| Self::from_bits(bits << 16)),
            Element::I8 => each!(|bits| ((bits as i32) << 24 >> 24) as Self),
            Element::U8 => each!(|bits| (bits as i32 & 0xff) as Self),
            Element::I4 => each!(|bits| ((bits as i32) << 28 >> 28) as Self),
            Element::U4 => each!(|bits| (bits as i32 & 0xf) as Self),
            Element::Fp8 | Element::Bf8 | Element::Fp8Fnuz | Element::Bf8Fnuz => {
                let table = &BYTES[element as usize - Element::Fp8 as usize];
                each!(|bits| table[bits as usize % 256])
            }
            Element::F64 => unreachable!("doubles are summed as doubles"),
        }
        values
    }

    #[inline(always)]
    fn store<const N: usize>(element: Element, rows: &mut [Row], place: Place, values: [Self; N]) {
        let words = &mut rows[place.register][place.lane..][..N];
        if element.bits() == 32 {
            for lane in 0..N {
                words[lane] = values[lane].to_bits();
            }
            return;
        }
        for (word, value) in words.iter_mut().zip(values) {
            let half = match element {
                Element::F16 => f16::from_f32(value).to_bits(),
                _ => bf16::from_f32(value).to_bits(),
            };
            *word = *word & !(0xffff << place.shift) | u32::from(half) << place.shift;
        }
    }
}

#[inline(always)]
fn from_xf32(bits: u32) -> f32 {
    let value = f32::from_bits(bits);
    if value.is_nan() {
        value
    } else {
        f32::from_bits(bits & !0x1fff)
    }
}

/// Unlike `half`'s conversion, this can be vectorised.
#[inline(always)]
fn from_f16(bits: u32) -> f32 {
    const REBIAS: u32 = (127 - 15) << 23;
    let magnitude = bits as i32 & 0x7fff;
    let moved = (magnitude as u32) << 13;
    let denormal = (magnitude as f32 / (1 << 24) as f32).to_bits();
    let rebias = if magnitude < 0x7c00 {
        REBIAS
    } else {
        2 * REBIAS
    };
    let widened = if magnitude < 0x400 {
        denormal
    } else {
        moved + rebias
    };
    f32::from_bits(widened | (bits & 0x8000) << 16)
}

/// The value of each byte in the 8-bit formats, in the order of [`Element`].
static BYTES: LazyLock<[[f32; 256]; 4]> = LazyLock::new(|| {
    let (open, fnuz) = (ByteFloats::OpenCompute, ByteFloats::UnsignedZero);
    [open.fp8(), open.bf8(), fnuz.fp8(), fnuz.bf8()]
        .map(|format| std::array::from_fn(|byte| format.decode(byte as u8)))
});
