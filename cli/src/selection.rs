//! The `--backend`, `--device` and `--config` of the commands that open a device.

use std::ffi::OsString;

use anyroc::Selector;

use crate::config::ConfigArg;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Device selection")]
pub struct SelectionArgs {
    /// Use only this backend: hip, hsa, opencl or emu; repeat it, or separate with commas
    #[arg(long = "backend", value_name = "NAME", value_delimiter = ',', value_parser = anyroc::backend_name)]
    pub backends: Vec<String>,
    /// Use only this device: an index, gpu, cpu, local-rank, or a part of a name or target, which emu then plays
    #[arg(long, value_name = "WHICH")]
    pub device: Option<String>,
    #[command(flatten)]
    pub config: ConfigArg,
}

impl SelectionArgs {
    pub fn selector(&self) -> anyroc::Result<Selector> {
        let selector = Selector::new().config(self.config.read()?);
        let selector = self.backends.iter().fold(selector, Selector::backend);
        Ok(self
            .device
            .as_deref()
            .into_iter()
            .fold(selector, Selector::device))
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
            .config_file
            .iter()
            .map(|path| ("--config=", path.as_os_str()));
        backends
            .chain(device)
            .chain(config)
            .map(|(flag, value)| [flag.as_ref(), value].into_iter().collect())
            .collect()
    }
}
