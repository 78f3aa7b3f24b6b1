//! Whether ROCm can reach the kernel's GPU driver. ROCm's own answer when it cannot, "out of
//! resources", would mislead.

use std::fs::{self, File};
use std::io::ErrorKind as IoKind;
use std::path::Path;

use anyroc_core::{Error, ErrorKind};

/// The state of the device file through which ROCm talks to the driver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum KernelDriver {
    /// `/dev/kfd` opens, or this system has no such file to check.
    Reachable,
    Forbidden,
    Missing,
    /// The Windows Subsystem for Linux reaches the GPU through `/dev/dxg`, and has no `/dev/kfd`.
    Wsl {
        has_dxg: bool,
    },
}

impl KernelDriver {
    pub(crate) fn find() -> Self {
        let kfd = File::options().read(true).write(true).open("/dev/kfd");
        let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        Self::from_signs(
            kfd.err().map(|error| error.kind()),
            Path::new("/dev/dxg").exists(),
            &kernel,
        )
    }

    fn from_signs(kfd_error: Option<IoKind>, has_dxg: bool, kernel: &str) -> Self {
        let is_wsl = has_dxg || kernel.to_lowercase().contains("microsoft");
        match kfd_error {
            Some(IoKind::PermissionDenied) => Self::Forbidden,
            Some(IoKind::NotFound) if is_wsl => Self::Wsl { has_dxg },
            Some(IoKind::NotFound) if cfg!(target_os = "linux") => Self::Missing,
            _ => Self::Reachable,
        }
    }

    /// Whether ROCm gets far enough to look for a GPU.
    pub(crate) fn may_have_gpu(self) -> bool {
        matches!(self, Self::Reachable | Self::Wsl { has_dxg: true })
    }

    /// The error for a ROCm library, called `title`, that loads but offers no device.
    pub(crate) fn explain(self, title: &str) -> Error {
        let why = match self {
            Self::Reachable => {
                "it finds no device. Check that this ROCm version supports the GPU, and that /dev/dri/renderD* can be opened"
            }
            Self::Forbidden => {
                "this user has no permission on /dev/kfd. Add the user to the group that owns it (render or video) and log in again"
            }
            Self::Missing => {
                "there is no device: /dev/kfd does not exist. With an AMD GPU, load the amdgpu driver; in a container, pass /dev/kfd and /dev/dri in"
            }
            Self::Wsl { has_dxg: true } => {
                "it finds no device. This is WSL, which has /dev/dxg in place of /dev/kfd. With an AMD GPU, install AMD's driver on Windows and ROCm's runtime for WSL here; recent releases also need HSA_ENABLE_DXG_DETECTION=1"
            }
            Self::Wsl { has_dxg: false } => {
                "there is no device: this is WSL, and /dev/dxg does not exist. Use WSL 2 with the GPU's Windows driver; in a container, pass /dev/dxg in"
            }
        };
        let kind = match self {
            Self::Forbidden => ErrorKind::NoPermission,
            _ => ErrorKind::NoDevice,
        };
        Error::new(kind, format!("{title} is installed, but {why}."))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn each_state_of_the_driver_has_its_own_cure() {
        let (linux, wsl) = ("6.8.0-45-generic", "5.15.167.4-microsoft-standard-WSL2");
        let (denied, missing) = (Some(IoKind::PermissionDenied), Some(IoKind::NotFound));
        for (kfd, has_dxg, kernel, kind, cure) in [
            (
                denied,
                false,
                linux,
                ErrorKind::NoPermission,
                "render or video",
            ),
            (
                missing,
                false,
                linux,
                ErrorKind::NoDevice,
                "load the amdgpu driver",
            ),
            (missing, true, linux, ErrorKind::NoDevice, "runtime for WSL"),
            (missing, false, wsl, ErrorKind::NoDevice, "pass /dev/dxg in"),
            (None, false, linux, ErrorKind::NoDevice, "supports the GPU"),
        ] {
            let error = KernelDriver::from_signs(kfd, has_dxg, kernel).explain("HIP");
            assert_eq!(error.kind(), kind);
            assert!(error.to_string().contains(cure), "{error}");
        }
    }
}
