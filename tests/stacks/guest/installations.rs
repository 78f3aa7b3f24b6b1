//! ROCm is found where package managers put it, and a process never gets a second one.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, ptr};

use anyroc::{Config, ErrorKind, Ownership, RawHandle, Selector};
use anyroc_compiler::{Compiler, Provider, Settings};
use anyroc_support::library::{self, LibrarySpec};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Trial, succeed_within};
use libloading::Library;

use super::child::{in_child, in_fork};
use super::{assert_saxpy_runs, prebuilt_saxpy, selector};
use crate::fresh::{assert_error, fresh_case};

const ROCR: &str = "libhsa-runtime64.so.1";

pub fn trials() -> Vec<Trial> {
    let case = |stack: Stack, name: &str, body: fn()| {
        Sim::new(stack).case(
            format!("guest::installations::{name}::{}", stack.name()),
            &[],
            300,
            body,
        )
    };
    vec![
        fresh_case(
            "guest::installations::unchosen_installations_are_found",
            &[],
            &[],
            unchosen_installations_are_found,
            |_| (),
        ),
        fresh_case(
            "guest::installations::hips_run_path_leads_to_rocr",
            &[],
            &[],
            hips_run_path_leads_to_rocr,
            |_| (),
        ),
        case(
            Stack::V6_3,
            "the_applications_rocm_is_used",
            the_applications_rocm_is_used,
        ),
        case(
            Stack::V7_2,
            "the_applications_rocm_is_used",
            the_applications_rocm_is_used,
        ),
        case(
            Stack::V7_2,
            "a_wheel_or_a_prefix_is_found",
            a_wheel_or_a_prefix_is_found,
        ),
        case(
            Stack::V7_2,
            "split_prefixes_work_in_either_order",
            split_prefixes_work_in_either_order,
        ),
        case(
            Stack::V7_2,
            "hip_is_not_put_on_a_foreign_rocr",
            hip_is_not_put_on_a_foreign_rocr,
        ),
    ]
}

fn stack() -> Stack {
    Stack::current().unwrap()
}

/// Copies one of the stack's libraries to `to`, and returns that path.
fn install(name: &str, to: PathBuf) -> PathBuf {
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    fs::copy(stack().libraries().join(name), &to).unwrap();
    to
}

fn hip_name() -> String {
    format!("libamdhip64.so.{}", &stack().name()[..1])
}

fn load(path: &Path) -> &'static Library {
    // SAFETY: it is one of ROCm's libraries, and is never closed.
    Box::leak(Box::new(unsafe { Library::new(path) }.unwrap()))
}

/// The mapped files whose name has `part`.
fn mapped(part: &str) -> Vec<PathBuf> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let files = maps
        .lines()
        .filter_map(|line| line.split_whitespace().nth(5));
    let files: BTreeSet<_> = files.filter(|file| file.contains(part)).collect();
    files.into_iter().map(PathBuf::from).collect()
}

fn forget_named_rocm() {
    for name in ["ROCM_PATH", "HIP_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"] {
        // SAFETY: the caller is a forked child, which has only this thread.
        unsafe { env::remove_var(name) };
    }
}

/// The application loads its ROCm as PyTorch does, from files without a version in their names.
fn the_applications_rocm_is_used() {
    let wheel = tempfile::tempdir().unwrap();
    let rocr = install(ROCR, wheel.path().join("libhsa-runtime64.so"));
    let hip = install(&hip_name(), wheel.path().join("libamdhip64.so"));
    let hiprtc = install(
        &hip_name().replace("amdhip64", "hiprtc"),
        wheel.path().join("libhiprtc.so"),
    );
    load(&rocr);
    let (mut pointer, mut stream) = (0, ptr::null_mut());
    // SAFETY: the signatures are those of HIP's header.
    unsafe {
        let hip = load(&hip);
        let allocate = hip.get::<unsafe extern "C" fn(*mut u64, usize) -> i32>(b"hipMalloc");
        let create = hip.get::<unsafe extern "C" fn(*mut *mut c_void) -> i32>(b"hipStreamCreate");
        assert_eq!(allocate.unwrap()(&mut pointer, 64), 0);
        assert_eq!(create.unwrap()(&mut stream), 0);
    }
    in_fork("of an application that has started HIP", || {
        assert_error(
            &selector("hip").open().unwrap_err(),
            ErrorKind::Unsupported,
            &["fork"],
        );
    });

    let device = selector("hip").open().unwrap();
    // SAFETY: both handles are this device's, and are never released.
    let (queue, buffer) = unsafe {
        let queue = device.queue_from_raw(RawHandle::HipStream(stream), Ownership::Borrowed);
        let buffer =
            device.buffer_from_raw(RawHandle::DevicePointer(pointer), 16, Ownership::Borrowed);
        (queue.unwrap(), buffer.unwrap())
    };
    queue.fill(&buffer, 7u32).unwrap();
    assert_eq!(queue.download(&buffer).unwrap(), [7; 16]);
    assert_saxpy_runs(&prebuilt_saxpy(&selector("hsa").open().unwrap()));
    assert_eq!(
        (mapped("libamdhip64"), mapped("libhsa-runtime64")),
        (vec![hip], vec![rocr])
    );

    let compiler = Compiler::new(Settings::default().providers([Provider::Hiprtc]));
    assert_eq!(compiler.toolchains()[0].path, hiprtc);

    let other = format!("hip.library = {:?}", stack().hip_library());
    let insistent = Selector::new()
        .config(Config::from_toml(&other).unwrap())
        .backend("hip");
    assert_error(
        &insistent.open().unwrap_err(),
        ErrorKind::LibraryConflict,
        &["second copy"],
    );
}

