//! The operations on floats. The allowed errors are those of the OpenCL C specification.

use std::f64::consts::PI;

use super::number::{DOUBLE, FLOAT, INT, Type};
use super::operation::Answer::{self, Exact, Integer, Near, Undefined, Within};
use super::operation::{Forms, Operation};

type Rule = fn(Type, f64, f64, f64) -> Answer;

/// A function of one argument, and the units in the last place by which it may be off.
type Unary = (&'static str, fn(f64) -> f64, f64);

#[rustfmt::skip]
const UNARY: [Unary; 35] = [
    ("acos", libm::acos, 4.0), ("acosh", |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }, 4.0), ("asin", libm::asin, 4.0),
    ("asinh", libm::asinh, 4.0), ("atan", libm::atan, 5.0), ("atanh", libm::atanh, 5.0),
    ("cbrt", libm::cbrt, 2.0), ("ceil", libm::ceil, 0.0), ("cos", libm::cos, 4.0), ("cosh", libm::cosh, 4.0),
    ("cospi", |x| sinpi(0.5 - (x % 2.0).abs()), 4.0), ("erf", libm::erf, 16.0), ("erfc", libm::erfc, 16.0),
    ("exp", libm::exp, 3.0), ("exp2", libm::exp2, 3.0), ("exp10", |x| libm::pow(10.0, x), 3.0),
    ("expm1", libm::expm1, 3.0), ("fabs", libm::fabs, 0.0), ("floor", libm::floor, 0.0),
    ("log", libm::log, 3.0), ("log2", libm::log2, 3.0), ("log10", libm::log10, 3.0),
    ("log1p", libm::log1p, 2.0), ("logb", logb, 0.0), ("rint", libm::rint, 0.0), ("round", f64::round, 0.0),
    ("rsqrt", |x| 1.0 / x.sqrt(), 2.0), ("sin", libm::sin, 4.0), ("sinh", libm::sinh, 4.0),
    ("sinpi", sinpi, 4.0), ("sqrt", libm::sqrt, 0.0), ("tan", libm::tan, 5.0), ("tanh", libm::tanh, 5.0),
    ("tgamma", libm::tgamma, 16.0), ("trunc", libm::trunc, 0.0),
];

// One rounding of a double's sum, product, quotient or root to a float is the correct rounding.
const OTHERS: [(&str, Rule); 26] = [
    ("a + b", |_, a, b, _| Exact(a + b)),
    ("a - b", |_, a, b, _| Exact(a - b)),
    ("a * b", |_, a, b, _| Exact(a * b)),
    ("a / b", |_, a, b, _| Exact(a / b)),
    ("-a", |_, a, _, _| Exact(-a)),
    ("1 / a", |_, a, _, _| Exact(1.0 / a)),
    ("a * (@)3", |_, a, _, _| Exact(a * 3.0)),
    ("fma(a, b, c)", |t, a, b, c| match t {
        FLOAT => Exact(libm::fmaf(a as f32, b as f32, c as f32).into()),
        _ => Exact(libm::fma(a, b, c)),
    }),
    ("atan2(a, b)", |t, a, b, _| near(t, libm::atan2(a, b), 6.0)),
    ("copysign(a, b)", |_, a, b, _| {
        if b.is_nan() {
            Undefined
        } else {
            Exact(a.copysign(b))
        }
    }),
    ("fdim(a, b)", |_, a, b, _| Exact(libm::fdim(a, b))),
    ("fmax(a, b)", |_, a, b, _| Near(a.max(b), 0.0)),
    ("fmin(a, b)", |_, a, b, _| Near(a.min(b), 0.0)),
    ("fmod(a, b)", |_, a, b, _| Exact(a % b)),
    ("hypot(a, b)", |t, a, b, _| near(t, libm::hypot(a, b), 4.0)),
    ("nextafter(a, b)", |t, a, b, _| match t {
        FLOAT => Near(libm::nextafterf(a as f32, b as f32).into(), 0.0),
        _ => Near(libm::nextafter(a, b), 0.0),
    }),
    ("pow(a, b)", |t, a, b, _| near(t, libm::pow(a, b), 16.0)),
    ("remainder(a, b)", |_, a, b, _| {
        Near(libm::remainder(a, b), 0.0)
    }),
    ("max(a, b)", |_, a, b, _| {
        if (a - b).is_finite() {
            Near(a.max(b), 0.0)
        } else {
            Undefined
        }
    }),
    ("min(a, b)", |_, a, b, _| {
        if (a - b).is_finite() {
            Near(a.min(b), 0.0)
        } else {
            Undefined
        }
    }),
    ("clamp(a, b, c)", |_, a, b, c| {
        if b <= c && !a.is_nan() {
            Near(a.clamp(b, c), 0.0)
        } else {
            Undefined
        }
    }),
    ("step(a, b)", |_, a, b, _| {
        Exact(if b < a { 0.0 } else { 1.0 })
    }),
    ("sign(a)", |_, a, _, _| {
        Exact(if a.is_nan() {
            0.0
        } else if a == 0.0 {
            a
        } else {
            a.signum()
        })
    }),
    ("mad(a, b, c)", |t, a, b, c| {
        roughly(a * b + c, &[a, b, c], t.ulp((a * b).abs() + c.abs()))
    }),
    ("mix(a, b, (@)0.25f)", |t, a, b, _| {
        roughly(a + (b - a) / 4.0, &[a, b], 2.0 * t.ulp(a.abs() + b.abs()))
    }),
    ("lgamma(a)", |_, a, _, _| {
        roughly(libm::lgamma(a), &[a, libm::lgamma(a)], 1e-3)
    }),
];

