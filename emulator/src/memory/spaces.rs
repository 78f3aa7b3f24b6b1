//! Checks device addresses and turns them into host pointers.

use std::sync::atomic::{Ordering, fence};

use super::addressing::Addresses;
use super::transfer::{Action, Hosts, Transfer};
use crate::fault::{Step, Stop};
use crate::lanes::{FEW_LANES, WaveSize, active, first_lane, lanes_where};
use crate::observer::Watch;
use crate::wave::Wave;
use crate::{
    Access, AddressSpace, AtomicOperation, Atomics, FaultKind, MAX_GROUP_SEGMENT, MemoryAccess,
    Region, Segment,
};

/// The number of regions that are cached. If a kernel uses more, the oldest is evicted and looked
/// up again.
const REMEMBERED_REGIONS: usize = 16;

/// The memories that a group can reach. Scratch memory is not here, since each wavefront owns its
/// own.
pub struct Spaces<'a> {
    pub global: Global<'a>,
    pub lds: &'a mut [u64],
    /// A write past this many bytes of `lds` is a fault. Reads may use all of `lds`, because
    /// compilers widen them.
    pub writable_lds: u32,
    /// Bytes of scratch memory for each lane, a multiple of 8.
    pub scratch_size: u32,
    /// Set by accesses with which a kernel may be waiting for another group or the host.
    pub polled: bool,
    pub watch: Option<Watch<'a>>,
}

/// The caller's address space, with the regions that were used lately.
pub struct Global<'a> {
    space: &'a dyn AddressSpace,
    recent: [Region; REMEMBERED_REGIONS],
    oldest: usize,
}

impl Region {
    /// How many bytes it holds from `address` on.
    #[inline(always)]
    fn remaining(&self, address: u64) -> u64 {
        self.len.saturating_sub(address.wrapping_sub(self.base))
    }

    /// What to add to a device address to get the host's.
    #[inline(always)]
    fn displacement(&self) -> u64 {
        (self.host.expose_provenance() as u64).wrapping_sub(self.base)
    }
}

impl<'a> Global<'a> {
    pub fn new(space: &'a dyn AddressSpace) -> Self {
        Self {
            space,
            recent: [Region::new(0, 0, std::ptr::null_mut(), false); REMEMBERED_REGIONS],
            oldest: 0,
        }
    }

    #[inline(always)]
    fn region(&mut self, address: u64) -> Option<Region> {
        let mut recent = self.recent.iter();
        let found = recent.find(|region| address.wrapping_sub(region.base) < region.len);
        found.copied().or_else(|| self.look_up(address))
    }

    #[cold]
    fn look_up(&mut self, address: u64) -> Option<Region> {
        let region = self
            .space
            .region(address)
            .filter(|region| region.remaining(address) > 0)?;
        self.recent[self.oldest] = region;
        self.oldest = (self.oldest + 1) % REMEMBERED_REGIONS;
        Some(region)
    }

    /// Reads dwords from `address`, and returns how many bytes the region had. The rest are zeros.
    pub fn read(&mut self, address: u64, words: &mut [u32]) -> usize {
        let Some(region) = self.region(address) else {
            words.fill(0);
            return 0;
        };
        let available = region.remaining(address).min(size_of_val(words) as u64) as usize;
        let host = address.wrapping_add(region.displacement());
        for (index, word) in words.iter_mut().enumerate() {
            let size = available.saturating_sub(4 * index).min(4);
            // SAFETY: these bytes are in the region.
            *word = unsafe { super::host::load(host + 4 * index as u64, size) };
        }
        available
    }

    /// The host's address for one transfer.
    pub fn translate(&mut self, address: u64, transfer: &Transfer) -> Result<u64, FaultKind> {
        let region = self
            .region(address)
            .filter(|region| {
                region.remaining(address) >= transfer.size.into()
                    && (region.writable || !transfer.writes())
            })
            .ok_or_else(|| bad_address(address, transfer, Segment::Global))?;
        if let Action::Atomic { operation, .. } = transfer.action
            && (region.atomics == Atomics::None
                || region.atomics == Atomics::Pcie && operation == AtomicOperation::Other)
        {
            return Err(FaultKind::DroppedAtomic { address });
        }
        aligned(
            address.wrapping_add(region.displacement()),
            address,
            transfer,
        )
    }

    #[inline(always)]
    pub fn translate_lanes(
        &mut self,
        addresses: &mut Addresses,
        size: WaveSize,
        transfer: &Transfer,
        mask: u64,
    ) -> Step<Hosts> {
        if mask.count_ones() >= FEW_LANES
            && let Some(region) = self.region(addresses[first_lane(mask)])
            && let Some(hosts) = translate_all(addresses, size, &region, transfer, mask)
        {
            return Ok(hosts);
        }
        for lane in active(mask) {
            addresses[lane] = self
                .translate(addresses[lane], transfer)
                .map_err(|kind| Stop::in_lane(kind, lane))?;
        }
        Ok(Hosts::in_place(mask))
    }
}

