//! Prints the driver's messages, and leaves marks in the run's folder for `anyroc sim` to read.

use std::fmt::Arguments;
use std::fs::File;
use std::io::{self, Write};

use crate::settings;

// `anyroc sim` ends with the same statuses.
const VIOLATION_STATUS: i32 = 70;
const REFUSAL_STATUS: i32 = 2;

/// Reports a broken rule and ends the process.
macro_rules! violation {
    ($($message:tt)*) => { $crate::report::fail(format_args!("violation: {}", format_args!($($message)*))) };
}
pub(crate) use violation;

pub fn note(message: Arguments) {
    // One write, so that the line stays whole among those of other threads.
    let _ = io::stderr().write_all(format!("anyroc-sim: {message}\n").as_bytes());
}

/// Returns whether this is the first time that a process of the run has left this mark.
pub fn mark(name: &str) -> bool {
    settings::folder().is_some_and(|folder| File::create_new(folder.join(name)).is_ok())
}

/// Ends the process, and leaves a mark that fails the run even if the process's parent does not.
pub fn fail(message: Arguments) -> ! {
    end(message, "failed", VIOLATION_STATUS)
}

/// As [`fail`], for a run that cannot work with the options that it was given.
pub fn refuse(message: Arguments) -> ! {
    end(message, "refused", REFUSAL_STATUS)
}

fn end(message: Arguments, name: &str, status: i32) -> ! {
    note(message);
    mark(name);
    // SAFETY: always safe. Exit handlers are skipped because ROCm's would wait for the device.
    unsafe { libc::_exit(status) }
}
