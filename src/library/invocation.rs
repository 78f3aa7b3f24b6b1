//! A launch as a plain value.

use std::any::type_name;
use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use anyroc_core::suggest::nearest;

use super::catalog::{Catalog, Found};
use crate::launch::Given;
use crate::{
    AnyBuffer, ArgList, Argument, Arguments, Error, ErrorKind, Grid, Param, ParamKind, Result,
    invalid_argument,
};

/// A launch for a [`Library`](crate::Library): a kernel's name, a grid, and arguments. It keeps its
/// buffers alive.
///
/// It remembers the kernel that the first library finds for it, and so do its clones. To launch one
/// kernel with changing arguments, clone an invocation that lacks them.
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
    pub(super) grid: Grid,
    values: ArgList,
    /// One for each of `values`.
    pub(super) labels: Vec<Label>,
    /// The indices of the reserved arguments that have no value yet.
    unbound: Vec<usize>,
    /// The indices of the arguments that are, or may yet be, a buffer or null.
    pointers: Vec<usize>,
    block: Option<Vec<u8>>,
}

struct Wanted {
    kernel: String,
    file: Option<String>,
    /// With the ID of the catalog that found it.
    found: OnceLock<(u64, Found)>,
}

#[derive(Clone)]
pub(super) struct Label {
    pub name: Cow<'static, str>,
    /// The value's type in Rust, for debug mode. The types in hand-written metadata can be wrong.
    pub type_name: &'static str,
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
            labels: Vec::new(),
            unbound: Vec::new(),
            pointers: Vec::new(),
            block: None,
        }
    }

    /// Takes the kernel from this [file](crate::Library::module) of the library, and no other.
    pub fn file(mut self, name: impl Into<String>) -> Self {
        self.wanted = Wanted::new(self.wanted.kernel.clone(), Some(name.into()));
        self
    }

    /// Replaces its grid.
    pub fn grid(mut self, grid: Grid) -> Self {
        self.grid = grid;
        self
    }

    /// Adds the kernel's next argument. The name is for messages, and need not be the metadata's.
    /// A buffer, or [`Null`](crate::Null), also serves where the metadata declares an 8-byte value.
    pub fn arg<A: Argument>(mut self, name: impl Into<Cow<'static, str>>, value: A) -> Self {
        if matches!(value.given(), Given::Buffer(_) | Given::Null) {
            self.pointers.push(self.labels.len());
        }
        self.values.push(value);
        self.labels.push(Label {
            name: name.into(),
            type_name: type_name::<A>(),
        });
        self
    }

    /// Keeps the place of the kernel's next argument, for [`bind`](Self::bind).
    pub fn reserve(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.unbound.push(self.labels.len());
        self.arg(name, crate::Null)
    }

    /// Gives a reserved argument its value, once.
    pub fn bind<A: Argument>(&mut self, name: &str, value: A) -> Result<()> {
        let place = self
            .unbound
            .iter()
            .position(|&index| self.labels[index].name == name);
        let place = place.ok_or_else(|| self.refuse_binding(name))?;
        let index = self.unbound.remove(place);
        self.values.replace(index, value);
        self.labels[index].type_name = type_name::<A>();
        Ok(())
    }

    /// Gives all the arguments as one block, in place of named ones; see
    /// [`PackedArgs`](crate::PackedArgs). Name the buffers in it with [`reach`](Self::reach).
    pub fn packed(mut self, block: impl Into<Vec<u8>>) -> Self {
        self.block = Some(block.into());
        self
    }

    /// Names a buffer that is no argument, as [`Reaching`](crate::Reaching) does.
    pub fn reach(mut self, buffer: &dyn AnyBuffer) -> Self {
        self.values.reach(buffer);
        self
    }

    /// The name of its kernel.
    pub fn kernel_name(&self) -> &str {
        &self.wanted.kernel
    }

    /// Its kernel in `catalog`, if its arguments are complete.
    #[inline]
    pub(super) fn resolve(&self, catalog: &Catalog) -> Result<Cow<'_, Found>> {
        if !self.unbound.is_empty() || self.block.is_some() && !self.labels.is_empty() {
            return Err(self.refuse_arguments());
        }
        match self.wanted.found.get() {
            Some((id, found)) if *id == catalog.id => Ok(Cow::Borrowed(found)),
            _ => self.look_up(catalog).map(Cow::Owned),
        }
    }

    fn look_up(&self, catalog: &Catalog) -> Result<Found> {
        let found = catalog.find(&self.wanted.kernel, self.wanted.file.as_deref())?;
        self.wanted
            .found
            .get_or_init(|| (catalog.id, found.clone()));
        Ok(found)
    }

    #[inline]
    pub(super) fn arguments<'a>(&'a self, found: &'a Found) -> Fitted<'a> {
        Fitted {
            invocation: self,
            params: &found.kernel.signature().properties.params,
        }
    }

    /// Its arguments, if they need no fitting. Fitting costs a nanosecond or two for each.
    #[inline]
    pub(super) fn plain_arguments(&self, found: &Found) -> Option<&ArgList> {
        let params = &found.kernel.signature().properties.params;
        let needs_fitting = |&index: &usize| params.get(index).is_some_and(may_hide_a_pointer);
        (self.block.is_none() && !self.pointers.iter().any(needs_fitting)).then_some(&self.values)
    }

    #[cold]
    fn refuse_arguments(&self) -> Error {
        let unbound: Vec<_> = self
            .unbound
            .iter()
            .map(|&index| &self.labels[index].name)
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
        let problem = if self.labels.iter().any(|label| label.name == name) {
            "it is already bound".into()
        } else {
            let near = nearest(name, self.labels.iter().map(|label| &*label.name));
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
        let names: Vec<_> = self.labels.iter().map(|label| &label.name).collect();
        f.debug_struct("Invocation")
            .field("kernel", &self.wanted.kernel)
            .field("file", &self.wanted.file)
            .field("grid", &self.grid)
            .field("arguments", &names)
            .field("packed_bytes", &self.block.as_ref().map(Vec::len))
            .finish()
    }
}

#[inline]
fn may_hide_a_pointer(param: &Param) -> bool {
    param.kind == ParamKind::Value && param.size == Some(8)
}

/// An invocation's arguments, with pointers turned into values where the metadata declares those.
pub(super) struct Fitted<'a> {
    invocation: &'a Invocation,
    params: &'a [Param],
}

impl Arguments for Fitted<'_> {
    #[inline(always)]
    fn each<'a>(&'a self, mut visit: impl FnMut(Given<'a>)) {
        if let Some(block) = &self.invocation.block {
            visit(Given::Packed(block));
        }
        let mut index = 0;
        self.invocation.values.each(
            #[inline(always)]
            |given| {
                let is_declared_as_value =
                    || self.params.get(index).is_some_and(may_hide_a_pointer);
                visit(match given {
                    Given::Buffer(view) if is_declared_as_value() => Given::Address(view),
                    Given::Null if is_declared_as_value() => Given::Value(&[0; 8]),
                    other => other,
                });
                index += 1;
            },
        );
    }
}
