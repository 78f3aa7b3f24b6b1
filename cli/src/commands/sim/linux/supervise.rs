//! Stands between the command and whoever started it, so that signals and statuses pass as if it
//! were not there.

use std::ffi::{c_int, c_void};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Child, Command};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{io, mem, ptr};

use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

const FORWARDED: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

/// The command's process while it runs, else 0.
static COMMAND: AtomicI32 = AtomicI32::new(0);
/// A signal that came before the command had started.
static EARLY: AtomicI32 = AtomicI32::new(0);

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Status(i32),
    Signal(c_int),
}

impl Ending {
    /// A shell stops a loop or a script only if it sees that Ctrl-C ended the command.
    pub fn is_interruption(self) -> bool {
        self == Self::Signal(SIGINT)
    }

    pub fn or_failure(self) -> Self {
        match self {
            Self::Status(0) => Self::Status(1),
            failure => failure,
        }
    }

    /// Ends this process in the same way.
    pub fn pass_on(self) -> ! {
        match self {
            Self::Status(status) => process::exit(status),
            Self::Signal(signal) => {
                // SAFETY: these calls take no pointers. A core of this process would replace the
                // command's.
                unsafe {
                    libc::prctl(libc::PR_SET_DUMPABLE, 0);
                    libc::signal(signal, libc::SIG_DFL);
                    libc::raise(signal);
                }
                process::exit(128 + signal)
            }
        }
    }
}

/// Shows that signals no longer end this process, which can therefore tidy up.
pub struct Signals(());

impl Signals {
    pub fn catch() -> Self {
        // SAFETY: zeros are a valid `sigaction`, and `forward` is safe in a handler.
        unsafe {
            let (mut action, mut old): (libc::sigaction, libc::sigaction) = mem::zeroed();
            action.sa_sigaction = forward as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            for signal in FORWARDED {
                // What `nohup` has had ignored stays so, for the command too.
                libc::sigaction(signal, ptr::null(), &mut old);
                if old.sa_sigaction != libc::SIG_IGN {
                    libc::sigaction(signal, &action, ptr::null_mut());
                }
            }
            // While this one is ignored, a child has no status to wait for.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        }
        Self(())
    }

    /// The command dies with this process, so that a time limit on the one holds for the other.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        // SAFETY: `prctl` is safe between `fork` and `exec`.
        let command = unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            })
        };
        let child = command.spawn()?;
        COMMAND.store(child.id() as i32, SeqCst);
        // SAFETY: the process is our child. Signal 0, for no early one, does nothing.
        unsafe { libc::kill(child.id() as i32, EARLY.load(SeqCst)) };
        Ok(child)
    }

    pub fn wait(&self, mut child: Child) -> io::Result<Ending> {
        let status = child.wait();
        COMMAND.store(0, SeqCst);
        let status = status?;
        Ok((status.signal()).map_or(Ending::Status(status.code().unwrap_or(1)), Ending::Signal))
    }
}

extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`.
    let from_keyboard =
        unsafe { (*info).si_code } == libc::SI_KERNEL && matches!(signal, SIGINT | SIGQUIT);
    match COMMAND.load(SeqCst) {
        0 => EARLY.store(signal, SeqCst),
        // The terminal has sent it to the command too.
        _ if from_keyboard => {}
        // SAFETY: `kill` is safe in a handler.
        command => _ = unsafe { libc::kill(command, signal) },
    }
}
