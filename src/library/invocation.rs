//! A launch as a plain value.

use std::any::type_name;
use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use anyroc_core::{Error, ErrorKind, Param, ParamKind, Result};
use anyroc_support::suggest::nearest;

use super::catalog::{Catalog, Found};
use crate::launch::{
    ArgList, Argument, Arguments, CheckedLaunch, Grid, RawArgument, Sealed, uses_of,
};
use crate::memory::{AnyBuffer, ElementType, OwnedUses};
use crate::refusal::invalid_argument;

/// A launch for a [`Library`](crate::Library): a kernel's name, a grid, and arguments. It keeps its
/// buffers alive.
///
/// It remembers the kernel that the first library finds for it, and so do its clones. Until it is
/// changed, it also remembers its checked and packed arguments. To launch one kernel with changing
/// arguments, clone an invocation that lacks them.
///
/// ```
/// use anyroc::{Grid, Invocation};
///
/// let template = Invocation::new("scale", Grid::cover(1000, 256)).reserve("factor").arg("n", 1000u32);
/// let mut double = template.clone();
/// double.bind("factor", 2.0f32)?;
/// assert!(double.bind("factor", 3.0f32).is_err());
/// # Ok::<(), anyroc::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Invocation {
    wanted: Arc<Wanted>,
    grid: Grid,
    values: ArgList,
    /// One for each of `values`. Shared, so that cloning a template copies no text.
    pub(super) names: Arc<Vec<Cow<'static, str>>>,
    /// The values' types in Rust, which debug mode prefers to those in hand-written metadata.
    pub(super) types: Arc<Vec<&'static str>>,
    /// The indices of the reserved arguments that have no value yet.
    unbound: Vec<usize>,
    block: Option<Vec<u8>>,
    /// Its first checked launch, which is kept until the invocation is changed.
    ready: OnceLock<Arc<Ready>>,
}

/// An invocation that has found its kernel and passed every check.
pub(super) struct Ready {
    catalog: u64,
    pub found: Found,
    pub packed: CheckedLaunch,
    pub buffers: OwnedUses,
}

struct Wanted {
    kernel: String,
    file: Option<String>,
    /// The kernel, with the ID of the catalog that found it.
    found: OnceLock<(u64, Found)>,
}

impl Wanted {
    fn new(kernel: String, file: Option<String>) -> Arc<Self> {
        Arc::new(Self {
            kernel,
            file,
            found: OnceLock::new(),
        })
    }
}

impl Invocation {
    /// A launch of `kernel` with no arguments yet. [`Grid::group_memory`] gives it dynamic LDS.
    pub fn new(kernel: impl Into<String>, grid: Grid) -> Self {
        Self {
            wanted: Wanted::new(kernel.into(), None),
            grid,
            values: ArgList::new(),
            names: Arc::default(),
            types: Arc::default(),
            unbound: Vec::new(),
            ready: OnceLock::new(),
            block: None,
        }
    }

    /// Takes the kernel from this [file](crate::Library::module) of the library, and no other.
    pub fn file(mut self, name: impl Into<String>) -> Self {
        self.wanted = Wanted::new(self.wanted.kernel.clone(), Some(name.into()));
        self.changed()
    }

    /// Replaces its grid.
    pub fn grid(mut self, grid: Grid) -> Self {
        self.grid = grid;
        self.changed()
    }

    /// Adds the kernel's next argument. The name is for messages, and need not be the metadata's.
    /// A buffer, or [`Null`](crate::Null), also serves where the metadata declares an 8-byte value.
    pub fn arg<A: Argument>(mut self, name: impl Into<Cow<'static, str>>, value: A) -> Self {
        self.values.push(value);
        Arc::make_mut(&mut self.names).push(name.into());
        Arc::make_mut(&mut self.types).push(type_name::<A>());
        self.changed()
    }

    /// Keeps the place of the kernel's next argument, for [`bind`](Self::bind).
    pub fn reserve(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.unbound.push(self.names.len());
        self.arg(name, crate::Null)
    }

    /// Gives a reserved argument its value, once.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if `name` was not reserved, or is already
    /// bound.
    pub fn bind<A: Argument>(&mut self, name: &str, value: A) -> Result<()> {
        let place = self
            .unbound
            .iter()
            .position(|&index| self.names[index] == name);
        let place = place.ok_or_else(|| self.refuse_binding(name))?;
        let index = self.unbound.remove(place);
        self.ready.take();
        if matches!(value.to_raw(), RawArgument::Value(..)) {
            Arc::make_mut(&mut self.types)[index] = type_name::<A>();
        }
        self.values.replace(index, value);
        Ok(())
    }

    /// Gives all the arguments as one block, in place of named ones; see
    /// [`PackedArgs`](crate::PackedArgs). Name the buffers in it with [`reach`](Self::reach).
    pub fn packed(mut self, block: impl Into<Vec<u8>>) -> Self {
        self.block = Some(block.into());
        self.changed()
    }

