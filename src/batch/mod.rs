//! Work that is recorded once and replayed many times.

mod change;
mod commands;
mod entry;
mod handle;
mod plan;
mod replay;

pub use commands::Commands;
pub use handle::{Batch, Step};
