//! Arguments gathered at run time.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::args::{Argument, Arguments, RawArgument, Sealed};
use crate::memory::{AnyBuffer, BufferType, ElementType, OwnedUses, View};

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
    reached: OwnedUses,
    /// The index and the ID of each argument that is a variable.
    variables: Vec<(usize, u64)>,
}

#[derive(Clone)]
enum Item {
    Value(Range<usize>, ElementType),
    Block(Range<usize>),
    Buffer(Arc<View>, BufferType),
    Address(Arc<View>, BufferType),
    Null,
    GroupMemory(usize),
}

impl ArgList {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// A copy of `args` that borrows nothing.
    pub(crate) fn of(args: &impl Arguments) -> Self {
        let mut list = Self::new();
        args.each(|argument| match argument {
            RawArgument::Reached(view, mode) => list.reached.push((view.clone(), mode)),
            argument => _ = list.push(argument),
        });
        list.variables = args.variables();
        list
    }

    /// Adds an argument.
    pub fn push(&mut self, argument: impl Argument) -> &mut Self {
        if let Some(id) = argument.variable() {
            self.variables.push((self.items.len(), id));
        }
        let item = self.store(argument.to_raw());
        self.items.push(item);
        self
    }

    fn store(&mut self, argument: RawArgument<'_>) -> Item {
        let mut store_bytes = |bytes| {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(bytes);
            start..self.bytes.len()
        };
        match argument {
            RawArgument::Value(bytes, element) => Item::Value(store_bytes(bytes), element),
            RawArgument::Block(bytes) => Item::Block(store_bytes(bytes)),
            RawArgument::Buffer(view, of) => Item::Buffer(view.clone(), of),
            RawArgument::Reached(view, mode) => {
                let element = ElementType::Untyped;
                Item::Buffer(view.clone(), BufferType { element, mode })
            }
            RawArgument::Address(view, of) => Item::Address(view.clone(), of),
            RawArgument::Null => Item::Null,
            RawArgument::GroupMemory(bytes) => Item::GroupMemory(bytes),
        }
    }

    /// Adds one argument by value, as its bytes. Only their number is checked.
    pub fn push_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.push(RawArgument::Value(bytes, ElementType::Untyped))
    }

    /// Changes the value of an argument. If that is a variable, it stays one.
    pub(crate) fn replace(&mut self, index: usize, argument: impl Argument) {
        match (&mut self.items[index], argument.to_raw()) {
            (Item::Value(range, element), RawArgument::Value(bytes, new))
                if range.len() == bytes.len() =>
            {
                self.bytes[range.clone()].copy_from_slice(bytes);
                *element = new;
            }
            (_, argument) => self.items[index] = self.store(argument),
        }
    }

    /// Makes an argument the variable `id`, or no variable.
    pub(crate) fn bind(&mut self, index: usize, id: Option<u64>) {
        self.variables.retain(|&(bound, _)| bound != index);
        self.variables.extend(id.map(|id| (index, id)));
    }

    /// The index and the ID of each argument that is a variable.
    pub(crate) fn bindings(&self) -> &[(usize, u64)] {
        &self.variables
    }

    pub(crate) fn get(&self, index: usize) -> Option<RawArgument<'_>> {
        let mut found = None;
        self.visit(self.items.get(index)?, &mut |argument| {
            found = Some(argument)
        });
        found
    }

    /// With a call in each arm, the visitor's own match on the usual two is compiled away.
    #[inline(always)]
    fn visit<'a>(&'a self, item: &'a Item, visit: &mut impl FnMut(RawArgument<'a>)) {
        match item {
            Item::Value(range, element) => {
                visit(RawArgument::Value(&self.bytes[range.clone()], *element))
            }
            Item::Buffer(view, of) => visit(RawArgument::Buffer(view, *of)),
            Item::Address(view, of) => visit(RawArgument::Address(view, *of)),
            Item::Block(range) => visit(RawArgument::Block(&self.bytes[range.clone()])),
            Item::Null => visit(RawArgument::Null),
            Item::GroupMemory(bytes) => visit(RawArgument::GroupMemory(*bytes)),
        }
    }

    /// Names a buffer that is no argument, as [`Reaching`](crate::Reaching) does.
    pub fn reach(&mut self, buffer: &dyn AnyBuffer) -> &mut Self {
        self.reached
            .push((buffer.view().clone(), buffer.buffer_type().mode));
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
        self.variables.clear();
    }
}

impl Sealed for ArgList {}

impl Arguments for ArgList {
    #[inline]
    fn each<'a>(&'a self, mut visit: impl FnMut(RawArgument<'a>)) {
        for item in &self.items {
            self.visit(item, &mut visit);
        }
        for (view, mode) in &self.reached {
            visit(RawArgument::Reached(view, *mode));
        }
    }

    fn variables(&self) -> Vec<(usize, u64)> {
        self.variables.clone()
    }
}

impl fmt::Debug for ArgList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ArgList({} arguments)", self.len())
    }
}
