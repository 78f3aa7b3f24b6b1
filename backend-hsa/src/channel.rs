//! One queue's own work in a stream that it may share with others.
//!
//! It remembers what its last piece of work was, so that it adds an edge only where one is needed,
//! and never waits for another queue's later packets.

use std::sync::Arc;

use anyroc_core::{Event, Result};
use anyroc_support::Worker;

use crate::biased_mutex::Guard;
use crate::engines::{CopyJob, Route};
use crate::gpu::Gpu;
use crate::signal::Signal;
use crate::stream::Stream;
use crate::stream_pool::Seat;

pub struct Channel {
    seat: Seat,
    /// Whether it has launched a kernel since its last edge.
    has_kernels: bool,
    last_edge: Option<Signal>,
    /// The copy for which the last edge waits, if it waits for one.
    last_copy: Option<(Signal, Route)>,
    /// Waits on the host for what the GPU must not wait for in a ring that others use.
    courier: Worker,
}

impl Channel {
    pub fn new(gpu: &'static Gpu, ring_size: u32) -> Result<Self> {
        Ok(Self {
            seat: Seat::take(gpu, ring_size)?,
            has_kernels: false,
            last_edge: None,
            last_copy: None,
            courier: Worker::new("anyroc-hsa-copy"),
        })
    }

    #[inline]
    pub fn gpu(&self) -> &'static Gpu {
        self.seat.gpu()
    }

    pub fn has_room(&self) -> bool {
        self.seat.has_room()
    }

    /// The stream, for launching kernels.
    #[inline]
    pub fn for_kernels(&mut self) -> Guard<'_, Stream> {
        self.has_kernels = true;
        self.seat.stream()
    }

    /// Appends an edge that also waits for `dependency`, and returns its signal.
    pub fn push_edge(&mut self, dependency: Option<Signal>) -> Result<Signal> {
        self.push_edge_after(|_| Ok(dependency))
    }

    /// The signal of an edge that comes after all its work so far. The last one is reused if it does.
    pub fn edge(&mut self) -> Result<Signal> {
        match &self.last_edge {
            Some(signal) if !self.has_kernels => Ok(signal.clone()),
            _ => self.push_edge(None),
        }
    }

    /// Waits until all its work so far is done and the host sees its writes.
    pub fn drain(&mut self) -> Result<()> {
        self.edge_of_work()?.map_or(Ok(()), |edge| edge.wait())
    }

    /// Runs `job` after its earlier work and before its later work, and returns the job's signal.
    ///
    /// ROCr's engines serve the whole process in order, so a copy that waited there for a kernel would
    /// hold up every other copy and every load. The courier therefore gives a copy to ROCr only once it
    /// can start, or once it follows only a running copy on the same route.
    ///
    /// # Safety
    /// The job's ranges are valid until the queue is past it.
    pub unsafe fn copy(&mut self, job: CopyJob) -> Result<Signal> {
        let (route, done) = (job.route(), self.gpu().signals.take()?);
        let (edge, running) = match &self.last_copy {
            Some((copy, its_route)) if !self.has_kernels && *its_route == route => {
                (None, Some(copy.clone()))
            }
            _ => (self.edge_of_work()?.filter(|edge| !edge.is_done()), None),
        };
        self.push_edge_after(|courier| {
            if edge.is_none() && courier.is_idle() && job.starts_at_once() {
                // SAFETY: the caller's terms.
                unsafe { job.start(running, &done) }?;
            } else {
                let done = done.clone();
                // SAFETY: as above.
                courier.run(move || unsafe { job.start_after(edge, running, &done) })?;
            }
            Ok(Some(done.clone()))
        })?;
        self.last_copy = Some((done.clone(), route));
        Ok(done)
    }

    /// Holds later work back until another device's `event` is done, or that device is lost. The GPU
    /// could wait for a signal of ROCr's by itself, but would then hang if the other GPU faulted.
    pub fn wait_for_peer(&mut self, event: Arc<dyn Event>) -> Result<()> {
        let gate = self.gpu().signals.take()?;
        let opener = gate.clone();
        let open = move || {
            let _ = event.wait();
            drop(event);
            opener.complete();
        };
        self.push_edge_after(|courier| courier.run(open).map(|()| Some(gate)))
            .map(drop)
    }

    /// As [`edge`](Self::edge), or `None` if there has been no work.
    fn edge_of_work(&mut self) -> Result<Option<Signal>> {
        let has_work = self.has_kernels || self.last_edge.is_some();
        has_work.then(|| self.edge()).transpose()
    }

    /// Appends an edge that waits for the signal which `start` returns. Nothing fails after `start`,
    /// so work that it begins is always covered.
    fn push_edge_after(
        &mut self,
        start: impl FnOnce(&Worker) -> Result<Option<Signal>>,
    ) -> Result<Signal> {
        let mut stream = self.seat.stream();
        let signal = stream.prepare_edge()?;
        stream.push_prepared_edge(signal.clone(), start(&self.courier)?);
        drop(stream);
        (self.has_kernels, self.last_copy) = (false, None);
        Ok(self.last_edge.insert(signal).clone())
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        // An error means that the GPU is lost, and then nothing is freed.
        let _ = self.drain();
    }
}
