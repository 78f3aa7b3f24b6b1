//! Memory that is used while an access to it may still be under way.

use std::cell::OnceCell;
use std::mem::discriminant;
use std::ops::Range;

use anyroc_core::{Finding, FindingKind};
use anyroc_emulator::decoded::LANES;
use anyroc_emulator::{AccessKind, Counter, MemoryAccess, Segment, WaitRules};

use super::queue::Queues;
use crate::findings::Key;
use crate::observer::Now;
use crate::scene::{action, lanes_of};

/// The bytes that an access touches.
#[derive(Clone)]
pub struct Footprint {
    pub counter: Counter,
    pub ticket: u64,
    pc: u64,
    segment: Segment,
    kind: AccessKind,
    size: u64,
    lanes: u64,
    addresses: [u64; LANES],
    /// Most accesses are complete before anything asks for it.
    span: OnceCell<Range<u64>>,
}

/// An access that its wave did not wait for before it came to a barrier.
pub struct Late {
    pub footprint: Footprint,
    /// The count that would have completed it.
    pub count: u64,
    pub wave: usize,
    /// How many barriers its wave had then come to.
    pub barrier: u64,
    pub barrier_pc: u64,
}

fn span(addresses: &[u64], lanes: u64, size: u64) -> Range<u64> {
    let each = lanes_of(lanes).map(|lane| addresses[lane]);
    let (first, last) = each.fold((u64::MAX, 0), |(low, high), at| (low.min(at), high.max(at)));
    first..last.saturating_add(size)
}

/// An access, to be held against footprints.
struct Probe<'a> {
    access: &'a MemoryAccess<'a>,
    span: OnceCell<Range<u64>>,
}

impl Footprint {
    pub fn new(pc: u64, access: &MemoryAccess<'_>, counter: Counter, ticket: u64) -> Self {
        let mut addresses = [0; LANES];
        addresses[..access.addresses.len()].copy_from_slice(access.addresses);
        Self {
            counter,
            ticket,
            pc,
            segment: access.segment,
            kind: access.kind,
            size: access.size.into(),
            lanes: access.lanes,
            addresses,
            span: OnceCell::new(),
        }
    }

    /// A lane of the access and one of this footprint that share a byte.
    fn overlap(&self, probe: &Probe<'_>) -> Option<[usize; 2]> {
        let (access, size) = (probe.access, u64::from(probe.access.size));
        if access.segment != self.segment {
            return None;
        }
        let ours = (self.span).get_or_init(|| span(&self.addresses, self.lanes, self.size));
        let theirs = (probe.span).get_or_init(|| span(access.addresses, access.lanes, size));
        if theirs.end <= ours.start || ours.end <= theirs.start {
            return None;
        }
        lanes_of(access.lanes).find_map(|lane| {
            let start = access.addresses[lane];
            let shares = |other: &usize| {
                let written = self.addresses[*other];
                start.wrapping_sub(written) < self.size || written.wrapping_sub(start) < size
            };
            let near = start < ours.end && ours.start < start.saturating_add(size);
            Some([
                lane,
                lanes_of(self.lanes).take_while(|_| near).find(shares)?,
            ])
        })
    }
}

/// Holds an LDS access against the wave's own loads to LDS, which go through another queue.
pub fn check_own(
    queues: &mut Queues,
    now: &mut Now<'_>,
    access: &MemoryAccess<'_>,
    rules: &WaitRules,
) {
    let span = OnceCell::new();
    let probe = Probe { access, span };
    let found = (queues.footprints(Counter::Load).rev())
        .find_map(|(fill, count)| Some((fill.overlap(&probe)?, fill.pc, count)));
    let Some(([lane, other], pc, count)) = found else {
        return;
    };
    let here = now.here();
    let key = Key::new(FindingKind::MissingWait, "fill", [here.wave.pc(), pc]);
    now.findings.report(key, 1, || {
        let message = format!(
            "group memory is used while a load into it may be under way; put `{}` before this instruction",
            rules.spell(Counter::Load, count)
        );
        let sites = vec![
            here.site(lane, action(access.kind, access.size)),
            here.site_at(pc, other, "load into group memory"),
        ];
        Finding::new(FindingKind::MissingWait, message, sites)
    });
    queues.wait(Counter::Load, count as usize);
}

/// Holds an access against what other waves had under way at the barrier that this wave passed last.
pub fn check_late(
    late: &mut Vec<Late>,
    now: &mut Now<'_>,
    access: &MemoryAccess<'_>,
    rules: &WaitRules,
) {
    let (here, span) = (now.here(), OnceCell::new());
    let (probe, barrier) = (Probe { access, span }, here.wave.state().barrier_waits);
    let found = late.iter().rev().find_map(|late| {
        let is_foreign = late.barrier == barrier && late.wave != here.wave.index();
        // Two reads may come in any order, and so may two atomics.
        let commute = access.kind != AccessKind::Store
            && discriminant(&access.kind) == discriminant(&late.footprint.kind);
        Some((
            late,
            (is_foreign && !commute).then(|| late.footprint.overlap(&probe))??,
        ))
    });
    let Some((first, [lane, other])) = found else {
        return;
    };
    let (early, wave) = (&first.footprint, first.wave);
    let key = Key::new(
        FindingKind::MissingWait,
        "barrier",
        [first.barrier_pc, early.pc],
    );
    now.findings.report(key, 1, || {
        let (memory, argument) = match access.segment {
            Segment::Group => ("group", None),
            _ => ("global", here.scene.argument_at(access.addresses[lane])),
        };
        let message = format!(
            "{memory} memory is used after a barrier at which another wave's access to it may be under way; put `{}` before the barrier",
            rules.spell(early.counter, first.count)
        );
        let theirs = |pc, action| here.scene.site_of(here.group, [wave, other], pc, action);
        let sites = vec![
            here.site(lane, action(access.kind, access.size)),
            theirs(early.pc, action(early.kind, early.size as u32)),
            theirs(first.barrier_pc, "barrier".into()),
        ];
        let mut finding = Finding::new(FindingKind::MissingWait, message, sites);
        finding.argument = argument.map(|(name, _)| name.clone());
        finding
    });
    // That wait would have completed the earlier accesses too.
    let (counter, ticket) = (early.counter, early.ticket);
    late.retain(
        |Late {
             wave: owner,
             footprint,
             ..
         }| { (*owner, footprint.counter) != (wave, counter) || footprint.ticket > ticket },
    );
}
