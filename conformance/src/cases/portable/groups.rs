//! The functions that work-items call together, as a sub-group or as a group.

use std::fmt::Write;

use anyroc::{Device, Feature, Grid};

use super::compile;
use super::number::{DOUBLE, INT, TYPES, Type};
use crate::Check;

/// Whole sub-groups, short ones, several dimensions, and more than a batch of scratch memory.
const SHAPES: [[usize; 3]; 6] = [
    [1, 1, 1],
    [7, 1, 1],
    [64, 1, 1],
    [100, 1, 1],
    [11, 3, 4],
    [16, 20, 1],
];

/// What one work-item sees.
struct View<'a> {
    group: &'a [i128],
    id: usize,
    width: usize,
    shape: [usize; 3],
    least: i128,
    greatest: i128,
}

impl View<'_> {
    fn lane(&self) -> usize {
        self.id % self.width
    }

    fn sub_group(&self) -> &[i128] {
        self.group
            .chunks(self.width)
            .nth(self.id / self.width)
            .unwrap_or_default()
    }

    fn shuffled(&self, lane: usize) -> i128 {
        *self.sub_group().get(lane).unwrap_or(&self.group[self.id])
    }

    fn fold(&self, operation: &str, values: &[i128]) -> i128 {
        match operation {
            "add" => values.iter().sum(),
            "min" => values.iter().copied().min().unwrap_or(self.greatest),
            _ => values.iter().copied().max().unwrap_or(self.least),
        }
    }

    fn ballot(&self, votes: impl Fn(usize, i128) -> bool, shift: usize) -> i128 {
        let lanes = self.sub_group().iter().enumerate();
        lanes
            .map(|(lane, &x)| i128::from(votes(lane, x)) << lane)
            .sum::<i128>()
            >> shift
            & 0xffff
    }
}

type Rule = fn(&View) -> i128;
type Row = (String, Box<dyn Fn(&View) -> i128>);

const EXCHANGES: [(&str, Rule); 9] = [
    ("sub_group_broadcast(x, get_sub_group_size() / 2)", |v| {
        v.shuffled(v.sub_group().len() / 2)
    }),
    (
        "sub_group_shuffle(x, lane * 3 % get_sub_group_size())",
        |v| v.shuffled(v.lane() * 3 % v.sub_group().len()),
    ),
    ("sub_group_shuffle_xor(x, 33)", |v| {
        v.shuffled(v.lane() ^ 33)
    }),
    ("sub_group_shuffle_up(x, 3)", |v| {
        v.shuffled(v.lane().wrapping_sub(3))
    }),
    ("sub_group_shuffle_down(x, 5)", |v| v.shuffled(v.lane() + 5)),
    ("lane % 2 ? sub_group_shuffle_xor(x, 2) : x", |v| {
        v.shuffled(v.lane() ^ (v.lane() % 2 * 2))
    }),
    ("work_group_broadcast(x, get_local_size(0) / 2)", |v| {
        v.group[v.shape[0] / 2]
    }),
    ("work_group_broadcast(x, 0, get_local_size(1) - 1)", |v| {
        v.group[(v.shape[1] - 1) * v.shape[0]]
    }),
    (
        "work_group_broadcast(x, 0, 0, get_local_size(2) - 1)",
        |v| v.group[(v.shape[2] - 1) * v.shape[1] * v.shape[0]],
    ),
];

/// These take or give only `int`s.
const QUERIES: [(&str, Rule); 18] = [
    ("get_local_linear_id()", |v| v.id as i128),
    ("get_sub_group_local_id()", |v| v.lane() as i128),
    ("get_sub_group_id()", |v| (v.id / v.width) as i128),
    ("get_sub_group_size()", |v| v.sub_group().len() as i128),
    ("get_num_sub_groups()", |v| {
        v.group.len().div_ceil(v.width) as i128
    }),
    ("sub_group_any(x > 480)", |v| {
        v.sub_group().iter().any(|&x| x > 480).into()
    }),
    ("sub_group_all(x < 480)", |v| {
        v.sub_group().iter().all(|&x| x < 480).into()
    }),
    ("work_group_any(x > 490)", |v| {
        v.group.iter().any(|&x| x > 490).into()
    }),
    ("work_group_all(x < 490)", |v| {
        v.group.iter().all(|&x| x < 490).into()
    }),
    ("sub_group_elect()", |v| (v.lane() == 0).into()),
    ("lane > 2 && sub_group_elect()", |v| (v.lane() == 3).into()),
    ("sub_group_ballot(x & 2).x & 0xffff", |v| {
        v.ballot(|_, x| x & 2 != 0, 0)
    }),
    ("sub_group_ballot(x & 2).y >> 16", |v| {
        v.ballot(|_, x| x & 2 != 0, 48)
    }),
    ("lane % 3 ? 0 : sub_group_ballot(1).x & 0xffff", |v| {
        if v.lane() % 3 == 0 {
            v.ballot(|lane, _| lane % 3 == 0, 0)
        } else {
            0
        }
    }),
    (
        "sub_group_shuffle_xor(after_uneven_loop(x, lane), 1)",
        |v| v.shuffled(v.lane() ^ 1),
    ),
    ("through_group_memory(x, tile)", |v| v.sub_group()[0]),
    ("twice_the_sum(x)", |v| 2 * v.group.iter().sum::<i128>()),
    ("count()", |v| v.group.len() as i128),
];

const HELPERS: &str = "
DEVICE int sum(int x) { return work_group_reduce_add(x); }
DEVICE int twice_the_sum(int x) { return sum(x) + sum(x); }
DEVICE int count(void) { return sum(1); }
DEVICE int after_uneven_loop(int x, uint lane) {
    volatile int same = x;
    for (uint i = 0; i < lane; i++) same = same + 0;
    return same;
}
DEVICE int through_group_memory(int x, LOCAL int *tile) {
    tile[get_local_linear_id()] = x;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    return tile[get_local_linear_id() - get_sub_group_local_id()];
}
";

