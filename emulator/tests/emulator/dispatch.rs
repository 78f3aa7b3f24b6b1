//! Launching, scheduling and faults. The code is given as gfx9's words, so these need no
//! assembler.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;

use anyroc_emulator::{Access, Controls, Dispatch, Emulator, FaultKind, Processor, Segment};
use anyroc_test_support::{Trial, case};

use crate::gpu::Gpu;

/// `compute_pgm_rsrc1`: denormals kept, DX10 clamp, IEEE mode.
pub const DEFAULT_MODE: u32 = 0xf << 16 | 1 << 21 | 1 << 23;
pub const KERNARG_POINTER: u32 = 1 << 3;

pub const END: u32 = 0xbf81_0000; // s_endpgm
const NOP: u32 = 0xbf80_0000; // s_nop 0
const SPIN: u32 = 0xbf82_ffff; // s_branch -1
const STORE_AT_LANE: [u32; 3] = [
    0x2402_0082, // v_lshlrev_b32 v1, 2, v0
    0xdc70_8000,
    0x0000_0001, // global_store_dword v1, v0, s[0:1]
];

macro_rules! named {
    ($($test:ident),*) => { [$((stringify!($test), $test as fn(Processor))),*] };
}

pub fn cases() -> Vec<Trial> {
    let tests = named![
        registers_start_as_the_descriptor_asks,
        an_overrun_names_its_work_item,
        each_segment_is_checked,
        unknown_instructions_fault_when_reached,
        endless_kernels_can_be_stopped,
        invalid_dispatches_are_refused,
        a_kernel_can_wait_for_the_host,
        wavefronts_can_wait_for_each_other,
        groups_can_wait_for_each_other,
        rewritten_code_is_decoded_again
    ];
    let make = |processor: Processor, (name, test): (&str, fn(Processor))| {
        case(
            format!("dispatch::{name}::{}", processor.name()),
            &[],
            move || test(processor),
        )
    };
    let mut cases: Vec<_> = [Processor::GFX900, Processor::GFX942]
        .iter()
        .flat_map(|processor| tests.map(|test| make(*processor, test)))
        .collect();
    cases.push(make(Processor::GFX90A, tests[0]));
    cases.push(case(
        "dispatch::arguments_are_preloaded",
        &[],
        arguments_are_preloaded,
    ));
    cases
}

/// A kernel descriptor with these `compute_pgm_rsrc1`, `compute_pgm_rsrc2` and properties.
pub fn descriptor(gpu: &mut Gpu, entry: u64, settings: [u32; 3]) -> u64 {
    let address = gpu.upload(&[0u64; 8]);
    let words = gpu.words(address);
    words[2].store(entry.wrapping_sub(address), SeqCst);
    words[6].store(
        u64::from(settings[0]) | u64::from(settings[1]) << 32,
        SeqCst,
    );
    words[7].store(settings[2].into(), SeqCst);
    address
}

/// A launch of `code` with `pointer` in `s[0:1]` and the group's x in `s2`. Also returns the code's address.
fn launch(gpu: &mut Gpu, code: &[u32], pointer: u64, grid: u32, group: u16) -> (Dispatch, u64) {
    let entry = gpu.upload(code);
    let kernel = descriptor(gpu, entry, [DEFAULT_MODE, 2 << 1 | 1 << 7, KERNARG_POINTER]);
    (
        Dispatch::new(kernel, pointer, [grid, 1, 1], [group, 1, 1]),
        entry,
    )
}

