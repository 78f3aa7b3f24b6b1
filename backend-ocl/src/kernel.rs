//! A kernel, which threads may share.

use std::ptr::{null, null_mut};
use std::sync::Mutex;

use anyroc_core::{Error, ErrorKind, Kernel, KernelProperties, Launch, ParamKind, Result};
use anyroc_support::amdgpu::{self, Occupancy, ScratchDemand, ScratchSlots, Segments};
use anyroc_support::lock;
use opencl3::error_codes::{
    CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES,
};
use opencl3::kernel::{
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_PRIVATE_MEM_SIZE,
    CL_KERNEL_WORK_GROUP_SIZE,
};
use opencl3::types::cl_command_queue;

use crate::amd::{self, services::Services};
use crate::arguments::{Arguments, Refusal};
use crate::compile::{create_kernel, kernel_info};
use crate::context::Context;
use crate::describe::saturate;
use crate::program::OclProgram;
use crate::status::Status;
use crate::sys::{KernelHandle, call};
use crate::type_sizes::TypeSizes;
use crate::{params, pocl};

pub(crate) struct OclKernel {
    context: &'static Context,
    handle: KernelHandle,
    name: String,
    properties: KernelProperties,
    /// On AMD, the bytes of scratch and stack for each work-item. Elsewhere it is 0.
    pub(crate) scratch: u32,
    scratch_slots: ScratchSlots,
    occupancy: Option<Occupancy>,
    /// Whether it can address group memory that no parameter points to, as HIP's kernels can.
    reaches_unnamed_group_memory: bool,
    /// What it needs from the host while it runs, on AMD.
    pub(crate) services: Option<Box<Services>>,
    /// This lock is held from setting the first argument until the enqueue, which copies them all.
    arguments: Mutex<Arguments>,
}

impl OclKernel {
    pub(crate) fn new(program: &OclProgram, name: &str) -> Result<Self> {
        let context = program.context;
        let (mut metadata, mut services, mut scratch) = (None, None, 0);
        if let Some(object) = &program.object {
            let kernel = *metadata.insert(amdgpu::kernel(object, name)?);
            let segments = Segments::of(kernel, program.stack_size);
            segments.check_scratch(kernel)?;
            scratch = segments.private_bytes;
            services = Services::of(context, object, kernel)?.map(Box::new);
        }
        let handle = create_kernel(&program.handle, name)?;
        let mut properties = match metadata {
            Some(metadata) => KernelProperties::from(metadata),
            None => query_properties(context, &handle, &program.type_sizes)?,
        };
        // A driver that understates the limit still refuses to launch a group that is too large.
        if !context.quirks.understates_group_size {
            let limit = kernel_info(context, &handle, CL_KERNEL_WORK_GROUP_SIZE)?.to_size();
            properties.max_group_size = properties.max_group_size.min(saturate(limit));
        }
        let private_bytes =
            (program.call_graph.as_ref()).and_then(|graph| graph.private_bytes(name));
        if let (Some(private_bytes), Some(stack_size)) = (private_bytes, context.thread_stack_size)
        {
            pocl::stack::limit_group(name, &mut properties, private_bytes, stack_size)?;
        }
        let has_group_parameter = properties
            .params
            .iter()
            .any(|param| matches!(param.kind, ParamKind::GroupMemory { .. }));
        Ok(Self {
            context,
            handle,
            name: name.to_owned(),
            scratch,
            scratch_slots: ScratchSlots::of(&context.info),
            occupancy: (context.info.target.as_ref().zip(metadata))
                .and_then(|(target, kernel)| Occupancy::of(target, kernel)),
            reaches_unnamed_group_memory: !has_group_parameter
                && metadata.is_some_and(|metadata| !amd::metadata::is_opencl_c(metadata)),
            services,
            arguments: Mutex::new(Arguments::new(&properties.params)),
            properties,
        })
    }

    #[inline]
    pub(crate) fn scratch_demand(&self, launch: &Launch<'_>) -> ScratchDemand {
        ScratchDemand::of(self.scratch, launch, self.scratch_slots)
    }

