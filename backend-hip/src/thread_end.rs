//! HIP keeps objects in thread-locals, and uses them even after a thread's end has destroyed them.
//!
//! - A handle of ours in another thread-local may be dropped after that point. Its calls are made
//!   on a thread of their own.
//! - ROCm 6.3 deletes one of those objects again when the process exits, and crashes, if the thread
//!   that exits has used HIP but is not the one that loaded it.

use std::thread;

use anyroc_core::{Error, ErrorKind, Result};

use crate::sys::Status;

struct Witness;

impl Drop for Witness {
    // Only a type with a destructor is ever reported as destroyed.
    fn drop(&mut self) {}
}

thread_local!(static WITNESS: Witness = const { Witness });

/// To be called before a thread's first call of HIP: thread-locals are destroyed in the reverse
/// order of their first use.
#[inline]
pub fn watch() {
    has_begun();
}

/// Whether HIP's thread-locals may be gone.
#[inline]
pub fn has_begun() -> bool {
    WITNESS.try_with(|_| ()).is_err()
}

/// Runs `work` on a new thread, and waits for it.
///
/// # Safety
/// `work` does not depend on the thread that runs it.
#[cold]
pub unsafe fn elsewhere(work: Box<dyn FnOnce() -> Result<Status> + '_>) -> Result<Status> {
    struct Lent<F>(F);
    // SAFETY: the caller vouches for it, and this thread only waits meanwhile.
    unsafe impl<F> Send for Lent<F> {}

    let lent = Lent(work);
    // SAFETY: the thread is joined before what it borrows can end.
    let spawned = unsafe { thread::Builder::new().spawn_unchecked(move || ({ lent }.0)()) };
    let joined = spawned.ok().and_then(|thread| thread.join().ok());
    joined.unwrap_or_else(|| {
        Err(Error::new(
            ErrorKind::OutOfMemory,
            "cannot start a thread to call HIP",
        ))
    })
}

#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
pub use glibc::guard_exit;

/// Only glibc's builds of HIP are known to need it.
#[cfg(not(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64")))]
pub fn guard_exit(_: &crate::sys::Api) {}

#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod glibc {
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;
    use std::{ptr, slice};

    use crate::sys::Api;

    static ADDRESS_IN_HIP: OnceLock<u64> = OnceLock::new();

    /// Makes the thread that ends the process look to HIP like one that it has never seen. `exit`
    /// destroys thread-locals first, then runs this handler, and then HIP's, which is older.
    pub fn guard_exit(hip: &Api) {
        extern "C" fn at_exit() {
            if super::has_begun() {
                // SAFETY: the callback has the documented signature, and needs no data.
                unsafe { libc::dl_iterate_phdr(Some(renew_thread_locals), ptr::null_mut()) };
            }
        }
        if matches!(hip.version(), (6, 3..))
            && ADDRESS_IN_HIP
                .set(hip.table.hipInit as usize as u64)
                .is_ok()
        {
            // SAFETY: the handler may run at any time.
            unsafe { libc::atexit(at_exit) };
        }
    }

    /// If `library` is HIP, sets this thread's block of its thread-locals to the initial image.
    ///
    /// # Safety
    /// `library` comes from `dl_iterate_phdr`, and the thread's thread-locals have been destroyed.
    unsafe extern "C" fn renew_thread_locals(
        library: *mut libc::dl_phdr_info,
        _: usize,
        _: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes a loaded library, whose block has the size of its segment.
        unsafe {
            let library = &*library;
            let segments = slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into());
            let start = |segment: &libc::Elf64_Phdr| library.dlpi_addr + segment.p_vaddr;
            let is_hip = segments.iter().any(|segment| {
                let range = start(segment)..start(segment) + segment.p_memsz;
                segment.p_type == libc::PT_LOAD
                    && ADDRESS_IN_HIP
                        .get()
                        .is_some_and(|address| range.contains(address))
            });
            let block = library.dlpi_tls_data.cast::<u8>();
            let image = segments
                .iter()
                .find(|segment| segment.p_type == libc::PT_TLS);
            if let (true, false, Some(image)) = (is_hip, block.is_null(), image) {
                block.write_bytes(0, image.p_memsz as usize);
                block.copy_from(start(image) as *const u8, image.p_filesz as usize);
            }
            is_hip.into()
        }
    }
}
