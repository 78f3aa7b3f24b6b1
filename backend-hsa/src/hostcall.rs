//! The thread that answers the hostcalls of a device's kernels: HIP's `printf` and `assert`.

use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyroc_core::{Error, ErrorKind, Result};
use anyroc_support::lock;
use anyroc_support::printf::Hostcall;

use crate::gpu::Gpu;
use crate::host::host_pointer;
use crate::memory::Block;
use crate::signal::RawSignal;

/// A lost interrupt would hang a kernel, so the thread also looks of its own accord, as HIP's does.
const LONGEST_SLEEP: Duration = Duration::from_millis(20);

/// Starts with the first kernel that declares a hostcall buffer, and stops on drop.
#[derive(Default)]
pub struct LazyListener(Mutex<Option<(Arc<Listener>, JoinHandle<()>)>>);

struct Listener {
    server: Hostcall,
    buffer: Block,
    doorbell: RawSignal,
    stopping: AtomicBool,
}

impl LazyListener {
    /// The address of the buffer, which all queues share. It is null where atomics do not reach the
    /// host: a kernel that only declares it then runs, and one that prints faults instead of hanging.
    pub fn buffer(&self, gpu: &'static Gpu) -> Result<u64> {
        if !gpu.agent.has_host_atomics {
            return Ok(0);
        }
        let mut running = lock(&self.0);
        let (listener, _) = match &mut *running {
            Some(running) => running,
            none => none.insert(Listener::start(gpu)?),
        };
        Ok(listener.buffer.address())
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
        let waves = (gpu.agent.info.compute_units * gpu.agent.limits.waves_per_unit) as usize;
        let (buffer, doorbell) = (
            Block::coherent(gpu, Hostcall::size(waves))?,
            RawSignal::new(&gpu.signals)?,
        );
        let host =
            NonNull::new(host_pointer(buffer.address())).expect("ROCr allocates nothing at null");
        // SAFETY: the block has that size and is mapped pages. It is dropped after the server.
        let server = unsafe { Hostcall::new(host, buffer.address(), waves, Some(doorbell.handle)) };
        let listener = Arc::new(Self {
            server,
            buffer,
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
                .serve_noting(&mut |text| gpu.health.note_last_words(text));
            self.doorbell.sleep_while(rung, LONGEST_SLEEP);
        }
    }
}
