//! What reaches the device: the same as from HIP, with fences only at the edges.

use std::path::Path;

use anyroc::{ByValue, Device, Grid, Selector};
use anyroc_code_object::{ArgKind, CodeObject, HiddenKind, KernelInfo};
use anyroc_test_support::sim::{Sim, Stack, log_bytes, read_log};
use anyroc_test_support::{Need, Trial};
use serde_json::Value;

use super::{SECONDS, build, cases, kernels, launch, one_item, open, sims, versions};

pub fn trials() -> Vec<Trial> {
    let logged_if = |needs: &[Need], name: &str, sim: Sim, options: &[&str], body: fn()| {
        let log = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("hsa-{name}-{sim}.log"));
        let name = format!("hsa::{name}::{sim}");
        sim.options(options)
            .options([Path::new("--log"), &log])
            .case(
                name,
                &[needs, &[Need::tool("clang-19")]].concat(),
                SECONDS,
                body,
            )
    };
    let logged = |name, sim, options, body| logged_if(&[], name, sim, options, body);
    let mut trials = Vec::from(cases(
        "kernels_get_their_arguments",
        &[],
        kernels_get_their_arguments,
    ));
    let newest_cdna = (Sim::new(Stack::V7_2).gpu("gfx942"), vec![Need::long_run()]);
    let usual = sims().map(|sim| (sim, Vec::new()));
    for (sim, needs) in usual
        .into_iter()
        .chain(Sim::newer_cards())
        .chain([newest_cdna])
    {
        trials.push(logged_if(
            &needs,
            "packets_equal_hips",
            sim,
            &["--null"],
            packets_equal_hips,
        ));
    }
    trials.push(logged(
        "fences_and_signals",
        Sim::new(Stack::V6_3),
        &[],
        fences_and_signals,
    ));
    trials.push(logged(
        "stack_size",
        Sim::new(Stack::V6_3),
        &["--null"],
        stack_size,
    ));
    trials
}

fn log() -> Vec<Value> {
    read_log(std::env::var_os("ANYROC_SIM_LOG").unwrap())
}

/// The dispatches of our kernels while `work` ran.
fn dispatches(work: impl FnOnce()) -> Vec<Value> {
    let before = log().len();
    work();
    log()
        .split_off(before)
        .into_iter()
        .filter(|entry| entry["internal"] == false)
        .collect()
}

fn struct_arguments<B>(out: B) -> (i8, u8, ByValue<[u8; 64]>, bool, f64, B) {
    (
        3,
        0,
        ByValue(std::array::from_fn(|index| index as u8)),
        true,
        0.5,
        out,
    )
}

/// The ranks of the grids of [`launch_all`].
const RANKS: [u8; 9] = [1, 1, 2, 3, 1, 1, 1, 1, 1];

fn launch_all(device: &Device, object: &[u8]) -> Vec<Value> {
    let (program, queue) = (device.load(object).unwrap(), device.queue().unwrap());
    let (kernel, out) = (
        |name| program.kernel(name).unwrap(),
        queue.zeros::<u32>(6).unwrap(),
    );
    let mut logged = dispatches(|| {
        // The first kernel after a fill has wider fences on both.
        launch(&queue, &kernel("sizes"), one_item(), (&out,));
        launch(&queue, &kernel("sizes"), Grid::groups(4, 256), (&out,));
        launch(
            &queue,
            &kernel("sizes"),
            Grid::groups((1 << 24) - 1, 256),
            (&out,),
        );
        launch(
            &queue,
            &kernel("sizes"),
            Grid::groups([3, 2], [64, 2]),
            (&out,),
        );
        launch(
            &queue,
            &kernel("sizes"),
            Grid::groups([5, 6, 7], [2, 3, 4]),
            (&out,),
        );
        launch(
            &queue,
            &kernel("structs"),
            one_item(),
            struct_arguments(&out),
        );
        launch(
            &queue,
            &kernel("group_memory"),
            one_item().group_memory(1000),
            (&out, 7u32),
        );
        launch(&queue, &kernel("recursive"), one_item(), (&out, 7u32));
        launch(&queue, &kernel("small_scratch"), one_item(), (&out, 7u32));
        launch(&queue, &kernel("nothing"), one_item(), ());
        queue.finish().unwrap();
    });
    assert_eq!(logged.len(), 1 + RANKS.len());
    logged.split_off(1)
}

