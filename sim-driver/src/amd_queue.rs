//! The ring of a compute queue, and the `amd_queue_t` through which it talks to the runtime.

use crate::fields::bits;
use crate::packet::PACKET_SIZE;
use crate::queue::Queue;
use crate::report::violation;
use crate::signal::Signal;

// Offsets in `amd_queue_t`.
const READ_INDEX: u64 = 128;
const SCRATCH_RING_SIZE: u64 = 140;
const PROPERTIES: u64 = 180;
const INACTIVE_SIGNAL: u64 = 192;

pub const PROPERTY_PROFILING: u32 = 1 << 3;
pub const PROPERTY_USE_SCRATCH_ONCE: u32 = 1 << 4;

impl Queue {
    pub fn slot(&self, index: u64) -> u64 {
        self.ring.base + (index * PACKET_SIZE as u64) % self.ring.bytes
    }

    /// The address of its `amd_queue_t`.
    pub fn descriptor(&self) -> u64 {
        self.ring.read_index - READ_INDEX
    }

    /// Names a packet in a report.
    pub fn place(&self, index: u64) -> String {
        format!(
            "packet {index} of queue {} on GPU {}",
            self.id, self.view.gpu
        )
    }

    /// Stores a code in the queue's inactive signal, which is how the device asks the runtime for
    /// scratch memory or reports an error.
    pub fn inactive_signal(&self) -> Signal<'_> {
        let handle = self
            .view
            .load_u64(self.descriptor() + INACTIVE_SIGNAL, "a queue");
        Signal::new(self, handle, "a queue's inactive signal")
            .unwrap_or_else(|| violation!("queue {} has no inactive signal", self.id))
    }

    pub fn has_property(&self, property: u32) -> bool {
        self.view
            .load_u32(self.descriptor() + PROPERTIES, "a queue")
            & property
            != 0
    }

    /// Bytes of scratch memory that the runtime has provided for each wave.
    pub fn scratch_per_wave(&self) -> u32 {
        let generation = self.machine.settings.card.generation;
        let register = self
            .view
            .load_u32(self.descriptor() + SCRATCH_RING_SIZE, "a queue");
        bits(register, 12, generation.wave_scratch_bits) * generation.wave_scratch_unit
    }
}
