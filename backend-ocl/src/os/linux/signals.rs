//! Gives the application back the signal handlers that a driver replaces.
//!
//! LLVM installs handlers for 15 signals the first time that it writes a file, and PoCL makes it do
//! so as it starts. They only delete temporary files, so the driver works without them.
//!
//! PoCL also handles `SIGFPE`, by skipping the instruction, since OpenCL forbids an integer division
//! by zero to stop a kernel. That handler is needed, but only for divisions inside kernels.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Once, OnceLock};
use std::{mem, ptr};

use libc::{SA_RESETHAND, SA_SIGINFO, SIG_DFL, SIG_IGN, SIGFPE, sigaction, siginfo_t};

type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// A new handler that lies elsewhere is the work of another thread of the application.
const DRIVER_LIBRARIES: [&str; 7] = [
    "libLLVM",
    "libclang",
    "libpocl",
    "libamd_comgr",
    "libamdocl",
    "libRusticlOpenCL",
    "libMesaOpenCL",
];

static POCLS_DIVISION_ACTION: OnceLock<sigaction> = OnceLock::new();
static APPLICATIONS_DIVISION_ACTION: OnceLock<sigaction> = OnceLock::new();

/// Runs `call`, and then undoes what a driver did to the signal handlers meanwhile.
pub(crate) fn keeping_signal_handlers<T>(call: impl FnOnce() -> T) -> T {
    let before: Vec<_> = (1..32).map(|signal| (signal, action_of(signal))).collect();
    let outcome = call();
    for (signal, old) in before {
        let new = action_of(signal);
        if new.sa_sigaction == old.sa_sigaction {
            continue;
        }
        let is_in = |library: &str| {
            with_file_at(new.sa_sigaction, |file| {
                let name = file.file_name().unwrap_or_default();
                name.as_bytes().starts_with(library.as_bytes())
            })
        };
        if signal == SIGFPE && is_in("libpocl") {
            POCLS_DIVISION_ACTION.get_or_init(|| new);
        }
        if DRIVER_LIBRARIES.into_iter().any(is_in) {
            set_action(signal, &old);
        }
    }
    outcome
}

/// From now on, a `SIGFPE` that one of PoCL's kernels raises goes to PoCL's handler. Any other
/// still goes where the application wanted it.
pub(crate) fn pass_kernels_divisions_to_pocl() {
    static INSTALLED: Once = Once::new();
    if POCLS_DIVISION_ACTION.get().is_some() {
        INSTALLED.call_once(|| {
            let mut action = *APPLICATIONS_DIVISION_ACTION.get_or_init(|| action_of(SIGFPE));
            action.sa_sigaction = on_arithmetic_fault as Handler as usize;
            action.sa_flags = action.sa_flags & !SA_RESETHAND | SA_SIGINFO;
            set_action(SIGFPE, &action);
        });
    }
}

unsafe extern "C" fn on_arithmetic_fault(signal: c_int, info: *mut siginfo_t, state: *mut c_void) {
    // SAFETY: the system passes this, and for a fault it holds the address of the instruction.
    let (is_fault, address) = unsafe { ((*info).si_code > 0, (*info).si_addr().addr()) };
    let action = if is_fault && with_file_at(address, is_kernel_of_pocl) {
        POCLS_DIVISION_ACTION.get()
    } else {
        APPLICATIONS_DIVISION_ACTION.get()
    };
    let Some(action) = action else { return };
    // SAFETY: a handler is called with the signature that its flags state.
    unsafe {
        match action.sa_sigaction {
            SIG_IGN if !is_fault => {}
            handler
                if matches!(handler, SIG_DFL | SIG_IGN) || action.sa_flags & SA_RESETHAND != 0 =>
            {
                // The system must carry this action out. A fault recurs by itself when we return.
                set_action(signal, action);
                if !is_fault {
                    libc::raise(signal);
                }
            }
            handler if action.sa_flags & SA_SIGINFO != 0 => {
                mem::transmute::<usize, Handler>(handler)(signal, info, state);
            }
            handler => mem::transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// PoCL loads each kernel from `NAME/GROUP-SIZE/NAME.so` in its cache.
fn is_kernel_of_pocl(file: &Path) -> bool {
    let folder = file.ancestors().nth(2).and_then(Path::file_name);
    folder.is_some() && folder == file.file_stem()
}

/// Whether `address` lies in a loaded file whose path passes `test`. This allocates nothing.
fn with_file_at(address: usize, test: impl FnOnce(&Path) -> bool) -> bool {
    // SAFETY: the call takes any address, and on success names a file that is loaded.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        libc::dladdr(ptr::without_provenance(address), &mut info) != 0
            && !info.dli_fname.is_null()
            && test(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).as_ref())
    }
}

fn action_of(signal: c_int) -> sigaction {
    // SAFETY: all zeros are the default action, and the call only writes the struct.
    unsafe {
        let mut action = mem::zeroed();
        sigaction(signal, ptr::null(), &mut action);
        action
    }
}

fn set_action(signal: c_int, action: &sigaction) {
    // SAFETY: each action here was once in place for this signal, or leads to such a one.
    unsafe { sigaction(signal, action, ptr::null_mut()) };
}
