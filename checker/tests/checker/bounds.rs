//! Accesses outside a buffer, a slice or a segment, and the emulator's faults as findings.

use anyroc_checker::{Reach, Turn};
use anyroc_core::FindingKind::{self, *};
use anyroc_core::{Finding, Report};
use anyroc_emulator::Controls;
use anyroc_test_support::Trial;

use crate::gpu::{Gpu, Module};
use crate::tools::{GENERATIONS, GFX900, Target, WAVE_SIZES, on_each};

const SOURCE: &str = "
#define L (int)threadIdx.x
__global__ void copy(int *to, const int *from, int to_shift, int from_shift) { to[L + to_shift] = from[L + from_shift]; }
__global__ void uniform(int *to, const int *__restrict__ from, int index) { to[L] = from[index]; }
__global__ void either(int *a, int *b) { int *p = L % 2 ? a : b; p[L] = 1; }
__global__ void table(int *to, int **from) { to[L] = from[0][L + 1]; }
__global__ void shared(int *to, int write, int read) { __shared__ int t[64]; t[L] = 0; t[L + write] = L; __syncthreads(); to[L] = t[L + read]; }
__global__ void stack(int *to, int index) { volatile int p[64]; p[L] = 1; p[index] = 2; to[L] = p[L]; }
__global__ void atomic(char *to) { atomicAdd((int *)(to + 2), L); }
__global__ void trap(int *) { if (L == 5) __builtin_trap(); }
__global__ void slow(int *to) { for (int i = 0; i < 1 << 30; i++) atomicAdd(to, i); }";

