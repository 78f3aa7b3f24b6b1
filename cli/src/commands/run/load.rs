//! Finds a device that can run a file, and loads the file on it.

use std::path::PathBuf;

use anyhow::bail;
use anyroc::{Code, Config, Feature, Program, Selector, Source};
use anyroc_code_object::TargetId;

use crate::binary::BinaryArgs;
use crate::selection::{SelectionArgs, open_or_emulate};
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
        Ok(load_anywhere(selector, Code::source(source))?)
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
            config = config.or(Config::from_toml("emu.target = 'gfx942'")?);
        }
        let selector = selection.selector(config).require(Feature::CodeObjects);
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

fn load_anywhere(selector: Selector, code: Code) -> anyroc::Result<Program> {
    // SAFETY: the user vouches for the program's kernels by asking to run it.
    open_or_emulate(selector, |device| unsafe {
        device.load_with_init([code.clone()])
    })
}
