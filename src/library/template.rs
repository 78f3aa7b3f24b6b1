//! What the clones of an invocation share, and the few arguments that each binds for itself.
//!
//! Cloning, binding and launching allocate nothing: the first launch of any clone leaves its packed
//! arguments in the template, and the others copy those and overwrite their own.

use std::any::type_name;
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::catalog::Found;
use crate::launch::{ArgList, Argument, PackedBlock, RawArgument};
use crate::memory::{BufferType, ElementType, OwnedUses, View};

/// So many of the reserved arguments can be bound without a copy of the template.
pub(super) const MOST_BOUND: usize = 8;
/// The longest value that can be bound without a copy of the template.
const LONGEST_VALUE: usize = 16;

pub(super) struct Template {
    pub wanted: Arc<Wanted>,
    /// A reserved argument is null here.
    pub values: ArgList,
    /// One for each of `values`. Shared, so that changing a clone copies no text.
    pub names: Arc<Vec<Cow<'static, str>>>,
    /// The values' types in Rust, which debug mode prefers to those in hand-written metadata.
    pub types: Arc<Vec<&'static str>>,
    /// The index of each reserved argument, or `None` once its value is in `values`.
    pub reserved: Vec<Option<usize>>,
    pub block: Option<Vec<u8>>,
    pub packed: OnceLock<PackedTemplate>,
}

pub(super) struct Wanted {
    pub kernel: String,
    pub file: Option<String>,
    /// The kernel, with the ID of the catalog that found it.
    pub found: OnceLock<(u64, Found)>,
}

/// A template whose own arguments have passed every check.
pub(super) struct PackedTemplate {
    pub catalog: u64,
    pub found: Found,
    pub block: PackedBlock,
    /// Its own buffers, without any that a clone has bound.
    pub buffers: OwnedUses,
}

impl Wanted {
    pub fn new(kernel: String, file: Option<String>) -> Arc<Self> {
        Arc::new(Self {
            kernel,
            file,
            found: OnceLock::new(),
        })
    }
}

impl Template {
    pub fn new(kernel: String) -> Self {
        Self {
            wanted: Wanted::new(kernel, None),
            values: ArgList::new(),
            names: Arc::default(),
            types: Arc::default(),
            reserved: Vec::new(),
            block: None,
            packed: OnceLock::new(),
        }
    }
}

/// A template is copied only to be changed, so the copy is not packed.
impl Clone for Template {
    fn clone(&self) -> Self {
        Self {
            wanted: self.wanted.clone(),
            values: self.values.clone(),
            names: self.names.clone(),
            types: self.types.clone(),
            reserved: self.reserved.clone(),
            block: self.block.clone(),
            packed: OnceLock::new(),
        }
    }
}

/// The value of a reserved argument.
#[derive(Clone)]
pub(super) enum Bound {
    Buffer(Arc<View>, BufferType),
    Address(Arc<View>, BufferType),
    Null,
    Value {
        bytes: [u8; LONGEST_VALUE],
        len: u8,
        element: ElementType,
        type_name: fn() -> &'static str,
    },
}

impl Bound {
    /// `None` for an argument that has to go into the template.
    #[inline]
    pub fn of<A: Argument>(argument: &A) -> Option<Self> {
        Some(match argument.to_raw() {
            RawArgument::Buffer(view, of) => Self::Buffer(view.clone(), of),
            RawArgument::Address(view, of) => Self::Address(view.clone(), of),
            RawArgument::Null => Self::Null,
            RawArgument::Value(value, element) => {
                let mut bytes = [0; LONGEST_VALUE];
                bytes.get_mut(..value.len())?.copy_from_slice(value);
                Self::Value {
                    bytes,
                    len: value.len() as u8,
                    element,
                    type_name: type_name::<A>,
                }
            }
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn to_raw(&self) -> RawArgument<'_> {
        match self {
            Self::Buffer(view, of) => RawArgument::Buffer(view, *of),
            Self::Address(view, of) => RawArgument::Address(view, *of),
            Self::Null => RawArgument::Null,
            Self::Value {
                bytes,
                len,
                element,
                ..
            } => RawArgument::Value(&bytes[..usize::from(*len)], *element),
        }
    }
}
