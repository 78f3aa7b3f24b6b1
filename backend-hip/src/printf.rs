//! `printf` through a buffer, as OpenCL C does it. HIP takes every table of formats for one of its
//! own compiler's and throws on any other, so [`metadata`](crate::metadata) hides the table, and the
//! buffer is ours. As under HIP itself, such a launch waits for its kernel.

use anyroc_core::{Memory, Result};
use anyroc_support::printf::HostMemory;

use crate::context::Context;
use crate::memory::HipMemory;

/// The memory for a queue's printf buffer.
pub fn allocate(context: Context, size: usize) -> Result<HostMemory> {
    let memory = HipMemory::on_host(context, size)?;
    Ok(HostMemory {
        host: memory.host_pointer().expect("it is host memory"),
        address: memory.handle(),
        owner: Box::new(memory),
    })
}
