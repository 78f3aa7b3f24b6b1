//! Finding the library, living beside others, and ending the process.

use std::cell::RefCell;
use std::path::Path;
use std::process::Command;
use std::sync::Barrier;
use std::{env, fs, thread};

use anyroc::{Buffer, Config, Device, ErrorKind, Grid, Kernel, Queue, Result, Selector};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, case, succeed_within};

use super::{Vendor, advance, on, open, stack};

pub fn cases() -> Vec<Trial> {
    let pocl = [Need::new(
        "opencl",
        "PoCL",
        Path::new("/etc/OpenCL/vendors/pocl.icd").exists(),
    )];
    let debian = || Sim::new(Stack::V5_2);
    let mut cases = vec![
        case(
            "hip::a_missing_library_lists_what_was_tried",
            &[],
            a_missing_library_lists_what_was_tried,
        ),
        on(
            debian(),
            "a_library_that_lacks_a_symbol_is_named",
            &[],
            a_library_that_lacks_a_symbol_is_named,
        ),
        on(debian(), "hip_and_then_pocl", &pocl, || {
            one_after_the_other("hip", "opencl")
        }),
        on(debian(), "pocl_and_then_hip", &pocl, || {
            one_after_the_other("opencl", "hip")
        }),
    ];
    for sim in Sim::all() {
        cases.push(on(
            sim,
            "eight_threads_find_the_same_device",
            &[],
            eight_threads_find_the_same_device,
        ));
    }
    for sim in Stack::ALL.map(Sim::new) {
        cases.push(on(
            sim.clone(),
            "a_versioned_name_is_enough",
            &[],
            a_versioned_name_is_enough,
        ));
        cases.push(on(
            sim.clone(),
            "a_hidden_gpu_is_no_device",
            &[],
            a_hidden_gpu_is_no_device,
        ));
        let name = format!("hip::{sim}::exits_with_work_in_a_thread_local");
        cases.push(sim.checked_case(
            name,
            &[],
            120,
            exits_with_work_in_a_thread_local,
            |output| {
                let stderr = String::from_utf8_lossy(&output.stderr);
                assert_eq!(
                    output.status.code(),
                    Some(DONE),
                    "{}\n{stderr}",
                    output.status
                );
            },
        ));
    }
    cases.push(on(
        Sim::new(Stack::V6_3).options(["--gpus", "2"]),
        "the_thread_that_loaded_hip_keeps_its_state_at_exit",
        &[],
        the_thread_that_loaded_hip_keeps_its_state_at_exit,
    ));
    cases
}

fn open_library(path: &Path) -> Result<Device> {
    let config = Config::from_toml(&format!("[hip]\nlibrary = {path:?}"))?;
    Selector::new().backend("hip").config(config).open()
}

fn a_missing_library_lists_what_was_tried() {
    let folder = tempfile::tempdir().unwrap();
    let error = open_library(folder.path()).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::NotInstalled, "{error}");
    for part in [
        "libamdhip64.so.7",
        "libamdhip64.so.5",
        "libcuda.so.1",
        folder.path().to_str().unwrap(),
    ] {
        assert!(error.to_string().contains(part), "{error}");
    }
}

fn a_library_that_lacks_a_symbol_is_named() {
    let error = open_library(&stack().libraries().join("libm.so.6"))
        .err()
        .unwrap();
    assert_eq!(error.kind(), ErrorKind::MissingSymbol, "{error}");
    assert!(
        error
            .to_string()
            .contains("libm.so.6\" lacks the symbol hipInit"),
        "{error}"
    );
}

fn a_versioned_name_is_enough() {
    let (folder, library) = (tempfile::tempdir().unwrap(), stack().hip_library());
    fs::copy(&library, folder.path().join(library.file_name().unwrap())).unwrap();
    let device = open_library(folder.path()).unwrap();
    assert_eq!(
        device.info().driver_version,
        Some(format!("HIP {}", stack().name()))
    );
}

fn a_hidden_gpu_is_no_device() {
    // SAFETY: this process runs this case alone, and has started no thread that reads the environment.
    unsafe { env::set_var("HIP_VISIBLE_DEVICES", "-1") };
    for _ in 0..2 {
        let error = Selector::new().backend("hip").open().err().unwrap();
        assert_eq!(error.kind(), ErrorKind::NoDevice, "{error}");
        assert!(error.to_string().contains("HIP_VISIBLE_DEVICES"), "{error}");
    }
}

