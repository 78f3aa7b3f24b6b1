//! First discovery, alone and beside libraries that would share PoCL's LLVM.

use std::sync::Barrier;
use std::thread;

use anyroc::{Config, Device, ErrorKind, Selector, Source};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Sim, Stack};

use super::{POCL_ENTRY, launch, open_pocl, pocl_is_installed, selector};
use crate::fresh::{assert_error, fresh_case};

const ONLY_POCL: &[(&str, &str)] = &[("OCL_ICD_VENDORS", POCL_ENTRY)];
const CONFLICT: [&str; 3] = ["libpocl", "libamd_comgr", "libLLVM-15.so"];

pub fn trials() -> Vec<Trial> {
    let (pocl, both) = (
        [pocl_is_installed()],
        [pocl_is_installed(), Stack::V5_2.need()],
    );
    let fresh = |name: &str, needs: &[_], variables, body: fn()| {
        fresh_case(&format!("opencl::{name}"), needs, variables, body, |_| ())
    };
    let simulated = |stack, name: &str, body: fn()| {
        Sim::new(stack).case(format!("opencl::{name}"), &pocl, 120, body)
    };
    vec![
        fresh(
            "eight_threads_discover_at_once",
            &pocl,
            &[],
            eight_threads_discover_at_once,
        ),
        fresh(
            "no_driver_is_explained",
            &pocl,
            &[("OCL_ICD_VENDORS", "/nonexistent")],
            no_driver_is_explained,
        ),
        fresh("hip_without_a_gpu_then_pocl", &both, ONLY_POCL, || {
            hip_finds_no_gpu();
            works(&open_pocl());
        }),
        fresh("pocl_then_hip_without_a_gpu", &both, ONLY_POCL, || {
            let pocl = open_pocl();
            hip_finds_no_gpu();
            works(&pocl);
        }),
        fresh("pocl_then_a_compiler_in_a_worker", &both, ONLY_POCL, || {
            let pocl = open_pocl();
            compile_hip(false).unwrap();
            works(&pocl);
        }),
        fresh("pocl_then_a_compiler_in_process", &both, ONLY_POCL, || {
            let pocl = open_pocl();
            // The compiler passes a refused provider over, and here it may use no other.
            let error = compile_hip(true).unwrap_err();
            assert_error(&error, ErrorKind::NoCompiler, &CONFLICT);
            works(&pocl);
        }),
        fresh("a_compiler_in_process_then_pocl", &both, ONLY_POCL, || {
            compile_hip(true).unwrap();
            assert_conflict(selector("opencl").open());
        }),
        simulated(Stack::V5_2, "hip_with_a_gpu_then_pocl", || {
            let hip = selector("hip").open().unwrap();
            assert_conflict(selector("opencl").open());
            works(&hip);
        }),
        simulated(Stack::V5_2, "hip_with_its_gpu_hidden_then_pocl", || {
            // SAFETY: this process runs one case, and has started no thread that reads the environment.
            unsafe { std::env::set_var("ROCR_VISIBLE_DEVICES", "7") };
            assert_error(
                &selector("hip").open().unwrap_err(),
                ErrorKind::NoDevice,
                &[],
            );
            works(&open_pocl());
        }),
        simulated(Stack::V5_2, "pocl_then_hip_with_a_gpu", || {
            let pocl = open_pocl();
            assert_conflict(selector("hip").open());
            works(&pocl);
        }),
        simulated(Stack::V6_3, "hip_and_pocl_on_different_llvms", || {
            let (hip, pocl) = (selector("hip").open().unwrap(), open_pocl());
            works(&hip);
            works(&pocl);
        }),
        simulated(Stack::V5_7, "hip_and_amds_opencl_share_comgr", || {
            let (hip, opencl) = (
                selector("hip").open().unwrap(),
                selector("opencl").open().unwrap(),
            );
            works(&hip);
            works(&opencl);
        }),
    ]
}

fn works(device: &Device) {
    let source =
        Source::portable("KERNEL void k(GLOBAL uint32_t *data) { data[get_global_id(0)] *= 2; }");
    let (kernel, queue) = (
        device.compile(source).unwrap().kernel("k").unwrap(),
        device.queue().unwrap(),
    );
    let data = queue.upload(&[1u32, 2, 3]).unwrap();
    launch(&queue, &kernel, 3, (&data,)).unwrap();
    assert_eq!(queue.download(&data).unwrap(), [2, 4, 6]);
}

fn eight_threads_discover_at_once() {
    let start = Barrier::new(8);
    let list = || {
        start.wait();
        anyroc::backend::Backend::devices(&anyroc_ocl::OpenCl::default(), &Default::default())
            .unwrap()
    };
    let lists = thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(list))
            .map(|thread| thread.join().unwrap())
    });
    assert!(!lists[0].is_empty());
    assert!(lists.iter().all(|list| *list == lists[0]), "{lists:?}");
}

fn no_driver_is_explained() {
    assert_error(
        &selector("opencl").open().unwrap_err(),
        ErrorKind::NoDevice,
        &["no driver", "pocl-opencl-icd"],
    );
}

fn hip_finds_no_gpu() {
    // On a machine that has a GPU, the cases on the simulated driver tell what happens instead.
    // The backend also serves NVIDIA's.
    let has_node = |path: &str| std::path::Path::new(path).exists();
    if !has_node("/dev/kfd") && !has_node("/dev/nvidiactl") {
        let error = selector("hip").open().unwrap_err();
        assert_error(&error, ErrorKind::NoDevice, &["/dev/kfd"]);
    }
}

fn compile_hip(in_process: bool) -> anyroc::Result<anyroc::Program> {
    let config = format!(
        "cache.enabled = false\n[compiler]\nproviders = ['hiprtc']\nin_process = {in_process}"
    );
    // A new text each time, in case the environment names a cache.
    let text = format!(
        "// {:?}\nextern \"C\" __global__ void k() {{}}",
        std::time::SystemTime::now()
    );
    Selector::new()
        .backend("emu")
        .config(Config::from_toml(&config)?)
        .open()?
        .compile(Source::hip(text))
}

#[track_caller]
fn assert_conflict<T>(outcome: anyroc::Result<T>) {
    let error = outcome.err().expect("a refusal");
    assert_error(&error, ErrorKind::LibraryConflict, &CONFLICT);
}
