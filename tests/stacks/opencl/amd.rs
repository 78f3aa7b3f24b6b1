//! Code objects and device addresses on AMD's OpenCL, above the simulated driver.

use anyroc::{AddressOf, Device, ErrorKind, Grid, PackedArgs, Reaching, Source};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Sim, Stack, read_log};

use super::{launch, selector};
use crate::fresh::assert_error;

const V4: &[u8] = include_bytes!("../../../conformance/kernels/prebuilt/common-v4.hipfb");
const V5: &[u8] = include_bytes!("../../../conformance/kernels/prebuilt/common-v5.hipfb");
const V6: &[u8] = include_bytes!("../../../conformance/kernels/prebuilt/common-v6.hipfb");
const CPP: &[u8] = include_bytes!("../../../conformance/kernels/prebuilt/cpp-v5.hipfb");

pub fn trials() -> Vec<Trial> {
    let cases: [(&str, fn()); 4] = [
        ("bundles_run", bundles_run),
        (
            "unnamed_group_memory_is_refused",
            unnamed_group_memory_is_refused,
        ),
        ("addresses_serve_as_pointers", addresses_serve_as_pointers),
        (
            "kernels_that_use_addresses_do_not_overlap",
            kernels_that_use_addresses_do_not_overlap,
        ),
    ];
    let mut trials = Vec::new();
    for stack in [Stack::V5_7, Stack::V7_2] {
        for (name, body) in cases {
            let name = format!("{}-{name}", stack.name());
            let log = format!("{}/opencl-{name}.log", env!("CARGO_TARGET_TMPDIR"));
            trials.push(Sim::new(stack).options(["--log", &log]).case(
                format!("opencl::amd::{name}"),
                &[],
                120,
                body,
            ));
        }
    }
    trials
}

fn open() -> Device {
    selector("opencl").device("gpu").open().unwrap()
}

fn bundles_run() {
    let device = open();
    let queue = device.queue().unwrap();
    let loads_v6 = Stack::current() == Some(Stack::V7_2);
    for bundle in [V4, V5].into_iter().chain(loads_v6.then_some(V6)) {
        let saxpy = device.load(bundle).unwrap().kernel("saxpy").unwrap();
        let (x, y) = (
            queue.upload(&[1.0f32, 2.0]).unwrap(),
            queue.upload(&[10.0f32; 2]).unwrap(),
        );
        launch(&queue, &saxpy, 2, (3.0f32, &x, &y, 2u32)).unwrap();
        assert_eq!(queue.download(&y).unwrap(), [13.0, 16.0]);
    }
    if !loads_v6 {
        assert_error(
            &device.load(V6).unwrap_err(),
            ErrorKind::NoCodeForDevice,
            &["6"],
        );
    }
    let (negate, data) = (
        device.load(CPP).unwrap().kernel("negate").unwrap(),
        queue.upload(&[5i32]).unwrap(),
    );
    launch(&queue, &negate, 1, (&data,)).unwrap();
    assert_eq!(queue.download(&data).unwrap(), [-5]);
}

fn unnamed_group_memory_is_refused() {
    let device = open();
    let (queue, reverse) = (
        device.queue().unwrap(),
        device.load(CPP).unwrap().kernel("reverse").unwrap(),
    );
    let data = queue.zeros::<u32>(64).unwrap();
    // SAFETY: the kernel stays inside its buffer and its group memory.
    let outcome =
        unsafe { queue.launch(&reverse, Grid::groups(1, 64).group_memory(256), (&data,)) };
    assert_error(
        &outcome.unwrap_err(),
        ErrorKind::Unsupported,
        &["\"reverse\"", "`local`"],
    );

    // The device libraries label a HIP kernel that links them as OpenCL C.
    let source = r#"extern "C" __global__ void sine(float *data) {
        extern __shared__ float tile[];
        tile[threadIdx.x] = sinf(*data);
        __syncthreads();
        *data = tile[1];
    }"#;
    let sine = device
        .compile(Source::hip(source))
        .unwrap()
        .kernel("sine")
        .unwrap();
    let data = queue.zeros::<f32>(1).unwrap();
    // SAFETY: as above.
    let outcome = unsafe { queue.launch(&sine, Grid::groups(1, 2).group_memory(8), (&data,)) };
    assert_error(&outcome.unwrap_err(), ErrorKind::Unsupported, &["`local`"]);
}

const BY_VALUE: &str =
    "kernel void by_value(ulong data) { ((global uint *)data)[get_global_id(0)] += 10; }";

fn addresses_serve_as_pointers() {
    let device = open();
    let queue = device.queue().unwrap();
    let data = queue.zeros::<u32>(4).unwrap();
    let by_value = device
        .compile(Source::opencl(BY_VALUE))
        .unwrap()
        .kernel("by_value")
        .unwrap();
    launch(
        &queue,
        &by_value,
        2,
        (AddressOf(&data.slice(1..).unwrap()),),
    )
    .unwrap();

    let visit = device.load(V5).unwrap().kernel("visit").unwrap();
    let block = (data.address().unwrap() + 8).to_le_bytes();
    launch(&queue, &visit, 2, Reaching(PackedArgs(&block), &[&data])).unwrap();
    launch(&queue, &visit, 1, (&data,)).unwrap();
    assert_eq!(queue.download(&data).unwrap(), [1, 10, 11, 1]);
}

/// The simulated GPU runs a queue's packets one by one whatever they say, so this reads what they say.
fn kernels_that_use_addresses_do_not_overlap() {
    let device = open();
    let queue = device.queue().unwrap();
    let data = queue.zeros::<u32>(1).unwrap();
    let by_value = device
        .compile(Source::opencl(BY_VALUE))
        .unwrap()
        .kernel("by_value")
        .unwrap();
    for _ in 0..5 {
        launch(&queue, &by_value, 1, (AddressOf(&data),)).unwrap();
    }
    assert_eq!(queue.download(&data).unwrap(), [50]);

    let mut packets = read_log(std::env::var("ANYROC_SIM_LOG").unwrap());
    let is_ours = |entry: &serde_json::Value| entry["kernel"] == "by_value";
    let our_queue = packets.iter().find(|entry| is_ours(entry)).unwrap()["queue"].clone();
    packets.retain(|entry| entry["queue"] == our_queue && entry["packet"].is_string());
    let pairs: Vec<_> = packets
        .windows(2)
        .filter(|pair| is_ours(&pair[0]))
        .collect();
    assert_eq!(pairs.len(), 5);
    for pair in pairs {
        assert_eq!(pair[1]["barrier"], true, "{pair:?}");
    }
}
