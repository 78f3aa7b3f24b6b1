//! The files that this process has loaded. Only they tell which ROCm and which device code a program
//! has, since it can bring its own, or be a script that loads them.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

pub const HIP: &str = "libamdhip64";
pub const ROCR: &str = "libhsa-runtime64";
pub const OPENCL: &str = "libamdocl64";

/// The shared libraries, under the paths by which they were loaded.
pub fn libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn push(info: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded object, and the data is the list below.
        let (name, list) = unsafe {
            (
                CStr::from_ptr((*info).dlpi_name).to_bytes(),
                &mut *list.cast::<Vec<PathBuf>>(),
            )
        };
        list.extend(name.contains(&b'/').then(|| OsStr::from_bytes(name).into()));
        0
    }
    let mut list = Vec::<PathBuf>::new();
    // SAFETY: `push` has the documented signature, and gets the data that it expects.
    unsafe { libc::dl_iterate_phdr(Some(push), (&raw mut list).cast()) };
    list
}

/// Those whose name starts with one of `stems`. Python's wheels add a hash after it.
pub fn libraries_named(stems: &[&str]) -> Vec<PathBuf> {
    let is_named = |file: &Path| {
        let name = file.file_name().unwrap_or_default().as_bytes();
        stems.iter().any(|stem| name.starts_with(stem.as_bytes()))
    };
    let mut files = libraries();
    files.retain(|file| is_named(file));
    files
}

/// A symbol of the loaded library whose name starts with `stem`. It may have been loaded privately,
/// where `RTLD_NEXT` does not look.
pub fn symbol_in(stem: &str, name: &CStr) -> Option<NonNull<c_void>> {
    libraries_named(&[stem]).into_iter().find_map(|file| {
        let file = CString::new(file.as_os_str().as_bytes()).ok()?;
        // SAFETY: both are C strings, and with this flag nothing is loaded.
        unsafe {
            let library = libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            NonNull::new(libc::dlsym(NonNull::new(library)?.as_ptr(), name.as_ptr()))
        }
    })
}
