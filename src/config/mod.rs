//! The configuration file, and the environment above it.

mod choice;
mod keys;

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use choice::DeviceChoice;
pub(crate) use choice::local_rank;
use etcetera::BaseStrategy as _;
use keys::Keys;
pub(crate) use keys::{LibraryKeys, TransferKeys};

use crate::backend::Settings;
use crate::{Error, ErrorKind, Result};

/// The contents of a configuration file; `docs/configuration.md` lists the keys. Environment
/// variables and a [`Selector`](crate::Selector)'s own choices take precedence over it.
///
/// ```
/// let config = anyroc::Config::from_toml("backend = ['hsa', 'opencl']\ndevice = 'gpu'")?;
/// let selector = anyroc::Selector::new().config(config);
/// # Ok::<(), anyroc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub(crate) keys: Keys,
}

/// An environment variable that is set to something.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(|value| value.to_string_lossy().into_owned())
}

/// An environment variable that turns something on or off.
pub(crate) fn switch(name: &str) -> Result<Option<bool>> {
    let parse = |value: String| match value.trim().to_ascii_lowercase().as_str() {
        "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => Err(Error::new(
            ErrorKind::Config,
            format!("{name} should be 1, 0, true or false, but is {value:?}"),
        )),
    };
    variable(name).map(parse).transpose()
}

impl Config {
    /// Reads TOML text. An unknown key is an error that lists the known ones.
    pub fn from_toml(text: &str) -> Result<Self> {
        let keys = toml::from_str(text)
            .map_err(|error| Error::new(ErrorKind::Config, error.to_string().trim_end()))?;
        let config = Self { keys };
        if let Some(size) = config
            .keys
            .hsa
            .queue_size
            .filter(|size| !size.is_power_of_two())
        {
            return Err(Error::new(
                ErrorKind::Config,
                format!("hsa.queue_size should be a power of two, but is {size}"),
            ));
        }
        config.compiler_settings().map(|_| config)
    }

