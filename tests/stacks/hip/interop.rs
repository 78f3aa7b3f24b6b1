//! Sharing threads, streams and memory with an application's own HIP code.

use std::thread;

use anyroc::{ErrorKind, Grid, Ownership, RawHandle};
use anyroc_test_support::sim::{Driver, Sim, Stack};
use anyroc_test_support::{Need, Trial, downloads};

use super::{Vendor, advance, on, open};

const ROCRAND: &str = "librocrand1/usr/lib/x86_64-linux-gnu/librocrand.so.1.1";

pub fn cases() -> Vec<Trial> {
    let mut cases = vec![on(
        Sim::new(Stack::V5_2),
        "rocrand_fills_our_buffer_in_order",
        &[Need::file(ROCRAND)],
        rocrand_fills_our_buffer_in_order,
    )];
    for sim in Stack::ALL.map(Sim::new) {
        let two = sim.clone().options(["--gpus", "2"]);
        cases.push(on(
            two,
            "work_lands_on_its_gpu_from_any_thread",
            &[],
            work_lands_on_its_gpu_from_any_thread,
        ));
        cases.push(on(
            sim,
            "raw_handles_are_borrowed_or_owned",
            &[],
            raw_handles_are_borrowed_or_owned,
        ));
    }
    cases
}

fn work_lands_on_its_gpu_from_any_thread() {
    let devices = [open(0), open(1)];
    let (hip, driver) = (Vendor::hip(), Driver::find().unwrap());
    assert_ne!(devices[0].info().pci_address, devices[1].info().pci_address);
    for (ours, theirs, expected) in [(1, 0, [0, 2]), (0, 1, [2, 2])] {
        let device = devices[ours].clone();
        let made_here = advance(&device);
        // SAFETY: both HIP calls take one integer, and the kernels advance one element.
        let work = move || unsafe {
            hip.call("hipSetDevice", [theirs, 0, 0]);
            assert_eq!(device.raw(), Some(RawHandle::HipDevice(ours as i32)));
            let queue = device.queue().unwrap();
            let value = queue.upload(&[1u32]).unwrap();
            queue
                .launch(&made_here, Grid::exact(1), (&value, &value, 1u32))
                .unwrap();
            let mut batch = device.batch();
            let step = batch
                .launch(&advance(&device), Grid::exact(1), (&value, &value, 0u32))
                .unwrap();
            batch
                .update(step, Grid::exact(1), (&value, &value, 2u32))
                .unwrap();
            queue.replay(&mut batch).unwrap();
            queue.finish().unwrap();
            assert_eq!(queue.download(&value).unwrap(), [14]);
            drop((batch, value, queue, made_here));
            assert_eq!(hip.get("hipGetDevice", 0), theirs);
        };
        thread::spawn(work).join().unwrap();
        assert_eq!([0, 1].map(|gpu| driver.completed_dispatches(gpu)), expected);
    }
}

fn raw_handles_are_borrowed_or_owned() {
    let device = open(0);
    let (hip, kernel) = (Vendor::hip(), advance(&device));
    // SAFETY: the calls have HIP's signatures, and each handle is released once.
    unsafe {
        let (memory, stream) = (hip.get("hipMalloc", 4), hip.get("hipStreamCreate", 0));
        let is_allocated = || {
            let (mut start, mut size) = (0usize, 0usize);
            hip.status(
                "hipMemGetAddressRange",
                [(&raw mut start) as usize, (&raw mut size) as usize, memory],
            ) == 0
        };
        let (memory_handle, stream_handle) = (
            RawHandle::DevicePointer(memory as u64),
            RawHandle::HipStream(stream as _),
        );
        for ownership in [Ownership::Borrowed, Ownership::Owned] {
            assert!(is_allocated());
            let queue = device.queue_from_raw(stream_handle, ownership).unwrap();
            let value = device
                .buffer_from_raw::<u32>(memory_handle, 1, ownership)
                .unwrap();
            queue.write(&value, &[2]).unwrap();
            queue
                .launch(&kernel, Grid::exact(1), (&value, &value, 1u32))
                .unwrap();
            assert_eq!(queue.download(&value).unwrap(), [7]);
            assert_eq!(queue.with_raw(&[], |raw| raw).unwrap(), stream_handle);
            drop((queue, value));
            device.finish().unwrap();
        }
        assert!(!is_allocated());

        let error = device
            .queue_from_raw(RawHandle::CudaStream(stream as _), Ownership::Borrowed)
            .err()
            .unwrap();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);

        // A failure of ours must not be the next thing that the application's own check sees.
        hip.status("hipGetLastError", [0; 3]);
        let queue = device.queue().unwrap();
        let too_much = device.info().total_memory as usize;
        Driver::find()
            .unwrap()
            .fail_allocations(1, u64::from(u32::MAX));
        assert_eq!(
            queue.uninit::<u8>(too_much / 2).err().unwrap().kind(),
            ErrorKind::OutOfMemory
        );
        Driver::find().unwrap().fail_allocations(1, 0);
        hip.call("hipGetLastError", [0; 3]);
    }
}

fn rocrand_fills_our_buffer_in_order() {
    const PHILOX: usize = 404;
    /// Philox4x32-10 of a zero counter and key, from its authors' known answers.
    const FIRST: [u32; 4] = [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8];
    let device = open(0);
    let (queue, kernel) = (device.queue().unwrap(), advance(&device));
    let rocrand = Vendor::open(&downloads().join("files").join(ROCRAND));
    let whole = queue.zeros::<u32>(8).unwrap();
    let part = whole.slice(4..).unwrap();
    // SAFETY: the calls have rocRAND's signatures, and all work stays inside `whole`.
    unsafe {
        let generator = rocrand.get("rocrand_create_generator", PHILOX);
        rocrand.call("rocrand_set_seed", [generator, 0, 0]);
        queue.fill(&whole, 1).unwrap();
        let submit = |stream| {
            let (RawHandle::HipStream(stream), Ok(RawHandle::DevicePointer(address))) =
                (stream, part.raw())
            else {
                panic!("HIP's handles were expected");
            };
            rocrand.call("rocrand_set_stream", [generator, stream as usize, 0]);
            rocrand.call("rocrand_generate", [generator, address as usize, 4]);
        };
        queue.with_raw(&[&part], submit).unwrap();
        let other = device.queue().unwrap();
        other
            .launch(&kernel, Grid::exact(8), (&whole, &whole, 0u32))
            .unwrap();
        let expected = [[3; 4], FIRST.map(|number| number.wrapping_mul(3))].concat();
        assert_eq!(other.download(&whole).unwrap(), expected);
        rocrand.call("rocrand_destroy_generator", [generator, 0, 0]);
    }
}
