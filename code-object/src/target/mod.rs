//! Target IDs, and which objects suit which devices.

mod id;
mod processors;
mod spelling;

pub use id::{Mismatch, TargetId};
pub(crate) use processors::Processor;
pub(crate) use spelling::parse;
