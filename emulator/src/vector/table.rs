//! How vector operations are declared.
//!
//! An entry gives one or more mnemonics and the function of one lane. The function's Rust types tell
//! the decoder what the operands are, and `vector_ops!` wraps it in loops over the lanes. Modifiers,
//! masks and denormal modes are applied around those loops, once for all operations.

use crate::byte_float::ByteFloats;
use crate::lanes::{Row, WaveSize, all_ones_if, join};
use crate::mode::Mode;
use crate::operand::{Type, Value};
use crate::rounding::Rounding;

/// How one mnemonic of an operation gets its operands.
pub type Flags = u32;

/// The third source is the destination.
pub const ACCUMULATES: Flags = 1;
/// The literal is the second source, and the source that is encoded second becomes the third.
pub const LITERAL_FACTOR: Flags = 1 << 1;
/// The third source is the literal.
pub const LITERAL_ADDEND: Flags = 1 << 2;
/// The 16-bit result leaves the other half of the register unchanged, even before RDNA.
pub const KEEPS_HALF: Flags = 1 << 3;
/// The operation handles denormals itself, so the mode's flushing is not applied to it.
pub const OWN_DENORMALS: Flags = 1 << 4;
/// A source of zero gives a true infinity, not an overflow.
pub const HAS_POLE: Flags = 1 << 5;
/// Each source may be an f16, which is widened first.
pub const MIXED: Flags = 1 << 6;
/// The source is the upper half of its register.
pub const HIGH_SOURCE: Flags = 1 << 7;
/// The result goes to the upper half of its register.
pub const HIGH_RESULT: Flags = 1 << 8;
/// `op_sel` picks a byte of the source.
pub const BYTE_SOURCE: Flags = 1 << 9;
/// `op_sel` picks the byte of the destination that is written.
pub const BYTE_RESULT: Flags = 1 << 10;
/// The `neg` bits say which sources are signed.
pub const CHOOSES_SIGNS: Flags = 1 << 11;
/// The operation runs for each of four registers of the third source and the destination.
pub const FOUR_RESULTS: Flags = 1 << 12;
// These add `m0`, its low half or its high half to the number of a register.
pub const INDEX_ON_SOURCE: Flags = 1 << 13;
pub const INDEX_ON_RESULT: Flags = 1 << 14;
pub const LOW_INDEX_ON_SOURCE: Flags = 1 << 15;
pub const LOW_INDEX_ON_RESULT: Flags = 1 << 16;
pub const HIGH_INDEX_ON_SOURCE: Flags = 1 << 17;
pub const HIGH_INDEX_ON_RESULT: Flags = 1 << 18;
pub const ANY_INDEX: Flags = 0x3f << 13;

pub struct Op {
    pub names: &'static [(&'static str, Flags)],
    pub arguments: &'static [Type],
    pub result: Type,
    /// Whether it also gives one bit for each lane.
    pub gives_mask: bool,
    /// Computes the lanes of a mask, one by one.
    pub each_lane: fn(&mut Outputs, &Inputs<'_>, u64),
    pub all_lanes: Option<AllLanes>,
}

/// Computes all lanes at once, rounding to nearest. On x86-64 it needs AVX2 and FMA. A mask takes
/// the place of the third source.
pub type AllLanes = unsafe fn(&mut Outputs, &[Row; 2], &[Row; 2], &[Row; 2], Settings, WaveSize);

impl Op {
    pub fn has_floats(&self) -> bool {
        self.result.is_float() || self.arguments.iter().any(|ty| ty.is_float())
    }

    /// The type of a source, or `Type::None` past the last.
    pub fn source(&self, index: usize) -> Type {
        self.arguments
            .get(index)
            .copied()
            .filter(|ty| *ty != Type::Mask)
            .unwrap_or(Type::None)
    }
}

pub struct Inputs<'a> {
    /// The low and high registers of each source.
    pub sources: [&'a [Row; 2]; 3],
    pub carry: &'a Row,
    pub settings: Settings,
}

/// The inputs that are the same for all lanes.
#[derive(Clone, Copy)]
pub struct Settings {
    pub mode: Mode,
    pub clamp: bool,
    pub selector: u8,
}

#[derive(Default)]
pub struct Outputs {
    pub value: [Row; 2],
    pub mask: Row,
}

/// The context in which one argument of one lane is read.
#[derive(Clone, Copy)]
pub struct Place {
    pub index: usize,
    pub lane: usize,
    pub result: Type,
    pub rounds_to_nearest: bool,
}

/// An argument of a lane's function. Source operands come first, then any context such as the
/// rounding mode.
pub trait Argument {
    const KIND: Type = Type::None;

    fn read(inputs: &Inputs<'_>, place: Place) -> Self;
}

impl<T: Value> Argument for T {
    const KIND: Type = T::TYPE;

    #[inline(always)]
    fn read(inputs: &Inputs<'_>, Place { index, lane, .. }: Place) -> Self {
        let [low, high] = inputs.sources[index];
        T::from_raw(if T::TYPE.is_wide() {
            join(low[lane], high[lane])
        } else {
            low[lane].into()
        })
    }
}

/// The lane's bit of `vcc`, or of the mask that takes its place.
impl Argument for bool {
    const KIND: Type = Type::Mask;

