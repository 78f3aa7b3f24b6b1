//! The handle to a loaded program.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use anyroc_compiler::{Compiled, Parameter, Source};
use anyroc_core::{self as backend, Error, ErrorKind, Language, Result};
use bytemuck::Pod;

use super::kernel::Kernel;
use super::module::Module;
use super::names::Names;
use crate::device::Device;
use crate::identity::identify_by;
use crate::launch::Signature;
use crate::locks::lock;
use crate::memory::{Allocation, Buffer, Origin};

/// Code loaded on a device. It is unloaded once it and its kernels and globals have been dropped,
/// and the device is past them.
///
/// ```
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// # const PREBUILT: &[u8] = include_bytes!("../../examples/kernels/prebuilt/saxpy-v4.hipfb");
/// let program = device.load(PREBUILT)?;
/// assert_eq!(program.kernel_names(), ["saxpy"]);
/// assert_eq!(program.kernel("saxpy")?.properties().params.len(), 4);
/// # Ok::<(), anyroc::Error>(())
/// ```
#[derive(Clone)]
pub struct Program(Arc<Inner>);

struct Inner {
    label: String,
    names: Names,
    compiled: Option<Compiled>,
    language: Option<Language>,
    /// The kernels' parameters as the source declares them.
    declarations: HashMap<String, Vec<Parameter>>,
    /// The binary's names for the source's name expressions.
    lowered: HashMap<String, String>,
    /// Kept so that each global has one record of its last use.
    globals: Mutex<HashMap<String, Buffer<u8>>>,
    module: Arc<Module>,
}

impl Program {
    pub(super) fn new(
        device: &Device,
        label: String,
        parts: Vec<Box<dyn backend::Program>>,
        origin: Option<(&Source, Compiled)>,
    ) -> Result<Self> {
        let mut names = Names::default();
        for (index, part) in parts.iter().enumerate() {
            part.kernel_names()?
                .into_iter()
                .for_each(|name| names.add(name, index));
        }
        let (source, compiled) = origin.unzip();
        let lowered = compiled.iter().flat_map(Compiled::lowered_names);
        Ok(Self(Arc::new(Inner {
            label,
            names,
            declarations: source.map(Source::declarations).unwrap_or_default(),
            lowered: lowered
                .map(|(expression, symbol)| (expression.to_owned(), symbol.to_owned()))
                .collect(),
            compiled,
            language: source.map(Source::language),
            globals: Mutex::default(),
            module: Arc::new(Module {
                kernels: Mutex::default(),
                parts,
                device: device.clone(),
            }),
        })))
    }

    /// The device that it is loaded on.
    pub fn device(&self) -> &Device {
        &self.0.module.device
    }

    /// The warnings that its source was compiled with. An OpenCL driver's are not kept.
    pub fn log(&self) -> &str {
        self.0.compiled.as_ref().map_or("", Compiled::log)
    }

    /// Whether it was made from a source whose binary was found in the cache.
    pub fn was_cached(&self) -> bool {
        self.0.compiled.as_ref().is_some_and(Compiled::was_cached)
    }

    /// The binary that its source was compiled to, which [`Device::load`] takes on a device of the
    /// same kind. `None` if it was loaded from a binary, of which anyroc keeps no copy.
    pub fn binary(&self) -> Option<&[u8]> {
        self.0.compiled.as_ref().map(Compiled::bytes)
    }

    /// The files that its source includes, which `anyroc run` must not write over.
    #[doc(hidden)]
    pub fn included_files(&self) -> &[std::path::PathBuf] {
        self.0
            .compiled
            .as_ref()
            .map_or(&[], Compiled::included_files)
    }

    /// The name and version of the compiler that built its source, for logs and bug reports.
    /// `None` if it was loaded from a binary.
    pub fn compiler(&self) -> Option<String> {
        let info = self.device().info();
        let driver = || {
            let version = info
                .driver_version
                .as_deref()
                .unwrap_or("of an unknown version");
            format!("the OpenCL driver of {} ({version})", info.name)
        };
        Some(
            self.0
                .compiled
                .as_ref()?
                .compiler()
                .map_or_else(driver, ToString::to_string),
        )
    }

