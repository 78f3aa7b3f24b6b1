//! Child processes with a time limit, since a mistake near a GPU shows as a hang.

use std::io::Read;
use std::process::{Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

/// Runs `command` to its end. Kills it and panics if that takes more than `seconds`.
#[track_caller]
pub fn output_within(seconds: u64, command: &mut Command) -> Output {
    fn drain(mut pipe: impl Read + Send + 'static) -> thread::JoinHandle<Vec<u8>> {
        thread::spawn(move || {
            let mut bytes = Vec::new();
            pipe.read_to_end(&mut bytes)
                .expect("the child's output is readable");
            bytes
        })
    }
    let spawned = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let stdout = drain(child.stdout.take().expect("piped"));
    let stderr = drain(child.stderr.take().expect("piped"));
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait().expect("the child can be waited for") {
            break status;
        }
        if start.elapsed() > Duration::from_secs(seconds) {
            let _ = child.kill().and_then(|()| child.wait());
            panic!("{command:?} ran for more than {seconds} s");
        }
        // Short at first, since benchmarks time short commands with this.
        thread::sleep((start.elapsed() / 100).min(Duration::from_millis(5)));
    };
    Output {
        status,
        stdout: stdout.join().expect("no panic"),
        stderr: stderr.join().expect("no panic"),
    }
}

/// As [`output_within`], but panics unless it exits with 0, and returns its standard output.
#[track_caller]
pub fn succeed_within(seconds: u64, command: &mut Command) -> String {
    let output = output_within(seconds, command);
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success(),
        "{command:?}: {}\n{stdout}\n{stderr}",
        output.status
    );
    stdout
}
