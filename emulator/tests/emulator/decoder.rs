//! The decoder against `llvm-objdump`: each instruction's mnemonic, length, registers and offset.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyroc_code_object::{CodeObject, Container};
use anyroc_emulator::{Listing, Processor};
use anyroc_test_support::{Need, Trial, case, downloads, succeed_within};

use crate::tensile;
use crate::tools::{Random, assemble_to};

const ROCRAND: &str = "librocrand1/usr/lib/x86_64-linux-gnu/librocrand.so.1.1";

/// The instructions that LLVM knows and the emulator refuses, by a part of their names.
const LEFT_OUT: &[&str] = &[
    "mfma",
    "smfmac",
    "_format",
    "v_interp",
    "_gws_",
    "_src2_",
    "ds_append",
    "ds_consume",
    "ds_ordered",
    "ds_condxchg",
    "_fork",
    "_join",
    "s_rfe",
    "s_cbranch_cdbg",
    "s_setvskip",
    "s_setkill",
    "s_sethalt",
    "s_sendmsg",
    "s_endpgm_",
    "s_icache_inv",
    "s_scratch_",
    "s_atc_probe",
    "s_dcache_discard",
    "buffer_store_lds",
    "v_clrexcp",
    "v_screen",
    "v_mqsad_u32_u8",
    "v_cvt_sr_",
];

pub fn cases() -> Vec<Trial> {
    use Processor::{Gfx900, Gfx942};
    let objdump = || Need::tool("llvm-objdump-19");
    let mut cases = Vec::new();
    for (name, path, processor, is_long) in [
        ("rocrand", ROCRAND, Gfx900, false),
        ("jax_solver", "jax-rocm10-plugin/_solver.so", Gfx942, false),
        ("jax_linalg", "jax-rocm60-plugin/_linalg.so", Gfx942, false),
        ("tensile", tensile::LIBRARY, Gfx900, true),
        ("tensile_from_source", tensile::SOURCE_KERNELS, Gfx900, true),
    ] {
        let needs: Vec<_> = [objdump(), Need::file(path)]
            .into_iter()
            .chain(is_long.then(Need::long_run))
            .collect();
        cases.push(case(format!("decoder::{name}"), &needs, move || {
            library(path, processor)
        }));
    }
    for &processor in Processor::ALL {
        let needs = [objdump(), Need::tool("llvm-mc-19")];
        cases.push(case(
            format!("decoder::every_opcode::{}", processor.name()),
            &needs,
            move || every_opcode(processor),
        ));
    }
    cases
}

fn library(path: &str, processor: Processor) {
    let container = Container::open(downloads().join("files").join(path)).unwrap();
    let target = format!("{}:xnack-", processor.name()).parse().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut tally = Tally::default();
    for object in container.select(&target, CodeObject::MAX_VERSION).unwrap() {
        fs::write(&file, object.bytes()).unwrap();
        disassemble(file.path(), processor)
            .lines()
            .for_each(|line| tally.check(line, processor, &[]));
    }
    tally.conclude(40);
}

