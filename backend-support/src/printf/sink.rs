//! Where the text of kernels goes: to the application's sink, or else to the process's own streams.

use std::fs::File;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use crate::lock;

/// A function that takes the text of all kernels.
pub type Sink = Arc<dyn Fn(Stream, &[u8]) + Send + Sync>;

static SINK: Mutex<Option<Sink>> = Mutex::new(None);

/// Sends all later text to `sink`, or with `None` to the process's own streams.
pub fn set_sink(sink: Option<Sink>) {
    // The old sink is dropped outside the lock, since that runs the application's code.
    let _old = std::mem::replace(&mut *lock(&SINK), sink);
}

/// The stream for which some text is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// What `printf` prints.
    Output,
    /// The message of a failed `assert`, and reports of lost text.
    Error,
}

impl Stream {
    /// HIP's records and requests name their stream in the lowest bit of a control word.
    pub(super) fn from_control(control: u64) -> Self {
        if control & 1 == 0 {
            Self::Output
        } else {
            Self::Error
        }
    }

    /// Delivers `text`. It never fails or unwinds, so a driver's thread may call it.
    pub fn write(self, text: &[u8]) {
        if text.is_empty() {
            return;
        }
        let sink = lock(&SINK).clone();
        let was_taken =
            sink.is_some_and(|sink| catch_unwind(AssertUnwindSafe(|| sink(self, text))).is_ok());
        if !was_taken {
            // As with C's printf, a closed stream is no reason to fail the kernel.
            let _ = self.file().and_then(|mut file| file.write_all(text));
        }
    }

    /// A second handle avoids the standard library's lock, which the thread that waits for the
    /// kernel may be holding.
    fn file(self) -> io::Result<File> {
        #[cfg(unix)]
        fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
            stream.as_fd().try_clone_to_owned().map(File::from)
        }
        #[cfg(windows)]
        fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
            stream.as_handle().try_clone_to_owned().map(File::from)
        }
        match self {
            Self::Output => duplicate(io::stdout()),
            Self::Error => duplicate(io::stderr()),
        }
    }
}
