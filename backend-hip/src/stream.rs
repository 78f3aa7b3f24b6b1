//! A stream and its spare events. HIP's events point into their stream, so they keep it alive.

use std::sync::{Mutex, MutexGuard};

use anyroc_core::{Ownership, RawHandle, Result};
use anyroc_support::lock;

use crate::context::Context;
use crate::room;
use crate::sys::{self, Handle, Platform};

/// The most spare events that a stream keeps of each kind, timed and untimed.
const MAX_SPARE_EVENTS: usize = 256;

pub struct Stream {
    pub context: Context,
    pub handle: Handle,
    ownership: Ownership,
    /// The untimed spare events, and then the timed ones. An event that is still pending can be
    /// recorded again, because waits that were already enqueued keep referring to its earlier
    /// recording.
    spare_events: [Mutex<Vec<Handle>>; 2],
}

impl Stream {
    pub fn create(context: Context) -> Result<Self> {
        let room = context.require_room(room::FOR_ONE_CALL);
        room.map_err(|error| error.context("cannot create a stream"))?;
        let mut handle = Handle::NULL;
        // SAFETY: it writes one handle.
        context.call("create a stream", |hip| unsafe {
            (hip.hipStreamCreateWithFlags)(&mut handle, sys::STREAM_NON_BLOCKING)
        })?;
        Ok(Self::wrap(context, handle, Ownership::Owned))
    }

    pub fn wrap(context: Context, handle: Handle, ownership: Ownership) -> Self {
        Self {
            context,
            handle,
            ownership,
            spare_events: Default::default(),
        }
    }

    pub fn raw(&self) -> RawHandle {
        match self.context.api.platform {
            Platform::Amd(..) => RawHandle::HipStream(self.handle.0),
            Platform::Nvidia(_) => RawHandle::CudaStream(self.handle.0),
        }
    }

    /// Waits for all its work. `action` completes "cannot ..." in the error.
    pub fn wait(&self, action: &str) -> Result<()> {
        // SAFETY: the stream is alive.
        self.context.call(action, |hip| unsafe {
            (hip.hipStreamSynchronize)(self.handle)
        })
    }

    pub fn take_event(&self, timed: bool) -> Result<Handle> {
        if let Some(event) = self.spares(timed).pop() {
            return Ok(event);
        }
        let mut event = Handle::NULL;
        let flags = if timed { 0 } else { sys::EVENT_DISABLE_TIMING };
        // SAFETY: it writes one handle.
        self.context.call("create an event", |hip| unsafe {
            (hip.hipEventCreateWithFlags)(&mut event, flags)
        })?;
        Ok(event)
    }

    /// # Safety
    /// `event` came from [`take_event`](Self::take_event) with the same `timed`, and is used no more.
    pub unsafe fn return_event(&self, event: Handle, timed: bool) {
        let mut spares = self.spares(timed);
        if spares.len() < MAX_SPARE_EVENTS {
            return spares.push(event);
        }
        drop(spares);
        // SAFETY: the caller gives it up; both libraries let a pending event be destroyed.
        self.context
            .release(|hip| unsafe { (hip.hipEventDestroy)(event) });
    }

    /// Waits until the hardware queue is past all packets of this stream. ROCm 7.2 follows a staged
    /// copy with a barrier packet that nothing waits for, and destroys its signal with the stream.
    /// Waiting for the stream does not cover that packet, but waiting for a timed event does.
    fn drain_hardware_queue(&self) {
        let Ok(event) = self.take_event(true) else {
            return;
        };
        // SAFETY: both handles are alive, and this is the event's last use.
        unsafe {
            self.context
                .release(|hip| (hip.hipEventRecord)(event, self.handle));
            self.context.release(|hip| (hip.hipEventSynchronize)(event));
            self.return_event(event, true);
        }
    }

    fn spares(&self, timed: bool) -> MutexGuard<'_, Vec<Handle>> {
        lock(&self.spare_events[usize::from(timed)])
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let quirks = &self.context.api.quirks;
        if self.ownership == Ownership::Owned && quirks.frees_busy_signal_with_stream {
            self.drain_hardware_queue();
        }
        for timed in [false, true] {
            for &event in self.spares(timed).iter() {
                // SAFETY: a spare event has no other user.
                self.context
                    .release(|hip| unsafe { (hip.hipEventDestroy)(event) });
            }
        }
        if self.ownership == Ownership::Owned {
            // SAFETY: it is ours, and its queue and events are gone.
            self.context
                .release(|hip| unsafe { (hip.hipStreamDestroy)(self.handle) });
        }
    }
}