/// Tries each opcode of each encoding with several patterns of operands.
fn every_opcode(processor: Processor) {
    // The fixed bits, the opcode's place and count, and the bits of each operand field that may vary.
    const ENCODINGS: [(u64, u32, u64, &[u64]); 19] = [
        (0x8000_0000, 23, 96, &[0x3c_0000, 0x3c00, 0x3c]),
        (0xb000_0000, 23, 29, &[0x3c_0000, 0x1]),
        (0xbe80_0000, 8, 64, &[0x3c_0000, 0x3c]),
        (0xbf00_0000, 16, 32, &[0x0c00, 0x3c]),
        (0xbf80_0000, 16, 32, &[0x1]),
        (0xc000_0000, 18, 256, &[0xc00, 0x1e, 0x2_0000, 0x3c << 32]),
        (0x0000_0100, 25, 62, &[0xfc_0000, 0xfc00, 0x7e]),
        (
            0x0606_0600_0000_00f9,
            25,
            62,
            &[0xfc_0000, 0x7e00, 0x3e << 32, 1 << 55, 1 << 63],
        ),
        (
            0xff01_0100_0000_00fa,
            25,
            62,
            &[0xfc_0000, 0xfc00, 0x7e << 32],
        ),
        (0x7e00_0100, 9, 128, &[0x3c_0000, 0x7e]),
        (0x7c00_0100, 17, 256, &[0xfc00, 0x7e]),
        (
            0xd000_0000,
            16,
            0x300,
            &[
                0x3e,
                0x3c << 32 | 0x100 << 32,
                0x3c << 41 | 0x100 << 41,
                0x3c << 50 | 0x100 << 50,
            ],
        ),
        (
            0x1800_0100_d380_4000,
            16,
            128,
            &[0x3e, 0x3c << 32, 0x13c << 41, 0x13c << 50],
        ),
        (
            0xd800_0000,
            17,
            256,
            &[0xffff, 0x7e << 32, 0x7e << 40, 0x7e << 48, 0x7e << 56],
        ),
        (
            0xdc00_0000,
            18,
            128,
            &[0xfff, 1 << 16, 0x7e << 32, 0x7e << 40, 0x7e << 56],
        ),
        (
            0xdc00_4000,
            18,
            128,
            &[0x1fff, 0x3e << 48, 0x7e << 40, 0x7e << 56],
        ),
        (
            0xdc00_8000,
            18,
            128,
            &[
                0x1fff,
                1 << 16,
                0x7e << 32,
                0x7e << 40,
                0x3e << 48,
                0x7e << 56,
            ],
        ),
        (
            0x007f_0000_dc00_8000,
            18,
            128,
            &[0x1fff, 1 << 16, 0x7e << 32, 0x7e << 40, 0x7e << 56],
        ),
        (
            0xe000_0000,
            18,
            128,
            &[
                0xfff,
                0x3000,
                1 << 14,
                0x7e << 32,
                0x7e << 40,
                0xf << 48,
                0x3f << 56,
            ],
        ),
    ];
    let mut random = Random(1);
    let mut source = String::new();
    for (fixed, place, count, fields) in ENCODINGS {
        for opcode in 0..count {
            for used in 0..=fields.len() {
                let operands = fields[..used].iter().fold(0, |bits, field| {
                    bits | field & (random.bits() | SOURCE_IS_VECTOR)
                });
                // The label starts the disassembler afresh after words that are no instruction.
                writeln!(
                    source,
                    "at{}: .quad {}",
                    source.len(),
                    fixed | opcode << place | operands
                )
                .unwrap();
            }
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("opcodes.o");
    assemble_to(&source, processor, &object);
    let listing = disassemble(&object, processor);
    let mut tally = Tally::default();
    for (label, line) in listing.lines().zip(listing.lines().skip(1)) {
        // LLVM marks operands that it finds illegal with a comment.
        if label.ends_with(">:") && !line.contains("/*") && !line.contains(".long") {
            tally.check(line, processor, LEFT_OUT);
        }
    }
    tally.conclude(900);
}

/// The top bits of VOP3's three source fields.
const SOURCE_IS_VECTOR: u64 = 0x100 << 32 | 0x100 << 41 | 0x100 << 50;

fn disassemble(path: &Path, processor: Processor) -> String {
    succeed_within(
        900,
        Command::new("llvm-objdump-19")
            .args(["-d", &format!("--mcpu={}", processor.name())])
            .arg(path),
    )
}

#[derive(Default)]
struct Tally {
    instructions: usize,
    seen: HashSet<u64>,
    agreed: BTreeSet<String>,
    /// One example for each mnemonic.
    disagreed: BTreeMap<String, String>,
}

impl Tally {
    fn check(&mut self, line: &str, processor: Processor, left_out: &[&str]) {
        let Some((text, comment)) = line.split_once("//") else {
            return;
        };
        let hex = comment
            .split_whitespace()
            .skip(1)
            .map_while(|word| u32::from_str_radix(word, 16).ok());
        let (encoding, size) = hex.fold((0, 0), |(bits, size), word| {
            (bits | u64::from(word) << (8 * size), size + 4)
        });
        self.instructions += 1;
        if !self.seen.insert(encoding) {
            return;
        }
        let mut tokens = text
            .split([' ', '\t', ',', '|', '(', ')'])
            .filter(|token| !token.is_empty());
        let spelled = tokens.next().unwrap();
        let name = ["_e32", "_e64", "_sdwa", "_dpp"]
            .iter()
            .find_map(|suffix| spelled.strip_suffix(suffix))
            .unwrap_or(spelled);
        let operands: Vec<_> = tokens.collect();
        match Listing::of([encoding as u32, (encoding >> 32) as u32], processor) {
            Ok(ours)
                if ours.name == name && ours.size == size && operands_agree(&ours, &operands) =>
            {
                self.agreed.insert(ours.name);
            }
            Err(_) if left_out.iter().any(|part| name.contains(part)) => {}
            ours => drop(self.disagreed.insert(
                name.into(),
                format!("{} [{encoding:016x}]: {ours:?}\n", text.trim()),
            )),
        }
    }

    fn conclude(self, fewest_mnemonics: usize) {
        println!(
            "{} instructions, {} distinct, {} mnemonics",
            self.instructions,
            self.seen.len(),
            self.agreed.len()
        );
        assert!(
            self.disagreed.is_empty(),
            "the decoder disagrees on:\n{}",
            self.disagreed.into_values().collect::<String>()
        );
        assert!(self.agreed.len() >= fewest_mnemonics);
    }
}

fn operands_agree(ours: &Listing, operands: &[&str]) -> bool {
    let mut registers: BTreeSet<_> = operands
        .iter()
        .filter_map(|token| parse_registers(token.trim_start_matches('-')))
        .flatten()
        .collect();
    if ours.name.starts_with("v_div_fmas") {
        registers.extend(parse_registers("vcc").unwrap());
    }
    let offset = operands
        .iter()
        .find_map(|token| token.strip_prefix("offset:")?.parse().ok())
        .unwrap_or(0);
    // A packed f32 source is written as a pair even where both halves select one register.
    let reads_less = ours.name.starts_with("v_pk_")
        && ours.name.ends_with("32")
        && ours.registers.is_subset(&registers);
    (ours.registers == registers || reads_less) && ours.offset.is_none_or(|ours| ours == offset)
}

fn parse_registers(token: &str) -> Option<Vec<(char, u16)>> {
    for (pair, code) in [
        ("flat_scratch", 102),
        ("xnack_mask", 104),
        ("vcc", 106),
        ("exec", 126),
    ] {
        match token.strip_prefix(pair) {
            Some("") => return Some(vec![('s', code), ('s', code + 1)]),
            Some(half) => return Some(vec![('s', code + u16::from(half == "_hi"))]),
            None => {}
        }
    }
    let (file, base, numbers) = [
        ("ttmp", 's', 108),
        ("m", 's', 124),
        ("s", 's', 0),
        ("v", 'v', 0),
        ("a", 'a', 0),
    ]
    .into_iter()
    .find_map(|(prefix, file, base)| {
        Some((
            file,
            base,
            token.strip_prefix(prefix)?.trim_matches(['[', ']']),
        ))
    })?;
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    Some(
        (first.parse::<u16>().ok()?..=last.parse().ok()?)
            .map(|number| (file, base + number))
            .collect(),
    )
}
