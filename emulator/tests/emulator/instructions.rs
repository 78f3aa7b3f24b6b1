//! Single instructions whose results are worked out from the ISA manual, in `instructions/*.txt`.
//!
//! These cover what compiled programs seldom reach. A line is `CODE | INPUTS | RESULTS`, and may start
//! with the one processor that it is for.
//!
//! - Up to three inputs arrive in `v[2:3]`, `v[4:5]` and `v[6:7]`, and in `s[12:13]`, `s[14:15]` and
//!   `s[16:17]`. `v0` is the lane's number, and `v1` four times that. `s[20:23]` describes a buffer
//!   of 256 bytes, which hold 0x80, 0x81 and so on. LDS has 1024 bytes, scratch memory 64.
//! - A result is `v=` for `v[8:9]` in every lane, `v5=` for lane 5, `s=` for `s[8:9]`, `scc=`, `vcc=`
//!   or `m8=` for the buffer's dword at byte 8. `v[8:9]`, `s[8:9]` and the flags start at 0.
//! - Numbers are hexadecimal bits, or decimal with a point and `h`, `f` or `d` for the format.

use std::fmt::Write;

use anyroc_emulator::{Dispatch, Processor};
use anyroc_test_support::{Trial, case};
use half::f16;

use crate::dispatch::{DEFAULT_MODE, KERNARG_POINTER, descriptor};
use crate::gpu::Gpu;
use crate::tools::{assemble, assembler_needs};

const FAMILIES: [(&str, &str); 5] = [
    ("scalar", include_str!("instructions/scalar.txt")),
    ("integer", include_str!("instructions/integer.txt")),
    ("float", include_str!("instructions/float.txt")),
    ("lanes", include_str!("instructions/lanes.txt")),
    ("memory", include_str!("instructions/memory.txt")),
];

const CODE_BYTES: usize = 512;
const PROLOGUE: &str = "
    s_load_dwordx4 s[12:15], s[0:1], 0; s_load_dwordx4 s[16:19], s[0:1], 16; s_load_dwordx4 s[20:23], s[0:1], 32
    v_mov_b32 v2, s12; v_mov_b32 v3, s13; v_mov_b32 v4, s14; v_mov_b32 v5, s15; v_mov_b32 v6, s16; v_mov_b32 v7, s17
    v_lshlrev_b32 v1, 2, v0; v_mov_b32 v8, 0; v_mov_b32 v9, 0; s_mov_b64 s[8:9], 0; s_mov_b64 vcc, 0; s_mov_b32 m0, 0";
const EPILOGUE: &str = "
    s_mov_b64 exec, -1; s_cselect_b64 s[10:11], 1, 0; v_lshlrev_b32 v1, 3, v0
    global_store_dwordx2 v1, v[8:9], s[18:19] offset:24
    s_store_dwordx4 s[8:11], s[18:19], 0; s_store_dwordx2 vcc, s[18:19], 16; s_endpgm";

pub fn cases() -> Vec<Trial> {
    let make = |processor: Processor, (family, text)| {
        case(
            format!("instructions::{family}::{}", processor.name()),
            &assembler_needs(),
            move || check(text, processor),
        )
    };
    Processor::ALL
        .iter()
        .flat_map(|processor| FAMILIES.map(|family| make(*processor, family)))
        .collect()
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

fn check(text: &str, processor: Processor) {
    let lines = text
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<Vec<_>> = lines
        .map(|line| line.strip_prefix(processor.name()).unwrap_or(line))
        .filter(|line| !line.starts_with("gfx"))
        .map(|line| line.split('|').collect())
        .collect();
    let source: String = lines
        .iter()
        .map(|line| format!(".balign {CODE_BYTES}{PROLOGUE};{}{EPILOGUE};", line[0]))
        .collect();
    let mut gpu = Gpu::new(processor);
    let code = gpu.upload(&assemble(&source.replace(';', "\n"), processor));

    let mut report = String::new();
    for (index, line) in lines.iter().enumerate() {
        let (results, buffer) = (
            gpu.upload(&[0u64; 3 + 64]),
            gpu.upload(&(0x80..=0xff).chain(0..0x80).collect::<Vec<u8>>()),
        );
        let mut arguments = [0, 0, 0, results, buffer, 256];
        arguments
            .iter_mut()
            .zip(line[1].split_whitespace())
            .for_each(|(argument, text)| *argument = number(text));
        let kernel = descriptor(
            &mut gpu,
            code + (index * CODE_BYTES) as u64,
            [DEFAULT_MODE, 2 << 1, KERNARG_POINTER],
        );
        let dispatch = Dispatch::new(kernel, gpu.upload(&arguments), [64, 1, 1], [64, 1, 1]);
        gpu.run(&dispatch.group_segment_size(1024).private_segment_size(64))
            .unwrap_or_else(|fault| panic!("{}: {fault}", line[0]));

        let (results, buffer) = (gpu.download::<u64>(results), gpu.download::<u32>(buffer));
        for (place, expected) in line[2]
            .split_whitespace()
            .map(|result| result.split_once('=').unwrap())
        {
            let found = match (place, place[1..].parse::<usize>()) {
                ("s", _) => results[0],
                ("scc", _) => results[1],
                ("vcc", _) => results[2],
                ("v", _) => *results[3..]
                    .iter()
                    .find(|lane| **lane != number(expected))
                    .unwrap_or(&results[3]),
                (_, offset) if place.starts_with('m') => buffer[offset.unwrap() / 4].into(),
                (_, lane) => results[3 + lane.unwrap()],
            };
            if found != number(expected) {
                writeln!(
                    report,
                    "{}|{}: {place} is {found:x}, not {expected}",
                    line[0], line[1]
                )
                .unwrap();
            }
        }
    }
    assert!(report.is_empty(), "{report}");
}
