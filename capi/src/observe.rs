//! The text that kernels print, and traces.

use std::ffi::{c_char, c_void};
use std::fs::File;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyroc::{Error, PrintStream, Trace};

use self::anyroc_print_stream::*;
use crate::boundary::{self, NewHandle, Out, UserData, borrow, call, refuse, release, text};
use crate::event::anyroc_event;
use crate::status::anyroc_status;

/// The stream for which a kernel's text is meant.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum anyroc_print_stream {
    /// The text of printf.
    ANYROC_PRINT_STDOUT,
    /// The message of a failed assert, or a line that says which text was lost and why.
    ANYROC_PRINT_STDERR,
}

/// Given `size` bytes that a kernel has printed. They do not end in a NUL, need not be whole lines,
/// and are valid until it returns. It may be called on any thread and on several at once. It must
/// neither call anyroc nor wait for a thread that does.
pub type anyroc_printf_callback = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        stream: anyroc_print_stream,
        text: *const c_char,
        size: usize,
    ),
>;

/// A profile that Perfetto and chrome://tracing open. It records every thread's calls into anyroc.
pub struct anyroc_trace(Mutex<Option<Trace>>);

impl anyroc_trace {
    fn lock(&self) -> MutexGuard<'_, Option<Trace>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn finished() -> Error {
    refuse("`trace` has already been finished")
}

/// Sends what kernels print to `sink`, for the whole process. A kernel's text has arrived by the time
/// that a wait for it returns. `sink` may be NULL, which sends the text to standard output again.
/// Replace a sink whose data you want to free only when no kernel is running.
///
/// NVIDIA's driver prints by itself, and so does HIP for HIP C++ kernels on the backend "hip".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_set_printf_sink(
    sink: anyroc_printf_callback,
    user_data: *mut c_void,
) -> anyroc_status {
    let user_data = UserData::new(user_data);
    call(|| {
        match sink {
            None => anyroc::reset_printf_sink(),
            Some(sink) => anyroc::set_printf_sink(move |stream, text| {
                let stream = match stream {
                    PrintStream::Stdout => ANYROC_PRINT_STDOUT,
                    _ => ANYROC_PRINT_STDERR,
                };
                sink(user_data.get(), stream, text.as_ptr().cast(), text.len());
            }),
        }
        Ok(())
    })
}

/// Starts to record a trace. Only one can run at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_trace_start(trace: *mut *mut anyroc_trace) -> anyroc_status {
    call(|| NewHandle::at(trace, "trace")?.give(anyroc_trace(Mutex::new(Some(Trace::start()?)))))
}

/// Releases a trace. One that has not been finished is discarded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_trace_release(trace: *mut anyroc_trace) -> anyroc_status {
    release(trace, "trace")
}

/// Waits for two timestamps, and shows the time between them under `name` on the track of their queue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_trace_add_device_time(
    trace: *mut anyroc_trace,
    name: *const c_char,
    start: *const anyroc_event,
    end: *const anyroc_event,
) -> anyroc_status {
    call(|| {
        let (trace, name) = (borrow(trace, "trace")?, text(name, "name")?);
        let (start, end) = (&borrow(start, "start")?.0, &borrow(end, "end")?.0);
        (trace.lock().as_ref().ok_or_else(finished)?).add_device_time(name, start, end)
    })
}

/// Stops recording, and writes the trace to a file as JSON. If the file cannot be created, the trace
/// goes on. A trace keeps its first 500,000 slices, and `left_out` says how many more there were.
/// `left_out` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_trace_finish(
    trace: *mut anyroc_trace,
    path: *const c_char,
    left_out: *mut u64,
) -> anyroc_status {
    call(|| {
        let (trace, path) = (borrow(trace, "trace")?, boundary::path(path, "path")?);
        let mut running = trace.lock();
        running.as_ref().ok_or_else(finished)?;
        let file = File::create(path).map_err(|cause| Error::file("create", path, cause))?;
        let count = running.take().ok_or_else(finished)?.finish(file)?;
        Out::optional(left_out).map_or(Ok(()), |out| out.give(count))
    })
}
