//! One file or binary of a library: loaded, passed over, or not asked for yet.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyroc_code_object::Container;
use anyroc_core::{Error, ErrorKind, Result};

use crate::device::Device;
use crate::locks::lock;
use crate::program::{Code, Program};

pub(super) struct Module {
    /// What messages call it.
    pub label: Arc<str>,
    /// The name that invocations know it by.
    pub file: Option<String>,
    pub path: Option<PathBuf>,
    /// The program, or the reason why it does not fit the device. Other errors may be temporary,
    /// so they are not stored.
    verdict: OnceLock<Result<Program>>,
    /// Makes other threads that need this module, and only those, wait for it.
    loading: Mutex<()>,
    kernel_names: OnceLock<HashSet<String>>,
}

pub(super) fn without_xnack(name: &str) -> String {
    name.replace("-xnack-.", ".").replace("-xnack+.", ".")
}

impl Module {
    pub fn new(label: String, path: Option<&Path>) -> Self {
        let file = path.and_then(Path::file_name);
        Self {
            label: label.into(),
            file: file.map(|name| without_xnack(&name.to_string_lossy())),
            path: path.map(Path::to_owned),
            verdict: OnceLock::new(),
            loading: Mutex::default(),
            kernel_names: OnceLock::new(),
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.verdict.get().is_none()
    }

    pub fn misfit(&self) -> Option<&Error> {
        self.verdict.get()?.as_ref().err()
    }

    pub fn pass_over(&self, reason: Error) {
        tracing::debug!(module = %self.label, %reason, "passed over");
        self.verdict.get_or_init(|| Err(reason));
    }

    /// Loads `code` as this module, unless it has a verdict. `publish` gets the program before any
    /// other thread does.
    pub fn load(
        &self,
        device: &Device,
        code: Code<'_>,
        publish: impl FnOnce(&Program),
    ) -> Result<Program> {
        device.context().timelines.check_process()?;
        let _loading = lock(&self.loading);
        if let Some(verdict) = self.verdict.get() {
            return verdict.clone();
        }
        let program = self.noting_misfit(device.load_first([code]))?;
        publish(&program);
        self.verdict.get_or_init(|| Ok(program)).clone()
    }

    /// Whether its file has this kernel for the device, going by the symbol table alone.
    pub fn offers(&self, device: &Device, kernel: &str) -> Result<bool> {
        if let Some(names) = self.kernel_names.get() {
            return Ok(names.contains(kernel));
        }
        let names = self.noting_misfit(self.read_kernel_names(device))?;
        Ok(self.kernel_names.get_or_init(|| names).contains(kernel))
    }

    /// The names that [`offers`](Self::offers) has read.
    pub fn known_kernels(&self) -> impl Iterator<Item = &str> {
        self.kernel_names
            .get()
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    fn read_kernel_names(&self, device: &Device) -> Result<HashSet<String>> {
        let mut names = HashSet::new();
        if let (Some(path), Some((target, max_version))) = (&self.path, device.amd_target()?) {
            let _span = tracing::debug_span!("read symbols", ?path).entered();
            for entry in Container::open(path)?.find(&target, max_version)? {
                names.extend(entry.kernel_symbols()?);
            }
        }
        Ok(names)
    }

    fn noting_misfit<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| {
            if error.kind() == ErrorKind::NoCodeForDevice {
                self.pass_over(error.clone());
            }
        })
    }
}
