//! Profiles, the reader of binaries, and the `anyroc` command.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;

use crate::blocking::detached;
use crate::errors::{Raise, invalid_argument};
use crate::event::Event;
use crate::lock;

#[pyclass(frozen, module = "anyroc._native")]
pub struct Trace(Mutex<Option<anyroc::Trace>>);

fn ended() -> anyroc::Error {
    invalid_argument("this trace has ended")
}

#[pymethods]
impl Trace {
    #[new]
    fn new(py: Python<'_>) -> PyResult<Self> {
        Ok(Self(Mutex::new(Some(anyroc::Trace::start().raise(py)?))))
    }

    fn add_device_time(
        &self,
        py: Python<'_>,
        name: &str,
        start: &Event,
        end: &Event,
    ) -> PyResult<()> {
        detached(py, || {
            let trace = lock(&self.0);
            (trace.as_ref().ok_or_else(ended)?).add_device_time(name, &start.0, &end.0)
        })
    }

    fn finish(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        detached(py, || {
            let (trace, mut json) = (lock(&self.0).take().ok_or_else(ended)?, Vec::new());
            trace.finish(&mut json).map(|_| json)
        })
    }
}

#[pyfunction]
pub fn inspect(py: Python<'_>, file: PathBuf, target: Option<&str>) -> PyResult<String> {
    detached(py, || anyroc_cli::inspect(file, target))
}

#[pyfunction]
pub fn run_command(py: Python<'_>, restart: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| anyroc_cli::main_within(restart, arguments))
}
