//! Arguments gathered at run time.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::args::{Argument, Arguments, RawArgument, Sealed};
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
        let item = self.store(argument.to_raw());
        self.items.push(item);
        self
    }

    fn store(&mut self, given: RawArgument<'_>) -> Item {
        match given {
            RawArgument::Value(bytes, reading) => {
                let start = self.bytes.len();
                self.bytes.extend_from_slice(bytes);
                Item::Value(start..self.bytes.len(), reading)
            }
            RawArgument::Block(bytes) => self.store(RawArgument::Value(bytes, Reading::Bytes)),
            RawArgument::Buffer(view) | RawArgument::Reached(view) => Item::Buffer(view.clone()),
            RawArgument::Address(view) => Item::Address(view.clone()),
            RawArgument::Null => Item::Null,
            RawArgument::GroupMemory(bytes) => Item::GroupMemory(bytes),
        }
    }

    /// Adds one argument by value, as its bytes. Only their number is checked.
    pub fn push_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.push(RawArgument::Value(bytes, Reading::Bytes))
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
            visit(match item {
                Item::Value(range, reading) => {
                    RawArgument::Value(&self.bytes[range.clone()], *reading)
                }
                Item::Buffer(view) => RawArgument::Buffer(view),
                Item::Address(view) => RawArgument::Address(view),
                Item::Null => RawArgument::Null,
                Item::GroupMemory(bytes) => RawArgument::GroupMemory(*bytes),
            });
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
