//! Launching invocations: one or many, timed or not.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use anyroc_core::Result;

use super::describe::Description;
use super::handle::Library;
use super::invocation::Invocation;
use super::prepare::Ready;
use crate::launch::StackBlock;
use crate::queue::Event;

/// The [timestamps](crate::Queue::timestamp) before and after some launches.
#[derive(Clone, Debug)]
pub struct Timing {
    start: Event,
    end: Event,
}

impl Timing {
    /// Waits for the launches, and gives the device's time from their start to their end.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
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
struct Checked<'a>(&'a Invocation, Cow<'a, Arc<Ready>>);

impl Library {
    /// Finds the kernel, checks the launch and starts it. Launching the same invocation again skips
    /// the first two, and makes no heap allocation outside debug mode. A clone of it that has only been
    /// given a grid or [bound](Invocation::bind) has just those checked.
    ///
    /// # Errors
    /// Those of [`kernel`](Self::kernel) and of [`Queue::launch`](crate::Queue::launch). A reserved
    /// argument that was never bound is an [`InvalidLaunch`](crate::ErrorKind::InvalidLaunch).
    ///
    /// # Safety
    /// As for [`Queue::launch`](crate::Queue::launch).
    pub unsafe fn launch(&self, invocation: &Invocation) -> Result<()> {
        let mut stack = StackBlock::new();
        if self.debug.is_none()
            && !self.dry_run
            && let Some(relaunch) = invocation.as_relaunch(&self.catalog)
            && let Some(launch) = relaunch.pack(&mut stack)
        {
            let signature = relaunch.template.found.kernel.signature();
            // SAFETY: it was checked for the catalog's device, which is the queue's, and the caller vouches for the kernel.
            return unsafe {
                self.queue
                    .launch_checked(signature, Some(&launch), &relaunch)
            };
        }
        // SAFETY: the caller's terms are the same.
        unsafe { self.start(invocation, invocation.ready(&self.catalog)?.as_ref()) }
    }

    /// Checks all the invocations, and only then starts them, in order.
    ///
    /// # Errors
    /// Those of [`launch`](Self::launch). If an invocation fails its checks, none is started.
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
    /// # Errors
    /// Those of [`launch_all`](Self::launch_all).
    ///
    /// # Safety
    /// As for [`launch_all`](Self::launch_all).
    pub unsafe fn launch_timed(&self, invocations: &[Invocation]) -> Result<Timing> {
        // SAFETY: the caller's terms are the same.
        unsafe { self.start_timed(&self.check_all(invocations)?) }
    }

    /// As [`launch_all`](Self::launch_all), and times each kernel.
    ///
    /// # Errors
    /// Those of [`launch_all`](Self::launch_all).
    ///
    /// # Safety
    /// As for [`launch_all`](Self::launch_all).
    pub unsafe fn launch_timed_each(&self, invocations: &[Invocation]) -> Result<Vec<Timing>> {
        let all = self.check_all(invocations)?;
        // SAFETY: the caller's terms are the same.
        all.chunks(1)
            .map(|one| unsafe { self.start_timed(one) })
            .collect()
    }

    fn check_all<'a>(&self, invocations: &'a [Invocation]) -> Result<Vec<Checked<'a>>> {
        let _span = tracing::debug_span!("check", invocations = invocations.len()).entered();
        let check =
            |(index, invocation): (usize, &'a Invocation)| match invocation.ready(&self.catalog) {
                Ok(ready) => Ok(Checked(invocation, ready)),
                Err(error) => Err(error.context(format_args!("invocation {index}"))),
            };
        invocations.iter().enumerate().map(check).collect()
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
            .try_for_each(|Checked(invocation, ready)| unsafe { self.start(invocation, ready) })
    }

    #[inline]
    unsafe fn start(&self, invocation: &Invocation, ready: &Ready) -> Result<()> {
        let signature = ready.found.kernel.signature();
        if let Some(sink) = &self.debug {
            let description = Description {
                library: self,
                invocation,
                found: &ready.found,
                launch: ready.packed.launch(signature),
            };
            sink(&description.to_string());
        }
        if self.dry_run {
            return Ok(());
        }
        // SAFETY: it was checked for the catalog's device, which is the queue's, and the caller vouches for the kernel.
        unsafe {
            self.queue
                .launch_packed(signature, &ready.packed, &ready.buffers)
        }
    }
}
