//! Choosing a backend and a device.

mod checking;
mod probe;
mod registry;
mod selector;

pub use registry::{backend_name, backend_names, register_backend};
pub use selector::{BackendReport, Selector};
