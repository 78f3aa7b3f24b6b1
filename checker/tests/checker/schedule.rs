//! Groups take turns on one thread, and those that wait for others still get on.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use anyroc_checker::{Contents, Turn};
use anyroc_emulator::{Controls, FaultKind};
use anyroc_test_support::Trial;

use crate::gpu::Gpu;
use crate::tools::{GFX900, Target, on_each};

const SOURCE: &str = "
__global__ void wait_for_all(int *arrived) {
    __shared__ int seen;
    if (threadIdx.x == 0) atomicAdd(arrived, 1);
    do {
        __syncthreads();
        if (threadIdx.x == 0) seen = atomicAdd(arrived, 0);
        __syncthreads();
    } while (seen < gridDim.x);
}
__global__ void wait_for_host(int *flags) {
    if (threadIdx.x < 64) while (atomicAdd(flags, 0) == 0) atomicExch(flags + 2, 1);
    __syncthreads();
}";

pub fn cases() -> Vec<Trial> {
    on_each("schedule::waiting", &[GFX900], waiting)
}

fn waiting(target: Target) {
    let mut gpu = Gpu::new(target);
    let module = gpu.load(target.hip(SOURCE, &[]));
    let arrived = gpu.zeros(1);
    let findings = gpu.launch(&module, "wait_for_all", (128 * 128, 128), &[arrived]);
    assert_eq!((findings, gpu.download(arrived)), (vec![], vec![128]));

    for is_cancelled in [false, true] {
        let (flags, cancel) = (gpu.zeros(4), AtomicBool::new(false));
        let shape = ([192, 1, 1], [192, 1, 1]);
        let prepared = gpu.prepare(&module, "wait_for_host", shape, &[flags]);
        let outcome = thread::scope(|scope| {
            scope.spawn(|| {
                while gpu.words(flags)[1].load(SeqCst) == 0 {
                    thread::yield_now();
                }
                // The running kernel must not keep other threads out of the checker.
                gpu.checker.allocated(16..32, Contents::Undefined);
                assert_eq!(gpu.checker.write(Turn::InOrder, 16..32), []);
                gpu.checker.freed(16);
                if is_cancelled {
                    cancel.store(true, SeqCst);
                } else {
                    gpu.words(flags)[0].store(1, SeqCst);
                }
            });
            let controls = Controls::default().cancel_flag(&cancel);
            gpu.run_with(&prepared, Turn::InOrder, &controls)
        });
        assert_eq!(outcome.findings, []);
        let kind = outcome.fault.map(|fault| fault.kind().clone());
        assert_eq!(kind, is_cancelled.then_some(FaultKind::Cancelled));
    }

    let flags = gpu.zeros(4);
    let shape = ([192, 1, 1], [192, 1, 1]);
    let prepared = gpu.prepare(&module, "wait_for_host", shape, &[flags]);
    let controls = Controls::default().instruction_limit(10_000);
    let checked = gpu.run_with(&prepared, Turn::InOrder, &controls).fault;
    let unchecked = gpu.emulator.run(&gpu, &prepared.dispatch, &controls).err();
    for fault in [checked, unchecked] {
        let fault = fault.unwrap();
        let waves = fault.unfinished_waves().iter();
        let mut waves: Vec<_> = waves
            .map(|waves| (waves.first.global_id[0], waves.count, waves.at_barrier))
            .collect();
        waves.sort();
        assert_eq!(waves, [(0, 1, false), (64, 2, true)]);
    }
}