fn rows(t: Type) -> Vec<Row> {
    let plain = EXCHANGES.iter().chain(QUERIES.iter().filter(|_| t == INT));
    let mut rows: Vec<Row> = plain
        .map(|&(text, rule)| (text.into(), Box::new(rule) as _))
        .collect();
    for (scope, operation) in ["sub_group", "work_group"]
        .into_iter()
        .flat_map(|scope| ["add", "min", "max"].map(|op| (scope, op)))
    {
        for kind in ["reduce", "scan_inclusive", "scan_exclusive"] {
            let rule = move |view: &View| {
                let (values, own) = if scope == "sub_group" {
                    (view.sub_group(), view.lane())
                } else {
                    (view.group, view.id)
                };
                let end = if kind == "reduce" {
                    values.len()
                } else {
                    own + usize::from(kind == "scan_inclusive")
                };
                view.fold(operation, &values[..end])
            };
            rows.push((format!("{scope}_{kind}_{operation}(x)"), Box::new(rule)));
        }
    }
    rows
}

fn types(is_whole: bool, has_doubles: bool) -> impl Iterator<Item = Type> {
    TYPES.into_iter().filter(move |&t| {
        t.bits >= 32 && (has_doubles || t != DOUBLE) && (is_whole || t == INT || t == DOUBLE)
    })
}

pub(super) fn text(is_whole: bool, has_doubles: bool) -> String {
    let mut text = String::from(HELPERS);
    for t in types(is_whole, has_doubles) {
        let (name, rows) = (t.name, rows(t));
        let _ = writeln!(
            text,
            "KERNEL MAX_GROUP_SIZE(320) void on_{name}(GLOBAL const {name} *in, GLOBAL {name} *out, GLOBAL uint *width) {{\n    \
             SHARED int tile[320];\n    \
             size_t id = get_group_id(0) * get_local_size(0) * get_local_size(1) * get_local_size(2) + get_local_linear_id();\n    \
             uint lane = get_sub_group_local_id();\n    {name} x = in[id];\n    *width = get_max_sub_group_size();"
        );
        for (row, (expression, _)) in rows.iter().enumerate() {
            let _ = writeln!(text, "    out[id * {} + {row}] = {expression};", rows.len());
        }
        text += "}\n";
    }
    text
}

/// Small, so that a sum of floats is exact in any order, but reaching the upper half of a 64-bit integer.
fn input(t: Type, index: usize) -> i128 {
    let small = (index as i128 * 7919 + 13) % 1000
        - if t.is_float() || t.is_signed() {
            500
        } else {
            0
        };
    if t.bits == 64 {
        small * ((1 << 33) + 1)
    } else {
        small
    }
}

/// The ends of `i128` stand for a float's infinities.
pub(super) fn bytes_of(t: Type, value: i128) -> Vec<u8> {
    let bits = match value {
        _ if !t.is_float() => value as u64,
        i128::MAX | i128::MIN => t.float_bits(f64::INFINITY * value as f64),
        _ => t.float_bits(value as f64),
    };
    bits.to_le_bytes()[..t.bits as usize / 8].into()
}

pub(super) fn check(device: &Device, is_whole: bool) -> Check {
    let has_doubles = device.info().has(Feature::F64);
    let (program, queue) = (
        compile(device, "groups.cl", &text(is_whole, has_doubles))?,
        device.queue()?,
    );
    for t in types(is_whole, has_doubles) {
        let (kernel, rows) = (program.kernel(&format!("on_{}", t.name))?, rows(t));
        let fits = |shape: &[usize; 3]| {
            shape.iter().product::<usize>() <= kernel.properties().max_group_size as usize
        };
        // PoCL compiles a kernel again for each shape.
        let is_tried = |shape: &[usize; 3]| shape[2] > 1 || t == INT && (is_whole || shape[1] > 1);
        for shape in SHAPES.into_iter().filter(fits).filter(is_tried) {
            let (size, length) = (t.bits as usize / 8, shape.iter().product::<usize>());
            let values: Vec<_> = (0..2 * length).map(|index| input(t, index)).collect();
            let given = queue.upload(
                &values
                    .iter()
                    .flat_map(|&value| bytes_of(t, value))
                    .collect::<Vec<_>>(),
            )?;
            let (out, width) = (
                queue.zeros::<u8>(values.len() * rows.len() * size)?,
                queue.zeros::<u32>(1)?,
            );
            // SAFETY: each work-item of the two groups reads one value and writes one for each row.
            unsafe {
                queue.launch(
                    &kernel,
                    Grid::groups([2, 1, 1], shape),
                    (&given, &out, &width),
                )
            }?;
            let (out, width) = (queue.download(&out)?, queue.download(&width)?[0]);
            if device.info().target.is_some() {
                assert_eq!(
                    Some(width),
                    kernel.properties().wave_size.or(device.info().wave_size)
                );
            }
            let (least, greatest) = if t.is_float() {
                (i128::MIN, i128::MAX)
            } else {
                (t.least(), t.greatest())
            };
            for (index, found) in out.chunks(size).enumerate() {
                let (item, (text, rule)) = (index / rows.len(), &rows[index % rows.len()]);
                let group = &values[item / length * length..][..length];
                let view = View {
                    group,
                    id: item % length,
                    width: width as usize,
                    shape,
                    least,
                    greatest,
                };
                assert_eq!(
                    found,
                    bytes_of(t, rule(&view)),
                    "{text} on {}, work-item {item} of groups of {shape:?}",
                    t.name
                );
            }
        }
    }
    Ok(())
}
