//! Checks that each access stays in its buffer, its slice or its segment.

mod homes;
mod provenance;
mod trespass;

use std::ops::Range;

use anyroc_core::{Finding, FindingKind};
use anyroc_emulator::decoded::{Instruction, ScalarMemory};
use anyroc_emulator::{AccessKind, Listing, MAX_GROUP_SEGMENT, MemoryAccess, Segment, read_words};

use self::homes::{Homes, Wilds};
use self::provenance::{Flow, MOST_POINTERS, Origins};
use self::trespass::{Trespass, Wrong};
use crate::debug_info::Language;
use crate::findings::{DoubtId, Key};
use crate::observer::{Check, Excess, Now};
use crate::scene::{Group, Scene, action, lanes_of};

/// Tensile reads at 15 MiB. A wrong index is seldom off by so much.
const FIRST_ADDRESS_FOR_ZEROS: i32 = 8 << 20;

pub struct Bounds {
    homes: Homes,
    /// For each dword of the arguments, the number of the pointer that starts there.
    pointers: Vec<Option<u8>>,
    /// The pointer that the current instruction's address comes from.
    origin: Option<u8>,
    /// What was wrong with the latest access, which the emulator may be about to refuse.
    pub latest: Option<Latest>,
}

#[derive(Clone, Copy)]
pub enum Latest {
    Reported,
    InDoubt(DoubtId),
}

impl Bounds {
    pub fn new(scene: &Scene<'_>) -> Self {
        let Range { start, end } = scene.arguments;
        let mut words = vec![0; (end - start) as usize / 4];
        read_words(scene.memory, start, &mut words);
        let pairs = words.windows(2);
        Self {
            homes: Homes::default(),
            pointers: pairs
                .map(|pair| pointer_in(scene, pair[0], pair[1]))
                .collect(),
            origin: None,
            latest: None,
        }
    }

    fn global(&mut self, now: &mut Now<'_>, access: &MemoryAccess<'_>) {
        let (scene, writes) = (now.scene, access.kind != AccessKind::Load);
        let own = self
            .origin
            .and_then(|pointer| self.homes.of_pointer(scene, pointer));
        let extent = extent(access);
        let first = own
            .clone()
            .map_or_else(|| self.homes.of_address(scene, extent.start), Ok);
        match first {
            Ok(home) if Trespass::against(&home, extent.clone(), writes).is_none() => return,
            Err(Wilds::Untold) if extent.end - extent.start == access.size.into() => return,
            _ => {}
        }
        let homes = &mut self.homes;
        self.latest = report(now, access, |bytes| {
            let home = own
                .clone()
                .map_or_else(|| homes.of_address(scene, bytes.start), Ok);
            let wrong = match home {
                Ok(home) | Err(Wilds::Beside(home)) => {
                    return Trespass::against(&home, bytes, writes);
                }
                Err(Wilds::Untold) => return None,
                Err(Wilds::Freed(range)) => Wrong::Freed(range),
                Err(Wilds::Nothing) => Wrong::Unmapped,
            };
            let pointer = self.origin.map(usize::from);
            Some(Trespass {
                bytes,
                wrong,
                pointer,
            })
        });
    }

    fn segment(&mut self, now: &mut Now<'_>, access: &MemoryAccess<'_>) {
        let scene = now.scene;
        let (size, what) = match access.segment {
            Segment::Group => (scene.dispatch.group_bytes(), "group memory"),
            _ => (scene.dispatch.private_bytes(), "private memory"),
        };
        if extent(access).end <= size.into() {
            return;
        }
        // Tuned kernels discard a value by writing it far past any LDS, and get zeros by reading there.
        let is_meant = |address: u64| {
            let is_far = match access.kind {
                AccessKind::Load => address as i32 >= FIRST_ADDRESS_FOR_ZEROS,
                _ => (address as i32).unsigned_abs() >= MAX_GROUP_SEGMENT,
            };
            is_far && access.segment == Segment::Group && scene.language() == Language::Other
        };
        self.latest = report(now, access, |bytes| {
            (bytes.end > size.into() && !is_meant(bytes.start)).then(|| Trespass {
                bytes,
                wrong: Wrong::Outside(0..size.into(), what),
                pointer: None,
            })
        });
    }
}

/// The number of the launch's pointer that has this value.
fn pointer_in(scene: &Scene<'_>, low: u32, high: u32) -> Option<u8> {
    let value = u64::from(high) << 32 | u64::from(low);
    let mut pointers = scene.launch.pointers.iter().take(MOST_POINTERS);
    let index = pointers.position(|(_, pointer)| *pointer == value && value != 0)?;
    Some(index as u8)
}

/// From the lowest byte of any lane to the highest.
#[inline]
fn extent(access: &MemoryAccess<'_>) -> Range<u64> {
    let addresses = lanes_of(access.lanes).map(|lane| access.addresses[lane]);
    let (low, high) = addresses.fold((u64::MAX, 0), |(low, high), at| (low.min(at), high.max(at)));
    low..high.saturating_add(access.size.into())
}

