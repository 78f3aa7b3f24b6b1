//! Every dense matrix instruction, with each of its modifiers, against a product on the host.

mod format;
mod forms;
mod instruction;
mod machine;
mod special;

use anyroc_emulator::Processor;
use anyroc_test_support::{Trial, case};

use self::format::Format;
use self::forms::{Family, Form, Hardware};
use self::instruction::Instruction;
use self::machine::{ACCUMULATION, Machine, Registers};
use crate::dispatch::DEFAULT_MODE;
use crate::tools::{Random, assembler_needs};

const HARDWARE: [(Processor, Family, usize); 7] = [
    (Processor::GFX90A, Family::Gfx90a, 64),
    (Processor::GFX942, Family::Gfx942, 64),
    (Processor::GFX1100, Family::Gfx11, 32),
    (Processor::GFX1100, Family::Gfx11, 64),
    (Processor::GFX1151, Family::Gfx11, 32),
    (Processor::GFX1201, Family::Gfx12, 32),
    (Processor::GFX1201, Family::Gfx12, 64),
];

pub fn cases() -> Vec<Trial> {
    let tests = [
        ("products", products as fn(Hardware)),
        ("special_values", special::values),
        ("every_byte", special::every_byte),
        ("undefined_modifiers", undefined_modifiers_are_refused),
    ];
    let mut cases = Vec::new();
    for (processor, family, lanes) in HARDWARE {
        let hardware = Hardware {
            processor,
            family,
            lanes,
        };
        for (name, test) in tests {
            if name != "every_byte" || matches!(family, Family::Gfx942 | Family::Gfx12) {
                let name = format!("matrix::{name}::{}_wave{lanes}", processor.name());
                cases.push(case(name, &assembler_needs(), move || test(hardware)));
            }
        }
    }
    cases
}

fn products(hardware: Hardware) {
    let instructions: Vec<_> = hardware.forms().iter().flat_map(variants).collect();
    let machine = Machine::new(hardware, instructions.iter().map(Instruction::text));
    let mut random = Random(1);
    let mut before = Registers::random(&mut random);
    for (index, instruction) in instructions.iter().enumerate() {
        instruction.fill_at_random(&mut before, &mut random);
        let after = machine.run(index, DEFAULT_MODE, &before);
        instruction.check(
            &before,
            &after.unwrap_or_else(|fault| panic!("{}: {fault}", instruction.text())),
        );
    }
}

fn variants(form: &Form) -> Vec<Instruction> {
    let plain = Instruction::new(form);
    let mut instructions = vec![plain.clone()];
    let mut add = |change: &dyn Fn(&mut Instruction)| {
        let mut instruction = plain.clone();
        change(&mut instruction);
        instructions.push(instruction);
    };
    let (family, input) = (form.hardware.family, form.inputs[0]);
    let [a, b, c, d] = plain.firsts;
    add(&|instruction| instruction.firsts = [a, b, c, c]);
    add(&|instruction| instruction.firsts = [a, b, c + 32, a]);
    // The assembler forbids a partial overlap for the larger results of MFMA.
    if !form.hardware.has_mfma() || form.results_per_lane() * form.result.bits() <= 128 {
        add(&|instruction| instruction.firsts = [a, b, c, c + 2]);
        add(&|instruction| instruction.firsts = [a, b, c + 2, c]);
    }
    add(&|instruction| instruction.constant = Some(-2));

    if form.hardware.has_mfma() {
        add(&|instruction| {
            instruction.firsts = [a + ACCUMULATION, b, c + ACCUMULATION, d + ACCUMULATION]
        });
        add(&|instruction| instruction.firsts = [a, b + ACCUMULATION, c, d]);
        if input == Format::F64 {
            for neg in [1, 2, 4, 7]
                .into_iter()
                .filter(|_| family == Family::Gfx942)
            {
                add(&|instruction| instruction.neg = neg);
            }
            return instructions;
        }
        for cbsz in 1..=form.blocks.ilog2() as usize {
            add(&|instruction| (instruction.cbsz, instruction.abid) = (cbsz, (1 << cbsz) - cbsz));
            add(&|instruction| (instruction.cbsz, instruction.blgp) = (cbsz, cbsz));
        }
        if family == Family::Gfx90a || form.blocks > 1 || input == Format::F32 {
            // The large shapes take long to check, so they get only some patterns.
            for blgp in (1..8).step_by(if form.size == 32 { 3 } else { 1 }) {
                add(&|instruction| instruction.blgp = blgp);
            }
        }
    } else if input.is_integer() {
        // As in rocBLAS. The assembler refuses this for gfx12.
        if family == Family::Gfx11 {
            add(&|instruction| instruction.neg = 7);
        }
        for (neg, clamp) in (0..4).flat_map(|neg| [(neg, false), (neg, true)]) {
            add(&|instruction| (instruction.neg, instruction.clamp) = (neg, clamp));
        }
    } else {
        for signs in [(4, 0), (0, 4), (4, 4)] {
            add(&|instruction| (instruction.neg, instruction.neg_hi) = signs);
        }
        for signs in [(1, 0), (0, 1), (2, 0), (0, 2), (3, 1)]
            .into_iter()
            .filter(|_| input.bits() == 16)
        {
            add(&|instruction| (instruction.neg, instruction.neg_hi) = signs);
        }
        if family == Family::Gfx11 && form.result.bits() == 16 {
            add(&|instruction| instruction.high_half = true);
            add(&|instruction| (instruction.high_half, instruction.firsts) = (true, [a, b, c, c]));
        }
    }
    instructions
}

/// The assembler refuses some of these, so the test sets their bits itself.
fn undefined_modifiers_are_refused(hardware: Hardware) {
    let changes: &[(&str, u32, &str)] = match hardware.family {
        Family::Gfx90a => &[
            ("f32_32x32x1f32/2", 9, "cbsz"),
            ("f64_16x16x4f64", 61, "blgp"),
        ],
        Family::Gfx942 => &[
            ("f32_4x4x1_16b_f32", 11, "abid"),
            ("f32_16x16x16_f16", 62, "blgp"),
        ],
        _ => &[
            ("f32_16x16x16_f16", 15, "clamp"),
            ("f32_16x16x16_f16", 13, "op_sel"),
            ("i32_16x16x16_iu8", 8, "neg_hi"),
        ],
    };
    let forms: Vec<_> = changes
        .iter()
        .map(|change| hardware.form(change.0))
        .collect();
    let mut machine = Machine::new(
        hardware,
        forms.iter().map(|form| Instruction::new(form).text()),
    );
    let registers = Registers::random(&mut Random(2));
    for (index, (form, (_, bit, modifier))) in forms.iter().zip(changes).enumerate() {
        machine.words(index)[*bit as usize / 32] |= 1 << (bit % 32);
        let Err(fault) = machine.run(index, DEFAULT_MODE, &registers) else {
            panic!("{} ran with {modifier}", form.name)
        };
        let message = fault.to_string();
        assert!(
            message.contains(&form.name) && message.contains(modifier),
            "{message}"
        );
    }
}
