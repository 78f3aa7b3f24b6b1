//! Lists each backend's devices in a child process, so that a driver which conflicts with another,
//! aborts or hangs hides no other backend.

mod device;

use std::io::{self, Write};
use std::thread;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

pub use device::Device;

use crate::child::ask_child;
use crate::output::{Output, count, escape, escape_lines};
use crate::selection::SelectionArgs;

#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub backends: Vec<Backend>,
    pub devices: Vec<Device>,
}

#[derive(Serialize, Deserialize)]
pub struct Backend {
    pub name: String,
    pub available: bool,
    pub detail: String,
}

impl Survey {
    /// Of the backends that `selection` names, or else of all.
    pub fn take(selection: &SelectionArgs) -> anyhow::Result<Self> {
        // A mistake in the file is one error, not one for each backend.
        selection.config.read()?;
        let mut names = anyroc::backend_names();
        names.retain(|name| selection.backends.is_empty() || selection.backends.contains(name));
        let ask = |name: &String| {
            let one = SelectionArgs {
                backends: vec![name.clone()],
                ..selection.clone()
            };
            ask_child("--probe", &one)
                .unwrap_or_else(|error| Self::absent(name, crate::output::with_causes(&error)))
        };
        let parts = thread::scope(|scope| {
            let threads: Vec<_> = names
                .iter()
                .map(|name| scope.spawn(move || ask(name)))
                .collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("asking does not panic"))
                .collect::<Vec<_>>()
        });
        let (backends, devices): (Vec<_>, Vec<_>) = parts
            .into_iter()
            .map(|part| (part.backends, part.devices))
            .unzip();
        Ok(Self {
            backends: backends.into_iter().flatten().collect(),
            devices: devices.into_iter().flatten().collect(),
        })
    }

    fn absent(name: &str, detail: String) -> Self {
        Self {
            backends: vec![Backend {
                name: name.into(),
                available: false,
                detail,
            }],
            devices: Vec::new(),
        }
    }

    /// The child's side, for one backend. With `--device`, it keeps the device that this picks.
    pub fn in_this_process(selection: &SelectionArgs) -> anyhow::Result<Self> {
        let selector = selection.selector()?;
        let report = selector.survey()?.pop().context("there is no backend")?;
        let infos = match report.devices {
            Ok(infos) => infos,
            Err(error) => return Ok(Self::absent(&report.name, error.to_string())),
        };
        let mut detail = count(infos.len(), "device");
        let mut devices: Vec<_> = infos
            .into_iter()
            .enumerate()
            .map(|(index, info)| Device::new(&report.name, index, info))
            .collect();
        if selection.device.is_some() {
            let picked = selector
                .open()
                .inspect_err(|error| detail = error.to_string());
            devices.retain(|device| {
                picked
                    .as_ref()
                    .is_ok_and(|picked| picked.index() == device.index)
            });
        }
        Ok(Self {
            backends: vec![Backend {
                name: report.name,
                available: true,
                detail,
            }],
            devices,
        })
    }

    pub fn print(&self, out: &mut Output) -> io::Result<()> {
        for backend in &self.backends {
            let verdict = if backend.available {
                ""
            } else {
                "not available: "
            };
            writeln!(
                out,
                "{}: {verdict}{}",
                backend.name,
                escape_lines(&backend.detail).replace('\n', "\n    ")
            )?;
            for device in self
                .devices
                .iter()
                .filter(|device| device.backend == backend.name)
            {
                writeln!(
                    out,
                    "  {}  {}\n     {}",
                    device.index,
                    escape(&device.name),
                    escape(&device.describe())
                )?;
            }
        }
        Ok(())
    }

    /// An error if something was asked for by name and is not there.
    pub fn check(&self, selection: &SelectionArgs) -> anyhow::Result<()> {
        match (&selection.device, &selection.backends[..]) {
            _ if !self.devices.is_empty() => Ok(()),
            (Some(which), _) if self.backends.iter().any(|backend| backend.available) => {
                bail!("no device matches {which:?}")
            }
            (_, []) => Ok(()),
            (_, names) => bail!("cannot use the backend {}", names.join(" or ")),
        }
    }
}