    #[inline(always)]
    fn read(inputs: &Inputs<'_>, place: Place) -> Self {
        inputs.carry[place.lane] != 0
    }
}

impl Argument for Mode {
    #[inline(always)]
    fn read(inputs: &Inputs<'_>, _: Place) -> Self {
        inputs.settings.mode
    }
}

impl Argument for Rounding {
    #[inline(always)]
    fn read(inputs: &Inputs<'_>, place: Place) -> Self {
        if place.rounds_to_nearest {
            Self::NearestEven
        } else {
            inputs.settings.mode.rounding(place.result)
        }
    }
}

/// The lane's number.
pub struct Lane(pub u32);

impl Argument for Lane {
    #[inline(always)]
    fn read(_: &Inputs<'_>, place: Place) -> Self {
        Self(place.lane as u32)
    }
}

/// Picks one of an operation's variants, such as the condition of a comparison.
pub struct Selector(pub u32);

impl Selector {
    /// Whether each of the first two sources is signed.
    pub fn signs(&self) -> [bool; 2] {
        [self.0 & 1 != 0, self.0 & 2 != 0]
    }
}

impl Argument for Selector {
    #[inline(always)]
    fn read(inputs: &Inputs<'_>, _: Place) -> Self {
        Self(inputs.settings.selector.into())
    }
}

/// The processor's convention, which the decoder puts in a selector that has no other use.
impl Argument for ByteFloats {
    #[inline(always)]
    fn read(inputs: &Inputs<'_>, _: Place) -> Self {
        if inputs.settings.selector == Self::OpenCompute as u8 {
            Self::OpenCompute
        } else {
            Self::UnsignedZero
        }
    }
}

/// The clamp bit, which makes integer results saturate.
#[derive(Clone, Copy)]
pub struct Clamp(pub bool);

impl Argument for Clamp {
    #[inline(always)]
    fn read(inputs: &Inputs<'_>, _: Place) -> Self {
        Self(inputs.settings.clamp)
    }
}

macro_rules! narrowing {
    ($($name:ident: $wide:ty => $narrow:ty),*) => {
        impl Clamp {$(
            #[inline(always)]
            pub fn $name(self, exact: $wide) -> $narrow {
                let fitted = exact.clamp(<$narrow>::MIN.into(), <$narrow>::MAX.into());
                (if self.0 { fitted } else { exact }) as $narrow
            }
        )*}
    };
}

narrowing!(u16: i64 => u16, i16: i64 => i16, u32: i64 => u32, i32: i64 => i32, i64: i128 => i64);

/// What a lane's function returns: a value, a bit of a mask, or both.
pub trait Outcome {
    const KIND: Type;
    const GIVES_MASK: bool;

    fn write(self, outputs: &mut Outputs, lane: usize);
}

impl<T: Value> Outcome for T {
    const KIND: Type = T::TYPE;
    const GIVES_MASK: bool = false;

    #[inline(always)]
    fn write(self, outputs: &mut Outputs, lane: usize) {
        outputs.value[0][lane] = self.to_raw() as u32;
        if T::TYPE.is_wide() {
            outputs.value[1][lane] = (self.to_raw() >> 32) as u32;
        }
    }
}

impl Outcome for bool {
    const KIND: Type = Type::None;
    const GIVES_MASK: bool = true;

    #[inline(always)]
    fn write(self, outputs: &mut Outputs, lane: usize) {
        outputs.mask[lane] = all_ones_if(self);
    }
}

impl<T: Value> Outcome for (T, bool) {
    const KIND: Type = T::TYPE;
    const GIVES_MASK: bool = true;

    #[inline(always)]
    fn write(self, outputs: &mut Outputs, lane: usize) {
        self.0.write(outputs, lane);
        self.1.write(outputs, lane);
    }
}

/// Declares operations. Those marked `simd` also get a loop that the compiler vectorises. Those
/// marked `lane` are too rare, or have too many branches, to be worth the compile time.
macro_rules! vector_ops {
    (@all_lanes lane $one:ident) => { None };
    (@all_lanes simd $one:ident) => {{
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
        unsafe fn all_lanes(
            outputs: &mut Outputs,
            a: &[$crate::lanes::Row; 2],
            b: &[$crate::lanes::Row; 2],
            c: &[$crate::lanes::Row; 2],
            settings: table::Settings,
            size: $crate::lanes::WaveSize,
        ) {
            let inputs = Inputs { sources: [a, b, c], carry: &c[0], settings };
            for lane in 0..size.lanes() {
                $one(outputs, &inputs, lane, true);
            }
        }
        Some(all_lanes)
    }};
    ($(
        $speed:ident $($name:ident $([$($flag:ident),*])?)|+
        ($($argument:ident: $ty:ty),*) -> $result:ty = $body:expr;
    )*) => {
        &[$({
            use $crate::vector::table::{self, Argument, Inputs, Outcome, Outputs, Place};

            #[inline(always)]
            fn one(outputs: &mut Outputs, inputs: &Inputs<'_>, lane: usize, rounds_to_nearest: bool) {
                let mut _place = Place { index: 0, lane, result: <$result as Outcome>::KIND, rounds_to_nearest };
                $(
                    let $argument = <$ty as Argument>::read(inputs, _place);
                    _place.index += 1;
                )*
                <$result as Outcome>::write($body, outputs, lane);
            }

            table::Op {
                names: &[$((stringify!($name), 0 $($(| table::$flag)*)?)),+],
                arguments: &[$(<$ty as Argument>::KIND),*],
                result: <$result as Outcome>::KIND,
                gives_mask: <$result as Outcome>::GIVES_MASK,
                each_lane: |outputs, inputs, mut mask| {
                    while mask != 0 {
                        one(outputs, inputs, $crate::lanes::first_lane(mask), false);
                        mask &= mask - 1;
                    }
                },
                all_lanes: vector_ops!(@all_lanes $speed one),
            }
        }),*]
    };
}

pub(super) use vector_ops;
