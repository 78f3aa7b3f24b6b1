//! Ctrl-C while the emulator runs a kernel, which can then say where its waves are.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyroc::Device;
use signal_hook::consts::SIGINT;
use signal_hook::{flag, low_level};

use crate::output::diagnose;

const POLL: Duration = Duration::from_millis(20);
const LONG_RUN: Duration = Duration::from_secs(15);

/// Runs `work`, which waits for `device`. After Ctrl-C it prints the error that this gives `work`,
/// and ends the process as the signal would have. A second Ctrl-C ends it at once.
pub fn interruptible<T>(
    device: &Device,
    work: impl FnOnce() -> anyroc::Result<T>,
) -> io::Result<anyroc::Result<T>> {
    if device.backend() != "emu" {
        return Ok(work());
    }
    let is_raised = Arc::new(AtomicBool::new(false));
    flag::register_conditional_default(SIGINT, is_raised.clone())?;
    flag::register(SIGINT, is_raised.clone())?;
    let (running, ended) = mpsc::channel::<()>();
    let outcome = thread::scope(|scope| {
        let (is_raised, mut start) = (&is_raised, Some(Instant::now()));
        scope.spawn(move || {
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if is_raised.load(SeqCst) {
                    device.interrupt();
                } else if start.take_if(|start| start.elapsed() > LONG_RUN).is_some()
                    && io::IsTerminal::is_terminal(&io::stderr())
                {
                    diagnose("note: the kernel is still running; Ctrl-C shows where its waves are");
                }
            }
        });
        let _running = running;
        work()
    });
    // From here on, the first Ctrl-C ends the process.
    if is_raised.swap(true, SeqCst) {
        if let Err(error) = &outcome {
            diagnose(&error.to_string());
        }
        low_level::emulate_default_handler(SIGINT)?;
    }
    Ok(outcome)
}
