//! Finds a device that can run a file, and loads the file on it.

use std::path::PathBuf;

use anyhow::{anyhow, bail};
use anyroc::{Code, Config, Feature, Program, Selector, Source};
use anyroc_code_object::{Error, TargetId};

use crate::binary::BinaryArgs;
use crate::output::diagnose;
use crate::selection::SelectionArgs;
use crate::source::SourceArgs;
use crate::usage::UsageError;

#[derive(clap::Args)]
pub struct ProgramArgs {
    /// A source (.cl, .hip, .cpp, .cu, .s, .ll, .bc), or any binary that `inspect` reads
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub file: PathBuf,
    #[command(flatten)]
    source_flags: SourceArgs,
}

impl ProgramArgs {
    pub fn load(&self, selection: &SelectionArgs) -> anyhow::Result<Program> {
        if !Source::is_source_path(&self.file) {
            return self.load_binary(selection);
        }
        let source = self.source_flags.read(&self.file)?;
        let selector = selection
            .selector()?
            .require(Feature::Language(source.language()));
        Ok(load_anywhere(selector, Code::source(source))?)
    }

    fn load_binary(&self, selection: &SelectionArgs) -> anyhow::Result<Program> {
        if !self.source_flags.is_empty() {
            bail!(UsageError(format!(
                "-D, -I and --instantiate are for sources, and {} is not named like one",
                self.file.display()
            )));
        }
        let targets = self.targets().map_err(|error| match error.downcast_ref() {
            Some(Error::NoDeviceCode) => {
                anyhow!("{error:#}; if it is a source, give it an extension such as .cl or .hip")
            }
            _ => error,
        })?;
        let runs_on = |device: &str| {
            device
                .parse()
                .is_ok_and(|device| targets.iter().any(|target| target.runs_on(&device)))
        };
        let mut selector = selection.selector()?.require(Feature::CodeObjects);
        if !runs_on("gfx900:xnack-") && runs_on("gfx942:sramecc+:xnack-") {
            let unless_set = Config::from_toml("emu.target = 'gfx942'")?;
            selector = selector.config(selection.config.read()?.or(unless_set));
        }
        Ok(load_anywhere(selector, Code::file(&self.file))?)
    }

    fn targets(&self) -> anyhow::Result<Vec<TargetId>> {
        let mut targets = Vec::new();
        BinaryArgs {
            file: self.file.clone(),
            target: None,
        }
        .for_each_object(|found| {
            if !targets.contains(&found.target) {
                targets.push(found.target);
            }
            Ok(())
        })?;
        Ok(targets)
    }
}

/// Tries each device, and last the emulator, which it then says on standard error.
fn load_anywhere(selector: Selector, code: Code) -> anyroc::Result<Program> {
    selector.allow_emulator(true).open_for(|device| {
        // SAFETY: the user vouches for the program's kernels by asking to run it.
        let program = unsafe { device.load_with_init([code.clone()]) }?;
        if device.is_last_resort() {
            diagnose("note: no device here can run this, so it runs on the emulator; `anyroc devices` lists the devices");
        }
        Ok(program)
    })
}
