//! Starts the command with the simulated driver preloaded, and judges how the run went.
//!
//! The driver reads its settings from `ANYROC_SIM_*`, and answers with files in the run's folder.
//! It is the driver that chooses a GPU and checks it against ROCm, because only a running process
//! shows which ROCm it uses.

mod environment;
mod findings;
mod preload;
mod supervise;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

use anyhow::Context;
use anyroc_emulator::Processor;
use anyroc_support::library::{LibrarySpec, locate};

use super::Args;
use crate::output::diagnose;
use crate::usage::UsageError;
use findings::Findings;
use preload::Preload;
use supervise::Ending;

const FINDING: i32 = 1;
const VIOLATION: i32 = 70;
const REFUSAL: i32 = 2;

const ROCR: LibrarySpec = LibrarySpec {
    title: "ROCm",
    linux_names: &["libhsa-runtime64.so.1", "libhsa-runtime64.so"],
    windows_names: &[],
    in_rocm: true,
    cure: "Install its user-space libraries, which need neither a GPU nor a kernel driver:
  Debian, Ubuntu:  apt install hipcc libamdhip64-dev
  Fedora:          dnf install rocm-hip-devel
  without root:    conda install -c conda-forge hip-runtime-amd",
};

pub fn run(args: Args) -> anyhow::Result<()> {
    simulate(&args)?.pass_on()
}

fn simulate(args: &Args) -> anyhow::Result<Ending> {
    let processor = args.gpu.as_deref().map(processor_named).transpose()?;
    let cannot_write = |file: &Path| format!("cannot write {}", file.display());
    for file in [&args.log, &args.json].into_iter().flatten() {
        File::create(file).with_context(|| cannot_write(file))?;
    }
    let signals = supervise::Signals::catch();
    let folder = tempfile::Builder::new().prefix("anyroc-sim.").tempdir();
    let folder = folder.context("cannot make a temporary folder; set TMPDIR to a writable one")?;
    let preload = Preload::new().context("cannot put the simulated driver in memory")?;
    let mut findings = Findings::new(folder.path())?;

    let program = &args.command[0];
    let mut command = Command::new(program);
    command.args(&args.command[1..]);
    environment::set(&mut command, args, processor, folder.path(), &preload)?;
    let child = match signals.spawn(&mut command) {
        Ok(child) => child,
        Err(error) => {
            diagnose(&format!("error: cannot run {program:?}: {error}"));
            let is_missing = error.kind() == ErrorKind::NotFound;
            return Ok(Ending::Status(if is_missing { 127 } else { 126 }));
        }
    };
    if !args.check {
        return Ok(judge(signals.wait(child)?, folder.path(), &findings));
    }
    let ending = findings.follow(|| signals.wait(child))?;
    findings.print_summary()?;
    if let Some(file) = &args.json {
        fs::write(file, format!("{:#}\n", findings.json()?)).with_context(|| cannot_write(file))?;
    }
    Ok(judge(ending, folder.path(), &findings))
}

fn judge(ending: Ending, folder: &Path, findings: &Findings) -> Ending {
    let marked = |name| folder.join(name).exists();
    if ending.is_interruption() {
        ending
    } else if !findings.is_empty() {
        Ending::Status(FINDING)
    } else if marked("failed") {
        Ending::Status(VIOLATION)
    } else if marked("refused") {
        Ending::Status(REFUSAL)
    } else if !marked("opened") && locate(&ROCR, &Default::default()).is_none() {
        diagnose(&format!(
            "error: this machine has no ROCm, and the command loaded none of its own. {}",
            ROCR.cure
        ));
        ending.or_failure()
    } else {
        ending
    }
}

/// A target may have features, if they are the simulated card's.
fn processor_named(name: &str) -> Result<Processor, UsageError> {
    let lowercase = name.to_ascii_lowercase();
    let mut parts = lowercase.split(':');
    let Some(processor) = parts.next().and_then(Processor::from_name) else {
        let known: Vec<_> = Processor::ALL.iter().map(|known| known.name()).collect();
        let known = known.join(", ");
        return Err(UsageError(format!(
            "unknown GPU {name}; the emulator plays {known}"
        )));
    };
    let target = processor.target().to_string();
    if parts.all(|feature| target.split(':').skip(1).any(|own| own == feature)) {
        return Ok(processor);
    }
    Err(UsageError(format!(
        "cannot play {name}: the simulated card is {target}"
    )))
}