/// Reports the lanes that `check` objects to. A load that a compiler may have widened, or that the
/// hardware answers with zeros, is left to be reported where its value is used.
#[cold]
fn report(
    now: &mut Now<'_>,
    access: &MemoryAccess<'_>,
    mut check: impl FnMut(Range<u64>) -> Option<Trespass>,
) -> Option<Latest> {
    let (here, is_global) = (now.here(), access.segment == Segment::Global);
    let mut latest = None;
    for lane in lanes_of(access.lanes) {
        let start = access.addresses[lane];
        let Some(trespass) = check(start..start.saturating_add(access.size.into())) else {
            continue;
        };
        let mut outside = trespass.bytes_outside();
        let may_be_widened = outside & 1 == 0 && (access.is_scalar || access.size > 8);
        let is_doubtful =
            access.kind == AccessKind::Load && (may_be_widened || access.segment == Segment::Group);
        let key = Key::new(trespass.kind(), "", [here.wave.pc(), is_doubtful.into()]);
        let finding = || {
            let lane = if access.is_scalar {
                here.first_lane()
            } else {
                lane
            };
            trespass.finding(
                here.scene,
                is_global,
                here.site(lane, action(access.kind, access.size)),
            )
        };
        if !is_doubtful {
            now.findings.report(key, 1, finding);
            latest = Some(Latest::Reported);
            continue;
        }
        if access.is_scalar {
            // The scalar unit loads a byte or a short as a whole dword.
            outside &= u64::MAX.unbounded_shl(outside.trailing_zeros().next_multiple_of(4));
        }
        if outside != 0
            && let Some(doubt) = now.findings.doubt(key, finding)
        {
            let bytes = [0; 64];
            now.excess
                .get_or_insert_with(|| Box::new(Excess { doubt, bytes }))
                .bytes[lane] = outside;
            latest = latest.or(Some(Latest::InDoubt(doubt)));
        }
    }
    latest
}

/// The scalar unit drops the low bits of an address, and so reads other bytes than were meant.
fn check_alignment(now: &mut Now<'_>, memory: &ScalarMemory) {
    let (here, size) = (now.here(), u32::from(memory.transfer.size));
    let parts = [Some(memory.base), memory.offset_register]
        .into_iter()
        .flatten();
    let address = parts.fold(memory.offset as u32, |sum, part| {
        sum.wrapping_add(here.wave.scalar(part))
    });
    let (unit, kind) = (size.min(4), FindingKind::Misaligned);
    if address % unit == 0 {
        return;
    }
    now.findings.report(Key::new(kind, "scalar", [here.wave.pc(), 0]), 1, || {
        let action = action(memory.transfer.kind(), size);
        let message = format!(
            "{action} at an address that is no multiple of {unit}: this instruction rounds the address down"
        );
        let mut finding = Finding::new(kind, message, vec![here.site(here.first_lane(), action)]);
        let argument = here.scene.argument_at(here.wave.state().pair(memory.base));
        finding.argument = argument.map(|(name, _)| name.clone());
        finding
    });
}

impl Check for Bounds {
    /// For each wave, from its first instruction on.
    type Group = Vec<Option<Origins>>;

    fn begin_group(&mut self, group: &Group, _: &Scene<'_>) -> Self::Group {
        (0..group.waves()).map(|_| None).collect()
    }

    #[inline]
    fn instruction(&mut self, state: &mut Self::Group, now: &mut Now<'_>, listing: &Listing) {
        let (wave, flow) = (now.wave, listing.note(|| Flow::of(listing)));
        let origins = state[wave.index()].get_or_insert_with(|| preloaded(now));
        self.origin = None;
        if origins.is_concerned(flow) {
            self.origin = origins.of_address(flow, wave.exec());
            origins.follow(flow, wave.exec());
        }
        if let [Instruction::ScalarMemory(memory)] = listing.steps() {
            check_alignment(now, memory);
        }
    }

    fn access(&mut self, state: &mut Self::Group, now: &mut Now<'_>, access: &MemoryAccess<'_>) {
        self.latest = None;
        let (arguments, start) = (&now.scene.arguments, access.addresses[0]);
        if access.is_scalar && arguments.contains(&start) {
            let loaded = self
                .pointers
                .iter()
                .skip((start - arguments.start) as usize / 4);
            let registers = usize::from(access.transfer.result)..;
            let origins = state[now.wave.index()].get_or_insert_default();
            for (pointer, register) in loaded.take(access.size as usize / 4).zip(registers) {
                pointer.inspect(|pointer| origins.set_scalar(register, *pointer));
            }
        } else if access.segment == Segment::Global {
            self.global(now, access);
        } else {
            self.segment(now, access);
        }
    }
}

/// The pointers that a wave starts with.
#[cold]
fn preloaded(now: &Now<'_>) -> Origins {
    let (mut origins, wave) = (Origins::default(), now.wave);
    if now.scene.processor.facts().family.preloads_kernargs {
        for low in 0..wave.start().scalars.saturating_sub(1) {
            let pointer = pointer_in(now.scene, wave.scalar(low), wave.scalar(low + 1));
            pointer.inspect(|pointer| origins.set_scalar(low.into(), *pointer));
        }
    }
    origins
}
