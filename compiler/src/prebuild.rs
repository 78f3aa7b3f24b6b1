//! One source, several targets, one file: for `build.rs` and `anyroc compile`.

use crate::{Compiled, Compiler, Error, ErrorKind, Result, Source, Target};
use anyroc_code_object::{BundleWriter, CodeObject, Compression};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, panic, thread};

/// Compiles a source ahead of time, for several targets in parallel, into one offload bundle.
///
/// In `build.rs`:
///
/// ```no_run
/// use anyroc_compiler::{Prebuild, Source};
///
/// fn main() -> anyroc_compiler::Result<()> {
///     let targets = ["gfx90a".parse()?, "gfx1100".parse()?];
///     Prebuild::new(Source::from_file("kernels/saxpy.cl")?, targets).for_cargo("saxpy.hipfb")?;
///     Ok(())
/// }
/// ```
///
/// The crate then embeds it with `include_bytes!(concat!(env!("OUT_DIR"), "/saxpy.hipfb"))`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Prebuild {
    source: Source,
    targets: Vec<Target>,
    compress: bool,
}

impl Prebuild {
    /// The targets are AMD ones, or a single NVIDIA one, which gives a bare cubin.
    pub fn new(source: Source, targets: impl IntoIterator<Item = Target>) -> Self {
        let mut distinct = Vec::new();
        for target in targets {
            if !distinct.contains(&target) {
                distinct.push(target);
            }
        }
        Self {
            source,
            targets: distinct,
            compress: false,
        }
    }

    /// Compresses the bundle with zstd. anyroc reads it on any ROCm; an older HIP by itself does not.
    pub fn compress(mut self, compress: bool) -> Self {
        self.compress = compress;
        self
    }

    /// Gives the file's bytes.
    pub fn build(&self, compiler: &Compiler) -> Result<Vec<u8>> {
        self.build_with_progress(compiler, |_, _| {})
    }

    /// As [`build`](Self::build), calling `progress` as each target is done, from its own thread.
    pub fn build_with_progress(
        &self,
        compiler: &Compiler,
        progress: impl Fn(&Target, &Compiled) + Sync,
    ) -> Result<Vec<u8>> {
        let compile = |target| {
            compiler
                .compile(&self.source, target)
                .inspect(|done| progress(target, done))
        };
        let is_amd = |target: &Target| target.amd_id().is_some();
        let compiled = match &self.targets[..] {
            [only] if !is_amd(only) && !self.compress => {
                return Ok(compile(only)?.bytes().to_vec());
            }
            targets if targets.is_empty() || !targets.iter().all(is_amd) => {
                let message = "a bundle takes one or more AMD targets; an NVIDIA target needs an uncompressed file of its own";
                return Err(Error::new(ErrorKind::InvalidArgument, message));
            }
            [only] => vec![compile(only)?],
            targets => {
                // A mistyped target should not wait for the others to compile.
                for target in targets {
                    compiler.toolchain_for(self.source.language, target)?;
                }
                thread::scope(|scope| {
                    let threads: Vec<_> = targets
                        .iter()
                        .map(|target| scope.spawn(|| compile(target)))
                        .collect();
                    let results = threads.into_iter().map(|thread| thread.join());
                    results
                        .map(|result| result.unwrap_or_else(|panic| panic::resume_unwind(panic)))
                        .collect::<Result<_>>()
                })?
            }
        };
        self.bundle(&compiled)
            .map_err(|error| Error::new(ErrorKind::InvalidArgument, error.to_string()))
    }

    fn bundle(&self, compiled: &[Compiled]) -> anyroc_code_object::Result<Vec<u8>> {
        let mut bundle = BundleWriter::new();
        for one in compiled {
            bundle.add(&CodeObject::parse(one.bytes())?)?;
        }
        if self.compress {
            bundle.to_compressed_bytes(Compression::Zstd)
        } else {
            Ok(bundle.to_bytes())
        }
    }

    /// From a build script: writes `file_name` in `OUT_DIR` and gives its path. Cargo is told of
    /// the source, its headers and the compiler's warnings.
    pub fn for_cargo(&self, file_name: &str) -> Result<PathBuf> {
        self.for_cargo_with(&Compiler::default(), file_name)
    }

    /// As [`for_cargo`](Self::for_cargo), with a compiler of your own settings.
    pub fn for_cargo_with(&self, compiler: &Compiler, file_name: &str) -> Result<PathBuf> {
        let folder = env::var_os("OUT_DIR");
        let folder = folder.ok_or_else(|| {
            Error::new(
                ErrorKind::Config,
                "OUT_DIR is not set: call this from build.rs",
            )
        })?;
        let bytes = self.build_with_progress(compiler, |_, compiled| self.tell_cargo(compiled))?;
        let path = Path::new(&folder).join(file_name);
        fs::write(&path, bytes).map_err(|error| Error::io("write", &path, error))?;
        Ok(path)
    }

    fn tell_cargo(&self, compiled: &Compiled) {
        let mut watched: Vec<_> = self
            .source
            .path
            .iter()
            .chain(&compiled.files)
            .cloned()
            .collect();
        if compiled.key.is_none() {
            // Its headers are not known. Cargo always reruns for a file that does not exist.
            watched.push("anyroc-computed-include".into());
        }
        let mut lines = String::new();
        for path in watched {
            lines += &format!(
                "cargo::rerun-if-changed={}\n",
                path.to_string_lossy().replace('\n', " ")
            );
        }
        for variable in ["ROCM_PATH", "HIP_PATH", "CUDA_PATH"] {
            lines += &format!("cargo::rerun-if-env-changed={variable}\n");
        }
        lines.extend(
            compiled
                .log()
                .lines()
                .map(|line| format!("cargo::warning={line}\n")),
        );
        let _ = std::io::stdout().write_all(lines.as_bytes());
    }
}
