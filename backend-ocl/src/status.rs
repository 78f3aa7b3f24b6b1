//! Turns OpenCL's status codes into errors.

use anyroc_core::{Error, ErrorKind, Result};
use opencl3::error_codes::*;
use opencl3::types::cl_int;

/// What NVIDIA's driver returns once a kernel has touched an invalid address.
const NVIDIA_ILLEGAL_ACCESS: cl_int = -9999;

/// The outcome of one call.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) struct Status {
    function: &'static str,
    pub(crate) code: cl_int,
}

impl Status {
    /// `code` is `None` if the loader lacks the function.
    #[inline]
    pub(crate) fn new(function: &'static str, code: Option<cl_int>) -> Self {
        let code = code.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE);
        Self { function, code }
    }

    #[inline]
    pub(crate) fn is_ok(self) -> bool {
        self.code == CL_SUCCESS
    }

    #[inline]
    pub(crate) fn check(self) -> Result<()> {
        if self.is_ok() {
            return Ok(());
        }
        Err(self.error())
    }

    /// Checks a call that waits for earlier work. From such a call, "out of resources" means that a
    /// kernel has faulted.
    pub(crate) fn check_completion(self) -> Result<()> {
        match self.code {
            CL_OUT_OF_RESOURCES => Err(self.error_of(ErrorKind::DeviceLost)),
            _ => self.check(),
        }
    }

    #[cold]
    pub(crate) fn error(self) -> Error {
        self.error_of(match self.code {
            CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY | CL_INVALID_BUFFER_SIZE => {
                ErrorKind::OutOfMemory
            }
            // Our queues are valid, until NVIDIA's driver gives them up after a fault.
            CL_INVALID_COMMAND_QUEUE
            | CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            | NVIDIA_ILLEGAL_ACCESS => ErrorKind::DeviceLost,
            CL_COMPILER_NOT_AVAILABLE => ErrorKind::NoCompiler,
            CL_INVALID_BINARY => ErrorKind::InvalidBinary,
            CL_INVALID_KERNEL_NAME => ErrorKind::NotFound,
            DLOPEN_FUNCTION_NOT_AVAILABLE => ErrorKind::MissingSymbol,
            _ => ErrorKind::Vendor,
        })
    }

    #[cold]
    pub(crate) fn error_of(self, kind: ErrorKind) -> Error {
        let Self { function, code } = self;
        let hint = match kind {
            ErrorKind::DeviceLost => {
                "; the device has stopped, most likely because a kernel touched memory outside its buffers"
            }
            ErrorKind::MissingSymbol => "; the library is no OpenCL loader, or older than 1.2",
            _ => "",
        };
        let message = format!("{function} failed with {} ({code}){hint}", error_text(code));
        Error::new(kind, message).with_vendor_code(code)
    }
}

/// Makes a function for `map_err` that converts an error of `cl3` or `opencl3`.
pub(crate) fn failure_of<E: Into<ClError>>(function: &'static str) -> impl Fn(E) -> Error {
    move |error| Status::new(function, Some(error.into().0)).error()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn out_of_resources_is_a_lost_device_only_after_a_wait() {
        let status = Status::new("clFinish", Some(CL_OUT_OF_RESOURCES));
        assert_eq!(status.error().kind(), ErrorKind::Vendor);
        let error = status.check_completion().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::DeviceLost);
        assert_eq!(error.vendor_code(), Some(-5));
    }
}
