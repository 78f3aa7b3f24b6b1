//! A kernel, which threads may share.

use std::ptr::{null, null_mut};
use std::sync::Mutex;

use anyroc_code_object::KernelInfo;
use anyroc_core::{Error, ErrorKind, Kernel, KernelProperties, Launch, ParamKind, Result};
use anyroc_support::amdgpu::Segments;
use anyroc_support::lock;
use opencl3::error_codes::{
    CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES,
};
use opencl3::kernel::{
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_PRIVATE_MEM_SIZE,
    CL_KERNEL_WORK_GROUP_SIZE,
};
use opencl3::types::cl_command_queue;

use crate::arguments::{Arguments, Refusal};
use crate::compile::{create_kernel, kernel_info};
use crate::context::Context;
use crate::describe::{Driver, saturate};
use crate::params;
use crate::status::Status;
use crate::sys::{KernelHandle, ProgramHandle, call};
use crate::type_sizes::TypeSizes;

pub(crate) struct OclKernel {
    context: &'static Context,
    handle: KernelHandle,
    name: String,
    properties: KernelProperties,
    /// On AMD, the bytes of scratch and stack for each work-item. Elsewhere it is 0.
    pub(crate) scratch: u32,
    /// Whether it can address group memory that no parameter points to, as HIP's kernels can.
    reaches_unnamed_group_memory: bool,
    /// Held from the first argument to the enqueue, at which the driver copies them.
    arguments: Mutex<Arguments>,
}

impl OclKernel {
    pub(crate) fn new(
        context: &'static Context,
        program: &ProgramHandle,
        name: &str,
        metadata: Option<&KernelInfo>,
        type_sizes: &TypeSizes,
        stack_size: u32,
    ) -> Result<Self> {
        let mut scratch = 0;
        if let Some(metadata) = metadata {
            let segments = Segments::of(metadata, stack_size);
            segments.check_scratch(metadata)?;
            scratch = segments.private_bytes;
        }
        let handle = create_kernel(program, name)?;
        let mut properties = match metadata {
            Some(metadata) => KernelProperties::from(metadata),
            None => query_properties(context, &handle, type_sizes)?,
        };
        // NVIDIA's answer is 256 for every kernel. Its launch refuses a group that really is too large.
        if context.driver != Driver::Nvidia {
            let limit = kernel_info(context, &handle, CL_KERNEL_WORK_GROUP_SIZE)?.to_size();
            properties.max_group_size = properties.max_group_size.min(saturate(limit));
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
            reaches_unnamed_group_memory: !has_group_parameter
                && metadata.is_some_and(|metadata| metadata.language() != Some("OpenCL C")),
            arguments: Mutex::new(Arguments::new(&properties.params)),
            properties,
        })
    }

    /// # Safety
    /// The terms of [`Queue::launch`](anyroc_core::Queue::launch), and `queue` is of this device.
    #[inline]
    pub(crate) unsafe fn enqueue(
        &self,
        queue: cl_command_queue,
        launch: &Launch<'_>,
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
}
