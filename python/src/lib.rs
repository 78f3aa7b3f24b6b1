//! The native module of the Python package. It has handles to the facade's objects and the fast path
//! of a launch. The package's public classes, in `anyroc/`, are written over it in Python.
//!
//! - **No Python code runs on a thread of anyroc's or of a driver's.** Text and finished events are
//!   put aside for a Python thread to fetch.
//! - **Every call that can wait lets go of the interpreter**, through `blocking.rs`.
//! - **The Python layer vouches** for the addresses, streams and kernels that it passes in.

mod arguments;
mod batch;
mod blocking;
mod buffer;
mod device;
mod dlpack;
mod element;
mod errors;
mod event;
mod exit;
mod grid;
mod launch;
mod launch_method;
mod library;
mod printing;
mod program;
mod queue;
mod raw;
mod tools;

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;

/// Nothing that these locks guard is left half changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::{
        arguments::Variable,
        batch::{Batch, Step},
        buffer::{Buffer, HostGuard, Pinned},
        device::{Device, Selector},
        dlpack::{Tensor, export_dlpack},
        element::accepts,
        event::{Event, Notifier},
        exit::{after_fork, before_exit},
        grid::Grid,
        launch::{Kernel, set_scalar_types},
        library::{Invocation, Library},
        printing::begin_printing,
        program::{Program, Source},
        queue::Queue,
        tools::{Trace, inspect, run_command},
    };

    #[pymodule_init]
    fn init(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::launch_method::add_to_queue(module.py())
    }

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
