//! Events, and the line in which finished ones wait for Python's attention.

use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use anyroc::Result;
use pyo3::prelude::*;

use crate::blocking::{detached, wait};
use crate::errors::exception;
use crate::{lock, printing};

#[pyclass(frozen, module = "anyroc._native")]
pub struct Event(pub anyroc::Event);

#[pymethods]
impl Event {
    fn wait(&self, py: Python<'_>, seconds: Option<f64>) -> PyResult<bool> {
        let limit = |seconds: f64| Duration::try_from_secs_f64(seconds.max(0.0)).ok();
        wait(py, &self.0, seconds.and_then(limit))
    }

    fn elapsed_since(&self, py: Python<'_>, earlier: &Self) -> PyResult<f64> {
        wait(py, &earlier.0, None)?;
        wait(py, &self.0, None)?;
        detached(py, || Ok(self.0.elapsed_since(&earlier.0)?.as_secs_f64()))
    }
}

/// Hands finished events to one Python thread, each as the number that it was given.
#[pyclass(frozen, module = "anyroc._native")]
pub struct Notifier {
    sender: Sender<(u64, Result<()>)>,
    receiver: Mutex<Receiver<(u64, Result<()>)>>,
}

#[pymethods]
impl Notifier {
    #[new]
    fn new() -> Self {
        let (sender, receiver) = mpsc::channel();
        let receiver = Mutex::new(receiver);
        Self { sender, receiver }
    }

    fn watch(&self, py: Python<'_>, event: &Event, number: u64) -> PyResult<()> {
        let sender = self.sender.clone();
        let tell = move |outcome| drop(sender.send((number, outcome)));
        detached(py, || event.0.on_done(tell))
    }

    /// Blocks until an event is done, and returns its number and its error.
    fn take<'py>(&self, py: Python<'py>) -> PyResult<(u64, Option<Bound<'py, PyAny>>)> {
        let next = py.detach(|| lock(&self.receiver).recv());
        let (number, outcome) = next.expect("it holds a sender itself");
        if let Err(error) = printing::show(py) {
            error.write_unraisable(py, None);
        }
        let error = outcome.err().map(|error| exception(py, &error));
        Ok((number, error.transpose()?))
    }
}
