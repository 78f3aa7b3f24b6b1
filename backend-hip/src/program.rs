//! A loaded module.

use std::ffi::{CString, c_int, c_uint, c_void};
use std::ptr;

use anyroc_code_object::CodeObject;
use anyroc_core::{
    DeviceInfo, Error, ErrorKind, Image, Kernel, Memory, Ownership, Program, Result,
};
use anyroc_support::amdgpu;
use anyroc_support::{text_at, text_in};

use crate::context::Context;
use crate::image::{self, AlignedImage};
use crate::kernel::HipKernel;
use crate::memory::HipMemory;
use crate::sys::{self, Api, Handle, Platform, nvidia};
use crate::{metadata, room};

pub struct HipProgram {
    context: Context,
    module: Handle,
    code: Code,
    device: DeviceInfo,
    stack_size: u32,
    /// The image that the library was given, unless that was the bytes of `code` themselves. It is
    /// kept because both libraries may read it again when a kernel is first used.
    _copy: Option<AlignedImage>,
}

enum Code {
    Amd(CodeObject),
    Nvidia(&'static nvidia::Table),
}

impl HipProgram {
    /// # Safety
    /// The image's init and fini kernels are sound to run.
    pub unsafe fn load(
        context: Context,
        device: &DeviceInfo,
        mut stack_size: u32,
        image: Image<'_>,
    ) -> Result<Self> {
        let (original, copy, code) = match (&context.api.platform, image) {
            (Platform::Amd(..), Image::CodeObject(object)) => {
                check_not_too_old(object, context.api)?;
                // The application may have raised the limit for its own kernels and for these.
                stack_size = stack_size.max(context.stack_limit()?.unwrap_or(0));
                let copy = metadata::adapt(object, context.api, stack_size)?;
                let room = context.require_room(object.image_size() + room::FOR_ONE_CALL);
                room.map_err(|error| error.context("cannot load the code"))?;
                (object.bytes(), copy, Code::Amd(object.clone()))
            }
            (Platform::Nvidia(cuda), Image::Native(bytes)) => {
                (bytes, Some(image::cuda(bytes)?), Code::Nvidia(cuda))
            }
            (Platform::Amd(..), _) => return Err(wrong_format("AMD code objects")),
            (Platform::Nvidia(_), _) => return Err(wrong_format("cubin, fatbin and PTX")),
        };

        let mut module = Handle::NULL;
        let mut log = vec![0u8; 8192];
        let mut options: [c_int; 2] = [nvidia::JIT_ERROR_LOG, nvidia::JIT_ERROR_LOG_SIZE];
        let mut values: [*mut c_void; 2] = [
            log.as_mut_ptr().cast(),
            ptr::without_provenance_mut(log.len() - 1),
        ];
        let count = match code {
            Code::Amd(_) => 0,
            Code::Nvidia(..) => options.len() as c_uint,
        };
        let image = copy
            .as_ref()
            .map_or(original.as_ptr().cast(), AlignedImage::as_ptr);
        let _span = tracing::debug_span!("hipModuleLoadDataEx", bytes = original.len()).entered();
        // SAFETY: the sizes in the image's headers are inside it, and the log has the size given.
        let status = context.status(|hip| unsafe {
            (hip.hipModuleLoadDataEx)(
                &mut module,
                image,
                count,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        })?;
        if status != sys::SUCCESS {
            let error = context
                .api
                .error(status, ErrorKind::InvalidBinary, "load the code");
            if matches!(code, Code::Amd(_))
                && error.kind() != ErrorKind::DeviceLost
                && let Some(name) = image::undefined_symbol(original)
            {
                // HIP reports an undefined symbol as "no binary for GPU", which would mislead.
                let message = format!("the code object uses {name:?}, which it does not define");
                return Err(Error::new(ErrorKind::InvalidBinary, message).with_vendor_code(status));
            }
            let log = text_in(&log);
            return Err(if log.is_empty() {
                error
            } else {
                error.with_log(log)
            });
        }
        Ok(Self {
            context,
            module,
            code,
            device: device.clone(),
            stack_size,
            _copy: copy,
        })
    }

    fn cuda_kernel_names(&self, cuda: &nvidia::Table) -> Result<Vec<String>> {
        let check = |status| self.context.api.check(status, "list the kernels");
        let mut count = 0;
        // SAFETY: the module is loaded, the array has `count` places, and a name lives as long as its module.
        self.context.with(|| unsafe {
            check((cuda.cuModuleGetFunctionCount)(&mut count, self.module))?;
            let mut functions = vec![Handle::NULL; count as usize];
            if count > 0 {
                check((cuda.cuModuleEnumerateFunctions)(
                    functions.as_mut_ptr(),
                    count,
                    self.module,
                ))?;
            }
            let mut names = Vec::new();
            for function in functions {
                let mut name = ptr::null();
                check((cuda.cuFuncGetName)(&mut name, function))?;
                names.extend(text_at(name));
            }
            // The driver's own order is arbitrary.
            names.sort();
            Ok(names)
        })
    }

    fn function(&self, name: &str) -> Result<Handle> {
        let action = format!("load the kernel {name:?}");
        let name = CString::new(name)
            .map_err(|_| Error::new(ErrorKind::NotFound, format!("cannot {action}")))?;
        let mut function = Handle::NULL;
        // SAFETY: the module is loaded, and the name is a C string.
        self.context.call(&action, |hip| unsafe {
            (hip.hipModuleGetFunction)(&mut function, self.module, name.as_ptr())
        })?;
        Ok(function)
    }
}

/// Refuses a code object that is too old for this HIP, which would not say so itself. It finds no
/// kernel in version 2, and from HIP 7 on it says that version 3 does not fit the GPU.
fn check_not_too_old(object: &CodeObject, api: &Api) -> Result<()> {
    let ((major, minor), version) = (api.version, object.version());
    let known = api.quirks.code_object_versions.as_ref();
    let oldest = known.map_or(0, |versions| *versions.start());
    if version >= oldest {
        return Ok(());
    }
    let message = format!(
        "the code object has version {version}, and HIP {major}.{minor} needs {oldest} or later. Compile it again with -mcode-object-version=4"
    );
    Err(Error::new(ErrorKind::NoCodeForDevice, message))
}

fn wrong_format(known: &str) -> Error {
    Error::new(
        ErrorKind::NoCodeForDevice,
        format!("this device loads only {known}"),
    )
}

// SAFETY: kernels and globals stay valid until the module is unloaded, on drop.
unsafe impl Program for HipProgram {
    fn kernel_names(&self) -> Result<Vec<String>> {
        match &self.code {
            Code::Amd(object) => Ok(amdgpu::kernel_names(object)),
            Code::Nvidia(cuda) => self.cuda_kernel_names(cuda),
        }
    }

