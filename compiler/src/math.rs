//! How much freedom a compiler has with floating-point arithmetic, and how each is told.

use crate::portable::Dialect;

/// How much freedom the compiler has with floating-point arithmetic, for [`Source::math`](crate::Source::math).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Math {
    /// Every operation is rounded by itself, so `+`, `-`, `*`, `/`, `sqrt` and `fma` give the same
    /// bits on every device. Only the bits of a NaN can differ.
    Strict,
    /// Division and square root are correctly rounded, but the compiler may contract a product and
    /// a sum into one fused multiply-add.
    #[default]
    Standard,
    /// The compiler may approximate, reorder, flush subnormal numbers to zero, and assume that no
    /// value is infinite or NaN.
    Fast,
}

const CORRECTLY_ROUNDED: &str = "-cl-fp32-correctly-rounded-divide-sqrt";

impl Math {
    pub(crate) fn options(self, dialect: Dialect) -> &'static [&'static str] {
        match (dialect, self) {
            (Dialect::OpenCl, Self::Strict | Self::Standard) => &[CORRECTLY_ROUNDED],
            (Dialect::OpenCl, Self::Fast) => &["-cl-fast-relaxed-math"],
            (Dialect::Hip, Self::Strict) => &["-ffp-contract=off"],
            (Dialect::Hip, Self::Fast) => {
                &["-ffast-math", "-fno-hip-fp32-correctly-rounded-divide-sqrt"]
            }
            (Dialect::Cuda, Self::Strict) => &["--fmad=false"],
            (Dialect::Cuda, Self::Fast) => &["--use_fast_math"],
            (Dialect::Hip | Dialect::Cuda, Self::Standard) => &[],
        }
    }

    /// What goes ahead of OpenCL C, whose drivers have no option against contraction.
    pub(crate) fn opencl_pragma(self) -> &'static str {
        match self {
            Self::Strict => "#pragma OPENCL FP_CONTRACT OFF\n",
            _ => "",
        }
    }
}
