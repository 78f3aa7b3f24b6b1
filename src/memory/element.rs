//! The number types by which arguments are matched with a kernel's parameters.

use std::any::{TypeId, type_name};
use std::fmt;

use half::{bf16, f16};

/// The type of a scalar, or of the numbers in a vector or a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the Rust type of its name")]
pub enum ElementType {
    /// Raw bytes, a struct, or a type that is not known. It matches every type.
    Untyped,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

impl ElementType {
    /// Every type, in the order of declaration.
    #[rustfmt::skip]
    pub const ALL: [Self; 13] = [
        Self::Untyped, Self::I8, Self::U8, Self::I16, Self::U16, Self::I32, Self::U32, Self::I64,
        Self::U64, Self::F16, Self::Bf16, Self::F32, Self::F64,
    ];

    /// The type of a Rust number, or of the numbers in an array. `u8` stands for raw bytes.
    #[inline(always)]
    pub(crate) fn of<T: 'static>() -> Self {
        macro_rules! search {
            ($($number:ty => $element:ident),*) => {{
                $(if TypeId::of::<T>() == TypeId::of::<$number>() { return Self::$element })*
                // Only its name tells what an array of any length holds.
                let innermost = type_name::<T>().trim_start_matches('[').split(';').next();
                $(if innermost == Some(type_name::<$number>()) { return Self::$element })*
                Self::Untyped
            }};
        }
        search!(
            u8 => Untyped, i8 => I8, i16 => I16, u16 => U16, i32 => I32, u32 => U32, i64 => I64,
            u64 => U64, isize => I64, usize => U64, f16 => F16, bf16 => Bf16, f32 => F32, f64 => F64
        )
    }

    /// The size of one number in bytes.
    #[inline]
    pub fn size(self) -> u32 {
        // In the order of `ALL`. In a binding's launch, a `match` becomes an indirect jump.
        const SIZES: [u8; ElementType::ALL.len()] = [1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8];
        SIZES[self as usize].into()
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// Whether a kernel that declares this type reads `given` as the caller means it.
    pub fn accepts(self, given: Self) -> bool {
        match (self, given) {
            (Self::Untyped, _) | (_, Self::Untyped) => true,
            // A kernel without 16-bit floats of its own keeps them in integers, and so does a host
            // without bf16, such as NumPy.
            (Self::I16 | Self::U16, Self::F16 | Self::Bf16)
            | (Self::Bf16, Self::I16 | Self::U16) => true,
            _ if self.is_float() || given.is_float() => self == given,
            // Signedness is not compared: Rust makes an `i32` of a plain `1000`, and both readings
            // agree on every number that both types hold.
            _ => self.size() == given.size(),
        }
    }
}

/// Rust's name for the type.
impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_has_the_size_that_its_name_says() {
        for element in &ElementType::ALL[1..] {
            let name = element.to_string();
            let bits = name.trim_start_matches(char::is_alphabetic);
            assert_eq!((element.size() * 8).to_string(), bits);
        }
    }

    #[test]
    fn an_array_has_the_type_of_its_numbers() {
        assert_eq!(ElementType::of::<[[f32; 3]; 77]>(), ElementType::F32);
        assert_eq!(ElementType::of::<[bf16; 2]>(), ElementType::Bf16);
        assert_eq!(ElementType::of::<[u8; 4]>(), ElementType::Untyped);
        assert_eq!(ElementType::of::<[Option<f32>; 4]>(), ElementType::Untyped);
    }
}
