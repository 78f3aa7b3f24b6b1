//! What a launch is made of, and the checks that it passes before a backend sees it.

mod arg_list;
mod args;
mod checked;
mod declared;
mod grid;
mod layout;
mod pack;
mod relaunch;
mod signature;
mod stack;
#[cfg(all(test, feature = "emu"))]
mod tests;
mod uses;
mod usual;
mod variable;

pub use arg_list::ArgList;
pub use args::{AddressOf, Argument, Arguments, ByValue, GroupMemory, Null, PackedArgs, Reaching};
pub(crate) use args::{RawArgument, Sealed};
pub(crate) use checked::CheckedLaunch;
pub use grid::{Extent, Grid, Sizing};
pub(crate) use relaunch::PackedBlock;
pub(crate) use signature::Signature;
pub(crate) use stack::StackBlock;
pub(crate) use uses::{UsesOf, uses_of};
pub use usual::Usual;
pub(crate) use usual::UsualUses;
pub use variable::Variable;
