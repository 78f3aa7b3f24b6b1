//! The functions of the C library that this library intercepts through `LD_PRELOAD`.
//!
//! `open` and `ioctl` are variadic in C. On x86-64 their last argument travels in the register
//! that a fixed one would, so they are declared with it fixed.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_uint, c_ulong, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{env, process, ptr, slice};

use crate::driver::Driver;
use crate::errno::Errno;
use crate::topology::{self, FIRST_RENDER_MINOR};
use crate::{drm, kfd};

const TOPOLOGY_FOLDERS: [&[u8]; 2] = [
    b"/sys/devices/virtual/kfd/kfd/topology",
    b"/sys/class/kfd/kfd/topology",
];

/// Calls the original definition of an intercepted function.
macro_rules! call_next {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {{
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
        // SAFETY: the signature is the C library's own, and the arguments are our caller's.
        unsafe {
            if NEXT.load(Relaxed).is_null() {
                let name = concat!(stringify!($name), "\0");
                NEXT.store(libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()), Relaxed);
            }
            let next: unsafe extern "C" fn($($type),*) -> $result = std::mem::transmute(NEXT.load(Relaxed));
            next($($argument),*)
        }
    }};
}

/// Defines functions that hand the C library our replacement for their `$path`, if there is one.
macro_rules! redirect {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty, $path:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            // SAFETY: our caller passes a C string or null.
            let replacement = (!$path.is_null()).then(|| replace(unsafe { CStr::from_ptr($path) })).flatten();
            let $path = replacement.as_deref().map_or($path, CStr::as_ptr);
            call_next!($name($($argument: $type),*) -> $result)
        }
    )*};
}

redirect! {
    fn open(path: *const c_char, flags: c_int, mode: c_uint) -> c_int, path;
    fn open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int, path;
    fn __open_2(path: *const c_char, flags: c_int) -> c_int, path;
    fn __open64_2(path: *const c_char, flags: c_int) -> c_int, path;
    fn openat(folder: c_int, path: *const c_char, flags: c_int, mode: c_uint) -> c_int, path;
    fn openat64(folder: c_int, path: *const c_char, flags: c_int, mode: c_uint) -> c_int, path;
    fn fopen(path: *const c_char, mode: *const c_char) -> *mut c_void, path;
    fn fopen64(path: *const c_char, mode: *const c_char) -> *mut c_void, path;
    fn opendir(path: *const c_char) -> *mut c_void, path;
    fn access(path: *const c_char, mode: c_int) -> c_int, path;
    fn stat(path: *const c_char, status: *mut c_void) -> c_int, path;
    fn stat64(path: *const c_char, status: *mut c_void) -> c_int, path;
    fn statx(folder: c_int, path: *const c_char, flags: c_int, mask: c_uint, status: *mut c_void) -> c_int, path;
}

/// Device nodes lead to the file behind device memory, so `mmap` on them needs no hook.
fn replace(path: &CStr) -> Option<CString> {
    let path = path.to_bytes();
    if let Some(rest) = TOPOLOGY_FOLDERS
        .iter()
        .find_map(|folder| path.strip_prefix(*folder))
    {
        return CString::new([Driver::get()?.topology.as_os_str().as_bytes(), rest].concat()).ok();
    }
    if path == b"/sys/module/amdgpu/initstate" {
        let state = Driver::get()?.topology.join(topology::MODULE_STATE);
        return CString::new(state.as_os_str().as_bytes()).ok();
    }
    if path.starts_with(b"/usr/lib/llvm-") {
        return clang_header(path);
    }
    let minor = path.strip_prefix(b"/dev/dri/renderD");
    if minor.is_none() && path != b"/dev/kfd" {
        return None;
    }
    let driver = Driver::get()?;
    let minors = FIRST_RENDER_MINOR..FIRST_RENDER_MINOR + driver.machine.settings.gpus;
    let exists = minor.is_none_or(|minor| {
        minors
            .into_iter()
            .any(|ours| ours.to_string().as_bytes() == minor)
    });
    // No file has the empty name, so a real card's node stays hidden.
    CString::new(if exists {
        driver.machine.memory.path()
    } else {
        String::new()
    })
    .ok()
}

/// comgr looks for clang's headers where Debian installs them, even in a ROCm whose packages were
/// only unpacked.
fn clang_header(path: &[u8]) -> Option<CString> {
    let root = PathBuf::from(env::var_os("ANYROC_SIM_UNPACKED_ROOT")?);
    let unpacked = root.join(OsStr::from_bytes(&path[1..]));
    unpacked
        .exists()
        .then(|| CString::new(unpacked.as_os_str().as_bytes()).ok())?
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(file: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    let [number, family, ..] = request.to_le_bytes();
    let ours =
        |driver: &&Driver| matches!(family, b'K' | b'd') && driver.machine.memory.is_behind(file);
    let Some(driver) = Driver::started().filter(ours) else {
        return call_next!(ioctl(file: c_int, request: c_ulong, argument: *mut c_void) -> c_int);
    };
    let result = if argument.is_null() {
        Err(Errno(libc::EFAULT))
    } else if driver.process != process::id() {
        Err(Errno(libc::EBADF))
    } else {
        // SAFETY: a request encodes the size of its argument, and the caller vouches for the
        // pointers in it.
        unsafe {
            let fields =
                slice::from_raw_parts_mut(argument.cast(), (request as usize >> 16) & 0x3fff);
            match family {
                b'K' => kfd::ioctl(driver, number, fields),
                _ => drm::ioctl(driver, number, fields),
            }
        }
    };
    result.map_or_else(fail_with, |()| 0)
}

/// Older releases of `rocminfo` ask this way whether the kernel driver is loaded.
#[unsafe(no_mangle)]
unsafe extern "C" fn popen(command: *const c_char, mode: *const c_char) -> *mut c_void {
    // SAFETY: our caller passes a C string.
    let asks = unsafe { CStr::from_ptr(command) } == c"lsmod | grep amdgpu";
    let command = if asks {
        c"echo amdgpu".as_ptr()
    } else {
        command
    };
    call_next!(popen(command: *const c_char, mode: *const c_char) -> *mut c_void)
}

/// ROCm 5.2 would leave files in `/dev/shm` for this semaphore, and does well without it.
#[unsafe(no_mangle)]
unsafe extern "C" fn sem_open(
    name: *const c_char,
    flags: c_int,
    mode: c_uint,
    value: c_uint,
) -> *mut c_void {
    // SAFETY: our caller passes a C string.
    if unsafe { CStr::from_ptr(name) } == c"hsakmt_semaphore" {
        fail_with(Errno(libc::EACCES));
        return ptr::null_mut();
    }
    call_next!(sem_open(name: *const c_char, flags: c_int, mode: c_uint, value: c_uint) -> *mut c_void)
}

fn fail_with(Errno(code): Errno) -> c_int {
    // SAFETY: the location is this thread's own.
    unsafe { *libc::__errno_location() = code };
    -1
}