fn registers_start_as_the_descriptor_asks(processor: Processor) {
    let mut gpu = Gpu::new(processor);
    let (out, code) = (
        gpu.upload(&[0u32; 16]),
        [
            0xc04a_0002,
            0x00, // s_store_dwordx4 s[0:3], s[4:5], 0
            0xc046_0182,
            0x10, // s_store_dwordx2 s[6:7], s[4:5], 16
            0xc04a_0202,
            0x18, // s_store_dwordx4 s[8:11], s[4:5], 24
            0xc046_1f82,
            0x28,        // s_store_dwordx2 exec, s[4:5], 40
            0x7e06_0280, // v_mov_b32 v3, 0
            0xdc78_8030,
            0x0004_0003, // global_store_dwordx3 v3, v[0:2], s[4:5] offset:48
            END,
        ],
    );
    gpu.emulator = Emulator::new(processor).with_threads(NonZeroUsize::MIN);
    let entry = gpu.upload(&code);
    let kernel = descriptor(
        &mut gpu,
        entry,
        [DEFAULT_MODE, 8 << 1 | 0xf << 7 | 2 << 11, 0b1_1110],
    );
    let dispatch = Dispatch::new(kernel, out, [10, 11, 14], [8, 4, 5])
        .packet_address(0x1_0000_0002)
        .queue_address(0x3_0000_0004)
        .id(5);
    gpu.run(&dispatch).unwrap();

    // What stays is from the last lane of the last group, which is partial: 2 by 3 by 4.
    let found = gpu.download::<u32>(out);
    assert_eq!(
        found[..12],
        [2, 1, 4, 3, 5, 0, 1, 2, 2, 1 << 31 | 1, (1 << 24) - 1, 0]
    );
    if processor == Processor::GFX900 {
        assert_eq!(found[12..15], [1, 2, 3]);
    } else {
        assert_eq!(found[12], 1 | 2 << 10 | 3 << 20);
    }
}

fn arguments_are_preloaded() {
    let mut gpu = Gpu::new(Processor::GFX942);
    // The prologue for firmware that does not preload must be skipped.
    let mut code = vec![END; 64];
    code.extend([0xc046_0080, 0, END]); // s_store_dwordx2 s[2:3], s[0:1], 0
    let (entry, arguments) = (gpu.upload(&code), gpu.upload(&[0u32, 0, 7, 8, 9, 0]));
    let kernel = descriptor(
        &mut gpu,
        entry,
        [DEFAULT_MODE, 4 << 1, KERNARG_POINTER | (2 | 3 << 7) << 16],
    );
    gpu.run(&Dispatch::new(kernel, arguments, [1; 3], [1; 3]))
        .unwrap();
    assert_eq!(gpu.download::<u32>(arguments)[..2], [8, 9]);
}

fn an_overrun_names_its_work_item(processor: Processor) {
    let mut gpu = Gpu::new(processor);
    let buffer = gpu.upload(&[0u8; 4 * 100 + 3]);
    let (dispatch, entry) = launch(
        &mut gpu,
        &[&STORE_AT_LANE[..], &[END]].concat(),
        buffer,
        512,
        128,
    );
    let fault = gpu.run(&dispatch).unwrap_err();
    let (address, pc) = (buffer + 400, entry + 4);
    assert_eq!(
        *fault.kind(),
        FaultKind::BadAddress {
            address,
            size: 4,
            access: Access::Write,
            segment: Segment::Global
        }
    );
    let text = format!(
        "invalid write of 4 bytes at global address {address:#x} (work-item [100, 0, 0], group [0, 0, 0], pc {pc:#x})"
    );
    assert_eq!(fault.to_string(), text);
}

