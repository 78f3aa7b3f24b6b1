//! No machine code may panic the emulator, whatever its registers hold.
//!
//! `scripts/test` also runs this with overflow checks on, as a user's debug build has them.

use std::sync::atomic::Ordering::SeqCst;

use anyroc_emulator::{Controls, Dispatch, Listing, Processor};
use anyroc_test_support::{Trial, case, test_all};

use crate::dispatch::{END, KERNARG_POINTER, descriptor};
use crate::gpu::Gpu;
use crate::tools::Random;

/// The leading bits of each encoding, and their number. Those with many opcodes occur more often.
const ENCODINGS: &[(u32, u32)] = &[
    (0, 0),             // anything
    (0b10, 2),          // SOP2
    (0b1011, 4),        // SOPK
    (0b1_0111_1101, 9), // SOP1
    (0b1011_1111, 8),   // SOPC and SOPP
    (0b11_0000, 6),     // SMEM
    (0b0, 1),           // VOP2
    (0b011_1111, 7),    // VOP1
    (0b011_1110, 7),    // VOPC
    (0b11_0100, 6),     // VOP3
    (0b1101_0001, 8),   // VOP3, opcodes from 256
    (0b1101_0010, 8),   // VOP3, opcodes from 512
    (0b1_1010_0111, 9), // VOP3P
    (0b11_0110, 6),     // DS
    (0b11_0111, 6),     // FLAT
    (0b11_1000, 6),     // MUBUF
];

/// Values at which integer and floating-point arithmetic overflows.
const EDGES: &[u32] = &[
    0,
    0,
    1,
    4,
    31,
    32,
    64,
    0x7fff,
    0x8000,
    0xffff,
    0x7c00_7c00,
    0x8000_8000,
    0x7fff_7fff,
    0x00ff_ffff,
    0x7f80_0000,
    0x7ff0_0000,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_fffc,
    !0,
    !0,
];

/// One full wavefront, and one with so few lanes that they are computed one by one.
const WORK_ITEMS: u16 = 66;
const LAUNCHES_PER_ROUND: u32 = 100;

pub fn cases() -> Vec<Trial> {
    let make = |&processor: &Processor| {
        let name = format!("random_code::never_panics::{}", processor.name());
        case(name, &[], move || never_panics(processor))
    };
    Processor::ALL.iter().map(make).collect()
}

fn never_panics(processor: Processor) {
    let rounds = if test_all() { 20_000 } else { 400 };
    let finished: u32 = (0..rounds)
        .map(|seed| round(processor, Random(seed.into())))
        .sum();
    assert!(
        finished > rounds * LAUNCHES_PER_ROUND / 3,
        "only {finished} launches got past the random instructions"
    );
}

/// Fills the registers, and launches random code on them. Returns how many launches ran to their end.
fn round(processor: Processor, mut random: Random) -> u32 {
    let mut gpu = Gpu::new(processor);
    let buffer = gpu.upload(&[0u32; 1024]);
    let values: Vec<u32> = (0..2048)
        .map(|_| match random.below(8) {
            0 => random.bits() as u32,
            1 => (buffer >> 32) as u32,
            _ => random.pick(EDGES),
        })
        .collect();
    let values = gpu.upload_read_only(&values);
    // The rounding, denormal, clamp and IEEE modes.
    let mode = random.bits() as u32 & 0x00af_f000;
    let mut prepare = |code: &[u32], pointer| {
        let entry = gpu.upload(code);
        let kernel = descriptor(&mut gpu, entry, [mode, 2 << 1, KERNARG_POINTER]);
        let dispatch = Dispatch::new(
            kernel,
            pointer,
            [WORK_ITEMS.into(), 1, 1],
            [WORK_ITEMS, 1, 1],
        );
        (
            dispatch.group_segment_size(512).private_segment_size(16),
            entry,
        )
    };
    let (fill, _) = prepare(&fill_registers(), values);
    let (dispatch, entry) = prepare(&[END; 4], buffer);

    // Registers keep their values from one launch to the next.
    let controls = Controls::default().instruction_limit(1000);
    gpu.emulator.run(&gpu, &fill, &controls).unwrap();
    let controls = controls.instruction_limit(20);
    let launch = |_: &u32| {
        let code = instruction(processor, &mut random);
        gpu.words(entry)[0].store(bytemuck::cast(code), SeqCst);
        gpu.emulator.invalidate_code();
        gpu.emulator.run(&gpu, &dispatch, &controls).is_ok()
    };
    (0..LAUNCHES_PER_ROUND).filter(launch).count() as u32
}

/// Loads the registers from the address in `s[0:1]`.
fn fill_registers() -> Vec<u32> {
    // v_lshlrev_b32 v1, 2, v0
    let mut code = vec![0x2402_0082];
    for vgpr in 2..256 {
        // global_load_dword vN, v1, s[0:1] offset:16*N
        code.extend([0xdc50_8000 | (16 * vgpr), vgpr << 24 | 1]);
    }
    for sgpr in (4..100).step_by(4) {
        // s_load_dwordx4 s[N:N+3], s[0:1], 4*N
        code.extend([0xc00a_0000 | sgpr << 6, 4 * sgpr]);
    }
    code.push(END);
    code
}

/// Mostly two words that decode, since the others are refused before they compute anything.
fn instruction(processor: Processor, random: &mut Random) -> [u32; 2] {
    let (prefix, width) = random.pick(ENCODINGS);
    let mut words = [0; 2];
    for _ in 0..if width == 0 { 1 } else { 20 } {
        // Half of the time a bit is seldom set, which turns modifiers off.
        let mask = if random.below(2) == 0 {
            u64::MAX
        } else {
            random.bits() | 0x03ff_0000
        };
        words = bytemuck::cast(random.bits() & mask);
        words[0] = ((u64::from(prefix) << 32 | u64::from(words[0] << width)) >> width) as u32;
        if Listing::of(words, processor).is_ok() {
            break;
        }
    }
    words
}
