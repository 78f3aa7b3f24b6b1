//! The operations on integers.

use super::number::{INT, Type, UINT};
use super::operation::{Answer, Forms, Operation};

/// From the type and the three arguments. `None` where there is no defined result.
type Rule = fn(Type, i128, i128, i128) -> Option<i128>;

const FUNCTIONS: [(&str, Rule); 18] = [
    ("min(a, b)", |_, a, b, _| Some(a.min(b))),
    ("max(a, b)", |_, a, b, _| Some(a.max(b))),
    ("clamp(a, b, c)", |_, a, b, c| {
        (b <= c).then(|| a.clamp(b, c))
    }),
    ("add_sat(a, b)", |t, a, b, _| Some(t.saturate(a + b))),
    ("sub_sat(a, b)", |t, a, b, _| Some(t.saturate(a - b))),
    ("hadd(a, b)", |_, a, b, _| Some((a + b) >> 1)),
    ("rhadd(a, b)", |_, a, b, _| Some((a + b + 1) >> 1)),
    ("mul_hi(a, b)", |t, a, b, _| {
        Some(a.wrapping_mul(b) >> t.bits)
    }),
    ("mad_hi(a, b, c)", |t, a, b, c| {
        Some((a.wrapping_mul(b) >> t.bits) + c)
    }),
    ("mad_sat(a, b, c)", |t, a, b, c| {
        Some(t.saturate(a.saturating_mul(b).saturating_add(c)))
    }),
    ("clz(a)", |t, a, _, _| {
        Some((a << (128 - t.bits)).leading_zeros().min(t.bits).into())
    }),
    ("popcount(a)", |t, a, _, _| {
        Some((a << (128 - t.bits)).count_ones().into())
    }),
    ("rotate(a, b)", |t, a, b, _| {
        let (bits, by) = (
            a.rem_euclid(1 << t.bits),
            b.rem_euclid(t.bits.into()) as u32,
        );
        Some(bits << by | bits >> (t.bits - by))
    }),
    ("bitselect(a, b, c)", |_, a, b, c| Some(a & !c | b & c)),
    ("mul24(a, b)", |t, a, b, _| {
        without_overflow(t, a * b).filter(|_| fits_24_bits(t, a, b))
    }),
    ("mad24(a, b, c)", |t, a, b, c| {
        without_overflow(t, without_overflow(t, a * b)? + c).filter(|_| fits_24_bits(t, a, b))
    }),
    ("abs(a)", |_, a, _, _| Some(a.abs())),
    ("abs_diff(a, b)", |_, a, b, _| Some((a - b).abs())),
];

/// Scalars would be promoted to `int`, which is the compiler's own work.
const VECTOR_OPERATORS: [(&str, Rule); 15] = [
    ("a + b", |t, a, b, _| without_overflow(t, a + b)),
    ("a - b", |t, a, b, _| without_overflow(t, a - b)),
    ("a * b", |t, a, b, _| without_overflow(t, a.wrapping_mul(b))),
    ("-a", |t, a, _, _| without_overflow(t, -a)),
    ("a / (@#)(3)", |_, a, _, _| Some(a / 3)),
    ("a % (@)7", |_, a, _, _| Some(a % 7)),
    ("a & b", |_, a, b, _| Some(a & b)),
    ("a | b", |_, a, b, _| Some(a | b)),
    ("(@)5 ^ b", |_, _, b, _| Some(5 ^ b)),
    ("~a", |_, a, _, _| Some(!a)),
    ("a << b", |t, a, b, _| {
        Some(a << b.rem_euclid(t.bits.into()))
    }),
    ("a >> b", |t, a, b, _| {
        Some(a >> b.rem_euclid(t.bits.into()))
    }),
    ("min(a, (@)9)", |_, a, _, _| Some(a.min(9))),
    ("clamp(a, (@)2, (@)9)", |_, a, _, _| Some(a.clamp(2, 9))),
    ("select(a, b, c)", |t, a, b, c| {
        Some(if c >> (t.bits - 1) & 1 == 1 { b } else { a })
    }),
];

