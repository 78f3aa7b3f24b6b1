//! Buffers, and the host memory that is copied from, copied to or lent.

use std::ptr::NonNull;
use std::slice;
use std::sync::Mutex;

use anyroc::AnyBuffer;
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;

use crate::blocking::detached;
use crate::element::Element;
use crate::errors::Raise;
use crate::{lock, raw};

/// The base of `anyroc.Buffer`: bytes, with the number type as which a launch checks them.
#[pyclass(frozen, subclass, module = "anyroc._native")]
pub struct Buffer(pub anyroc::Buffer<u8>);

#[pymethods]
impl Buffer {
    #[new]
    fn new(py: Python<'_>, bytes: &Self, element: Element) -> PyResult<Self> {
        bytes.0.with_element(element.0).map(Self).raise(py)
    }

    fn _slice(&self, py: Python<'_>, start: usize, end: usize) -> PyResult<Self> {
        self.0.slice(start..end).map(Self).raise(py)
    }

    fn _read_only(&self) -> Self {
        Self(self.0.read_only())
    }

    fn _size(&self) -> usize {
        self.0.len()
    }

    fn _is_read_only(&self) -> bool {
        self.0.is_read_only()
    }

    fn _is_on_host(&self) -> bool {
        self.0.is_on_host()
    }

    fn _share(&self) {
        self.0.share();
    }

    fn _address(&self, py: Python<'_>) -> PyResult<u64> {
        detached(py, || self.0.address())
    }

    fn _host_address(&self, py: Python<'_>) -> PyResult<Option<usize>> {
        let address = || Ok(self.0.host_address().map(|start| start.as_ptr() as usize));
        detached(py, address)
    }

    fn _raw(&self, py: Python<'_>) -> PyResult<u64> {
        // SAFETY: the manual gives Python's caller the same terms.
        detached(py, || Ok(raw::describe(unsafe { self.0.raw()? }).1))
    }

    fn _guard(&self, py: Python<'_>, may_write: bool) -> PyResult<HostGuard> {
        detached(py, || {
            let (address, guard): (_, Box<dyn Send>) = if may_write {
                let mut guard = self.0.host_write()?;
                (guard.as_mut_ptr() as usize, Box::new(guard))
            } else {
                let guard = self.0.host_read()?;
                (guard.as_ptr() as usize, Box::new(guard))
            };
            let guard = Mutex::new(Some(guard));
            Ok(HostGuard { address, guard })
        })
    }
}

pub fn as_any(buffers: &[Py<Buffer>]) -> Vec<&dyn AnyBuffer> {
    buffers.iter().map(|buffer| &buffer.get().0 as _).collect()
}

/// The host's hold on a host buffer.
#[pyclass(frozen, module = "anyroc._native")]
pub struct HostGuard {
    #[pyo3(get)]
    address: usize,
    guard: Mutex<Option<Box<dyn Send>>>,
}

#[pymethods]
impl HostGuard {
    fn release(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || {
            lock(&self.guard).take();
            Ok(())
        })
    }
}

#[pyclass(frozen, module = "anyroc._native")]
pub struct Pinned(pub anyroc::Pinned<u8>);

#[pymethods]
impl Pinned {
    fn address(&self) -> usize {
        self.0.start().as_ptr() as usize
    }
}

/// The bytes of a flat NumPy array, which does not move them while anything else refers to it.
pub struct Lent {
    start: NonNull<u8>,
    size: usize,
    _array: Py<PyAny>,
}

// SAFETY: the bytes belong to no thread. As with NumPy's own calls, it is for the Python program to keep
// its other threads away from them.
unsafe impl Send for Lent {}

impl Lent {
    pub fn new(array: &Bound<'_, PyAny>, may_write: bool) -> PyResult<Self> {
        let bytes = PyBuffer::<u8>::get(array)?;
        if !bytes.is_c_contiguous() || may_write && bytes.readonly() {
            return Err(PyBufferError::new_err(
                "expected contiguous bytes that can be written",
            ));
        }
        Ok(Self {
            start: NonNull::new(bytes.buf_ptr().cast()).unwrap_or(NonNull::dangling()),
            size: bytes.len_bytes(),
            _array: array.clone().unbind(),
        })
    }
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the array has these bytes, and lives as long as this.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.size) }
    }
}

/// Only for one that was made with `may_write`.
impl AsMut<[u8]> for Lent {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and the array can be written.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.size) }
    }
}
