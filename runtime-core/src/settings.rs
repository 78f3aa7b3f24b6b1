//! The part of the configuration that backends read.

use std::path::PathBuf;

/// What the application's configuration asks of a backend.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The ROCm installation to use, and no other.
    pub rocm_path: Option<PathBuf>,
    /// This backend's vendor library: the file, or the folder that holds it.
    pub library: Option<PathBuf>,
    /// Bytes of stack for each work-item of a kernel whose need is not known, as with recursion.
    /// They come on top of the kernel's own frame.
    pub stack_size: u32,
    /// Whether batches may be replayed as the vendor's graphs, where the backend would use those.
    pub graphs: bool,
    /// Packets in each queue's ring, where the backend owns the ring. A power of two.
    pub queue_size: Option<u32>,
    /// The processor that an emulating backend plays, such as `gfx942`.
    pub emulated_target: Option<String>,
    /// The part of a device's name or target that was asked for. The facade does the matching, so
    /// only a backend that makes its devices on demand needs it.
    pub device_name: Option<String>,
    /// Instructions after which an emulating backend stops a launch.
    pub instruction_limit: Option<u64>,
    /// Whether an emulating backend runs kernels under the checker.
    pub check: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rocm_path: None,
            library: None,
            stack_size: 1024,
            graphs: true,
            queue_size: None,
            emulated_target: None,
            device_name: None,
            instruction_limit: None,
            check: false,
        }
    }
}
