//! The keys of the configuration file.

use std::num::NonZero;
use std::path::PathBuf;

use serde::Deserialize;

use super::DeviceChoice;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Keys {
    pub backend: Option<Names>,
    #[serde(deserialize_with = "device_choice")]
    pub device: Option<DeviceChoice>,
    pub allow_emulator: Option<bool>,
    pub rocm_path: Option<PathBuf>,
    pub stack_size: Option<u32>,
    pub hip: HipKeys,
    pub hsa: HsaKeys,
    pub emu: EmuKeys,
    pub compiler: CompilerKeys,
    pub cache: CacheKeys,
    pub pool: PoolKeys,
    pub transfer: TransferKeys,
    pub library: LibraryKeys,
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
    )*};
}

tables! {
    HipKeys {
        library: PathBuf,
    }
    HsaKeys {
        library: PathBuf,
        queue_size: u32,
    }
    EmuKeys {
        target: String,
        instruction_limit: u64,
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
