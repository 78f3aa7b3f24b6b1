//! Device addresses of buffers, which OpenCL does not tell: a small kernel reports them.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use anyroc_core::{Error, Result};
use opencl3::types::{CL_BLOCKING, cl_mem};

use crate::context::Context;
use crate::describe::Driver;
use crate::memory::{OclMemory, create_buffer};
use crate::sys::{KernelHandle, MemoryHandle, call};
use crate::{kernel, program};

const SOURCE: &str = "kernel void anyroc_address_of(global uchar *buffer, global ulong *answer) {
    *answer = (ulong)buffer;
}";

#[derive(Default)]
pub(crate) struct AddressProbe {
    probe: Mutex<Option<(KernelHandle, MemoryHandle)>>,
    in_use: AtomicBool,
}

/// Other drivers may move a buffer, or leave it out of memory when no argument names it.
pub(crate) fn require_fixed_addresses(driver: Driver) -> Result<()> {
    match driver {
        Driver::Amd | Driver::Pocl => Ok(()),
        Driver::Nvidia => Err(Error::unsupported(
            "device addresses, since NVIDIA's OpenCL may move buffers; the hip backend has them",
        )),
        Driver::Other => Err(Error::unsupported(
            "device addresses, since its OpenCL driver may move buffers",
        )),
    }
}

impl AddressProbe {
    /// Whether kernels may be reaching buffers that the driver does not see among their arguments.
    #[inline]
    pub(crate) fn in_use(&self) -> bool {
        self.in_use.load(Ordering::Relaxed)
    }

    pub(crate) fn find(&self, context: &Context, memory: &OclMemory) -> Result<u64> {
        require_fixed_addresses(context.driver)?;
        let mut probe = self.probe.lock().unwrap_or_else(PoisonError::into_inner);
        let (kernel, answer) = match &*probe {
            Some(built) => built,
            None => probe.insert((
                kernel::create(
                    &program::compile(context, SOURCE, &[])?,
                    "anyroc_address_of",
                )?,
                create_buffer(context, 0, size_of::<u64>())?,
            )),
        };
        let queue = context.service_queue()?;
        let one = [1];
        let mut address = 0u64;
        // SAFETY: the kernel is ours under the lock and writes only the answer, and the read blocks.
        unsafe {
            for (index, buffer) in (0..).zip([memory.buffer(), answer.get()]) {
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
        self.in_use.store(true, Ordering::Relaxed);
        Ok(address)
    }
}
