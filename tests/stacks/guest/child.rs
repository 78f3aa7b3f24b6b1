//! Runs part of a case in a forked child. The vendors' libraries read the environment only once,
//! so each set of variables needs a process of its own.

use std::env;
use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::panic::{self, AssertUnwindSafe};
use std::process::{self, ExitStatus};

/// A status that a child cannot end with by accident.
const PASSED: i32 = 42;

/// Runs `body` in a forked child with `variables` set. The child then exits in the ordinary way,
/// which runs the vendors' destructors. Panics if it fails or hangs.
#[track_caller]
pub fn in_child<V: AsRef<OsStr> + std::fmt::Debug>(variables: &[(&str, V)], body: impl FnOnce()) {
    in_fork(&format!("with {variables:?}"), || {
        for (name, value) in variables {
            // SAFETY: the child has only this thread.
            unsafe { env::set_var(name, value) };
        }
        body();
    });
}

/// As [`in_child`], without changing the environment. `what` names the child in a failure.
#[track_caller]
pub fn in_fork(what: &str, body: impl FnOnce()) {
    // SAFETY: what a forked child may do is the subject of these tests.
    let child = unsafe { libc::fork() };
    assert!(child >= 0, "cannot fork");
    if child == 0 {
        // SAFETY: it takes an integer. The signal ends a child that hangs.
        unsafe { libc::alarm(100) };
        let outcome = panic::catch_unwind(AssertUnwindSafe(body));
        process::exit(if outcome.is_ok() { PASSED } else { 1 });
    }
    let mut status = 0;
    // SAFETY: it writes one integer.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    let status = ExitStatus::from_raw(status);
    assert_eq!(status.code(), Some(PASSED), "the child {what}: {status}");
}
