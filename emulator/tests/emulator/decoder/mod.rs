//! The decoder against `llvm-objdump`: each instruction's mnemonic, length, registers and offset.

mod probes;
mod text;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyroc_code_object::{CodeObject, Container};
use anyroc_emulator::{Listing, Processor};
use anyroc_test_support::{Need, Trial, case, downloads, succeed_within, workspace};

use self::text::Text;
use crate::target::{FAMILIES, Target};
use crate::tensile;
use crate::tools::{assemble_to, assembler_needs, text_section};

const ROCRAND_5: &str = "librocrand1/usr/lib/x86_64-linux-gnu/librocrand.so.1.1";
const ROCRAND_7: &str = "rocrand-7.2/usr/lib/x86_64-linux-gnu/librocrand.so.1.1";

/// `s_nop 0`, with which an instruction is padded.
const NOP: u32 = 0xbf80_0000;

/// The instructions that LLVM knows and the emulator refuses, by a part of their names.
const LEFT_OUT: &[&str] = &[
    "v_smfmac",
    "v_swmmac",
    "v_interp",
    "_gws_",
    "_src2_",
    "ds_ordered",
    "_gs_reg_",
    "ds_bvh",
    "atomic_ordered",
    "_fork",
    "_join",
    "s_rfe",
    "s_cbranch_cdbg",
    "s_setvskip",
    "s_setkill",
    "s_sethalt",
    "s_sendmsghalt",
    "s_endpgm_",
    "s_code_end",
    "s_scratch_",
    "s_subvector",
    "s_alloc_vgpr",
    "s_barrier_init",
    "s_barrier_leave",
    "s_get_barrier_state",
    "buffer_store_lds",
    "v_screen",
    "v_illegal",
];

/// The operands with which it refuses an instruction that it otherwise has.
const LEFT_OUT_OPERANDS: &[&str] = &[
    "with abid",
    "with a source that is no register",
    "v_nop with",
    "with message",
    "with hardware register",
    "with a barrier other",
    "with the global data share",
];

pub fn cases() -> Vec<Trial> {
    let mut libraries = vec![
        ("rocrand_5", ROCRAND_5, Processor::GFX900, false),
        (
            "jax_solver",
            "jax-rocm10-plugin/_solver.so",
            Processor::GFX942,
            false,
        ),
        (
            "jax_linalg",
            "jax-rocm60-plugin/_linalg.so",
            Processor::GFX942,
            false,
        ),
        ("tensile", tensile::LIBRARY, Processor::GFX900, true),
        (
            "tensile_from_source",
            tensile::SOURCE_KERNELS,
            Processor::GFX900,
            true,
        ),
    ];
    libraries.extend(FAMILIES.map(|processor| ("rocrand_7", ROCRAND_7, processor, true)));
    let needs = |is_long: bool| {
        let mut needs = Vec::from(assembler_needs());
        needs.push(Need::tool("llvm-objdump-22"));
        needs.extend(is_long.then(Need::long_run));
        needs
    };
    let mut cases = Vec::new();
    for (name, path, processor, is_long) in libraries {
        let (target, mut needs) = (Target::usual(processor), needs(is_long));
        needs.push(Need::file(path));
        cases.push(case(
            format!("decoder::{name}::{target}"),
            &needs,
            move || library(path, target),
        ));
    }
    for target in Target::each(Processor::ALL) {
        let is_usual =
            FAMILIES.contains(&target.processor) && target == Target::usual(target.processor);
        cases.push(case(
            format!("decoder::every_opcode::{target}"),
            &needs(!is_usual),
            move || {
                let probes = probes::every_opcode(target.generation());
                compare(&probes, target, true, 900);
            },
        ));
    }
    cases.push(case(
        "decoder::the_tables_are_what_the_script_writes",
        &needs(true),
        || {
            let written = succeed_within(
                120,
                &mut Command::new(workspace().join("scripts/opcode-tables")),
            );
            assert!(written == include_str!("../../../src/isa/opcodes.rs"));
        },
    ));
    cases
}

