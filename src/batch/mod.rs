//! Work that is recorded once and replayed many times.

mod commands;
mod entry;
mod handle;

pub use commands::Commands;
pub use handle::{Batch, Step};
