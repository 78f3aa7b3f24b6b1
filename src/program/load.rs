//! From a source or a binary to code that a backend has loaded.

use std::borrow::{Borrow, Cow};
use std::path::Path;

use anyroc_code_object::{self as code_object, CodeObject, Container, ForeignFormat, TargetId};
use anyroc_compiler::Source;
use anyroc_compiler::{Compiled, Insight, Target};
use anyroc_core::{self as backend, CodeFormat, Error, ErrorKind, Image, Language, Result};

use super::code::{Code, Form};
use super::foreign::{self, Route};
use super::handle::Program;
use super::miss::{all_missed, is_miss};
use crate::device::Device;

type Parts = Vec<Box<dyn backend::Program>>;

impl Device {
    /// Compiles `source` for this device, or takes it from the cache, and loads it.
    ///
    /// # Errors
    /// [`Compile`](crate::ErrorKind::Compile) for a mistake in the source, with the compiler's output in
    /// [`Error::log`]. [`NoCompiler`](crate::ErrorKind::NoCompiler) if no installed compiler can build
    /// it, [`NoCodeForDevice`](crate::ErrorKind::NoCodeForDevice) if this device does not run its
    /// language or its wave size, and [`Timeout`](crate::ErrorKind::Timeout) past the configured time limit.
    pub fn compile(&self, source: impl Borrow<Source>) -> Result<Program> {
        self.load_first([Code::from(source.borrow())])
    }

    /// Loads a [binary](Code::bytes), choosing the objects in it that fit this device best.
    ///
    /// anyroc checks AMD's formats itself. A binary in another driver's own format is passed on,
    /// and is trusted as a shared library is.
    ///
    /// # Errors
    /// [`NoCodeForDevice`](crate::ErrorKind::NoCodeForDevice) if nothing in the binary fits this device,
    /// [`InvalidBinary`](crate::ErrorKind::InvalidBinary) if it is damaged, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if it has init or fini kernels.
    pub fn load(&self, bytes: &[u8]) -> Result<Program> {
        self.load_first([Code::bytes(bytes)])
    }

    /// Loads a [file](Code::file). Of a binary, only the objects that fit this device are read.
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io) if the file cannot be read, and those of [`load`](Self::load) or
    /// [`compile`](Self::compile).
    pub fn load_file(&self, path: impl AsRef<Path>) -> Result<Program> {
        self.load_first([Code::file(path.as_ref())])
    }

    /// Loads the first alternative that this device can run, passing over those for other devices
    /// and sources for which no compiler is installed. Any other failure ends the search.
    ///
    /// ```
    /// # let device = anyroc::Selector::new().backend("emu").open()?;
    /// # const PREBUILT: &[u8] = include_bytes!("../../examples/kernels/prebuilt/saxpy-v4.hipfb");
    /// # const SOURCE: &str = include_str!("../../examples/kernels/saxpy.cl");
    /// use anyroc::{Code, Source};
    ///
    /// // Only a GPU that the bundle does not cover needs a compiler.
    /// let program = device.load_first([Code::bytes(PREBUILT), Code::source(Source::portable(SOURCE))])?;
    /// # Ok::<(), anyroc::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`NoCodeForDevice`](crate::ErrorKind::NoCodeForDevice), with the reason for each, if several
    /// alternatives were all passed over. Otherwise the error of [`load_file`](Self::load_file) for the
    /// last one that was tried.
    pub fn load_first<'a>(
        &self,
        alternatives: impl IntoIterator<Item = Code<'a>>,
    ) -> Result<Program> {
        Loader::safe(self).first_of(alternatives)
    }

    /// As [`load_first`](Self::load_first), but also takes code with init or fini kernels (the
    /// constructors and destructors of device globals), which the safe calls refuse.
    ///
    /// # Errors
    /// Those of [`load_first`](Self::load_first).
    ///
    /// # Safety
    /// Those kernels run when the program is loaded and unloaded, and must meet the terms of
    /// [`Queue::launch`](crate::Queue::launch).
    pub unsafe fn load_with_init<'a>(
        &self,
        alternatives: impl IntoIterator<Item = Code<'a>>,
    ) -> Result<Program> {
        Loader {
            device: self,
            may_run_init: true,
        }
        .first_of(alternatives)
    }

    /// Its target ID and the highest version of code object that it loads, if it loads any.
    pub(crate) fn amd_target(&self) -> Result<Option<(TargetId, u32)>> {
        let both = self
            .info()
            .target
            .as_deref()
            .zip(self.info().max_code_object_version());
        both.map(|(target, version)| Ok((target.parse()?, version)))
            .transpose()
    }
}

