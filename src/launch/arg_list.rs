//! Arguments gathered at run time.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::args::{Argument, Arguments, RawArgument, Sealed};
use crate::memory::{AnyBuffer, ElementType, View};

/// A list of arguments built at run time. It keeps its buffers alive.
///
/// ```
/// let mut args = anyroc::ArgList::new();
/// args.push(2.5f32).push(anyroc::Null).push_bytes(&[0; 12]);
/// assert_eq!(args.len(), 3);
/// ```
#[derive(Clone, Default)]
pub struct ArgList {
    items: Vec<Item>,
    bytes: Vec<u8>,
    reached: Vec<Arc<View>>,
}

#[derive(Clone)]
enum Item {
    Value(Range<usize>, ElementType),
    Buffer(Arc<View>, ElementType),
    Address(Arc<View>, ElementType),
    Null,
    GroupMemory(usize),
}

impl ArgList {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an argument.
    pub fn push(&mut self, argument: impl Argument) -> &mut Self {
        let item = self.store(argument.to_raw());
        self.items.push(item);
        self
    }

    fn store(&mut self, argument: RawArgument<'_>) -> Item {
        match argument {
            RawArgument::Value(bytes, element) => {
                let start = self.bytes.len();
                self.bytes.extend_from_slice(bytes);
                Item::Value(start..self.bytes.len(), element)
            }
            RawArgument::Block(bytes) => {
                self.store(RawArgument::Value(bytes, ElementType::Untyped))
            }
            RawArgument::Buffer(view, element) => Item::Buffer(view.clone(), element),
            RawArgument::Reached(view) => Item::Buffer(view.clone(), ElementType::Untyped),
            RawArgument::Address(view, element) => Item::Address(view.clone(), element),
            RawArgument::Null => Item::Null,
            RawArgument::GroupMemory(bytes) => Item::GroupMemory(bytes),
        }
    }

    /// Adds one argument by value, as its bytes. Only their number is checked.
    pub fn push_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.push(RawArgument::Value(bytes, ElementType::Untyped))
    }

    pub(crate) fn replace(&mut self, index: usize, argument: impl Argument) {
        self.items[index] = self.store(argument.to_raw());
    }

    /// Names a buffer that is no argument, as [`Reaching`](crate::Reaching) does.
    pub fn reach(&mut self, buffer: &dyn AnyBuffer) -> &mut Self {
        self.reached.push(buffer.view().clone());
        self
    }

    /// How many arguments it has.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether it has no arguments.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Empties it, keeping its storage.
    pub fn clear(&mut self) {
        self.items.clear();
        self.bytes.clear();
        self.reached.clear();
    }
}

impl Sealed for ArgList {}

impl Arguments for ArgList {
    #[inline]
    fn each<'a>(&'a self, mut visit: impl FnMut(RawArgument<'a>)) {
        for item in &self.items {
            // With a call in each arm, the visitor's own match on the usual two is compiled away.
            match item {
                Item::Value(range, element) => {
                    visit(RawArgument::Value(&self.bytes[range.clone()], *element))
                }
                Item::Buffer(view, element) => visit(RawArgument::Buffer(view, *element)),
                Item::Address(view, element) => visit(RawArgument::Address(view, *element)),
                Item::Null => visit(RawArgument::Null),
                Item::GroupMemory(bytes) => visit(RawArgument::GroupMemory(*bytes)),
            }
        }
        self.reached
            .iter()
            .for_each(|view| visit(RawArgument::Reached(view)));
    }
}

impl fmt::Debug for ArgList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ArgList({} arguments)", self.len())
    }
}
