//! Compiles sources with the driver, and loads binaries.

use std::ffi::CString;
use std::ptr::null_mut;

use anyroc_core::code_object::CodeObject;
use anyroc_core::{Error, ErrorKind, Image, Kernel, Program, Result, amdgpu};
use opencl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS};
use opencl3::program::{
    CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG, CL_PROGRAM_KERNEL_NAMES, CL_PROGRAM_NUM_KERNELS,
    get_program_build_info, get_program_info,
};

use crate::context::Context;
use crate::describe::Driver;
use crate::kernel::OclKernel;
use crate::status::failure_of;
use crate::sys::{ProgramHandle, call, create};
use crate::type_sizes::TypeSizes;
use crate::{log, metadata, ptx};

/// Every build needs it, that of a binary too, or the driver will not describe the parameters.
const KEEP_ARGUMENT_INFO: &str = "-cl-kernel-arg-info";

pub(crate) struct OclProgram {
    context: &'static Context,
    handle: ProgramHandle,
    /// On AMD. Its metadata says more than the driver does.
    object: Option<CodeObject>,
    type_sizes: TypeSizes,
}

pub(crate) fn compile(
    context: &Context,
    source: &str,
    options: &[String],
) -> Result<ProgramHandle> {
    // A length of zero would mean that the text ends with a NUL.
    let source = if source.is_empty() { "\n" } else { source };
    let (mut text, length) = (source.as_ptr().cast(), source.len());
    // SAFETY: one string with its length.
    let program = unsafe {
        ProgramHandle::adopt(create!(clCreateProgramWithSource(
            context.handle(),
            1,
            &raw mut text,
            &raw const length
        ))?)
    };
    let Err(error) = build(context, &program, options, ErrorKind::Compile) else {
        return Ok(program);
    };
    if error.log().is_some_and(|log| log.contains("ptxas"))
        && let Some(mended) = binary_of(&program)
            .ok()
            .and_then(|text| ptx::mend_argument_info(&text))
    {
        return from_binary(context, &mended, ErrorKind::Compile);
    }
    Err(
        match error.log().map(|text| log::with_marked_lines(text, source)) {
            Some(text) => error.with_log(text),
            None => error,
        },
    )
}

fn from_binary(context: &Context, binary: &[u8], refusal: ErrorKind) -> Result<ProgramHandle> {
    let (device, length, mut bytes) = (context.device.id(), binary.len(), binary.as_ptr());
    // SAFETY: one device with one binary and its length.
    let handle = unsafe {
        ProgramHandle::adopt(create!(clCreateProgramWithBinary(
            context.handle(),
            1,
            &raw const device,
            &raw const length,
            &raw mut bytes,
            null_mut(),
        ))?)
    };
    build(context, &handle, &[], refusal)?;
    Ok(handle)
}

pub(crate) fn binary_of(program: &ProgramHandle) -> Result<Vec<u8>> {
    let binaries = get_program_info(program.get(), CL_PROGRAM_BINARIES)
        .map_err(failure_of("clGetProgramInfo"))?;
    let binary = binaries
        .to_vec_vec_uchar()
        .pop()
        .filter(|binary| !binary.is_empty());
    binary.ok_or_else(|| Error::unsupported("the binary of a program that it has compiled"))
}

pub(crate) fn kernel_names(program: &ProgramHandle) -> Result<Vec<String>> {
    let ask = |what| get_program_info(program.get(), what).map_err(failure_of("clGetProgramInfo"));
    // PoCL leaves an empty list of names unwritten.
    if ask(CL_PROGRAM_NUM_KERNELS)?.to_size() == 0 {
        return Ok(Vec::new());
    }
    let names = String::from(ask(CL_PROGRAM_KERNEL_NAMES)?);
    Ok(names
        .split(';')
        .filter(|name| !name.is_empty())
        .map(String::from)
        .collect())
}

fn build(
    context: &Context,
    program: &ProgramHandle,
    options: &[String],
    refusal: ErrorKind,
) -> Result<()> {
    let options = [&[KEEP_ARGUMENT_INFO.to_owned()], options]
        .concat()
        .join(" ");
    let options = CString::new(options).map_err(|_| {
        Error::new(
            ErrorKind::InvalidArgument,
            "a compiler option holds a NUL character",
        )
    })?;
    let device = context.device.id();
    // SAFETY: one device of the program's context, a C string, and no callback.
    let status = unsafe {
        call!(clBuildProgram(
            program.get(),
            1,
            &raw const device,
            options.as_ptr(),
            None,
            null_mut()
        ))
    };
    let error = match status.code {
        CL_BUILD_PROGRAM_FAILURE => status.error_of(refusal),
        CL_INVALID_BUILD_OPTIONS => status
            .error_of(refusal)
            .context(format_args!("with the options {options:?}")),
        _ if status.is_ok() => return Ok(()),
        _ => status.error(),
    };
    let log = get_program_build_info(program.get(), device, CL_PROGRAM_BUILD_LOG).map(String::from);
    Err(match log {
        Ok(log) if !log.trim().is_empty() => error.with_log(log),
        _ => error,
    })
}

impl OclProgram {
    pub(crate) fn load(context: &'static Context, image: Image<'_>) -> Result<Self> {
        let on_amd = context.driver == Driver::Amd;
        let (native, object) = match image {
            Image::CodeObject(object) if on_amd => (&[][..], Some(object.clone())),
            Image::Native(binary) if on_amd => (binary, Some(CodeObject::parse(binary)?)),
            Image::Native(binary) => (binary, None),
            _ => return Err(Error::unsupported("loading this kind of code")),
        };
        let edited = object.as_ref().map(metadata::without_device_enqueue);
        let (type_sizes, binary) = TypeSizes::detach_from(edited.as_deref().unwrap_or(native))?;
        if binary.is_empty() {
            return Err(Error::new(ErrorKind::InvalidBinary, "the binary is empty"));
        }
        let handle = from_binary(context, binary, ErrorKind::InvalidBinary)?;
        Ok(Self {
            context,
            handle,
            object,
            type_sizes,
        })
    }
}

// SAFETY: the driver runs init and fini kernels itself, and a kernel keeps its program alive.
unsafe impl Program for OclProgram {
    fn kernel_names(&self) -> Result<Vec<String>> {
        if let Some(object) = &self.object {
            return Ok(amdgpu::kernel_names(object));
        }
        kernel_names(&self.handle)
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
        )?;
        Ok(Box::new(kernel))
    }
}
