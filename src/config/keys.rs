//! The keys of the configuration file.

use std::num::NonZero;
use std::path::PathBuf;

use anyroc_core::Result;
use serde::Deserialize;

use super::choice::DeviceChoice;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Keys {
    pub backend: Option<Names>,
    #[serde(deserialize_with = "device_choice")]
    pub device: Option<DeviceChoice>,
    pub allow_emulator: Option<bool>,
    pub rocm_path: Option<PathBuf>,
    pub stack_size: Option<u32>,
    pub wave_size: Option<u32>,
    pub hip: HipKeys,
    pub hsa: HsaKeys,
    pub emu: EmuKeys,
    pub compiler: CompilerKeys,
    pub cache: CacheKeys,
    pub pool: PoolKeys,
    pub transfer: TransferKeys,
    pub library: LibraryKeys,
}

impl Keys {
    pub fn or(self, defaults: Self) -> Self {
        Self {
            backend: self.backend.or(defaults.backend),
            device: self.device.or(defaults.device),
            allow_emulator: self.allow_emulator.or(defaults.allow_emulator),
            rocm_path: self.rocm_path.or(defaults.rocm_path),
            stack_size: self.stack_size.or(defaults.stack_size),
            wave_size: self.wave_size.or(defaults.wave_size),
            hip: self.hip.or(defaults.hip),
            hsa: self.hsa.or(defaults.hsa),
            emu: self.emu.or(defaults.emu),
            compiler: self.compiler.or(defaults.compiler),
            cache: self.cache.or(defaults.cache),
            pool: self.pool.or(defaults.pool),
            transfer: self.transfer.or(defaults.transfer),
            library: self.library.or(defaults.library),
        }
    }

    /// Every path that is set, with its key.
    pub fn paths(&mut self) -> impl Iterator<Item = (&'static str, &mut PathBuf)> {
        let all = [
            ("rocm_path", &mut self.rocm_path),
            ("hip.library", &mut self.hip.library),
            ("hsa.library", &mut self.hsa.library),
            ("compiler.clang", &mut self.compiler.clang),
            ("compiler.nvrtc", &mut self.compiler.nvrtc),
            ("cache.dir", &mut self.cache.dir),
        ];
        all.into_iter()
            .filter_map(|(key, path)| Some((key, path.as_mut()?)))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a name in quotes, or a list of them")]
pub(crate) enum Names {
    One(String),
    Many(Vec<String>),
}

impl Names {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}

fn device_choice<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<DeviceChoice>, D::Error> {
    #[derive(Deserialize)]
    #[serde(
        untagged,
        expecting = "expected an index from 0, \"gpu\", \"cpu\", \"local-rank\" or a part of a name"
    )]
    enum Written {
        Index(usize),
        Text(String),
    }
    Ok(Some(match Written::deserialize(deserializer)? {
        Written::Index(index) => index.into(),
        Written::Text(text) => text.as_str().into(),
    }))
}

macro_rules! tables {
    ($($table:ident { $($key:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(deny_unknown_fields, default, expecting = "a table")]
        pub(crate) struct $table {
            $(pub $key: Option<$type>,)*
        }

        impl $table {
            fn or(self, defaults: Self) -> Self {
                Self { $($key: self.$key.or(defaults.$key),)* }
            }
        }
    )*};
}

tables! {
    HipKeys {
        library: PathBuf,
        graphs: bool,
    }
    HsaKeys {
        library: PathBuf,
        queue_size: u32,
    }
    EmuKeys {
        target: String,
        instruction_limit: u64,
        check: bool,
        check_portability: bool,
    }
    CompilerKeys {
        providers: Names,
        time_limit_seconds: NonZero<u32>,
        in_process: bool,
        keep_temporaries: bool,
        clang: PathBuf,
        nvrtc: PathBuf,
    }
    CacheKeys {
        enabled: bool,
        dir: PathBuf,
        limit_mib: u64,
    }
    LibraryKeys {
        debug: bool,
        dry_run: bool,
    }
    PoolKeys {
        limit_mib: u64,
    }
    TransferKeys {
        threads: u8,
        block_kib: NonZero<u32>,
        threshold_kib: u32,
    }
}
