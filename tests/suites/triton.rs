//! Kernels that Triton compiles from `triton_kernels.py`, loaded by anyroc and compared with NumPy.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyroc::{ArgList, Grid, Null, Queue, Selector, f16};
use anyroc_test_support::{Need, Trial, succeed_within, workspace};
use serde_json::Value;

use crate::{Place, SECONDS, fetched, needs, sim};

const PACKAGES: [&str; 2] = ["triton", "numpy"];

pub fn cases() -> Vec<Trial> {
    let needs = [needs(&PACKAGES), vec![Need::tool("python3")]].concat();
    // Triton does not compile for gfx1030.
    let places = Place::all().filter(|place| place.gpu != "gfx1030");
    Vec::from_iter(places.map(|place| {
        // These have no real bugs, so any finding fails the run.
        let sim = sim(place.gpu).options(place.is_checked.then_some("--check"));
        sim.case(
            format!("triton::{place}::dot"),
            &needs,
            SECONDS,
            move || check(place),
        )
    }))
}

fn check(Place { gpu, is_checked }: Place) {
    let folder = tempfile::tempdir().unwrap();
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("triton");
    let mut python = Command::new("python3");
    python
        .env_remove("LD_PRELOAD")
        .env(
            "PYTHONPATH",
            env::join_paths(PACKAGES.map(fetched)).unwrap(),
        )
        .env("TRITON_CACHE_DIR", cache)
        .env("TRITON_DEFAULT_FP_FUSION", "1")
        .arg(workspace().join("tests/suites/triton_kernels.py"));
    succeed_within(SECONDS, python.arg(gpu).arg(folder.path()));
    let cases = fs::read(folder.path().join("cases.json")).unwrap();
    let cases: Vec<Value> = serde_json::from_slice(&cases).unwrap();

    let instructions: BTreeSet<_> = cases
        .iter()
        .flat_map(|case| case["matrix_instructions"].as_array().unwrap())
        .filter_map(Value::as_str)
        .collect();
    assert!(instructions.len() >= 3, "{instructions:?}");

    // OpenCL has no way to give such a kernel its dynamic group memory.
    let mut failures = Vec::new();
    let backends: &[_] = if is_checked {
        &["hip"]
    } else {
        &["emu", "hip", "hsa"]
    };
    for &backend in backends {
        let device = Selector::new().backend(backend).device(gpu).open().unwrap();
        let queue = device.queue().unwrap();
        for case in &cases {
            let name = case["name"].as_str().unwrap();
            let read = |extension: &str| {
                fs::read(folder.path().join(format!("{name}.{extension}"))).unwrap()
            };
            let [expected, tolerance] =
                ["expected", "tolerance"].map(|file| numbers(&read(file), "fp64"));
            let found = launch(&queue, case, read, expected.len());
            let found = found.unwrap_or_else(|error| panic!("{name} on {backend}: {error}"));
            let is_right = |at: &usize| (found[*at] - expected[*at]).abs() <= tolerance[*at];
            if let Some(at) = (0..expected.len()).find(|at| !is_right(at)) {
                let (found, expected) = (found[at], expected[at]);
                failures.push(format!(
                    "{name} on {backend}: element {at} is {found}, and NumPy has {expected}"
                ));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Returns the `len` elements of the result. `read` gives the case's file with an extension.
fn launch(
    queue: &Queue,
    case: &Value,
    read: impl Fn(&str) -> Vec<u8>,
    len: usize,
) -> anyroc::Result<Vec<f64>> {
    let number = |value: &Value| value.as_u64().unwrap() as u32;
    let program = queue.device().load(&read("hsaco"))?;
    let kernel = program.kernel(case["kernel"].as_str().unwrap())?;
    let kind = case["result"].as_str().unwrap();
    // Every float that the kernel skips is then a NaN.
    let result = queue.upload(&vec![0xffu8; len * size(kind)])?;

    let mut arguments = ArgList::new();
    for input in 0..number(&case["inputs"]) {
        arguments.push(&queue.upload(&read(&input.to_string()))?);
    }
    arguments.push(&result);
    for size in case["sizes"].as_array().unwrap() {
        arguments.push(number(size));
    }
    // Triton adds two buffers of its own, which these kernels do not use.
    arguments.push(Null).push(Null);
    let groups = [0, 1].map(|axis| number(&case["groups"][axis]));
    let grid = Grid::groups(groups, number(&case["group_size"]))
        .group_memory(number(&case["group_memory"]) as usize);
    // SAFETY: the sizes that the kernel gets are those of its buffers.
    unsafe { queue.launch(&kernel, grid, &arguments)? };
    Ok(numbers(&queue.download(&result)?, kind))
}

fn size(kind: &str) -> usize {
    match kind {
        "fp16" => 2,
        "fp64" => 8,
        _ => 4,
    }
}

fn numbers(bytes: &[u8], kind: &str) -> Vec<f64> {
    use bytemuck::pod_read_unaligned as read;
    let number = |bytes| match kind {
        "fp16" => read::<f16>(bytes).to_f64(),
        "fp32" => read::<f32>(bytes).into(),
        "i32" => read::<i32>(bytes).into(),
        _ => read(bytes),
    };
    bytes.chunks(size(kind)).map(number).collect()
}