fn packets_equal_hips() {
    let (ours, hip) = (open(""), Selector::new().backend("hip").open().unwrap());
    // Unoptimised kernels declare every hidden argument, which crashes HIP 5.2.
    let unoptimized = versions()
        .iter()
        .filter(|_| versions().len() > 1)
        .map(|&version| (version, "-O0"));
    let wave64 = (ours.info().wave_size == Some(32)).then_some((5, "-O2 -mwavefrontsize64"));
    for (version, optimization) in versions()
        .iter()
        .map(|&version| (version, "-O2"))
        .chain(unoptimized)
        .chain(wave64)
    {
        let bytes = build(version, optimization);
        let object = CodeObject::parse(bytes.clone()).unwrap();
        for ((ours, hip), rank) in launch_all(&ours, &bytes)
            .iter()
            .zip(launch_all(&hip, &bytes))
            .zip(RANKS)
        {
            let kernel = object.kernel(hip["kernel"].as_str().unwrap()).unwrap();
            let what = format!("v{version} {optimization}\nours: {ours}\nHIP: {hip}");
            assert_eq!(ours["kernel"], hip["kernel"], "{what}");
            compare_packets(
                log_bytes(&ours["packet"]),
                log_bytes(&hip["packet"]),
                rank,
                &what,
            );
            compare_arguments(
                kernel,
                &log_bytes(&ours["kernarg"]),
                &log_bytes(&hip["kernarg"]),
                rank,
                &what,
            );
        }
    }
}

fn compare_packets(mut ours: Vec<u8>, mut hip: Vec<u8>, rank: u8, what: &str) {
    assert_eq!((ours[2], hip[2]), (rank, 3), "dimensions: {what}");
    for packet in [&mut ours, &mut hip] {
        packet[2] = 0;
        // The addresses of the code and of the arguments.
        packet[32..48].fill(0);
    }
    assert_eq!(ours, hip, "{what}");
}

fn compare_arguments(kernel: &KernelInfo, ours: &[u8], hip: &[u8], rank: u8, what: &str) {
    let both = |offset: u32, size: u32| {
        [ours, hip].map(|block| &block[offset as usize..][..size as usize])
    };
    let is_set = |bytes: &[u8]| bytes.iter().any(|&byte| byte != 0);
    for arg in kernel.args() {
        let [ours, hip] = both(arg.offset(), arg.size());
        match arg.kind() {
            ArgKind::GlobalBuffer => assert!(is_set(ours) && is_set(hip), "{arg:?}: {what}"),
            _ => assert_eq!(ours, hip, "{arg:?}: {what}"),
        }
    }
    for arg in kernel.hidden_args() {
        let [ours, hip] = both(arg.offset(), arg.size());
        match arg.kind() {
            // A kernel without parameters could be OpenCL C, so the hip backend gives it the rank too.
            HiddenKind::GridDims if kernel.args().is_empty() => {
                assert_eq!([ours, hip], [[rank, 0]; 2], "{arg:?}: {what}")
            }
            HiddenKind::GridDims => assert_eq!([ours, hip], [[rank, 0], [3, 0]], "{arg:?}: {what}"),
            HiddenKind::HostcallBuffer | HiddenKind::Heap | HiddenKind::QueuePtr => {
                assert!(is_set(ours) && is_set(hip), "{arg:?}: {what}")
            }
            // HIP leaves stale bytes in padding.
            HiddenKind::Padding => assert!(!is_set(ours), "{arg:?}: {what}"),
            _ => assert_eq!(ours, hip, "{arg:?}: {what}"),
        }
    }
}