fn each_segment_is_checked(processor: Processor) {
    let mut gpu = Gpu::new(processor);
    let (read_only, buffer) = (gpu.upload_read_only(&[0u32; 64]), gpu.upload(&[0u32; 64]));
    let bad = |address, access, segment| FaultKind::BadAddress {
        address,
        size: 4,
        access,
        segment,
    };
    let cases: [(&[u32], u64, FaultKind); 8] = [
        (
            &STORE_AT_LANE,
            read_only,
            bad(read_only, Access::Write, Segment::Global),
        ),
        (
            &STORE_AT_LANE,
            buffer - 4,
            bad(buffer - 4, Access::Write, Segment::Global),
        ),
        // s_load_dword s0, s[0:1], 0
        (&[0xc002_0000, 0], 0, bad(0, Access::Read, Segment::Global)),
        // ds_write_b32 v0, v0 offset:512
        (
            &[0xd81a_0200, 0],
            0,
            bad(512, Access::Write, Segment::Group),
        ),
        // scratch_load_dword v0, off, s0 offset:16
        (
            &[0xdc50_4010, 0],
            0,
            bad(16, Access::Read, Segment::Private),
        ),
        // s_setpc_b64 s[0:1]
        (
            &[0xbe80_1d00],
            64,
            bad(64, Access::Execute, Segment::Global),
        ),
        // global_atomic_add v0, v0, s[0:1]
        (
            &[0xdd08_8000, 0],
            buffer,
            FaultKind::MisalignedAtomic {
                address: buffer + 1,
                size: 4,
            },
        ),
        // s_trap 2
        (&[0xbf92_0002], 0, FaultKind::Trap { id: 2 }),
    ];
    for (code, pointer, expected) in cases {
        let (dispatch, _) = launch(&mut gpu, &[code, &[END]].concat(), pointer, 64, 64);
        assert_eq!(
            *gpu.run(&dispatch.group_segment_size(4).private_segment_size(4))
                .unwrap_err()
                .kind(),
            expected
        );
    }
}

fn unknown_instructions_fault_when_reached(processor: Processor) {
    const MISSING: [u32; 2] = [0xd93b_0000, 0];
    let mut gpu = Gpu::new(processor);
    let (skipping, _) = launch(
        &mut gpu,
        &[0xbf82_0002, MISSING[0], MISSING[1], END],
        0,
        1,
        1,
    ); // s_branch 2
    gpu.run(&skipping).unwrap();

    let (reaching, entry) = launch(&mut gpu, &[NOP, MISSING[0], MISSING[1], END], 0, 1, 1);
    let fault = gpu.run(&reaching).unwrap_err();
    let name = format!("ds_gws_barrier [d93b0000 00000000] on {}", processor.name());
    assert_eq!(*fault.kind(), FaultKind::UnsupportedInstruction { name });
    assert_eq!(fault.location().unwrap().pc, entry + 4);
}

fn endless_kernels_can_be_stopped(processor: Processor) {
    let mut gpu = Gpu::new(processor);
    let (endless, _) = launch(&mut gpu, &[SPIN], 0, u32::MAX, 256);
    let fault = gpu
        .run_with(&endless, Controls::default().instruction_limit(50_000))
        .unwrap_err();
    assert_eq!(*fault.kind(), FaultKind::InstructionLimit { limit: 50_000 });

    let never = gpu.upload(&[u32::MAX]);
    let (polling, _) = launch(&mut gpu, &AWAIT, never, u32::MAX, 64);
    let fault = gpu
        .run_with(&polling, Controls::default().instruction_limit(2_000_000))
        .unwrap_err();
    assert_eq!(
        *fault.kind(),
        FaultKind::InstructionLimit { limit: 2_000_000 }
    );

    let (short, _) = launch(&mut gpu, &[NOP, NOP, END], 0, 1000, 256);
    gpu.run_with(&short, Controls::default().instruction_limit(3))
        .unwrap();
    gpu.run_with(&short, Controls::default().instruction_limit(2))
        .unwrap_err();

    let (signalling, _) = launch(&mut gpu, &[0xbf90_0001, SPIN], 0, 1, 1); // s_sendmsg sendmsg(MSG_INTERRUPT)
    let cancelled = AtomicBool::new(false);
    let cancel = |_| cancelled.store(true, SeqCst);
    let controls = Controls::default()
        .cancel_flag(&cancelled)
        .on_interrupt(&cancel)
        .instruction_limit(1 << 30);
    assert_eq!(
        *gpu.emulator
            .run(&gpu, &signalling, &controls)
            .unwrap_err()
            .kind(),
        FaultKind::Cancelled
    );
}

