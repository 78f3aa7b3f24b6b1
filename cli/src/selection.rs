//! The `--backend`, `--device` and `--config` of the commands that open a device.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use anyroc::{Config, Device, Selector};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Device selection")]
pub struct SelectionArgs {
    /// hip, hsa, opencl or emu; several, with commas, are tried in turn
    #[arg(long = "backend", value_name = "NAME", value_delimiter = ',', value_parser = backend_name)]
    pub backends: Vec<String>,
    /// An index, gpu, cpu, local-rank, or a part of a name or target
    #[arg(long, value_name = "WHICH")]
    pub device: Option<String>,
    /// Read this configuration file in place of the user's
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    pub config: Option<PathBuf>,
}

pub fn backend_name(written: &str) -> Result<String, String> {
    let (name, known) = (written.trim().to_lowercase(), anyroc::backend_names());
    let name = if name == "ocl" { "opencl".into() } else { name };
    if known.contains(&name) {
        Ok(name)
    } else {
        Err(format!(
            "unknown backend {written:?}; expected one of {}",
            known.join(", ")
        ))
    }
}

impl SelectionArgs {
    pub fn read_config(&self) -> anyroc::Result<Config> {
        self.config
            .as_ref()
            .map_or_else(Config::discover, Config::from_file)
    }

    pub fn selector(&self, config: Config) -> Selector {
        let selector = self
            .backends
            .iter()
            .fold(Selector::new().config(config), Selector::backend);
        self.device
            .as_deref()
            .into_iter()
            .fold(selector, Selector::device)
    }

    /// The same selection, for a child process.
    pub fn to_flags(&self) -> Vec<OsString> {
        let backends = self
            .backends
            .iter()
            .map(|name| ("--backend=", name.as_ref()));
        let device = self
            .device
            .iter()
            .map(|which| ("--device=", which.as_ref()));
        let config = self
            .config
            .iter()
            .map(|path| ("--config=", path.as_os_str()));
        backends
            .chain(device)
            .chain(config)
            .map(|(flag, value)| [flag.as_ref(), value].into_iter().collect())
            .collect()
    }
}

/// Tries `load` on each device, and last on the emulator, which it then says on standard error.
pub fn open_or_emulate<T>(
    selector: Selector,
    load: impl Fn(&Device) -> anyroc::Result<T>,
) -> anyroc::Result<T> {
    selector.allow_emulator(true).open_for(|device| {
        let loaded = load(device)?;
        if device.is_last_resort() {
            let _ = writeln!(
                io::stderr(),
                "note: no device here can run this, so it runs on the emulator; `anyroc devices` says why"
            );
        }
        Ok(loaded)
    })
}