    /// The names of its kernels, as the binary spells them.
    pub fn kernel_names(&self) -> &[String] {
        self.0.names.all()
    }

    /// The kernel with this name: the binary's, a demangled one such as `scale<float>`, with or
    /// without its parameters, or one of the source's name expressions.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if no kernel has this name, or if several have.
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the backend cannot run the kernel.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.device().context().timelines.check_process()?;
        let Inner {
            label,
            names,
            module,
            ..
        } = &*self.0;
        let (symbol, part) = names.find(self.lowered(name)).map_err(|hint| {
            let is_instance = self.0.language == Some(Language::Hip) && name.contains('<');
            let cure = if is_instance {
                "; an instance of a template is built only if Source::name_expression asks for it"
            } else {
                ""
            };
            Error::new(
                ErrorKind::NotFound,
                format!("no kernel {name:?} in {label}; {hint}{cure}"),
            )
        })?;
        let mut kernels = lock(&module.kernels);
        let signature = match kernels.get(symbol) {
            Some(signature) => signature.clone(),
            None => {
                let in_source = self.0.declarations.get(symbol).map(Vec::as_slice);
                let mut signature = Signature::new(
                    symbol,
                    module
                        .device
                        .context()
                        .with_room(|| module.parts[part].kernel(names.symbol(symbol)))?,
                    in_source,
                )?;
                signature.properties.language = self.0.language;
                signature.prepare_for(&module.device);
                let signature = Arc::new(signature);
                kernels
                    .entry(symbol.to_owned())
                    .or_insert(signature)
                    .clone()
            }
        };
        Ok(Kernel {
            signature,
            module: module.clone(),
        })
    }

    /// The device global with this symbol name or name expression, as a buffer. Kernels use it
    /// without being given it, so across queues name it with [`Reaching`](crate::Reaching).
    ///
    /// The binary has to export it, as it does a `__device__` variable. Most OpenCL drivers have no
    /// way to reach one, which gives [`Unsupported`](ErrorKind::Unsupported).
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the binary exports no such global,
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if it is not a whole number of `T`s, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) as above.
    pub fn global<T: Pod>(&self, name: &str) -> Result<Buffer<T>> {
        self.device().context().timelines.check_process()?;
        let symbol = [name, &format!("&{name}")]
            .into_iter()
            .find_map(|key| self.0.lowered.get(key));
        let symbol = symbol.map_or(name, String::as_str);
        let mut globals = lock(&self.0.globals);
        let bytes = match globals.get(symbol) {
            Some(bytes) => bytes,
            None => {
                let bytes = Buffer::new(self.find_global(symbol)?);
                globals.entry(symbol.to_owned()).or_insert(bytes)
            }
        };
        bytes
            .cast()
            .map_err(|error| error.context(format_args!("the global {name:?}")))
    }

    fn find_global(&self, symbol: &str) -> Result<Allocation> {
        let module = &self.0.module;
        let found = module
            .parts
            .iter()
            .find_map(|part| part.global(symbol).transpose());
        let missing = || {
            Error::new(
                ErrorKind::NotFound,
                format!("no global {symbol:?} in {}", self.0.label),
            )
        };
        let (memory, size) = found.ok_or_else(missing)??;
        Ok(Allocation::wrap(
            &module.device,
            memory,
            size,
            Origin::Global(module.clone()),
        ))
    }

    /// What messages call it.
    pub(crate) fn label(&self) -> &str {
        &self.0.label
    }

    /// Whether `name` is a kernel's symbol or name expression. Unlike a search, a miss is cheap.
    pub(crate) fn has_kernel(&self, name: &str) -> bool {
        self.0.names.contains(self.lowered(name))
    }

    /// Whether `name` spells the demangled name of exactly one kernel. A miss is cheap here too.
    pub(crate) fn has_demangled_kernel(&self, name: &str) -> bool {
        self.0.names.spells_one(name)
    }

    fn lowered<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.lowered.get(name).map_or(name, String::as_str)
    }
}

identify_by!(Program, |program| Arc::as_ptr(&program.0));

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({} on {})", self.0.label, self.device())
    }
}