fn invalid_dispatches_are_refused(processor: Processor) {
    let mut gpu = Gpu::new(processor);
    let entry = gpu.upload(&[SPIN]);
    let kernel = descriptor(&mut gpu, entry, [DEFAULT_MODE, 0, 0]);
    let sized = |grid, group| Dispatch::new(kernel, 0, grid, group);
    for (dispatch, message) in [
        (
            sized([1; 3], [1, 0, 1]),
            "1 to 1024 work-items, not [1, 0, 1]",
        ),
        (
            sized([1; 3], [41, 5, 5]),
            "1 to 1024 work-items, not [41, 5, 5]",
        ),
        (sized([u32::MAX; 3], [1; 3]), "too large"),
        (
            sized([1; 3], [1; 3]).group_segment_size(65537),
            "65536 bytes of LDS, not 65537",
        ),
        (
            sized([1; 3], [1; 3]).private_segment_size(u32::MAX),
            "131072 bytes of scratch",
        ),
        (
            Dispatch::new(kernel + 8, 0, [1; 3], [1; 3]),
            "invalid read of 64 bytes",
        ),
    ] {
        let fault = gpu.run(&dispatch).unwrap_err();
        assert!(
            fault.to_string().contains(message) && fault.location().is_none(),
            "{fault}"
        );
    }
    gpu.run(&sized([5, 0, 5], [1; 3]))
        .expect("an empty grid runs nothing");
}

/// Waits until the dword at `s[0:1]` equals `s3`, and ends.
const AWAIT: [u32; 5] = [
    0xc003_0100,
    0,           // s_load_dword s4, s[0:1], 0 glc
    0xbf06_0304, // s_cmp_eq_u32 s4, s3
    0xbf84_fffc, // s_cbranch_scc0 -4
    END,
];

fn a_kernel_can_wait_for_the_host(processor: Processor) {
    let mut gpu = Gpu::new(processor);
    let mailbox = gpu.upload(&[0u64]);
    let ask = [
        0xbefc_0089, // s_mov_b32 m0, 9
        0xbf90_0001, // s_sendmsg sendmsg(MSG_INTERRUPT)
        0xbf8e_0001, // s_sleep 1
        0xbe83_008a, // s_mov_b32 s3, 10
    ];
    let (dispatch, _) = launch(&mut gpu, &[&ask[..], &AWAIT].concat(), mailbox, 1, 1);
    let (sender, events) = mpsc::channel();
    let mailbox = &gpu.words(mailbox)[0];
    thread::scope(|scope| {
        scope.spawn(move || mailbox.store(events.recv().map_or(0, u64::from) + 1, SeqCst));
        let interrupt = move |event: u32| sender.send(event).unwrap();
        gpu.run_with(&dispatch, Controls::default().on_interrupt(&interrupt))
            .unwrap();
    });
}

/// Each of `waves` wavefronts counts itself, and waits for the count to be complete.
fn meet(processor: Processor, waves: u32, group: u16) {
    let mut gpu = Gpu::new(processor);
    let counter = gpu.upload(&[0u32]);
    let arrive = [
        0xbe83_0081, // s_mov_b32 s3, 1
        0xc20a_00c0,
        0,                   // s_atomic_add s3, s[0:1], 0
        0xb003_0000 | waves, // s_movk_i32 s3, waves
    ];
    let (dispatch, _) = launch(
        &mut gpu,
        &[&arrive[..], &AWAIT].concat(),
        counter,
        64 * waves,
        group,
    );
    gpu.run(&dispatch).unwrap();
    assert_eq!(gpu.download::<u32>(counter), [waves]);
}

fn wavefronts_can_wait_for_each_other(processor: Processor) {
    meet(processor, 16, 1024);
}

fn groups_can_wait_for_each_other(processor: Processor) {
    meet(processor, 48, 128);
}

fn rewritten_code_is_decoded_again(processor: Processor) {
    let mut gpu = Gpu::new(processor);
    let (dispatch, entry) = launch(&mut gpu, &[END, END], 0, 1, 1);
    gpu.run(&dispatch).unwrap();
    gpu.words(entry)[0].store(0xbf92_0002, SeqCst); // s_trap 2
    gpu.emulator.invalidate_code();
    assert_eq!(
        *gpu.run(&dispatch).unwrap_err().kind(),
        FaultKind::Trap { id: 2 }
    );
}