fn eight_threads_find_the_same_device() {
    let start = Barrier::new(8);
    let find = || {
        start.wait();
        open(0).info().clone()
    };
    let found = thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(find))
            .map(|thread| thread.join().unwrap())
    });
    assert!(found.iter().all(|info| *info == found[0]));

    let info = &found[0];
    let (target, units, gib) = match &*env::var("ANYROC_SIM_GPU").unwrap() {
        "gfx900" => ("gfx900:xnack-", 8, 4),
        _ => ("gfx942:sramecc+:xnack-", 16, 8),
    };
    assert_eq!(
        (info.target.as_deref(), info.compute_units),
        (Some(target), units)
    );
    assert_eq!((info.total_memory, info.wave_size), (gib << 30, Some(64)));
    assert_eq!(
        (
            info.max_group_size,
            info.max_group_dims,
            info.max_group_memory
        ),
        (1024, [1024; 3], 65536)
    );
}

/// On Debian 12 the two share one libLLVM, and would abort.
fn one_after_the_other(first: &str, second: &str) {
    let device = Selector::new().backend(first).open().unwrap();
    let error = Selector::new().backend(second).open().err().unwrap();
    assert_eq!(error.kind(), ErrorKind::LibraryConflict, "{error}");
    let reports = Selector::new().survey().unwrap();
    assert!(
        reports
            .iter()
            .any(|report| report.name == first && report.devices.is_ok())
    );
    let queue = device.queue().unwrap();
    assert_eq!(queue.download(&queue.upload(&[7u8]).unwrap()).unwrap(), [7]);
}

/// An exit status that neither the test harness nor a crash gives.
const DONE: i32 = 42;

/// Uses its queue once more when it is dropped.
struct Work(Queue, Buffer<u32>, Kernel);

impl Drop for Work {
    fn drop(&mut self) {
        let Self(queue, value, advance) = &*self;
        let mut batch = queue.device().batch();
        batch
            .launch(advance, Grid::exact(1), (value, value, 1u32))
            .unwrap();
        // SAFETY: one work-item advances the one element.
        unsafe { queue.replay(&mut batch) }.unwrap();
        assert_eq!(queue.download(value).unwrap(), [13]);
        assert_eq!(open(0).info(), queue.device().info());
    }
}

fn exits_with_work_in_a_thread_local() {
    thread_local!(static KEPT: RefCell<Vec<Work>> = const { RefCell::new(Vec::new()) });
    // Touched first, so that it is destroyed after HIP's own thread-locals.
    let keep_work = || {
        KEPT.with_borrow_mut(|kept| {
            let device = open(0);
            let queue = device.queue().unwrap();
            let value = queue.upload(&[1u32]).unwrap();
            // SAFETY: one work-item advances the one element.
            unsafe { queue.launch(&advance(&device), Grid::exact(1), (&value, &value, 1u32)) }
                .unwrap();
            kept.push(Work(queue, value, advance(&device)));
        });
    };
    for _ in 0..100 {
        thread::spawn(|| open(0).queue().unwrap().upload(&[1u8]).map(drop).unwrap())
            .join()
            .unwrap();
    }
    thread::spawn(keep_work).join().unwrap();
    keep_work();
    std::process::exit(DONE);
}

/// As in a program that links HIP: its own exit handlers run after anyroc's, and may call HIP.
fn the_thread_that_loaded_hip_keeps_its_state_at_exit() {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> i32;
    }
    extern "C" fn check_the_device() {
        // SAFETY: it writes one integer.
        assert_eq!(unsafe { Vendor::hip().get("hipGetDevice", 0) }, 1);
    }
    if thread::current().name() != Some("main") {
        let mut again = Command::new(env::current_exe().unwrap());
        succeed_within(
            100,
            again.args(env::args_os().skip(1)).arg("--test-threads=1"),
        );
        return;
    }
    // SAFETY: the device exists, and the handler runs before HIP's own.
    unsafe {
        Vendor::hip().call("hipSetDevice", [1, 0, 0]);
        atexit(check_the_device);
    }
    open(0).queue().unwrap().upload(&[1u8]).unwrap();
}
