//! Tells an integer from a float of the same size, where both sides say which they are.

use anyroc_core::{Param, ParamKind};

/// How the bytes of a value are meant to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// Not known, or narrower than 32 bits: those types often stand for each other on purpose.
    Bytes = 0,
    Integer = 1,
    Float = 2,
}

impl Reading {
    /// That of a scalar or vector whose type the metadata names.
    pub(super) fn of(param: &Param) -> Self {
        let name = param.type_name.as_deref().unwrap_or_default();
        match name.trim_end_matches(|letter: char| letter.is_ascii_digit()) {
            _ if param.kind != ParamKind::Value => Self::Bytes,
            "float" | "double" => Self::Float,
            "int" | "uint" | "long" | "ulong" | "unsigned int" | "unsigned long" | "int32_t"
            | "uint32_t" | "int64_t" | "uint64_t" => Self::Integer,
            _ => Self::Bytes,
        }
    }

    #[inline(always)]
    pub(super) fn clashes_with(self, other: Self) -> bool {
        self as u8 | other as u8 == Self::Integer as u8 | Self::Float as u8
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Bytes => "a value",
            Self::Integer => "an integer",
            Self::Float => "a float",
        }
    }
}
