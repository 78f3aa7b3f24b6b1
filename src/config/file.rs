//! Reading a configuration, and what it asks of each part.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyroc_core::{DeviceInfo, Error, ErrorKind, Result, Settings};
use anyroc_support::amdgpu;
use etcetera::BaseStrategy as _;

use super::choice::DeviceChoice;
use super::environment::variable;
use super::keys::Keys;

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

impl Config {
    /// Reads TOML text. An unknown key is an error that lists the known ones.
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config) if the text is not TOML, or has an unknown key or a bad
    /// value.
    pub fn from_toml(text: &str) -> Result<Self> {
        let keys = toml::from_str(text).map_err(|error| {
            // Text from a web page brings these, and the parser's message cannot show them.
            let hint = if text.contains('\u{a0}') {
                "; note that the text has no-break spaces, which TOML does not take for spaces"
            } else {
                ""
            };
            Error::new(
                ErrorKind::Config,
                format!("{}{hint}", error.to_string().trim_end()),
            )
            .with_source(error)
        })?;
        let mut config = Self { keys };
        config
            .keys
            .paths()
            .try_for_each(|(key, path)| check_path(key, path))?;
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
        if let Some(lanes) = config.keys.wave_size {
            wave_size_from("wave_size", &lanes.to_string())?;
        }
        config.compiler_settings().map(|_| config)
    }

    /// Reads a file in UTF-8, or in UTF-16 with a byte order mark. Relative paths in it count from its folder.
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config) if the file cannot be read, and in the cases of
    /// [`from_toml`](Self::from_toml).
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let read = std::path::absolute(path).and_then(|whole| Ok((std::fs::read(&whole)?, whole)));
        let parsed = read
            .map_err(|cause| Error::new(ErrorKind::Config, cause.to_string()).with_source(cause))
            .and_then(|(bytes, whole)| {
                let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
                Ok(Self::from_toml(&text)?.anchored_at(whole.parent().unwrap_or(&whole)))
            });
        parsed.map_err(|error| error.context(format_args!("cannot use the configuration {path:?}")))
    }

    /// Reads the file that `ANYROC_CONFIG` names, or else `anyroc/config.toml` in the user's
    /// configuration folder, if there is one. The working directory is never searched.
    ///
    /// # Errors
    /// Those of [`from_file`](Self::from_file). A missing file is an error only if `ANYROC_CONFIG` names
    /// it.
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

    /// Takes each key that it leaves unset from `defaults`, so that an application can have
    /// settings of its own beneath its user's.
    ///
    /// ```
    /// use anyroc::{Config, Selector};
    ///
    /// let ours = Config::from_toml("allow_emulator = true\npool.limit_mib = 64")?;
    /// let device = Selector::new().config(Config::discover()?.or(ours)).open()?;
    /// # Ok::<(), anyroc::Error>(())
    /// ```
    #[must_use]
    pub fn or(self, defaults: Self) -> Self {
        Self {
            keys: self.keys.or(defaults.keys),
        }
    }

    fn anchored_at(mut self, folder: &Path) -> Self {
        for (key, path) in self.keys.paths() {
            // A bare name for clang is looked up on PATH.
            if key == "compiler.clang" && path.components().count() == 1 {
                continue;
            }
            *path = match (path.strip_prefix("~"), env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => folder.join(&*path),
            };
        }
        self
    }

    fn effective_rocm_path(&self) -> Option<PathBuf> {
        self.keys
            .rocm_path
            .clone()
            .filter(|_| variable("ROCM_PATH").is_none())
    }

    pub(crate) fn backend_settings(&self, backend: &str) -> Settings {
        let keys = &self.keys;
        let mut settings = Settings::default();
        settings.rocm_path = self.effective_rocm_path();
        settings.library = match backend {
            "hip" => keys.hip.library.clone(),
            "hsa" => keys.hsa.library.clone(),
            _ => None,
        };
        settings.stack_size = keys.stack_size.unwrap_or(settings.stack_size);
        settings.graphs = keys.hip.graphs.unwrap_or(settings.graphs);
        settings.queue_size = keys.hsa.queue_size;
        settings.emulated_target = keys.emu.target.clone();
        if let Some(DeviceChoice::Name(part)) = &keys.device {
            settings.device_name = Some(part.clone());
        }
        settings.instruction_limit = keys.emu.instruction_limit;
        settings.check = keys.emu.check == Some(true);
        settings
    }

    /// Applies `ANYROC_WAVE_SIZE`, which comes before the file.
    pub(crate) fn with_wave_size_of_environment(mut self) -> Result<Self> {
        const NAME: &str = "ANYROC_WAVE_SIZE";
        if let Some(text) = variable(NAME) {
            self.keys.wave_size = Some(wave_size_from(NAME, &text)?);
        }
        Ok(self)
    }

    /// A backend's description of a device, with the configured wave size if the device runs that.
    pub(crate) fn describe(&self, mut info: DeviceInfo) -> DeviceInfo {
        let family = || {
            let target = info.max_code_object_version().and(info.target.as_deref())?;
            amdgpu::family_of(target)
        };
        let is_offered =
            |lanes: &u32| family().is_some_and(|family| family.wave_sizes.contains(lanes));
        info.wave_size = self.keys.wave_size.filter(is_offered).or(info.wave_size);
        info
    }

    /// The description of a checked device, with the limits that hold on the other backends too.
    pub(crate) fn narrow(&self, mut info: DeviceInfo) -> DeviceInfo {
        if self.keys.emu.check_portability != Some(false) {
            // What AMD's OpenCL asks of a sub-buffer, and what HIP allows in y and z.
            info.sub_range_alignment = 256;
            (info.max_groups[1..].iter_mut()).for_each(|most| *most = 65_535.min(*most));
        }
        info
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
        if let Some(root) = self.effective_rocm_path() {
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

fn wave_size_from(name: &str, text: &str) -> Result<u32> {
    match text.trim().parse() {
        Ok(lanes @ (32 | 64)) => Ok(lanes),
        _ => Err(Error::new(
            ErrorKind::Config,
            format!("{name} should be 32 or 64, but is {text:?}"),
        )),
    }
}

/// Refuses what is left of a path whose backslashes were escapes, or whose bytes were not UTF-8.
fn check_path(key: &str, path: &Path) -> Result<()> {
    let text = path.to_string_lossy();
    let cure = if text.contains(char::is_control) {
        "has a control character: write a path with backslashes in single quotes"
    } else if text.contains(char::REPLACEMENT_CHARACTER) {
        "is not UTF-8: save the file as UTF-8"
    } else if text.is_empty() {
        "is empty: leave the key out for its default"
    } else {
        return Ok(());
    };
    Err(Error::new(
        ErrorKind::Config,
        format!("{key} = {text:?} {cure}"),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<Config> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Config::from_file(&file)
    }

    #[test]
    fn a_file_from_windows_reads_as_a_clean_one() {
        let text = "\u{feff}# größe\r\nbackend = 'HSA'\r\ndevice = 1\r\n";
        let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
        let ansi = b"# gr\xf6\xdfe\r\nbackend = 'HSA'\r\ndevice = 1".to_vec();
        for bytes in [
            text.into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
            ansi,
        ] {
            let keys = read(&bytes).unwrap().keys;
            assert_eq!(keys.backend.unwrap().as_slice(), ["HSA"]);
            assert_eq!(keys.device, Some(DeviceChoice::Index(1)));
        }
    }

    #[test]
    fn a_path_that_was_mangled_is_refused_with_the_cure() {
        for (bytes, cure) in [
            (&b"cache.dir = '/gr\xf6\xdfe'"[..], "save the file as UTF-8"),
            (br#"rocm_path = "C:\temp\rocm""#, "single quotes"),
            (b"hip.library = ''", "leave the key out"),
        ] {
            let message = read(bytes).unwrap_err().to_string();
            assert!(message.contains(cure), "{message}");
        }
    }

    #[test]
    fn defaults_fill_only_the_keys_that_are_unset() {
        let [users, ours] = [
            "device = 1\ncache.limit_mib = 5",
            "device = 2\nstack_size = 64\ncache = { limit_mib = 9, enabled = false }",
        ]
        .map(|text| Config::from_toml(text).unwrap());
        let keys = users.or(ours).keys;
        assert_eq!(
            (keys.device, keys.stack_size),
            (Some(DeviceChoice::Index(1)), Some(64))
        );
        assert_eq!(
            (keys.cache.limit_mib, keys.cache.enabled),
            (Some(5), Some(false))
        );
    }

    #[test]
    fn mistakes_are_named_with_what_was_expected() {
        for (text, expected) in [
            ("backnd = 'hip'", "`backend`, `device`"),
            ("[pool]\nlimit = 3", "`limit_mib`"),
            ("device = -1", "local-rank"),
            ("backend = 3", "a list"),
            ("backend =\u{a0}'hip'", "no-break spaces"),
            ("wave_size = 16", "32 or 64"),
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
