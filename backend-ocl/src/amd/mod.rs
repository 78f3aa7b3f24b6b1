//! What AMD's driver needs from us: a watch for faults, edited metadata, and the services of
//! `printf`, `assert` and `malloc`.

pub(crate) mod faults;
pub(crate) mod metadata;
pub(crate) mod services;
mod shared_memory;

/// The start of the file name of the driver's library.
const LIBRARY: &str = "libamdocl";
