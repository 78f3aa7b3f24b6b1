//! Kernels use the caller's own memory in place, and the host uses theirs.

use std::io::Write;
use std::os::fd::AsRawFd;
use std::ptr::{self, NonNull};

use anyroc_core::{ErrorKind, HostAccess, Memory, MemoryKind};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Sim, Stack};

use super::rig::{Call, Rig, word};
use super::{on_host, on_sim};

pub fn trials() -> Vec<Trial> {
    const NAME: &str = "host_memory_is_used_in_place";
    let simulated = [
        ("hsa", Stack::V5_2),
        ("hsa", Stack::V7_2),
        ("hip", Stack::V5_2),
        ("hip", Stack::V7_2),
        ("opencl", Stack::V7_2),
    ];
    let simulated =
        simulated.map(|(backend, stack)| on_sim(NAME, backend, Sim::new(stack), in_place));
    let on_the_host = ["emu", "opencl"].map(|backend| on_host(NAME, backend, in_place));
    simulated.into_iter().chain(on_the_host).collect()
}

fn in_place(backend: &str) {
    let mut rig = Rig::open(backend, 0);
    a_read_only_file(&mut rig);
    let host_buffer = rig.upload(&[0b0001], MemoryKind::Host);
    the_host_and_atomics_take_turns(&mut rig, &*host_buffer);

    // The loan starts in the middle of a page, and of a cache line.
    let mut words = [7u32, 0b0001, 7];
    let start = NonNull::from(&mut words[1]).cast();
    // SAFETY: the word outlives the loan, and is used only while it is mapped.
    match unsafe { rig.device.register(start, 4, HostAccess::ReadWrite) } {
        Err(refusal) if backend == "hip" => assert_eq!(refusal.kind(), ErrorKind::Unsupported),
        loan => {
            let mapped = the_host_and_atomics_take_turns(&mut rig, &*loan.unwrap());
            assert_eq!((mapped, &words[..]), (start, &[7, 0b1111, 7][..]));
        }
    }
}

/// `memory` holds the word 1. Returns where the host saw it.
fn the_host_and_atomics_take_turns(rig: &mut Rig, memory: &dyn Memory) -> NonNull<u8> {
    let (zero, at) = (rig.upload(&[0], MemoryKind::Device), word(memory, 0));
    // SAFETY: everything touches that word, and the host only between the map's end and the unmap.
    unsafe {
        let [second, fourth] = [0b0010, 0b1000].map(|bits| Call::new(at, word(&*zero, 0), bits));
        rig.queue.launch(&second.of(&*rig.mark)).unwrap();
        let mapped = rig.queue.map(at, 4, HostAccess::ReadWrite).unwrap();
        rig.finish();
        assert_eq!(mapped.cast::<u32>().replace(0b0111), 0b0011);
        rig.queue.unmap(memory, mapped).unwrap();
        rig.queue.launch(&fourth.of(&*rig.mark)).unwrap();
        assert_eq!(rig.download(memory, 1), [0b1111]);
        mapped
    }
}

fn a_read_only_file(rig: &mut Rig) {
    const SIZE: usize = 3 * 4096;
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytemuck::cast_slice(&[10u32; SIZE / 4]))
        .unwrap();
    let (protection, sharing) = (libc::PROT_READ, libc::MAP_SHARED);
    let sum = rig.upload(&[0, 0], MemoryKind::Device);
    // SAFETY: the mapping outlives the loans, and work only reads it.
    unsafe {
        let mapping = libc::mmap(
            ptr::null_mut(),
            SIZE,
            protection,
            sharing,
            file.as_raw_fd(),
            0,
        );
        assert_ne!(mapping, libc::MAP_FAILED);
        let start = NonNull::new(mapping.cast()).unwrap();
        let register = || {
            rig.device
                .register(start, SIZE, HostAccess::ReadOnly)
                .unwrap()
        };
        // The end of one loan leaves another of the same bytes alone.
        let (earlier, loan) = (register(), register());
        drop(earlier);
        let call = Call::new(word(&*sum, 0), word(&*loan, 0), 0);
        rig.queue.launch(&call.of(&*rig.advance)).unwrap();
        rig.queue
            .copy(word(&*sum, 1), word(&*loan, SIZE / 4 - 1), 4)
            .unwrap();
        assert_eq!(rig.download(&*sum, 2), [30, 10]);
        assert_eq!(rig.download(&*loan, 2), [10, 10]);
        drop(loan);
        libc::munmap(mapping, SIZE);
    }
}
