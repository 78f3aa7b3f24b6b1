//! What happens to sources before an operation, and to its result afterwards.

use half::f16;

use crate::float::Float;
use crate::lanes::{LANES, Row, join};
use crate::mode::Mode;
use crate::operand::{Operand, Type};
use crate::wave::Wave;

/// A byte, a half or the whole of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub shift: u8,
    pub bits: u8,
}

impl Part {
    pub const WHOLE: Self = Self { shift: 0, bits: 32 };

    pub fn half(high: bool) -> Self {
        Self {
            shift: 16 * u8::from(high),
            bits: 16,
        }
    }

    fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits) << self.shift
    }

    /// How many bits lie above it.
    fn headroom(self) -> u8 {
        32 - self.bits - self.shift
    }
}

#[derive(Clone, Copy)]
pub struct Source {
    pub operand: Operand,
    pub ty: Type,
    pub part: Part,
    pub sign_extends: bool,
    /// The part is an f16, to be converted to f32.
    pub widens: bool,
    /// Sign bits that are cleared (`abs`).
    pub cleared: u32,
    /// Sign bits that are then flipped (`neg`).
    pub flipped: u32,
}

impl Source {
    pub const NONE: Self = Self::new(Operand::Constant(0), Type::None);

    pub const fn new(operand: Operand, ty: Type) -> Self {
        Self {
            operand,
            ty,
            part: Part::WHOLE,
            sign_extends: false,
            widens: false,
            cleared: 0,
            flipped: 0,
        }
    }

    pub fn set_signs(&mut self, abs: bool, neg: bool) {
        self.cleared = self.ty.sign_bit() * u32::from(abs);
        self.flipped = self.ty.sign_bit() * u32::from(neg);
    }

    #[inline(always)]
    pub fn is_modified(&self) -> bool {
        (self.part != Part::WHOLE) | (self.cleared | self.flipped != 0)
    }

    /// The low and high rows of a source without modifiers: its registers, or else `staged`.
    #[inline(always)]
    pub fn fetch_plain<'a>(&self, wave: &'a Wave, staged: &'a mut [Row; 2]) -> [&'a Row; 2] {
        if let Operand::Vector(register) = self.operand {
            return [wave.vgpr(register), wave.vgpr(register + 1)];
        }
        if self.ty != Type::None {
            self.stage(wave, staged);
        }
        [&staged[0], &staged[1]]
    }

    #[inline(always)]
    pub fn fetch<'a>(&self, wave: &'a Wave, flush: bool, staged: &'a mut [Row; 2]) -> [&'a Row; 2] {
        if !flush && !self.is_modified() {
            return self.fetch_plain(wave, staged);
        }
        self.stage(wave, staged);
        self.modify(staged, flush);
        [&staged[0], &staged[1]]
    }

    #[inline(always)]
    fn stage(&self, wave: &Wave, [low, high]: &mut [Row; 2]) {
        if let Operand::Vector(register) = self.operand {
            *low = *wave.vgpr(register);
            if self.ty.is_wide() {
                *high = *wave.vgpr(register + 1);
            }
        } else {
            let value = wave.uniform(self.operand);
            low.0 = [value as u32; LANES];
            if self.ty.is_wide() {
                high.0 = [(value >> 32) as u32; LANES];
            }
        }
    }

    pub fn modify(&self, rows: &mut [Row; 2], flush: bool) {
        if self.part != Part::WHOLE {
            let (up, down) = (self.part.headroom(), 32 - self.part.bits);
            if self.sign_extends {
                rows[0].update(|value| ((value << up) as i32 >> down) as u32);
            } else {
                rows[0].update(|value| value << up >> down);
            }
        }
        if self.widens {
            rows[0].update(|value| f16::from_bits(value as u16).to_f32().to_bits());
        }
        if self.cleared | self.flipped != 0 {
            rows[usize::from(self.ty.is_wide())]
                .update(|value| value & !self.cleared ^ self.flipped);
        }
        if flush {
            flush_denormals(rows, self.ty);
        }
    }
}

/// What becomes of the bits of the destination around the part that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    Cleared,
    SignExtended,
    Kept,
}

#[derive(Clone, Copy)]
pub struct Destination {
    pub register: u16,
    pub part: Part,
    pub rest: Rest,
}

impl Destination {
    pub fn whole(register: u16) -> Self {
        Self {
            register,
            part: Part::WHOLE,
            rest: Rest::Cleared,
        }
    }

    /// Moves `result` to its part, and fills in the rest.
    pub fn place(&self, result: &mut Row, old: &Row) {
        let (mask, shift, headroom) = (self.part.mask(), self.part.shift, self.part.headroom());
        result.update(|value| value << shift & mask);
        match self.rest {
            Rest::Cleared => {}
            Rest::SignExtended => {
                result.update(|value| ((value << headroom) as i32 >> headroom) as u32)
            }
            Rest::Kept => result
                .iter_mut()
                .zip(old.iter())
                .for_each(|(value, old)| *value |= old & !mask),
        }
    }
}

pub fn flush_denormals(rows: &mut [Row; 2], ty: Type) {
    match ty {
        Type::F16 => update::<f16>(rows, Float::flushed),
        Type::F32 => update::<f32>(rows, Float::flushed),
        _ => update::<f64>(rows, Float::flushed),
    }
}

/// Applies the output multiplier (`omod`) and the clamp to [0, 1] to a floating-point result.
pub fn scale_and_clamp(rows: &mut [Row; 2], ty: Type, multiplier: u8, clamp: bool, mode: Mode) {
    // The multiplier is ignored in IEEE mode, and where denormal results are kept.
    let scales = multiplier != 0 && !mode.has(Mode::IEEE) && mode.flushes_output(ty);
    let factor = [1.0, 2.0, 4.0, 0.5][usize::from(multiplier & 3)];
    let adjust = |value: f64| {
        let value = if scales { value * factor + 0.0 } else { value };
        match clamp {
            true if value <= 0.0 || (value.is_nan() && mode.has(Mode::DX10_CLAMP)) => 0.0,
            true if value > 1.0 => 1.0,
            _ => value,
        }
    };
    match ty {
        Type::F16 => update(rows, |value: f16| f16::narrow(adjust(value.widen()))),
        Type::F32 => update(rows, |value: f32| adjust(value.into()) as f32),
        _ => update(rows, adjust),
    }
}

fn update<T: Float>([low, high]: &mut [Row; 2], change: impl Fn(T) -> T) {
    for lane in 0..LANES {
        let bits = change(T::from_raw(join(low[lane], high[lane]))).to_raw();
        low[lane] = bits as u32;
        if T::TYPE.is_wide() {
            high[lane] = (bits >> 32) as u32;
        }
    }
}
