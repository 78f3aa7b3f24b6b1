//! Khronos's loader splits its lists of paths inside the environment itself, by writing a NUL over each
//! separator. A child process would then find only the first driver, so the lists are mended.

use std::ffi::{CStr, c_char};

unsafe extern "C" {
    fn getenv(name: *const c_char) -> *mut c_char;
}

/// Calls `start_loader`, and leaves the environment as it was.
pub fn keeping<T>(start_loader: impl FnOnce() -> T) -> T {
    // SAFETY: nothing may change the environment while another thread reads it, as the loader does here.
    unsafe {
        let lists = [c"OCL_ICD_FILENAMES", c"OPENCL_LAYERS"].map(|name| getenv(name.as_ptr()));
        keeping_strings(&lists, start_loader)
    }
}

/// # Safety
/// Each of `strings` is null, or a C string that stays allocated.
unsafe fn keeping_strings<T>(strings: &[*mut c_char], work: impl FnOnce() -> T) -> T {
    let present = strings.iter().filter(|string| !string.is_null());
    // SAFETY: the caller's terms.
    let copy = |&string: &*mut c_char| (string, unsafe { CStr::from_ptr(string) }.to_owned());
    let before: Vec<_> = present.map(copy).collect();
    let outcome = work();
    for (string, text) in before {
        // SAFETY: it still has its room, and only one that `work` has written to is written again.
        unsafe {
            if CStr::from_ptr(string) != &*text {
                string.copy_from_nonoverlapping(text.as_ptr(), text.count_bytes());
            }
        }
    }
    outcome
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_that_was_split_is_whole_again() {
        let mut list = *b"a.so:b.so:c.so\0";
        let start = list.as_mut_ptr();
        // SAFETY: it is a C string, and both places are inside it.
        unsafe {
            let split = || [4, 9].map(|separator| start.add(separator).write(0));
            super::keeping_strings(&[std::ptr::null_mut(), start.cast()], split);
        }
        assert_eq!(&list, b"a.so:b.so:c.so\0");
    }
}
