//! Gives copies to ROCr, which runs them outside the queues, on a DMA engine or with a kernel of its own.

use std::collections::VecDeque;
use std::ptr;
use std::sync::Mutex;

use anyroc_core::Result;
use anyroc_support::{doublings, lock};

use crate::gpu::Gpu;
use crate::memory::{Block, Place};
use crate::signal::Signal;
use crate::status::call;
use crate::sys;

/// ROCr's queue for copy kernels holds 32 copies. When it is full ROCr spins, even after a fault.
const MOST_COPIES_IN_FLIGHT: usize = 28;

/// The copies that ROCr has been given for one GPU, by all queues.
#[derive(Default)]
pub struct Engines {
    /// Each copy's completion signal, and the signal that it waits for.
    in_flight: Mutex<VecDeque<(Signal, Option<Signal>)>>,
    are_set_up: Mutex<bool>,
}

impl Engines {
    /// Makes one copy in each direction, unless that has been done. ROCr sets up an engine on its first
    /// use, and a build with assertions aborts if there is no memory for that, which is likelier the
    /// longer a program has run.
    pub fn set_up(gpu: &'static Gpu) -> Result<()> {
        const SIZE: usize = 64;
        let mut are_set_up = lock(&gpu.engines.are_set_up);
        if *are_set_up {
            return Ok(());
        }
        gpu.require_room(0)?;
        let (host, device) = (Block::coherent(gpu, SIZE)?, Block::on_device(gpu, SIZE)?);
        let on_host = Place::on_host(host.address());
        let on_device = Place::on_device(device.address());
        for (to, from) in [(on_device, on_host), (on_host, on_device)] {
            // SAFETY: both blocks have this size, and they are not freed after a wait that fails.
            unsafe { CopyJob::linear(gpu, to, from, SIZE).start_alone() }?.wait()?;
        }
        *are_set_up = true;
        Ok(())
    }

    fn has_room(&self) -> bool {
        let mut in_flight = lock(&self.in_flight);
        in_flight.retain(|(done, _)| !done.is_done());
        in_flight.len() < MOST_COPIES_IN_FLIGHT
    }

    /// Has `submit` start a copy from a count of dependencies, their list and a completion signal.
    /// Both signals are kept until the copy is done.
    fn start(
        &self,
        after: Option<Signal>,
        done: &Signal,
        submit: impl FnOnce(u32, *const u64, u64) -> Result<()>,
    ) -> Result<()> {
        let mut in_flight = loop {
            let mut in_flight = lock(&self.in_flight);
            in_flight.retain(|(done, _)| !done.is_done());
            if in_flight.len() < MOST_COPIES_IN_FLIGHT {
                break in_flight;
            }
            let oldest = in_flight[0].0.clone();
            drop(in_flight);
            oldest.wait()?;
        };
        let after = after.filter(|signal| !signal.is_done());
        match &after {
            Some(after) => submit(1, &after.handle(), done.handle()),
            None => submit(0, ptr::null(), done.handle()),
        }?;
        in_flight.push_back((done.clone(), after));
        Ok(())
    }
}

/// Rows at one end of a copy.
#[derive(Clone, Copy)]
pub struct Rows {
    pub start: Place,
    pub pitch: usize,
}

impl Rows {
    fn row(self, index: usize) -> Place {
        self.start.skip(index * self.pitch)
    }

    /// The rows in the form that the DMA engine takes, which is an aligned base and pitch with an
    /// offset into the row. It is `None` if they cannot be put in that form.
    fn for_engine(self, width: usize) -> Option<(sys::PitchedPointer, [u32; 3])> {
        let offset = self.start.address % 4;
        let rows = sys::PitchedPointer {
            base: self.start.address - offset,
            pitch: self.pitch,
            slice: 0,
        };
        (self.pitch.is_multiple_of(4) && offset as usize + width <= self.pitch)
            .then_some((rows, [offset as u32, 0, 0]))
    }
}

/// The agents that own the destination and the source, by which ROCr chooses the engine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Route {
    to: sys::Agent,
    from: sys::Agent,
}

/// How a job's bytes are laid out.
#[derive(Clone, Copy)]
pub enum Layout {
    Linear,
    /// The job's bytes are the first of `rows` rows.
    Rows {
        to_pitch: usize,
        from_pitch: usize,
        rows: usize,
    },
    /// The job's bytes are then repeated at the destination, until there are `total`.
    Repeated {
        total: usize,
    },
}

/// One step of a queue that ROCr carries out, as one copy or as a chain of them. Its source and its
/// destination do not overlap.
#[derive(Clone, Copy)]
pub struct CopyJob {
    /// The GPU of the queue.
    pub gpu: &'static Gpu,
    /// The GPU that owns the source. ROCr uses its engines.
    pub source_gpu: &'static Gpu,
    pub to: Place,
    pub from: Place,
    pub size: usize,
    pub layout: Layout,
}

impl CopyJob {
    pub fn linear(gpu: &'static Gpu, to: Place, from: Place, size: usize) -> Self {
        Self {
            gpu,
            source_gpu: gpu,
            to,
            from,
            size,
            layout: Layout::Linear,
        }
    }

    pub fn route(&self) -> Route {
        // Naming the GPU at both ends selects ROCr's copy kernel, which can reach host memory too.
        let agent = |gpu: &Gpu, end: Place, other: Place| {
            if end.is_on_host() && !other.is_on_host() {
                gpu.agent.cpu
            } else {
                gpu.agent.handle
            }
        };
        Route {
            to: agent(self.gpu, self.to, self.from),
            from: agent(self.source_gpu, self.from, self.to),
        }
    }

