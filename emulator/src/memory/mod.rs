//! Loads, stores and atomics.
//!
//! Every vector access goes through the same three steps: `addressing` computes an address for each
//! lane, `spaces` checks those and turns them into host pointers, and `transfer` moves the data.

mod access;
pub mod addressing;
pub mod atomic;
pub mod buffer;
mod host;
pub mod scalar;
pub mod spaces;
pub mod transfer;

use self::access::access;
use self::addressing::{Address, Addresses, for_each_lane};
use self::spaces::Spaces;
use self::transfer::{Action, Transfer};
use crate::Segment;
use crate::fault::Step;
use crate::lanes::lanes_where;
use crate::wave::{M0, SPARE_VGPR, Wave};
use crate::{PRIVATE_APERTURE, SHARED_APERTURE};

/// A decoded vector memory or LDS instruction.
pub struct Memory {
    pub address: Address,
    pub transfer: Transfer,
    /// The access bypasses the caches, so the kernel may be synchronising with another thread.
    pub coherent: bool,
    /// If set, the loaded data goes to LDS at this offset from `m0`, instead of to a register.
    pub to_lds: Option<u32>,
}

impl Memory {
    #[inline(always)]
    pub fn execute(&self, wave: &mut Wave, spaces: &mut Spaces<'_>) -> Step {
        let exec = wave.exec();
        if exec == 0 {
            return Ok(());
        }
        if self.coherent {
            spaces.poll();
        }
        let (transfer, addresses) = (&self.transfer, &mut self.address.compute(wave));
        match self.address {
            Address::Flat { .. } => access_flat(wave, spaces, transfer, addresses, exec)?,
            Address::Buffer(ref buffer) => {
                buffer.access(wave, spaces, transfer, addresses, exec)?
            }
            Address::LdsPair { offsets, .. } => {
                let distance = offsets[1].wrapping_sub(offsets[0]);
                let second = &mut for_each_lane(|lane| {
                    (addresses[lane] as u32).wrapping_add(distance).into()
                });
                access(wave, spaces, transfer, Segment::Group, addresses, exec)?;
                let transfer = &transfer.second_of_pair();
                access(wave, spaces, transfer, Segment::Group, second, exec)?;
            }
            ref address => {
                let segment = match address {
                    Address::Global { .. } => Segment::Global,
                    Address::Scratch { .. } => Segment::Private,
                    _ => Segment::Group,
                };
                access(wave, spaces, transfer, segment, addresses, exec)?;
            }
        }
        self.to_lds
            .map_or(Ok(()), |offset| forward_to_lds(wave, spaces, offset, exec))
    }
}

#[inline(always)]
fn access_flat(
    wave: &mut Wave,
    spaces: &mut Spaces<'_>,
    transfer: &Transfer,
    addresses: &mut Addresses,
    exec: u64,
) -> Step {
    let mut global = exec;
    if addresses.iter().fold(0, |bits, address| bits | address) >= SHARED_APERTURE {
        for (aperture, segment) in [
            (SHARED_APERTURE, Segment::Group),
            (PRIVATE_APERTURE, Segment::Private),
        ] {
            let mask = lanes_where(global, |lane| addresses[lane] >> 32 == aperture >> 32);
            if mask != 0 {
                let offsets = &mut for_each_lane(|lane| addresses[lane] & 0xffff_ffff);
                access(wave, spaces, transfer, segment, offsets, mask)?;
                global &= !mask;
            }
        }
    }
    access(wave, spaces, transfer, Segment::Global, addresses, global)
}

/// Writes what a load left in the spare register to LDS, a dword for each lane.
fn forward_to_lds(wave: &mut Wave, spaces: &mut Spaces<'_>, offset: u32, exec: u64) -> Step {
    let start = (wave.sgpr(M0) & 0xffff).wrapping_add(offset);
    let mut addresses = for_each_lane(|lane| start.wrapping_add(4 * lane as u32).into());
    let store = Transfer {
        action: Action::Store { high: false },
        size: 4,
        data: [SPARE_VGPR; 2],
        result: 0,
    };
    access(wave, spaces, &store, Segment::Group, &mut addresses, exec)
}
