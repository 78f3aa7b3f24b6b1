//! Prints the driver's messages, and ends the process after a violation.

use std::fmt::Arguments;
use std::fs::File;
use std::io::{self, Write};

use crate::settings;

/// The exit status of a run that broke a rule. `scripts/sim` uses the same.
const VIOLATION_STATUS: i32 = 70;

/// Reports a broken rule and ends the process.
macro_rules! violation {
    ($($message:tt)*) => { $crate::report::fail(format_args!("violation: {}", format_args!($($message)*))) };
}
pub(crate) use violation;

pub fn note(message: Arguments) {
    // One write, so that the line stays whole among those of other threads.
    let _ = io::stderr().write_all(format!("anyroc-sim: {message}\n").as_bytes());
}

/// Ends the process, and leaves a mark that fails the run even if the process's parent does not.
pub fn fail(message: Arguments) -> ! {
    note(message);
    if let Some(folder) = settings::folder() {
        let _ = File::create(folder.join("failed"));
    }
    // SAFETY: always safe. Exit handlers are skipped because ROCm's would wait for the device.
    unsafe { libc::_exit(VIOLATION_STATUS) }
}
