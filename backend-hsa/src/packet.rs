//! The two kinds of AQL packet that are used, as eight little-endian words.

use anyroc_support::Shape;
use anyroc_support::amdgpu::Segments;

use crate::sys;

const TYPE_BARRIER_AND: u64 = 3;
/// The packet starts only when all before it have completed.
const BARRIER_BIT: u64 = 1 << 8;
const ACQUIRE_SHIFT: u32 = 9;
const RELEASE_SHIFT: u32 = 11;

const KERNEL_OBJECT: usize = 4;

/// How far a packet's fence reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    None = 0,
    /// The fence orders memory among the kernels of this GPU.
    Agent = 1,
    /// The fence also reaches the host and the copy engines, so the L2 cache is written back or
    /// invalidated.
    System = 2,
}

/// When a launch may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// When all earlier packets have completed.
    InOrder,
    /// When the launch before it has started.
    Overlapping,
}

/// One packet. The low half of word 0 holds the header and the setup, and storing that half
/// publishes the packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet(pub [u64; 8]);

impl Packet {
    /// A launch that releases at agent scope. [`acquiring`](Self::acquiring) completes it.
    #[inline]
    pub fn dispatch(shape: Shape, segments: Segments, kernel_object: u64, arguments: u64) -> Self {
        let mut words = shape.packet(segments, kernel_object, arguments);
        words[0] |= BARRIER_BIT | (Scope::Agent as u64) << RELEASE_SHIFT;
        Self(words)
    }

    /// Waits for all earlier packets and for `dependency` (0 for none), fences, and completes a signal.
    pub fn barrier(scope: Scope, dependency: sys::Signal, completion: sys::Signal) -> Self {
        let header = TYPE_BARRIER_AND | BARRIER_BIT | (scope as u64) << RELEASE_SHIFT;
        Self([header, dependency, 0, 0, 0, 0, 0, completion]).acquiring(scope)
    }

    #[inline]
    pub fn acquiring(mut self, scope: Scope) -> Self {
        self.0[0] |= (scope as u64) << ACQUIRE_SHIFT;
        self
    }

    #[inline]
    pub fn starting(mut self, start: Start) -> Self {
        if start == Start::Overlapping {
            self.0[0] &= !BARRIER_BIT;
        }
        self
    }

    pub fn start(&self) -> Start {
        match self.0[0] & BARRIER_BIT {
            0 => Start::Overlapping,
            _ => Start::InOrder,
        }
    }

    /// The kernel's address, or 0 for a barrier. It holds after the device has invalidated the header.
    pub fn kernel_object(&self) -> u64 {
        self.0[KERNEL_OBJECT]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dispatch_has_the_header_of_hips_and_names_its_kernel() {
        let segments = Segments {
            group_bytes: 0,
            private_bytes: 0,
            has_dynamic_stack: false,
        };
        let packet = Packet::dispatch(Shape::ONE_WORK_ITEM, segments, 0x7040, 0x7180);
        assert_eq!(packet.acquiring(Scope::Agent).0[0] as u32, 0x1_0b02);
        assert_eq!(packet.kernel_object(), 0x7040);
    }

    #[test]
    fn a_barrier_fences_both_ways_and_names_no_kernel() {
        assert_eq!(
            Packet::barrier(Scope::System, 0x40, 0x80).0,
            [0x1503, 0x40, 0, 0, 0, 0, 0, 0x80]
        );
        assert_eq!(Packet::barrier(Scope::None, 0, 0x80).0[0], 0x103);
        assert_eq!(
            Packet::barrier(Scope::System, 0x40, 0x80).kernel_object(),
            0
        );
    }
}
