//! Serves `printf`, `assert` and `malloc` for kernels on AMD's driver.
//!
//! The driver has no service for HIP's kernels, and its own `printf` drops text in silence. So
//! [`metadata`] makes the hidden arguments for these services visible, and we pass our own buffers.
//! Such a launch waits for its kernel, and answers its requests meanwhile.

use std::thread;
use std::time::{Duration, Instant};

use anyroc_code_object::{CodeObject, HiddenKind, KernelInfo};
use anyroc_core::{Event, Result};
use anyroc_support::printf::{Formats, HostMemory, Hostcall, PrintfBuffer};
use anyroc_support::{HEAP_TABLE_SIZE, Heap, amdgpu, lock};

use super::shared_memory::{self, SharedMemory};
use super::{faults, metadata};
use crate::context::Context;
use crate::event::OclEvent;

/// Requests come in bursts, so for this long after one we look for the next without sleeping.
const BURST: Duration = Duration::from_millis(1);
const PAUSE: Duration = Duration::from_micros(100);

/// What one kernel needs from the host.
pub(crate) struct Services {
    context: &'static Context,
    /// The hidden arguments that we pass after the visible ones.
    arguments: Vec<HiddenKind>,
    formats: Option<Formats>,
    server: Option<&'static Server>,
}

/// What all kernels of a device share for their hostcalls. Like the context, it is never freed.
pub(crate) struct Server {
    hostcall: Hostcall,
    address: u64,
    heap: Heap,
    heap_table: SharedMemory,
}

impl Services {
    /// Returns `None` for a kernel that needs nothing.
    pub(crate) fn of(
        context: &'static Context,
        object: &CodeObject,
        kernel: &KernelInfo,
    ) -> Result<Option<Self>> {
        let arguments = metadata::passed_by_us(object, kernel);
        if arguments.is_empty() {
            return Ok(None);
        }
        let mut server = None;
        if arguments.contains(&HiddenKind::HostcallBuffer) {
            amdgpu::check_hostcall_protocol(object, kernel)?;
            server = Some(Server::of(context)?);
        }
        let prints = arguments.contains(&HiddenKind::PrintfBuffer);
        Ok(Some(Self {
            context,
            arguments,
            formats: prints.then(|| Formats::of(object)).flatten(),
            server,
        }))
    }

    /// Runs the kernel to its end. `start` launches it with these further arguments, and returns an
    /// event that follows it.
    ///
    /// # Safety
    /// `buffer` is used by this function alone. If `start` fails, no kernel is left running with it.
    pub(crate) unsafe fn run(
        &self,
        buffer: &mut PrintfBuffer,
        start: impl FnOnce(&[u64]) -> Result<OclEvent>,
    ) -> Result<()> {
        let run = |printf_buffer| {
            let value = |kind: &HiddenKind| match (kind, self.server) {
                (HiddenKind::HostcallBuffer, Some(server)) => server.address,
                (HiddenKind::Heap, Some(server)) => server.heap_table.address(),
                _ => printf_buffer,
            };
            let end = start(&Vec::from_iter(self.arguments.iter().map(value)))?;
            match self.server {
                Some(server) => server.serve_until(&end),
                None => end.wait(),
            }
        };
        let Some(formats) = &self.formats else {
            return run(0);
        };
        let allocate = |size| {
            let memory = SharedMemory::on_host(self.context, size)?;
            Ok(HostMemory {
                host: memory.start,
                address: memory.address(),
                owner: Box::new(memory),
            })
        };
        // SAFETY: `run` waits for each kernel that gets the buffer.
        let outcome =
            unsafe { buffer.print_after(formats, allocate, run, faults::note_last_words) };
        self.context.check_for_hidden_fault().and(outcome)
    }
}

impl Server {
    fn of(context: &'static Context) -> Result<&'static Self> {
        match &mut *lock(&context.hostcall_server) {
            Some(server) => Ok(server),
            none => Ok(none.insert(Box::leak(Box::new(Self::new(context)?)))),
        }
    }

    fn new(context: &'static Context) -> Result<Self> {
        /// On RDNA, what OpenCL calls a compute unit is a pair of them, with up to 80 waves.
        const MOST_WAVES_PER_UNIT: usize = 80;
        if shared_memory::lacks_host_atomics(context) {
            return Err(amdgpu::no_host_atomics());
        }
        let heap_table = SharedMemory::on_host(context, HEAP_TABLE_SIZE)?;
        // A wave does not check that it got a packet, so there is one for each that the GPU can hold.
        let waves = context.info.compute_units as usize * MOST_WAVES_PER_UNIT;
        let (host, address) = shared_memory::leak_coherent(Hostcall::size(waves))?;
        // SAFETY: both blocks are new and of these sizes, and the second is never freed.
        let hostcall = unsafe {
            heap_table.start.write_bytes(0, HEAP_TABLE_SIZE);
            Hostcall::new(host, address, waves, None).without_interrupts()
        };
        let heap = Heap::new(move |size| {
            let block = SharedMemory::on_device(context, size.try_into().ok()?).ok()?;
            Some((block.address(), Box::new(block)))
        });
        Ok(Self {
            hostcall,
            address,
            heap,
            heap_table,
        })
    }

    fn serve_until(&self, end: &OclEvent) -> Result<()> {
        let mut last_request = Instant::now();
        while !end.is_done()? {
            if self
                .hostcall
                .serve(&self.heap, &mut faults::note_last_words)
            {
                last_request = Instant::now();
            } else if last_request.elapsed() < BURST {
                thread::yield_now();
            } else {
                thread::sleep(PAUSE);
            }
        }
        Ok(())
    }
}
