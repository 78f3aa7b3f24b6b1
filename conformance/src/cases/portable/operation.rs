//! One expression of the portable language at one type, with the answer that the host expects.

use std::rc::Rc;

use super::number::Type;

#[derive(Clone, Copy, Debug)]
pub(super) enum Answer {
    Integer(i128),
    /// A float with these very bits, or any NaN for a NaN.
    Exact(f64),
    /// A float within this many units in the last place. A zero may have either sign.
    Near(f64, f64),
    /// A float that is at most this far away.
    Within(f64, f64),
    /// OpenCL defines no result.
    Undefined,
}

/// Which forms of an operation there are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Forms {
    Scalar,
    Vector,
    Both,
}

#[derive(Clone)]
pub(super) struct Operation {
    /// An expression of `a`, `b` and `c`. A `#` stands for the length of the vectors, if they are vectors.
    pub(super) text: String,
    pub(super) argument: Type,
    pub(super) result: Type,
    pub(super) forms: Forms,
    /// From the bits of `a`, `b` and `c`.
    pub(super) answer: Rc<dyn Fn([u64; 3]) -> Answer>,
}

impl Operation {
    pub(super) fn new(
        text: impl Into<String>,
        argument: Type,
        result: Type,
        answer: impl Fn([u64; 3]) -> Answer + 'static,
    ) -> Self {
        Self {
            text: text.into(),
            argument,
            result,
            forms: Forms::Both,
            answer: Rc::new(answer),
        }
    }

    pub(super) fn only(self, forms: Forms) -> Self {
        Self { forms, ..self }
    }
}

impl Answer {
    /// `found` is an integer widened to 64 bits, or the bits of a float.
    pub(super) fn allows(self, result: Type, found: u64) -> bool {
        let float = result.float(found);
        match self {
            Self::Undefined => true,
            Self::Integer(value) => found == result.wrap(value) as u64,
            Self::Exact(value) | Self::Near(value, _) | Self::Within(value, _)
                if value.is_nan() =>
            {
                float.is_nan()
            }
            Self::Exact(value) => found == result.float_bits(value),
            Self::Near(value, ulps) => {
                Self::Within(value, ulps * result.ulp(value)).allows(result, found)
            }
            Self::Within(value, distance) => {
                let rounded = |value| result.float(result.float_bits(value));
                // The allowed error can reach past the largest float.
                let overflows =
                    float.is_infinite() && float == rounded(value + distance.copysign(value));
                float == rounded(value) || overflows || (float - value).abs() <= distance
            }
        }
    }
}
