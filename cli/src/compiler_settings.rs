//! The `--config` of the commands that compile without a device.

use std::path::PathBuf;

use anyroc::Config;
use anyroc_compiler::Settings;

#[derive(clap::Args)]
pub struct ConfigArg {
    /// The configuration file [default: ANYROC_CONFIG, else anyroc/config.toml in the user's configuration folder]
    #[arg(long, value_name = "FILE", global = true, value_hint = clap::ValueHint::FilePath)]
    config: Option<PathBuf>,
}

impl ConfigArg {
    pub fn settings(&self) -> anyroc::Result<Settings> {
        self.config
            .as_ref()
            .map_or_else(Config::discover, Config::from_file)?
            .compiler_settings()
    }
}