fn a_wheel_or_a_prefix_is_found() {
    for (variable, value, file) in [
        (
            "VIRTUAL_ENV",
            "",
            "lib/python3.12/site-packages/_rocm_sdk_core/lib/libhsa-runtime64.so.1",
        ),
        (
            "CONDA_PREFIX",
            "",
            "lib/python3.11/site-packages/torch/lib/libhsa-runtime64.so",
        ),
        ("SPACK_ENV", "", ".spack-env/view/lib/libhsa-runtime64.so.1"),
        (
            "CMAKE_PREFIX_PATH",
            "hsa-rocr-dev-7.2",
            "hsa-rocr-dev-7.2/lib64/libhsa-runtime64.so.1",
        ),
    ] {
        let root = tempfile::tempdir().unwrap();
        let rocr = install(ROCR, root.path().join(file));
        in_fork(variable, || {
            forget_named_rocm();
            // SAFETY: the child has only this thread.
            unsafe { env::set_var(variable, root.path().join(value)) };
            selector("hsa").open().unwrap();
            assert_eq!(mapped("libhsa-runtime64"), [rocr]);
        });
    }
}

/// Nix and Spack give each library a prefix of its own.
fn split_prefixes_work_in_either_order() {
    let store = tempfile::tempdir().unwrap();
    let prefixes = ["clr", "rocr"].map(|name| store.path().join(name));
    let hip = install(&hip_name(), prefixes[0].join("lib").join(hip_name()));
    install(ROCR, prefixes[1].join("lib").join(ROCR));
    for backends in [["hip", "hsa"], ["hsa", "hip"]] {
        in_child(
            &[("CMAKE_PREFIX_PATH", env::join_paths(&prefixes).unwrap())],
            || {
                forget_named_rocm();
                let _devices = backends.map(|backend| selector(backend).open().unwrap());
                assert_eq!(mapped("libamdhip64"), std::slice::from_ref(&hip));
                assert_eq!(mapped("libhsa-runtime64").len(), 1);
            },
        );
    }
}

fn hip_is_not_put_on_a_foreign_rocr() {
    let folder = tempfile::tempdir().unwrap();
    load(&install(ROCR, folder.path().join(ROCR)));
    let error = selector("hip").open().unwrap_err();
    assert_error(&error, ErrorKind::NotInstalled, &["of another ROCm"]);
    selector("hsa").open().unwrap();
}

const ROCR_SPEC: LibrarySpec = LibrarySpec {
    title: "ROCr",
    linux_names: &[ROCR],
    windows_names: &[],
    in_rocm: true,
    cure: "",
};

fn touch(file: PathBuf) -> PathBuf {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, "").unwrap();
    file
}

fn unchosen_installations_are_found() {
    for (variable, value, folder) in [
        ("PYTHONPATH", "", "_rocm_sdk_core/lib"),
        (
            "PATH",
            "venv/bin",
            "venv/lib/python3.13/site-packages/torch/lib",
        ),
        (
            "HOME",
            "",
            ".local/lib/python3.10/site-packages/_rocm_sdk_core/lib",
        ),
        ("HOME", "", ".nix-profile/lib"),
    ] {
        let root = tempfile::tempdir().unwrap();
        let rocr = touch(root.path().join(folder).join(ROCR));
        in_child(&[(variable, root.path().join(value))], || {
            let found = library::locate_all(&ROCR_SPEC, &Default::default());
            assert!(found.contains(&rocr), "{found:?}");
        });
    }
}

fn hips_run_path_leads_to_rocr() {
    let store = tempfile::tempdir().unwrap();
    let rocr = touch(store.path().join("rocr/lib").join(ROCR));
    let hip = touch(store.path().join("clr/lib/libamdhip64.so.7"));
    let mut link = Command::new("cc");
    link.args([
        "-shared",
        "-xc",
        "/dev/null",
        "-Wl,-rpath,$ORIGIN/../../rocr/lib",
        "-o",
    ]);
    succeed_within(60, link.arg(hip));
    let mut settings = anyroc_core::Settings::default();
    settings.rocm_path = Some(store.path().join("clr"));
    let found = library::locate(&ROCR_SPEC, &settings).unwrap();
    assert_eq!(found.canonicalize().unwrap(), rocr.canonicalize().unwrap());
}
