//! Kernel libraries.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::arguments::{Argument, Arguments};
use crate::blocking::{detached, on_thread};
use crate::errors::{Raise, exception};
use crate::event::Event;
use crate::grid::Grid;
use crate::launch::Kernel;
use crate::program::{Code, Program};
use crate::queue::Queue;

#[pyclass(frozen, module = "anyroc._native")]
pub struct Invocation(anyroc::Invocation);

#[pymethods]
impl Invocation {
    #[new]
    fn new(
        kernel: String,
        file: Option<String>,
        grid: &Grid,
        names: Vec<String>,
        args: Arguments,
    ) -> Self {
        let mut invocation = anyroc::Invocation::new(kernel, grid.grid);
        invocation = file.into_iter().fold(invocation, anyroc::Invocation::file);
        let mut names = names.into_iter();
        for argument in args.0 {
            invocation = match argument {
                Argument::Packed(block) => invocation.packed(block),
                other => invocation.arg(names.next().unwrap_or_default(), other.borrow()),
            };
        }
        for buffer in args.1 {
            invocation = invocation.reach(&buffer.get().0);
        }
        Self(invocation)
    }
}

#[pyclass(frozen, module = "anyroc._native")]
pub struct Library(anyroc::Library);

#[pymethods]
impl Library {
    #[new]
    fn new(
        py: Python<'_>,
        name: String,
        queue: &Queue,
        debug: Option<Py<PyAny>>,
        dry_run: Option<bool>,
    ) -> PyResult<Self> {
        let mut library = anyroc::Library::new(name, &queue.0).raise(py)?;
        if let Some(sink) = debug {
            // It is called on the thread that launches, with no lock held.
            library = library.debug(move |text| {
                Python::attach(|py| {
                    if let Err(error) = sink.call1(py, (text,)) {
                        error.write_unraisable(py, Some(sink.bind(py)));
                    }
                });
            });
        }
        Ok(Self(
            dry_run.into_iter().fold(library, anyroc::Library::dry_run),
        ))
    }

    fn on(&self, py: Python<'_>, queue: &Queue) -> PyResult<Self> {
        self.0.on(&queue.0).map(Self).raise(py)
    }

    fn is_dry_run(&self) -> bool {
        self.0.is_dry_run()
    }

    fn add(&self, py: Python<'_>, code: Code) -> PyResult<bool> {
        let library = self.0.clone();
        on_thread(py, move || library.add(code.borrow()))
    }

    fn add_program(&self, py: Python<'_>, program: &Program) -> PyResult<()> {
        detached(py, || self.0.add_program(program.0.clone()))
    }

    fn add_folder(&self, py: Python<'_>, folder: PathBuf) -> PyResult<usize> {
        detached(py, || self.0.add_folder(folder))
    }

    fn module(&self, py: Python<'_>, file: &str) -> PyResult<Program> {
        detached(py, || self.0.module(file)).map(Program)
    }

    fn kernel(&self, py: Python<'_>, name: &str) -> PyResult<Kernel> {
        detached(py, || self.0.kernel(name)).map(Kernel::from)
    }

    fn passed_over<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
        let pair = |one: anyroc::PassedOver| Ok((one.module, exception(py, &one.reason)?));
        let all = detached(py, || Ok(self.0.passed_over()))?;
        all.into_iter().map(pair).collect()
    }

    /// `timing` is "none", "all" or "each". It returns the timestamps before and after what it timed.
    fn launch(
        &self,
        py: Python<'_>,
        invocations: Vec<Py<Invocation>>,
        timing: &str,
    ) -> PyResult<Vec<(Event, Event)>> {
        let timings = detached(py, || {
            let all: Vec<_> = invocations.iter().map(|one| one.get().0.clone()).collect();
            // SAFETY: the manual gives Python's caller the same terms.
            unsafe {
                match (timing, &all[..]) {
                    ("each", _) => self.0.launch_timed_each(&all),
                    ("all", _) => self.0.launch_timed(&all).map(|timing| vec![timing]),
                    (_, [only]) => self.0.launch(only).map(|()| Vec::new()),
                    _ => self.0.launch_all(&all).map(|()| Vec::new()),
                }
            }
        })?;
        let pair =
            |timing: &anyroc::Timing| (Event(timing.start().clone()), Event(timing.end().clone()));
        Ok(timings.iter().map(pair).collect())
    }

    fn describe(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || Ok(self.0.to_string()))
    }
}
