//! Status codes.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use anyroc::ErrorKind;

use self::anyroc_status::*;
use crate::boundary::{Numbered, numbered};

/// How a call ended. Later releases may add errors, so treat every value but ANYROC_OK as one.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum anyroc_status {
    /// It succeeded. This is 0.
    ANYROC_OK,
    /// A vendor's library is not on this machine, or cannot be loaded.
    ANYROC_ERROR_NOT_INSTALLED,
    /// A vendor's library loads, but lacks a function that is needed.
    ANYROC_ERROR_MISSING_SYMBOL,
    /// The libraries work, but no device is there, or none that fits the request.
    ANYROC_ERROR_NO_DEVICE,
    /// A device is there, but this user may not open it.
    ANYROC_ERROR_NO_PERMISSION,
    /// A vendor's library cannot share this process with one that is already loaded.
    ANYROC_ERROR_LIBRARY_CONFLICT,
    /// The configuration, or an environment variable, is wrong.
    ANYROC_ERROR_CONFIG,
    /// No compiler on this machine can build this source for this device.
    ANYROC_ERROR_NO_COMPILER,
    /// A source does not compile. The message has the compiler's first errors.
    ANYROC_ERROR_COMPILE,
    /// A binary is damaged, or of a kind that cannot be loaded.
    ANYROC_ERROR_INVALID_BINARY,
    /// A sound source or binary offers nothing that this device runs.
    ANYROC_ERROR_NO_CODE_FOR_DEVICE,
    /// No kernel, global or file of a library has that name.
    ANYROC_ERROR_NOT_FOUND,
    /// An argument of the call is wrong, such as a null pointer or a range past a buffer's end.
    ANYROC_ERROR_INVALID_ARGUMENT,
    /// The kernel's arguments or the grid do not suit the kernel. Nothing was launched.
    ANYROC_ERROR_INVALID_LAUNCH,
    /// The device or the host has too little memory. The device stays usable.
    ANYROC_ERROR_OUT_OF_MEMORY,
    /// This device, backend or release does not offer what was asked for.
    ANYROC_ERROR_UNSUPPORTED,
    /// A time limit ran out.
    ANYROC_ERROR_TIMEOUT,
    /// A kernel faulted or the device stopped working. Later calls on it fail too.
    ANYROC_ERROR_DEVICE_LOST,
    /// A file could not be read or written.
    ANYROC_ERROR_IO,
    /// Any other failure in a vendor's library.
    ANYROC_ERROR_VENDOR,
    /// The checker found a bug in a kernel. See anyroc_error_get_finding.
    ANYROC_ERROR_FINDING,
    /// A bug in anyroc. Please report it, with the message.
    ANYROC_ERROR_INTERNAL,
}
numbered!(anyroc_status, ANYROC_ERROR_INTERNAL);

impl From<ErrorKind> for anyroc_status {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::NotInstalled => ANYROC_ERROR_NOT_INSTALLED,
            ErrorKind::MissingSymbol => ANYROC_ERROR_MISSING_SYMBOL,
            ErrorKind::NoDevice => ANYROC_ERROR_NO_DEVICE,
            ErrorKind::NoPermission => ANYROC_ERROR_NO_PERMISSION,
            ErrorKind::LibraryConflict => ANYROC_ERROR_LIBRARY_CONFLICT,
            ErrorKind::Config => ANYROC_ERROR_CONFIG,
            ErrorKind::NoCompiler => ANYROC_ERROR_NO_COMPILER,
            ErrorKind::Compile => ANYROC_ERROR_COMPILE,
            ErrorKind::InvalidBinary => ANYROC_ERROR_INVALID_BINARY,
            ErrorKind::NoCodeForDevice => ANYROC_ERROR_NO_CODE_FOR_DEVICE,
            ErrorKind::NotFound => ANYROC_ERROR_NOT_FOUND,
            ErrorKind::InvalidArgument => ANYROC_ERROR_INVALID_ARGUMENT,
            ErrorKind::InvalidLaunch => ANYROC_ERROR_INVALID_LAUNCH,
            ErrorKind::OutOfMemory => ANYROC_ERROR_OUT_OF_MEMORY,
            ErrorKind::Unsupported => ANYROC_ERROR_UNSUPPORTED,
            ErrorKind::Timeout => ANYROC_ERROR_TIMEOUT,
            ErrorKind::DeviceLost => ANYROC_ERROR_DEVICE_LOST,
            ErrorKind::Io => ANYROC_ERROR_IO,
            ErrorKind::Vendor => ANYROC_ERROR_VENDOR,
            ErrorKind::Finding => ANYROC_ERROR_FINDING,
            _ => ANYROC_ERROR_INTERNAL,
        }
    }
}

/// The name of a status, such as "ANYROC_ERROR_COMPILE", or "unknown". The string is static.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_status_name(status: MaybeUninit<anyroc_status>) -> *const c_char {
    macro_rules! name_among {
        ($($name:ident)*) => {
            match Numbered::from_number(status) {
                $(Some($name) => concat!(stringify!($name), "\0"),)*
                None => "unknown\0",
            }
        };
    }
    let name = name_among! {
        ANYROC_OK ANYROC_ERROR_NOT_INSTALLED ANYROC_ERROR_MISSING_SYMBOL ANYROC_ERROR_NO_DEVICE
        ANYROC_ERROR_NO_PERMISSION ANYROC_ERROR_LIBRARY_CONFLICT ANYROC_ERROR_CONFIG
        ANYROC_ERROR_NO_COMPILER ANYROC_ERROR_COMPILE ANYROC_ERROR_INVALID_BINARY
        ANYROC_ERROR_NO_CODE_FOR_DEVICE ANYROC_ERROR_NOT_FOUND ANYROC_ERROR_INVALID_ARGUMENT
        ANYROC_ERROR_INVALID_LAUNCH ANYROC_ERROR_OUT_OF_MEMORY ANYROC_ERROR_UNSUPPORTED
        ANYROC_ERROR_TIMEOUT ANYROC_ERROR_DEVICE_LOST ANYROC_ERROR_IO ANYROC_ERROR_VENDOR
        ANYROC_ERROR_FINDING ANYROC_ERROR_INTERNAL
    };
    name.as_ptr().cast()
}
