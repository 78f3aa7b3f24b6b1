//! Runs a child process to its end, or to a time limit.

use std::io::{self, PipeWriter, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

/// Where the child's standard error goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Stderr {
    Apart,
    /// Into [`Finished::stdout`], in the order of printing.
    Merged,
}

pub struct Finished {
    /// `None` in an application that ignores SIGCHLD.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Gives `None` if the limit ran out. The child has then been killed and reaped, together with its
/// process group if it leads one. Its standard input is empty.
pub fn run_within(
    limit: Option<Duration>,
    command: &mut Command,
    stderr: Stderr,
) -> io::Result<Option<Finished>> {
    let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
    let ((out, printed), (err, complained)) = (collector()?, collector()?);
    let err = if stderr == Stderr::Merged {
        drop(err);
        out.try_clone()?
    } else {
        err
    };
    let spawned = command.stdin(Stdio::null()).stdout(out).stderr(err).spawn();
    // The pipes do not end while the command holds their writers.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = spawned?;
    let finished = finish(&mut child, [printed, complained], deadline);
    if finished.is_none() {
        kill(&mut child);
    }
    Ok(finished)
}

/// A pipe, and all that was written to it once it has closed.
fn collector() -> io::Result<(PipeWriter, Receiver<Vec<u8>>)> {
    let (mut reader, writer) = io::pipe()?;
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        let _ = reader.read_to_end(&mut bytes);
        let _ = sender.send(bytes);
    })?;
    Ok((writer, receiver))
}

fn finish(
    child: &mut Child,
    pipes: [Receiver<Vec<u8>>; 2],
    deadline: Option<Instant>,
) -> Option<Finished> {
    let left = || {
        deadline.map_or(Duration::MAX, |end| {
            end.saturating_duration_since(Instant::now())
        })
    };
    let [stdout, stderr] = pipes.map(|pipe| pipe.recv_timeout(left()).ok());
    let (stdout, stderr) = (stdout?, stderr?);
    // A child that has closed its output has nearly always ended, but it may have gone on.
    let closed = Instant::now();
    while matches!(child.try_wait(), Ok(None)) {
        if left().is_zero() {
            return None;
        }
        thread::sleep((closed.elapsed() / 4).min(Duration::from_millis(20)));
    }
    Some(Finished {
        status: child.wait().ok(),
        stdout,
        stderr,
    })
}

fn kill(child: &mut Child) {
    #[cfg(target_os = "linux")]
    // SAFETY: sends a signal. The child has not been reaped, so only a group that it leads has its ID.
    unsafe {
        libc::kill(-(child.id() as libc::pid_t), libc::SIGKILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn shell(script: &str, limit: Option<Duration>, stderr: Stderr) -> Option<Finished> {
        run_within(limit, Command::new("sh").args(["-c", script]), stderr).unwrap()
    }

    #[test]
    fn output_is_kept_apart_or_in_order() {
        let script = "echo a; echo b >&2; echo c; exit 3";
        let apart = shell(script, None, Stderr::Apart).unwrap();
        assert_eq!(
            (&*apart.stdout, &*apart.stderr),
            (&b"a\nc\n"[..], &b"b\n"[..])
        );
        assert_eq!(apart.status.unwrap().code(), Some(3));
        assert_eq!(
            shell(script, None, Stderr::Merged).unwrap().stdout,
            b"a\nb\nc\n"
        );
    }

    #[test]
    fn the_limit_holds_even_after_the_output_has_closed() {
        for script in ["exec sleep 600", "exec sleep 600 >&- 2>&-"] {
            assert!(shell(script, Some(Duration::from_millis(50)), Stderr::Apart).is_none());
        }
    }
}
