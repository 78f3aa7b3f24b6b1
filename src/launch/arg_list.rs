//! Arguments gathered at run time.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::args::{Argument, Arguments, Given, Sealed};
use super::reading::Reading;
use crate::memory::{AnyBuffer, View};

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
    Value(Range<usize>, Reading),
    Buffer(Arc<View>),
    Address(Arc<View>),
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
        let item = self.store(argument.given());
        self.items.push(item);
        self
    }

    fn store(&mut self, given: Given<'_>) -> Item {
        match given {
            Given::Value(bytes, reading) => {
                let start = self.bytes.len();
                self.bytes.extend_from_slice(bytes);
                Item::Value(start..self.bytes.len(), reading)
            }
            Given::Packed(bytes) => self.store(Given::Value(bytes, Reading::Bytes)),
            Given::Buffer(view) | Given::Reached(view) => Item::Buffer(view.clone()),
            Given::Address(view) => Item::Address(view.clone()),
            Given::Null => Item::Null,
            Given::GroupMemory(bytes) => Item::GroupMemory(bytes),
        }
    }

    /// Adds one argument by value, as its bytes. Only their number is checked.
    pub fn push_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.push(Given::Value(bytes, Reading::Bytes))
    }

    pub(crate) fn replace(&mut self, index: usize, argument: impl Argument) {
        self.items[index] = self.store(argument.given());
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
    fn each<'a>(&'a self, mut visit: impl FnMut(Given<'a>)) {
        for item in &self.items {
            visit(match item {
                Item::Value(range, reading) => Given::Value(&self.bytes[range.clone()], *reading),
                Item::Buffer(view) => Given::Buffer(view),
                Item::Address(view) => Given::Address(view),
                Item::Null => Given::Null,
                Item::GroupMemory(bytes) => Given::GroupMemory(*bytes),
            });
        }
        self.reached
            .iter()
            .for_each(|view| visit(Given::Reached(view)));
    }
}

impl fmt::Debug for ArgList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ArgList({} arguments)", self.len())
    }
}
