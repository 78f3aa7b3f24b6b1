//! Generates kernels that apply every function to every type, and checks them against the host.

use std::fmt::Write;

use anyroc::{Device, Feature, Grid};

use super::compile;
use super::number::{DOUBLE, EDGES, FLOAT, TYPES, Type};
use super::operation::{Forms, Operation};
use super::{conversions, floats, integers};
use crate::Check;

/// Each pair of edge values is a work-item.
const ITEMS: usize = EDGES * EDGES;
/// Compilers slow down faster than a kernel grows.
const PER_KERNEL: usize = 40;
pub(super) const PER_PROGRAM: usize = 25 * PER_KERNEL;
const MOST_FAILURES_SHOWN: usize = 60;

const PRELUDE: &str = "#define STORE(value, place) (place[1] = value)
#define STORE2(value, place) vstore2(value, 1, place)
#define STORE3(value, place) vstore3(value, 1, place)
#define STORE4(value, place) vstore4(value, 1, place)
";

/// An operation on scalars or on vectors, of whose result one element is checked.
pub(super) struct Instance {
    operation: Operation,
    length: usize,
    element: usize,
}

/// Every operation in every form. The compact set has each scalar function once, and a spread of the rest.
pub(super) fn instances(is_whole: bool, has_doubles: bool) -> Vec<Instance> {
    let (mut all, mut count) = (Vec::new(), 0);
    for argument in TYPES {
        let functions = if argument.is_float() {
            floats::operations
        } else {
            integers::operations
        };
        for (operations, is_conversion) in [
            (functions(argument), false),
            (conversions::operations(argument), true),
        ] {
            for (operation, length) in operations
                .iter()
                .flat_map(|one| (1..=4).map(move |length| (one, length)))
            {
                let exists = match operation.forms {
                    Forms::Scalar => length == 1,
                    Forms::Vector => length > 1,
                    Forms::Both => length != 3 || !operation.text.contains("bfloat"),
                };
                count += 1;
                let is_basic =
                    length == 1 && (!is_conversion || !operation.text.starts_with("convert"));
                let is_wanted = is_whole || is_basic || count % 37 == 0;
                if exists
                    && is_wanted
                    && (has_doubles || argument != DOUBLE && operation.result != DOUBLE)
                {
                    all.push(Instance {
                        operation: operation.clone(),
                        length,
                        element: count / 4 % length,
                    });
                }
            }
        }
    }
    all
}

impl Instance {
    fn suffix(&self) -> String {
        if self.length == 1 {
            String::new()
        } else {
            self.length.to_string()
        }
    }

    fn text(&self) -> String {
        self.operation.text.replace('#', &self.suffix())
    }

    /// Writes the result and its size. A vector's elements are the arguments of consecutive work-items.
    fn statement(&self, row: usize) -> String {
        let (argument, suffix, text) = (self.operation.argument.name, self.suffix(), self.text());
        let load = |name: &str| match self.length {
            1 => format!("{name} = {name}s[i]"),
            length => format!("{name} = vload{length}(0, {name}s + i)"),
        };
        let element = if self.length == 1 {
            ""
        } else {
            [".x", ".y", ".z", ".w"][self.element]
        };
        let bits = match self.operation.result {
            FLOAT => "as_uint",
            DOUBLE => "as_ulong",
            _ => "(ulong)",
        };
        let [a, b, c] = ["a", "b", "c"].map(load);
        format!(
            "    {{ {argument}{suffix} {a}, {b}, {c}; out[{row} * {ITEMS} + i] = {bits}(({text}){element}); \
             sizes[{row}] = sizeof({text}); }}\n"
        )
    }

    fn expected_size(&self) -> u32 {
        self.operation.result.bits / 8 * self.length.next_power_of_two() as u32
    }
}

/// The bits of `a`, `b` and `c` for a work-item.
fn arguments(edges: &[u64; EDGES], item: usize) -> [u64; 3] {
    let (first, second) = (item % EDGES, item / EDGES);
    [first, second, 3 * first + 7 * second + 1].map(|index| edges[index % EDGES])
}

