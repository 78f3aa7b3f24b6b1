//! The release.

use std::ffi::c_char;

/// The first number of the release that this header is from.
pub const ANYROC_VERSION_MAJOR: u32 = 0;
/// Its second number.
pub const ANYROC_VERSION_MINOR: u32 = 1;
/// Its third number.
pub const ANYROC_VERSION_PATCH: u32 = 0;

/// The release of the library that is running, such as "0.1.0". The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn anyroc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_has_the_version_of_the_package() {
        assert_eq!(
            format!("{ANYROC_VERSION_MAJOR}.{ANYROC_VERSION_MINOR}.{ANYROC_VERSION_PATCH}"),
            env!("CARGO_PKG_VERSION")
        );
    }
}
