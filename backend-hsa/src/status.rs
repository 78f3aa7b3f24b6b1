//! Turns ROCr's status codes into errors.

use anyroc_core::{Error, ErrorKind, Result};
use anyroc_support::text_at;

use crate::sys::{self, Api, Status};

/// Calls a function of the table, and names it in the error. It is as unsafe as that function.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $api.check(stringify!($function), ($api.$function)($($argument),*))
    };
}
pub(crate) use call;

impl Api {
    #[inline]
    pub fn check(&self, function: &str, status: Status) -> Result<()> {
        if status == sys::SUCCESS {
            Ok(())
        } else {
            Err(self.error(function, status))
        }
    }

    #[cold]
    fn error(&self, function: &str, status: Status) -> Error {
        let kind = match status {
            sys::ERROR_OUT_OF_RESOURCES | sys::ERROR_INVALID_ALLOCATION => ErrorKind::OutOfMemory,
            sys::ERROR_INVALID_CODE_OBJECT | sys::ERROR_VARIABLE_UNDEFINED => {
                ErrorKind::InvalidBinary
            }
            sys::ERROR_INCOMPATIBLE_ARGUMENTS
            | sys::ERROR_INVALID_ISA
            | sys::ERROR_INVALID_ISA_NAME => ErrorKind::NoCodeForDevice,
            _ => ErrorKind::Vendor,
        };
        Error::new(
            kind,
            format!("{function} failed: {}", self.describe(status)),
        )
        .with_vendor_code(status)
    }

    /// ROCr's words for a status.
    pub fn describe(&self, status: Status) -> String {
        let mut text = std::ptr::null();
        // SAFETY: ROCr points `text` at a static C string, or leaves it null.
        let text = unsafe {
            (self.hsa_status_string)(status, &mut text);
            text_at(text)
        };
        text.map_or_else(
            || format!("status {status:#x}"),
            |text| text.trim_end_matches('.').to_owned(),
        )
    }
}
