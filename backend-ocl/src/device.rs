//! An open OpenCL device.

use std::ptr::NonNull;

use anyroc_core::{
    Device, DeviceInfo, Error, ErrorKind, HostAccess, Image, Memory, MemoryKind, Ownership,
    Program, Queue, RawHandle, Result,
};
use opencl3::device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;

use crate::compile;
use crate::context::Context;
use crate::memory::OclMemory;
use crate::program::OclProgram;
use crate::queue::OclQueue;
use crate::type_sizes::TypeSizes;

pub(crate) struct OclDevice {
    context: &'static Context,
    stack_size: u32,
}

impl OclDevice {
    pub(crate) fn new(context: &'static Context, stack_size: u32) -> Result<Self> {
        context.start_copy_engines()?;
        Ok(Self {
            context,
            stack_size,
        })
    }

    /// A driver that cannot round correctly may take the option and ignore it.
    fn check_rounding(&self, options: &[String]) -> Result<()> {
        let is_asked = options
            .iter()
            .any(|option| option == "-cl-fp32-correctly-rounded-divide-sqrt");
        let abilities = self.context.device.single_fp_config().unwrap_or_default();
        if !is_asked || abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0 {
            return Ok(());
        }
        let message = "this OpenCL driver cannot round division and square root correctly; \
            if approximate results will do, compile with Math::Fast (--math fast)";
        Err(Error::new(ErrorKind::NoCompiler, message))
    }
}

// SAFETY: each method hands its work to the type that upholds its terms.
unsafe impl Device for OclDevice {
    fn info(&self) -> &DeviceInfo {
        &self.context.info
    }

    fn free_memory(&self) -> Result<Option<u64>> {
        if !self.context.quirks.reports_free_memory {
            return Ok(None);
        }
        let kibibytes = self.context.device.global_free_memory_amd().ok();
        Ok(kibibytes.map(|free| (free as u64 * 1024).min(self.context.info.total_memory)))
    }

    fn allocate(&self, size: usize, kind: MemoryKind) -> Result<Box<dyn Memory>> {
        match OclMemory::allocate(self.context, size, kind) {
            Ok(memory) => Ok(Box::new(memory)),
            Err(error) => Err(error.context(format_args!("cannot allocate {size} bytes"))),
        }
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(OclQueue::new(self.context)?))
    }

    fn build(&self, source: &str, options: &[String]) -> Result<Vec<u8>> {
        self.check_rounding(options)?;
        let built = compile::from_users_source(self.context, source, options)?;
        let binary = compile::binary_of(&built)?;
        if self.context.quirks.loads_code_objects {
            return Ok(binary);
        }
        // Without the sizes the program still runs; only those arguments go unchecked.
        let sizes = TypeSizes::measure(self.context, &built, source, options).unwrap_or_default();
        Ok(sizes.attach_to(binary))
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Program>> {
        Ok(Box::new(OclProgram::load(
            self.context,
            self.stack_size,
            image,
        )?))
    }

    unsafe fn register(
        &self,
        start: NonNull<u8>,
        size: usize,
        access: HostAccess,
    ) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller's terms are the same.
        Ok(Box::new(unsafe {
            OclMemory::register(self.context, start, size, access)
        }?))
    }

    fn raw(&self) -> Option<RawHandle> {
        self.context.prepare_for_kernels();
        Some(RawHandle::ClContext(self.context.handle()))
    }

    unsafe fn import_memory(
        &self,
        handle: RawHandle,
        size: usize,
        ownership: Ownership,
    ) -> Result<Box<dyn Memory>> {
        let RawHandle::ClMem(buffer) = handle else {
            return Err(Error::unsupported(format_args!(
                "a buffer from {handle:?}, only from a cl_mem"
            )));
        };
        // SAFETY: the caller vouches for the handle.
        Ok(Box::new(unsafe {
            OclMemory::import(self.context, buffer, size, ownership)
        }?))
    }

    unsafe fn import_queue(
        &self,
        handle: RawHandle,
        ownership: Ownership,
    ) -> Result<Box<dyn Queue>> {
        let RawHandle::ClQueue(queue) = handle else {
            return Err(Error::unsupported(format_args!(
                "a queue from {handle:?}, only from a cl_command_queue"
            )));
        };
        // SAFETY: the caller vouches for the handle.
        Ok(Box::new(unsafe {
            OclQueue::import(self.context, queue, ownership)
        }?))
    }
}