fn fits_24_bits(t: Type, a: i128, b: i128) -> bool {
    let least = if t.is_signed() { -(1 << 23) } else { 0 };
    [a, b]
        .iter()
        .all(|value| (least..least + (1 << 24)).contains(value))
}

fn without_overflow(t: Type, value: i128) -> Option<i128> {
    (!t.is_signed() || t.wrap(value) == value).then_some(value)
}

fn operation(
    text: &str,
    t: Type,
    result: Type,
    rule: impl Fn(Type, i128, i128, i128) -> Option<i128> + 'static,
) -> Operation {
    Operation::new(text.replace('@', t.name), t, result, move |bits| {
        let [a, b, c] = bits.map(|bits| t.wrap(bits.into()));
        rule(t, a, b, c).map_or(Answer::Undefined, Answer::Integer)
    })
}

pub(super) fn operations(t: Type) -> Vec<Operation> {
    let unsigned = Type::integer(t.bits, false);
    let exists = |(text, _): &(&str, Rule)| t.bits == 32 || !text.contains("24");
    let functions = FUNCTIONS.into_iter().filter(exists).map(|(text, rule)| {
        operation(
            text,
            t,
            if text.starts_with("abs") { unsigned } else { t },
            rule,
        )
    });
    let operators =
        VECTOR_OPERATORS.map(|(text, rule)| operation(text, t, t, rule).only(Forms::Vector));
    let mut all: Vec<_> = functions.chain(operators).collect();
    let mut scalar = |text: &str, result, rule: Rule| {
        all.push(operation(text, t, result, rule).only(Forms::Scalar))
    };
    scalar("ctz(a)", t, |t, a, _, _| {
        Some(a.trailing_zeros().min(t.bits).into())
    });
    scalar("select(a, b, c)", t, |_, a, b, c| {
        Some(if c != 0 { b } else { a })
    });
    if t.is_signed() {
        scalar("any(a)", INT, |_, a, _, _| Some((a < 0).into()));
        scalar("all(a)", INT, |_, a, _, _| Some((a < 0).into()));
        scalar("any((@3)(a, b, c))", INT, |_, a, b, c| {
            Some((a | b | c < 0).into())
        });
        scalar("all((@4)(a, b, c, a))", INT, |_, a, b, c| {
            Some((a & b & c < 0).into())
        });
    }
    if t.bits < 64 {
        let (text, wide) = (
            format!("upsample(a, as_{}#(b))", unsigned.name),
            Type::integer(2 * t.bits, t.is_signed()),
        );
        all.push(operation(&text, t, wide, move |t, a, b, _| {
            Some(a << t.bits | unsigned.wrap(b))
        }));
    }
    if t == UINT {
        all.extend(packed_dots());
    }
    all
}

fn packed_dots() -> Vec<Operation> {
    let mut all = Vec::new();
    for (signs, result) in [("uu", UINT), ("ss", INT), ("us", INT), ("su", INT)] {
        let byte = move |side: usize, word: i128, index: u32| {
            Type::integer(8, signs.as_bytes()[side] == b's').wrap(word >> (8 * index))
        };
        let dot = move |a, b| {
            (0..4)
                .map(|index| byte(0, a, index) * byte(1, b, index))
                .sum::<i128>()
        };
        let name = format!("4x8packed_{signs}_{}", result.name);
        all.push(operation(
            &format!("dot_{name}(a, b)"),
            UINT,
            result,
            move |_, a, b, _| Some(dot(a, b)),
        ));
        let text = format!("dot_acc_sat_{name}(a, b, as_{}(c))", result.name);
        all.push(operation(&text, UINT, result, move |_, a, b, c| {
            Some(result.saturate(dot(a, b) + result.wrap(c)))
        }));
    }
    all.into_iter().map(|dot| dot.only(Forms::Scalar)).collect()
}
