//! Keeps ROCm 6.3 from deleting an object twice when the process exits.
//!
//! HIP has an `amd::Thread` for each thread that calls it. That of the thread that loaded the
//! library is held by a plain pointer, and any other by a thread-local `unique_ptr`. The destructor
//! of HIP's static `RuntimeTearDown` deletes that of the thread that exits, but `exit` has by then
//! destroyed the thread-locals. So any program crashes whose exiting thread has used HIP without
//! being the one that loaded it.
//!
//! HIP exports neither pointer, and none of its functions replaces one. So in that case alone, the
//! thread's block of HIP's thread-locals is reset. The thread then looks like one that has never
//! called HIP, which HIP has to expect at exit anyway.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{ptr, slice};

use anyroc_core::Result;
use anyroc_support::library;

use crate::sys::Api;
use crate::thread_end;

struct Guarded {
    address_in_hip: u64,
    /// Whether other code loaded HIP. That is nearly always the dynamic loader, on the main thread.
    came_with_program: bool,
}

static GUARDED: OnceLock<Guarded> = OnceLock::new();

// It has no destructor, and so can be read at exit.
thread_local!(static LOADED_HERE: Cell<bool> = const { Cell::new(false) });

/// Has `load` load HIP on this thread, and guards the exit if that version needs it.
pub fn guard(load: impl FnOnce() -> Result<Api>) -> Result<Api> {
    let came_with_program = library::is_mapped(&["libamdhip64"]);
    let hip = load()?;
    let guarded = Guarded {
        address_in_hip: hip.table.hipInit as usize as u64,
        came_with_program,
    };
    if hip.quirks.deletes_thread_twice_at_exit && GUARDED.set(guarded).is_ok() {
        LOADED_HERE.set(!came_with_program);
        // SAFETY: the handler may run at any time. It is newer than HIP's, and so runs first.
        unsafe { libc::atexit(at_exit) };
    }
    Ok(hip)
}

extern "C" fn at_exit() {
    // SAFETY: the calls take nothing.
    let is_main_thread = unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() };
    let came_with_program = GUARDED.get().is_some_and(|hip| hip.came_with_program);
    let is_loader = LOADED_HERE.get() || came_with_program && is_main_thread;
    if !is_loader && thread_end::has_begun() {
        // SAFETY: the callback has the documented signature, and the thread-locals are destroyed.
        unsafe { libc::dl_iterate_phdr(Some(renew_thread_locals), ptr::null_mut()) };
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
    let Some(hip) = GUARDED.get() else { return 1 };
    // SAFETY: the loader describes a loaded library, whose block has the size of its segment.
    unsafe {
        let library = &*library;
        let segments = slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into());
        let of_type = |kind| {
            segments
                .iter()
                .filter(move |segment| segment.p_type == kind)
        };
        let start = |segment: &libc::Elf64_Phdr| library.dlpi_addr.wrapping_add(segment.p_vaddr);
        let is_hip = of_type(libc::PT_LOAD)
            .any(|segment| hip.address_in_hip.wrapping_sub(start(segment)) < segment.p_memsz);
        let block = library.dlpi_tls_data.cast::<u8>();
        if is_hip
            && !block.is_null()
            && let Some(image) = of_type(libc::PT_TLS).next()
        {
            block.write_bytes(0, image.p_memsz as usize);
            block.copy_from(start(image) as *const u8, image.p_filesz as usize);
        }
        is_hip.into()
    }
}
