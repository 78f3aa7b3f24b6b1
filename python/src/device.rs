//! Choosing and opening devices.

use std::path::PathBuf;

use anyroc::{Config, DeviceInfo, DeviceKind, Feature, Language, Ownership, Result};
use pyo3::prelude::*;

use crate::batch::Batch;
use crate::blocking::{detached, on_thread};
use crate::buffer::{Buffer, Lent, Pinned};
use crate::errors::{Fields, Raise, exception, fields, invalid_argument};
use crate::program::{Code, LANGUAGES, Program};
use crate::queue::Queue;
use crate::{printing, raw};

fn features() -> impl Iterator<Item = (&'static str, Feature)> {
    let language = |(name, language): (_, Language)| (name, Feature::Language(language));
    [
        ("gpu", Feature::Kind(DeviceKind::Gpu)),
        ("cpu", Feature::Kind(DeviceKind::Cpu)),
        ("f16", Feature::F16),
        ("f64", Feature::F64),
        ("code-objects", Feature::CodeObjects),
        ("hip-interop", Feature::HipInterop),
        ("opencl-interop", Feature::OpenClInterop),
    ]
    .into_iter()
    .chain(LANGUAGES.map(language))
}

/// Finds the `what`, such as "language", that has this name.
pub fn by_name<T>(
    what: &str,
    name: &str,
    table: impl IntoIterator<Item = (&'static str, T)>,
) -> Result<T> {
    let (names, values): (Vec<_>, Vec<_>) = table.into_iter().unzip();
    let index = names.iter().position(|&known| known == name);
    let unknown = || invalid_argument(format!("expected a {what} of {names:?}, but got {name:?}"));
    (index.and_then(|index| values.into_iter().nth(index))).ok_or_else(unknown)
}

fn describe<'py>(py: Python<'py>, info: &DeviceInfo) -> PyResult<Fields<'py>> {
    let present = features().filter(|feature| info.has(feature.1));
    let hex = |bytes: [u8; 16]| format!("{:032x}", u128::from_be_bytes(bytes));
    fields!(
        py,
        info,
        [
            name,
            target,
            pci_address,
            driver_version,
            compute_units,
            wave_size,
            total_memory,
            max_allocation,
            max_group_size,
            max_group_dims,
            max_groups,
            max_group_memory,
            sub_range_alignment,
            shares_host_memory,
            extensions
        ],
        kind = if info.kind == DeviceKind::Cpu {
            "cpu"
        } else {
            "gpu"
        },
        uuid = info.uuid.map(hex),
        features = present.map(|feature| feature.0).collect::<Vec<_>>(),
    )
}

#[pyclass(frozen, module = "anyroc._native")]
pub struct Selector(anyroc::Selector);

#[pymethods]
impl Selector {
    #[new]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        py: Python<'_>,
        backends: Vec<String>,
        device: Option<String>,
        require: Vec<String>,
        allow_emulator: bool,
        check: Option<bool>,
        config_file: Option<PathBuf>,
        config_text: Option<&str>,
    ) -> PyResult<Self> {
        printing::start(py);
        let mut selector = anyroc::Selector::new().allow_emulator(allow_emulator);
        selector = (backends.into_iter()).fold(selector, anyroc::Selector::backend);
        selector = device.into_iter().fold(selector, anyroc::Selector::device);
        selector = check.into_iter().fold(selector, anyroc::Selector::check);
        selector = (config_file.into_iter()).fold(selector, anyroc::Selector::config_file);
        if let Some(text) = config_text {
            selector = selector.config(Config::from_toml(text).raise(py)?);
        }
        for name in require {
            selector = selector.require(by_name("feature", &name, features()).raise(py)?);
        }
        Ok(Self(selector))
    }

    fn open(&self, py: Python<'_>) -> PyResult<Device> {
        detached(py, || self.0.open().map(Device))
    }

    fn open_all(&self, py: Python<'_>) -> PyResult<Vec<Device>> {
        let devices = detached(py, || self.0.open_all())?;
        Ok(devices.into_iter().map(Device).collect())
    }

    fn open_for(&self, py: Python<'_>, code: Vec<Code>) -> PyResult<(Device, Program)> {
        let load = |device: &anyroc::Device| device.load_first(code.iter().map(Code::borrow));
        let program = detached(py, || self.0.open_for(load))?;
        Ok((Device(program.device().clone()), Program(program)))
    }

    fn survey<'py>(&self, py: Python<'py>) -> PyResult<Vec<Fields<'py>>> {
        let report = |report: anyroc::BackendReport| {
            let devices = report.devices.iter().flatten();
            let error = report.devices.as_ref().err();
            fields!(
                py,
                report,
                [name],
                devices = (devices.map(|info| describe(py, info))).collect::<PyResult<Vec<_>>>()?,
                error = error.map(|error| exception(py, error)).transpose()?,
            )
        };
        let reports = detached(py, || self.0.survey())?;
        reports.into_iter().map(report).collect()
    }
}