    /// Reads a file. Relative paths in it count from its folder.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let read = std::path::absolute(path)
            .and_then(|whole| Ok((std::fs::read_to_string(&whole)?, whole)));
        let parsed = read
            .map_err(|cause| Error::new(ErrorKind::Config, cause.to_string()))
            .and_then(|(text, whole)| {
                Ok(Self::from_toml(&text)?.anchored_at(whole.parent().unwrap_or(&whole)))
            });
        parsed.map_err(|error| error.context(format_args!("cannot use the configuration {path:?}")))
    }

    /// Reads the file that `ANYROC_CONFIG` names, or else `anyroc/config.toml` in the user's
    /// configuration folder, if there is one. The working directory is never searched.
    pub fn discover() -> Result<Self> {
        let named = env::var_os("ANYROC_CONFIG")
            .filter(|path| !path.is_empty())
            .map(PathBuf::from);
        let users = || {
            Some(
                etcetera::choose_base_strategy()
                    .ok()?
                    .config_dir()
                    .join("anyroc/config.toml"),
            )
        };
        let path = named.or_else(|| users().filter(|path| path.is_absolute() && path.exists()));
        path.map_or_else(|| Ok(Self::default()), Self::from_file)
    }

    fn anchored_at(mut self, folder: &Path) -> Self {
        let Keys {
            rocm_path,
            hip,
            hsa,
            compiler,
            cache,
            ..
        } = &mut self.keys;
        // A bare name for clang is looked up on PATH.
        let clang = compiler
            .clang
            .as_mut()
            .filter(|path| path.components().count() > 1);
        let others = [
            rocm_path,
            &mut hip.library,
            &mut hsa.library,
            &mut compiler.nvrtc,
            &mut cache.dir,
        ];
        for path in others.into_iter().flatten().chain(clang) {
            *path = match (path.strip_prefix("~"), env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => folder.join(&*path),
            };
        }
        self
    }

    fn rocm_path(&self) -> Option<PathBuf> {
        self.keys
            .rocm_path
            .clone()
            .filter(|_| variable("ROCM_PATH").is_none())
    }

    pub(crate) fn backend_settings(&self, backend: &str) -> Settings {
        let keys = &self.keys;
        let mut settings = Settings::default();
        settings.rocm_path = self.rocm_path();
        settings.library = match backend {
            "hip" => keys.hip.library.clone(),
            "hsa" => keys.hsa.library.clone(),
            _ => None,
        };
        settings.stack_size = keys.stack_size.unwrap_or(settings.stack_size);
        settings.queue_size = keys.hsa.queue_size;
        settings.emulated_target = keys.emu.target.clone();
        settings.instruction_limit = keys.emu.instruction_limit;
        settings
    }

    /// Has the emulator play `processor`, unless the configuration names one.
    #[doc(hidden)]
    #[must_use]
    pub fn or_emulating(mut self, processor: &str) -> Self {
        self.keys.emu.target.get_or_insert_with(|| processor.into());
        self
    }

    /// What it asks of the compiler.
    #[doc(hidden)]
    pub fn compiler_settings(&self) -> Result<anyroc_compiler::Settings> {
        let (keys, cache) = (&self.keys.compiler, &self.keys.cache);
        let mut settings = anyroc_compiler::Settings::default()
            .in_process(keys.in_process.unwrap_or(false))
            .keep_temporaries(keys.keep_temporaries.unwrap_or(false));
        if let Some(names) = &keys.providers {
            settings = settings.providers(
                names
                    .as_slice()
                    .iter()
                    .map(|name| name.parse())
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        if let Some(seconds) = keys.time_limit_seconds {
            settings = settings.time_limit(Duration::from_secs(seconds.get().into()));
        }
        if let Some(root) = self.rocm_path() {
            settings = settings.rocm_path(root);
        }
        if let Some(clang) = &keys.clang {
            settings = settings.clang(clang);
        }
        if let Some(nvrtc) = &keys.nvrtc {
            settings = settings.nvrtc(nvrtc);
        }
        if let Some(mib) = cache.limit_mib {
            settings = settings.cache_limit(mib.saturating_mul(1 << 20));
        }
        Ok(match &cache.dir {
            _ if variable("ANYROC_CACHE_DIR").is_some() => settings,
            _ if cache.enabled == Some(false) => settings.without_disk_cache(),
            Some(folder) => settings.cache_dir(folder),
            None => settings,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_from_windows_reads_as_a_clean_one() {
        let config =
            Config::from_toml("\u{feff}# größe\r\nbackend = 'HSA'\r\ndevice = 1\r\n").unwrap();
        assert_eq!(config.keys.backend.unwrap().as_slice(), ["HSA"]);
        assert_eq!(config.keys.device, Some(DeviceChoice::Index(1)));
    }

    #[test]
    fn mistakes_are_named_with_what_was_expected() {
        for (text, expected) in [
            ("backnd = 'hip'", "`backend`, `device`"),
            ("[pool]\nlimit = 3", "`limit_mib`"),
            ("device = -1", "local-rank"),
            ("backend = 3", "a list"),
            ("hsa.queue_size = 100", "power of two"),
            ("compiler.providers = ['gcc']", "hiprtc, comgr"),
        ] {
            let error = Config::from_toml(text).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Config);
            assert!(error.to_string().contains(expected), "{text}: {error}");
        }
    }

    #[cfg(unix)]
    #[test]
    fn relative_paths_count_from_the_file() {
        let text =
            "hip.library = 'lib/hip.so'\nhsa.library = '/abs/hsa.so'\ncompiler.clang = 'clang-19'";
        let keys = Config::from_toml(text)
            .unwrap()
            .anchored_at(Path::new("/etc/my app"))
            .keys;
        assert_eq!(keys.hip.library, Some("/etc/my app/lib/hip.so".into()));
        assert_eq!(keys.hsa.library, Some("/abs/hsa.so".into()));
        assert_eq!(keys.compiler.clang, Some("clang-19".into()));
    }
}
