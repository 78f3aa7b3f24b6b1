//! Checks a transfer, then carries it out.

use super::addressing::Addresses;
use super::spaces::Spaces;
use super::transfer::Transfer;
use crate::Segment;
use crate::fault::Step;
use crate::wave::Wave;

/// Carries out `transfer` for the lanes of `mask`. It may overwrite `addresses`.
#[inline(never)]
pub fn access(
    wave: &mut Wave,
    spaces: &mut Spaces<'_>,
    transfer: &Transfer,
    segment: Segment,
    addresses: &mut Addresses,
    mask: u64,
) -> Step {
    let request = Request {
        transfer,
        segment,
        addresses,
        mask,
    };
    #[cfg(target_arch = "x86_64")]
    if crate::lanes::has_avx2() {
        // SAFETY: the host has the features.
        return unsafe { request.run_with_avx2(wave, spaces) };
    }
    request.run(wave, spaces)
}

/// The arguments of [`access`], for a caller that wants it inlined.
pub struct Request<'a> {
    pub transfer: &'a Transfer,
    pub segment: Segment,
    pub addresses: &'a mut Addresses,
    pub mask: u64,
}

impl Request<'_> {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,popcnt")]
    fn run_with_avx2(self, wave: &mut Wave, spaces: &mut Spaces<'_>) -> Step {
        self.run(wave, spaces)
    }

    #[inline(always)]
    pub fn run(self, wave: &mut Wave, spaces: &mut Spaces<'_>) -> Step {
        let Self {
            transfer,
            addresses,
            mask,
            ..
        } = self;
        let size = wave.size;
        if spaces.watch.is_some() && mask != 0 {
            spaces.report(
                wave,
                transfer,
                self.segment,
                &addresses[..size.lanes()],
                mask,
            );
        }
        let hosts = match self.segment {
            Segment::Global => spaces
                .global
                .translate_lanes(addresses, size, transfer, mask)?,
            Segment::Group => spaces.translate_lds(addresses, size, transfer, mask)?,
            Segment::Private => {
                spaces.translate_scratch(&mut wave.scratch, addresses, size, transfer, mask)?
            }
        };
        // SAFETY: translation checked each of these lanes for this transfer.
        unsafe { transfer.run(wave, addresses, hosts) };
        transfer.give_zeros(wave, mask & !hosts.lanes);
        Ok(())
    }
}
