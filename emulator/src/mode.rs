//! The `MODE` register.

use crate::operand::Type;
use crate::rounding::Rounding;

#[derive(Clone, Copy)]
pub struct Mode(pub u32);

impl Mode {
    pub const ROUNDING: u32 = 0xf;
    pub const DENORMALS: u32 = 0xf0;
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const FP16_OVERFLOW: u32 = 1 << 23;
    pub const GPR_INDEXING: u32 = 1 << 27;
    pub const SKIP_VECTOR: u32 = 1 << 28;

    #[inline(always)]
    pub fn has(self, flags: u32) -> bool {
        self.0 & flags != 0
    }

    /// Of two adjacent 2-bit fields, the first governs f32 and the second both f16 and f64.
    #[inline(always)]
    fn field(self, first: u32, ty: Type) -> u32 {
        self.0 >> if ty == Type::F32 { first } else { first + 2 } & 3
    }

    #[inline(always)]
    pub fn always_rounds_to_nearest(self) -> bool {
        !self.has(Self::ROUNDING)
    }

    #[inline(always)]
    pub fn rounding(self, ty: Type) -> Rounding {
        match self.field(0, ty) {
            0 => Rounding::NearestEven,
            1 => Rounding::Up,
            2 => Rounding::Down,
            _ => Rounding::TowardZero,
        }
    }

    #[inline(always)]
    pub fn keeps_all_denormals(self) -> bool {
        self.0 & Self::DENORMALS == Self::DENORMALS
    }

    #[inline(always)]
    pub fn flushes_input(self, ty: Type) -> bool {
        ty.is_float() && self.field(4, ty) & 1 == 0
    }

    #[inline(always)]
    pub fn flushes_output(self, ty: Type) -> bool {
        ty.is_float() && self.field(4, ty) & 2 == 0
    }
}
