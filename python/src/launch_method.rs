//! `Queue.launch`, written against Python's own calling convention.
//!
//! PyO3 puts the arguments of a method that takes both `*args` and `**named` into two tuples in turn, which
//! costs more than all of a launch's checks. Here they are read where the interpreter has them.

use std::ffi::CStr;
use std::ptr::null_mut;

use pyo3::ffi::{self, Py_ssize_t, PyObject};
use pyo3::prelude::*;

use crate::launch::try_launch;
use crate::queue::Queue;

const DOC: &CStr = c"launch($self, kernel, grid, /, *args, **named)
--

Checks a launch against the kernel's parameters, and starts it.

Pass arguments in order, or by their names in the source. Python's numbers are converted to each
parameter's type, with a range check. A pointer takes a `Buffer`, `None`, or another library's
array on this GPU. `reaching=[...]` names buffers that the kernel gets to by their addresses.

What the kernel does is not checked: it must stay inside its buffers.";

/// Gives the class its method.
pub fn add_to_queue(py: Python<'_>) -> PyResult<()> {
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: c"launch".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer {
            PyCFunctionFastWithKeywords: launch,
        },
        ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        ml_doc: DOC.as_ptr(),
    }));
    let class = py.get_type::<Queue>();
    // SAFETY: the definition is never freed, and its flags describe its function.
    let method = unsafe {
        Bound::from_owned_ptr_or_err(py, ffi::PyDescr_NewMethod(class.as_type_ptr(), definition))?
    };
    class.setattr("launch", method)
}

/// # Safety
/// Python calls it as a method of `Queue`, with `count` positional arguments and then those of `names`.
unsafe extern "C" fn launch(
    this: *mut PyObject,
    args: *const *mut PyObject,
    count: Py_ssize_t,
    names: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: the caller has the interpreter, has checked the type of `this`, and keeps all the objects alive.
    unsafe {
        let py = Python::assume_attached();
        let queue = Borrowed::from_ptr(py, this).cast_unchecked::<Queue>();
        let outcome = if names.is_null() && count >= 2 {
            let all = std::slice::from_raw_parts(args, count as usize);
            let all = all.iter().map(|&object| Borrowed::from_ptr(py, object));
            try_launch(py, &queue.get().0, all)
        } else {
            None
        };
        let result = match outcome {
            Some(launched) => launched.map(|()| py.None().into_ptr()),
            None => (queue.getattr(pyo3::intern!(py, "_convert_and_launch")))
                .and_then(|method| forward(&method, args, count, names)),
        };
        result.unwrap_or_else(|error| {
            error.restore(py);
            null_mut()
        })
    }
}

/// Calls `method` with the same arguments. The stable ABI of Python 3.11 cannot pass them on as they are.
///
/// # Safety
/// As for `launch`.
#[cold]
unsafe fn forward(
    method: &Bound<'_, PyAny>,
    args: *const *mut PyObject,
    count: Py_ssize_t,
    names: *mut PyObject,
) -> PyResult<*mut PyObject> {
    let (py, count) = (method.py(), count as usize);
    // SAFETY: the caller's terms, by which there is an argument for each name.
    let argument = |index| unsafe { Borrowed::from_ptr(py, *args.add(index)) };
    let named = pyo3::types::PyDict::new(py);
    // SAFETY: as above.
    if let Some(names) = unsafe { Borrowed::from_ptr_or_opt(py, names) } {
        for (index, name) in names.try_iter()?.enumerate() {
            named.set_item(name?, argument(count + index))?;
        }
    }
    let positional = pyo3::types::PyTuple::new(py, (0..count).map(argument))?;
    method.call(positional, Some(&named)).map(Bound::into_ptr)
}
