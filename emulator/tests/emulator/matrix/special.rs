//! Denormals, infinities, NaNs and overflow. All elements of each matrix are the same here.

use super::format::Format;
use super::forms::{Family, Hardware};
use super::instruction::Instruction;
use super::machine::{Machine, Registers};
use crate::dispatch::DEFAULT_MODE;
use crate::tools::Random;

const FLUSHING: u32 = DEFAULT_MODE & !(0xf << 16);
const SATURATING: u32 = DEFAULT_MODE | 1 << 26;
const ONE: u64 = 0x3f80_0000;

/// A form, a mode, the bits of A, B and C, and the value of D.
type Row = (&'static str, u32, [u64; 3], f64);

fn rows(family: Family) -> Vec<Row> {
    let power = |exponent| 2f64.powi(exponent);
    let [f16, bf16] = match family {
        Family::Gfx90a => ["f32_16x16x16f16", "f32_16x16x16bf16_1k"],
        _ => ["f32_16x16x16_f16", "f32_16x16x16_bf16"],
    };
    let kept = |value: f64| if family == Family::Gfx90a { 0.0 } else { value };
    let mut rows = vec![
        (f16, FLUSHING, [0x0001, 0x3c00, 0], kept(power(-20))),
        (
            f16,
            DEFAULT_MODE,
            [0x3c00, 0x83ff, 0],
            kept(-1023.0 * power(-20)),
        ),
        (f16, DEFAULT_MODE, [0x0400, 0x3c00, 0], power(-10)),
        (f16, FLUSHING, [0, 0, 1], kept(power(-149))),
        (f16, DEFAULT_MODE, [0x7bff, 0x7800, 0], 65504.0 * power(19)),
        (f16, DEFAULT_MODE, [0xfc00, 0x3c00, ONE], f64::NEG_INFINITY),
        (f16, DEFAULT_MODE, [0x7c00, 0, ONE], f64::NAN),
        (f16, DEFAULT_MODE, [0x3c00, 0x7c01, ONE], f64::NAN),
        (bf16, DEFAULT_MODE, [0x0040, 0x4380, 0], kept(power(-115))),
        (bf16, DEFAULT_MODE, [0x0080, 0x3b80, 0], kept(power(-130))),
    ];
    let [f32, f64] = match family {
        Family::Gfx90a => ["f32_16x16x4f32", "f64_16x16x4f64"],
        Family::Gfx942 => ["f32_16x16x4_f32", "f64_16x16x4_f64"],
        Family::Gfx11 | Family::Gfx12 => {
            let half = "f16_16x16x16_f16";
            rows.extend([
                (half, DEFAULT_MODE, [0x5c00, 0x5c00, 0], f64::INFINITY),
                (half, SATURATING, [0x5c00, 0xdc00, 0], -65504.0),
                (half, SATURATING, [0x7c00, 0x3c00, 0], f64::INFINITY),
                (half, FLUSHING, [0x0001, 0x3c00, 1], 17.0 * power(-24)),
            ]);
            return rows;
        }
    };
    rows.extend([
        (f32, DEFAULT_MODE, [1, ONE, 0], power(-147)),
        (f32, FLUSHING, [1, ONE, 0], 0.0),
        (f64, FLUSHING, [1, 1f64.to_bits(), 0], f64::from_bits(4)),
    ]);
    if family == Family::Gfx942 {
        rows.extend([
            (
                "f32_16x16x8_xf32",
                DEFAULT_MODE,
                [ONE + 0x3fff, ONE, 0],
                8.0 + power(-7),
            ),
            (
                "f32_16x16x8_xf32",
                DEFAULT_MODE,
                [0x7f80_0001, ONE, 0],
                f64::NAN,
            ),
        ]);
    }
    rows
}

pub fn values(hardware: Hardware) {
    check(hardware, &rows(hardware.family));
}

/// Each value of each 8-bit format as A, times 1.
pub fn every_byte(hardware: Hardware) {
    let (names, depth) = match hardware.family {
        Family::Gfx942 => (["f32_16x16x32_fp8_bf8", "f32_16x16x32_bf8_fp8"], 32.0),
        _ => (["f32_16x16x16_fp8_bf8", "f32_16x16x16_bf8_fp8"], 16.0),
    };
    let rows = names.into_iter().flat_map(|name| {
        let [a, b]: [Format; 2] = hardware.form(name).inputs;
        let one = (0..256).find(|byte| b.value(*byte) == 1.0).unwrap();
        (0..256).map(move |byte| (name, DEFAULT_MODE, [byte, one, 0], depth * a.value(byte)))
    });
    check(hardware, &rows.collect::<Vec<_>>());
}

fn check(hardware: Hardware, rows: &[Row]) {
    let instructions: Vec<_> = rows
        .iter()
        .map(|row| Instruction::new(&hardware.form(row.0)))
        .collect();
    let machine = Machine::new(hardware, instructions.iter().map(Instruction::text));
    let mut before = Registers::random(&mut Random(3));
    for (index, (instruction, &(name, mode, bits, expected))) in
        instructions.iter().zip(rows).enumerate()
    {
        instruction.fill(&mut before, |operand| bits[operand]);
        let after = machine.run(index, mode, &before).unwrap();
        let result = instruction.form.result;
        for [lane, _, bit] in instruction.elements(3) {
            let found = result.value(after.get(lane, bit, result.bits()));
            assert!(
                found == expected || found.is_nan() && expected.is_nan(),
                "{name} of {bits:x?} in mode {mode:#x} is {found:e}, not {expected:e}"
            );
        }
    }
}
