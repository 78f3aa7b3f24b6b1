//! Queues.

use anyroc::{AnyBuffer, Rows};
use pyo3::prelude::*;

use crate::arguments::Arguments;
use crate::batch::Batch;
use crate::blocking::{detached, wait};
use crate::buffer::{Buffer, Lent, Pinned, as_any};
use crate::event::Event;
use crate::grid::Grid;
use crate::launch::Kernel;
use crate::{printing, raw};

/// The base of `anyroc.Queue`. Its `launch` is in `launch_method.rs`.
#[pyclass(frozen, subclass, module = "anyroc._native")]
pub struct Queue(pub anyroc::Queue);

impl Queue {
    /// A blocking copy cannot be interrupted, so all that it would wait for is waited for first.
    fn wait_for_turn(&self, py: Python<'_>, buffer: &dyn AnyBuffer) -> PyResult<()> {
        match detached(py, || self.0.turn_for(&[buffer]))? {
            Some(event) => wait(py, &event, None).map(drop),
            None => Ok(()),
        }
    }
}

#[pymethods]
impl Queue {
    #[new]
    fn new(handle: &Self) -> Self {
        Self(handle.0.clone())
    }

    fn _start(
        &self,
        py: Python<'_>,
        kernel: &Kernel,
        grid: &Grid,
        args: Arguments,
    ) -> PyResult<()> {
        // SAFETY: the manual gives Python's caller the same terms.
        detached(py, || unsafe {
            self.0.launch(&kernel.kernel, grid.grid, args.borrow())
        })
    }

    fn _replay(&self, py: Python<'_>, batch: &Batch) -> PyResult<()> {
        // SAFETY: as above.
        batch.with(py, |batch| unsafe { self.0.replay(batch) })
    }

    fn _empty(&self, py: Python<'_>, size: usize) -> PyResult<Buffer> {
        // SAFETY: as above.
        detached(py, || unsafe { self.0.uninit(size) }).map(Buffer)
    }

    fn _zeros(&self, py: Python<'_>, size: usize) -> PyResult<Buffer> {
        detached(py, || self.0.zeros(size)).map(Buffer)
    }

    fn _host_zeros(&self, py: Python<'_>, size: usize) -> PyResult<Buffer> {
        detached(py, || self.0.host_zeros(size)).map(Buffer)
    }

    fn _write(&self, to: &Buffer, array: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, from) = (array.py(), Lent::new(array, false)?);
        self.wait_for_turn(py, &to.0)?;
        let from = from.as_ref();
        detached(py, || self.0.write(&to.0, from))
    }

    fn _read(&self, array: &Bound<'_, PyAny>, source: &Buffer) -> PyResult<()> {
        let (py, mut to) = (array.py(), Lent::new(array, true)?);
        self.wait_for_turn(py, &source.0.read_only())?;
        let to = to.as_mut();
        detached(py, || self.0.read(to, &source.0))
    }

    fn _write_pinned(
        &self,
        py: Python<'_>,
        to: &Buffer,
        source: &Pinned,
        offset: usize,
    ) -> PyResult<()> {
        // SAFETY: the manual gives Python's caller the same terms.
        detached(py, || unsafe {
            self.0.write_pinned(&to.0, &source.0, offset)
        })
    }

    fn _read_pinned(
        &self,
        py: Python<'_>,
        to: &Pinned,
        offset: usize,
        source: &Buffer,
    ) -> PyResult<()> {
        // SAFETY: as above.
        detached(py, || unsafe {
            self.0.read_pinned(&to.0, offset, &source.0)
        })
    }

    fn _copy(&self, py: Python<'_>, to: &Buffer, source: &Buffer) -> PyResult<()> {
        let (queue, to, source) = (&self.0, &to.0, &source.0);
        if source.device() == queue.device() {
            return detached(py, || queue.copy(to, source));
        }
        // It may pass through the host, and wait for both devices.
        let (queue, to, source) = (queue.clone(), to.clone(), source.clone());
        crate::blocking::on_thread(py, move || queue.copy(&to, &source))
    }

    /// `rows` is the width, the count, and the pitches of the destination and the source.
    fn _copy_2d(
        &self,
        py: Python<'_>,
        to: &Buffer,
        source: &Buffer,
        rows: [usize; 4],
    ) -> PyResult<()> {
        let [width, count, to_pitch, source_pitch] = rows;
        let rows = Rows::new(width, count).destination_pitch(to_pitch);
        detached(py, || {
            self.0
                .copy_2d(&to.0, &source.0, rows.source_pitch(source_pitch))
        })
    }

    fn _fill(&self, py: Python<'_>, buffer: &Buffer, value: &[u8]) -> PyResult<()> {
        detached(py, || self.0.fill_with(&buffer.0, value))
    }

    fn _event(&self, py: Python<'_>) -> PyResult<Event> {
        detached(py, || self.0.event()).map(Event)
    }

    fn _timestamp(&self, py: Python<'_>) -> PyResult<Event> {
        detached(py, || self.0.timestamp()).map(Event)
    }

    fn _wait_for(&self, py: Python<'_>, event: &Event) -> PyResult<()> {
        let (queue, event) = (self.0.clone(), event.0.clone());
        if event.device().backend() == queue.device().backend() {
            return detached(py, || queue.wait_for(&event));
        }
        // It may wait on the host.
        crate::blocking::on_thread(py, move || queue.wait_for(&event))
    }

    fn _flush(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || self.0.flush())
    }

    /// Waits for its work, and for the uses that conflict with one of `buffers`.
    fn _finish(&self, py: Python<'_>, buffers: Vec<Py<Buffer>>) -> PyResult<()> {
        let end = detached(py, || {
            let turn = self.0.turn_for(&as_any(&buffers))?;
            turn.map_or_else(|| self.0.event(), Ok)
        })?;
        wait(py, &end, None)?;
        detached(py, || {
            self.0.device().release_finished();
            Ok(())
        })
    }

    /// Notes a use of `buffers`, and returns the vendor's handle.
    fn _raw(&self, py: Python<'_>, buffers: Vec<Py<Buffer>>) -> PyResult<u64> {
        // SAFETY: the manual gives Python's caller the same terms.
        detached(py, || unsafe {
            (self.0).with_raw(&as_any(&buffers), |handle| raw::describe(handle).1)
        })
    }

    fn _follow_stream(&self, py: Python<'_>, stream: usize) -> PyResult<()> {
        // SAFETY: another library has just named this stream as its own.
        detached(py, || unsafe {
            self.0.follow_stream(raw::stream(self.0.device(), stream)?)
        })
    }

    fn _precede_stream(
        &self,
        py: Python<'_>,
        stream: usize,
        buffers: Vec<Py<Buffer>>,
    ) -> PyResult<()> {
        // SAFETY: as above.
        detached(py, || unsafe {
            (self.0).precede_stream(raw::stream(self.0.device(), stream)?, &as_any(&buffers))
        })
    }

    fn _end_printing(&self, py: Python<'_>) {
        let end = py.detach(|| self.0.event());
        printing::end_printing(py, end.ok());
    }
}
