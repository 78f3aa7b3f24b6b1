//! What the backends say of one processor must agree, although the vendor's libraries do not.

use std::env;
use std::ffi::{c_char, c_int, c_void};
use std::process::Command;

use anyroc::{Config, Device, Grid, Selector, Source};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, case, succeed_within};

const SECONDS: u64 = 180;

const KERNELS: &str = r#"
    #define ANY_GROUP kernel __attribute__((amdgpu_flat_work_group_size(1, 256))) void
    ANY_GROUP lean(void) {}
    ANY_GROUP greedy(void) { __asm__ volatile("" ::: "v119"); }
    // It ends only if all groups run at once.
    kernel void meet(volatile global uint *arrived, uint groups) {
        if (__builtin_amdgcn_workitem_id_x() != 0) return;
        __sync_fetch_and_add(arrived, 1);
        while (*arrived < groups) __builtin_amdgcn_s_sleep(1);
    }"#;

pub fn trials() -> Vec<Trial> {
    let clang = [Need::tool("clang-19")];
    let mut trials = Vec::new();
    let cdna = (Sim::new(Stack::V6_3).gpu("gfx942"), Vec::new());
    for (sim, needs) in Sim::newer_cards().chain([cdna]) {
        let needs = [&needs[..], &clang].concat();
        let mut add = |name: &str, body: fn()| {
            trials.push(sim.case(format!("processors::{name}::{sim}"), &needs, SECONDS, body));
        };
        add("backends_agree", backends_agree);
        add("backends_agree_without_wgp_mode", || {
            set_variable("GPU_ENABLE_WGP_MODE", "0");
            backends_agree();
        });
    }
    trials.push(Sim::new(Stack::V5_7).gpu("gfx1100").case(
        "processors::amds_opencl_can_be_set_to_wave64",
        &[],
        SECONDS,
        amds_opencl_can_be_set_to_wave64,
    ));
    trials.push(case(
        "processors::a_full_grid_runs_at_once_on_emu",
        &clang,
        a_full_grid_runs_at_once_on_emu,
    ));
    trials.push(case(
        "processors::the_wave_size_is_set_where_there_is_a_choice",
        &[],
        the_wave_size_is_set_where_there_is_a_choice,
    ));
    trials
}

fn set_variable(name: &str, value: &str) {
    // SAFETY: the case has a process of its own, in which no library has started a thread yet.
    unsafe { env::set_var(name, value) };
}

fn build(processor: &str, options: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), KERNELS).unwrap();
    let line = format!(
        "-target amdgcn-amd-amdhsa -mcpu={processor} -nogpulib -O2 -mcode-object-version=5 {options} k.cl -o k.co"
    );
    let mut clang = Command::new("clang-19");
    succeed_within(
        SECONDS,
        clang.args(line.split_whitespace()).current_dir(&folder),
    );
    std::fs::read(folder.path().join("k.co")).unwrap()
}

fn open(backend: &str, processor: &str) -> Device {
    let selector = Selector::new().config(Config::default());
    selector.backend(backend).device(processor).open().unwrap()
}

/// The kernel, the group's size and its dynamic group memory.
const LAUNCHES: [(&str, u32, usize); 4] = [
    ("lean", 256, 0),
    ("lean", 192, 0),
    ("greedy", 256, 0),
    ("lean", 64, 40_000),
];

fn occupancies(device: &Device, object: &[u8]) -> [u32; 4] {
    let program = device.load(object).unwrap();
    LAUNCHES.map(|(name, size, memory)| {
        let kernel = program.kernel(name).unwrap();
        kernel.occupancy(size, memory).unwrap().unwrap()
    })
}

fn backends_agree() {
    let (gpu, stack) = (
        env::var("ANYROC_SIM_GPU").unwrap(),
        Stack::current().unwrap(),
    );
    let mut backends = vec!["hip", "hsa", "emu"];
    backends.extend((stack == Stack::V7_2).then_some("opencl"));
    let devices: Vec<_> = backends.iter().map(|name| open(name, &gpu)).collect();
    // 120 registers leave room for 4 waves in a SIMD of CDNA, 8 in a small one of RDNA, and 12 in a large one.
    let (units, wave_size, expected) = match &*gpu {
        "gfx90a" => (8, 64, &[("", [8, 10, 4, 1])][..]),
        "gfx942" => (16, 64, &[("", [8, 10, 4, 1])][..]),
        "gfx1030" => (
            4,
            32,
            &[
                ("", [8, 10, 4, 3]),
                ("-mcumode", [8, 10, 4, 2]),
                ("-mwavefrontsize64", [16, 21, 4, 3]),
            ][..],
        ),
        _ => (
            4,
            32,
            &[
                ("", [8, 10, 6, 3]),
                ("-mcumode", [8, 10, 6, 2]),
                ("-mwavefrontsize64", [16, 21, 6, 3]),
            ][..],
        ),
    };
    for device in &devices {
        let info = device.info();
        assert_eq!(info.target, devices[0].info().target, "{device}");
        assert_eq!(info.wave_size, Some(wave_size), "{device}");
        if device.backend() != "emu" {
            let found = (info.compute_units, info.shares_host_memory);
            assert_eq!(found, (units, gpu == "gfx1151"), "{device}");
        }
    }
    for (options, expected) in expected {
        let object = build(&gpu, options);
        for device in &devices {
            assert_eq!(
                occupancies(device, &object),
                *expected,
                "{device} {options}"
            );
        }
    }
    // HIP is a second opinion where it is right. On RDNA, 6.3 counts for a single unit. Every release
    // has only one unit's group memory, and rounds wrongly to a granule of 24 registers.
    let trusted = match (&*gpu, stack) {
        ("gfx90a" | "gfx942", _) => 4,
        (_, Stack::V6_3) => return,
        ("gfx1030", _) => 3,
        _ => 2,
    };
    let found = hips_own_occupancies(stack, &build(&gpu, ""));
    assert_eq!(found[..trusted], expected[0].1[..trusted]);
}

