//! Finds a device that can run a file, and loads the file on it.

use std::env;
use std::path::PathBuf;

use anyhow::bail;
use anyroc::{Code, Device, ErrorKind, Feature, Program, Source};
use anyroc_code_object::TargetId;

use crate::binary::BinaryArgs;
use crate::selection::{SelectionArgs, emulate, open_or_emulate};
use crate::usage::UsageError;

#[derive(clap::Args)]
pub struct ProgramArgs {
    /// A source (.cl, .hip, .cpp, .cu, .s, .ll), or any binary that `inspect` reads
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub file: PathBuf,
    /// Define a macro; without a value it is 1
    #[arg(short = 'D', value_name = "NAME[=V]")]
    defines: Vec<String>,
    /// Search this folder for includes
    #[arg(short = 'I', value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    include_dirs: Vec<PathBuf>,
}

impl ProgramArgs {
    pub fn load(&self, selection: &SelectionArgs) -> anyhow::Result<Program> {
        if !Source::is_source_path(&self.file) {
            return self.load_binary(selection);
        }
        let mut source = self
            .include_dirs
            .iter()
            .fold(Source::from_file(&self.file)?, Source::include_dir);
        for define in &self.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            source = source.define(name, value);
        }
        let selector = selection
            .selector(selection.read_config()?)
            .require(Feature::Language(source.language()));
        Ok(load_on(&open_or_emulate(&selector)?, Code::source(source))?)
    }

    fn load_binary(&self, selection: &SelectionArgs) -> anyhow::Result<Program> {
        if !self.defines.is_empty() || !self.include_dirs.is_empty() {
            bail!(UsageError(format!(
                "-D and -I are for sources, and {} is not named like one",
                self.file.display()
            )));
        }
        let targets = self.targets()?;
        let runs_on = |device: &str| {
            device
                .parse()
                .is_ok_and(|device| targets.iter().any(|target| target.runs_on(&device)))
        };
        let mut config = selection.read_config()?;
        if !runs_on("gfx900:xnack-") && runs_on("gfx942:sramecc+:xnack-") {
            config = config.or_emulating("gfx942");
        }
        let selector = selection.selector(config).require(Feature::CodeObjects);
        let first = open_or_emulate(&selector)?;
        let misfit = match load_on(&first, Code::file(&self.file)) {
            Err(error) if error.kind() == ErrorKind::NoCodeForDevice => error,
            loaded => return Ok(loaded?),
        };
        if selection.device.is_some()
            || env::var_os("ANYROC_DEVICE").is_some_and(|value| !value.is_empty())
        {
            return Err(misfit.into());
        }
        // The first GPU is of another kind, as when it is the one inside the processor.
        let by_name: Vec<_> = targets
            .iter()
            .map(|target| selector.clone().device(target.processor()))
            .collect();
        let others = by_name.iter().filter_map(|selector| selector.open().ok());
        let mut candidates = others.chain(by_name.iter().filter_map(emulate));
        Ok(candidates
            .find_map(|device| load_on(&device, Code::file(&self.file)).ok())
            .ok_or(misfit)?)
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

fn load_on(device: &Device, code: Code) -> anyroc::Result<Program> {
    // SAFETY: the user vouches for the program's kernels by asking to run it.
    unsafe { device.load_with_init([code]) }
}
