//! `printf` through a buffer, as OpenCL C does it. HIP takes every table of formats for one of its
//! own compiler's and throws on any other, so [`metadata`](crate::metadata) hides the table, and the
//! buffer is ours. As under HIP itself, such a launch waits for its kernel.

use std::slice;

use anyroc_core::{Memory, Result};
use anyroc_support::printf::{BUFFER_SIZE, Formats, reset_buffer};

use crate::context::Context;
use crate::memory::HipMemory;
use crate::sys::Address;

pub struct PrintfBuffer(HipMemory);

impl PrintfBuffer {
    pub fn new(context: Context) -> Result<Self> {
        HipMemory::on_host(context, BUFFER_SIZE)
            .map(Self)
            .inspect(|buffer| {
                // SAFETY: the memory is new, and has this size.
                unsafe { buffer.start().write_bytes(0, BUFFER_SIZE) };
            })
    }

    fn start(&self) -> *mut u8 {
        self.0.host_pointer().expect("it is host memory").as_ptr()
    }

    /// Gives `run` the address of the emptied buffer, and then prints what is in it.
    ///
    /// # Safety
    /// The device has finished with the buffer when `run` succeeds.
    pub unsafe fn print_after(
        &mut self,
        formats: &Formats,
        run: impl FnOnce(Address) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the device uses the buffer only inside `run`.
        let bytes = || unsafe { slice::from_raw_parts_mut(self.start(), BUFFER_SIZE) };
        reset_buffer(bytes());
        run(self.0.handle())?;
        formats.print(bytes());
        Ok(())
    }
}
