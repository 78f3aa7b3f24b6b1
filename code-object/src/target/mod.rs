//! Target IDs, and which objects suit which devices.

mod id;
mod spelling;

pub use id::{Mismatch, TargetId};
pub(crate) use spelling::parse;