    /// Names a buffer that is no argument, as [`Reaching`](crate::Reaching) does.
    pub fn reach(mut self, buffer: &dyn AnyBuffer) -> Self {
        self.values.reach(buffer);
        self.changed()
    }

    /// The name of its kernel.
    pub fn kernel_name(&self) -> &str {
        &self.wanted.kernel
    }

    fn changed(mut self) -> Self {
        self.ready.take();
        self
    }

    /// Finds its kernel in `catalog` and checks the launch, unless that has been done.
    #[inline]
    pub(super) fn ready(&self, catalog: &Catalog) -> Result<Cow<'_, Arc<Ready>>> {
        match self.ready.get() {
            Some(ready) if ready.catalog == catalog.id => Ok(Cow::Borrowed(ready)),
            _ => self.prepare(catalog).map(Cow::Owned),
        }
    }

    fn prepare(&self, catalog: &Catalog) -> Result<Arc<Ready>> {
        if !self.unbound.is_empty() || self.block.is_some() && !self.names.is_empty() {
            return Err(self.refuse_arguments());
        }
        let found = self.look_up(catalog)?;
        let (signature, arguments) = (found.kernel.signature(), self.arguments(&found));
        let packed = CheckedLaunch::of(signature, found.kernel.device(), &self.grid, &arguments)?;
        let buffers = uses_of(signature, &self.values);
        let ready = Arc::new(Ready {
            catalog: catalog.id,
            found,
            packed,
            buffers,
        });
        self.ready.get_or_init(|| ready.clone());
        Ok(ready)
    }

    fn look_up(&self, catalog: &Catalog) -> Result<Found> {
        let Wanted {
            kernel,
            file,
            found,
        } = &*self.wanted;
        if let Some((_, found)) = found.get().filter(|(id, _)| *id == catalog.id) {
            return Ok(found.clone());
        }
        catalog.find(kernel, file.as_deref()).inspect(|new| {
            found.get_or_init(|| (catalog.id, new.clone()));
        })
    }

    pub(super) fn arguments<'a>(&'a self, found: &'a Found) -> AdaptedArguments<'a> {
        AdaptedArguments {
            invocation: self,
            params: &found.kernel.signature().properties.params,
        }
    }

    #[cold]
    fn refuse_arguments(&self) -> Error {
        let unbound: Vec<_> = self
            .unbound
            .iter()
            .map(|&index| &self.names[index])
            .collect();
        let problem = if unbound.is_empty() {
            "expected named arguments or a packed block, but got both".into()
        } else {
            format!("{unbound:?} reserved, but never bound")
        };
        Error::new(
            ErrorKind::InvalidLaunch,
            format!("cannot launch kernel {:?}: {problem}", self.kernel_name()),
        )
    }

    #[cold]
    fn refuse_binding(&self, name: &str) -> Error {
        let problem = if self.names.iter().any(|known| known == name) {
            "it is already bound".into()
        } else {
            let near = nearest(name, self.names.iter().map(AsRef::as_ref));
            format!("it was not reserved; the nearest names are {near:?}")
        };
        invalid_argument(format!(
            "cannot bind {name:?} for kernel {:?}: {problem}",
            self.kernel_name()
        ))
    }
}

impl fmt::Debug for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Invocation")
            .field("kernel", &self.wanted.kernel)
            .field("file", &self.wanted.file)
            .field("grid", &self.grid)
            .field("arguments", &self.names)
            .field("packed_bytes", &self.block.as_ref().map(Vec::len))
            .finish()
    }
}

#[inline]
fn may_hide_a_pointer(param: &Param) -> bool {
    param.kind == ParamKind::Value && param.size == Some(8)
}

/// An invocation's arguments, with pointers turned into values where the metadata declares those.
pub(super) struct AdaptedArguments<'a> {
    invocation: &'a Invocation,
    params: &'a [Param],
}

impl Sealed for AdaptedArguments<'_> {}

impl Arguments for AdaptedArguments<'_> {
    #[inline(always)]
    fn each<'a>(&'a self, mut visit: impl FnMut(RawArgument<'a>)) {
        if let Some(block) = &self.invocation.block {
            visit(RawArgument::Block(block));
        }
        let mut index = 0;
        self.invocation.values.each(
            #[inline(always)]
            |argument| {
                let is_declared_as_value =
                    || self.params.get(index).is_some_and(may_hide_a_pointer);
                visit(match argument {
                    RawArgument::Buffer(view, element) if is_declared_as_value() => {
                        RawArgument::Address(view, element)
                    }
                    RawArgument::Null if is_declared_as_value() => {
                        RawArgument::Value(&[0; 8], ElementType::U64)
                    }

                    other => other,
                });
                index += 1;
            },
        );
    }
}
