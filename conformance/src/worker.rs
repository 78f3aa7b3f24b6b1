//! Runs cases in a child process. The parent writes a case's name as a line; the child answers with
//! a marked line among whatever else it and the drivers print.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyroc::Selector;
use serde::{Deserialize, Serialize};

use crate::{Case, Outcome, Subject};

const MARK: &str = "\u{1e}anyroc-outcome ";
/// How much of the child's output a failure shows.
const OUTPUT_LIMIT: usize = 16 << 10;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Outcome")]
enum OutcomeOnWire {
    Passed,
    Skipped(String),
    NoCompiler(String),
    Failed(String),
}

#[derive(Serialize, Deserialize)]
struct Reply(#[serde(with = "OutcomeOnWire")] Outcome);

/// The child's side of a [`Worker`]: opens a device, and runs cases on it until standard input ends.
///
/// # Errors
/// If the requests cannot be read, or the outcomes cannot be written.
pub fn serve(selector: Selector, cases: &[Case]) -> io::Result<()> {
    let subject = Subject::open(selector);
    for name in io::stdin().lines() {
        let name = name?;
        let outcome = match (&subject, cases.iter().find(|case| case.name() == name)) {
            (Ok(subject), Some(case)) => case.run(subject),
            (Err(error), _) => Outcome::Failed(format!("cannot open the device: {error}")),
            (_, None) => Outcome::Failed(format!("the worker has no case {name:?}")),
        };
        let line = format!("{MARK}{}\n", serde_json::to_string(&Reply(outcome))?);
        io::stdout().write_all(line.as_bytes())?;
    }
    Ok(())
}

/// A child process that runs cases one at a time. It starts on first use, and afresh after a
/// failure, which may have left its device unusable.
#[derive(Debug)]
pub struct Worker {
    command: Command,
    time_limit: Duration,
    process: Option<Process>,
}

impl Worker {
    /// `command` starts a program that calls [`serve`]. It is killed if a case outlasts `time_limit`.
    pub fn new(command: Command, time_limit: Duration) -> Self {
        Self {
            command,
            time_limit,
            process: None,
        }
    }

    /// Runs the child's case of the same name. A failure includes what the child printed.
    pub fn run(&mut self, case: &Case) -> Outcome {
        let mut process = match self
            .process
            .take()
            .map_or_else(|| Process::start(&mut self.command), Ok)
        {
            Ok(process) => process,
            Err(error) => {
                return Outcome::Failed(format!(
                    "cannot start {:?}: {error}",
                    self.command.get_program()
                ));
            }
        };
        if let Some(stdin) = &mut process.child.stdin {
            // If the child has died, listening tells more than this error would.
            let _ = writeln!(stdin, "{}", case.name());
        }
        let cause = match process.listen(self.time_limit) {
            Heard::Reply(Outcome::Failed(cause))
            | Heard::Exit {
                success: _,
                how: cause,
            } => cause,
            Heard::Reply(outcome) => {
                process.output.clear();
                self.process = Some(process);
                return outcome;
            }
        };
        Outcome::Failed(process.with_output(cause))
    }

    /// Lets the child exit, which fails if it does not do so cleanly.
    pub fn finish(&mut self) -> Outcome {
        let Some(mut process) = self.process.take() else {
            return Outcome::Passed;
        };
        drop(process.child.stdin.take());
        match process.listen(self.time_limit) {
            Heard::Exit {
                success: false,
                how,
            } => Outcome::Failed(process.with_output(how)),
            _ => Outcome::Passed,
        }
    }
}

#[derive(Debug)]
struct Process {
    child: Child,
    lines: Receiver<String>,
    output: String,
}

enum Heard {
    Reply(Outcome),
    Exit { success: bool, how: String },
}

impl Process {
    fn start(command: &mut Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let child = command
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn();
        // The command would keep the pipe open, and its end would never be seen.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Ok(Self {
            child: child?,
            lines,
            output: String::new(),
        })
    }

    fn listen(&mut self, time_limit: Duration) -> Heard {
        const POLL: Duration = Duration::from_millis(20);
        /// How long to read on after the exit. A process that the child started may hold the pipe open.
        const GRACE: Duration = Duration::from_secs(2);
        let (start, mut limit, mut exit) = (Instant::now(), time_limit, None);
        while start.elapsed() < limit {
            match self.lines.recv_timeout(POLL) {
                Ok(line) => {
                    let (printed, reply) = line.split_once(MARK).unwrap_or((&line, ""));
                    if !printed.is_empty() && self.output.len() < OUTPUT_LIMIT {
                        self.output.extend(["\n", printed]);
                    }
                    if let Ok(Reply(outcome)) = serde_json::from_str(reply) {
                        return Heard::Reply(outcome);
                    }
                }
                Err(RecvTimeoutError::Disconnected) if exit.is_some() => break,
                Err(quiet) => match (exit, self.child.try_wait()) {
                    (None, Ok(Some(status))) => {
                        (exit, limit) = (Some(status), start.elapsed() + GRACE)
                    }
                    _ if quiet == RecvTimeoutError::Disconnected => thread::sleep(POLL / 10),
                    _ => {}
                },
            }
        }
        Heard::Exit {
            success: exit.is_some_and(|status| status.success()),
            how: match exit {
                Some(status) => format!("the process ended with {status}"),
                None => format!("stopped after {time_limit:?}, its time limit"),
            },
        }
    }

    fn with_output(&self, cause: String) -> String {
        match self.output.as_str() {
            "" => cause,
            output => format!("{cause}\nthe process printed:{output}"),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn shell(script: &str, time_limit: Duration) -> Worker {
        let mut command = Command::new("sh");
        command.args(["-c", script, MARK]);
        Worker::new(command, time_limit)
    }

    fn failure(worker: &mut Worker, name: &str) -> String {
        match worker.run(&Case::new(name, |_| Ok(()))) {
            Outcome::Failed(cause) => cause,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_crash_fails_one_case_and_a_bad_exit_is_reported() {
        let script = r#"while read name; do
            if [ $name = crash ]; then echo last words >&2; kill -9 $$; fi
            echo "no newline$0\"Passed\""
        done; exit 3"#;
        let mut worker = shell(script, Duration::from_secs(60));
        let cause = failure(&mut worker, "crash");
        assert!(
            cause.contains("SIGKILL") && cause.contains("last words"),
            "{cause}"
        );
        assert_eq!(worker.run(&Case::new("next", |_| Ok(()))), Outcome::Passed);
        assert!(matches!(worker.finish(), Outcome::Failed(how) if how.contains("exit status: 3")));
    }

    #[test]
    fn output_is_read_after_the_exit_but_not_for_ever() {
        let script = "read name; exec 3<&0; (sleep 0.1; echo last words; read more <&3) & exit 3";
        let cause = failure(&mut shell(script, Duration::from_secs(60)), "case");
        assert!(
            cause.contains("exit status: 3") && cause.contains("last words"),
            "{cause}"
        );
    }

    #[test]
    fn a_hang_is_stopped() {
        let mut worker = shell("exec sleep 600", Duration::from_millis(50));
        assert!(failure(&mut worker, "hang").contains("time limit"));
    }
}
