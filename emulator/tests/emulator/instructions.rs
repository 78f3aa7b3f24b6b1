//! Single instructions whose results are worked out from the ISA manual, in `instructions/*.txt`.
//!
//! These cover what compiled programs seldom reach. A line is `CODE | INPUTS | RESULTS`. It runs on
//! each target whose assembler takes it, and must run on one.
//!
//! - A line may start with the processors that it is for: `gfx942`, `gfx1030..` or
//!   `gfx900..gfx942`. Then `wave32` or `wave64` may follow. Without either, it runs in waves of 64,
//!   and in waves of 32 too unless its file is about lanes or memory.
//! - Up to three inputs arrive in `v[2:3]`, `v[4:5]` and `v[6:7]`, and in `s[12:13]`, `s[14:15]` and
//!   `s[16:17]`. `v0` is the lane's number, and `v1` four times that. `s[20:23]` describes a buffer
//!   of 256 bytes, which hold 0x80, 0x81 and so on. LDS has 1024 bytes, scratch memory 64.
//! - A result is `v=` for `v[8:9]` in every lane, `v5=` for lane 5, `s=` for `s[8:9]`, `scc=`, `vcc=`
//!   or `m8=` for the buffer's dword at byte 8. `v[8:9]`, `s[8:9]` and the flags start at 0.
//! - Numbers are hexadecimal bits, or decimal with a point and `h`, `f` or `d` for the format.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyroc_emulator::{Dispatch, Processor};
use anyroc_test_support::{Trial, case};
use half::f16;

use crate::dispatch::{DEFAULT_MODE, KERNARG_POINTER, descriptor};
use crate::gpu::Gpu;
use crate::target::{FAMILIES, Target};
use crate::tools::{assembler_needs, try_to_assemble};

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("instructions/", $name, ".txt")))),*] };
}

const FILES: [(&str, &str); 9] = files![
    "scalar", "integer", "float", "dual", "halves", "bytes", "lanes", "memory", "buffers"
];
const ABOUT_LANES: [&str; 3] = ["lanes", "memory", "buffers"];

const CODE_BYTES: usize = 512;
const PROLOGUE: &str = "\
    s_load_dwordx4 s[12:15], s[0:1], 0; s_load_dwordx4 s[16:19], s[0:1], 16; s_load_dwordx4 s[20:23], s[0:1], 32
    v_mov_b32 v2, s12; v_mov_b32 v3, s13; v_mov_b32 v4, s14; v_mov_b32 v5, s15; v_mov_b32 v6, s16; v_mov_b32 v7, s17
    v_lshlrev_b32 v1, 2, v0; v_mov_b32 v8, 0; v_mov_b32 v9, 0; s_mov_b64 s[8:9], 0; s_mov_b64 vcc, 0; s_mov_b32 m0, 0";
const EPILOGUE: &str = "\
    s_mov_b64 exec, -1; s_cselect_b32 s10, 1, 0; v_lshlrev_b32 v1, 3, v0
    global_store_dwordx2 v1, v[8:9], s[18:19] offset:24
    v_mov_b32 v1, 0; v_mov_b32 v2, s8; v_mov_b32 v3, s9; v_mov_b32 v4, s10; v_mov_b32 v6, vcc_lo; v_mov_b32 v7, vcc_hi
    global_store_dwordx3 v1, v[2:4], s[18:19]; global_store_dwordx2 v1, v[6:7], s[18:19] offset:16; s_endpgm";

/// Lines are written in the oldest spelling. Most of it stays valid, but from these processors on
/// some does not.
const RESPELLINGS: &[(&str, &str, &str)] = &[
    ("gfx942..gfx942", " glc", " sc0"),
    ("gfx1030..", "v_add_u32", "v_add_nc_u32"),
    ("gfx1200..", " glc", " th:TH_ATOMIC_RETURN"),
    ("gfx1200..", "s[20:23], 0", "s[20:23], null"),
];

pub fn cases() -> Vec<Trial> {
    let make = |(name, text)| {
        case(
            format!("instructions::{name}"),
            &assembler_needs(),
            move || check(name, text),
        )
    };
    FILES.map(make).into()
}

fn is_within(range: &str, target: Target) -> bool {
    let version = |name| Processor::from_name(name).map(|processor| processor.facts().version);
    let (first, last) = range.split_once("..").unwrap_or((range, range));
    let own = target.processor.facts().version;
    version(first).unwrap() <= own && (last.is_empty() || own <= version(last).unwrap())
}

/// The line's code for `target`, if it is meant for that.
fn code_for(line: &str, file: &str, target: Target) -> Option<String> {
    let mut code = line.split('|').next()?;
    if code.starts_with("gfx") {
        let (range, rest) = code.split_once(' ')?;
        code = is_within(range, target).then_some(rest)?;
    }
    if code.starts_with("wave") {
        code = code.strip_prefix(&format!("wave{}", target.lanes))?;
    } else if target.lanes == 32 && ABOUT_LANES.contains(&file) {
        return None;
    }
    let respellings = RESPELLINGS
        .iter()
        .filter(|(range, ..)| is_within(range, target));
    Some(
        respellings.fold(code.into(), |code: String, (_, old, new)| {
            code.replace(old, new)
        }),
    )
}

