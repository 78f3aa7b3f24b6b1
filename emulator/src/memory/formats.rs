//! Buffer accesses that convert between a format in memory and numbers in registers.

use half::f16;

use self::Number::*;
use super::addressing::{Addresses, Buffer};
use super::buffer::Descriptor;
use super::spaces::Spaces;
use super::transfer::Transfer;
use crate::fault::Step;
use crate::isa::memory::FormatCodes;
use crate::lanes::active;
use crate::rounding::Rounding;
use crate::wave::{SPARE_VGPR, Wave};

#[derive(Clone, Copy)]
pub struct Formatted {
    /// That of a `tbuffer` instruction. The others take the descriptor's, and its order of
    /// components.
    pub code: Option<u8>,
    pub components: u8,
    /// If the values have 16 bits, the half of the first register at which they start.
    pub first_half: Option<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
}

const ALL: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const FIXED: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const PLAIN: &[Number] = &[Uint, Sint, Float];

/// The bits of each component, the kinds of number that it can hold, and those that RDNA 3 kept.
#[rustfmt::skip]
const LAYOUTS: [(&[u32], &[Number], &[Number]); 14] = [
    (&[8],              FIXED, FIXED),
    (&[16],             ALL,   ALL),
    (&[8, 8],           FIXED, FIXED),
    (&[32],             PLAIN, PLAIN),
    (&[16, 16],         ALL,   ALL),
    (&[11, 11, 10],     ALL,   &[Float]),
    (&[10, 11, 11],     ALL,   &[Float]),
    (&[2, 10, 10, 10],  FIXED, &[Unorm, Snorm, Uint, Sint]),
    (&[10, 10, 10, 2],  FIXED, FIXED),
    (&[8, 8, 8, 8],     FIXED, FIXED),
    (&[32, 32],         PLAIN, PLAIN),
    (&[16, 16, 16, 16], ALL,   ALL),
    (&[32, 32, 32],     PLAIN, PLAIN),
    (&[32, 32, 32, 32], PLAIN, PLAIN),
];

/// `code` is as a `tbuffer` instruction holds it. `None` if it names no format.
fn format(code: u8, codes: FormatCodes) -> Option<(&'static [u32], Number)> {
    let code = usize::from(code);
    let mut combinations = LAYOUTS.into_iter().flat_map(|(widths, all, kept)| {
        let numbers = if matches!(codes, FormatCodes::Trimmed) {
            kept
        } else {
            all
        };
        numbers.iter().map(move |number| (widths, *number))
    });
    if let FormatCodes::Separate = codes {
        let (widths, numbers, _) = LAYOUTS.get((code & 15).checked_sub(1)?)?;
        let number = if code >> 4 == 7 {
            Float
        } else {
            *FIXED.get(code >> 4)?
        };
        return numbers.contains(&number).then_some((widths, number));
    }
    combinations.nth(code.checked_sub(1)?)
}

impl Number {
    fn is_integer(self) -> bool {
        matches!(self, Uint | Sint)
    }

    /// The least and the greatest integer in `width` bits.
    fn range(self, width: u32) -> (f64, f64) {
        let count = (1u64 << width) as f64;
        match self {
            Snorm | Sscaled | Sint => (-count / 2.0, count / 2.0 - 1.0),
            _ => (0.0, count - 1.0),
        }
    }

    /// The register's value for a component's bits.
    fn unpack(self, bits: u32, width: u32) -> u32 {
        let (least, greatest) = self.range(width);
        let above = 32 - width;
        let integer = if least < 0.0 {
            ((bits << above) as i32 >> above) as u32
        } else {
            bits
        };
        let value = f64::from(integer as i32);
        match self {
            Uint | Sint => integer,
            Float if width == 32 => bits,
            // The floats of 10 and 11 bits are an f16 without its sign and its last bits.
            Float => f16::from_bits((bits << 15u32.saturating_sub(width)) as u16)
                .to_f32()
                .to_bits(),
            Unorm | Snorm => ((value / greatest).max(-1.0) as f32).to_bits(),
            Uscaled | Sscaled => (value as f32).to_bits(),
        }
    }

