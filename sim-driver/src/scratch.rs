//! How a compute queue asks the runtime for scratch memory, and gives it back.
//!
//! The emulator brings its own scratch memory. The runtime is still made to provide it, as on
//! hardware, because that allocates and can fail.

use crate::amd_queue::PROPERTY_USE_SCRATCH_ONCE;
use crate::queue::{Queue, Stopped};

// What the device tells the runtime through the inactive signal.
const NEEDS_SCRATCH_FOR_WAVE64: u64 = 1;
const NEEDS_SCRATCH_FOR_WAVE32: u64 = 0x400;
const DONE_WITH_SCRATCH: u64 = 0x200;

impl Queue {
    /// Waits until the queue has `bytes` for each lane of a wave.
    pub fn acquire_scratch(&self, bytes: u32, wave_size: u32) -> Result<(), Stopped> {
        let request = match wave_size {
            32 => NEEDS_SCRATCH_FOR_WAVE32,
            _ => NEEDS_SCRATCH_FOR_WAVE64,
        };
        while bytes > 0 && bytes * wave_size > self.scratch_per_wave() {
            let signal = self.inactive_signal();
            signal.store(request);
            self.stall_until(|| signal.value() == 0)?;
        }
        Ok(())
    }

    /// Hands back scratch that the runtime lent for one dispatch.
    pub fn return_scratch(&self) -> Result<(), Stopped> {
        if self.has_property(PROPERTY_USE_SCRATCH_ONCE) {
            self.inactive_signal().store(DONE_WITH_SCRATCH);
            self.stall_until(|| !self.has_property(PROPERTY_USE_SCRATCH_ONCE))?;
        }
        Ok(())
    }
}
