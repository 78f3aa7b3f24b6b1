//! Loads, stores and atomics.
//!
//! Every vector access goes through the same three steps: `addressing` computes an address for each
//! lane, `spaces` checks those and turns them into host pointers, and `transfer` moves the data.

mod access;
pub mod addressing;
pub mod atomic;
pub mod buffer;
pub mod formats;
pub mod forms;
mod host;
pub mod scalar;
pub mod spaces;
pub mod transfer;

use self::access::{Request, access};
use self::addressing::{Address, Addresses, for_each_lane};
use self::forms::Form;
use self::spaces::Spaces;
use self::transfer::Transfer;
use crate::fault::Step;
use crate::lanes::lanes_where;
use crate::wave::Wave;
use crate::{PRIVATE_APERTURE, SHARED_APERTURE, Segment};

/// A decoded vector memory or LDS instruction.
pub struct Memory {
    pub address: Address,
    pub transfer: Transfer,
    /// It reads past the caches, so the kernel may be waiting for another thread.
    pub polls: bool,
    pub form: Option<Form>,
}

impl Memory {
    /// `addresses` is room to work in.
    #[inline(always)]
    pub(crate) fn execute(
        &self,
        wave: &mut Wave,
        spaces: &mut Spaces<'_>,
        addresses: &mut Addresses,
    ) -> Step {
        let exec = wave.exec();
        if exec == 0 {
            return Ok(());
        }
        if self.polls {
            spaces.poll();
        }
        self.address.compute(wave, addresses);
        match (&self.form, self.address.segment()) {
            (None, Some(segment)) => {
                let transfer = &self.transfer;
                Request {
                    transfer,
                    segment,
                    addresses,
                    mask: exec,
                }
                .run(wave, spaces)
            }
            (None, None) => self.route(wave, spaces, &self.transfer, addresses, exec),
            (Some(form), _) => form.execute(self, wave, spaces, addresses),
        }
    }

    /// Makes the accesses to which the lanes' addresses lead.
    #[inline(never)]
    fn route(
        &self,
        wave: &mut Wave,
        spaces: &mut Spaces<'_>,
        transfer: &Transfer,
        addresses: &mut Addresses,
        lanes: u64,
    ) -> Step {
        match (&self.address, self.address.segment()) {
            (_, Some(segment)) => access(wave, spaces, transfer, segment, addresses, lanes),
            (Address::Buffer(buffer), _) => buffer.access(wave, spaces, transfer, addresses, false),
            _ => access_flat(wave, spaces, transfer, addresses, lanes),
        }
    }
}

fn access_flat(
    wave: &mut Wave,
    spaces: &mut Spaces<'_>,
    transfer: &Transfer,
    addresses: &mut Addresses,
    exec: u64,
) -> Step {
    let (mut global, mut any_bits) = (exec, 0);
    wave.size.for_each(|lane| any_bits |= addresses[lane]);
    if any_bits >= SHARED_APERTURE {
        for (aperture, segment) in [
            (SHARED_APERTURE, Segment::Group),
            (PRIVATE_APERTURE, Segment::Private),
        ] {
            let mask = lanes_where(global, |lane| addresses[lane] >> 32 == aperture >> 32);
            if mask != 0 {
                let offsets = &mut for_each_lane(wave.size, |lane| addresses[lane] & 0xffff_ffff);
                access(wave, spaces, transfer, segment, offsets, mask)?;
                global &= !mask;
            }
        }
    }
    access(wave, spaces, transfer, Segment::Global, addresses, global)
}
