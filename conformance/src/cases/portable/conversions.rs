//! The operations that turn one type into another: `convert_*`, `as_*`, and f16 and bf16 in memory.

use std::cmp::Ordering;

use anyroc::{bf16, f16};

use super::number::{FLOAT, TYPES, Type, USHORT};
use super::operation::Answer::{self, Exact, Integer, Undefined};
use super::operation::{Forms, Operation};

const MODES: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

/// The bits that `mode` rounds to. `nearest` are those of the nearest float, and `order` is how that
/// float compares with the exact value.
fn directed(nearest: u64, is_negative: bool, order: Option<Ordering>, mode: &str) -> u64 {
    let away = if is_negative { "_rtn" } else { "_rtp" };
    match order.map(|order| if is_negative { order.reverse() } else { order }) {
        _ if matches!(mode, "" | "_rte") => nearest,
        Some(Ordering::Less) if mode == away => nearest + 1,
        Some(Ordering::Greater) if mode != away => nearest - 1,
        _ => nearest,
    }
}

fn convert(from: Type, to: Type, saturates: bool, mode: &str, bits: u64) -> Answer {
    let (float, integer) = (from.float(bits), from.wrap(bits.into()));
    if to.is_float() {
        let nearest = match (from.is_float(), to) {
            (true, _) => to.float(to.float_bits(float)),
            (false, FLOAT) => (integer as f32).into(),
            (false, _) => integer as f64,
        };
        let order = match from.is_float() {
            true => nearest.partial_cmp(&float),
            false => Some((nearest as i128).cmp(&integer)),
        };
        return Exact(to.float(directed(
            to.float_bits(nearest),
            nearest.is_sign_negative(),
            order,
            mode,
        )));
    }
    let whole = match mode {
        _ if !from.is_float() => integer,
        "_rte" => float.round_ties_even() as i128,
        "_rtp" => float.ceil() as i128,
        "_rtn" => float.floor() as i128,
        _ => float as i128,
    };
    match saturates {
        true => Integer(to.saturate(whole)),
        false if from.is_float() && (float.is_nan() || to.wrap(whole) != whole) => Undefined,
        false => Integer(whole),
    }
}

/// The f16 that `mode` rounds to, found among all of them by bisection.
fn half_bits(value: f64, mode: &str) -> u64 {
    let magnitude = |bits: u64| f16::from_bits(bits as u16).to_f64();
    let step = |below: u64, bit: u32| {
        let above = below | 1 << bit;
        if above <= 0x7c00 && magnitude(above) <= value.abs() {
            above
        } else {
            below
        }
    };
    let below = (0..15).rev().fold(0, step);
    let halfway = (magnitude(below) + magnitude(below + 1).min(65536.0)) / 2.0;
    let goes_up =
        below < 0x7c00 && (value.abs() > halfway || value.abs() == halfway && below % 2 == 1);
    let nearest = below + u64::from(goes_up);
    let order = magnitude(nearest).copysign(value).partial_cmp(&value);
    directed(nearest, value.is_sign_negative(), order, mode)
        | u64::from(value.is_sign_negative()) << 15
}

pub(super) fn operations(from: Type) -> Vec<Operation> {
    let mut all = Vec::new();
    for to in TYPES {
        for (saturates, mode) in [false, true]
            .into_iter()
            .flat_map(|sat| MODES.map(|mode| (sat, mode)))
        {
            if !(saturates && to.is_float()) {
                let text = format!(
                    "convert_{}#{}{mode}(a)",
                    to.name,
                    if saturates { "_sat" } else { "" }
                );
                all.push(Operation::new(text, from, to, move |[a, ..]| {
                    convert(from, to, saturates, mode, a)
                }));
            }
        }
        if to.bits == from.bits {
            all.push(Operation::new(
                format!("as_{}#(a)", to.name),
                from,
                to,
                move |[a, ..]| {
                    if to.is_float() {
                        Exact(to.float(a))
                    } else {
                        Integer(a.into())
                    }
                },
            ));
        }
    }
    let text = "(vstore#(a, 1, elements), vload#(1, elements))";
    all.push(
        Operation::new(text, from, from, move |[a, ..]| {
            convert(from, from, true, "", a)
        })
        .only(Forms::Vector),
    );
    if from == USHORT {
        let text = |load: &str| format!("(STORE#(a, halves), {load})");
        all.push(Operation::new(
            text("vload_half#(1, (half *)halves)"),
            from,
            FLOAT,
            |[a, ..]| Exact(f16::from_bits(a as u16).to_f64()),
        ));
        all.push(Operation::new(
            text("vload_bfloat#(1, halves)"),
            from,
            FLOAT,
            |[a, ..]| Exact(bf16::from_bits(a as u16).to_f64()),
        ));
    }
    for mode in MODES.into_iter().filter(|_| from.is_float()) {
        let text =
            format!("(vstore_half#{mode}(a, 1, (half *)halves), vload_half#(1, (half *)halves))");
        all.push(Operation::new(
            text,
            from,
            FLOAT,
            move |[a, ..]| match from.float(a) {
                value if value.is_nan() => Exact(value),
                value => Exact(f16::from_bits(half_bits(value, mode) as u16).to_f64()),
            },
        ));
    }
    if from == FLOAT {
        let text = "(vstore_bfloat#(a, 1, halves), vload_bfloat#(1, halves))";
        all.push(Operation::new(text, from, FLOAT, |[a, ..]| {
            Exact(bf16::from_f32(f32::from_bits(a as u32)).to_f64())
        }));
    }
    all
}
