//! The two kinds of AQL packet that are used, as eight little-endian words.

use crate::sys;

const TYPE_DISPATCH: u64 = 2;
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
    /// The kernels of this GPU.
    Agent = 1,
    /// The host and the copy engines too, for which the L2 cache is written back or dropped.
    System = 2,
}

/// The low half of word 0 is the header and the setup, which publish it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet(pub [u64; 8]);

/// The fields of a dispatch packet.
pub struct Dispatch {
    pub rank: u8,
    /// Each fits in 16 bits.
    pub group_size: [u32; 3],
    pub work_items: [u32; 3],
    pub private_bytes: u32,
    pub group_bytes: u32,
    pub kernel_object: u64,
    pub arguments: u64,
}

impl Packet {
    /// A launch that releases at agent scope. [`acquiring`](Self::acquiring) completes it.
    #[inline]
    pub fn dispatch(fields: Dispatch) -> Self {
        let header = TYPE_DISPATCH | BARRIER_BIT | (Scope::Agent as u64) << RELEASE_SHIFT;
        let ([group_x, group_y, group_z], [x, y, z]) = (
            fields.group_size.map(u64::from),
            fields.work_items.map(u64::from),
        );
        Self([
            header | u64::from(fields.rank) << 16 | group_x << 32 | group_y << 48,
            group_z | x << 32,
            y | z << 32,
            u64::from(fields.private_bytes) | u64::from(fields.group_bytes) << 32,
            fields.kernel_object,
            fields.arguments,
            0,
            0,
        ])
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

    /// The kernel's address, or 0 for a barrier. It holds after the device has invalidated the header.
    pub fn kernel_object(&self) -> u64 {
        self.0[KERNEL_OBJECT]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dispatch_has_the_layout_of_the_specification() {
        let fields = Dispatch {
            rank: 3,
            group_size: [0x100, 2, 3],
            work_items: [0x400, 4, 9],
            private_bytes: 16,
            group_bytes: 0x80,
            kernel_object: 0x7000_0000_0040,
            arguments: 0x7100_0000_0080,
        };
        let packet = Packet::dispatch(fields).acquiring(Scope::Agent);
        let dwords: Vec<_> = packet
            .0
            .iter()
            .flat_map(|&word| [word as u32, (word >> 32) as u32])
            .collect();
        assert_eq!(
            dwords,
            [
                0x30b02, 0x20100, 3, 0x400, 4, 9, 16, 0x80, 0x40, 0x7000, 0x80, 0x7100, 0, 0, 0, 0
            ]
        );
        assert_eq!(packet.kernel_object(), 0x7000_0000_0040);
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
