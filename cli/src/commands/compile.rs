use std::collections::BTreeSet;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, bail};
use anyroc_compiler::{Compiled, Compiler, Prebuild, Settings, Stage, Target};
use anyroc_support::lock;

use crate::config::ConfigArg;
use crate::output::{Output, diagnose};
use crate::output_files::{self, Staged};
use crate::source::SourceArgs;
use crate::usage::UsageError;

/// Compile a source for one or more GPUs; none has to be present
///
/// AMD targets are compiled in parallel into one offload bundle. An NVIDIA target gives a cubin.
#[derive(clap::Args)]
pub struct Args {
    /// OpenCL C or portable (.cl), HIP C++ (.hip, .cpp, .cu), assembly (.s) or LLVM IR (.ll, .bc)
    #[arg(value_hint = clap::ValueHint::FilePath)]
    source: PathBuf,
    /// A target such as gfx1100, gfx90a:xnack- or sm_90; repeat it, or separate with commas
    #[arg(
        long = "target",
        value_name = "ID",
        required = true,
        value_delimiter = ','
    )]
    targets: Vec<Target>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT", value_hint = clap::ValueHint::FilePath)]
    output: PathBuf,
    #[command(flatten)]
    source_flags: SourceArgs,
    /// Compress the bundle
    #[arg(long)]
    compress: bool,
    /// Write this, for one target, instead of a bundle
    #[arg(long, value_name = "WHAT", conflicts_with = "compress")]
    emit: Option<Emit>,
    /// The highest code object version to write [default: 4, which every ROCm loads; 6 for a generic target]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=6))]
    max_code_object_version: Option<u32>,
    /// Stop a compile that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    time_limit: Option<u64>,
    /// Compile afresh, and leave the compiler's temporary files in place
    #[arg(long)]
    keep_temporaries: bool,
    #[command(flatten)]
    config: ConfigArg,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// A bare code object
    Object,
    /// AMDGPU assembly, or PTX
    Assembly,
    /// LLVM bitcode
    Bitcode,
}

pub fn run(args: Args, out: &mut Output) -> anyhow::Result<()> {
    if args.emit.is_some() && args.targets.len() > 1 {
        bail!(UsageError("--emit takes one target".into()));
    }
    let has_nvidia = args.targets.iter().any(|target| target.amd_id().is_none());
    if has_nvidia && (args.targets.len() > 1 || args.compress) {
        bail!(UsageError(
            "an NVIDIA target needs an uncompressed file of its own".into()
        ));
    }
    let source = args.source_flags.read(&args.source)?;
    let destination = Destination::of(&args.output);
    if matches!(destination, Destination::File) {
        let inputs = args.config.config_file.iter().chain([&args.source]);
        output_files::check(inputs, [&args.output])?;
    }
    let (compiler, targets) = (Compiler::new(args.settings()?), args.targets());
    let (done, total) = (AtomicUsize::new(0), targets.len());
    let headers = Mutex::new(BTreeSet::new());
    let progress = |target: &Target, compiled: &Compiled| {
        lock(&headers).extend(compiled.included_files().iter().cloned());
        report(
            done.fetch_add(1, Ordering::Relaxed) + 1,
            total,
            target,
            compiled,
        );
    };
    let built = match args.emit {
        None => Prebuild::new(source, targets.clone())
            .compress(args.compress)
            .build_with_progress(&compiler, progress),
        Some(emit) => {
            let stage = match emit {
                Emit::Object => Stage::Binary,
                Emit::Assembly => Stage::Assembly,
                Emit::Bitcode => Stage::Bitcode,
            };
            let compiled = compiler.compile_to(&source, &targets[0], stage);
            compiled
                .inspect(|done| progress(&targets[0], done))
                .map(|done| done.bytes().to_vec())
        }
    };
    let bytes = built.map_err(|error| blame_target(error, &targets))?;
    match destination {
        Destination::StandardOutput => Ok(out.write_all(&bytes)?),
        Destination::Special => fs::write(&args.output, bytes)
            .with_context(|| format!("cannot write {}", args.output.display())),
        Destination::File => {
            output_files::check(&*lock(&headers), [&args.output])?;
            Staged::write(&args.output, |file| Ok(file.write_all(&bytes)?))?.commit()
        }
    }
}

enum Destination {
    StandardOutput,
    /// Such as /dev/null, which a rename would destroy.
    Special,
    File,
}

impl Destination {
    fn of(path: &Path) -> Self {
        if path == Path::new("-") || path == Path::new("/dev/stdout") {
            Self::StandardOutput
        } else if path.exists() && !path.is_file() && !path.is_dir() {
            Self::Special
        } else {
            Self::File
        }
    }
}

impl Args {
    fn settings(&self) -> anyhow::Result<Settings> {
        let mut settings = self
            .source_flags
            .over(self.config.read()?)?
            .compiler_settings()?;
        if let Some(seconds) = self.time_limit {
            settings = settings.time_limit(Duration::from_secs(seconds));
        }
        if self.keep_temporaries {
            settings = settings.keep_temporaries(true);
        }
        Ok(settings)
    }

    fn targets(&self) -> Vec<Target> {
        let mut targets = Vec::new();
        for target in &self.targets {
            let target = match (target.amd_id(), self.max_code_object_version) {
                (Some(id), Some(version)) => Target::amd(id.clone(), version),
                _ => target.clone(),
            };
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        targets
    }
}

fn report(done: usize, total: usize, target: &Target, compiled: &Compiled) {
    if !compiled.log().trim().is_empty() {
        diagnose(compiled.log().trim_end());
    }
    if total > 1 || io::stderr().is_terminal() {
        let how = if compiled.was_cached() {
            "cached"
        } else {
            "compiled"
        };
        let size = compiled.bytes().len();
        diagnose(&format!("[{done}/{total}] {target}: {how}, {size} bytes"));
    }
}

/// A processor that neither we nor any compiler knows is a typing mistake. Ours alone may be old.
fn blame_target(error: anyroc_compiler::Error, targets: &[Target]) -> anyhow::Error {
    let unknown = targets
        .iter()
        .find_map(|target| target.amd_id()?.check_known().err());
    match unknown {
        Some(unknown) if error.log().is_none() => UsageError(unknown.to_string()).into(),
        _ => error.into(),
    }
}
