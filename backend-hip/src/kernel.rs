//! A kernel, and the way its arguments reach the library.

use std::ffi::{c_int, c_void};
use std::ptr;

use anyroc_code_object::{CodeObject, HiddenKind, KernelInfo};
use anyroc_core::{DeviceInfo, Kernel, KernelProperties, Launch, Param, ParamKind, Result};
use anyroc_support::amdgpu;
use anyroc_support::printf::Formats;

use crate::context::Context;
use crate::sys::{self, Address, Handle, nvidia};

const ACTION: &str = "describe the kernel";

pub struct HipKernel {
    context: Context,
    pub function: Handle,
    properties: KernelProperties,
    /// The formats of a kernel that takes a `printf` buffer.
    pub printf: Option<Formats>,
}

impl HipKernel {
    /// # Safety
    /// `function` is the loaded `kernel` of `object`, and outlives the result.
    pub unsafe fn on_amd(
        context: Context,
        function: Handle,
        object: &CodeObject,
        kernel: &KernelInfo,
    ) -> Result<Self> {
        let prints = amdgpu::declares(kernel, HiddenKind::PrintfBuffer);
        let mut kernel = Self {
            context,
            function,
            properties: KernelProperties::from(kernel),
            printf: prints.then(|| Formats::of(object)).flatten(),
        };
        let limit = kernel.attribute(sys::FUNCTION_MAX_THREADS)?;
        kernel.properties.max_group_size = kernel.properties.max_group_size.min(limit);
        Ok(kernel)
    }

    /// # Safety
    /// `function` is a loaded kernel that outlives the result.
    pub unsafe fn on_nvidia(
        context: Context,
        cuda: &nvidia::Table,
        function: Handle,
        device: &DeviceInfo,
    ) -> Result<Self> {
        let mut kernel = Self {
            context,
            function,
            properties: KernelProperties::new(Vec::new(), 0),
            printf: None,
        };
        let mut properties = KernelProperties::new(
            kernel.cuda_params(cuda)?,
            kernel.attribute(sys::FUNCTION_MAX_THREADS)?,
        );
        properties.group_memory = kernel.attribute(sys::FUNCTION_SHARED_BYTES)?;
        properties.registers = Some(kernel.attribute(sys::FUNCTION_REGISTERS)?);
        properties.scratch = Some(kernel.attribute(sys::FUNCTION_LOCAL_BYTES)?);
        properties.wave_size = device.wave_size;

        // A launch gets more than 48 KiB only if its kernel has asked. Asking costs it nothing.
        let dynamic = device
            .max_group_memory
            .saturating_sub(properties.group_memory);
        // SAFETY: the caller vouches for the function.
        context.call("raise the kernel's limit of group memory", |_| unsafe {
            (cuda.cuFuncSetAttribute)(
                function,
                sys::FUNCTION_MAX_DYNAMIC_SHARED_BYTES,
                dynamic.cast_signed(),
            )
        })?;
        kernel.properties = properties;
        Ok(kernel)
    }

    fn attribute(&self, attribute: c_int) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the function is loaded, and the call writes one integer.
        self.context.call(ACTION, |hip| unsafe {
            (hip.hipFuncGetAttribute)(&mut value, attribute, self.function)
        })?;
        Ok(value.cast_unsigned())
    }

    fn cuda_params(&self, cuda: &nvidia::Table) -> Result<Vec<Param>> {
        let mut params = Vec::new();
        loop {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the function is loaded, and the call writes two integers.
            let status = self.context.status(|_| unsafe {
                (cuda.cuFuncGetParamInfo)(self.function, params.len(), &mut offset, &mut size)
            })?;
            // The only way to learn the count.
            if status == sys::INVALID_VALUE {
                return Ok(params);
            }
            self.context.api.check(status, ACTION)?;
            let mut param = Param::new(ParamKind::Untyped);
            (param.offset, param.size) = (Some(offset as u32), Some(size as u32));
            params.push(param);
        }
    }
}

// SAFETY: the properties are those of the loaded function.
unsafe impl Kernel for HipKernel {
    fn properties(&self) -> &KernelProperties {
        &self.properties
    }

    fn occupancy(&self, group_size: u32, dynamic_group_memory: u32) -> Result<Option<u32>> {
        if group_size == 0 || group_size > self.properties.max_group_size {
            return Ok(Some(0));
        }
        let (mut groups, size, memory) =
            (0, group_size.cast_signed(), dynamic_group_memory as usize);
        // SAFETY: the function is loaded, and the call writes one integer.
        self.context.call("compute the occupancy", |hip| unsafe {
            (hip.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor)(
                &mut groups,
                self.function,
                size,
                memory,
            )
        })?;
        Ok(Some(groups.cast_unsigned()))
    }
}

/// The `kernelParams` array, kept between launches.
pub struct ArgumentPointers(Vec<Handle>);

impl ArgumentPointers {
    pub fn new() -> Self {
        Self(vec![Handle::NULL; 128])
    }

    /// A pointer to each argument of `launch`, valid while that is and until the next call. Then
    /// come the hidden ones that [`metadata`](crate::metadata) may have made plain, in their order.
    #[inline]
    pub fn point_at(
        &mut self,
        launch: &Launch<'_>,
        printf_buffer: Option<&Address>,
    ) -> *mut *mut c_void {
        let block = launch.block.as_ptr().cast_mut();
        let (count, memory) = (launch.slots.len(), &launch.dynamic_group_memory);
        if self.0.len() < count + 2 {
            self.0.resize(count + 2, Handle::NULL);
        }
        for (pointer, slot) in self.0.iter_mut().zip(launch.slots) {
            *pointer = Handle(block.wrapping_add(slot.offset as usize).cast());
        }
        let memory = Handle(ptr::from_ref(memory).cast_mut().cast());
        self.0[count] = printf_buffer.map_or(memory, |address| {
            Handle(ptr::from_ref(address).cast_mut().cast())
        });
        self.0[count + 1] = memory;
        self.0.as_mut_ptr().cast()
    }
}
