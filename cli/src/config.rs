//! The `--config` of every command that reads the configuration.

use std::path::PathBuf;

use anyroc::Config;

#[derive(Clone, clap::Args)]
pub struct ConfigArg {
    /// The configuration file [default: ANYROC_CONFIG, else anyroc/config.toml in the user's configuration folder]
    #[arg(long = "config", value_name = "FILE", global = true, value_hint = clap::ValueHint::FilePath)]
    pub config_file: Option<PathBuf>,
}

impl ConfigArg {
    pub fn read(&self) -> anyroc::Result<Config> {
        self.config_file
            .as_ref()
            .map_or_else(Config::discover, Config::from_file)
    }
}
