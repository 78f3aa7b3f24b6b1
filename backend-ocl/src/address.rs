//! Device addresses of buffers, which OpenCL does not tell: a small kernel reports them.

use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering;

use anyroc_core::Result;
use anyroc_support::lock;
use opencl3::types::{CL_BLOCKING, cl_mem};

use crate::compile;
use crate::context::Context;
use crate::sys::{MemoryHandle, call};

const SOURCE: &str = "kernel void anyroc_address_of(global uchar *buffer, global ulong *answer) {
    *answer = (ulong)buffer;
}";

pub(crate) fn find(context: &Context, buffer: &MemoryHandle) -> Result<u64> {
    context.driver.require_fixed_addresses()?;
    let mut probe = lock(&context.address_probe);
    let (kernel, answer) = match &*probe {
        Some(built) => built,
        None => probe.insert((
            compile::create_kernel(
                &compile::from_source(context, SOURCE, &[])?,
                "anyroc_address_of",
            )?,
            context.new_buffer(0, size_of::<u64>())?,
        )),
    };
    let queue = context.service_queue()?;
    let one = [1];
    let mut address = 0u64;
    // SAFETY: the kernel is ours under the lock and writes only the answer, and the read blocks.
    unsafe {
        for (index, buffer) in (0..).zip([buffer.get(), answer.get()]) {
            let value = (&raw const buffer).cast();
            call!(clSetKernelArg(
                kernel.get(),
                index,
                size_of::<cl_mem>(),
                value
            ))
            .check()?;
        }
        let one = one.as_ptr();
        call!(clEnqueueNDRangeKernel(
            queue,
            kernel.get(),
            1,
            null(),
            one,
            one,
            0,
            null(),
            null_mut()
        ))
        .check()?;
        let to = (&raw mut address).cast();
        call!(clEnqueueReadBuffer(
            queue,
            answer.get(),
            CL_BLOCKING,
            0,
            size_of::<u64>(),
            to,
            0,
            null(),
            null_mut()
        ))
        .check_completion()?;
    }
    context.check_for_hidden_fault()?;
    context.addresses_are_known.store(true, Ordering::Relaxed);
    Ok(address)
}