/// The instances in runs that one kernel can take, which have one type of argument.
fn kernels(instances: &[Instance]) -> impl Iterator<Item = &[Instance]> {
    let of_one_type =
        instances.chunk_by(|one, next| one.operation.argument == next.operation.argument);
    of_one_type.flat_map(|run| run.chunks(PER_KERNEL))
}

pub(super) fn text(instances: &[Instance]) -> String {
    let mut text = String::from(PRELUDE);
    for (index, kernel) in kernels(instances).enumerate() {
        let argument = kernel[0].operation.argument.name;
        let _ = writeln!(
            text,
            "KERNEL void part{index}(GLOBAL ulong *out, GLOBAL uint *sizes, GLOBAL const {argument} *as,\n    \
             GLOBAL const {argument} *bs, GLOBAL const {argument} *cs) {{\n    \
             size_t i = get_global_id(0); int exponent; ushort halves[8]; {argument} second, elements[8];"
        );
        text.extend(
            kernel
                .iter()
                .enumerate()
                .map(|(row, instance)| instance.statement(row)),
        );
        text += "}\n";
    }
    text
}

pub(super) fn check(device: &Device, is_whole: bool) -> Check {
    let all = instances(is_whole, device.info().has(Feature::F64));
    let (queue, mut failures) = (device.queue()?, Vec::new());
    for instances in all.chunks(PER_PROGRAM) {
        let program = compile(device, "names.cl", &text(instances))?;
        for (index, instances) in kernels(instances).enumerate() {
            let argument = instances[0].operation.argument;
            let edges = argument.edges();
            let column = |side: usize| {
                let bytes = |item| {
                    arguments(&edges, item)[side]
                        .to_le_bytes()
                        .into_iter()
                        .take(argument.bits as usize / 8)
                };
                queue.upload(&(0..ITEMS + 4).flat_map(bytes).collect::<Vec<u8>>())
            };
            let (a, b, c) = (column(0)?, column(1)?, column(2)?);
            let (out, sizes) = (
                queue.zeros::<u64>(instances.len() * ITEMS)?,
                queue.zeros::<u32>(instances.len())?,
            );
            let kernel = program.kernel(&format!("part{index}"))?;
            // SAFETY: a work-item reads up to four arguments from its own on, and writes one result in each row.
            unsafe {
                queue.launch(
                    &kernel,
                    Grid::groups(ITEMS / 64, 64),
                    (&out, &sizes, &a, &b, &c),
                )
            }?;
            let (out, sizes) = (queue.download(&out)?, queue.download(&sizes)?);
            let rows = instances.iter().zip(out.chunks(ITEMS).zip(sizes));
            failures.extend(
                rows.filter_map(|(instance, (row, size))| {
                    first_failure(instance, &edges, row, size)
                }),
            );
        }
    }
    let shown = failures[..failures.len().min(MOST_FAILURES_SHOWN)].join("\n");
    assert!(
        failures.is_empty(),
        "{} of {} operations are wrong:\n{shown}",
        failures.len(),
        all.len()
    );
    Ok(())
}

fn first_failure(
    instance: &Instance,
    edges: &[u64; EDGES],
    row: &[u64],
    size: u32,
) -> Option<String> {
    let Operation {
        argument,
        result,
        answer,
        ..
    } = &instance.operation;
    let what = format!(
        "{} on {}{}",
        instance.text(),
        argument.name,
        instance.suffix()
    );
    if size != instance.expected_size() {
        return Some(format!(
            "{what} has {size} bytes, not {}",
            instance.expected_size()
        ));
    }
    let shown = |t: Type, bits: u64| match t.is_float() {
        true => format!("{:e}", t.float(bits)),
        false => t.wrap(bits.into()).to_string(),
    };
    row.iter().enumerate().find_map(|(item, &found)| {
        let given = arguments(edges, item + instance.element);
        let expected = answer(given);
        (!expected.allows(*result, found)).then(|| {
            let given = given.map(|bits| shown(*argument, bits)).join(", ");
            format!(
                "{what} with {given}: expected {expected:?}, found {} ({found:#x})",
                shown(*result, found)
            )
        })
    })
}
