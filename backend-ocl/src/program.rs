//! A loaded binary.

use anyroc_core::{CodeObject, Error, ErrorKind, Image, Kernel, Program, Result};
use anyroc_support::amdgpu;

use crate::context::Context;
use crate::kernel::OclKernel;
use crate::pocl::CallGraph;
use crate::sys::ProgramHandle;
use crate::type_sizes::TypeSizes;
use crate::{amd, compile};

pub(crate) struct OclProgram {
    pub(crate) context: &'static Context,
    pub(crate) handle: ProgramHandle,
    /// On AMD, the code object. Its metadata says more about a kernel than the driver does.
    pub(crate) object: Option<CodeObject>,
    pub(crate) type_sizes: TypeSizes,
    pub(crate) stack_size: u32,
    /// On PoCL, this tells how much private memory a kernel needs.
    pub(crate) call_graph: Option<CallGraph>,
}

impl OclProgram {
    pub(crate) fn load(
        context: &'static Context,
        stack_size: u32,
        image: Image<'_>,
    ) -> Result<Self> {
        let on_amd = context.quirks.loads_code_objects;
        let (native, object) = match image {
            Image::CodeObject(object) if on_amd => (&[][..], Some(object.clone())),
            Image::Native(binary) if on_amd => (binary, Some(CodeObject::parse(binary)?)),
            Image::Native(binary) => (binary, None),
            _ => return Err(Error::unsupported("loading this kind of code")),
        };
        let room = context.require_room(object.as_ref().map_or(0, CodeObject::image_size));
        room.map_err(|error| error.context("cannot load the code"))?;
        let adapt = |object| amd::metadata::adapt(object, stack_size);
        let edited = object.as_ref().map(adapt).transpose()?;
        let binary = edited.as_ref().map_or(native, CodeObject::bytes);
        let (type_sizes, binary) = TypeSizes::detach_from(binary)?;
        if binary.is_empty() {
            return Err(Error::new(ErrorKind::InvalidBinary, "the binary is empty"));
        }
        let handle = compile::from_binary(context, binary, ErrorKind::InvalidBinary)?;
        context.prepare_for_kernels();
        Ok(Self {
            context,
            handle,
            object,
            type_sizes,
            stack_size,
            call_graph: context
                .thread_stack_size
                .and_then(|_| CallGraph::of(binary)),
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
        Ok(Box::new(OclKernel::new(self, name)?))
    }
}