/// Assembles those of the pieces that are valid for `target`, and removes the others.
fn assemble_valid(pieces: &mut Vec<(&str, String)>, target: Target, true16: bool) -> Vec<u32> {
    let kernels = |pieces: &[(&str, String)]| -> Vec<String> {
        let kernel =
            |(_, code): &(_, String)| format!(".balign {CODE_BYTES};{PROLOGUE};{code};{EPILOGUE};");
        pieces
            .iter()
            .map(|piece| kernel(piece).replace(';', "\n"))
            .collect()
    };
    let all = kernels(pieces);
    try_to_assemble(&all.concat(), target, true16).unwrap_or_else(|report| {
        let errors = report.lines().filter(|line| line.contains(": error:"));
        let bad: Vec<usize> = errors
            .map(|line| line.split(':').nth(1).unwrap().parse().unwrap())
            .collect();
        let (mut lengths, mut end) = (all.iter().map(|kernel| kernel.lines().count()), 1);
        pieces.retain(|_| {
            let start = end;
            end += lengths.next().unwrap();
            !bad.iter().any(|line| (start..end).contains(line))
        });
        try_to_assemble(&kernels(pieces).concat(), target, true16).unwrap()
    })
}

fn number(text: &str) -> u64 {
    if !text.contains('.') {
        return u64::from_str_radix(text, 16).unwrap();
    }
    let (decimal, format) = text.split_at(text.len() - 1);
    let value: f64 = decimal.parse().unwrap();
    match format {
        "h" => f16::from_f64(value).to_bits().into(),
        "f" => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

fn check(file: &str, text: &str) {
    let lines = || {
        text.lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
    };
    let (mut untried, mut report) = (lines().collect::<BTreeSet<_>>(), String::new());
    for target in Target::each(&FAMILIES) {
        let mut pieces = lines()
            .filter_map(|line| Some((line, code_for(line, file, target)?)))
            .collect();
        let code = assemble_valid(&mut pieces, target, file == "halves");
        println!("{target}: {} lines", pieces.len());
        let mut gpu = Gpu::new(target.processor);
        let code = gpu.upload(&code);
        for (index, (line, _)) in pieces.into_iter().enumerate() {
            untried.remove(line);
            for wrong in run(&mut gpu, target, code + (index * CODE_BYTES) as u64, line) {
                writeln!(report, "{target}: {line}: {wrong}").unwrap();
            }
        }
    }
    assert!(report.is_empty(), "{report}");
    assert!(untried.is_empty(), "no assembler takes {untried:#?}");
}

/// The last dword of a descriptor of raw bytes, whose format is one f32.
fn buffer_flags(target: Target) -> u64 {
    if target.generation() == 9 {
        0x0002_7fac
    } else {
        0x3001_6fac
    }
}

/// Says what is wrong.
fn run(gpu: &mut Gpu, target: Target, entry: u64, line: &str) -> Vec<String> {
    let [_, inputs, expected] = line.split('|').collect::<Vec<_>>()[..] else {
        panic!("{line} has not three parts");
    };
    let results = gpu.upload(&vec![0u64; 3 + target.lanes as usize]);
    let buffer = gpu.upload(&(0x80..=0xff).chain(0..0x80).collect::<Vec<u8>>());
    let mut arguments = [0, 0, 0, results, buffer, buffer_flags(target) << 32 | 256];
    for (argument, text) in arguments.iter_mut().zip(inputs.split_whitespace()) {
        *argument = number(text);
    }
    let kernel = descriptor(
        gpu,
        entry,
        [DEFAULT_MODE, 2 << 1, KERNARG_POINTER | target.property()],
    );
    let dispatch = Dispatch::new(
        kernel,
        gpu.upload(&arguments),
        [target.lanes, 1, 1],
        [target.lanes as u16, 1, 1],
    );
    if let Err(fault) = gpu.run(&dispatch.group_segment_size(1024).private_segment_size(64)) {
        return vec![fault.to_string()];
    }

    let (results, buffer) = (gpu.download::<u64>(results), gpu.download::<u32>(buffer));
    let judge = |result: &str| {
        let (place, expected) = result.split_once('=').unwrap();
        let expected = number(expected);
        let found = match (place, place[1..].parse::<usize>()) {
            ("s", _) => results[0],
            ("scc", _) => results[1],
            ("vcc", _) => results[2],
            ("v", _) => *results[3..]
                .iter()
                .find(|lane| **lane != expected)
                .unwrap_or(&results[3]),
            (_, offset) if place.starts_with('m') => buffer[offset.unwrap() / 4].into(),
            (_, lane) => results[3 + lane.unwrap()],
        };
        (found != expected).then(|| format!("{place} is {found:x}"))
    };
    expected.split_whitespace().filter_map(judge).collect()
}
