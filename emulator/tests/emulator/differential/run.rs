//! Compiles a program for the GPU, runs it on the emulator, and compares it with the host.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;

use anyroc_code_object::CodeObject;
use anyroc_test_support::succeed_within;

use super::generator::OUTPUTS;
use super::program::{Program, Slot, WORK_ITEMS};
use crate::gpu::{Gpu, Module};
use crate::tools::Build;

pub struct Run {
    /// The slots that differ from the host's, each with a description of its first difference.
    pub wrong: BTreeMap<usize, String>,
    pub object: CodeObject,
}

impl Run {
    /// Instructions whose mnemonic is `ignored` do nothing, which imitates a fault of the emulator.
    pub fn new(program: &Program, build: Build, ignored: Option<&str>) -> Self {
        let options = ["-fwrapv", "-cl-fp32-correctly-rounded-divide-sqrt"];
        let mut gpu = Gpu::new(build.target.processor);
        let module = gpu.load(build.compile(&program.source(), &options));
        if let Some(mnemonic) = ignored {
            replace_with_nops(&gpu, &module, mnemonic);
        }
        let inputs = gpu.upload_read_only(&program.inputs);
        let outputs = gpu.upload(&vec![[0u64; 4]; program.expected.len()]);
        let arguments = [inputs, inputs, outputs];
        gpu.launch(
            &module,
            "program",
            WORK_ITEMS,
            WORK_ITEMS as u16,
            &arguments,
        );

        let mut wrong = BTreeMap::new();
        let results = gpu.download::<Slot>(outputs);
        if results == program.expected {
            let shape = (WORK_ITEMS, WORK_ITEMS as u16);
            gpu.launch_checked(&module, "program", shape, &arguments);
        }
        for (index, (found, expected)) in results.iter().zip(&program.expected).enumerate() {
            let (item, slot) = (index / OUTPUTS, index % OUTPUTS);
            if found != expected {
                wrong.entry(slot).or_insert_with(|| {
                    let (seed, statements) = (program.seed, &program.statements[slot]);
                    format!(
                        "seed {seed}, work-item {item}: {found:x?}, not {expected:x?}\n{statements}"
                    )
                });
            }
        }
        Self {
            wrong,
            object: module.object,
        }
    }

    pub fn mnemonics(&self) -> BTreeSet<String> {
        let instructions = disassemble(&self.object).into_iter();
        instructions
            .map(|instruction| instruction.mnemonic)
            .collect()
    }
}

struct Instruction {
    /// With `_sdwa` or `_dpp`, but without `_e32` or `_e64`.
    mnemonic: String,
    address: usize,
    dwords: usize,
}

fn disassemble(object: &CodeObject) -> Vec<Instruction> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, object.bytes()).unwrap();
    let output = succeed_within(
        60,
        Command::new("llvm-objdump-22").arg("-d").arg(file.path()),
    );
    // A line reads `v_mov_b32_e32 v0, 1 // 000000001700: 7E000281`.
    let parse = |line: &str| {
        let (text, comment) = line.split_once("// ")?;
        let (address, dwords) = comment.split_once(": ")?;
        let mnemonic = text.split_whitespace().next()?;
        Some(Instruction {
            mnemonic: mnemonic
                .trim_end_matches("_e32")
                .trim_end_matches("_e64")
                .into(),
            address: usize::from_str_radix(address, 16).ok()?,
            dwords: dwords.split(' ').filter(|word| word.len() == 8).count(),
        })
    };
    let instructions: Vec<_> = output.lines().filter_map(parse).collect();
    assert!(!instructions.is_empty(), "{output}");
    instructions
}

fn replace_with_nops(gpu: &Gpu, module: &Module, mnemonic: &str) {
    const NOP: u64 = 0xbf80_0000;
    let instructions = disassemble(&module.object).into_iter();
    for found in instructions.filter(|found| found.mnemonic == mnemonic) {
        for address in (found.address..).step_by(4).take(found.dwords) {
            let (word, shift) = (&gpu.words(module.base)[address / 8], address % 8 * 8);
            word.store(
                word.load(Relaxed) & !(0xffff_ffff << shift) | NOP << shift,
                Relaxed,
            );
        }
    }
}