/// Their precision is the device's own, so these only show that each is the right function.
const NATIVE: [(&str, Rule); 7] = [
    ("native_sin(a)", |_, a, _, _| roughly(a.sin(), &[a], 1e-3)),
    ("native_cos(a)", |_, a, _, _| roughly(a.cos(), &[a], 1e-3)),
    ("native_exp(a)", |_, a, _, _| {
        roughly(a.exp(), &[a, a.exp()], a.exp() / 1e3)
    }),
    ("native_log(a)", |_, a, _, _| {
        roughly(a.ln(), &[a, a.sqrt()], 1e-3)
    }),
    ("native_sqrt(a)", |_, a, _, _| {
        roughly(a.sqrt(), &[a.sqrt()], 1e-3)
    }),
    ("native_rsqrt(a)", |_, a, _, _| {
        roughly(1.0 / a.sqrt(), &[a.sqrt()], 1e-3)
    }),
    ("native_divide(a, b)", |_, a, b, _| {
        roughly(a / b, &[a, b], (a / b).abs() / 1e3)
    }),
];

type Test = (&'static str, fn(Type, f64, f64) -> bool);
const TESTS: [Test; 14] = [
    ("a == b", |_, a, b| a == b),
    ("a != b", |_, a, b| a != b),
    ("a < b", |_, a, b| a < b),
    ("a > b", |_, a, b| a > b),
    ("a <= b", |_, a, b| a <= b),
    ("a >= b", |_, a, b| a >= b),
    ("(a != 0) && (b != 0)", |_, a, b| a != 0.0 && b != 0.0),
    ("(a != 0) || (b != 0)", |_, a, b| a != 0.0 || b != 0.0),
    ("!(a < b)", |_, a, b| {
        a.partial_cmp(&b).is_none_or(|order| order.is_ge())
    }),
    ("isnan(a)", |_, a, _| a.is_nan()),
    ("isinf(a)", |_, a, _| a.is_infinite()),
    ("isfinite(a)", |_, a, _| a.is_finite()),
    ("isnormal(a)", |t, a, _| {
        if t == FLOAT {
            (a as f32).is_normal()
        } else {
            a.is_normal()
        }
    }),
    ("signbit(a)", |_, a, _| a.is_sign_negative()),
];

fn sinpi(x: f64) -> f64 {
    let turn = x % 2.0;
    let rest = turn - turn.round();
    libm::sin(PI * rest) * if turn.round().abs() == 1.0 { -1.0 } else { 1.0 }
}

fn logb(x: f64) -> f64 {
    if x == 0.0 || !x.is_finite() {
        x.abs().ln()
    } else {
        libm::ilogb(x).into()
    }
}

/// The host's own doubles can be off too.
fn near(t: Type, value: f64, ulps: f64) -> Answer {
    Near(value, if t == DOUBLE { ulps + 2.0 } else { ulps })
}

/// For a function with no stated precision, on ordinary numbers alone.
fn roughly(value: f64, involved: &[f64], distance: f64) -> Answer {
    match involved
        .iter()
        .all(|number| (0.01..300.0).contains(&number.abs()))
    {
        true => Within(value, distance),
        false => Undefined,
    }
}

fn operation(
    text: &str,
    t: Type,
    result: Type,
    rule: impl Fn(Type, f64, f64, f64) -> Answer + 'static,
) -> Operation {
    Operation::new(text.replace('@', t.name), t, result, move |bits| {
        let [a, b, c] = bits.map(|bits| t.float(bits));
        rule(t, a, b, c)
    })
}

pub(super) fn operations(t: Type) -> Vec<Operation> {
    let unary = UNARY.map(|(name, function, ulps)| {
        operation(&format!("{name}(a)"), t, t, move |t, a, _, _| match ulps {
            0.0 => Exact(function(a)),
            _ => near(t, function(a), ulps),
        })
    });
    let others = OTHERS.iter().chain(NATIVE.iter().filter(|_| t == FLOAT));
    let mut all: Vec<_> = others
        .map(|&(text, rule)| operation(text, t, t, rule))
        .chain(unary)
        .collect();
    let mask = Type::integer(t.bits, true);
    for (text, test) in TESTS {
        for (forms, result, truth) in [(Forms::Scalar, INT, 1), (Forms::Vector, mask, -1)] {
            let rule = move |t, a, b, _| Integer(truth * i128::from(test(t, a, b)));
            all.push(operation(text, t, result, rule).only(forms));
        }
    }
    let mut add =
        |text, result, forms, rule: Rule| all.push(operation(text, t, result, rule).only(forms));
    add("ldexp(a, -130)", t, Forms::Both, |_, a, _, _| {
        Exact(libm::scalbn(a, -130))
    });
    add("ldexp(a, (int#)(9))", t, Forms::Both, |_, a, _, _| {
        Exact(a * 512.0)
    });
    add("ilogb(a)", INT, Forms::Both, |_, a, _, _| {
        if a == 0.0 || !a.is_finite() {
            Undefined
        } else {
            Integer(libm::ilogb(a).into())
        }
    });
    add("select(a, b, a < c)", t, Forms::Vector, |_, a, b, c| {
        Exact(if a < c { b } else { a })
    });
    add("fmin(a, (@)1)", t, Forms::Vector, |_, a, _, _| {
        Near(a.min(1.0), 0.0)
    });
    add("pow(a, 2)", t, Forms::Scalar, |t, a, _, _| {
        near(t, a * a, 16.0)
    });
    add("frexp(a, &exponent)", t, Forms::Scalar, |_, a, _, _| {
        Exact(libm::frexp(a).0)
    });
    add(
        "(frexp(a, &exponent), exponent)",
        INT,
        Forms::Scalar,
        |_, a, _, _| {
            if a.is_finite() {
                Integer(libm::frexp(a).1.into())
            } else {
                Undefined
            }
        },
    );
    add("modf(a, &second)", t, Forms::Scalar, |_, a, _, _| {
        Near(libm::modf(a).0, 0.0)
    });
    add(
        "(modf(a, &second), second)",
        t,
        Forms::Scalar,
        |_, a, _, _| Exact(a.trunc()),
    );
    add("sincos(a, &second)", t, Forms::Scalar, |t, a, _, _| {
        near(t, libm::sin(a), 4.0)
    });
    add(
        "(sincos(a, &second), second)",
        t,
        Forms::Scalar,
        |t, a, _, _| near(t, libm::cos(a), 4.0),
    );
    add("dot(a, b)", t, Forms::Scalar, |_, a, b, _| Near(a * b, 0.5));
    add(
        "dot((@2)(a, b), (@2)(c, 2))",
        t,
        Forms::Scalar,
        |t, a, b, c| {
            roughly(
                a * c + 2.0 * b,
                &[a, b, c],
                2.0 * t.ulp((a * c).abs() + 2.0 * b.abs()),
            )
        },
    );
    add(
        "dot((@4)(a, b, c, 1), (@4)(1, 2, 4, 8))",
        t,
        Forms::Scalar,
        |t, a, b, c| roughly(a + 2.0 * b + 4.0 * c + 8.0, &[a, b, c], 4.0 * t.ulp(2048.0)),
    );
    all.push(Operation::new(
        format!("as_{}#(bitselect(a, b, c))", mask.name),
        t,
        mask,
        |[a, b, c]| Integer((a & !c | b & c).into()),
    ));
    all
}
