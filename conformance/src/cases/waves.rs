//! Each wave size that a device has, whatever it is configured to compile for.

use anyroc::{ErrorKind, Grid, Kernel, Language, Source};

use crate::checks::{assert_fails, assert_same};
use crate::subject::wave_sizes;
use crate::{Case, Check, Need, Stop, Subject};

pub(super) fn cases() -> Vec<Case> {
    let [portable, hip] = [Language::Portable, Language::Hip].map(Need::Compiler);
    vec![
        case!(sizes_take_turns_in_one_queue).needs(portable),
        case!(hip_shuffles_reach_every_lane).needs(hip),
        case!(a_size_that_the_device_lacks_is_refused),
    ]
}

/// Two groups of a size at which the last wave of 64 is half empty.
const GROUP: u32 = 96;
const ITEMS: u32 = 2 * GROUP;

/// A third of the lanes sit out the shuffle, and the table is in scratch memory.
const PORTABLE: &str = "KERNEL void k(GLOBAL uint *out, uint one) {
    volatile uint table[200];
    uint item = get_global_id(0), lane = get_sub_group_local_id(), last = get_sub_group_size() - 1;
    for (uint k = 0; k < 200; k++) table[k * one] = item * 1000 + k;
    uint mirrored = 0;
    if (lane % 3 != 2 && (last - lane) % 3 != 2) mirrored = sub_group_shuffle(item, last - lane);
    vstore4(make_uint4(get_max_sub_group_size(), table[item * one], mirrored, sub_group_reduce_add(item)), item, out);
}";

const HIP: &str = r#"#ifdef __HIP__
#define SHUFFLE(name, ...) __shfl##name(__VA_ARGS__)
#else
#define SHUFFLE(name, ...) __shfl##name##_sync(__activemask(), __VA_ARGS__)
#endif
extern "C" __global__ void k(unsigned *out) {
    unsigned item = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % warpSize;
    out[4 * item] = warpSize;
    out[4 * item + 1] = SHUFFLE(, item, lane * 5 % warpSize);
    out[4 * item + 2] = SHUFFLE(_xor, item, warpSize / 2);
    out[4 * item + 3] = SHUFFLE(_up, (double)item, 3);
}"#;

/// The kernel `k` of `source`, for each wave size of the device.
fn at_each_size(subject: &Subject, source: &Source) -> Check<Vec<(u32, Kernel)>> {
    let sizes = wave_sizes(subject.device());
    if sizes.is_empty() {
        return Err(Stop::skip("the device has no waves"));
    }
    let compile = |lanes| {
        let program = subject.device().compile(source.clone().wave_size(lanes))?;
        let kernel = program.kernel("k")?;
        assert_eq!(kernel.properties().wave_size, Some(lanes));
        Ok((lanes, kernel))
    };
    sizes.into_iter().map(compile).collect()
}

fn sizes_take_turns_in_one_queue(subject: &Subject) -> Check {
    let kernels = at_each_size(subject, &Source::portable(PORTABLE))?;
    let queue = subject.queue()?;
    let mut results = Vec::new();
    for (lanes, kernel) in kernels.iter().chain(&kernels) {
        let out = queue.zeros::<u32>(4 * ITEMS as usize)?;
        // SAFETY: each work-item writes four elements, and reads its table below 200.
        unsafe { queue.launch(kernel, Grid::cover(ITEMS, GROUP), (&out, 1u32)) }?;
        results.push((*lanes, out));
    }
    for (lanes, out) in results {
        let row = |item: u32| {
            let lane = item % GROUP % lanes;
            let first = item - lane;
            let last = lanes.min(GROUP - first % GROUP) - 1;
            let shuffles = lane % 3 != 2 && (last - lane) % 3 != 2;
            let mirrored = if shuffles { first + last - lane } else { 0 };
            [lanes, item * 1001, mirrored, (first..=first + last).sum()]
        };
        assert_same(
            &queue.download(&out)?,
            &(0..ITEMS).flat_map(row).collect::<Vec<_>>(),
        );
    }
    Ok(())
}

fn hip_shuffles_reach_every_lane(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    for (lanes, kernel) in at_each_size(subject, &Source::hip(HIP))? {
        let out = queue.zeros::<u32>(4 * 128)?;
        // SAFETY: each work-item writes four elements.
        unsafe { queue.launch(&kernel, Grid::groups(1, 128), (&out,)) }?;
        let row = |item: u32| {
            let lane = item % lanes;
            let earlier = if lane < 3 { item } else { item - 3 };
            [
                lanes,
                item - lane + lane * 5 % lanes,
                item ^ (lanes / 2),
                earlier,
            ]
        };
        assert_same(
            &queue.download(&out)?,
            &(0..128).flat_map(row).collect::<Vec<_>>(),
        );
    }
    Ok(())
}

fn a_size_that_the_device_lacks_is_refused(subject: &Subject) -> Check {
    let (device, source) = (subject.device(), Source::portable(PORTABLE));
    let sizes = wave_sizes(device);
    let Some(lanes) = [32, 64].into_iter().find(|lanes| !sizes.contains(lanes)) else {
        return Err(Stop::skip("the device has both sizes"));
    };
    assert_fails(
        device.compile(source.wave_size(lanes)),
        ErrorKind::NoCodeForDevice,
        &[&format!("waves of {lanes} lanes")],
    );
    Ok(())
}
