//! Batches and graphs.

use std::sync::Mutex;

use anyroc::Result;
use pyo3::prelude::*;

use crate::arguments::{Argument, Arguments, Variable};
use crate::blocking::detached;
use crate::buffer::{Buffer, as_any};
use crate::errors::invalid_argument;
use crate::event::Event;
use crate::grid::Grid;
use crate::launch::Kernel;
use crate::{lock, raw};

/// The lock is taken only without the interpreter's. A capture takes the batch out, since it runs Python.
#[pyclass(frozen, module = "anyroc._native")]
pub struct Batch(Mutex<Option<anyroc::Batch>>);

#[pyclass(frozen, module = "anyroc._native")]
pub struct Step(anyroc::Step);

fn capturing() -> anyroc::Error {
    invalid_argument("a batch cannot be used while it captures")
}

impl Batch {
    pub fn new(batch: anyroc::Batch) -> Self {
        Self(Mutex::new(Some(batch)))
    }

    pub fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut anyroc::Batch) -> Result<T> + Send,
    ) -> PyResult<T> {
        detached(py, || work(lock(&self.0).as_mut().ok_or_else(capturing)?))
    }
}

#[pymethods]
impl Batch {
    fn launch(
        &self,
        py: Python<'_>,
        kernel: &Kernel,
        grid: &Grid,
        args: Arguments,
    ) -> PyResult<Step> {
        self.with(py, |batch| {
            batch
                .launch(&kernel.kernel, grid.grid, args.borrow())
                .map(Step)
        })
    }

    fn update(&self, py: Python<'_>, step: &Step, grid: &Grid, args: Arguments) -> PyResult<()> {
        self.with(py, |batch| batch.update(step.0, grid.grid, args.borrow()))
    }

    fn set_argument(
        &self,
        py: Python<'_>,
        step: &Step,
        index: usize,
        value: Argument,
    ) -> PyResult<()> {
        self.with(py, |batch| {
            batch.set_argument(step.0, index, value.borrow())
        })
    }

    fn set(&self, py: Python<'_>, variable: &Variable, value: Argument) -> PyResult<()> {
        self.with(py, |batch| batch.set(&variable.0, value.borrow()))
    }

    fn copy(&self, py: Python<'_>, to: &Buffer, source: &Buffer) -> PyResult<()> {
        self.with(py, |batch| batch.copy(&to.0, &source.0))
    }

    fn fill(&self, py: Python<'_>, buffer: &Buffer, value: &[u8]) -> PyResult<()> {
        self.with(py, |batch| batch.fill_with(&buffer.0, value))
    }

    fn read_back(&self, py: Python<'_>, buffer: &Buffer) -> PyResult<Buffer> {
        self.with(py, |batch| batch.read_back(&buffer.0).map(Buffer))
    }

    fn timestamp(&self, py: Python<'_>) -> PyResult<Step> {
        self.with(py, |batch| Ok(Step(batch.timestamp())))
    }

    fn event(&self, py: Python<'_>, step: &Step) -> PyResult<Event> {
        self.with(py, |batch| batch.event(step.0).map(Event))
    }

    fn capture(
        &self,
        py: Python<'_>,
        submit: Py<PyAny>,
        buffers: Vec<Py<Buffer>>,
    ) -> PyResult<Py<PyAny>> {
        let call = |stream| Python::attach(|py| submit.call1(py, (raw::describe(stream).1,)));
        detached(py, || {
            let mut batch = lock(&self.0).take().ok_or_else(capturing)?;
            // SAFETY: the manual gives Python's caller the same terms.
            let outcome = unsafe { batch.capture(&as_any(&buffers), call) };
            *lock(&self.0) = Some(batch);
            outcome
        })?
    }

    fn describe(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |batch| Ok(format!("{batch:?}")))
    }
}