struct Loader<'a> {
    device: &'a Device,
    may_run_init: bool,
}

impl<'d> Loader<'d> {
    fn safe(device: &'d Device) -> Self {
        Self {
            device,
            may_run_init: false,
        }
    }

    fn first_of<'a>(&self, alternatives: impl IntoIterator<Item = Code<'a>>) -> Result<Program> {
        self.device.context().timelines.check_process()?;
        let alternatives = Vec::from_iter(alternatives);
        if self.device.is_checked() && !alternatives.iter().all(Code::is_source) {
            // The checker sees more of a source than of a binary.
            let mut sources = alternatives.iter().filter(|code| code.is_source());
            if let Some(program) = sources.find_map(|code| self.load(code).ok()) {
                return Ok(program);
            }
        }
        let mut misses = Vec::new();
        for code in alternatives {
            let _span = tracing::info_span!("load", %code).entered();
            match self.load(&code) {
                Err(error) if is_miss(&error) => misses.push((code.to_string(), error)),
                outcome => return outcome,
            }
        }
        let summary = format!(
            "none of {} alternatives runs on {}",
            misses.len(),
            self.device
        );
        Err(all_missed(summary, misses))
    }

    fn load(&self, code: &Code<'_>) -> Result<Program> {
        let parts = match &code.0 {
            Form::Source(source) => return self.compile(source),
            Form::File(path) if Source::is_source_path(path) => {
                return self.compile(&Source::from_file(path)?);
            }
            Form::File(path) => {
                let whole = || {
                    std::fs::read(path)
                        .map(Cow::Owned)
                        .map_err(|cause| Error::file("read", path, cause))
                };
                let name_file = |error: Error| match error.kind() {
                    ErrorKind::Io => error,
                    _ => error.context(format_args!("cannot load {code}")),
                };
                self.binary(Container::open(path), whole)
                    .map_err(name_file)?
            }
            Form::Bytes(bytes) => {
                self.binary(Container::from_bytes(bytes), || Ok(Cow::Borrowed(bytes)))?
            }
        };
        Program::new(self.device, code.to_string(), parts, None)
    }

    fn binary<'a>(
        &self,
        container: code_object::Result<Container<'_>>,
        whole: impl FnOnce() -> Result<Cow<'a, [u8]>>,
    ) -> Result<Parts> {
        let formats = &self.device.info().formats;
        let has_own_format = formats
            .iter()
            .any(|format| !matches!(format, CodeFormat::AmdGpu { .. }));
        let container = match container {
            Err(code_object::Error::NoDeviceCode) if has_own_format => {
                return Ok(vec![self.image(Image::Native(&whole()?))?]);
            }
            Err(code_object::Error::Unsupported(format)) => return self.foreign(format, whole),
            other => other?,
        };
        let Some((target, max_version)) = self.device.amd_target()? else {
            let message = format!(
                "this is AMD GPU code, which {} does not run; give it a source",
                self.device
            );
            return Err(Error::new(ErrorKind::NoCodeForDevice, message));
        };
        let objects = match container.select(&target, max_version) {
            Err(code_object::Error::Unsupported(format)) => return self.foreign(format, whole),
            other => other?,
        };
        objects
            .iter()
            .map(|object| self.code_object(object))
            .collect()
    }

    fn foreign<'a>(
        &self,
        format: ForeignFormat,
        whole: impl FnOnce() -> Result<Cow<'a, [u8]>>,
    ) -> Result<Parts> {
        let info = self.device.info();
        match foreign::route(format, info) {
            Route::Driver => {
                let bytes = whole()?;
                let part = self.image(Image::Native(&bytes));
                Ok(vec![part.map_err(|refusal| {
                    foreign::explain(refusal, format, &bytes, info)
                })?])
            }
            Route::Elsewhere => {
                let message = format!("this is {format}, which {} does not run", self.device);
                Err(Error::new(ErrorKind::NoCodeForDevice, message))
            }
            Route::Unfinished => Err(code_object::Error::Unsupported(format).into()),
        }
    }

    fn code_object(&self, object: &CodeObject) -> Result<Box<dyn backend::Program>> {
        if object.has_init_or_fini() && !self.may_run_init {
            let message = "this code has init or fini kernels, which run unchecked; load it with the unsafe Device::load_with_init";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        self.image(Image::CodeObject(object))
    }

    fn image(&self, image: Image<'_>) -> Result<Box<dyn backend::Program>> {
        let context = self.device.context();
        context.timelines.check_alive()?;
        context.tidy();
        // SAFETY: the device takes this format, and init kernels get here only if the caller vouched for them.
        context.with_room(|| unsafe { context.backend.load(image) })
    }

    fn compile(&self, source: &Source) -> Result<Program> {
        let (info, compiler) = (self.device.info(), &self.device.context().compiler);
        let sm = info.formats.iter().find_map(|format| match format {
            CodeFormat::Cuda { sm } => Some(*sm),
            _ => None,
        });
        let is_opencl_c = matches!(source.language(), Language::Portable | Language::OpenCl);
        let amd_target = self.device.amd_target()?;
        let source = &match info.wave_size.filter(|_| amd_target.is_some()) {
            Some(lanes) => source.with_default_wave_size(lanes),
            None => source.clone(),
        };
        // An OpenCL driver compiles for one wave size. On AMD, our own compilers make the other.
        let drivers_own = self.device.context().backend.info().wave_size;
        let other_size = (source.wanted_wave_size()).filter(|&lanes| Some(lanes) != drivers_own);
        let has_driver = is_opencl_c && info.formats.contains(&CodeFormat::OpenCl);
        let (compiled, part) = if has_driver && other_size.is_none() {
            self.compile_with_driver(source)?
        } else if let Some((target, max_version)) = amd_target {
            let source = source.clone().with_insight(self.insight());
            let compiled = compiler.compile(&source, &Target::amd(target, max_version))?;
            let part = self.code_object(&CodeObject::parse(compiled.bytes())?)?;
            (compiled, part)
        } else if let Some(sm) = sm {
            let compiled = compiler.compile(source, &Target::nvidia(sm))?;
            let part = self.image(Image::Native(compiled.bytes()))?;
            (compiled, part)
        } else {
            let (name, language) = (source.name(), source.language());
            let need = match other_size.filter(|_| has_driver) {
                Some(lanes) => format!("needs waves of {lanes} lanes"),
                None => format!("is {language}"),
            };
            let message = format!("{name:?} {need}, which {} does not run", self.device);
            return Err(Error::new(ErrorKind::NoCodeForDevice, message));
        };
        Program::new(
            self.device,
            format!("{:?}", source.name()),
            vec![part],
            Some((source, compiled)),
        )
    }

    fn insight(&self) -> Insight {
        match self.device.context().backend_name.as_str() {
            _ if self.device.is_checked() => Insight::Marks,
            "emu" => Insight::Lines,
            _ => Insight::None,
        }
    }

    fn compile_with_driver(
        &self,
        source: &Source,
    ) -> Result<(Compiled, Box<dyn backend::Program>)> {
        let context = self.device.context();
        let info = &context.info;
        let driver = format!(
            "{:?}",
            (
                &context.backend_name,
                &info.name,
                &info.target,
                &info.driver_version,
                &info.extensions,
                context.backend.info().wave_size,
            )
        );
        let mut may_retry = true;
        loop {
            let build = |text: &str, options: &[String]| context.backend.build(text, options);
            let compiled = context
                .compiler
                .compile_with_driver(source, &driver, build)?;
            // AMD's driver makes code objects, which can have init kernels as any other.
            let loaded = match CodeObject::parse(compiled.bytes()) {
                Ok(object) if object.has_init_or_fini() => self.code_object(&object),
                _ => self.image(Image::Native(compiled.bytes())),
            };
            match loaded {
                // A driver can change without changing its version.
                Err(_) if compiled.was_cached() && std::mem::take(&mut may_retry) => {
                    context.compiler.forget(&compiled)
                }
                loaded => return Ok((compiled, loaded?)),
            }
        }
    }
}
