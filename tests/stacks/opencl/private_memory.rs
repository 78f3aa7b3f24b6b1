//! Kernels that would overflow a stack inside PoCL: recursive ones, and those with large private arrays.

use anyroc::{ErrorKind, Grid, Source};
use anyroc_test_support::{Trial, case};

use super::{launch, open_pocl, pocl_is_installed};
use crate::fresh::assert_error;

pub fn trials() -> Vec<Trial> {
    let cases: [(&str, fn()); 3] = [
        ("recursion_is_refused", recursion_is_refused),
        ("large_arrays_cross_a_barrier", large_arrays_cross_a_barrier),
        (
            "a_group_is_kept_within_the_stack",
            a_group_is_kept_within_the_stack,
        ),
    ];
    let trial = |(name, body)| case(format!("opencl::{name}"), &[pocl_is_installed()], body);
    cases.map(trial).into()
}

fn recursion_is_refused() {
    let functions = "
        uint odd(uint n);
        uint even(uint n) { return n < 2 ? n : odd(n - 1) * odd(n - 2) + 1; }
        uint odd(uint n) { return n < 2 ? n : even(n - 1) ^ even(n - 2); }";
    let compile = |value: &str| {
        let kernel = format!("kernel void k(global uint *data) {{ *data = {value}; }}");
        open_pocl().compile(Source::opencl(format!("{functions}\n{kernel}")))
    };
    let error = compile("even(*data)").unwrap_err();
    assert_error(
        &error,
        ErrorKind::Compile,
        &["kernel \"k\"", "recursive function"],
    );
    // No kernel reaches the functions here.
    compile("1").unwrap();
}

/// The array is in a function that the kernel calls, and each work-item reads back its own entry.
fn tape(words: usize) -> Source {
    let text = "
        __attribute__((noinline)) uint replay(uint seed) {
            uint tape[WORDS];
            for (uint i = 0; i < WORDS; i += 1000) tape[i] = seed + i;
            barrier(CLK_LOCAL_MEM_FENCE);
            return tape[seed % 10 * 1000];
        }
        kernel void k(global uint *out) { out[get_global_id(0)] = replay(get_global_id(0)); }";
    Source::opencl(text).define("WORDS", words)
}

fn replayed(count: u32) -> Vec<u32> {
    (0..count).map(|id| id + id % 10 * 1000).collect()
}

fn large_arrays_cross_a_barrier() {
    let device = open_pocl();
    let kernel = device.compile(tape(10_000)).unwrap().kernel("k").unwrap();
    let queue = device.queue().unwrap();
    for grid in [Grid::exact(1024), Grid::groups(1, 1024)] {
        let out = queue.zeros::<u32>(1024).unwrap();
        // SAFETY: each work-item writes its own element.
        unsafe { queue.launch(&kernel, grid, (&out,)) }.unwrap();
        assert_eq!(queue.download(&out).unwrap(), replayed(1024));
    }
}

fn a_group_is_kept_within_the_stack() {
    let device = open_pocl();
    let kernel = device.compile(tape(4 << 20)).unwrap().kernel("k").unwrap();
    let queue = device.queue().unwrap();
    let out = queue.zeros::<u32>(67 * 2).unwrap();
    launch(&queue, &kernel, 67 * 2, (&out,)).unwrap();
    assert_eq!(queue.download(&out).unwrap(), replayed(67 * 2));

    // SAFETY: each work-item would write its own element.
    let error = unsafe { queue.launch(&kernel, Grid::groups(1, 67), (&out,)) }.unwrap_err();
    assert_error(&error, ErrorKind::InvalidLaunch, &["private memory"]);
    let error = device
        .compile(tape(200 << 20))
        .unwrap()
        .kernel("k")
        .unwrap_err();
    assert_error(
        &error,
        ErrorKind::Unsupported,
        &["private memory", "to a buffer"],
    );
}