    fn kernel(&self, name: &str) -> Result<Box<dyn Kernel>> {
        let (device, stack_size) = (&self.device, self.stack_size);
        // SAFETY: the function is this module's, and the facade drops a kernel before its program.
        Ok(Box::new(unsafe {
            match &self.code {
                Code::Amd(object) => {
                    let kernel = amdgpu::kernel(object, name)?;
                    HipKernel::on_amd(
                        self.context,
                        self.function(name)?,
                        object,
                        kernel,
                        device,
                        stack_size,
                    )?
                }
                Code::Nvidia(cuda) => HipKernel::on_nvidia(
                    self.context,
                    cuda,
                    self.function(name)?,
                    device,
                    stack_size,
                )?,
            }
        }))
    }

    fn global(&self, name: &str) -> Result<Option<(Box<dyn Memory>, usize)>> {
        let may_exist = match &self.code {
            Code::Amd(object) => object.globals().iter().any(|global| global.name() == name),
            Code::Nvidia(..) => !name.is_empty(),
        };
        let (true, Ok(symbol)) = (may_exist, CString::new(name)) else {
            return Ok(None);
        };
        let (mut address, mut size) = (0, 0);
        // SAFETY: the module is loaded, and the name is a C string.
        let found = self
            .context
            .call(&format!("find the global {name:?}"), |hip| unsafe {
                (hip.hipModuleGetGlobal)(&mut address, &mut size, self.module, symbol.as_ptr())
            });
        match found {
            Ok(()) => Ok(Some((
                Box::new(HipMemory::wrap(self.context, address, Ownership::Borrowed)),
                size,
            ))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Drop for HipProgram {
    fn drop(&mut self) {
        // SAFETY: the device has finished with the module.
        self.context
            .release(|hip| unsafe { (hip.hipModuleUnload)(self.module) });
    }
}