/// Walks the code by the emulator's lengths, and compares each distinct instruction. A wrong length
/// is itself a disagreement, so nothing is missed.
fn library(path: &str, target: Target) {
    let container = Container::open(downloads().join("files").join(path)).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let (mut seen, mut distinct, mut count) = (HashSet::<Vec<u32>>::new(), Vec::new(), 0);
    for object in container
        .select(&target.processor.target(), CodeObject::MAX_VERSION)
        .unwrap()
    {
        fs::write(&file, object.bytes()).unwrap();
        let code = text_section(file.path());
        let mut rest = &code[..];
        while !rest.is_empty() {
            let known = (1..=rest.len().min(3)).find(|length| seen.contains(&rest[..*length]));
            let length = known.unwrap_or_else(|| {
                let listing = Listing::of(rest, target.processor, target.lanes);
                let length = listing
                    .map_or(1, |listing| listing.size / 4)
                    .min(rest.len());
                seen.insert(rest[..length].to_vec());
                distinct.push(std::array::from_fn(|index| {
                    *rest[..length].get(index).unwrap_or(&NOP)
                }));
                length
            });
            (rest, count) = (&rest[length..], count + 1);
        }
    }
    println!("{count} instructions");
    compare(&distinct, target, false, 40);
}

/// With `may_be_illegal`, it passes over words that LLVM does not take for a proper instruction.
fn compare(probes: &[[u32; 3]], target: Target, may_be_illegal: bool, fewest_mnemonics: usize) {
    let mut source = String::new();
    for (index, [a, b, c]) in probes.iter().enumerate() {
        // The label starts the disassembler afresh.
        writeln!(source, "at{index}: .long {a}, {b}, {c}").unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("probes.o");
    assemble_to(&source, target, false, &object).unwrap();
    let mut objdump = Command::new("llvm-objdump-22");
    objdump.args(["-d", "-z"]).args(target.llvm_options(true));
    let output = succeed_within(900, objdump.arg(object));

    // One example of each disagreement, by mnemonic.
    let (mut agreed, mut disagreed) = (BTreeSet::new(), BTreeMap::new());
    let lines = output.lines().zip(output.lines().skip(1));
    let texts: Vec<_> = lines
        .filter(|(label, _)| label.ends_with(">:"))
        .map(|(_, line)| line)
        .collect();
    assert_eq!(texts.len(), probes.len());
    for (line, words) in texts.into_iter().zip(probes) {
        // LLVM marks operands that it finds illegal with a comment.
        if may_be_illegal && (line.contains("/*") || line.contains(".long")) {
            continue;
        }
        let text = Text::parse(line).unwrap();
        match Listing::of(words, target.processor, target.lanes) {
            Ok(ours) if text.agrees_with(&ours, target.lanes) => drop(agreed.insert(ours.name)),
            Err(error) if is_left_out(&text.name, &error, may_be_illegal) => {}
            ours => drop(disagreed.insert(
                text.name,
                format!("{} {:08x?}: {ours:?}\n", text.assembly, text.words),
            )),
        }
    }
    println!(
        "{target}: {} encodings, {} mnemonics",
        probes.len(),
        agreed.len()
    );
    assert!(
        disagreed.is_empty(),
        "the decoder disagrees on:\n{}",
        disagreed.into_values().collect::<String>()
    );
    assert!(agreed.len() >= fewest_mnemonics);
}

/// Of a real library, only the padding may be refused.
fn is_left_out(name: &str, error: &str, is_probe: bool) -> bool {
    if !is_probe || name == "v_illegal" {
        return ["s_code_end", "v_illegal"].contains(&name);
    }
    let is_missing = LEFT_OUT.iter().any(|part| name.contains(part));
    error.starts_with(name)
        && (is_missing || LEFT_OUT_OPERANDS.iter().any(|part| error.contains(part)))
}
