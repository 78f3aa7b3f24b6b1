//! Runs a tool to its end, or to the time limit.

use crate::hosted::Reply;
use crate::{Error, ErrorKind, Result, Settings};
use anyroc_support::child::{Stderr, run_within};
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::process::Command;

/// The reply's log has all that the tool printed.
pub(super) fn run(mut command: Command, settings: &Settings) -> Result<Reply> {
    let program = command.get_program().to_owned();
    #[cfg(target_os = "linux")]
    if settings.time_limit.is_some() {
        // So that the linker goes with clang. Without a limit, Ctrl-C should reach both.
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
    }
    #[cfg(target_os = "linux")]
    restore_sigchld(&mut command);
    let finished = match run_within(settings.time_limit, &mut command, Stderr::Merged) {
        Ok(finished) => finished.ok_or_else(|| timed_out(settings))?,
        // Running out of processes or memory says nothing about the tool.
        Err(error) if !matches!(error.kind(), NotFound | PermissionDenied) => {
            return Err(Error::file("run", program.as_ref(), error));
        }
        Err(error) => {
            return Ok(Reply::unavailable(format!(
                "cannot run {program:?}: {error}"
            )));
        }
    };
    let mut reply = Reply {
        log: String::from_utf8_lossy(&finished.stdout).into_owned(),
        ..Reply::default()
    };
    // An application that ignores SIGCHLD gets no status. A missing output then shows a failure.
    if let Some(status) = finished.status.filter(|status| !status.success()) {
        let speaks_for_itself = status.code().is_some() && !reply.log.trim().is_empty();
        reply.fail(&if speaks_for_itself {
            String::new()
        } else {
            format!("{program:?} ended ({status})")
        });
    }
    Ok(reply)
}

/// A child inherits an ignored SIGCHLD, and then cannot wait for its own linker.
#[cfg(target_os = "linux")]
pub(super) fn restore_sigchld(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    // SAFETY: the query fills a plain struct, and `signal` may be called between fork and exec.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGCHLD, std::ptr::null(), &mut action);
        // Only then, since a hook makes `spawn` copy the whole application with fork.
        if action.sa_sigaction == libc::SIG_IGN {
            command.pre_exec(|| {
                libc::signal(libc::SIGCHLD, libc::SIG_DFL);
                Ok(())
            });
        }
    }
}

pub(super) fn timed_out(settings: &Settings) -> Error {
    let limit = settings.time_limit.unwrap_or_default();
    Error::new(
        ErrorKind::Timeout,
        format!("the compiler was stopped at the time limit of {limit:?}"),
    )
}
