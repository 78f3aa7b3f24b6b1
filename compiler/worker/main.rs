//! Hosts a vendor's compiler library, so that its aborts and leaks stay out of the application.
//!
//! Arguments: a private temporary folder, `keep` or `remove`, then `ROLE PATH` for each library.
//! Jobs arrive and replies leave on standard input, which is a socket.

// The worker is built without dependencies, so it stands in for the crate that has `function_table!`.
extern crate self as anyroc_support;
#[path = "function_table.rs"]
mod library;

#[path = "../src/hosted/mod.rs"]
#[allow(dead_code, reason = "the library's half of the protocol")]
mod hosted;

use hosted::{Host, Job, Reply, Role, wire};
use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::{ffi::OsStrExt, net::UnixStream, process::CommandExt};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, io, thread};

/// An idle worker holds a few hundred megabytes, so it leaves. The pool starts another.
const IDLE_LIMIT: Duration = Duration::from_secs(30);
/// Clang recurses deeply, and expects at least the 8 MiB of a main thread.
const STACK_BYTES: usize = 64 << 20;
const RTLD_LAZY: c_int = 1;
const SIGINT: c_int = 2;
const SIG_IGN: usize = 1;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *const c_char;
    fn signal(number: c_int, handler: usize) -> usize;
    fn _exit(status: c_int) -> !;
}

fn main() -> io::Result<()> {
    // Ctrl-C is for the application to handle. If that ends it, the socket closes.
    // SAFETY: ignoring a signal installs no code.
    unsafe { signal(SIGINT, SIG_IGN) };
    #[cfg(target_env = "gnu")]
    tune_allocator();
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let mut requests = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut replies = requests.try_clone()?;
    let (sender, receiver) = mpsc::channel::<Vec<u8>>();

    let own_arguments = arguments.clone();
    thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || {
            let host = load(&own_arguments[2..]);
            while let Ok(request) = receiver.recv_timeout(IDLE_LIMIT) {
                let Some(job) = Job::decode(&request) else {
                    break;
                };
                // Relative paths in options mean what they mean in the application.
                let _ = env::set_current_dir(&job.folder);
                let reply = match &host {
                    Ok(host) => host.run(&job, own_arguments[0].as_ref()),
                    Err(reason) => Reply::unavailable(reason.clone()),
                };
                if replies.write_all(&wire::frame(&reply.encode())).is_err() {
                    break;
                }
            }
            leave(&own_arguments)
        })?;

    // Reading on while a job runs means that the worker never outlives the application.
    while let Ok(request) = wire::read_frame(&mut requests) {
        let _ = sender.send(request);
    }
    if arguments[1] == "remove" {
        // A live compile would put files back while they are removed. `exec` ends its thread first.
        let mut remove = Command::new("/bin/rm");
        let _ = remove
            .args(["-rf", "--"])
            .arg(&arguments[0])
            .env_clear()
            .exec();
    }
    leave(&arguments)
}

/// glibc grows a second thread's heap a page at a time and keeps giving it back, which costs a
/// compile about 5%.
#[cfg(target_env = "gnu")]
fn tune_allocator() {
    const M_TRIM_THRESHOLD: c_int = -1;
    const M_TOP_PAD: c_int = -2;
    const M_MMAP_THRESHOLD: c_int = -3;
    const M_ARENA_MAX: c_int = -8;
    unsafe extern "C" {
        fn mallopt(parameter: c_int, value: c_int) -> c_int;
    }
    // SAFETY: glibc allows this while the process has one thread, and the caller has started none.
    unsafe {
        mallopt(M_ARENA_MAX, 1);
        mallopt(M_TOP_PAD, 16 << 20);
        mallopt(M_MMAP_THRESHOLD, 32 << 20);
        mallopt(M_TRIM_THRESHOLD, 128 << 20);
    }
}

fn leave(arguments: &[OsString]) -> ! {
    if arguments[1] == "remove" {
        let _ = fs::remove_dir_all(&arguments[0]);
    }
    // SAFETY: ends the process. The libraries' destructors must not run beside a live compile.
    unsafe { _exit(0) }
}

fn load(libraries: &[OsString]) -> Result<Host, String> {
    let mut host = Host::default();
    for pair in libraries.chunks_exact(2) {
        let role = Role::ALL
            .into_iter()
            .find(|role| pair[0] == role.name())
            .ok_or("unknown role")?;
        let path = CString::new(pair[1].as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the application chose this library as a vendor's compiler. It is never closed.
        let library = unsafe { dlopen(path.as_ptr(), RTLD_LAZY) };
        if library.is_null() {
            // SAFETY: after a failure, `dlerror` gives this thread's message.
            return Err(unsafe { CStr::from_ptr(dlerror()) }
                .to_string_lossy()
                .into_owned());
        }
        // SAFETY: the handle is open for good, and the library is the one that `role` names.
        unsafe {
            host.bind(role, pair[1].as_ref(), &|name| {
                dlsym(library, name.as_ptr())
            })?
        };
    }
    Ok(host)
}