#[pyclass(frozen, module = "anyroc._native")]
pub struct Device(pub anyroc::Device);

#[pymethods]
impl Device {
    fn info<'py>(&self, py: Python<'py>) -> PyResult<Fields<'py>> {
        describe(py, self.0.info())
    }

    /// Its backend and index, and whether it is the last resort and is checked.
    fn identity(&self) -> (&str, usize, bool, bool) {
        let Self(device) = self;
        let (is_last_resort, is_checked) = (device.is_last_resort(), device.is_checked());
        (device.backend(), device.index(), is_last_resort, is_checked)
    }

    fn raw(&self) -> Option<(&'static str, u64)> {
        // SAFETY: the manual gives Python's caller the same terms.
        unsafe { self.0.raw() }.map(raw::describe)
    }

    fn free_memory(&self, py: Python<'_>) -> PyResult<Option<u64>> {
        detached(py, || self.0.free_memory())
    }

    fn pool_stats<'py>(&self, py: Python<'py>) -> PyResult<Fields<'py>> {
        let stats = self.0.pool_stats();
        fields!(
            py,
            stats,
            [
                used_bytes,
                peak_used_bytes,
                cached_bytes,
                limit_bytes,
                hits,
                misses
            ]
        )
    }

    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        let device = self.0.clone();
        on_thread(py, move || device.finish())
    }

    fn trim_pool(&self, py: Python<'_>) -> PyResult<()> {
        let device = self.0.clone();
        on_thread(py, move || device.trim_pool())
    }

    fn queue(&self, py: Python<'_>, is_ordered: bool) -> PyResult<Queue> {
        let make = || match is_ordered {
            true => self.0.queue(),
            // SAFETY: the manual gives Python's caller the same terms.
            false => unsafe { self.0.unordered_queue() },
        };
        detached(py, make).map(Queue)
    }

    fn queue_from_raw(&self, py: Python<'_>, handle: usize) -> PyResult<Queue> {
        // SAFETY: as above.
        let wrap = || unsafe {
            (self.0).queue_from_raw(raw::stream(&self.0, handle)?, Ownership::Borrowed)
        };
        detached(py, wrap).map(Queue)
    }

    fn buffer_from_raw(
        &self,
        py: Python<'_>,
        handle: u64,
        size: usize,
        owner: Py<PyAny>,
    ) -> PyResult<Buffer> {
        // SAFETY: as above.
        let wrap =
            || unsafe { (self.0).buffer_of_owner(raw::memory(&self.0, handle), size, owner) };
        detached(py, wrap).map(Buffer)
    }

    fn lend(&self, py: Python<'_>, array: &Bound<'_, PyAny>, may_write: bool) -> PyResult<Buffer> {
        let lent = Lent::new(array, may_write)?;
        let lend = || match may_write {
            true => Ok(Buffer((*self.0.lend_mut(lent)?).clone())),
            false => Ok(Buffer((*self.0.lend(lent)?).clone())),
        };
        detached(py, lend)
    }

    fn pinned(&self, py: Python<'_>, size: usize) -> PyResult<Pinned> {
        detached(py, || self.0.pinned(size).map(Pinned))
    }

    fn batch(&self, is_graph: bool) -> Batch {
        let make = [anyroc::Device::batch, anyroc::Device::graph][usize::from(is_graph)];
        Batch::new(make(&self.0))
    }

    fn load(&self, py: Python<'_>, code: Vec<Code>, run_init: bool) -> PyResult<Program> {
        let device = self.0.clone();
        let load = move || match (code.iter().map(Code::borrow), run_init) {
            (code, false) => device.load_first(code),
            // SAFETY: the manual gives Python's caller the same terms.
            (code, true) => unsafe { device.load_with_init(code) },
        };
        on_thread(py, load).map(Program)
    }
}
