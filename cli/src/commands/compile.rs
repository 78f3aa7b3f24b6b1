use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, bail};
use anyroc_compiler::{Compiled, Compiler, Prebuild, Provider, Settings, Source, Stage, Target};

use crate::UsageError;
use crate::compiler_settings::ConfigArg;
use crate::output::{Output, escape_lines};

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
    /// The file to write
    #[arg(short, long, value_name = "OUT", value_hint = clap::ValueHint::FilePath)]
    output: PathBuf,
    /// Define a macro; without a value it is 1
    #[arg(short = 'D', value_name = "NAME[=V]")]
    defines: Vec<String>,
    /// Search this folder for includes
    #[arg(short = 'I', value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    include_dirs: Vec<PathBuf>,
    /// Instantiate a C++ template kernel, such as 'scale<float>'
    #[arg(long = "instantiate", value_name = "EXPR")]
    name_expressions: Vec<String>,
    /// Compress the bundle
    #[arg(long)]
    compress: bool,
    /// Write this, for one target, instead of a bundle
    #[arg(long, value_name = "WHAT", conflicts_with = "compress")]
    emit: Option<Emit>,
    /// The highest code object version to write [default: 4, which every ROCm loads; 6 for a generic target]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=6))]
    max_code_object_version: Option<u32>,
    /// Try only these compilers, in this order: hiprtc, comgr, clang, nvrtc
    #[arg(long = "compiler", value_name = "NAME", value_delimiter = ',')]
    providers: Vec<Provider>,
    /// Stop a compile that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    time_limit: Option<u64>,
    /// Compile afresh, and leave the compiler's temporary files in place
    #[arg(long)]
    keep_temporaries: bool,
    #[command(flatten)]
    config: ConfigArg,
    /// Options for the compiler itself
    #[arg(last = true, value_name = "OPTION")]
    options: Vec<String>,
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

pub fn run(args: Args, _: &mut Output) -> anyhow::Result<()> {
    if args.emit.is_some() && args.targets.len() > 1 {
        bail!(UsageError("--emit takes one target".into()));
    }
    let has_nvidia = args.targets.iter().any(|target| target.amd_id().is_none());
    if has_nvidia && (args.targets.len() > 1 || args.compress) {
        bail!(UsageError(
            "an NVIDIA target needs an uncompressed file of its own".into()
        ));
    }
    let source = args.source()?;
    let real_path = |path: &Path| fs::canonicalize(path).ok();
    if real_path(&args.output).is_some_and(|output| Some(output) == real_path(&args.source)) {
        bail!(UsageError("the output would replace the source".into()));
    }
    let (compiler, targets) = (Compiler::new(args.settings()?), args.targets());
    let (done, total) = (AtomicUsize::new(0), targets.len());
    let progress = |target: &Target, compiled: &Compiled| {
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
    replace(&args.output, &bytes).with_context(|| format!("cannot write {}", args.output.display()))
}

impl Args {
    fn source(&self) -> anyhow::Result<Source> {
        let mut source = Source::from_file(&self.source)?;
        for define in &self.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            source = source.define(name, value);
        }
        source = self.include_dirs.iter().fold(source, Source::include_dir);
        source = self
            .name_expressions
            .iter()
            .fold(source, Source::name_expression);
        Ok(self.options.iter().fold(source, Source::option))
    }

    fn settings(&self) -> anyhow::Result<Settings> {
        let mut settings = self.config.settings()?;
        if !self.providers.is_empty() {
            settings = settings.providers(self.providers.iter().copied());
        }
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
    let mut stderr = io::stderr().lock();
    if !compiled.log().trim().is_empty() {
        let _ = writeln!(stderr, "{}", escape_lines(compiled.log().trim_end()));
    }
    if total > 1 || stderr.is_terminal() {
        let how = if compiled.was_cached() {
            "cached"
        } else {
            "compiled"
        };
        let _ = writeln!(
            stderr,
            "[{done}/{total}] {target}: {how}, {} bytes",
            compiled.bytes().len()
        );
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

/// Leaves the old file or the new one, never a part.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        // Such as /dev/stdout, which a rename would destroy.
        return fs::write(path, bytes);
    }
    let path =
        fs::canonicalize(path).or_else(|_| env::current_dir().map(|here| here.join(path)))?;
    let folder = path.parent().unwrap_or(&path);
    let mut file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    file.write_all(bytes)?;
    file.persist(&path)
        .map(drop)
        .map_err(|failure| failure.error)
}
