//! This program as its own child process, where a driver can abort or hang and do no harm.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, bail};
use serde::de::DeserializeOwned;

use crate::selection::SelectionArgs;

const TIME_LIMIT: Duration = Duration::from_secs(60);

pub fn this_program() -> anyhow::Result<Command> {
    Ok(Command::new(
        env::current_exe().context("cannot find this program's own file")?,
    ))
}

/// Runs `anyroc devices` with a hidden `flag`, and reads the line of JSON that it prints.
pub fn ask_child<T: DeserializeOwned>(flag: &str, selection: &SelectionArgs) -> anyhow::Result<T> {
    let (mut reader, writer) = std::io::pipe()?;
    let mut command = this_program()?;
    command.args(["devices", flag]).args(selection.to_flags());
    let mut child = command
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    drop(command);
    let (sender, receiver) = std::sync::mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(reader.read_to_end(&mut bytes).map(|_| bytes))
    });
    let Ok(bytes) = receiver.recv_timeout(TIME_LIMIT) else {
        let _ = child.kill();
        bail!(
            "its driver did not answer within {} s",
            TIME_LIMIT.as_secs()
        );
    };
    let (status, output) = (child.wait()?, String::from_utf8_lossy(&bytes?).into_owned());
    // Drivers print as they please, before and after.
    let answer = output
        .lines()
        .find_map(|line| serde_json::from_str(&line[line.find("{\"")?..]).ok());
    answer.with_context(|| {
        format!("probing it ended with {status}\n{output}")
            .trim_end()
            .to_owned()
    })
}
