//! Launching invocations: one or many, timed or not.

use std::borrow::Cow;
use std::time::Duration;

use super::catalog::Found;
use super::describe::Description;
use super::{Invocation, Library};
use crate::launch::Packed;
use crate::{Arguments, Event, Grid, Kernel, Queue, Result, invalid_argument};

/// The [timestamps](crate::Queue::timestamp) before and after some launches.
#[derive(Clone, Debug)]
pub struct Timing {
    start: Event,
    end: Event,
}

impl Timing {
    /// Waits for the launches, and gives the device's time from their start to their end.
    pub fn elapsed(&self) -> Result<Duration> {
        self.end.elapsed_since(&self.start)
    }

    /// The timestamp before them.
    pub fn start(&self) -> &Event {
        &self.start
    }

    /// The timestamp after them.
    pub fn end(&self) -> &Event {
        &self.end
    }
}

/// An invocation that has passed every check.
struct Checked<'a>(&'a Invocation, Cow<'a, Found>);

/// Inlined side by side, two loops over arguments run short of registers, and both are slower.
#[inline(never)]
unsafe fn launch_apart(
    queue: &Queue,
    kernel: &Kernel,
    grid: Grid,
    args: impl Arguments,
) -> Result<()> {
    // SAFETY: the caller vouches for the kernel.
    unsafe { queue.launch(kernel, grid, args) }
}

impl Library {
    /// Finds the kernel, checks the launch and starts it. Once the invocation has its kernel, this
    /// makes no heap allocation outside debug mode and dry runs.
    ///
    /// # Safety
    /// As for [`Queue::launch`](crate::Queue::launch).
    pub unsafe fn launch(&self, invocation: &Invocation) -> Result<()> {
        // SAFETY: the caller's terms are the same.
        unsafe { self.start(invocation, &*invocation.resolve(&self.catalog)?) }
    }

    /// Checks all the invocations, and only then starts them, in order.
    ///
    /// # Safety
    /// As for [`Queue::launch`](crate::Queue::launch), for each.
    pub unsafe fn launch_all(&self, invocations: &[Invocation]) -> Result<()> {
        // SAFETY: the caller's terms are the same.
        unsafe { self.start_all(&self.check_all(invocations)?) }
    }

    /// As [`launch_all`](Self::launch_all), between two timestamps. They also span what other
    /// threads put on the queue meanwhile.
    ///
    /// # Safety
    /// As for [`launch_all`](Self::launch_all).
    pub unsafe fn launch_timed(&self, invocations: &[Invocation]) -> Result<Timing> {
        // SAFETY: the caller's terms are the same.
        unsafe { self.start_timed(&self.check_all(invocations)?) }
    }

    /// As [`launch_all`](Self::launch_all), and times each kernel. `timings` has a place for each.
    ///
    /// # Safety
    /// As for [`launch_all`](Self::launch_all).
    pub unsafe fn launch_timed_each(
        &self,
        invocations: &[Invocation],
        timings: &mut [Option<Timing>],
    ) -> Result<()> {
        if timings.len() != invocations.len() {
            let (expected, found) = (invocations.len(), timings.len());
            return Err(invalid_argument(format!(
                "expected a place for the timing of each of {expected} invocations, but got {found}"
            )));
        }
        let all = self.check_all(invocations)?;
        timings.fill(None);
        for (checked, timing) in all.chunks(1).zip(timings) {
            // SAFETY: the caller's terms are the same.
            *timing = Some(unsafe { self.start_timed(checked)? });
        }
        Ok(())
    }

    fn check_all<'a>(&self, invocations: &'a [Invocation]) -> Result<Vec<Checked<'a>>> {
        let _span = tracing::debug_span!("check", invocations = invocations.len()).entered();
        let mut scratch = Packed::default();
        let mut all = Vec::with_capacity(invocations.len());
        for (index, invocation) in invocations.iter().enumerate() {
            let found = invocation
                .resolve(&self.catalog)
                .and_then(|found| self.check(invocation, &found, &mut scratch).map(|()| found));
            all.push(Checked(
                invocation,
                found.map_err(|error| error.context(format_args!("invocation {index}")))?,
            ));
        }
        Ok(all)
    }

    fn check(&self, invocation: &Invocation, found: &Found, packed: &mut Packed) -> Result<()> {
        let arguments = invocation.arguments(found);
        let signature = found.kernel.signature();
        packed.fill(signature, self.queue.device(), &invocation.grid, &arguments)?;
        packed
            .launch(signature)
            .map_or(Ok(()), |launch| signature.backend.check(&launch))
    }

    unsafe fn start_timed(&self, all: &[Checked<'_>]) -> Result<Timing> {
        let start = self.queue.timestamp()?;
        // SAFETY: the caller vouches for the kernels.
        unsafe { self.start_all(all)? };
        Ok(Timing {
            start,
            end: self.queue.timestamp()?,
        })
    }

    unsafe fn start_all(&self, all: &[Checked<'_>]) -> Result<()> {
        // SAFETY: the caller vouches for the kernels.
        all.iter()
            .try_for_each(|Checked(invocation, found)| unsafe { self.start(invocation, found) })
    }

    /// The only place that launches.
    #[inline]
    unsafe fn start(&self, invocation: &Invocation, found: &Found) -> Result<()> {
        if self.dry_run || self.debug.is_some() {
            self.rehearse(invocation, found)?;
        }
        if self.dry_run {
            return Ok(());
        }
        let (kernel, grid) = (&found.kernel, invocation.grid);
        // SAFETY: the caller vouches for the kernel.
        unsafe {
            match invocation.plain_arguments(found) {
                Some(list) => launch_apart(&self.queue, kernel, grid, list),
                None => launch_apart(&self.queue, kernel, grid, invocation.arguments(found)),
            }
        }
    }

    #[cold]
    fn rehearse(&self, invocation: &Invocation, found: &Found) -> Result<()> {
        let mut packed = Packed::default();
        self.check(invocation, found, &mut packed)?;
        if let Some(sink) = &self.debug {
            let launch = packed.launch(found.kernel.signature());
            sink(
                &Description {
                    library: self,
                    invocation,
                    found,
                    launch,
                }
                .to_string(),
            );
        }
        Ok(())
    }
}
