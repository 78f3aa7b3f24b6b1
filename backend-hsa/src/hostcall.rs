//! The thread that answers the hostcalls of a device's kernels: HIP's `printf`, `assert` and `malloc`.

use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyroc_core::{Error, ErrorKind, Result};
use anyroc_support::printf::Hostcall;
use anyroc_support::{HEAP_TABLE_SIZE, Heap, lock};

use crate::gpu::Gpu;
use crate::host::host_pointer;
use crate::memory::Block;
use crate::signal::RawSignal;

/// A lost interrupt would leave a kernel waiting, so the thread also looks for requests this often,
/// as HIP's does.
const LONGEST_SLEEP: Duration = Duration::from_millis(20);

/// The thread and its buffer. They start with the first kernel that declares a hostcall buffer, and
/// stop when this is dropped.
#[derive(Default)]
pub struct LazyListener(Mutex<Option<(Arc<Listener>, JoinHandle<()>)>>);

struct Listener {
    server: Hostcall,
    buffer: Block,
    heap: Heap,
    heap_table: Block,
    doorbell: RawSignal,
    stopping: AtomicBool,
}

/// The addresses that a kernel needs to call the host. All of a device's queues share them.
#[derive(Clone, Copy, Default)]
pub struct HostServices {
    pub hostcall_buffer: u64,
    pub heap_table: u64,
}

impl LazyListener {
    /// The addresses are null where atomics do not reach the host: a kernel that only declares
    /// them then runs, and one that prints faults instead of hanging.
    pub fn services(&self, gpu: &'static Gpu) -> Result<HostServices> {
        if !gpu.agent.has_host_atomics {
            return Ok(HostServices::default());
        }
        let mut running = lock(&self.0);
        let (listener, _) = match &mut *running {
            Some(running) => running,
            none => none.insert(Listener::start(gpu)?),
        };
        Ok(HostServices {
            hostcall_buffer: listener.buffer.address(),
            heap_table: listener.heap_table.address(),
        })
    }
}

impl Drop for LazyListener {
    fn drop(&mut self) {
        if let Some((listener, thread)) = lock(&self.0).take() {
            listener.stopping.store(true, SeqCst);
            listener.doorbell.increment();
            let _ = thread.join();
        }
    }
}

impl Listener {
    fn start(gpu: &'static Gpu) -> Result<(Arc<Self>, JoinHandle<()>)> {
        // A wave does not check that it got a packet, so there is one for each that the GPU can hold.
        let waves = gpu.agent.limits.waves as usize;
        let (buffer, doorbell) = (
            Block::coherent(gpu, Hostcall::size(waves))?,
            RawSignal::new(&gpu.signals)?,
        );
        let host =
            NonNull::new(host_pointer(buffer.address())).expect("ROCr allocates nothing at null");
        // SAFETY: the block has that size and is mapped pages. It is dropped after the server.
        let server = unsafe { Hostcall::new(host, buffer.address(), waves, Some(doorbell.handle)) };
        let heap_table = Block::on_host(gpu, HEAP_TABLE_SIZE)?;
        // SAFETY: the block is new host memory of that size.
        unsafe { host_pointer(heap_table.address()).write_bytes(0, HEAP_TABLE_SIZE) };
        let heap = Heap::new(move |size| {
            let block = Block::on_device(gpu, size.try_into().ok()?).ok()?;
            Some((block.address(), Box::new(block)))
        });
        let listener = Arc::new(Self {
            server,
            buffer,
            heap,
            heap_table,
            doorbell,
            stopping: AtomicBool::new(false),
        });
        let shared = listener.clone();
        let thread = thread::Builder::new()
            .name("anyroc-hostcall".into())
            .spawn(move || shared.listen(gpu));
        let thread = thread.map_err(|error| {
            Error::new(
                ErrorKind::OutOfMemory,
                format!("cannot start a thread for printf: {error}"),
            )
        })?;
        Ok((listener, thread))
    }

    fn listen(&self, gpu: &Gpu) {
        loop {
            let rung = self.doorbell.value();
            if self.stopping.load(SeqCst) {
                return;
            }
            self.server
                .serve(&self.heap, &mut |text| gpu.health.note_last_words(text));
            self.doorbell.sleep_while(rung, LONGEST_SLEEP);
        }
    }
}
