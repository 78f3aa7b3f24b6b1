//! A loaded binary.

use anyroc_core::{CodeObject, Error, ErrorKind, Image, Kernel, Program, Result};
use anyroc_support::amdgpu;

use crate::context::Context;
use crate::describe::Driver;
use crate::kernel::OclKernel;
use crate::sys::ProgramHandle;
use crate::type_sizes::TypeSizes;
use crate::{compile, metadata};

pub(crate) struct OclProgram {
    context: &'static Context,
    handle: ProgramHandle,
    /// On AMD. Its metadata says more than the driver does.
    object: Option<CodeObject>,
    type_sizes: TypeSizes,
    stack_size: u32,
}

impl OclProgram {
    pub(crate) fn load(
        context: &'static Context,
        stack_size: u32,
        image: Image<'_>,
    ) -> Result<Self> {
        let on_amd = context.driver == Driver::Amd;
        let (native, object) = match image {
            Image::CodeObject(object) if on_amd => (&[][..], Some(object.clone())),
            Image::Native(binary) if on_amd => (binary, Some(CodeObject::parse(binary)?)),
            Image::Native(binary) => (binary, None),
            _ => return Err(Error::unsupported("loading this kind of code")),
        };
        let room = context.require_room(object.as_ref().map_or(0, CodeObject::image_size));
        room.map_err(|error| error.context("cannot load the code"))?;
        // AMD's driver gives a kernel that recurses 1 KiB for its frame and its stack together.
        let with_stacks = object
            .as_ref()
            .map(|object| amdgpu::with_fixed_stacks(object, stack_size));
        let with_stacks = with_stacks
            .transpose()?
            .flatten()
            .map(CodeObject::parse)
            .transpose()?;
        let edited = with_stacks
            .as_ref()
            .or(object.as_ref())
            .map(metadata::without_device_enqueue)
            .transpose()?;
        let (type_sizes, binary) = TypeSizes::detach_from(edited.as_deref().unwrap_or(native))?;
        if binary.is_empty() {
            return Err(Error::new(ErrorKind::InvalidBinary, "the binary is empty"));
        }
        let handle = compile::from_binary(context, binary, ErrorKind::InvalidBinary)?;
        Ok(Self {
            context,
            handle,
            object,
            type_sizes,
            stack_size,
        })
    }
}

// SAFETY: the driver runs init and fini kernels itself, and a kernel keeps its program alive.
unsafe impl Program for OclProgram {
    fn kernel_names(&self) -> Result<Vec<String>> {
        if let Some(object) = &self.object {
            return Ok(amdgpu::kernel_names(object));
        }
        compile::kernel_names(&self.handle)
    }

    fn kernel(&self, name: &str) -> Result<Box<dyn Kernel>> {
        let metadata = self
            .object
            .as_ref()
            .map(|object| amdgpu::kernel(object, name));
        let kernel = OclKernel::new(
            self.context,
            &self.handle,
            name,
            metadata.transpose()?,
            &self.type_sizes,
            self.stack_size,
        )?;
        Ok(Box::new(kernel))
    }
}
