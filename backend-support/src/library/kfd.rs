//! Why ROCm finds no GPU. Its own answer, "out of resources", would mislead.

use std::io::ErrorKind as IoKind;

use anyroc_core::{Error, ErrorKind};

/// The error for a ROCm library, called `title`, that loads but offers no device.
pub fn explain_no_amd_device(title: &str) -> Error {
    explain(title, open().err().map(|error| error.kind()))
}

/// Whether ROCm can reach the kernel's driver, and so may find a GPU.
pub(super) fn is_usable() -> bool {
    open().is_ok()
}

fn open() -> std::io::Result<std::fs::File> {
    std::fs::File::options()
        .read(true)
        .write(true)
        .open("/dev/kfd")
}

fn explain(title: &str, kfd: Option<IoKind>) -> Error {
    let (kind, why) = match kfd {
        Some(IoKind::PermissionDenied) => (
            ErrorKind::NoPermission,
            "this user has no permission on /dev/kfd. Add the user to the group that owns it (render or video) and log in again",
        ),
        Some(IoKind::NotFound) if cfg!(target_os = "linux") => (
            ErrorKind::NoDevice,
            "there is no device: /dev/kfd does not exist. With an AMD GPU, load the amdgpu driver; in a container, pass /dev/kfd and /dev/dri in",
        ),
        _ => (
            ErrorKind::NoDevice,
            "it finds no device. Check that this ROCm version supports the GPU, that /dev/dri/renderD* can be opened, and that ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES do not hide it",
        ),
    };
    Error::new(kind, format!("{title} is installed, but {why}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_permission_is_not_no_device() {
        let denied = explain("HIP", Some(IoKind::PermissionDenied));
        assert_eq!(denied.kind(), ErrorKind::NoPermission);
        assert!(denied.to_string().contains("render"));
        assert_eq!(
            explain("HIP", Some(IoKind::NotFound)).kind(),
            ErrorKind::NoDevice
        );
        assert!(explain("HIP", None).to_string().contains("VISIBLE_DEVICES"));
    }
}