    /// The inverse of [`Self::unpack`], which saturates.
    fn pack(self, register: u32, width: u32) -> u32 {
        let (least, greatest) = self.range(width);
        let float = f64::from(f32::from_bits(register));
        let half = |value| u32::from(Rounding::TowardZero.convert::<f16>(value).to_bits());
        let value = match self {
            Float if width == 32 => return register,
            Float if width == 16 => return half(float),
            Float if float < 0.0 => return 0,
            Float => return half(float.abs()) >> (15 - width),
            Uint => register.into(),
            Sint => (register as i32).into(),
            Unorm | Snorm => (float.clamp(-1.0, 1.0) * greatest).round_ties_even(),
            Uscaled | Sscaled => float,
        };
        value.clamp(least, greatest) as i64 as u32 & u32::MAX >> (32 - width)
    }

    fn narrow(self, value: u32) -> u32 {
        if self.is_integer() {
            return value & 0xffff;
        }
        f16::from_f32(f32::from_bits(value)).to_bits().into()
    }

    fn widen(self, value: u16) -> u32 {
        match self {
            Uint => value.into(),
            Sint => value as i16 as u32,
            _ => f16::from_bits(value).to_f32().to_bits(),
        }
    }
}

impl Formatted {
    pub fn registers(self) -> u16 {
        u16::from(self.components).div_ceil(if self.first_half.is_some() { 2 } else { 1 })
    }

    /// A component's distance from the first register, and its shift if it is half of one.
    pub fn place(self, component: u8) -> (u16, Option<u8>) {
        match self.first_half.map(|first| first + component) {
            Some(half) => (u16::from(half / 2), Some(half % 2 * 16)),
            None => (component.into(), None),
        }
    }

    pub(crate) fn execute(
        self,
        buffer: &Buffer,
        transfer: &Transfer,
        wave: &mut Wave,
        spaces: &mut Spaces<'_>,
        offsets: &mut Addresses,
    ) -> Step {
        let descriptor = Descriptor::read(wave, buffer.descriptor);
        let code = self.code.unwrap_or(descriptor.format_code(buffer.rules));
        let (widths, number) = format(code, buffer.rules.formats).unwrap_or((&[], Uint));
        let staged = &Transfer {
            size: (widths.iter().sum::<u32>() / 8) as u8,
            ..transfer.in_spare_registers()
        };
        let start = |component: usize| widths[..component].iter().sum::<u32>();

        if transfer.writes() {
            for lane in active(wave.exec()) {
                let mut element = 0u128;
                for (component, width) in (0..self.components).zip(widths) {
                    let (distance, shift) = self.place(component);
                    let whole = wave.vgpr(transfer.data[0] + distance)[lane];
                    let value = shift.map_or(whole, |shift| number.widen((whole >> shift) as u16));
                    element |= u128::from(number.pack(value, *width)) << start(component.into());
                }
                for dword in 0..4 {
                    wave.vgpr_mut(SPARE_VGPR + dword)[lane] = (element >> (32 * dword)) as u32;
                }
            }
        }
        if !widths.is_empty() {
            buffer.access(wave, spaces, staged, offsets, true)?;
        }
        if transfer.writes() {
            return Ok(());
        }
        let one = if number.is_integer() {
            1
        } else {
            1f32.to_bits()
        };
        for component in 0..self.components {
            let source = match self.code {
                Some(_) => FIRST_COMPONENT + usize::from(component),
                None => descriptor.source_of(component),
            };
            let (distance, shift) = self.place(component);
            for lane in active(wave.exec()) {
                let value = match source.checked_sub(FIRST_COMPONENT) {
                    _ if widths.is_empty() => 0,
                    Some(index) if index < widths.len() => {
                        let (start, width) = (start(index), widths[index]);
                        let dword = wave.vgpr(SPARE_VGPR + start as u16 / 32)[lane];
                        number.unpack(dword >> (start % 32) & u32::MAX >> (32 - width), width)
                    }
                    Some(3) => one,
                    _ => one * u32::from(source == 1),
                };
                let register = &mut wave.vgpr_mut(transfer.result + distance)[lane];
                *register = shift.map_or(value, |shift| {
                    *register & !(0xffff << shift) | number.narrow(value) << shift
                });
            }
        }
        Ok(())
    }
}

/// A descriptor picks each result with 0 or 1 for those constants, or with this for x.
const FIRST_COMPONENT: usize = 4;
