//! Work of other libraries, kept as a graph by stream capture.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use anyroc_core::{Captured, Error, ErrorKind, RawHandle, Result};
use anyroc_support::lock;

use crate::context::Context;
use crate::graph::Graph;
use crate::room;
use crate::stream::Stream;
use crate::sys::{self, Handle};

/// The streams on which a device captures. They last as long as the device, because a library goes
/// on naming its last stream after the capture.
#[derive(Default)]
pub struct CaptureStreams(Mutex<Vec<Stream>>);

/// The lock is there because neither library lets two threads use one graph at once.
#[derive(Clone)]
pub struct HipCaptured(pub Arc<Mutex<Graph>>);

impl Captured for HipCaptured {}

impl CaptureStreams {
    /// # Safety
    /// The terms of [`Device::capture`](anyroc_core::Device::capture).
    pub unsafe fn capture(
        &self,
        context: Context,
        submit: &mut dyn FnMut(RawHandle),
    ) -> Result<HipCaptured> {
        if context.api.quirks.capture_misses_launches {
            return Err(Error::unsupported("stream capture, which needs ROCm 5.6"));
        }
        context.require_room(room::FOR_ONE_CALL)?;
        let idle = lock(&self.0).pop();
        let stream = idle.map_or_else(|| Stream::create(context), Ok)?;
        // SAFETY: the stream is ours. The other modes would forbid other threads to allocate.
        context.call("start a capture", |hip| unsafe {
            (hip.hipStreamBeginCapture)(stream.handle, sys::CAPTURE_RELAXED)
        })?;
        let submitted = catch_unwind(AssertUnwindSafe(|| submit(stream.raw())));
        let graph = end_capture(&stream);
        // A stream whose capture has failed may refuse all further work.
        if graph.is_ok() {
            lock(&self.0).push(stream);
        }
        match submitted {
            Ok(()) => Ok(HipCaptured(Arc::new(Mutex::new(graph?)))),
            Err(panic) => resume_unwind(panic),
        }
    }
}

fn end_capture(stream: &Stream) -> Result<Graph> {
    let (context, mut graph) = (stream.context, Handle::NULL);
    // SAFETY: the stream is capturing, and the call writes one handle.
    let status =
        context.status(|hip| unsafe { (hip.hipStreamEndCapture)(stream.handle, &mut graph) })?;
    if status != sys::SUCCESS || graph == Handle::NULL {
        let action =
            "capture this work, which may neither wait for its stream nor leave work on another";
        return Err(context
            .api
            .error(status, ErrorKind::InvalidArgument, action));
    }
    // SAFETY: the graph is ours.
    unsafe { Graph::adopt(context, graph) }
}

impl HipCaptured {
    /// # Safety
    /// The terms of [`Queue::run_captured`](anyroc_core::Queue::run_captured), and the stream is alive.
    pub unsafe fn launch(&self, stream: Handle) -> Result<()> {
        // SAFETY: the caller's terms.
        unsafe { lock(&self.0).launch(stream) }
    }
}
