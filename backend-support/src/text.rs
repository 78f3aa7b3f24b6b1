//! Strings that come from a vendor's library.

use std::ffi::{CStr, c_char};

/// A vendor's string.
///
/// # Safety
/// `text` is null or a C string.
pub unsafe fn text_at(text: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for it.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })?;
    Some(text.to_string_lossy().into_owned())
}

/// The C string that a vendor's library wrote into a zeroed buffer, without space around it.
pub fn text_in(buffer: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(buffer).map_or(buffer, CStr::to_bytes);
    String::from_utf8_lossy(text).trim().to_owned()
}
