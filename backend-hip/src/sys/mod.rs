//! The vendors' functions. Those with one signature on both platforms share [`Table`]; the few
//! that differ are in [`amd`] and [`nvidia`]. Enums are plain integers, since newer libraries
//! return values that older headers lack.

#[macro_use]
mod linked;
pub mod amd;
mod api;
mod common;
#[cfg(all(test, feature = "linked"))]
mod cross_check;
pub mod nvidia;

pub use api::{Api, Platform};
pub use common::*;
