//! The handle to a library: adding modules, and finding kernels in them.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Write as _;
use std::path::Path;
use std::sync::Arc;

use anyroc_core::{Error, ErrorKind, Result};

use super::catalog::Catalog;
use super::folder::list_folder;
use super::module::Module;
use crate::config::switch;
use crate::program::{Code, Kernel, Program};
use crate::queue::Queue;

/// A named set of modules on one device, whose kernels are launched by name.
///
/// Clones share the modules, and threads can share a handle. Each handle has its own queue, debug
/// sink and dry-run switch. It displays as its name and its modules.
///
/// ```
/// use anyroc::{Grid, Invocation, Library};
///
/// # let queue = anyroc::Selector::new().backend("emu").open()?.queue()?;
/// # let folder = "examples/kernels/prebuilt";
/// let library = Library::new("blas", &queue)?;
/// library.add_folder(folder)?;
/// let (x, y) = (queue.upload(&[1.0f32; 64])?, queue.zeros::<f32>(64)?);
/// let saxpy = Invocation::new("saxpy", Grid::exact(64));
/// let saxpy = saxpy.arg("a", 2.0f32).arg("x", &x).arg("y", &y).arg("n", 64u32);
/// // SAFETY: the kernel stays inside its two buffers of 64 elements.
/// unsafe { library.launch(&saxpy)? };
/// assert_eq!(queue.download(&y)?, [2.0; 64]);
/// # Ok::<(), anyroc::Error>(())
/// ```
#[derive(Clone)]
pub struct Library {
    pub(super) catalog: Arc<Catalog>,
    pub(super) queue: Queue,
    pub(super) debug: Option<Sink>,
    pub(super) dry_run: bool,
}

/// Code that a [`Library`] has found not to fit its device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PassedOver {
    /// What messages call it, such as its path in quotes.
    pub module: String,
    /// Why it does not fit.
    pub reason: Error,
}

type Sink = Arc<dyn Fn(&str) + Send + Sync>;

impl Library {
    /// An empty library that launches on `queue`. Debug mode and dry run start as
    /// `ANYROC_LIBRARY_DEBUG` and `ANYROC_LIBRARY_DRY_RUN` say, or else as the configuration does;
    /// debug mode then writes to standard error.
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config) if one of those variables is neither true nor false.
    pub fn new(name: impl Into<String>, queue: &Queue) -> Result<Self> {
        let keys = &queue.device().context().library;
        let debug = switch("ANYROC_LIBRARY_DEBUG")?.or(keys.debug);
        let dry_run = switch("ANYROC_LIBRARY_DRY_RUN")?.or(keys.dry_run);
        let to_stderr = |text: &str| drop(writeln!(std::io::stderr().lock(), "{text}"));
        Ok(Self {
            catalog: Arc::new(Catalog::new(name.into(), queue.device())),
            queue: queue.clone(),
            debug: (debug == Some(true)).then(|| Arc::new(to_stderr) as Sink),
            dry_run: dry_run == Some(true),
        })
    }

    /// Gives `sink` a description of each launch before it starts, with its arguments decoded.
    #[must_use]
    pub fn debug(mut self, sink: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.debug = Some(Arc::new(sink));
        self
    }

    /// In a dry run, launches load and check everything, and start nothing.
    #[must_use]
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// A handle to the same library that launches on another queue of its device.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the queue belongs to another device.
    pub fn on(&self, queue: &Queue) -> Result<Self> {
        self.queue.device().check_owns("a queue", queue.device())?;
        Ok(Self {
            queue: queue.clone(),
            ..self.clone()
        })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.catalog.name
    }

    /// The queue that this handle launches on.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Whether this handle's launches start nothing.
    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// Loads a file, bytes or a source now. Code for other devices is
    /// [passed over](Self::passed_over), and gives `false`.
    ///
    /// # Errors
    /// Those of [`Device::load_first`](crate::Device::load_first), except
    /// [`NoCodeForDevice`](crate::ErrorKind::NoCodeForDevice).
    pub fn add<'a>(&self, code: impl Into<Code<'a>>) -> Result<bool> {
        let code = code.into();
        self.catalog.add_now(code.to_string(), code)
    }

    /// Adds a program that is already loaded, such as one with init kernels.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the program belongs to another device.
    pub fn add_program(&self, program: Program) -> Result<()> {
        self.queue
            .device()
            .check_owns("a program", program.device())?;
        self.catalog.add_program(program);
        Ok(())
    }

    /// Loads the binaries that `table` lists under `key`, and says how many fit the device.
    /// Others are [passed over](Self::passed_over). A key that the table lacks is an error.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the table lacks `key`, and those of
    /// [`add`](Self::add).
    pub fn add_embedded(&self, table: &[(&str, &[u8])], key: &str) -> Result<usize> {
        let keys: BTreeSet<_> = table.iter().map(|(key, _)| *key).collect();
        if !keys.contains(key) {
            let message =
                format!("nothing is embedded under the key {key:?}; the keys are {keys:?}");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        let mut fitting = 0;
        for (index, (_, bytes)) in table.iter().enumerate().filter(|(_, entry)| entry.0 == key) {
            let label = format!("embedded binary {index} ({key:?})");
            let added = self.catalog.add_now(label.clone(), Code::bytes(bytes));
            fitting += usize::from(
                added.map_err(|error| error.context(format_args!("cannot load {label}")))?,
            );
        }
        Ok(fitting)
    }

    /// Notes the `.co`, `.hsaco` and `.hipfb` files of a folder, to be loaded when a kernel of
    /// theirs is needed, and opens none. Those whose names end in another target, such as
    /// `_gfx90a-xnack+.co`, are [passed over](Self::passed_over); it says how many are left.
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io) if the folder cannot be listed.
    pub fn add_folder(&self, folder: impl AsRef<Path>) -> Result<usize> {
        let folder = folder.as_ref();
        let _span = tracing::info_span!("list", ?folder).entered();
        let modules = list_folder(folder, self.queue.device())?;
        let fitting = modules
            .iter()
            .filter(|module| module.misfit().is_none())
            .count();
        self.catalog.extend(modules);
        Ok(fitting)
    }

    /// The module of the file with this name, loaded now if it was not yet. The name has no folder,
    /// and may leave out `-xnack-` or `-xnack+`.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the library has no such file, and those of
    /// [`Device::load_file`](crate::Device::load_file).
    pub fn module(&self, file: &str) -> Result<Program> {
        self.catalog.file(file).map(|loaded| loaded.program)
    }

    /// The kernel with this name in the first module that has it, in load order. Failing that, the
    /// symbol tables of the folders' other files tell which one to load. The answer is remembered.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if no module has the kernel, or the error from loading
    /// the one that has.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.catalog.find(name, None).map(|found| found.kernel)
    }

    /// Finds and loads these kernels ahead of their first launch.
    ///
    /// # Errors
    /// The first error of [`kernel`](Self::kernel).
    pub fn warm_up(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        names
            .into_iter()
            .try_for_each(|name| self.kernel(name.as_ref()).map(drop))
    }

    /// What it has found not to fit the device, each with the reason.
    pub fn passed_over(&self) -> Vec<PassedOver> {
        let misfit = |module: &Arc<Module>| {
            Some(PassedOver {
                module: module.label.to_string(),
                reason: module.misfit()?.clone(),
            })
        };
        self.catalog.modules().iter().filter_map(misfit).collect()
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.catalog.fmt(f)
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Library({:?} on {})", self.name(), self.queue.device())
    }
}