    /// Whether [`start`](Self::start) is one call of ROCr, which neither waits nor fails halfway.
    pub fn starts_at_once(&self) -> bool {
        let is_plain = matches!(self.layout, Layout::Linear) && !self.is_between_gpus();
        is_plain && self.gpu.engines.has_room()
    }

    /// Starts it at once, outside any queue, and returns its signal.
    ///
    /// # Safety
    /// Its ranges are valid until that signal is done.
    pub unsafe fn start_alone(self) -> Result<Signal> {
        let done = self.gpu.signals.take()?;
        // SAFETY: the caller's terms.
        unsafe { self.start(None, &done) }.map(|()| done)
    }

    /// Waits for `edge`, and then does as [`start`](Self::start). No caller is there to take an error,
    /// and later work must not run without the copy, so an error loses the GPU.
    ///
    /// # Safety
    /// As for [`start`](Self::start).
    pub unsafe fn start_after(self, edge: Option<Signal>, running: Option<Signal>, done: &Signal) {
        let waited = edge.map_or(Ok(()), |edge| edge.wait());
        // SAFETY: the caller's terms.
        let mut outcome = waited.and_then(|()| unsafe { self.start(running, done) });
        // If the other GPU faults meanwhile, only the host can notice that the copy will never end.
        if self.is_between_gpus() {
            outcome = outcome.and_then(|()| done.wait_while_healthy(self.source_gpu.health));
        }
        if let Err(cause) = outcome {
            self.gpu.health.lose_to_failed_copy(cause);
        }
    }

    /// Starts it behind the copy `running`. It completes `done`.
    ///
    /// # Safety
    /// Its ranges are valid until `done` is.
    pub unsafe fn start(self, running: Option<Signal>, done: &Signal) -> Result<()> {
        self.source_gpu.health.check()?;
        let Self {
            gpu,
            to,
            from,
            size,
            ..
        } = self;
        let piece = |to, from, size| Self::linear(gpu, to, from, size);
        // SAFETY: every piece lies in the caller's ranges, and a repetition reads only what lies before it.
        unsafe {
            match self.layout {
                Layout::Linear => self.start_linear(running, done),
                Layout::Repeated { total } => {
                    let repetitions = doublings(size, total, total)
                        .map(|(filled, more)| piece(to.skip(filled), to, more));
                    start_chain([self].into_iter().chain(repetitions), running, done)
                }
                Layout::Rows {
                    to_pitch,
                    from_pitch,
                    rows,
                } => {
                    let [to, from] = [(to, to_pitch), (from, from_pitch)]
                        .map(|(start, pitch)| Rows { start, pitch });
                    if self
                        .start_rectangle(to, from, rows, running.clone(), done)
                        .is_some()
                    {
                        return Ok(());
                    }
                    let pieces = (0..rows).map(|row| piece(to.row(row), from.row(row), size));
                    start_chain(pieces, running, done)
                }
            }
        }
    }

    fn is_between_gpus(&self) -> bool {
        !ptr::eq(self.gpu, self.source_gpu)
    }

    /// # Safety
    /// As for [`start`](Self::start).
    unsafe fn start_linear(self, after: Option<Signal>, done: &Signal) -> Result<()> {
        let (api, route) = (self.gpu.api, self.route());
        let (to, from, size) = (self.to.address, self.from.address, self.size);
        // SAFETY: the caller's terms, and the engines keep the signals.
        let submit = |count, list, done| unsafe {
            call!(
                api,
                hsa_amd_memory_async_copy(to, route.to, from, route.from, size, count, list, done)
            )
        };
        self.source_gpu.engines.start(after, done, submit)
    }

    /// Copies all rows with one command of the DMA engine. `None` if that cannot be done: the engine
    /// has limits on alignment and pitch, and some GPUs have none.
    ///
    /// # Safety
    /// As for [`start`](Self::start).
    unsafe fn start_rectangle(
        self,
        to: Rows,
        from: Rows,
        rows: usize,
        after: Option<Signal>,
        done: &Signal,
    ) -> Option<()> {
        let direction = match (from.start.is_on_host(), to.start.is_on_host()) {
            (true, true) => return None,
            (true, false) => sys::HOST_TO_DEVICE,
            (false, true) => sys::DEVICE_TO_HOST,
            (false, false) => sys::DEVICE_TO_DEVICE,
        };
        let (gpu, width) = (self.gpu, self.size);
        let range = [width.try_into().ok()?, rows.try_into().ok()?, 1];
        let ((to, to_offset), (from, from_offset)) =
            (to.for_engine(width)?, from.for_engine(width)?);
        // SAFETY: the caller's terms, and the engines keep the signals.
        let submit = |count, list, done| unsafe {
            call!(
                gpu.api,
                hsa_amd_memory_async_copy_rect(
                    &to,
                    &to_offset,
                    &from,
                    &from_offset,
                    &range,
                    gpu.agent.handle,
                    direction,
                    count,
                    list,
                    done
                )
            )
        };
        gpu.engines.start(after, done, submit).ok()
    }
}

/// Starts one or more linear copies, each behind the one before. The last completes `done`.
///
/// # Safety
/// As for [`CopyJob::start`], for each.
unsafe fn start_chain(
    pieces: impl Iterator<Item = CopyJob>,
    mut previous: Option<Signal>,
    done: &Signal,
) -> Result<()> {
    let mut pieces = pieces.peekable();
    while let Some(piece) = pieces.next() {
        let signal = match pieces.peek() {
            Some(_) => piece.gpu.signals.take()?,
            None => done.clone(),
        };
        // SAFETY: the caller's terms.
        unsafe { piece.start_linear(previous, &signal) }?;
        previous = Some(signal);
    }
    Ok(())
}
