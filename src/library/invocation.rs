//! A launch as a plain value.

use std::any::type_name;
use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use anyroc_core::{Error, Result};
use anyroc_support::suggest::nearest;

use super::prepare::Ready;
use super::template::{Bound, MOST_BOUND, Template, Wanted};
use crate::launch::{Argument, Grid, RawArgument};
use crate::memory::AnyBuffer;
use crate::refusal::invalid_argument;

/// A launch for a [`Library`](crate::Library): a kernel's name, a grid, and arguments. It keeps its
/// buffers alive.
///
/// It remembers the kernel that the first library finds for it and its checked arguments, and so do
/// its clones. To launch one kernel with changing arguments, clone an invocation that
/// [reserves](Self::reserve) them. Only the grid and the bound arguments are then checked again.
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
    pub(super) template: Arc<Template>,
    pub(super) grid: Grid,
    /// The values of the template's first reserved arguments, in the same order.
    bound: [Option<Bound>; MOST_BOUND],
    /// A launch that has been checked in full, which is kept until the invocation is changed.
    pub(super) ready: OnceLock<Arc<Ready>>,
}

impl Invocation {
    /// A launch of `kernel` with no arguments yet. [`Grid::group_memory`] gives it dynamic LDS.
    pub fn new(kernel: impl Into<String>, grid: Grid) -> Self {
        Self {
            template: Arc::new(Template::new(kernel.into())),
            grid,
            bound: Default::default(),
            ready: OnceLock::new(),
        }
    }

    /// Takes the kernel from this [file](crate::Library::module) of the library, and no other.
    pub fn file(mut self, name: impl Into<String>) -> Self {
        let wanted = Wanted::new(self.kernel_name().into(), Some(name.into()));
        self.own_template().wanted = wanted;
        self
    }

    /// Replaces its grid.
    pub fn grid(mut self, grid: Grid) -> Self {
        self.grid = grid;
        self.ready.take();
        self
    }

    /// Adds the kernel's next argument. The name is for messages, and need not be the metadata's.
    /// A buffer, or [`Null`](crate::Null), also serves where the metadata declares an 8-byte value.
    pub fn arg<A: Argument>(mut self, name: impl Into<Cow<'static, str>>, value: A) -> Self {
        let template = self.own_template();
        template.values.push(value);
        Arc::make_mut(&mut template.names).push(name.into());
        Arc::make_mut(&mut template.types).push(type_name::<A>());
        self
    }

    /// Keeps the place of the kernel's next argument, for [`bind`](Self::bind).
    pub fn reserve(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        let template = self.own_template();
        template.reserved.push(Some(template.names.len()));
        self.arg(name, crate::Null)
    }

    /// Gives a reserved argument its value, once. For the first 8 reserved arguments, a buffer or a
    /// value of up to 16 bytes is bound without a heap allocation.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if `name` was not reserved, or is already
    /// bound.
    #[inline]
    pub fn bind<A: Argument>(&mut self, name: &str, value: A) -> Result<()> {
        // An invocation with an unbound argument is never ready, so there is nothing to forget.
        let (place, index) = self.find_unbound(name)?;
        if let Some(slot) = self.bound.get_mut(place) {
            *slot = Bound::of(&value);
            if slot.is_some() {
                return Ok(());
            }
        }
        let template = self.own_template();
        if matches!(value.to_raw(), RawArgument::Value(..)) {
            Arc::make_mut(&mut template.types)[index] = type_name::<A>();
        }
        template.values.replace(index, value);
        template.reserved[place] = None;
        Ok(())
    }

    /// Gives all the arguments as one block, in place of named ones; see
    /// [`PackedArgs`](crate::PackedArgs). Name the buffers in it with [`reach`](Self::reach).
    pub fn packed(mut self, block: impl Into<Vec<u8>>) -> Self {
        self.own_template().block = Some(block.into());
        self
    }

    /// Names a buffer that is no argument, as [`Reaching`](crate::Reaching) does.
    pub fn reach(mut self, buffer: &dyn AnyBuffer) -> Self {
        self.own_template().values.reach(buffer);
        self
    }

    /// The name of its kernel.
    pub fn kernel_name(&self) -> &str {
        &self.template.wanted.kernel
    }

    /// The template, to be changed. It is copied first if a clone has it too.
    fn own_template(&mut self) -> &mut Template {
        self.ready.take();
        let template = Arc::make_mut(&mut self.template);
        template.packed.take();
        template
    }

    /// The index and the value of each argument in `bound`, in order.
    #[inline(always)]
    pub(super) fn bindings(&self) -> impl Iterator<Item = (usize, &Bound)> {
        let pairs = self.template.reserved.iter().zip(&self.bound);
        pairs.filter_map(|(index, bound)| Some(((*index)?, bound.as_ref()?)))
    }

    /// For each reserved argument that has no value yet, its place among the reserved ones and its index.
    #[inline(always)]
    pub(super) fn unbound(&self) -> impl Iterator<Item = (usize, usize)> {
        let is_empty = |place: usize| self.bound.get(place).is_none_or(Option::is_none);
        let reserved = self.template.reserved.iter().enumerate();
        reserved.filter_map(move |(place, index)| Some((place, index.filter(|_| is_empty(place))?)))
    }

    /// The type in Rust of the argument at `index`.
    pub(super) fn type_name(&self, index: usize) -> Option<&'static str> {
        match self.bindings().find(|&(at, _)| at == index) {
            Some((_, Bound::Value { type_name, .. })) => Some(type_name()),
            _ => self.template.types.get(index).copied(),
        }
    }

    #[inline]
    fn find_unbound(&self, name: &str) -> Result<(usize, usize)> {
        // Names are short, so a loop is faster than a call of `memcmp`.
        let is_named = |known: &str| known.len() == name.len() && known.bytes().eq(name.bytes());
        let found = self
            .unbound()
            .find(|&(_, index)| is_named(&self.template.names[index]));
        found.ok_or_else(|| self.refuse_binding(name))
    }

    #[cold]
    fn refuse_binding(&self, name: &str) -> Error {
        let names = &self.template.names;
        let problem = if names.iter().any(|known| known == name) {
            "it is already bound".into()
        } else {
            let near = nearest(name, names.iter().map(AsRef::as_ref));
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
        let template = &self.template;
        f.debug_struct("Invocation")
            .field("kernel", &template.wanted.kernel)
            .field("file", &template.wanted.file)
            .field("grid", &self.grid)
            .field("arguments", &template.names)
            .field("packed_bytes", &template.block.as_ref().map(Vec::len))
            .finish()
    }
}
