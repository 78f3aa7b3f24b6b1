//! The matrix instructions of each generation, by mnemonic.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::Generation::{self, Cdna2, Cdna3, Rdna3, Rdna4};
use super::Op;
use super::element::Element::{self, *};
use super::layout::{Layout, Shape};

/// The instruction that has this mnemonic, as LLVM spells it for `generation`.
pub fn find(name: &str, generation: Generation) -> Option<&'static Op> {
    static OPS: LazyLock<[BTreeMap<String, Op>; 4]> =
        LazyLock::new(|| [cdna2(), cdna3(), rdna3(), rdna4()].map(BTreeMap::from_iter));
    OPS[generation as usize].get(name)
}

type Forms = Vec<(String, Op)>;

/// MFMA's sizes and numbers of blocks. The first three fill a wavefront's lanes with rows of A, and
/// the last two have lanes left for more of k.
const MFMA_SHAPES: [(usize, usize); 5] = [(32, 2), (16, 4), (4, 16), (32, 1), (16, 1)];
const BLOCKED: &[(usize, usize)] = MFMA_SHAPES.split_at(3).0;
const SINGLE: &[(usize, usize)] = MFMA_SHAPES.split_at(3).1;
const DOUBLE: &[(usize, usize)] = &[(16, 1), (4, 4)];

fn cdna2() -> Forms {
    let forms = |suffix, shapes, per_lane, input| mfma(Cdna2, suffix, shapes, per_lane, [input; 2]);
    let groups = [
        forms("f64", DOUBLE, 1, F64),
        forms("f32", &MFMA_SHAPES, 1, F32),
        forms("f16", &MFMA_SHAPES, 4, F16),
        forms("bf16", &MFMA_SHAPES, 2, Bf16),
        forms("bf16_1k", &MFMA_SHAPES, 4, Bf16),
        forms("i8", &MFMA_SHAPES, 4, I8),
    ];
    groups.into_iter().flatten().collect()
}

fn cdna3() -> Forms {
    let forms = |suffix, shapes, per_lane, inputs| mfma(Cdna3, suffix, shapes, per_lane, inputs);
    let groups = [
        forms("f64", DOUBLE, 1, [F64; 2]),
        forms("f32", &MFMA_SHAPES, 1, [F32; 2]),
        forms("xf32", SINGLE, 2, [Xf32; 2]),
        forms("f16", &MFMA_SHAPES, 4, [F16; 2]),
        forms("bf16", &MFMA_SHAPES, 4, [Bf16; 2]),
        forms("i8", BLOCKED, 4, [I8; 2]),
        forms("i8", SINGLE, 8, [I8; 2]),
        forms("fp8_fp8", SINGLE, 8, [Fp8Fnuz, Fp8Fnuz]),
        forms("fp8_bf8", SINGLE, 8, [Fp8Fnuz, Bf8Fnuz]),
        forms("bf8_fp8", SINGLE, 8, [Bf8Fnuz, Fp8Fnuz]),
        forms("bf8_bf8", SINGLE, 8, [Bf8Fnuz, Bf8Fnuz]),
    ];
    groups.into_iter().flatten().collect()
}

fn rdna3() -> Forms {
    first_wmma(Rdna3)
}

fn rdna4() -> Forms {
    let mut forms = first_wmma(Rdna4);
    forms.extend([
        wmma(Rdna4, "i32_16x16x32_iu4", 32, [U4; 2], I32),
        wmma(Rdna4, "f32_16x16x16_fp8_fp8", 16, [Fp8, Fp8], F32),
        wmma(Rdna4, "f32_16x16x16_fp8_bf8", 16, [Fp8, Bf8], F32),
        wmma(Rdna4, "f32_16x16x16_bf8_fp8", 16, [Bf8, Fp8], F32),
        wmma(Rdna4, "f32_16x16x16_bf8_bf8", 16, [Bf8, Bf8], F32),
    ]);
    forms
}

fn first_wmma(generation: Generation) -> Forms {
    vec![
        wmma(generation, "f32_16x16x16_f16", 16, [F16; 2], F32),
        wmma(generation, "f32_16x16x16_bf16", 16, [Bf16; 2], F32),
        wmma(generation, "f16_16x16x16_f16", 16, [F16; 2], F16),
        wmma(generation, "bf16_16x16x16_bf16", 16, [Bf16; 2], Bf16),
        wmma(generation, "i32_16x16x16_iu8", 16, [U8; 2], I32),
        wmma(generation, "i32_16x16x16_iu4", 16, [U4; 2], I32),
    ]
}

/// The forms in which each lane holds `per_lane` elements of A, and as many of B.
fn mfma(
    generation: Generation,
    suffix: &str,
    shapes: &[(usize, usize)],
    per_lane: usize,
    inputs: [Element; 2],
) -> Forms {
    let (result, prefix) = match inputs[0] {
        F64 => (F64, "f64"),
        I8 => (I32, "i32"),
        _ => (F32, "f32"),
    };
    let form = |&(size, blocks): &(usize, usize)| {
        let depth = per_lane * 64 / (size * blocks);
        let infix = match (generation, blocks) {
            (Cdna2, _) => String::new(),
            (_, 1) => "_".into(),
            _ => format!("_{blocks}b_"),
        };
        let name = format!("v_mfma_{prefix}_{size}x{size}x{depth}{infix}{suffix}");
        let shape = Shape {
            size,
            depth,
            blocks,
        };
        (name, op(generation, shape, inputs, result))
    };
    shapes.iter().map(form).collect()
}

fn wmma(
    generation: Generation,
    name: &str,
    depth: usize,
    inputs: [Element; 2],
    result: Element,
) -> (String, Op) {
    let shape = Shape {
        size: 16,
        depth,
        blocks: 1,
    };
    let op = op(generation, shape, inputs, result);
    (format!("v_wmma_{name}"), op)
}

fn op(generation: Generation, shape: Shape, inputs: [Element; 2], result: Element) -> Op {
    let bits = [inputs[0].bits(), result.bits()];
    Op {
        generation,
        shape,
        inputs,
        result,
        layouts: [32, 64].map(|lanes| Layout::new(generation, shape, bits, lanes)),
    }
}
