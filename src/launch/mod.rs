//! What a launch is made of, and the checks that it passes before a backend sees it.

mod arg_list;
mod args;
mod grid;
mod pack;
mod plain;
mod reading;
mod signature;

pub use arg_list::ArgList;
pub use args::{AddressOf, Argument, Arguments, ByValue, GroupMemory, Null, PackedArgs, Reaching};
pub(crate) use args::{RawArgument, Sealed, UsesOf, buffers_of};
pub use grid::{Extent, Grid};
pub(crate) use pack::CheckedLaunch;
pub(crate) use plain::PlainBlock;
pub(crate) use reading::Reading;
pub(crate) use signature::Signature;