fn hips_own_occupancies(stack: Stack, object: &[u8]) -> [u32; 4] {
    type Handle = *mut c_void;
    type Load = unsafe extern "C" fn(&mut Handle, *const u8) -> c_int;
    type Find = unsafe extern "C" fn(&mut Handle, Handle, *const c_char) -> c_int;
    type Ask = unsafe extern "C" fn(&mut u32, Handle, u32, usize) -> c_int;
    // SAFETY: these are HIP's signatures, and the library and the object stay in memory.
    unsafe {
        let hip = Box::leak(Box::new(
            libloading::Library::new(stack.hip_library()).unwrap(),
        ));
        let load = hip.get::<Load>("hipModuleLoadData").unwrap();
        let find = hip.get::<Find>("hipModuleGetFunction").unwrap();
        let ask = hip
            .get::<Ask>("hipModuleOccupancyMaxActiveBlocksPerMultiprocessor")
            .unwrap();
        let [mut module, mut function] = [std::ptr::null_mut(); 2];
        assert_eq!(load(&mut module, object.to_vec().leak().as_ptr()), 0);
        LAUNCHES.map(|(name, size, memory)| {
            let (name, mut groups) = (std::ffi::CString::new(name).unwrap(), 0);
            assert_eq!(find(&mut function, module, name.as_ptr()), 0);
            assert_eq!(ask(&mut groups, function, size, memory), 0);
            groups
        })
    }
}

fn amds_opencl_can_be_set_to_wave64() {
    set_variable("GPU_ENABLE_WAVE32_MODE", "0");
    let device = open("opencl", "gfx1100");
    assert_eq!(device.info().wave_size, Some(64));
    let queue = device.queue().unwrap();
    let source = Source::portable(
        "KERNEL void k(GLOBAL uint *out) { out[get_local_id(0)] = sub_group_reduce_add(1u); }",
    );
    for (source, lanes) in [(source.clone(), 64), (source.wave_size(32), 32)] {
        let kernel = device.compile(source).unwrap().kernel("k").unwrap();
        let out = queue.zeros::<u32>(64).unwrap();
        // SAFETY: each work-item writes its own element.
        unsafe { queue.launch(&kernel, Grid::groups(1, 64), (&out,)) }.unwrap();
        assert_eq!(queue.download(&out).unwrap(), [lanes; 64]);
    }
}

fn a_full_grid_runs_at_once_on_emu() {
    for processor in ["gfx900", "gfx1100"] {
        let device = open("emu", processor);
        let meet = device
            .load(&build(processor, ""))
            .unwrap()
            .kernel("meet")
            .unwrap();
        let groups = device.info().compute_units * meet.occupancy(1, 0).unwrap().unwrap();
        let queue = device.queue().unwrap();
        let arrived = queue.zeros::<u32>(1).unwrap();
        // SAFETY: it counts in the one element.
        unsafe { queue.launch(&meet, Grid::groups(groups, 1), (&arrived, groups)) }.unwrap();
        let limit = std::time::Duration::from_secs(SECONDS);
        assert!(
            queue.event().unwrap().wait_timeout(limit).unwrap(),
            "{groups} groups hang"
        );
        assert_eq!(queue.download(&arrived).unwrap(), [groups]);
    }
}

fn the_wave_size_is_set_where_there_is_a_choice() {
    for (processor, configured, expected) in
        [("gfx1100", 64, 64), ("gfx1100", 32, 32), ("gfx90a", 32, 64)]
    {
        let config = Config::default().wave_size(configured).unwrap();
        let selector = Selector::new()
            .config(config)
            .backend("emu")
            .device(processor);
        let listed = selector.survey().unwrap().remove(0).devices.unwrap();
        assert_eq!(listed[0].wave_size, Some(expected), "{processor}");
        assert_eq!(*selector.open().unwrap().info(), listed[0]);
    }
}