pub fn cases() -> Vec<Trial> {
    [
        on_each("bounds::buffers", WAVE_SIZES, buffers),
        on_each("bounds::slices", GENERATIONS, slices),
        on_each("bounds::segments", WAVE_SIZES, segments),
        on_each("bounds::faults", &[GFX900], faults),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn open(target: Target) -> (Gpu, Module) {
    let mut gpu = Gpu::new(target);
    let module = gpu.load(target.hip(SOURCE, &[]));
    (gpu, module)
}

#[track_caller]
fn assert_one(findings: &[Finding], kind: FindingKind, argument: Option<&str>, words: &str) {
    let is_right = |found: &Finding| {
        (found.kind, found.argument.as_deref()) == (kind, argument) && found.message.contains(words)
    };
    assert!(
        matches!(findings, [found] if is_right(found)),
        "{}",
        Report(findings)
    );
}

fn buffers(target: Target) {
    let (mut gpu, module) = open(target);
    // Without slack the emulator faults too, which must not make a second finding.
    for slack in [0, 4096] {
        gpu.slack = slack;
        let [to, from, gone] = [(); 3].map(|()| gpu.zeros(64));
        let pointers = gpu.upload(&[from]);
        gpu.checker.freed(gone);
        let mut run = |name, arguments: &[u64]| gpu.launch(&module, name, (64, 64), arguments);
        assert_eq!(run("copy", &[to, from, 0, 0]), []);
        let past = run("copy", &[to, from, 1, 0]);
        assert_one(
            &past,
            OutOfBounds,
            Some("0"),
            "offset 256, just past the end of a buffer of 256 bytes",
        );
        assert_eq!(
            (past[0].sites[0].work_item, past[0].sites[0].lines[0].line),
            (Some([63, 0, 0]), 3)
        );
        assert_one(
            &run("copy", &[to, from, 0, 128]),
            OutOfBounds,
            Some("1"),
            "256 bytes past the end",
        );
        assert_one(
            &run("copy", &[to, from, 0, -2i64 as u64]),
            OutOfBounds,
            Some("1"),
            "8 bytes before the start",
        );
        assert_one(
            &run("uniform", &[to, from, 64]),
            OutOfBounds,
            Some("1"),
            "just past the end",
        );
        assert_one(
            &run("uniform", &[to, from + 2, 0]),
            Misaligned,
            Some("1"),
            "no multiple of 4",
        );
        assert_one(
            &run("table", &[to, pointers]),
            OutOfBounds,
            None,
            "just past the end",
        );
        assert_one(
            &run("copy", &[to, gone, 0, 0]),
            UseAfterFree,
            Some("1"),
            "has been freed",
        );
        assert_one(&run("copy", &[0, from, 0, 0]), OutOfBounds, None, "null");
        // This lands in the next buffer, where the emulator sees nothing wrong.
        assert_one(
            &run("copy", &[to, from, 1 << 30, 0])[..1],
            OutOfBounds,
            Some("0"),
            "past the end",
        );
    }
}

fn slices(target: Target) {
    let (mut gpu, module) = open(target);
    let buffer = gpu.zeros(192);
    let (first, second) = (buffer, buffer + 256);
    let mut run = |name, arguments: &[u64], is_writable: [bool; 2]| {
        let mut prepared = gpu.prepare(&module, name, ([64, 1, 1], [64, 1, 1]), arguments);
        let reach = |(start, is_writable)| Reach {
            range: start..start + 256,
            is_writable,
        };
        prepared.reaches = [first, second]
            .into_iter()
            .zip(is_writable)
            .map(reach)
            .collect();
        let mut findings = gpu.run(&prepared, Turn::InOrder).findings;
        findings.retain(|finding| finding.kind != Race);
        findings
    };
    assert_eq!(run("copy", &[first, second, 0, 0], [true, false]), []);
    assert_eq!(run("either", &[first, second], [true, true]), []);
    let words = "just past the end of a slice of 256 bytes";
    assert_one(
        &run("copy", &[first, second, 1, 0], [true, true]),
        OutOfBounds,
        Some("0"),
        words,
    );
    assert_one(
        &run("copy", &[first, second, 0, 1], [true, true]),
        OutOfBounds,
        Some("1"),
        words,
    );
    let before = run("copy", &[first, second, 0, -1i64 as u64], [true, true]);
    assert_one(&before, OutOfBounds, Some("1"), "4 bytes before the start");
    assert_one(
        &run("copy", &[second, first, 0, 0], [true, false]),
        ReadOnlyWrite,
        Some("0"),
        "read-only",
    );
    assert_one(
        &run("either", &[first, second], [true, false]),
        ReadOnlyWrite,
        Some("1"),
        "read-only",
    );
}

fn segments(target: Target) {
    let (mut gpu, module) = open(target);
    let to = gpu.zeros(64);
    let mut run = |name, arguments: &[u64]| {
        let mut findings = gpu.launch(&module, name, (64, 64), arguments);
        findings.retain(|finding| finding.kind != Race);
        findings
    };
    assert_eq!(run("shared", &[to, 0, 0]), []);
    let past = "offset 256, just past the end of group memory of 256 bytes";
    assert_one(&run("shared", &[to, 1, 0]), OutOfBounds, None, past);
    assert_one(
        &run("shared", &[to, -1i64 as u64, 0]),
        OutOfBounds,
        None,
        "4 bytes before the start",
    );
    assert_one(
        &run("shared", &[to, 1 << 20, 0]),
        OutOfBounds,
        None,
        "past the end",
    );
    assert_eq!(run("stack", &[to, 63]), []);
    assert_one(
        &run("stack", &[to, 100]),
        OutOfBounds,
        None,
        "past the end of private memory",
    );
    assert_one(&run("shared", &[to, 0, 1]), OutOfBounds, None, past);
    let far = run("shared", &[to, 0, 15 << 18]);
    assert_one(&far, OutOfBounds, None, "past the end");

    for (address, expected) in [
        (15 << 20, &[][..]),
        (1 << 16, &[OutOfBounds]),
        (-4, &[OutOfBounds]),
    ] {
        let module = gpu.load(target.assembly(&format!(
            "s_load_dwordx2 s[4:5], s[0:1], 0; v_mov_b32 v1, {address}; ds_read_b32 v2, v1; \
             v_lshlrev_b32 v0, 2, v0; s_waitcnt lgkmcnt(0); global_store_dword v0, v2, s[4:5]"
        )));
        let findings = gpu.launch(&module, "kernel", (32, 32), &[to, to]);
        assert_eq!(Vec::from_iter(findings.iter().map(|it| it.kind)), expected);
    }
}

fn faults(target: Target) {
    let (mut gpu, module) = open(target);
    let to = gpu.zeros(64);
    assert_one(
        &gpu.launch(&module, "atomic", (64, 64), &[to]),
        Misaligned,
        Some("0"),
        "atomic",
    );
    let trap = gpu.launch(&module, "trap", (64, 64), &[to]);
    assert_one(&trap, Fault, None, "trapped");
    assert_eq!(trap[0].sites[0].work_item, Some([5, 0, 0]));
    let slow = gpu.prepare(&module, "slow", ([128, 1, 1], [128, 1, 1]), &[to]);
    let stopped = gpu.run_with(
        &slow,
        Turn::InOrder,
        &Controls::default().instruction_limit(9000),
    );
    assert_one(&stopped.findings, Fault, None, "limit of 9000 instructions");
    assert!(stopped.findings[0].sites[0].action.contains("run"));
}
