//! Lists each backend's devices in a child process, so that a driver which conflicts with another,
//! aborts or hangs hides no other backend.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, bail};
use anyroc::{DeviceInfo, DeviceKind, Feature};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::selection::SelectionArgs;

const TIME_LIMIT: Duration = Duration::from_secs(60);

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

#[derive(Serialize, Deserialize)]
pub struct Device {
    pub backend: String,
    pub index: usize,
    pub name: String,
    pub target: Option<String>,
    pub kind: String,
    pub driver_version: Option<String>,
    pub pci_address: Option<String>,
    pub uuid: Option<String>,
    pub compute_units: u32,
    pub wave_size: Option<u32>,
    pub total_memory: u64,
    pub max_allocation: u64,
    pub max_group_size: u32,
    pub max_group_memory: u32,
    pub max_code_object_version: Option<u32>,
    pub f16: bool,
    pub f64: bool,
    pub extensions: Vec<String>,
}

impl Device {
    fn new(backend: &str, index: usize, info: DeviceInfo) -> Self {
        Self {
            backend: backend.into(),
            index,
            kind: if info.kind == DeviceKind::Cpu {
                "cpu"
            } else {
                "gpu"
            }
            .into(),
            uuid: info
                .uuid
                .map(|bytes| format!("{:032x}", u128::from_be_bytes(bytes))),
            max_code_object_version: info.max_code_object_version(),
            f16: info.has(Feature::F16),
            f64: info.has(Feature::F64),
            name: info.name,
            target: info.target,
            driver_version: info.driver_version,
            pci_address: info.pci_address,
            compute_units: info.compute_units,
            wave_size: info.wave_size,
            total_memory: info.total_memory,
            max_allocation: info.max_allocation,
            max_group_size: info.max_group_size,
            max_group_memory: info.max_group_memory,
            extensions: info.extensions,
        }
    }
}

impl Survey {
    /// Of the backends that `selection` names, or else of all.
    pub fn take(selection: &SelectionArgs) -> anyhow::Result<Self> {
        // A mistake in the file is one error, not one for each backend.
        selection.read_config()?;
        let mut names = anyroc::backend_names();
        names.retain(|name| selection.backends.is_empty() || selection.backends.contains(name));
        let ask = |name: &String| {
            let one = SelectionArgs {
                backends: vec![name.clone()],
                ..selection.clone()
            };
            ask_child("--probe", &one)
                .unwrap_or_else(|error| Self::absent(name, format!("{error:#}")))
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
        let selector = selection.selector(selection.read_config()?);
        let report = selector.survey()?.pop().context("there is no backend")?;
        let infos = match report.devices {
            Ok(infos) => infos,
            Err(error) => return Ok(Self::absent(&report.name, error.to_string())),
        };
        let mut detail = crate::output::count(infos.len(), "device");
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

pub fn this_program() -> anyhow::Result<Command> {
    Ok(Command::new(
        env::current_exe().context("cannot find this program's own file")?,
    ))
}

/// Runs `anyroc devices` with a hidden `flag`, and reads the line of JSON that it prints.
pub fn ask_child<T: DeserializeOwned>(flag: &str, selection: &SelectionArgs) -> anyhow::Result<T> {
    let (mut reader, writer) = std::io::pipe()?;
    let mut command = this_program()?;
    command.args(["devices", flag]).args(selection.to_flags());
    let mut child = command
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    drop(command);
    let (sender, receiver) = std::sync::mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(reader.read_to_end(&mut bytes).map(|_| bytes))
    });
    let Ok(bytes) = receiver.recv_timeout(TIME_LIMIT) else {
        let _ = child.kill();
        bail!(
            "its driver did not answer within {} s",
            TIME_LIMIT.as_secs()
        );
    };
    let (status, output) = (child.wait()?, String::from_utf8_lossy(&bytes?).into_owned());
    // Drivers print as they please, before and after.
    let answer = output
        .lines()
        .find_map(|line| serde_json::from_str(&line[line.find("{\"")?..]).ok());
    answer.with_context(|| {
        format!("probing it ended with {status}\n{output}")
            .trim_end()
            .to_owned()
    })
}
