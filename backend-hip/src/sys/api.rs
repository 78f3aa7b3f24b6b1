//! One loaded library, of either platform.

use std::ffi::c_int;

use anyroc_core::{Result, Settings};

use super::common::{SetLimit, Table};
use super::{amd, nvidia};
use crate::quirks::Quirks;

/// The functions that only one platform has.
pub enum Platform {
    Amd(amd::Table, amd::Optional),
    Nvidia(nvidia::Table),
}

/// One loaded library.
pub struct Api {
    pub table: Table,
    pub platform: Platform,
    /// The major and minor version of HIP or of CUDA.
    pub version: (c_int, c_int),
    pub quirks: Quirks,
}

impl Api {
    pub fn load_amd(settings: &Settings) -> Result<Self> {
        let (table, own, optional) = amd::load(settings)?;
        crate::exit_gate::close_at_exit();
        Ok(Self::new(table, Platform::Amd(own, optional)))
    }

    pub fn load_nvidia(settings: &Settings) -> Result<Self> {
        let (table, own) = nvidia::load(settings)?;
        Ok(Self::new(table, Platform::Nvidia(own)))
    }

    fn new(table: Table, platform: Platform) -> Self {
        let mut number = 0;
        // SAFETY: it writes one integer, and works without a device.
        unsafe { (table.hipRuntimeGetVersion)(&mut number) };
        let version = match platform {
            Platform::Amd(..) => (number / 10_000_000, number / 100_000 % 100),
            Platform::Nvidia(_) => (number / 1000, number / 10 % 100),
        };
        let quirks = match platform {
            Platform::Amd(..) => Quirks::of_hip(version),
            Platform::Nvidia(_) => Quirks::default(),
        };
        Self {
            table,
            platform,
            version,
            quirks,
        }
    }

    #[inline]
    pub fn is_amd(&self) -> bool {
        matches!(self.platform, Platform::Amd(..))
    }

    pub fn set_limit(&self) -> Option<SetLimit> {
        match &self.platform {
            Platform::Amd(_, optional) => optional.hipDeviceSetLimit,
            Platform::Nvidia(cuda) => Some(cuda.cuCtxSetLimit),
        }
    }
}
