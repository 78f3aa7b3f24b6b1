//! Graphs with branches, capture, peers, registered memory and notices.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyroc_core::{Command, ErrorKind, Event, HostAccess, Memory, MemoryKind, RawHandle};

use super::{Stub, at, read};

impl Stub {
    /// Calls the driver as another library would.
    fn fill_on(&self, stream: RawHandle, to: &dyn Memory, value: u8) {
        type Fill = extern "C" fn(u64, u8, usize, *mut c_void) -> c_int;
        // SAFETY: this is its signature.
        let fill = unsafe { self.library.get::<Fill>("cuMemsetD8Async") }.unwrap();
        assert_eq!(fill(to.handle(), value, 1, cuda_stream(stream)), 0);
    }
}

fn cuda_stream(handle: RawHandle) -> *mut c_void {
    let RawHandle::CudaStream(stream) = handle else {
        panic!("{handle:?} is no stream of CUDA");
    };
    stream
}

fn copy_byte(memory: &dyn Memory, to: usize, from: usize) -> Command<'_> {
    let (to, from) = (at(memory, to), at(memory, from));
    Command::Copy { to, from, size: 1 }
}

pub fn a_graph_has_its_edges_and_no_others(stub: Stub) {
    let device = stub.open(1);
    let mut queue = device.queue().unwrap();
    let memory = device.allocate(4, MemoryKind::Device).unwrap();
    let (to, size, pattern) = (at(&*memory, 0), 1, &[7][..]);
    let commands = [
        Command::Fill { to, size, pattern },
        copy_byte(&*memory, 1, 0),
        copy_byte(&*memory, 2, 0),
        copy_byte(&*memory, 3, 1),
    ];
    // SAFETY: all commands stay inside the 4 bytes.
    unsafe {
        let after = [vec![], vec![0], vec![], vec![1, 2]];
        let graph = device.record_graph(&commands, &after).unwrap();
        queue.replay(&mut *graph.expect("a graph")).unwrap();
    }
    // The copy that has no edge overtook the fill.
    assert_eq!(read(&mut *queue, &*memory), [7, 7, 0, 7]);
}

pub fn captured_work_is_a_child_or_else_a_graph_of_its_own(stub: Stub) {
    let device = stub.open(0);
    let mut queue = device.queue().unwrap();
    for (refuses_children, launches) in [(0, 1), (1, 3)] {
        stub.set("stub_refuses_children", refuses_children);
        stub.set("stub_graph_launches", 0);
        let memory = device.allocate(3, MemoryKind::Device).unwrap();
        // SAFETY: all work stays inside the 3 bytes.
        unsafe {
            let work = device.capture(&mut |stream| stub.fill_on(stream, &*memory, 9));
            let work = work.unwrap();
            assert_eq!(read(&mut *queue, &*memory), [0; 3]);
            let commands = [
                copy_byte(&*memory, 1, 0),
                Command::Captured(&*work),
                copy_byte(&*memory, 2, 0),
            ];
            let mut recording = device.record(&commands).unwrap().expect("a graph");
            queue.replay(&mut *recording).unwrap();
            assert_eq!(read(&mut *queue, &*memory), [9, 0, 9]);
            assert_eq!(stub.count("stub_graph_launches"), launches);

            queue.fill(at(&*memory, 0), 3, &[1]).unwrap();
            queue.run_captured(&*work).unwrap();
            assert_eq!(read(&mut *queue, &*memory), [9, 1, 1]);
        }
    }
}

pub fn a_spoiled_capture_leaves_the_device_usable(stub: Stub) {
    let device = stub.open(1);
    // SAFETY: this is the function's signature, and no capture has any work.
    unsafe {
        type Wait = extern "C" fn(*mut c_void) -> c_int;
        let wait = stub.library.get::<Wait>("cuStreamSynchronize").unwrap();
        let waited = device.capture(&mut |stream| _ = wait(cuda_stream(stream)));
        assert_eq!(waited.unwrap_err().kind(), ErrorKind::InvalidArgument);
        let panics = || device.capture(&mut |_| std::panic::resume_unwind(Box::new(())));
        assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
        device.capture(&mut |_| ()).unwrap();
    }
}

pub fn peers_are_enabled_both_ways(stub: Stub) {
    let [first, second] = [0, 1].map(|index| stub.open(index));
    // The second call meets the driver's answer that access is already enabled.
    assert!(first.reach_peer(&*second).unwrap() && second.reach_peer(&*first).unwrap());
    assert!(first.reach_peer(&*stub.open(0)).unwrap());
    let stranger = Stub::build();
    assert!(!first.reach_peer(&*stranger.open(1)).unwrap());

    let mut queue = first.queue().unwrap();
    for (device, is_taken) in [(second, true), (stranger.open(1), false)] {
        let event: Arc<dyn Event> = device.queue().unwrap().event(false).unwrap().into();
        assert_eq!(queue.wait_for_peer(&event).unwrap(), is_taken);
    }
}

pub fn devices_share_a_registration(stub: Stub) {
    let (devices, mut bytes) = ([0, 1].map(|index| stub.open(index)), [1u8, 2, 3]);
    let start = NonNull::from(&mut bytes).cast();
    for (access, state) in [(HostAccess::ReadWrite, 1), (HostAccess::ReadOnly, 2)] {
        // SAFETY: the bytes outlive every registration.
        let register = |index: usize, start| unsafe { devices[index].register(start, 3, access) };
        let [first, second] = [0, 1].map(|index| register(index, start).unwrap());
        let refusal = register(0, NonNull::from(&[0u8; 3]).cast()).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Unsupported);
        drop(first);
        assert_eq!(stub.count("stub_registered"), state);
        assert_eq!(read(&mut *devices[1].queue().unwrap(), &*second), [1, 2, 3]);
        drop(second);
        assert_eq!(stub.count("stub_registered"), 0);
    }
}

pub fn a_notice_comes_when_the_event_is_done(stub: Stub) {
    let mut queue = stub.open(1).queue().unwrap();
    for (variable, value, expected) in [
        ("stub_is_idle", 1, Ok(())),
        ("stub_fault", 700, Err(ErrorKind::DeviceLost)),
    ] {
        stub.set("stub_is_idle", 0);
        let event: Arc<dyn Event> = queue.event(false).unwrap().into();
        let (send, received) = mpsc::channel();
        let notice = move |outcome: anyroc_core::Result<()>| {
            send.send(outcome.map_err(|error| error.kind())).unwrap();
        };
        event.notify(Box::new(notice)).unwrap();
        assert!(received.recv_timeout(Duration::from_millis(20)).is_err());
        stub.set(variable, value);
        assert_eq!(received.recv_timeout(Duration::from_secs(60)), Ok(expected));
    }
}