impl Spaces<'_> {
    /// Tells the observer, if there is one. The scalar unit has a single address.
    #[cold]
    pub fn report(
        &mut self,
        wave: &Wave,
        transfer: &Transfer,
        segment: Segment,
        addresses: &[u64],
        lanes: u64,
    ) {
        if let Some(watch) = &mut self.watch {
            let access = MemoryAccess {
                segment,
                kind: transfer.kind(),
                scope: transfer.scope,
                is_scalar: addresses.len() == 1,
                lanes,
                addresses,
                size: transfer.size.into(),
                transfer,
            };
            watch.access(wave, &access);
        }
    }

    /// Prepares for a read that must see what other threads wrote.
    pub fn poll(&mut self) {
        fence(Ordering::SeqCst);
        self.polled = true;
    }

    /// Returns the lanes whose access reaches LDS. As on hardware, a read past the group's LDS
    /// gives zeros. A write past the largest possible LDS is dropped, since tuned kernels discard
    /// values that way. A write between the group's size and that limit is taken for a mistake.
    #[inline(always)]
    pub fn translate_lds(
        &mut self,
        addresses: &mut Addresses,
        size: WaveSize,
        transfer: &Transfer,
        mask: u64,
    ) -> Step<Hosts> {
        let limit = if transfer.writes() {
            self.writable_lds
        } else {
            u32::MAX
        };
        let region = Region::new(
            0,
            (size_of_val(self.lds) as u64).min(limit.into()),
            self.lds.as_mut_ptr().cast(),
            true,
        );
        if let Some(hosts) = translate_all(addresses, size, &region, transfer, mask) {
            return Ok(hosts);
        }
        let reached = lanes_where(mask, |lane| {
            region.remaining(addresses[lane]) >= transfer.size.into()
        });
        let stray = lanes_where(mask & !reached, |lane| {
            addresses[lane] < MAX_GROUP_SEGMENT.into()
        });
        if stray != 0 && transfer.writes() {
            let lane = first_lane(stray);
            return Err(Stop::in_lane(
                bad_address(addresses[lane], transfer, Segment::Group),
                lane,
            ));
        }
        for lane in active(reached) {
            let address = addresses[lane];
            addresses[lane] = aligned(address + region.displacement(), address, transfer)
                .map_err(|kind| Stop::in_lane(kind, lane))?;
        }
        Ok(Hosts::in_place(reached))
    }

    #[inline(always)]
    pub fn translate_scratch(
        &self,
        scratch: &mut [u64],
        addresses: &mut Addresses,
        size: WaveSize,
        transfer: &Transfer,
        mask: u64,
    ) -> Step<Hosts> {
        let bytes = u64::from(self.scratch_size);
        assert!(size_of_val(scratch) as u64 >= bytes * size.lanes() as u64);
        let region = Region::new(0, bytes, scratch.as_mut_ptr().cast(), true);
        let start = region.displacement();
        if let Some(hosts) = translate_all(addresses, size, &region, transfer, mask) {
            let mut lane_start = 0;
            size.for_each(|lane| {
                addresses[lane] += lane_start;
                lane_start += bytes;
            });
            return Ok(hosts);
        }
        for lane in active(mask) {
            let address = addresses[lane];
            let host = if bytes.saturating_sub(address) >= transfer.size.into() {
                aligned(start + lane as u64 * bytes + address, address, transfer)
            } else {
                Err(bad_address(address, transfer, Segment::Private))
            };
            addresses[lane] = host.map_err(|kind| Stop::in_lane(kind, lane))?;
        }
        Ok(Hosts::in_place(mask))
    }
}

/// The common case, without branches: `region` allows the address of every lane, active or not.
#[inline(always)]
fn translate_all(
    addresses: &Addresses,
    size: WaveSize,
    region: &Region,
    transfer: &Transfer,
    lanes: u64,
) -> Option<Hosts> {
    let last = region.len.checked_sub(transfer.size.into())?;
    if matches!(transfer.action, Action::Atomic { .. }) || (transfer.writes() && !region.writable) {
        return None;
    }
    // An address outside the region makes one of the two differences negative.
    let (mut from_start, mut to_end) = (0, 0);
    size.for_each(|lane| {
        let offset = addresses[lane].wrapping_sub(region.base);
        from_start |= offset;
        to_end |= last.wrapping_sub(offset);
    });
    ((from_start | to_end) >> 63 == 0).then(|| Hosts {
        lanes,
        displacement: region.displacement(),
        are_aligned: (from_start | region.host.addr() as u64).is_multiple_of(4),
    })
}

#[inline(always)]
fn aligned(host: u64, address: u64, transfer: &Transfer) -> Result<u64, FaultKind> {
    let size = u32::from(transfer.size);
    match transfer.action {
        Action::Atomic { .. } if host & u64::from(size - 1) != 0 => {
            Err(FaultKind::MisalignedAtomic { address, size })
        }
        _ => Ok(host),
    }
}

#[cold]
pub fn bad_address(address: u64, transfer: &Transfer, segment: Segment) -> FaultKind {
    let access = if transfer.writes() {
        Access::Write
    } else {
        Access::Read
    };
    FaultKind::BadAddress {
        address,
        size: transfer.size.into(),
        access,
        segment,
    }
}