    /// # Safety
    /// The terms of [`Queue::launch`](anyroc_core::Queue::launch), and `queue` is of this device.
    /// `service_arguments` are those that the kernel's services ask for.
    #[inline]
    pub(crate) unsafe fn enqueue(
        &self,
        queue: cl_command_queue,
        launch: &Launch<'_>,
        service_arguments: &[u64],
    ) -> Result<()> {
        self.check(launch)?;
        let global = launch.work_items().map(|size| size as usize);
        let local = launch.group_size.map(|size| size as usize);
        let kernel = self.handle.get();
        let mut arguments = lock(&self.arguments);
        // SAFETY: the lock is held, the caller vouches for the launch, and both sizes have three axes.
        let status = unsafe {
            arguments
                .set(self.context, kernel, launch)
                .map_err(|refusal| self.explain_argument(refusal, launch))?;
            for (index, value) in (launch.slots.len() as u32..).zip(service_arguments) {
                let value = std::ptr::from_ref(value).cast();
                call!(clSetKernelArg(kernel, index, size_of::<u64>(), value)).check()?;
            }
            let rank = launch.rank.into();
            call!(clEnqueueNDRangeKernel(
                queue,
                kernel,
                rank,
                null(),
                global.as_ptr(),
                local.as_ptr(),
                0,
                null(),
                null_mut()
            ))
        };
        if status.is_ok() {
            return Ok(());
        }
        Err(self.explain_launch(status, queue, launch))
    }

    #[cold]
    fn explain_argument(&self, Refusal { index, cause }: Refusal, launch: &Launch<'_>) -> Error {
        let param = &self.properties.params[index];
        let words: Vec<_> = [&param.type_name, &param.name]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .collect();
        cause.context(format_args!(
            "kernel {:?} does not take these {} bytes as argument {index} ({})",
            self.name,
            launch.slots[index].size,
            words.join(" ")
        ))
    }

    #[cold]
    fn explain_launch(
        &self,
        status: Status,
        queue: cl_command_queue,
        launch: &Launch<'_>,
    ) -> Error {
        let error = match status.code {
            CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => {
                status.error_of(ErrorKind::InvalidLaunch)
            }
            // Either the group needs too many registers, or an earlier kernel has faulted.
            // SAFETY: the queue is live.
            CL_OUT_OF_RESOURCES => match unsafe { call!(clFinish(queue)) }.check_completion() {
                Ok(()) => status.error_of(ErrorKind::InvalidLaunch),
                Err(lost) => return lost,
            },
            _ => status.error(),
        };
        error.context(format_args!(
            "kernel {:?} cannot start with groups of {:?} and {} bytes of dynamic group memory",
            self.name, launch.group_size, launch.dynamic_group_memory
        ))
    }
}

fn query_properties(
    context: &Context,
    kernel: &KernelHandle,
    type_sizes: &TypeSizes,
) -> Result<KernelProperties> {
    let mut properties =
        KernelProperties::new(params::query(context, kernel)?, context.info.max_group_size);
    for param in &mut properties.params {
        param.size = param
            .size
            .or_else(|| type_sizes.get(param.type_name.as_deref()?));
    }
    properties.group_memory =
        saturate(kernel_info(context, kernel, CL_KERNEL_LOCAL_MEM_SIZE)?.to_ulong());
    properties.scratch = kernel_info(context, kernel, CL_KERNEL_PRIVATE_MEM_SIZE)
        .ok()
        .map(|bytes| saturate(bytes.to_ulong()));
    properties.wave_size = context.info.wave_size;
    if let [x @ (1..), y, z] =
        kernel_info(context, kernel, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?.to_vec_size()[..]
    {
        properties.required_group_size = Some([x, y, z].map(saturate));
    }
    Ok(properties)
}

// SAFETY: the arguments are set and used under one lock.
unsafe impl Kernel for OclKernel {
    #[inline]
    fn check(&self, launch: &Launch<'_>) -> Result<()> {
        if self.reaches_unnamed_group_memory && launch.dynamic_group_memory != 0 {
            return Err(Error::unsupported(format_args!(
                "dynamic group memory for kernel {:?}: OpenCL gives it only to `local` parameters. Use the hip or hsa backend",
                self.name
            )));
        }
        Ok(())
    }

    #[inline]
    fn properties(&self) -> &KernelProperties {
        &self.properties
    }

    fn occupancy(&self, group_size: u32, dynamic_group_memory: u32) -> Result<Option<u32>> {
        Ok((self.occupancy).map(|room| room.groups(group_size, dynamic_group_memory)))
    }
}
