//! Has the driver build a source or a binary, and asks it for the result.

use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

use anyroc_core::{Error, ErrorKind, Result};
use opencl3::error_codes::{
    CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS,
    CL_INVALID_COMPILER_OPTIONS,
};
use opencl3::kernel::get_kernel_work_group_info;
use opencl3::program::{
    CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG, CL_PROGRAM_KERNEL_NAMES, CL_PROGRAM_NUM_KERNELS,
    get_program_build_info, get_program_info,
};

use crate::context::Context;
use crate::pocl::{CallGraph, wide_printf};
use crate::status::{Status, failure_of};
use crate::sys::{KernelHandle, ProgramHandle, call, create};
use crate::{log, os, ptx};

/// Without this option the driver does not describe parameters. The build of a binary needs it too.
const KEEP_ARGUMENT_INFO: &str = "-cl-kernel-arg-info";

/// Builds a source, and refuses one that the driver would crash on or print wrongly.
pub(crate) fn from_users_source(
    context: &Context,
    source: &str,
    options: &[String],
) -> Result<ProgramHandle> {
    if context.quirks.misprints_wide_vectors {
        let floats = context.device.native_vector_width_float();
        let floats = floats.map_err(|error| failure_of("clGetDeviceInfo")(error.0))?;
        wide_printf::check(source, floats as usize * size_of::<f32>())?;
    }
    if !(context.quirks.crashes_on_recursion && CallGraph::is_available()) {
        return from_source(context, source, options);
    }
    let unlinked = compile_without_linking(context, source, options)?;
    let graph = CallGraph::of(&binary_of(&unlinked)?);
    if let Some((kernel, function)) = graph.as_ref().and_then(CallGraph::recursion) {
        let message = format!(
            "kernel {kernel:?} calls the recursive function {function:?}, and PoCL cannot compile recursion. Use a loop with a stack of your own, or another device"
        );
        return Err(Error::new(ErrorKind::Compile, message));
    }
    // PoCL does not take this option when it only links, and keeps no log of a link that fails.
    let flushes_denormals = options.iter().any(|one| one == "-cl-denorms-are-zero");
    match (!flushes_denormals).then(|| link(context, &unlinked)) {
        Some(Ok(program)) => Ok(program),
        _ => from_source(context, source, options),
    }
}

fn compile_without_linking(
    context: &Context,
    source: &str,
    options: &[String],
) -> Result<ProgramHandle> {
    // PoCL's cache would take the result for that of a whole build with the same options.
    let options = option_string(&[options, &["-DANYROC_NOT_LINKED".into()]].concat())?;
    let (program, device) = (create_from_source(context, source)?, context.device.id());
    // SAFETY: one device of the program's context, a C string, no headers, and no callback.
    let status = os::isolated(|| unsafe {
        let (device, options) = (&raw const device, options.as_ptr());
        call!(clCompileProgram(
            program.get(),
            1,
            device,
            options,
            0,
            null(),
            null_mut(),
            None,
            null_mut()
        ))
    });
    check_build(context, &program, status, &options, ErrorKind::Compile)?;
    Ok(program)
}

fn link(context: &Context, unlinked: &ProgramHandle) -> Result<ProgramHandle> {
    let (device, unlinked) = (context.device.id(), unlinked.get());
    // SAFETY: one device and one compiled program of this context, no options, and no callback.
    os::isolated(|| unsafe {
        let (device, unlinked) = (&raw const device, &raw const unlinked);
        create!(clLinkProgram(
            context.handle(),
            1,
            device,
            null(),
            1,
            unlinked,
            None,
            null_mut()
        ))
        .map(|program| ProgramHandle::adopt(program))
    })
}

fn create_from_source(context: &Context, source: &str) -> Result<ProgramHandle> {
    // A length of zero would mean that the text ends with a NUL.
    let source = if source.is_empty() { "\n" } else { source };
    let (mut text, length) = (source.as_ptr().cast(), source.len());
    // SAFETY: one string with its length.
    unsafe {
        create!(clCreateProgramWithSource(
            context.handle(),
            1,
            &raw mut text,
            &raw const length
        ))
        .map(|program| ProgramHandle::adopt(program))
    }
}

pub(crate) fn from_source(
    context: &Context,
    source: &str,
    options: &[String],
) -> Result<ProgramHandle> {
    let program = create_from_source(context, source)?;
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

pub(crate) fn from_binary(
    context: &Context,
    binary: &[u8],
    refusal: ErrorKind,
) -> Result<ProgramHandle> {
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
    // PoCL generates its machine code only now.
    let binaries = os::isolated(|| get_program_info(program.get(), CL_PROGRAM_BINARIES))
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
    let (options, device) = (option_string(options)?, context.device.id());
    // SAFETY: one device of the program's context, a C string, and no callback.
    let status = os::isolated(|| unsafe {
        call!(clBuildProgram(
            program.get(),
            1,
            &raw const device,
            options.as_ptr(),
            None,
            null_mut()
        ))
    });
    check_build(context, program, status, &options, refusal)?;
    // AMD's driver has waited for the program's init kernels.
    context.check_for_hidden_fault()
}

fn option_string(options: &[String]) -> Result<CString> {
    let options = [&[KEEP_ARGUMENT_INFO.to_owned()], options].concat();
    CString::new(options.join(" ")).map_err(|_| {
        Error::new(
            ErrorKind::InvalidArgument,
            "a compiler option holds a NUL character",
        )
    })
}

/// Turns a failure into an error with the build log. It is of the kind `refusal` if the code is at fault.
fn check_build(
    context: &Context,
    program: &ProgramHandle,
    status: Status,
    options: &CStr,
    refusal: ErrorKind,
) -> Result<()> {
    let error = match status.code {
        CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE => status.error_of(refusal),
        CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS => status
            .error_of(refusal)
            .context(format_args!("with the options {options:?}")),
        _ if status.is_ok() => return Ok(()),
        _ => status.error(),
    };
    let device = context.device.id();
    let log = get_program_build_info(program.get(), device, CL_PROGRAM_BUILD_LOG).map(String::from);
    Err(match log {
        Ok(log) if !log.trim().is_empty() => error.with_log(log),
        _ => error,
    })
}

pub(crate) fn create_kernel(program: &ProgramHandle, name: &str) -> Result<KernelHandle> {
    let missing = |_| {
        Error::new(
            ErrorKind::NotFound,
            format!("the program has no kernel {name:?}"),
        )
    };
    let text = CString::new(name).map_err(missing)?;
    // SAFETY: a built program and a C string.
    unsafe {
        create!(clCreateKernel(program.get(), text.as_ptr()))
            .map(|kernel| KernelHandle::adopt(kernel))
    }
    .map_err(|error| error.context(format_args!("kernel {name:?}")))
}

pub(crate) fn kernel_info(
    context: &Context,
    kernel: &KernelHandle,
    what: u32,
) -> Result<cl3::info_type::InfoType> {
    get_kernel_work_group_info(kernel.get(), context.device.id(), what)
        .map_err(failure_of("clGetKernelWorkGroupInfo"))
}
