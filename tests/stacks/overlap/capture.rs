//! Another library's calls of HIP become a step of a recording.

use std::ffi::{c_int, c_void};

use anyroc_core::{Command, ErrorKind, MemoryKind, RawHandle};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Sim, Stack};

use super::on_sim;
use super::rig::{Call, Rig, advanced, word};

pub fn trials() -> Vec<Trial> {
    let name = "captured_work_keeps_its_place";
    let trial = |stack| on_sim(name, "hip", Sim::new(stack), captured_work_keeps_its_place);
    Stack::ALL.map(trial).into()
}

fn hip_stream(handle: RawHandle) -> *mut c_void {
    let RawHandle::HipStream(stream) = handle else {
        panic!("{handle:?} is no stream of HIP");
    };
    stream
}

fn captured_work_keeps_its_place(backend: &str) {
    type Copy = unsafe extern "C" fn(u64, u64, usize, c_int, *mut c_void) -> c_int;
    type Wait = unsafe extern "C" fn(*mut c_void) -> c_int;
    const ON_DEVICE: c_int = 3;
    let (mut rig, stack) = (Rig::open(backend, 0), Stack::current().unwrap());
    let memory = rig.upload(&[1, 0, 0], MemoryKind::Device);
    let (first, second) = (memory.handle(), memory.handle() + 4);
    // SAFETY: these are HIP's signatures, and all work stays inside the three words.
    unsafe {
        let hip = libloading::Library::new(stack.hip_library()).unwrap();
        let copy = hip.get::<Copy>("hipMemcpyAsync").unwrap();
        let wait = hip.get::<Wait>("hipStreamSynchronize").unwrap();
        let mut submit =
            |stream| assert_eq!(copy(second, first, 4, ON_DEVICE, hip_stream(stream)), 0);
        if stack == Stack::V5_2 {
            let refusal = rig.device.capture(&mut submit).unwrap_err();
            return assert_eq!(refusal.kind(), ErrorKind::Unsupported);
        }
        // HIP refuses the wait, and some releases then refuse the whole capture.
        let spoiled = rig
            .device
            .capture(&mut |stream| assert_ne!(wait(hip_stream(stream)), 0));
        if let Err(refusal) = spoiled {
            assert_eq!(refusal.kind(), ErrorKind::InvalidArgument, "{refusal}");
        }
        let nothing = rig.device.capture(&mut |_| ()).unwrap();
        let work = rig.device.capture(&mut submit).unwrap();
        assert_eq!(rig.download(&*memory, 3), [1, 0, 0]);

        let calls = [(0, 0), (2, 1)]
            .map(|(to, from)| Call::new(word(&*memory, to), word(&*memory, from), 1));
        let commands = [
            Command::Launch(calls[0].of(&*rig.advance)),
            Command::Captured(&*work),
            Command::Captured(&*nothing),
            Command::Launch(calls[1].of(&*rig.advance)),
        ];
        let after = [vec![], vec![0], vec![], vec![1]];
        let mut graph = rig.device.record_graph(&commands, &after).unwrap().unwrap();
        let mut words = [1, 0, 0];
        for _ in 0..2 {
            rig.queue.replay(&mut *graph).unwrap();
            let first = advanced(words[0], words[0], 1);
            words = [first, first, advanced(words[2], first, 1)];
        }
        assert_eq!(rig.download(&*memory, 3), words);

        rig.queue
            .fill(word(&*memory, 0), 4, &7u32.to_ne_bytes())
            .unwrap();
        rig.queue.run_captured(&*work).unwrap();
        assert_eq!(rig.download(&*memory, 2), [7, 7]);
    }
}