/// Unoptimised, they also declare a heap and a device queue, which they get as null.
fn kernels_get_their_arguments() {
    let device = open("");
    let queue = device.queue().unwrap();
    let (out, real) = (
        queue.zeros::<u32>(6).unwrap(),
        queue.zeros::<f64>(1).unwrap(),
    );
    let optimized = versions().iter().map(|&version| (version, "-O2"));
    for (version, optimization) in optimized.chain([(*versions().last().unwrap(), "-O0")]) {
        let program = device.load(&build(version, optimization)).unwrap();
        let kernel = |name| program.kernel(name).unwrap();
        launch(
            &queue,
            &kernel("sizes"),
            Grid::groups([3, 2, 1], [64, 2, 1]),
            (&out,),
        );
        assert_eq!(
            queue.download(&out).unwrap(),
            [64, 2, 1, 3, 2, 1],
            "v{version}"
        );

        let offsets: Vec<_> = kernel("structs")
            .properties()
            .params
            .iter()
            .map(|param| param.offset.unwrap())
            .collect();
        assert_eq!(offsets, [0, 1, 64, 128, 136, 144]);
        launch(
            &queue,
            &kernel("structs"),
            one_item(),
            struct_arguments(&real),
        );
        assert_eq!(queue.download(&real).unwrap(), [3.0 + 63.0 + 1.0 + 0.5]);

        launch(&queue, &kernel("recursive"), one_item(), (&out, 10u32));
        launch(
            &queue,
            &kernel("group_memory"),
            one_item().group_memory(1000),
            (&out.slice(1..).unwrap(), 249u32),
        );
        assert_eq!(queue.download(&out).unwrap()[..2], [55, 3], "v{version}");
        queue.fill(&real, 0.0).unwrap();
    }
    // The process then ends with the hostcall thread still inside ROCr.
    std::mem::forget(device);
}

fn stack_size() {
    let object = build(5, "-O2");
    let parsed = CodeObject::parse(object.clone()).unwrap();
    let [fixed, frame] =
        ["small_scratch", "recursive"].map(|name| parsed.kernel(name).unwrap().private_bytes());
    for (config, stack) in [("", 1024), ("stack_size = 20000", 20000)] {
        let logged = launch_all(&open(config), &object);
        let scratch = |name: &str| &logged.iter().find(|entry| entry["kernel"] == name).unwrap()["private_segment"];
        assert_eq!(
            [
                scratch("recursive"),
                scratch("small_scratch"),
                scratch("nothing")
            ],
            [frame + stack, fixed, 0]
        );
    }
    let error = open("stack_size = 200000")
        .load(&object)
        .unwrap()
        .kernel("recursive")
        .unwrap_err();
    assert!(error.to_string().contains("the limit is 131056"), "{error}");
}

/// Memory is coherent in the simulation, so only the packets can show that caches would be.
fn fences_and_signals() {
    let device = open("");
    let (add, queue) = (
        kernels(&device).kernel("add").unwrap(),
        device.queue().unwrap(),
    );
    let (total, copy) = (
        queue.upload(&[0u32]).unwrap(),
        queue.upload(&[0u32]).unwrap(),
    );
    let mut batch = device.batch();
    for _ in 0..3 {
        batch.launch(&add, one_item(), (&total, 1u32)).unwrap();
    }
    queue.finish().unwrap();
    let before = log().len();
    // SAFETY: the kernel touches one element.
    unsafe { queue.replay(&mut batch) }.unwrap();
    queue.copy(&copy, &total).unwrap();
    launch(&queue, &add, one_item(), (&copy, 1u32));
    launch(&queue, &add, one_item(), (&copy, 1u32));
    queue.finish().unwrap();
    let log = log().split_off(before);
    assert_eq!(queue.download(&copy).unwrap(), [5]);

    let ours = &log.iter().find(|entry| entry["kernel"] == "add").unwrap()["queue"];
    let describe = |entry: &Value| {
        let packet = log_bytes(&entry["packet"]);
        assert_eq!(entry["barrier"], true);
        let signal = if packet[56..] == [0; 8] {
            ""
        } else {
            " signal"
        };
        format!(
            "{} {}{}{signal}",
            entry["type"].as_str().unwrap(),
            entry["acquire"],
            entry["release"]
        )
    };
    let packets: Vec<_> = log
        .iter()
        .filter(|entry| entry["queue"] == *ours)
        .map(describe)
        .collect();
    let (first, inner, edge) = ("dispatch 21", "dispatch 11", "barrier_and 22 signal");
    assert_eq!(
        packets,
        [first, inner, inner, edge, edge, first, inner, edge]
    );
}
