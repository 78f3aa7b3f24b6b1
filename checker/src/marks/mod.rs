//! Follows the marks that a checked build has before each access of its source.
//!
//! They show what machine code does not: the array that an access belongs to, the alignment of its
//! type, whether it is atomic, and where a variable begins its life.

mod bounds;
mod pointers;
pub mod table;
mod variable;

use std::sync::Arc;

use anyroc_core::{Finding, FindingKind, Site, SourceLine};
use anyroc_emulator::{Listing, MemoryAccess, PRIVATE_APERTURE, SHARED_APERTURE, Scope, Segment};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::observer::{Check, Now};
use crate::scene::{Group, Scene, lanes_of};
use pointers::Pointers;
use table::{Kind, Mark, Operand};
use variable::Variable;

/// What the marks say about the current instruction or access, for the checks that follow.
#[derive(Clone, Copy, Debug, Default)]
pub struct Marks {
    /// The access has a mark, so the next three are known.
    pub is_checked_build: bool,
    pub is_atomic: bool,
    /// It is atomic only within its group.
    pub is_narrow: bool,
    pub is_volatile: bool,
    /// The value that is written has no padding.
    pub is_filled: bool,
    /// Where the first lane's access starts in the source, which may have become several.
    pub start: Option<u64>,
    /// The source has a barrier here. The compiler leaves out its instruction if a group has one wave.
    pub is_barrier: bool,
    /// The source has another operation here at which the lanes of a wave meet, such as a shuffle.
    pub joins_lanes: bool,
    /// The source has a fence or an atomic here that releases earlier accesses in this scope.
    pub releases: Option<Scope>,
    /// The source says whether the next barrier orders group memory, and global memory.
    pub barrier_flags: Option<[bool; 2]>,
}

/// A private variable begins its life in the active lanes, and holds no value.
pub struct NewVariable {
    /// In private memory, where it is the same for every lane.
    pub address: u64,
    pub size: u64,
    mark: Arc<Mark>,
}

impl NewVariable {
    pub fn name(&self) -> &str {
        self.mark.name.as_deref().unwrap_or_default()
    }
}

#[derive(Default)]
pub struct MarkCheck {
    /// By the addresses of their marks.
    overruns: FxHashMap<u64, Overrun>,
}

/// An access that has left its array.
struct Overrun {
    message: String,
    lines: Vec<SourceLine>,
    /// The first of those in which it did.
    work_items: FxHashSet<[u32; 3]>,
}

pub struct GroupMarks {
    pointers: Pointers,
    /// Each wave's last two accesses, the later one first. A copy of a struct has two marks.
    announced: Vec<[Announced; 2]>,
}

/// One lane's part in an access, by which the instructions that make it are recognised.
#[derive(Clone, Copy, Default)]
struct Announced {
    lane: usize,
    address: u64,
    size: u64,
    marks: Marks,
}

struct MarkHere(Option<Arc<Mark>>);

impl Check for MarkCheck {
    type Group = GroupMarks;

    fn begin_group(&mut self, group: &Group, _: &Scene<'_>) -> GroupMarks {
        GroupMarks {
            pointers: Pointers::default(),
            announced: vec![Default::default(); group.waves()],
        }
    }

    #[inline(always)]
    fn instruction(&mut self, state: &mut GroupMarks, now: &mut Now<'_>, listing: &Listing) {
        if listing.name == "s_nop" {
            self.follow(state, now, listing);
        }
    }

    #[inline(always)]
    fn access(&mut self, state: &mut GroupMarks, now: &mut Now<'_>, access: &MemoryAccess<'_>) {
        let aperture = match access.segment {
            Segment::Group => SHARED_APERTURE,
            Segment::Global => 0,
            _ => return,
        };
        let is_this = |announced: &&Announced| {
            let lane = if access.is_scalar { 0 } else { announced.lane };
            access.lanes >> lane & 1 != 0
                && (access.addresses[lane].wrapping_add(aperture)).wrapping_sub(announced.address)
                    < announced.size
        };
        if let Some(announced) = state.announced[now.wave.index()].iter().find(is_this) {
            now.marks = announced.marks;
        }
    }
}

