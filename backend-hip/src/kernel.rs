//! A kernel, and the way its arguments reach the library.

use std::ffi::{c_int, c_void};
use std::ptr;

use anyroc_code_object::{CodeObject, HiddenKind, KernelInfo};
use anyroc_core::{DeviceInfo, Kernel, KernelProperties, Launch, Param, ParamKind, Result};
use anyroc_support::amdgpu::{self, Occupancy, ScratchDemand, ScratchSlots, Segments};
use anyroc_support::printf::Formats;

use crate::context::Context;
use crate::metadata;
use crate::sys::{self, Address, Handle, nvidia};

const ACTION: &str = "describe the kernel";

pub struct HipKernel {
    context: Context,
    pub function: Handle,
    properties: KernelProperties,
    /// The formats of a kernel that takes a `printf` buffer.
    pub printf: Option<Formats>,
    /// Whether it declares a hostcall buffer, as kernels with HIP's `printf`, `assert` or `malloc` do.
    pub calls_the_host: bool,
    /// Whether [`metadata`] has made the grid's rank one of its arguments.
    pub takes_rank: bool,
    /// Whether it may read the rank from the dispatch packet, in which HIP always writes 3.
    pub needs_rank_3: bool,
    pub can_be_in_a_graph: bool,
    /// Bytes of scratch and stack that a launch has to provide for each work-item, or 0.
    pub scratch: u32,
    scratch_slots: ScratchSlots,
    /// On AMD it replaces HIP's answer, which on RDNA is too low, by up to half.
    occupancy: Option<Occupancy>,
}

impl HipKernel {
    /// # Safety
    /// `function` is the loaded `kernel` of `object`, and outlives the result.
    pub unsafe fn on_amd(
        context: Context,
        function: Handle,
        object: &CodeObject,
        kernel: &KernelInfo,
        device: &DeviceInfo,
        stack_size: u32,
    ) -> Result<Self> {
        let prints = amdgpu::declares(kernel, HiddenKind::PrintfBuffer);
        let printf = prints.then(|| Formats::of(object)).flatten();
        let calls_the_host = amdgpu::declares(kernel, HiddenKind::HostcallBuffer);
        // HIP refuses such a kernel without PCIe atomics, but in a graph it drops it silently.
        let may_be_dropped = calls_the_host && !context.api.has_host_atomics(context.ordinal);
        if context.api.quirks.has_only_the_first_hostcall_protocol {
            amdgpu::check_hostcall_protocol(object, kernel)?;
        }
        let needs_rank_3 = object.version() < 5
            && object.has_symbol(|name| name == amdgpu::READS_RANK_FROM_PACKET.as_bytes());
        let segments = Segments::of(kernel, stack_size);
        segments.check_scratch(kernel)?;
        let mut kernel = Self {
            context,
            function,
            properties: KernelProperties::from(kernel),
            can_be_in_a_graph: printf.is_none() && !may_be_dropped && !needs_rank_3,
            needs_rank_3,
            printf,
            calls_the_host,
            takes_rank: metadata::takes_rank(kernel),
            scratch: segments.private_bytes,
            scratch_slots: ScratchSlots::of(device),
            occupancy: (device.target.as_ref()).and_then(|target| Occupancy::of(target, kernel)),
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
        stack_size: u32,
    ) -> Result<Self> {
        let mut kernel = Self {
            context,
            function,
            properties: KernelProperties::new(Vec::new(), 0),
            printf: None,
            calls_the_host: false,
            takes_rank: false,
            needs_rank_3: false,
            can_be_in_a_graph: true,
            scratch: 0,
            scratch_slots: ScratchSlots::of(device),
            occupancy: None,
        };
        let mut properties = KernelProperties::new(
            kernel.cuda_params(cuda)?,
            kernel.attribute(sys::FUNCTION_MAX_THREADS)?,
        );
        properties.group_memory = kernel.attribute(sys::FUNCTION_SHARED_BYTES)?;
        properties.registers = Some(kernel.attribute(sys::FUNCTION_REGISTERS)?);
        let frame = kernel.attribute(sys::FUNCTION_LOCAL_BYTES)?;
        properties.scratch = Some(frame);
        // CUDA's limit includes the kernel's own frame, and it does not tell which kernels recurse.
        if frame > 0 {
            kernel.scratch = frame.saturating_add(stack_size);
        }
        properties.wave_size = device.wave_size;

        // CUDA gives a launch more than 48 KiB of shared memory only if the kernel's limit has been
        // raised. A raised limit costs nothing, so every kernel gets the highest.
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

    #[inline]
    pub fn scratch_demand(&self, launch: &Launch<'_>) -> ScratchDemand {
        ScratchDemand::of(self.scratch, launch, self.scratch_slots)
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
            // CUDA cannot tell how many parameters there are, but it refuses an index past the
            // last.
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
        if let Some(room) = self.occupancy {
            return Ok(Some(room.groups(group_size, dynamic_group_memory)));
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

/// The `kernelParams` array, which is kept between launches so that none allocates.
pub struct ArgumentPointers {
    pointers: Vec<Handle>,
    /// The last launch's rank, in the type that kernels take it in.
    rank: u16,
}

impl ArgumentPointers {
    /// The most hidden arguments that follow the visible ones.
    const HIDDEN: usize = 3;

    pub fn new() -> Self {
        Self {
            pointers: vec![Handle::NULL; 128],
            rank: 0,
        }
    }

    /// A pointer to each argument of `launch`. Then come the hidden arguments that [`metadata`] may
    /// have made plain, in the order in which kernels declare them: the rank, the `printf` buffer and
    /// the size of dynamic group memory. The array is valid while `launch` and `self` are untouched.
    #[inline]
    pub fn point_at(
        &mut self,
        launch: &Launch<'_>,
        takes_rank: bool,
        printf_buffer: Option<&Address>,
    ) -> *mut *mut c_void {
        fn pointer_to<T>(value: &T) -> Handle {
            Handle(ptr::from_ref(value).cast_mut().cast())
        }
        let (block, mut next) = (launch.block.as_ptr().cast_mut(), launch.slots.len());
        if self.pointers.len() < next + Self::HIDDEN {
            self.pointers.resize(next + Self::HIDDEN, Handle::NULL);
        }
        for (pointer, slot) in self.pointers.iter_mut().zip(launch.slots) {
            *pointer = Handle(block.wrapping_add(slot.offset as usize).cast());
        }
        if takes_rank {
            self.rank = launch.rank.into();
            self.pointers[next] = pointer_to(&self.rank);
            next += 1;
        }
        if let Some(address) = printf_buffer {
            self.pointers[next] = pointer_to(address);
            next += 1;
        }
        self.pointers[next] = pointer_to(&launch.dynamic_group_memory);
        self.pointers.as_mut_ptr().cast()
    }
}
