//! DLPack's capsules, in both versions and both directions. `anyroc._exchange` has the protocol.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;

use crate::buffer::Buffer;
use crate::errors::{Fields, fields};

const MAJOR_VERSION: u32 = 1;
/// NumPy's limit.
const MOST_DIMENSIONS: i32 = 64;

/// `DLTensor`, with its device and its data type written out.
#[repr(C)]
struct Description {
    data: usize,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

type Deleter<M> = Option<unsafe extern "C" fn(*mut M)>;

/// `DLManagedTensor`.
#[repr(C)]
struct Legacy {
    tensor: Description,
    context: *mut c_void,
    deleter: Deleter<Self>,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Deleter<Self>,
    flags: u64,
    tensor: Description,
}

trait Managed: Sized {
    const NAME: &CStr;
    const USED_NAME: &CStr;

    fn new(tensor: Description, flags: u64, deleter: Deleter<Self>) -> Self;
    fn deleter(&self) -> Deleter<Self>;
}

impl Managed for Legacy {
    const NAME: &CStr = c"dltensor";
    const USED_NAME: &CStr = c"used_dltensor";

    fn new(tensor: Description, _: u64, deleter: Deleter<Self>) -> Self {
        Self {
            tensor,
            context: std::ptr::null_mut(),
            deleter,
        }
    }

    fn deleter(&self) -> Deleter<Self> {
        self.deleter
    }
}

impl Managed for Versioned {
    const NAME: &CStr = c"dltensor_versioned";
    const USED_NAME: &CStr = c"used_dltensor_versioned";

    fn new(tensor: Description, flags: u64, deleter: Deleter<Self>) -> Self {
        Self {
            version: [MAJOR_VERSION, 0],
            context: std::ptr::null_mut(),
            deleter,
            flags,
            tensor,
        }
    }

    fn deleter(&self) -> Deleter<Self> {
        self.deleter
    }
}

/// What a consumer holds. It has no Python object, so any thread can drop it, even after Python has ended.
#[repr(C)]
struct Exported<M> {
    managed: M,
    shape_and_strides: Vec<i64>,
    buffer: anyroc::Buffer<u8>,
}

unsafe extern "C" fn delete_exported<M>(managed: *mut M) {
    // SAFETY: it is the first field of the box that `capsule` made, and is deleted once.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<M>>()) });
}

unsafe extern "C" fn delete_unless_used<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: a consumer renames a capsule that it takes over, so with this name it still owns the box.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) == 1 {
            delete_exported::<M>(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast());
        }
    }
}

fn capsule<'py, M: Managed>(
    py: Python<'py>,
    tensor: Description,
    flags: u64,
    shape_and_strides: Vec<i64>,
    buffer: &Buffer,
) -> PyResult<Bound<'py, PyAny>> {
    let exported = Box::into_raw(Box::new(Exported {
        managed: M::new(tensor, flags, Some(delete_exported::<M>)),
        shape_and_strides,
        buffer: buffer.0.clone(),
    }));
    // SAFETY: the name is static, and the capsule owns the box from now on, unless it cannot be made.
    unsafe {
        let destructor = Some(delete_unless_used::<M> as _);
        let capsule = ffi::PyCapsule_New(exported.cast(), M::NAME.as_ptr(), destructor);
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| drop(Box::from_raw(exported)))
    }
}

/// A capsule for the contiguous elements of `buffer`, which are at `data`. Without `flags` it is of the
/// kind that has no version.
#[pyfunction]
pub fn export_dlpack<'py>(
    py: Python<'py>,
    buffer: &Buffer,
    data: usize,
    device: (i32, i32),
    data_type: (u8, u8),
    mut shape: Vec<i64>,
    flags: Option<u64>,
) -> PyResult<Bound<'py, PyAny>> {
    let ndim = shape.len();
    for axis in 0..ndim {
        let later = shape[axis + 1..ndim].iter();
        shape.push(later.fold(1, |stride, &length| length.max(1).saturating_mul(stride)));
    }
    let tensor = Description {
        data,
        device_type: device.0,
        device_id: device.1,
        ndim: ndim as i32,
        code: data_type.0,
        bits: data_type.1,
        lanes: 1,
        shape: shape.as_ptr(),
        strides: shape[ndim..].as_ptr(),
        byte_offset: 0,
    };
    match flags {
        Some(flags) => capsule::<Versioned>(py, tensor, flags, shape, buffer),
        None => capsule::<Legacy>(py, tensor, 0, shape, buffer),
    }
}

enum Held {
    Legacy(NonNull<Legacy>),
    Versioned(NonNull<Versioned>),
}

/// Another library's array, taken over from a capsule. Its memory lives as long as this does.
#[pyclass(frozen, module = "anyroc._native")]
pub struct Tensor(Held);

// SAFETY: the description is only read, and Python drops the object with the interpreter's lock held.
unsafe impl Send for Tensor {}
// SAFETY: as above.
unsafe impl Sync for Tensor {}

fn take<M: Managed>(capsule: &Bound<'_, PyAny>) -> Option<NonNull<M>> {
    let capsule = capsule.as_ptr();
    // SAFETY: the first call takes any object, and the others get a valid capsule and static names.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) != 1 {
            return None;
        }
        let managed = ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr());
        ffi::PyCapsule_SetName(capsule, M::USED_NAME.as_ptr());
        NonNull::new(managed.cast())
    }
}

#[pymethods]
impl Tensor {
    #[new]
    fn new(capsule: &Bound<'_, PyAny>) -> PyResult<Self> {
        let held = (take(capsule).map(Held::Versioned)).or_else(|| take(capsule).map(Held::Legacy));
        let wrong = || PyBufferError::new_err("expected a DLPack capsule that nobody has used");
        held.map(Self).ok_or_else(wrong)
    }

    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Fields<'py>> {
        // SAFETY: the producer keeps the structure until its deleter is called. Every version starts alike.
        let (tensor, flags) = unsafe {
            match self.0 {
                Held::Legacy(managed) => (&managed.as_ref().tensor, 0),
                Held::Versioned(managed) => match (*managed.as_ptr()).version {
                    [MAJOR_VERSION, _] => (&managed.as_ref().tensor, managed.as_ref().flags),
                    [major, minor] => {
                        let message = format!("expected DLPack 1, but got {major}.{minor}");
                        return Err(PyBufferError::new_err(message));
                    }
                },
            }
        };
        if !(0..=MOST_DIMENSIONS).contains(&tensor.ndim) {
            let message = format!("this DLPack tensor has {} dimensions", tensor.ndim);
            return Err(PyBufferError::new_err(message));
        }
        let list = |start: *const i64| {
            // SAFETY: each list has an entry for each dimension, unless it is null.
            (!start.is_null())
                .then(|| unsafe { std::slice::from_raw_parts(start, tensor.ndim as usize) })
        };
        fields!(
            py,
            tensor,
            [device_type, device_id, code, bits, lanes],
            address = (tensor.data as u64).wrapping_add(tensor.byte_offset),
            shape = list(tensor.shape).unwrap_or_default(),
            strides = list(tensor.strides),
            flags = flags,
        )
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        unsafe fn delete<M: Managed>(managed: NonNull<M>) {
            // SAFETY: the caller's terms.
            unsafe {
                if let Some(deleter) = managed.as_ref().deleter() {
                    deleter(managed.as_ptr());
                }
            }
        }
        // SAFETY: it was taken over from its capsule, and this is its last use.
        unsafe {
            match self.0 {
                Held::Legacy(managed) => delete(managed),
                Held::Versioned(managed) => delete(managed),
            }
        }
    }
}
