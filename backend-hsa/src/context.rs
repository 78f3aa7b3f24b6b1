//! What an open device shares with its programs.

use std::sync::atomic::Ordering::SeqCst;

use crate::gpu::Gpu;
use crate::hostcall::LazyListener;

/// The state of one open device. It counts as a user of the GPU until it is dropped.
pub struct Context {
    pub gpu: &'static Gpu,
    pub stack_size: u32,
    /// Packets in the ring of a new hardware queue.
    pub ring_size: u32,
    pub hostcall: LazyListener,
}

impl Context {
    pub fn new(gpu: &'static Gpu, stack_size: u32, ring_size: u32) -> Self {
        gpu.users.fetch_add(1, SeqCst);
        Self {
            gpu,
            stack_size,
            ring_size,
            hostcall: LazyListener::default(),
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.gpu.users.fetch_sub(1, SeqCst);
    }
}
