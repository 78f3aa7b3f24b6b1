//! Every visibility variable holds on every backend, and no hardware is listed twice.

use std::fs;

use anyroc::{DeviceInfo, ErrorKind};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Sim, Stack};

use super::child::in_child;
use super::{any_backend, assert_saxpy_runs, gpu_backends, prebuilt_saxpy, selector};
use crate::fresh::assert_error;

const HIP: &str = "HIP_VISIBLE_DEVICES";
const CUDA: &str = "CUDA_VISIBLE_DEVICES";
const ROCR: &str = "ROCR_VISIBLE_DEVICES";
const ORDINAL: &str = "GPU_DEVICE_ORDINAL";
const SECOND_UUID: &str = "GPU-5100000000000002";

type Variables = &'static [(&'static str, &'static str)];

pub fn trials() -> Vec<Trial> {
    let case = |stack: Stack, name: &str, body: fn()| {
        let name = format!("guest::masks::{name}::{}", stack.name());
        Sim::new(stack)
            .options(["--gpus", "2"])
            .case(name, &[], 300, body)
    };
    let mut trials =
        Vec::from(Stack::ALL.map(|stack| case(stack, "backends_agree", backends_agree)));
    trials.extend([
        case(
            Stack::V7_2,
            "the_visible_gpu_is_opened",
            the_visible_gpu_is_opened,
        ),
        case(
            Stack::V7_2,
            "probing_finds_no_hidden_gpu",
            probing_finds_no_hidden_gpu,
        ),
        case(
            Stack::V7_2,
            "a_driver_installed_twice_counts_once",
            a_driver_installed_twice_counts_once,
        ),
    ]);
    trials
}

/// The simulated GPUs are on the PCI buses 3 and 4.
fn number_of(device: &DeviceInfo) -> usize {
    let address = device.pci_address.as_deref().unwrap();
    ["0000:03:00.0", "0000:04:00.0"]
        .iter()
        .position(|known| *known == address)
        .unwrap()
}

fn listed(backend: &str) -> anyroc::Result<Vec<usize>> {
    let report = selector(backend).survey().unwrap().remove(0);
    Ok(report.devices?.iter().map(number_of).collect())
}

fn backends_agree() {
    let mut cases: Vec<(Variables, &[usize])> = vec![
        (&[(HIP, "1")], &[1]),
        (&[(HIP, "")], &[]),
        (&[(ORDINAL, "1,0")], &[1, 0]),
        (&[(ROCR, "1,0"), (CUDA, "0")], &[1]),
    ];
    if Stack::current() == Some(Stack::V7_2) {
        let more: [(Variables, &[usize]); 16] = [
            (&[(HIP, "-1")], &[]),
            (&[(HIP, "2")], &[]),
            (&[(HIP, "1,1,0")], &[1, 0]),
            (&[(HIP, "1, 0")], &[1]),
            (&[(HIP, "\"1\"")], &[1]),
            (&[(HIP, SECOND_UUID)], &[1]),
            (&[(HIP, "GPU-51")], &[0]),
            (&[(HIP, "0"), (CUDA, "1")], &[0]),
            (&[(CUDA, "NoDevFiles")], &[]),
            (&[(ORDINAL, "-1")], &[]),
            (&[(ROCR, SECOND_UUID)], &[1]),
            (&[(ROCR, "1"), (HIP, "1")], &[]),
            (&[(HIP, "1"), (ORDINAL, "1")], &[1]),
            (&[(HIP, "1"), (ORDINAL, "0")], &[]),
            (&[(HIP, "1,0"), (ORDINAL, "0,1")], &[1, 0]),
            (&[(ROCR, "1,0"), (HIP, SECOND_UUID), (ORDINAL, "0")], &[1]),
        ];
        cases.extend(more);
    }
    for (variables, expected) in cases {
        in_child(variables, || {
            let names: Vec<_> = variables
                .iter()
                .map(|(name, value)| format!("{name}={value:?}"))
                .collect();
            let names: Vec<_> = names.iter().map(String::as_str).collect();
            for backend in gpu_backends() {
                match listed(backend) {
                    Err(error) if expected.is_empty() => {
                        assert_error(&error, ErrorKind::NoDevice, &names)
                    }
                    outcome => assert_eq!(outcome.unwrap(), expected, "{backend}"),
                }
            }
        });
    }
}

fn the_visible_gpu_is_opened() {
    for (backend, variable) in [("hip", ORDINAL), ("hsa", HIP), ("opencl", CUDA)] {
        in_child(&[(variable, "1")], || {
            let devices = selector(backend).open_all().unwrap();
            assert_eq!(devices.len(), 1);
            assert_eq!((devices[0].index(), number_of(devices[0].info())), (0, 1));
            assert_saxpy_runs(&prebuilt_saxpy(&devices[0]));
            let driver = anyroc_test_support::sim::Driver::find().unwrap();
            assert_eq!([0, 1].map(|gpu| driver.completed_dispatches(gpu)), [0, 1]);
            let error = selector(backend).device(1).open().unwrap_err();
            assert_error(&error, ErrorKind::NoDevice, &[variable]);
        });
    }
}

fn probing_finds_no_hidden_gpu() {
    for variable in [HIP, CUDA, ROCR, ORDINAL] {
        in_child(&[(variable, "-1")], || {
            assert_error(
                &any_backend().open().unwrap_err(),
                ErrorKind::NoDevice,
                &[variable],
            );
        });
    }
}

fn a_driver_installed_twice_counts_once() {
    let folder = tempfile::tempdir().unwrap();
    let driver = Stack::current().unwrap().libraries().join("libamdocl64.so");
    let copy = folder.path().join("libamdocl64-copy.so");
    fs::copy(&driver, &copy).unwrap();
    for (entry, library) in [("a.icd", &driver), ("b.icd", &driver), ("c.icd", &copy)] {
        fs::write(folder.path().join(entry), library.to_str().unwrap()).unwrap();
    }
    in_child(&[("OCL_ICD_VENDORS", folder.path())], || {
        assert_eq!(listed("opencl").unwrap(), [0, 1]);
    });
}
