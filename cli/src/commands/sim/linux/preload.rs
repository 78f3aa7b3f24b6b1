//! The simulated driver's shared object, in memory that the command's processes can load.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};

static DRIVER: &[u8] = anyroc_sim_embed::driver!();

/// A file in the temporary folder would not do: the loader takes no path with a space or a colon,
/// and nothing from a file system that is mounted `noexec`.
pub struct Preload {
    _file: File,
    /// It leads through this process, so a child may close all its own descriptors.
    pub path: String,
}

impl Preload {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the name is a C string, and a new descriptor has no other owner.
        let mut file = unsafe {
            match libc::memfd_create(c"anyroc-sim-driver.so".as_ptr(), libc::MFD_CLOEXEC) {
                -1 => return Err(io::Error::last_os_error()),
                descriptor => File::from_raw_fd(descriptor),
            }
        };
        file.write_all(DRIVER)?;
        // In a namespace, `/proc` may know this process by another number than its own.
        let process = fs::read_link("/proc/self")?;
        Ok(Self {
            path: format!("/proc/{}/fd/{}", process.display(), file.as_raw_fd()),
            _file: file,
        })
    }
}