impl MarkCheck {
    fn follow(&mut self, state: &mut GroupMarks, now: &mut Now<'_>, listing: &Listing) {
        let (wave, debug_info) = (now.wave, now.scene.debug_info);
        let MarkHere(Some(mark)) = listing.note(|| MarkHere(debug_info.mark(wave.pc()))) else {
            return;
        };
        let Some(lane) = lanes_of(wave.exec()).next() else {
            return;
        };
        match (mark.kind, mark.at, mark.from) {
            (Kind::Barrier, ..) => now.marks.is_barrier = true,
            (Kind::Meeting, ..) => now.marks.joins_lanes = true,
            (Kind::Release(scope), ..) => {
                (now.marks.joins_lanes, now.marks.releases) = (true, Some(scope))
            }
            (Kind::BarrierFlags(flags), ..) => now.marks.barrier_flags = Some(flags),
            (Kind::New, Some(at), _) => {
                now.new_variable = Some(Box::new(NewVariable {
                    address: at.address(wave, lane).wrapping_sub(PRIVATE_APERTURE),
                    size: mark.size,
                    mark: mark.clone(),
                }))
            }
            (Kind::Pointer, Some(at), from) => pass_on(&mut state.pointers, now, mark, at, from),
            (Kind::Access(verb), Some(at), Some(from)) => {
                self.check_access(&state.pointers, now, mark, verb, [at, from]);
                let marks = Marks {
                    is_checked_build: true,
                    is_atomic: mark.is_atomic,
                    is_narrow: mark.is_narrow,
                    is_volatile: mark.is_volatile,
                    is_filled: mark.is_filled,
                    start: Some(at.address(wave, lane)),
                    ..Marks::default()
                };
                let latest = Announced {
                    lane,
                    address: at.address(wave, lane),
                    size: (mark.size_in).map_or(mark.size, |size| size.value(wave, lane)),
                    marks,
                };
                let announced = &mut state.announced[wave.index()];
                *announced = [latest, announced[0]];
            }
            _ => {}
        }
    }

    /// An access that leaves its array also reads what nothing wrote, races with its neighbour's owner,
    /// or leaves its segment. Those findings would only distract from the first.
    pub fn drop_consequences(&self, findings: &mut Vec<Finding>) {
        let overruns = || self.overruns.values();
        let is_overrun = |site: &Site| {
            let is_here =
                |overrun: &&Overrun| !site.lines.is_empty() && overrun.lines == site.lines;
            let mut here = overruns().filter(is_here);
            here.any(|overrun| (site.work_item).is_some_and(|id| overrun.work_items.contains(&id)))
        };
        findings.retain(|finding| {
            finding.kind == FindingKind::Misaligned
                || overruns().any(|overrun| finding.message.starts_with(&overrun.message))
                || !finding.sites.iter().any(is_overrun)
        });
    }
}

/// Neighbouring lanes often have the same pointer, and are then noted together.
fn pass_on(
    pointers: &mut Pointers,
    now: &Now<'_>,
    mark: &Arc<Mark>,
    at: Operand,
    from: Option<Operand>,
) {
    let (wave, index) = (now.wave, now.wave.index());
    if pointers.is_empty() && from.is_some() && !mark.names_variable() {
        return;
    }
    let pair = |lane| {
        (
            at.address(wave, lane),
            from.map(|from| from.address(wave, lane)),
        )
    };
    let mut lanes = lanes_of(wave.exec()).peekable();
    while let Some(first) = lanes.next() {
        let (mut run, (pointer, root)) = (1u64 << first, pair(first));
        while let Some(lane) = lanes.next_if(|&lane| pair(lane) == (pointer, root)) {
            run |= 1 << lane;
        }
        match root {
            Some(root) if !mark.names_variable() => {
                let claims = pointers.claims(index, root).iter();
                let inherited = claims.map(|claim| (claim.lanes & run, claim.variable.clone()));
                for (lanes, variable) in Vec::from_iter(inherited.filter(|(lanes, _)| *lanes != 0))
                {
                    pointers.claim(index, lanes, pointer, variable);
                }
            }
            _ => {
                let mark = mark.clone();
                let variable = root.map(|start| Variable { start, mark });
                pointers.claim(index, run, pointer, variable);
            }
        }
    }
}
