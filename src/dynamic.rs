//! For the bindings to other languages, which learn their types only at run time.
//!
//! Their buffers are `Buffer<u8>`s that carry an [`ElementType`], and their arguments are [`Arg`]s.
//! Both pass the same checks as Rust's own.

use anyroc_core::Result;

use crate::batch::Batch;
use crate::launch::{Argument, Arguments, RawArgument, Sealed};
pub use crate::launch::{Sizing, Usual};
use crate::memory::{Buffer, ElementType, Pinned};
use crate::order::Mode;
use crate::queue::Queue;
use crate::refusal::invalid_argument;

/// Any one argument, borrowed.
#[derive(Clone, Copy)]
pub struct Arg<'a> {
    raw: RawArgument<'a>,
    variable: Option<u64>,
}

impl<'a> Arg<'a> {
    /// A null pointer.
    pub const NULL: Self = Self::new(RawArgument::Null);

    #[inline(always)]
    const fn new(raw: RawArgument<'a>) -> Self {
        Self {
            raw,
            variable: None,
        }
    }

    /// Any of Rust's arguments, such as a buffer or a variable.
    #[inline(always)]
    pub fn of(argument: &'a impl Argument) -> Self {
        Self {
            raw: argument.to_raw(),
            variable: argument.variable(),
        }
    }

    /// A number or a vector of `element`s, or a struct if that is [`ElementType::Untyped`].
    #[inline(always)]
    pub fn value(bytes: &'a [u8], element: ElementType) -> Self {
        Self::new(RawArgument::Value(bytes, element))
    }

    /// As [`GroupMemory`](crate::GroupMemory).
    #[inline(always)]
    pub fn group_memory(bytes: usize) -> Self {
        Self::new(RawArgument::GroupMemory(bytes))
    }

    /// As [`AddressOf`](crate::AddressOf).
    #[inline(always)]
    pub fn address<T>(buffer: &'a Buffer<T>) -> Self {
        Self::new(RawArgument::Address(&buffer.view, buffer.of))
    }

    /// As [`Reaching`](crate::Reaching). It is only for [`Args`], where it takes no parameter's place.
    #[inline(always)]
    pub fn reached<T>(buffer: &'a Buffer<T>) -> Self {
        Self::new(RawArgument::Reached(&buffer.view, buffer.of.mode))
    }

    /// As [`PackedArgs`](crate::PackedArgs). It is only for [`Args`], where it must be the first.
    #[inline(always)]
    pub fn packed(block: &'a [u8]) -> Self {
        Self::new(RawArgument::Block(block))
    }
}

impl Argument for Arg<'_> {
    #[inline(always)]
    fn to_raw(&self) -> RawArgument<'_> {
        self.raw
    }

    #[inline(always)]
    fn variable(&self) -> Option<u64> {
        self.variable
    }
}

/// The arguments that an iterator gives. A launch goes through them several times.
#[derive(Clone, Copy)]
pub struct Args<'b, I: Iterator<Item = Arg<'b>>>(pub I);

impl<'b, I: Iterator<Item = Arg<'b>>> Sealed for Args<'b, I> {}

impl<'b, I: Iterator<Item = Arg<'b>> + Clone> Arguments for Args<'b, I> {
    #[inline(always)]
    fn each<'a>(&'a self, mut visit: impl FnMut(RawArgument<'a>)) {
        for argument in self.0.clone() {
            // With a call in each arm, the visitor's own match on the usual two is compiled away.
            match argument.raw {
                RawArgument::Value(bytes, element) => visit(RawArgument::Value(bytes, element)),
                RawArgument::Buffer(view, of) => visit(RawArgument::Buffer(view, of)),
                other => visit(other),
            }
        }
    }

    fn variables(&self) -> Vec<(usize, u64)> {
        let has_place = |argument: &Arg<'_>| !matches!(argument.raw, RawArgument::Reached(..));
        let numbered = self.0.clone().filter(has_place).enumerate();
        numbered
            .filter_map(|(index, argument)| Some((index, argument.variable?)))
            .collect()
    }
}

#[doc(hidden)]
impl Buffer<u8> {
    /// The type as which a launch checks these bytes.
    pub fn element(&self) -> ElementType {
        self.of.element
    }

    /// The same bytes, which a launch checks as `element`s. Their length and ranges still count bytes.
    ///
    /// # Errors
    /// Those of [`cast`](Self::cast).
    pub fn with_element(&self, element: ElementType) -> Result<Self> {
        let size = element.size() as usize;
        let start = self.view.allocation().lent_address().unwrap_or(0) + self.view.offset;
        if !self.len().is_multiple_of(size) || !start.is_multiple_of(size) {
            return Err(invalid_argument(format!(
                "expected whole, aligned elements of {element}, which have {size} bytes each, but got {} bytes at offset {}",
                self.len(),
                self.view.offset
            )));
        }
        let mut typed = self.clone();
        typed.of.element = element;
        Ok(typed)
    }

    fn check_pattern(&self, value: &[u8]) -> Result<()> {
        if !value.is_empty() && self.len().is_multiple_of(value.len()) {
            return Ok(());
        }
        Err(invalid_argument(format!(
            "expected a value whose size divides the buffer's {} bytes, but it has {}",
            self.len(),
            value.len()
        )))
    }
}

#[doc(hidden)]
impl Batch {
    /// As [`fill`](Self::fill), with the bytes of a value.
    ///
    /// # Errors
    /// Those of [`Queue::fill_with`].
    pub fn fill_with(&mut self, buffer: &Buffer<u8>, value: &[u8]) -> Result<()> {
        buffer.check_pattern(value)?;
        self.fill_bytes(buffer.writable()?, value)
    }
}

#[doc(hidden)]
impl Queue {
    /// As [`fill`](Self::fill), with the bytes of a value.
    ///
    /// # Errors
    /// Those of [`fill`](Self::fill), and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless
    /// the buffer is a whole number of such values.
    pub fn fill_with(&self, buffer: &Buffer<u8>, value: &[u8]) -> Result<()> {
        buffer.check_pattern(value)?;
        self.fill_bytes(buffer.writable()?, value)
    }

    /// As [`write_async`](Self::write_async), from the bytes at `offset` of memory that the caller keeps.
    ///
    /// # Errors
    /// Those of [`write_async`](Self::write_async).
    ///
    /// # Safety
    /// Nothing else writes those bytes until the queue is past the copy.
    pub unsafe fn write_pinned(
        &self,
        to: &Buffer<u8>,
        from: &Pinned<u8>,
        offset: usize,
    ) -> Result<()> {
        // SAFETY: the caller's terms.
        unsafe { self.copy_pinned(to, from, offset, Mode::Write) }
    }

    /// As [`read_async`](Self::read_async), into the bytes at `offset` of memory that the caller keeps.
    ///
    /// # Errors
    /// Those of [`read_async`](Self::read_async).
    ///
    /// # Safety
    /// Nothing else uses those bytes until the queue is past the copy.
    pub unsafe fn read_pinned(
        &self,
        to: &Pinned<u8>,
        offset: usize,
        from: &Buffer<u8>,
    ) -> Result<()> {
        // SAFETY: the caller's terms.
        unsafe { self.copy_pinned(from, to, offset, Mode::Read) }
    }
}
