//! The host's side of `printf` in AMD kernels, for the backends that launch them without HIP.
//!
//! | The kernel declares | It prints by | The backend |
//! |---|---|---|
//! | `hidden_printf_buffer` | appending records to a buffer (OpenCL C, and HIP with `-mprintf-kind=buffered`) | calls [`reset_buffer`], runs it, then [`Formats::print`] |
//! | `hidden_hostcall_buffer` | sending requests and waiting for each answer (HIP, also for `assert`) | calls [`Hostcall::serve`] while it runs |
//!
//! Everything that is read here was written by a kernel, which may have gone wrong: no content
//! makes these functions panic, hang or leave their buffer.

mod buffer;
mod float;
mod format;
mod hostcall;

use std::fs::File;
use std::io::{self, Write};

pub use buffer::{BUFFER_SIZE, Formats, reset_buffer};
pub use hostcall::Hostcall;

/// Where a kernel sends text. Only a failed `assert` uses standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stream {
    Output,
    Error,
}

impl Stream {
    fn from_control(control: u64) -> Self {
        if control & 1 == 0 {
            Self::Output
        } else {
            Self::Error
        }
    }

    /// Goes around the standard library's lock, which the thread that waits for the kernel may hold.
    fn write(self, text: &[u8]) {
        #[cfg(unix)]
        fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
            stream.as_fd().try_clone_to_owned().map(File::from)
        }
        #[cfg(windows)]
        fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
            stream.as_handle().try_clone_to_owned().map(File::from)
        }
        let file = match self {
            Self::Output => duplicate(io::stdout()),
            Self::Error => duplicate(io::stderr()),
        };
        // As with C's printf, a closed stream is no reason to fail the kernel.
        let _ = file.and_then(|mut file| file.write_all(text));
    }
}
