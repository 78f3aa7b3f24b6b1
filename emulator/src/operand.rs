//! Operands and their types.

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Scalar(u8),
    Vector(u16),
    Constant(u64),
    VccIsZero,
    ExecIsZero,
    Scc,
}

/// The part of an operand's type that decides its width, its inline constants and its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// No operand.
    None,
    B16,
    F16,
    BF16,
    /// Two 16-bit numbers in one register.
    TwoB16,
    TwoF16,
    TwoBF16,
    B32,
    F32,
    U64,
    I64,
    F64,
    /// One bit for each lane, in one or two scalar registers.
    Mask,
}

impl Type {
    /// Whether the mode's denormal rules, the clamp and the output multiplier apply to it.
    #[inline(always)]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    #[inline(always)]
    pub fn is_short(self) -> bool {
        matches!(self, Self::B16 | Self::F16 | Self::BF16)
    }

    pub fn has_two_halves(self) -> bool {
        matches!(self, Self::TwoB16 | Self::TwoF16 | Self::TwoBF16)
    }

    #[inline(always)]
    pub fn is_wide(self) -> bool {
        matches!(self, Self::U64 | Self::I64 | Self::F64 | Self::Mask)
    }

    pub fn registers(self) -> u16 {
        u16::from(self != Self::None) + u16::from(self.is_wide())
    }

    /// The sign bits, within the highest register.
    pub fn sign_bits(self) -> u32 {
        let in_low_half = self.is_short() || self.has_two_halves();
        u32::from(in_low_half) << 15 | u32::from(!self.is_short()) << 31
    }
}

/// A Rust type that stands for an operand in the tables of instructions.
pub trait Value: Copy {
    const TYPE: Type;

    fn from_raw(bits: u64) -> Self;

    /// The value's bits, extended with zeros.
    fn to_raw(self) -> u64;
}

macro_rules! values {
    ($($rust:ty: $ty:ident, $from:expr, $to:expr;)*) => {$(
        impl Value for $rust {
            const TYPE: Type = Type::$ty;

            #[inline(always)]
            fn from_raw(bits: u64) -> Self {
                let from: fn(u64) -> Self = $from;
                from(bits)
            }

            #[inline(always)]
            fn to_raw(self) -> u64 {
                let to: fn(Self) -> u64 = $to;
                to(self)
            }
        }
    )*};
}

fn split<T: Value>(bits: u64) -> [T; 2] {
    [bits, bits >> 16].map(T::from_raw)
}

fn unsplit<T: Value>([low, high]: [T; 2]) -> u64 {
    low.to_raw() | high.to_raw() << 16
}

values! {
    (): None, |_| (), |()| 0;
    u16: B16, |bits| bits as u16, u64::from;
    i16: B16, |bits| bits as i16, |value| u64::from(value as u16);
    u32: B32, |bits| bits as u32, u64::from;
    i32: B32, |bits| bits as i32, |value| u64::from(value as u32);
    u64: U64, |bits| bits, |value| value;
    i64: I64, |bits| bits as i64, |value| value as u64;
    half::f16: F16, |bits| Self::from_bits(bits as u16), |value| value.to_bits().into();
    half::bf16: BF16, |bits| Self::from_bits(bits as u16), |value| value.to_bits().into();
    [u16; 2]: TwoB16, split, unsplit;
    [i16; 2]: TwoB16, split, unsplit;
    [half::f16; 2]: TwoF16, split, unsplit;
    [half::bf16; 2]: TwoBF16, split, unsplit;
    f32: F32, |bits| Self::from_bits(bits as u32), |value| value.to_bits().into();
    f64: F64, Self::from_bits, Self::to_bits;
}
