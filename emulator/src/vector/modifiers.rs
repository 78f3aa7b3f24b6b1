//! What happens to sources before an operation, and to its result afterwards.

use half::f16;

use crate::float::Float;
use crate::lanes::{Row, WaveSize, join};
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

    pub fn byte(index: u32) -> Self {
        Self {
            shift: 8 * index as u8,
            bits: 8,
        }
    }

    pub fn mask(self) -> u32 {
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
    /// For a packed source, whether each half is taken from the upper half of the register.
    pub halves: [bool; 2],
    /// Sign bits that are cleared (`abs`).
    pub cleared: u32,
    /// Sign bits that are then flipped (`neg`).
    pub flipped: u32,
}

const IN_ORDER: [bool; 2] = [false, true];

impl Source {
    pub const NONE: Self = Self::new(Operand::Constant(0), Type::None);

    pub const fn new(operand: Operand, ty: Type) -> Self {
        Self {
            operand,
            ty,
            part: Part::WHOLE,
            sign_extends: false,
            widens: false,
            halves: IN_ORDER,
            cleared: 0,
            flipped: 0,
        }
    }

    pub fn set_signs(&mut self, abs: bool, neg: bool) {
        self.cleared = self.ty.sign_bits() * u32::from(abs);
        self.flipped = self.ty.sign_bits() * u32::from(neg);
    }

    #[inline(always)]
    pub fn is_modified(&self) -> bool {
        (self.part != Part::WHOLE) | (self.halves != IN_ORDER) | (self.cleared | self.flipped != 0)
    }

    /// The low and high rows of the source: its registers, or else `staged`.
    #[inline(always)]
    pub fn fetch<'a>(&self, wave: &'a Wave, flush: bool, staged: &'a mut [Row; 2]) -> &'a [Row; 2] {
        let is_modified = flush || self.is_modified();
        if let Operand::Vector(register) = self.operand
            && !is_modified
        {
            return wave.vgpr_pair(register);
        }
        self.stage(wave, staged);
        if is_modified {
            self.modify(staged, wave.size, flush);
        }
        staged
    }

    #[inline(always)]
    fn stage(&self, wave: &Wave, [low, high]: &mut [Row; 2]) {
        if let Operand::Vector(register) = self.operand {
            low.copy(wave.size, wave.vgpr(register));
            if self.ty.is_wide() {
                high.copy(wave.size, wave.vgpr(register + 1));
            }
        } else {
            let value = wave.uniform(&self.operand);
            low.splat(wave.size, value as u32);
            if self.ty.is_wide() {
                high.splat(wave.size, (value >> 32) as u32);
            }
        }
    }

    #[inline(always)]
    pub fn modify(&self, rows: &mut [Row; 2], size: WaveSize, flush: bool) {
        if self.part != Part::WHOLE {
            let (up, down) = (self.part.headroom(), 32 - self.part.bits);
            if self.sign_extends {
                rows[0].update(size, |value| ((value << up) as i32 >> down) as u32);
            } else {
                rows[0].update(size, |value| value << up >> down);
            }
        }
        if self.halves != IN_ORDER {
            let [low, high] = self.halves.map(|upper| Part::half(upper).shift);
            rows[0].update(size, |value| value >> low & 0xffff | value >> high << 16);
        }
        if self.widens {
            rows[0].update(size, |value| {
                f16::from_bits(value as u16).to_f32().to_bits()
            });
        }
        if self.cleared | self.flipped != 0 {
            rows[usize::from(self.ty.is_wide())]
                .update(size, |value| value & !self.cleared ^ self.flipped);
        }
        if flush {
            flush_denormals(rows, size, self.ty);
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

    /// A part of a register whose other bits are kept.
    pub fn within(register: u16, part: Part) -> Self {
        Self {
            register,
            part,
            rest: Rest::Kept,
        }
    }

    /// Moves `result` to its part, and fills in the rest.
    #[inline(always)]
    pub fn place(&self, result: &mut Row, size: WaveSize, old: &Row) {
        let (mask, shift, headroom) = (self.part.mask(), self.part.shift, self.part.headroom());
        result.update(size, |value| value << shift & mask);
        match self.rest {
            Rest::Cleared => {}
            Rest::SignExtended => result.update(size, |value| {
                ((value << headroom) as i32 >> headroom) as u32
            }),
            Rest::Kept => size.for_each(|lane| result[lane] |= old[lane] & !mask),
        }
    }
}

pub fn flush_denormals(rows: &mut [Row; 2], size: WaveSize, ty: Type) {
    match ty {
        Type::F16 => update::<f16>(rows, size, Float::flushed),
        Type::F32 => update::<f32>(rows, size, Float::flushed),
        _ => update::<f64>(rows, size, Float::flushed),
    }
}

/// Applies the output multiplier (`omod`) and the clamp to [0, 1] to a floating-point result.
pub fn scale_and_clamp(
    rows: &mut [Row; 2],
    size: WaveSize,
    ty: Type,
    multiplier: u8,
    clamp: bool,
    mode: Mode,
) {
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
        Type::F16 => update(rows, size, |value: f16| f16::narrow(adjust(value.widen()))),
        Type::F32 => update(rows, size, |value: f32| adjust(value.into()) as f32),
        _ => update(rows, size, adjust),
    }
}

/// Replaces each infinite f16 result with the largest number, unless a source accounts for it.
#[cold]
pub fn limit_overflow(
    result: &mut Row,
    sources: &[Source; 3],
    rows: [&[Row; 2]; 3],
    has_pole: bool,
) {
    for (lane, result) in result.iter_mut().enumerate() {
        let is_exact = sources.iter().zip(rows).any(|(source, [row, _])| {
            let value = match source.ty {
                Type::F16 => f16::from_bits(row[lane] as u16).to_f32(),
                Type::F32 => f32::from_bits(row[lane]),
                _ => return false,
            };
            value.is_infinite() || (has_pole && value == 0.0)
        });
        *result -= u32::from(f16::from_bits(*result as u16).is_infinite() && !is_exact);
    }
}

fn update<T: Float>([low, high]: &mut [Row; 2], size: WaveSize, change: impl Fn(T) -> T) {
    for lane in 0..size.lanes() {
        let bits = change(T::from_raw(join(low[lane], high[lane]))).to_raw();
        low[lane] = bits as u32;
        if T::TYPE.is_wide() {
            high[lane] = (bits >> 32) as u32;
        }
    }
}
