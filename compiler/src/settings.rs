//! Which compilers to use, how to run them, and where to cache.

use crate::{Error, ErrorKind};
use etcetera::BaseStrategy;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;
use std::{env, fmt};

/// A kind of compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Provider {
    /// AMD's run-time compiler for HIP C++.
    Hiprtc,
    /// AMD's code object manager, 2.x or 3.x.
    Comgr,
    /// clang, from a ROCm installation or `PATH`.
    Clang,
    /// NVIDIA's run-time compiler.
    Nvrtc,
}

impl Provider {
    pub(crate) const ALL: [Self; 4] = [Self::Hiprtc, Self::Comgr, Self::Clang, Self::Nvrtc];
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Hiprtc => "hiprtc",
            Self::Comgr => "comgr",
            Self::Clang => "clang",
            Self::Nvrtc => "nvrtc",
        })
    }
}

impl FromStr for Provider {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL
            .into_iter()
            .find(|known| known.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            let known = Self::ALL.map(|provider| provider.to_string()).join(", ");
            Error::new(
                ErrorKind::Config,
                format!("unknown compiler {name:?}; expected one of {known}"),
            )
        })
    }
}

/// The settings of a [`Compiler`](crate::Compiler).
///
/// ```
/// use anyroc_compiler::{Compiler, Provider, Settings};
/// use std::time::Duration;
///
/// let settings = Settings::default()
///     .providers([Provider::Clang])
///     .time_limit(Duration::from_secs(60))
///     .without_disk_cache();
/// assert_eq!(Compiler::new(settings).cache_usage()?, None);
/// # Ok::<(), anyroc_compiler::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Settings {
    pub(crate) providers: Vec<Provider>,
    pub(crate) cache_dir: Option<PathBuf>,
    pub(crate) cache_limit: u64,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) in_process: bool,
    pub(crate) keep_temporaries: bool,
    pub(crate) rocm_path: Option<PathBuf>,
    pub(crate) clang: Option<PathBuf>,
    pub(crate) nvrtc: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        let named = env::var_os("ANYROC_CACHE_DIR").filter(|folder| !folder.is_empty());
        let usual = || {
            Some(
                etcetera::choose_base_strategy()
                    .ok()?
                    .cache_dir()
                    .join("anyroc"),
            )
        };
        Self {
            providers: Provider::ALL.into(),
            cache_dir: named.map(PathBuf::from).or_else(usual),
            cache_limit: 1 << 30,
            time_limit: None,
            in_process: false,
            keep_temporaries: false,
            rocm_path: None,
            clang: None,
            nvrtc: None,
        }
    }
}

impl Settings {
    /// The compilers to try, in order. The default is hiprtc, comgr, clang, NVRTC.
    pub fn providers(mut self, providers: impl IntoIterator<Item = Provider>) -> Self {
        self.providers = providers.into_iter().collect();
        self
    }

    /// The cache folder. The default is `ANYROC_CACHE_DIR`, else `anyroc` in the user's cache folder.
    pub fn cache_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache_dir = Some(folder.into());
        self
    }

    /// Caches in memory alone.
    pub fn without_disk_cache(mut self) -> Self {
        self.cache_dir = None;
        self
    }

    /// The most bytes that the cache folder holds. The default is 1 GiB.
    pub fn cache_limit(mut self, bytes: u64) -> Self {
        self.cache_limit = bytes;
        self
    }

    /// Stops a compile that takes longer than this. One that runs in this process cannot be stopped.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// Loads compiler libraries into this process, where one that aborts ends the application.
    pub fn in_process(mut self, in_process: bool) -> Self {
        self.in_process = in_process;
        self
    }

    /// Compiles afresh each time, leaves the temporary folder in place, and names it in the log.
    pub fn keep_temporaries(mut self, keep: bool) -> Self {
        self.keep_temporaries = keep;
        self
    }

    /// Takes libraries from this ROCm installation, and no other.
    pub fn rocm_path(mut self, root: impl Into<PathBuf>) -> Self {
        self.rocm_path = Some(root.into());
        self
    }

    /// Uses this clang, and no other: a path, or a name on `PATH`.
    pub fn clang(mut self, program: impl Into<PathBuf>) -> Self {
        self.clang = Some(program.into());
        self
    }

    /// Uses this NVRTC, and no other: the library, or its folder.
    pub fn nvrtc(mut self, library: impl Into<PathBuf>) -> Self {
        self.nvrtc = Some(library.into());
        self
    }
}
