//! Compiling and loading, and what a program holds.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use anyroc::Program;

use crate::boundary::{
    self, NewHandle, Out, OutStruct, Texts, borrow, bytes, call, nth, release, text,
};
use crate::buffer::{anyroc_buffer, anyroc_type, element_of};
use crate::code::{anyroc_code, anyroc_compile_options, codes_of, source_of};
use crate::device::anyroc_device;
use crate::kernel::anyroc_kernel;
use crate::status::anyroc_status;

/// Code that is loaded on a device.
pub struct anyroc_program {
    pub(crate) inner: Program,
    texts: Texts,
}

impl From<Program> for anyroc_program {
    fn from(inner: Program) -> Self {
        let texts = Texts::default();
        Self { inner, texts }
    }
}

/// What a program holds, and how it was made.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_program_info {
    /// The size of this struct.
    pub struct_size: usize,
    /// How many kernels it has.
    pub kernel_count: usize,
    /// The compiler's warnings, or "".
    pub log: *const c_char,
    /// The name and the version of the compiler, or NULL if it was loaded from a binary.
    pub compiler: *const c_char,
    /// What its source was compiled to, which anyroc_device_load takes on a device of the same kind.
    /// It is NULL if the program was loaded from a binary.
    pub binary: *const c_void,
    /// The bytes in `binary`.
    pub binary_size: usize,
    /// Whether that binary was found in the cache.
    pub was_cached: u64,
}

/// Compiles a source for a device, or finds it in the cache, and loads it. `options` may be NULL,
/// for a portable source.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_compile(
    device: *mut anyroc_device,
    source: *const c_char,
    options: *const anyroc_compile_options,
    program: *mut *mut anyroc_program,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(program, "program")?;
        let device = &borrow(device, "device")?.inner;
        out.give(device.compile(source_of(source, options)?)?.into())
    })
}

/// Loads a binary: a code object, an offload bundle, or a host file that holds some. On other
/// vendors' devices it is in the driver's own format.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_load(
    device: *mut anyroc_device,
    binary: *const c_void,
    size: usize,
    program: *mut *mut anyroc_program,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(program, "program")?;
        let device = &borrow(device, "device")?.inner;
        out.give(device.load(bytes(binary, size, "binary")?)?.into())
    })
}

/// Loads a file. It is compiled if its name ends in .cl, .hip, .cpp, .cc, .cxx, .cu, .s, .asm, .ll or
/// .bc, and is otherwise a binary.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_load_file(
    device: *mut anyroc_device,
    path: *const c_char,
    program: *mut *mut anyroc_program,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(program, "program")?;
        let device = &borrow(device, "device")?.inner;
        out.give(device.load_file(boundary::path(path, "path")?)?.into())
    })
}

/// Loads the first of several forms of a program that runs on the device. Code for other devices, or
/// a missing compiler, leads to the next form. Any other failure ends the search.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_load_first(
    device: *mut anyroc_device,
    alternatives: *const anyroc_code,
    count: usize,
    program: *mut *mut anyroc_program,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(program, "program")?;
        let device = &borrow(device, "device")?.inner;
        out.give(device.load_first(codes_of(alternatives, count)?)?.into())
    })
}

/// As anyroc_device_load_first, but it also takes code whose device globals have constructors or
/// destructors, which the other calls refuse. Those run as the program is loaded and unloaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_load_with_init(
    device: *mut anyroc_device,
    alternatives: *const anyroc_code,
    count: usize,
    program: *mut *mut anyroc_program,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(program, "program")?;
        let device = &borrow(device, "device")?.inner;
        let codes = codes_of(alternatives, count)?;
        out.give(device.load_with_init(codes)?.into())
    })
}

/// Releases a handle to a program. Its kernels and globals keep it loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_program_release(program: *mut anyroc_program) -> anyroc_status {
    release(program, "program")
}

/// Describes a program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_program_get_info(
    program: *const anyroc_program,
    info: *mut anyroc_program_info,
) -> anyroc_status {
    call(|| {
        let out = OutStruct::at(info, "info")?;
        let anyroc_program { inner, texts } = borrow(program, "program")?;
        out.give(anyroc_program_info {
            struct_size: 0,
            kernel_count: inner.kernel_names().len(),
            log: texts.keep(inner.log()),
            compiler: texts.keep_some(inner.compiler()),
            binary: inner.binary().map_or(ptr::null(), <[u8]>::as_ptr).cast(),
            binary_size: inner.binary().map_or(0, <[u8]>::len),
            was_cached: inner.was_cached().into(),
        })
    })
}

/// Gives the name of the kernel at `index`, as the binary spells it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_program_get_kernel_name(
    program: *const anyroc_program,
    index: usize,
    name: *mut *const c_char,
) -> anyroc_status {
    call(|| {
        let out = Out::at(name, "name")?;
        let anyroc_program { inner, texts } = borrow(program, "program")?;
        out.give(texts.keep(nth(inner.kernel_names(), index, "kernels")?))
    })
}

/// Finds a kernel by the binary's name for it, by a demangled name such as `scale<float>`, or by one
/// of the source's name expressions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_program_get_kernel(
    program: *const anyroc_program,
    name: *const c_char,
    kernel: *mut *mut anyroc_kernel,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(kernel, "kernel")?;
        let program = &borrow(program, "program")?.inner;
        out.give(program.kernel(text(name, "name")?)?.into())
    })
}

/// Gives a device global, such as a `__device__` variable, as a buffer. Kernels use it without being
/// given it, so across queues name it with anyroc_arg_reached. Most OpenCL drivers have no globals.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_program_get_global(
    program: *const anyroc_program,
    name: *const c_char,
    r#type: MaybeUninit<anyroc_type>,
    buffer: *mut *mut anyroc_buffer,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(buffer, "buffer")?;
        let (program, element) = (&borrow(program, "program")?.inner, element_of(r#type)?);
        let global = program.global::<u8>(text(name, "name")?)?;
        out.give(anyroc_buffer(global.with_element(element)?))
    })
}
