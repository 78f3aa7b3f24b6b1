//! Compiled kernels that use LDS, barriers, atomics, a call stack and spills.

use std::path::Path;

use anyroc_test_support::Trial;

use crate::gpu::Gpu;
use crate::tools::{Build, Random};

const GROUP: usize = 256;
const WORK_ITEMS: usize = 24 * GROUP;

pub fn cases() -> Vec<Trial> {
    let mut cases = Build::cases("kernels", check);
    cases.extend(Build::library_cases(
        "kernels::wavefront_scans",
        wavefront_scans,
    ));
    cases
}

/// AMD's library builds these from DPP, swizzles and lane reads.
fn wavefront_scans(build: Build, folder: &Path) {
    const SOURCE: &str = "
        uint __ockl_wfscan_add_u32(uint, bool), __ockl_wfred_max_u32(uint), __ockl_wfbcast_u32(uint, uint);
        kernel void scan(global uint4 *values) {
            uint i = __builtin_amdgcn_workitem_id_x(), x = values[i].x;
            values[i] = (uint4)(__ockl_wfscan_add_u32(x, true), __ockl_wfscan_add_u32(x, false),
                                __ockl_wfred_max_u32(x), __ockl_wfbcast_u32(x, 27));
        }";
    let mut gpu = Gpu::new(build.target.processor);
    let module = gpu.load(build.compile_with_libraries(SOURCE, folder));
    let mut random = Random(5);
    let values: Vec<u32> = (0..GROUP).map(|_| random.below(1 << 20) as u32).collect();
    let buffer = gpu.upload(&values.iter().map(|value| [*value; 4]).collect::<Vec<_>>());
    let other = gpu.upload(&[[1u32; 4]; GROUP]);
    gpu.launch_checked(&module, "scan", (GROUP, GROUP as u16), &[other]);
    gpu.launch(&module, "scan", GROUP, GROUP as u16, &[buffer]);
    for (index, found) in gpu.download::<[u32; 4]>(buffer).into_iter().enumerate() {
        let lanes = build.target.lanes as usize;
        let (wave, lane) = (&values[index / lanes * lanes..][..lanes], index % lanes);
        let before: u32 = wave[..lane].iter().sum();
        assert_eq!(
            found,
            [
                before + wave[lane],
                before,
                *wave.iter().max().unwrap(),
                wave[27]
            ],
            "work-item {index}"
        );
    }
}

/// The Fibonacci number, and how many calls compute it.
fn fibonacci(n: u32) -> (u32, u32) {
    if n < 2 {
        return (n, 1);
    }
    let (a, b) = (fibonacci(n - 1), fibonacci(n - 2));
    (a.0 + b.0, 1 + a.1 + b.1)
}

fn check(build: Build) {
    let mut gpu = Gpu::new(build.target.processor);
    let module = gpu.load(build.compile(include_str!("kernels/groups.cl"), &[]));
    let mut random = Random(3);
    let values: Vec<u32> = (0..WORK_ITEMS)
        .map(|_| random.below(GROUP) as u32)
        .collect();
    let mut transforms = |name: &str, expected: &dyn Fn(usize) -> u32| {
        let [buffer, other] = [(); 2].map(|()| gpu.upload(&values));
        gpu.launch_checked(&module, name, (GROUP, GROUP as u16), &[other]);
        gpu.launch(&module, name, WORK_ITEMS, GROUP as u16, &[buffer]);
        for (index, found) in gpu.download::<u32>(buffer).into_iter().enumerate() {
            assert_eq!(found, expected(index), "{name}, work-item {index}");
        }
    };
    transforms("scan", &|index| {
        values[index / GROUP * GROUP..=index].iter().sum()
    });
    transforms("call", &|index| {
        let (result, calls) = fibonacci(values[index] % 6);
        1000 * result + calls
    });
    transforms("spill", &|index| {
        let value = values[index];
        (0..96).rev().fold(0u32, |result, i| {
            result.wrapping_mul(3).wrapping_add((value + i) ^ value)
        })
    });

    let (input, bins, total) = (
        gpu.upload(&values),
        gpu.upload(&[0u32; GROUP]),
        gpu.upload(&[0f32]),
    );
    gpu.launch(
        &module,
        "histogram",
        WORK_ITEMS,
        GROUP as u16,
        &[input, bins, total],
    );
    let mut expected = [0u32; GROUP];
    values
        .iter()
        .for_each(|value| expected[*value as usize] += 1);
    assert_eq!(gpu.download::<u32>(bins), expected);
    assert_eq!(gpu.download::<f32>(total), [WORK_ITEMS as f32]);
}
