//! No machine code may panic the emulator, whatever its registers hold.
//!
//! `scripts/test` also runs this with overflow checks on, as a user's debug build has them.

use std::sync::atomic::Ordering::SeqCst;

use anyroc_emulator::{Controls, Dispatch, Listing};
use anyroc_test_support::{Trial, case, test_all};

use crate::dispatch::{KERNARG_POINTER, descriptor};
use crate::gpu::Gpu;
use crate::target::{FAMILIES, Target};
use crate::tools::Random;

/// The leading bits of each encoding, and their number. Those with many opcodes occur more often.
const ENCODINGS: &[(u32, u32)] = &[
    (0, 0),             // anything
    (0b10, 2),          // SOP2
    (0b1011, 4),        // SOPK
    (0b1_0111_1101, 9), // SOP1
    (0b1011_1111, 8),   // SOPC and SOPP
    (0b0, 1),           // VOP2
    (0b011_1111, 7),    // VOP1
    (0b011_1110, 7),    // VOPC
    (0b1_1010, 5),      // VOP3
    (0b1_1010, 5),      // VOP3
    (0b1_1010, 5),      // VOP3
    (0b1_1010_0111, 9), // VOP3P, before RDNA
    (0b1_1001_1000, 9), // VOP3P
    (0b11_0010, 6),     // VOPD
    (0b11_0110, 6),     // DS
    (0b11, 2),          // the other memory encodings
    (0b11, 2),          // the other memory encodings
    (0b111, 3),         // the other memory encodings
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

/// Full wavefronts, and one with so few lanes that they are computed one by one.
const WORK_ITEMS: u16 = 66;
const LAUNCHES_PER_ROUND: u32 = 100;

pub fn cases() -> Vec<Trial> {
    let make = |target: Target| {
        let name = format!("random_code::never_panics::{target}");
        case(name, &[], move || never_panics(target))
    };
    Target::each(&FAMILIES).map(make).collect()
}

fn never_panics(target: Target) {
    let rounds = if test_all() { 4_000 } else { 80 };
    let finished: u32 = (0..rounds)
        .map(|seed| round(target, Random(seed.into())))
        .sum();
    assert!(
        finished > rounds * LAUNCHES_PER_ROUND / 3,
        "only {finished} launches got past the random instructions"
    );
}

/// Fills the registers, and launches random code on them. Returns how many launches ran to their end.
fn round(target: Target, mut random: Random) -> u32 {
    let mut gpu = Gpu::new(target.processor);
    let buffer = gpu.upload(&[0u32; 1024]);
    let values: Vec<u32> = (0..2048)
        .map(|_| match random.below(8) {
            0 => random.bits() as u32,
            1 => (buffer >> 32) as u32,
            _ => random.pick(EDGES),
        })
        .collect();
    let values = gpu.upload_read_only(&values);
    // The rounding, denormal, clamp, IEEE and overflow modes.
    let mode = random.bits() as u32 & 0x04af_f000;
    let mut prepare = |code: &[u32], pointer| {
        let entry = gpu.upload(code);
        let kernel = descriptor(
            &mut gpu,
            entry,
            [mode, 2 << 1, KERNARG_POINTER | target.property()],
        );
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
    let (fill, _) = prepare(&fill_registers(target), values);
    let (dispatch, entry) = prepare(&[end(target); 6], buffer);

    // Registers keep their values from one launch to the next.
    let controls = Controls::default().instruction_limit(1000);
    gpu.emulator.run(&gpu, &fill, &controls).unwrap();
    let controls = controls.instruction_limit(20);
    let launch = |index: &u32| {
        let code: [u64; 2] = bytemuck::cast(instruction(target, &mut random));
        (0..2).for_each(|index| gpu.words(entry)[index].store(code[index], SeqCst));
        gpu.emulator.invalidate_code();
        if index.is_multiple_of(4) {
            // Whatever the checker finds, it must not panic either.
            let _ = gpu.run_checked(&dispatch, &controls);
        }
        gpu.emulator.run(&gpu, &dispatch, &controls).is_ok()
    };
    (0..LAUNCHES_PER_ROUND).filter(launch).count() as u32
}

/// `s_endpgm`.
fn end(target: Target) -> u32 {
    if target.generation() < 11 {
        0xbf81_0000
    } else {
        0xbfb0_0000
    }
}

/// Loads the registers from the address in `s[0:1]`.
fn fill_registers(target: Target) -> Vec<u32> {
    // v_lshlrev_b32 v1, 2, v0
    let mut code = vec![match target.generation() {
        9 => 0x2402_0082,
        10 => 0x3402_0082,
        _ => 0x3002_0082,
    }];
    for vgpr in 2..256 {
        // global_load_dword vN, v1, s[0:1] offset:8*N
        let offset = 8 * vgpr;
        code.extend(match target.generation() {
            9 => vec![0xdc50_8000 | offset, vgpr << 24 | 1],
            10 => vec![0xdc30_8000 | offset, vgpr << 24 | 1],
            11 => vec![0xdc52_0000 | offset, vgpr << 24 | 1],
            _ => vec![0xee05_0000, vgpr, offset << 8 | 1],
        });
    }
    for sgpr in (4..100).step_by(4) {
        // s_load_dwordx4 s[N:N+3], s[0:1], 4*N
        let [first, second] = match target.generation() {
            9 => [0xc00a_0000, 0],
            10 => [0xf408_0000, 0xfa00_0000],
            11 => [0xf408_0000, 0xf800_0000],
            _ => [0xf400_4000, 0xf800_0000],
        };
        code.extend([first | sgpr << 6, second | (4 * sgpr)]);
    }
    code.push(end(target));
    code
}

/// Mostly an instruction that decodes, since the others are refused before they compute anything.
fn instruction(target: Target, random: &mut Random) -> [u32; 4] {
    let (prefix, width) = random.pick(ENCODINGS);
    let mut words = [end(target); 4];
    for _ in 0..if width == 0 { 1 } else { 30 } {
        // Half of the time a bit is seldom set, which turns modifiers off.
        let is_sparse = random.below(2) == 0;
        for (word, opcode) in words.iter_mut().zip([0x03ff_0000, 0, 0]) {
            let mask = if is_sparse {
                random.bits() | opcode
            } else {
                u64::MAX
            };
            *word = (random.bits() & mask) as u32;
        }
        words[0] = ((u64::from(prefix) << 32 | u64::from(words[0] << width)) >> width) as u32;
        if let Ok(listing) = Listing::of(&words, target.processor, target.lanes) {
            words[listing.size / 4..].fill(end(target));
            break;
        }
    }
    words
}
