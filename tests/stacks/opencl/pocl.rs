//! Arguments, allocation and raw handles, on PoCL.

use std::collections::HashSet;

use anyroc::{ByValue, Device, ErrorKind, Kernel, Ownership, Queue, Source};
use anyroc_test_support::{Trial, case};

use super::{launch, open_pocl, pocl_is_installed};
use crate::fresh::{assert_error, fresh_case};

const SOURCE: &str = "
    typedef struct { uint add; uint spare[2]; } Step;
    typedef ushort count;
    kernel void add(global uint *data, Step change, count times) { data[get_global_id(0)] += change.add * times; }
    kernel void set(global uint *data, uint value) { data[get_global_id(0)] = value; }";

pub fn trials() -> Vec<Trial> {
    let needs = [pocl_is_installed()];
    let cases: [(&str, fn()); 5] = [
        (
            "a_struct_of_the_wrong_size_is_named",
            a_struct_of_the_wrong_size_is_named,
        ),
        (
            "a_handle_that_comes_back_is_set_again",
            a_handle_that_comes_back_is_set_again,
        ),
        (
            "a_program_can_have_no_kernels",
            a_program_can_have_no_kernels,
        ),
        (
            "timing_starts_in_order_on_own_and_shared_queues",
            timing_starts_in_order_on_own_and_shared_queues,
        ),
        (
            "raw_buffers_go_out_and_come_in",
            raw_buffers_go_out_and_come_in,
        ),
    ];
    let mut trials: Vec<_> = cases
        .into_iter()
        .map(|(name, body)| case(format!("opencl::{name}"), &needs, body))
        .collect();
    let name = "opencl::memory_runs_out_at_allocation";
    trials.push(fresh_case(
        name,
        &needs,
        &[("POCL_MEMORY_LIMIT", "1")],
        memory_runs_out_at_allocation,
        |_| (),
    ));
    trials
}

fn kernel(device: &Device, name: &str) -> (Queue, Kernel) {
    (
        device.queue().unwrap(),
        device
            .compile(Source::opencl(SOURCE))
            .unwrap()
            .kernel(name)
            .unwrap(),
    )
}

fn a_struct_of_the_wrong_size_is_named() {
    let (queue, add) = kernel(&open_pocl(), "add");
    let data = queue.zeros::<u32>(2).unwrap();
    let refusals = [
        (
            launch(&queue, &add, 2, (&data, ByValue([7u32; 2]), 3u16)),
            ["argument 1 (Step change)", "12 bytes"],
        ),
        (
            launch(&queue, &add, 2, (&data, ByValue([7u32; 4]), 3u16)),
            ["argument 1 (Step change)", "16 bytes"],
        ),
        (
            launch(&queue, &add, 2, (&data, ByValue([7u32; 3]), 3u32)),
            ["argument 2 (count times)", "2 bytes"],
        ),
    ];
    for (outcome, parts) in refusals {
        assert_error(&outcome.unwrap_err(), ErrorKind::InvalidLaunch, &parts);
    }
    launch(&queue, &add, 2, (&data, ByValue([7u32; 3]), 3u16)).unwrap();
    assert_eq!(queue.download(&data).unwrap(), [21; 2]);
}

/// PoCL resolves a sub-buffer to its parent and offset when the argument is set.
fn a_handle_that_comes_back_is_set_again() {
    const PARTS: usize = 200;
    const STRIDE: usize = 64;
    let device = open_pocl();
    let (queue, set) = kernel(&device, "set");
    let data = queue.zeros::<u32>(PARTS * STRIDE).unwrap();
    let mut handles = HashSet::new();
    for index in 0..PARTS {
        let part = data.slice(index * STRIDE..(index + 1) * STRIDE).unwrap();
        // SAFETY: the handle is only looked at.
        handles.insert(format!("{:?}", unsafe { part.raw() }));
        launch(&queue, &set, STRIDE, (&part, 1u32)).unwrap();
        device.finish().unwrap();
    }
    assert!(
        handles.len() < PARTS,
        "no handle came back, so this shows nothing"
    );
    assert_eq!(queue.download(&data).unwrap(), [1; PARTS * STRIDE]);
}

fn a_program_can_have_no_kernels() {
    let program = open_pocl().compile(Source::opencl("")).unwrap();
    assert!(
        program.kernel_names().is_empty(),
        "{:?}",
        program.kernel_names()
    );
}

fn timing_starts_in_order_on_own_and_shared_queues() {
    const LEN: usize = 1 << 20;
    let device = open_pocl();
    for is_shared in [false, true] {
        let (queue, add) = kernel(&device, "add");
        // SAFETY: the handle is only looked at.
        let handle = || unsafe { queue.with_raw(&[], |handle| handle) }.unwrap();
        let shared = is_shared.then(handle);
        let data = queue.zeros::<u32>(LEN).unwrap();
        let work = || {
            (0..10)
                .for_each(|_| launch(&queue, &add, LEN, (&data, ByValue([1u32; 3]), 1u16)).unwrap())
        };
        work();
        let start = queue.timestamp().unwrap();
        work();
        let end = queue.timestamp().unwrap();
        assert!(queue.download(&data).unwrap().iter().all(|&sum| sum == 20));
        assert!(!end.elapsed_since(&start).unwrap().is_zero());
        assert!(shared.is_none_or(|shared| shared == handle()));
    }
}

fn raw_buffers_go_out_and_come_in() {
    let (owner, borrower) = (open_pocl().queue().unwrap(), open_pocl());
    let whole = owner.zeros::<u32>(256).unwrap();
    let half = whole.slice(128..).unwrap();
    owner.finish().unwrap();
    // SAFETY: `half` is idle, and outlives all work on the borrowed buffer.
    let borrow = |len| unsafe {
        borrower.buffer_from_raw::<u32>(half.raw().unwrap(), len, Ownership::Borrowed)
    };
    assert_error(
        &borrow(129).unwrap_err(),
        ErrorKind::InvalidArgument,
        &["512 bytes"],
    );

    let (queue, set) = kernel(&borrower, "set");
    launch(
        &queue,
        &set,
        64,
        (borrow(128).unwrap().slice(64..).unwrap(), 9u32),
    )
    .unwrap();
    borrower.finish().unwrap();
    assert_eq!(
        owner.download(&whole).unwrap(),
        [&[0; 192][..], &[9; 64]].concat()
    );
}

fn memory_runs_out_at_allocation() {
    let device = open_pocl();
    let (queue, size) = (device.queue().unwrap(), 1 << 27);
    // SAFETY: the buffers are never read.
    let allocate = || unsafe { queue.uninit::<u8>(size) };
    let mut held: Vec<_> = (0..device.info().total_memory as usize / size)
        .map(|_| allocate().unwrap())
        .collect();
    assert_error(&allocate().unwrap_err(), ErrorKind::OutOfMemory, &[]);
    held.pop();
    allocate().unwrap();
}
