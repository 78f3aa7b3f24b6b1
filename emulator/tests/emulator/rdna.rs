//! How a wave starts on RDNA, and what is new there in barriers and messages.

use std::num::NonZeroUsize;

use anyroc_emulator::{Dispatch, Emulator, FaultKind, Processor};
use anyroc_test_support::{Trial, case};

use crate::dispatch::{DEFAULT_MODE, KERNARG_POINTER, descriptor};
use crate::gpu::Gpu;
use crate::target::Target;
use crate::tools::{assemble, assembler_needs};

pub fn cases() -> Vec<Trial> {
    let make = |name: &str, target: Target, test: fn(Target)| {
        case(
            format!("rdna::{name}::{target}"),
            &assembler_needs(),
            move || test(target),
        )
    };
    let all = [Processor::GFX1030, Processor::GFX1100, Processor::GFX1201];
    let mut cases = Vec::new();
    for target in Target::each(&all) {
        cases.push(make("registers_start_right", target, registers_start_right));
    }
    let newest = Target::usual(Processor::GFX1201);
    cases.extend([
        make("a_barrier_has_two_steps", newest, a_barrier_has_two_steps),
        make(
            "a_barrier_without_signals_faults",
            newest,
            a_barrier_without_signals_faults,
        ),
        make(
            "missing_instructions_are_named",
            newest,
            missing_instructions_are_named,
        ),
        make(
            "code_is_decoded_for_each_wave_size",
            newest,
            code_is_decoded_for_each_wave_size,
        ),
    ]);
    cases
}

/// A launch of one group, with `pointer` in `s[0:1]`.
pub fn launch(
    gpu: &mut Gpu,
    target: Target,
    source: &str,
    pointer: u64,
    group: u16,
) -> (Dispatch, u64) {
    let entry = gpu.upload(&assemble(source, target));
    let kernel = descriptor(
        gpu,
        entry,
        [DEFAULT_MODE, 2 << 1, KERNARG_POINTER | target.property()],
    );
    (
        Dispatch::new(kernel, pointer, [group.into(), 1, 1], [group, 1, 1]),
        entry,
    )
}

fn registers_start_right(target: Target) {
    let (scalars, ids): (&[&str], &[u32]) = match target.generation() {
        12 => (&["ttmp9", "ttmp7", "ttmp8"], &[1, 3 << 16 | 2, 1 << 25]),
        _ => (&["s2", "s3", "s4", "s5"], &[1, 2, 3, 1 << 20 | 2]),
    };
    let registers = [scalars, &["exec_lo", "exec_hi", "v0", "v1", "v2"]].concat();
    let store = |(index, register)| {
        format!(
            "v_mov_b32 v4, {register}; global_store_dword v3, v4, s[0:1] offset:{};",
            4 * index
        )
    };
    let stores: String = registers.iter().enumerate().map(store).collect();
    let mut gpu = Gpu::new(target.processor);
    gpu.emulator = Emulator::new(target.processor).with_threads(NonZeroUsize::MIN);
    let out = gpu.upload(&vec![0u32; registers.len()]);
    let entry = gpu.upload(&assemble(
        &format!("v_mov_b32 v3, 0; {stores} s_endpgm"),
        target,
    ));
    let settings = [
        DEFAULT_MODE,
        2 << 1 | 0xf << 7 | 2 << 11,
        KERNARG_POINTER | target.property(),
    ];
    let kernel = descriptor(&mut gpu, entry, settings);
    // What stays is from the last lane of the last group, whose second wave is a quarter full.
    let width = target.lanes / 8;
    gpu.run(&Dispatch::new(
        kernel,
        out,
        [2 * width, 6, 20],
        [width as u16, 2, 5],
    ))
    .unwrap();

    let found = gpu.download::<u32>(out);
    let (found_ids, rest) = found.split_at(ids.len());
    assert_eq!(found_ids, ids);
    assert_eq!(rest[..2], [(1 << (target.lanes / 4)) - 1, 0]);
    match target.generation() {
        10 => assert_eq!(rest[2..], [width - 1, 1, 4]),
        _ => assert_eq!(rest[2], (width - 1) | 1 << 10 | 4 << 20),
    }
}

/// The first wave signals, and does not wait until the second has passed the barrier.
fn a_barrier_has_two_steps(target: Target) {
    const SOURCE: &str = "
        v_readfirstlane_b32 s2, v0; v_mov_b32 v1, s2; s_barrier_signal_isfirst -1; s_cselect_b32 s3, 7, 9
        s_cmp_eq_u32 s2, 0; s_cbranch_scc0 wait
        poll: s_load_b32 s4, s[0:1], 32 scope:SCOPE_DEV; s_cmp_eq_u32 s4, 0; s_cbranch_scc1 poll
        wait: s_barrier_wait -1; v_mov_b32 v2, s3; global_store_b32 v1, v2, s[0:1]
        s_sendmsg sendmsg(MSG_DEALLOC_VGPRS); s_endpgm";
    let mut gpu = Gpu::new(target.processor);
    let out = gpu.upload(&[0u32; 9]);
    let (dispatch, _) = launch(&mut gpu, target, SOURCE, out, 64);
    gpu.run(&dispatch).unwrap();
    assert_eq!(gpu.download::<u32>(out), [7, 0, 0, 0, 0, 0, 0, 0, 9]);
}

fn a_barrier_without_signals_faults(target: Target) {
    const SOURCE: &str = "s_nop 0; s_barrier_wait -1; s_endpgm";
    let mut gpu = Gpu::new(target.processor);
    let (lone, _) = launch(&mut gpu, target, SOURCE, 0, 32);
    gpu.run(&lone).expect("one wave needs no barrier");
    let (dispatch, entry) = launch(&mut gpu, target, SOURCE, 0, 64);
    let fault = gpu.run(&dispatch).unwrap_err();
    assert_eq!(*fault.kind(), FaultKind::StuckBarrier);
    assert_eq!(fault.location().unwrap().pc, entry + 4);
}

fn missing_instructions_are_named(target: Target) {
    let mut gpu = Gpu::new(target.processor);
    for (source, start) in [
        (
            "image_load v0, v0, s[0:7] dmask:1 dim:SQ_RSRC_IMG_1D",
            "image_load [",
        ),
        (
            "v_swmmac_f32_16x16x32_f16 v[12:19], v[0:3], v[4:11], v20",
            "v_swmmac_f32_16x16x32_f16 [",
        ),
        (
            "s_getreg_b32 s0, hwreg(HW_REG_IB_STS)",
            "s_getreg_b32 with hardware register 7 [",
        ),
    ] {
        let (dispatch, _) = launch(&mut gpu, target, source, 0, 1);
        let fault = gpu.run(&dispatch).unwrap_err().to_string();
        assert!(
            fault.starts_with(&format!("unsupported instruction {start}")),
            "{fault}"
        );
    }
}

fn code_is_decoded_for_each_wave_size(target: Target) {
    let mut gpu = Gpu::new(target.processor);
    let (narrow, entry) = launch(
        &mut gpu,
        target,
        "v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, 0; s_endpgm",
        0,
        1,
    );
    gpu.run(&narrow).unwrap();
    let kernel = descriptor(&mut gpu, entry, [DEFAULT_MODE, 0, 0]);
    let fault = gpu
        .run(&Dispatch::new(kernel, 0, [1; 3], [1; 3]))
        .unwrap_err();
    assert!(
        fault
            .to_string()
            .contains("v_dual_mov_b32 with waves of 64"),
        "{fault}"
    );
}
