//! What PoCL needs from us, as it compiles and runs kernels inside this process.

mod call_graph;
pub(crate) mod output;
pub(crate) mod stack;
pub(crate) mod wide_printf;

pub(crate) use call_graph::CallGraph;

/// The start of the file names of PoCL's library and of its device drivers.
const LIBRARY: &str = "libpocl";
