//! Loads a code object into the device's memory.

use std::sync::Arc;

use anyroc_code_object::{CodeObject, KernelInfo, KernelKind};
use anyroc_core::{Error, ErrorKind, Kernel, Memory, MemoryKind, Program, Result};
use anyroc_support::Shape;
use anyroc_support::amdgpu;
use anyroc_support::printf::Formats;

use crate::block::Purpose;
use crate::context::Context;
use crate::executor::Executor;
use crate::kernel::{Code, EmuKernel};
use crate::memory::EmuMemory;
use crate::space::Allocation;

pub(crate) struct EmuProgram {
    context: Arc<Context>,
    object: CodeObject,
    image: Arc<Allocation>,
    formats: Option<Arc<Formats>>,
    initialized: bool,
}

struct FileOf(CodeObject);

impl AsRef<[u8]> for FileOf {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

impl EmuProgram {
    pub(crate) fn load(context: &Arc<Context>, object: &CodeObject) -> Result<Self> {
        let size = object.image_size();
        let variables = object
            .segments()
            .into_iter()
            .find(|segment| segment.is_writable());
        let read_only = variables.map_or(size, |segment| segment.address());
        let image = context
            .space
            .allocate(size, Purpose::Program { read_only })?;
        let bytes = object.load_image(image.span.address)?;
        assert!(bytes.len() as u64 <= size);
        // SAFETY: the image fits the block, whose address no kernel knows yet.
        unsafe {
            image
                .at(0)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        // Another program may once have had these addresses.
        context.emulator.invalidate_code();
        (context.debug_info).loaded(image.span.address, FileOf(object.clone()));
        let mut program = Self {
            context: context.clone(),
            object: object.clone(),
            image: Arc::new(image),
            formats: Formats::of(object).map(Arc::new),
            initialized: false,
        };
        program.run_all(KernelKind::Init)?;
        program.initialized = true;
        Ok(program)
    }

    fn code(&self, kernel: &KernelInfo) -> Result<Code> {
        Code::new(
            kernel,
            self.image.span.address,
            self.formats.clone(),
            self.context.settings.stack_size,
        )
    }

    fn run_all(&self, kind: KernelKind) -> Result<()> {
        amdgpu::kernels_of_kind(&self.object, kind).try_for_each(|kernel| {
            let code = self.code(kernel)?;
            self.context.perform(|| {
                Executor::default().run(&self.context, &code, Shape::ONE_WORK_ITEM, &[])
            })
        })
    }
}

// SAFETY: a global lies inside the image, which it keeps alive.
unsafe impl Program for EmuProgram {
    fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(amdgpu::kernel_names(&self.object))
    }

    fn kernel(&self, name: &str) -> Result<Box<dyn Kernel>> {
        let kernel = amdgpu::kernel(&self.object, name)?;
        amdgpu::check_hostcall_protocol(&self.object, kernel)?;
        let target = self.context.info.target.as_deref();
        Ok(Box::new(EmuKernel::new(self.code(kernel)?, target)))
    }

    fn global(&self, name: &str) -> Result<Option<(Box<dyn Memory>, usize)>> {
        let Some(symbol) = self
            .object
            .globals()
            .iter()
            .find(|symbol| symbol.name() == name)
        else {
            return Ok(None);
        };
        if symbol.address().saturating_add(symbol.size()) > self.image.span.size {
            let message = format!("the global {name:?} lies outside its code object");
            return Err(Error::new(ErrorKind::InvalidBinary, message));
        }
        let memory = EmuMemory::new(
            self.image.clone(),
            symbol.address() as usize,
            MemoryKind::Device,
        );
        Ok(Some((Box::new(memory), symbol.size() as usize)))
    }
}

impl Drop for EmuProgram {
    fn drop(&mut self) {
        if self.initialized {
            // A fault loses the device, so the next call reports it.
            let _ = self.run_all(KernelKind::Fini);
        }
        self.context.debug_info.unloaded(self.image.span.address);
    }
}
