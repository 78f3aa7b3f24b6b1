//! All of a device's findings. Those that no call has returned are printed when the device closes or
//! the process exits, since there is then no caller left to give them to.

use std::ffi::c_int;
use std::sync::{Arc, Mutex, Once, Weak};
use std::thread;
use std::time::{Duration, Instant};

use anyroc_support::fork::Process;
use anyroc_support::lock;
use anyroc_support::printf::Stream;

use super::trail::Trail;

/// How long an exit waits for work that is still being checked.
const PATIENCE: Duration = Duration::from_secs(10);

static OPEN: Mutex<Vec<Weak<Ledger>>> = Mutex::new(Vec::new());

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

pub(super) struct Ledger {
    pub(super) all: Trail,
    /// Each unfinished piece of work holds a clone.
    pub(super) work: Arc<()>,
    process: Process,
}

impl Ledger {
    pub(super) fn new() -> Arc<Self> {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| _ = atexit(at_exit));
        let ledger = Arc::new(Self {
            all: Trail::default(),
            work: Arc::default(),
            process: Process::current(),
        });
        let mut open = lock(&OPEN);
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&ledger));
        ledger
    }

    fn is_busy(&self) -> bool {
        Arc::strong_count(&self.work) > 1
    }

    fn print_unreported(&self) {
        if let Err(error) = self.all.report() {
            let text = format!("anyroc: in work that nothing waited for, {error}\n");
            Stream::Error.write(text.as_bytes());
        }
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if !self.process.has_forked() {
            self.print_unreported();
        }
    }
}

extern "C" fn at_exit() {
    let open: Vec<_> = lock(&OPEN).iter().filter_map(Weak::upgrade).collect();
    let start = Instant::now();
    for ledger in open.iter().filter(|ledger| !ledger.process.has_forked()) {
        while ledger.is_busy() && start.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
        ledger.print_unreported();
        if ledger.is_busy() {
            Stream::Error
                .write(b"anyroc: the process ended before the checker had seen all of its work\n");
        }
    }
}
