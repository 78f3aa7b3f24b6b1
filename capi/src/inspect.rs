//! What a binary holds, with no device.

use std::ffi::{c_char, c_void};

use anyroc::code_object::{CodeObject, Container, Entry, Payload, TargetId};
use anyroc::{KernelProperties, Result};

use crate::boundary::{
    self, OutStruct, Texts, borrow, bytes, call, lend, nth, optional_text, refuse_null,
};
use crate::kernel::{anyroc_kernel_info, anyroc_param, describe_kernel, describe_param};
use crate::status::anyroc_status;

/// One of AMD's code objects in a binary, as anyroc_inspect shows it.
pub struct anyroc_code_object {
    inner: CodeObject,
    texts: Texts,
}

/// What a code object is.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_code_object_info {
    /// The size of this struct.
    pub struct_size: usize,
    /// The target that it was built for, such as "gfx90a:xnack-".
    pub target: *const c_char,
    /// Its ELF file, which anyroc_device_load takes.
    pub binary: *const c_void,
    /// The bytes in `binary`.
    pub binary_size: usize,
    /// How many kernels it has.
    pub kernel_count: usize,
    /// Its code object version.
    pub version: u32,
    /// Whether it needs anyroc_device_load_with_init.
    pub has_init_or_fini: u32,
}

/// Shown one code object, on the calling thread. It returns whether it wants to see the next. The
/// object, and all that it gives, is valid until the callback returns.
pub type anyroc_inspect_callback =
    Option<unsafe extern "C" fn(user_data: *mut c_void, object: *const anyroc_code_object) -> bool>;

unsafe fn inspect<'a>(
    open: impl FnOnce() -> anyroc::code_object::Result<Container<'a>>,
    target: *const c_char,
    visit: anyroc_inspect_callback,
    user_data: *mut c_void,
) -> Result<()> {
    let visit = visit.ok_or_else(|| refuse_null("visit"))?;
    let target = optional_text(target, "target")?.map(str::parse::<TargetId>);
    let show = |entries: &[Entry<'_>]| -> Result<bool> {
        for entry in entries {
            if let Payload::Object { .. } = entry.payload()? {
                let (inner, texts) = (entry.load()?, Texts::default());
                let object = anyroc_code_object { inner, texts };
                if !lend(object, |object| visit(user_data, object)) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    };
    let container = open()?;
    if let Some(target) = target {
        return show(&container.find(&target?, CodeObject::MAX_VERSION)?).map(drop);
    }
    for bundle in container.bundles() {
        if !show(bundle?.entries())? {
            break;
        }
    }
    Ok(())
}

/// Calls `visit` with each AMD code object in a binary. It needs neither a device nor ROCm. With a
/// `target`, such as "gfx942:xnack-", it shows only the objects that such a device would load.
/// `target` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_inspect(
    binary: *const c_void,
    size: usize,
    target: *const c_char,
    visit: anyroc_inspect_callback,
    user_data: *mut c_void,
) -> anyroc_status {
    call(|| {
        let binary = bytes(binary, size, "binary")?;
        inspect(|| Container::from_bytes(binary), target, visit, user_data)
    })
}

/// As anyroc_inspect, for a file, of which it reads only the parts that it needs. `target` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_inspect_file(
    path: *const c_char,
    target: *const c_char,
    visit: anyroc_inspect_callback,
    user_data: *mut c_void,
) -> anyroc_status {
    call(|| {
        let path = boundary::path(path, "path")?;
        inspect(|| Container::open(path), target, visit, user_data)
    })
}

/// Describes a code object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_code_object_get_info(
    object: *const anyroc_code_object,
    info: *mut anyroc_code_object_info,
) -> anyroc_status {
    call(|| {
        let out = OutStruct::at(info, "info")?;
        let anyroc_code_object { inner, texts } = borrow(object, "object")?;
        out.give(anyroc_code_object_info {
            struct_size: 0,
            target: texts.keep(&inner.target().to_string()),
            binary: inner.bytes().as_ptr().cast(),
            binary_size: inner.bytes().len(),
            kernel_count: inner.kernels().len(),
            version: inner.version(),
            has_init_or_fini: inner.has_init_or_fini().into(),
        })
    })
}

/// Describes the kernel at `index` of a code object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_code_object_get_kernel_info(
    object: *const anyroc_code_object,
    index: usize,
    info: *mut anyroc_kernel_info,
) -> anyroc_status {
    call(|| {
        let out = OutStruct::at(info, "info")?;
        let anyroc_code_object { inner, texts } = borrow(object, "object")?;
        let kernel = nth(inner.kernels(), index, "kernels")?;
        out.give(describe_kernel(kernel.name(), &kernel.into(), texts))
    })
}

/// Describes the parameter at `index` of a kernel of a code object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_code_object_get_param(
    object: *const anyroc_code_object,
    kernel_index: usize,
    index: usize,
    param: *mut anyroc_param,
) -> anyroc_status {
    call(|| {
        let out = OutStruct::at(param, "param")?;
        let anyroc_code_object { inner, texts } = borrow(object, "object")?;
        let kernel = KernelProperties::from(nth(inner.kernels(), kernel_index, "kernels")?);
        let param = nth(&kernel.params, index, "parameters")?;
        out.give(describe_param(param, texts))
    })
}
