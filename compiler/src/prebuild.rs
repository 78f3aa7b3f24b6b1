//! One source, several targets, one file: for `build.rs` and `anyroc compile`.

use crate::{Compiled, Compiler, Error, ErrorKind, Result, Source, Target};
use anyroc_code_object::{BundleWriter, CodeObject, Compression};
use anyroc_support::lock;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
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
/// Anywhere else, [`build`](Self::build) gives the bytes:
///
/// ```
/// use anyroc_compiler::{Compiler, Prebuild, Settings, Source};
///
/// let source = Source::opencl("kernel void clear(global int *x) { *x = 0; }");
/// let compiler = Compiler::new(Settings::default().without_disk_cache());
/// let bundle = Prebuild::new(source, ["gfx900".parse()?]).optional(true).build(&compiler)?;
/// assert!(bundle.starts_with(b"__CLANG_OFFLOAD_BUNDLE__"));
/// # Ok::<(), anyroc_compiler::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Prebuild {
    source: Source,
    targets: Vec<Target>,
    compress: bool,
    optional: bool,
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
            optional: false,
        }
    }

    /// Compresses the bundle with zstd. anyroc reads it on any ROCm; an older HIP by itself does not.
    pub fn compress(mut self, compress: bool) -> Self {
        self.compress = compress;
        self
    }

    /// Leaves out the targets for which this machine has no compiler, instead of failing.
    ///
    /// The bundle can then be empty. It fits no device, so `Device::load_first` goes on to the next
    /// alternative, such as the source. A mistake in the source is still an error.
    pub fn optional(mut self, optional: bool) -> Self {
        self.optional = optional;
        self
    }

    /// Gives the file's bytes.
    ///
    /// # Errors
    /// Those of [`Compiler::compile`] for any of the targets, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the targets cannot share one file.
    pub fn build(&self, compiler: &Compiler) -> Result<Vec<u8>> {
        self.build_with_progress(compiler, |_, _| {})
    }

    /// As [`build`](Self::build), calling `progress` as each target is done, from its own thread.
    ///
    /// # Errors
    /// Those of [`build`](Self::build).
    pub fn build_with_progress(
        &self,
        compiler: &Compiler,
        progress: impl Fn(&Target, &Compiled) + Sync,
    ) -> Result<Vec<u8>> {
        let is_bundle = self.is_bundle()?;
        let compile = |target| {
            let compiled = compiler.compile(&self.source, target);
            self.unless_left_out(target, compiled.inspect(|done| progress(target, done)))
        };
        let compiled = if let [only] = &self.targets[..] {
            vec![compile(only)?]
        } else {
            // A mistyped target should not wait for the others to compile.
            for target in &self.targets {
                self.unless_left_out(target, compiler.toolchain_for(self.source.language, target))?;
            }
            thread::scope(|scope| {
                let start = |target| scope.spawn(move || compile(target));
                let threads: Vec<_> = self.targets.iter().map(start).collect();
                let results = threads.into_iter().map(|thread| thread.join());
                results
                    .map(|result| result.unwrap_or_else(|panic| panic::resume_unwind(panic)))
                    .collect::<Result<_>>()
            })?
        };
        match &compiled.into_iter().flatten().collect::<Vec<_>>()[..] {
            [cubin] if !is_bundle => Ok(cubin.bytes().to_vec()),
            objects => self
                .bundle(objects)
                .map_err(|error| Error::new(ErrorKind::InvalidArgument, error.to_string())),
        }
    }

    fn is_bundle(&self) -> Result<bool> {
        let is_amd = |target: &Target| target.amd_id().is_some();
        match &self.targets[..] {
            [only] if !is_amd(only) && !self.compress => Ok(false),
            targets if !targets.is_empty() && targets.iter().all(is_amd) => Ok(true),
            _ => Err(Error::new(
                ErrorKind::InvalidArgument,
                "a bundle takes one or more AMD targets; an NVIDIA target needs an uncompressed file of its own",
            )),
        }
    }

    fn unless_left_out<T>(&self, target: &Target, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if self.optional && error.kind() == ErrorKind::NoCompiler => {
                tracing::info!(%target, %error, "left out of the bundle");
                Ok(None)
            }
            other => other.map(Some),
        }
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
    ///
    /// # Errors
    /// Those of [`build`](Self::build), [`Config`](crate::ErrorKind::Config) outside a build script, and
    /// [`Io`](crate::ErrorKind::Io) if the file cannot be written.
    pub fn for_cargo(&self, file_name: &str) -> Result<PathBuf> {
        self.for_cargo_with(&Compiler::default(), file_name)
    }

    /// As [`for_cargo`](Self::for_cargo), with a compiler of your own settings.
    ///
    /// # Errors
    /// Those of [`for_cargo`](Self::for_cargo).
    pub fn for_cargo_with(&self, compiler: &Compiler, file_name: &str) -> Result<PathBuf> {
        let folder = env::var_os("OUT_DIR");
        let folder = folder.ok_or_else(|| {
            Error::new(
                ErrorKind::Config,
                "OUT_DIR is not set: call this from build.rs",
            )
        })?;
        let built = Mutex::new(Vec::new());
        let bytes = self.build_with_progress(compiler, |target, compiled| {
            lock(&built).push((target.clone(), compiled.clone()))
        })?;
        let _ = std::io::stdout().write_all(self.lines_for_cargo(&lock(&built)).as_bytes());
        let path = Path::new(&folder).join(file_name);
        fs::write(&path, bytes).map_err(|error| Error::file("write", &path, error))?;
        Ok(path)
    }

    fn lines_for_cargo(&self, built: &[(Target, Compiled)]) -> String {
        let mut watched: BTreeSet<_> = self.source.path.iter().cloned().collect();
        let mut warnings = Vec::new();
        for target in &self.targets {
            let Some((_, compiled)) = built.iter().find(|(done, _)| done == target) else {
                let name = self.source.name();
                warnings.push(format!(
                    "{name:?} is not prebuilt for {target}: no installed compiler takes it"
                ));
                continue;
            };
            watched.extend(compiled.files.iter().cloned());
            if compiled.key.is_none() {
                // Its headers are not known. Cargo always reruns for a file that does not exist.
                watched.insert("anyroc-computed-include".into());
            }
            warnings.extend(compiled.log().lines().map(String::from));
        }
        let files = watched.iter().map(|path| {
            let path = path.to_string_lossy().replace('\n', " ");
            format!("cargo::rerun-if-changed={path}\n")
        });
        let variables = ["ROCM_PATH", "HIP_PATH", "CUDA_PATH"]
            .map(|variable| format!("cargo::rerun-if-env-changed={variable}\n"));
        let warnings = warnings
            .iter()
            .map(|line| format!("cargo::warning={line}\n"));
        files.chain(variables).chain(warnings).collect()
    }
}
