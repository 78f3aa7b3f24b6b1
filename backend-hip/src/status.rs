//! Turns the vendors' status codes into errors.

use std::ptr;

use anyroc_core::{Error, ErrorKind, Result};
use anyroc_support::text_at;

use crate::sys::{self, Api, Platform, Status};
use crate::thread_end;

impl Api {
    /// Returns an error for any status but success. `action` completes "cannot ..." in its message.
    #[inline]
    pub fn check(&self, status: Status, action: &str) -> Result<()> {
        match status {
            sys::SUCCESS => Ok(()),
            _ => Err(self.error(status, ErrorKind::Vendor, action)),
        }
    }

    /// As [`check`](Self::check) for a query, whose "not ready" is `false`.
    #[inline]
    pub fn check_ready(&self, status: Status, action: &str) -> Result<bool> {
        match status {
            sys::NOT_READY => Ok(false),
            _ => self.check(status, action).map(|()| true),
        }
    }

    /// The error for `status`, of the kind `otherwise` unless the code itself says more.
    #[cold]
    pub fn error(&self, status: Status, otherwise: ErrorKind, action: &str) -> Error {
        self.clear_last_error();
        let kind = kind_of(status).unwrap_or(otherwise);
        let advice = match kind {
            ErrorKind::DeviceLost => {
                ". A kernel has faulted or the device has failed; it runs nothing more in this process"
            }
            _ => "",
        };
        let message = format!(
            "cannot {action}: {} ({status}){advice}",
            self.name_of(status)
        );
        Error::new(kind, message).with_vendor_code(status)
    }

    /// Clears the thread's last error. HIP 7 keeps it until someone asks, and libraries such as
    /// rocRAND ask after their own launches, so they would take our failure for theirs.
    pub fn clear_last_error(&self) {
        if let Platform::Amd(hip, _) = &self.platform
            && !thread_end::has_begun()
        {
            // SAFETY: it takes nothing, and the thread's record is still there.
            unsafe { (hip.hipGetLastError)() };
        }
    }

    fn name_of(&self, status: Status) -> String {
        let mut name = ptr::null();
        // SAFETY: both take any code, and give a static string or null.
        unsafe {
            match &self.platform {
                Platform::Amd(hip, _) => name = (hip.hipGetErrorName)(status),
                Platform::Nvidia(cuda) => _ = (cuda.cuGetErrorName)(status, &mut name),
            }
            text_at(name).unwrap_or_else(|| "an unknown error".into())
        }
    }
}

fn kind_of(status: Status) -> Option<ErrorKind> {
    Some(match status {
        sys::OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        sys::NO_DEVICE => ErrorKind::NoDevice,
        sys::NO_BINARY_FOR_GPU => ErrorKind::NoCodeForDevice,
        sys::NOT_FOUND => ErrorKind::NotFound,
        sys::LAUNCH_OUT_OF_RESOURCES => ErrorKind::InvalidLaunch,
        sys::NOT_SUPPORTED => ErrorKind::Unsupported,
        // These errors are sticky, so every later call fails too. They are uncorrectable memory and
        // link errors, a bad access, the watchdog, a reset context, a failed assert, and the other
        // exceptions that a kernel can raise.
        214 | 220 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 => ErrorKind::DeviceLost,
        _ => return None,
    })
}
