//! Finds machine code that uses a register or memory before the wait that completes an access.
//!
//! The emulator completes each access at once. This check keeps the accesses that hardware could
//! still have under way, so a finding does not depend on timing.

mod memory;
mod queue;

use anyroc_core::{Finding, FindingKind};
use anyroc_emulator::decoded::{Address, Form, Instruction};
use anyroc_emulator::{
    AccessKind, Counter, Listing, MemoryAccess, Scope, Segment, Synchronisation, WaitRules,
};

use self::memory::{Footprint, Late};
use self::queue::{COUNTERS, Pending, Queues, Results};
use crate::findings::Key;
use crate::observer::{Check, Now};
use crate::operands::{Operands, Use, vector_of};
use crate::scene::{Group, Scene};

pub struct Waits {
    rules: WaitRules,
    /// The memory instruction that is making its accesses.
    issuing: Issue,
}

#[derive(Clone, Copy, Default)]
struct Issue {
    is_flat: bool,
    fills_lds: bool,
}

pub struct GroupWaits {
    waves: Vec<Queues>,
    /// The accesses that were under way when their waves came to the last two barriers.
    late: Vec<Late>,
}

/// What is worked out once for each instruction.
struct Plan {
    reads: Box<[Use]>,
    writes: Box<[Use]>,
    results: Results,
}

impl Plan {
    fn new(operands: Operands) -> Self {
        Self {
            reads: [operands.address, operands.reads].concat().into(),
            results: Results::of(&operands.writes),
            writes: operands.writes.into(),
        }
    }

    #[inline]
    fn of<'a>(listing: &'a Listing, now: &Now<'_>) -> &'a Self {
        listing.note(|| Self::new(Operands::of(listing.steps(), now.wave.state(), false)))
    }
}

impl Waits {
    pub fn new(scene: &Scene<'_>) -> Self {
        Self {
            rules: WaitRules::of(scene.processor),
            issuing: Issue::default(),
        }
    }

    /// Reports each access under way whose result the instruction reads or replaces.
    fn check_registers(&self, queues: &mut Queues, now: &mut Now<'_>, listing: &Listing) {
        let (steps, wave) = (listing.steps(), now.wave.state());
        let indexed;
        let plan = match steps.first().and_then(vector_of) {
            Some(vector) if vector.is_indexed(wave) => {
                indexed = Plan::new(Operands::of(steps, wave, true));
                &indexed
            }
            _ => Plan::of(listing, now),
        };
        for used in &*plan.reads {
            if queues.awaits(used) {
                self.check_use(queues, now, used, None);
            }
        }
        for used in &*plan.writes {
            if queues.awaits(used) {
                self.check_use(queues, now, used, Some(listing));
            }
        }
    }

    /// `writer` is the instruction, if it writes the register.
    #[inline(never)]
    fn check_use(
        &self,
        queues: &mut Queues,
        now: &mut Now<'_>,
        used: &Use,
        writer: Option<&Listing>,
    ) {
        // A second load through the same queue lands after the first.
        let follows = |counter| {
            writer.is_some_and(|listing| is_ordered(listing) && listing.counters.contains(&counter))
                && (counter != Counter::Load || self.rules.orders_results)
        };
        let lanes = used.lanes.mask(now.wave.state());
        while let Some(hazard) = queues.hazard(used, lanes, follows) {
            let (here, register) = (now.here(), used.register);
            let verb = if writer.is_some() {
                "overwritten"
            } else {
                "read"
            };
            let key = Key::new(FindingKind::MissingWait, verb, [here.wave.pc(), hazard.pc]);
            now.findings.report(key, 1, || {
                let cure = self.rules.spell(hazard.counter, hazard.count);
                let message = format!(
                    "{register} is {verb} while a load into it may be under way; put `{cure}` before this instruction"
                );
                let sites = vec![
                    here.site(hazard.lane, format!("{register} is {verb}")),
                    here.site_at(hazard.pc, hazard.lane, format!("load into {register}")),
                ];
                Finding::new(FindingKind::MissingWait, message, sites)
            });
            // One missing wait is one finding, however many instructions use the result.
            queues.wait(hazard.counter, hazard.count as usize);
        }
    }

    fn issue(&mut self, queues: &mut Queues, now: &Now<'_>, listing: &Listing) {
        let memory = listing.steps().iter().find_map(|step| match step {
            Instruction::Memory(memory) => Some(memory),
            _ => None,
        });
        self.issuing = memory.map_or(Issue::default(), |memory| Issue {
            is_flat: matches!(memory.address, Address::Flat { .. }),
            fills_lds: matches!(memory.form, Some(Form::ToLds(_))),
        });
        let is_flat = self.issuing.is_flat;
        let pending = Pending {
            pc: now.wave.pc(),
            results: Plan::of(listing, now).results,
            // The accesses of a flat instruction tell which lanes each counter stands for.
            lanes: match is_ordered(listing) {
                true if is_flat => 0,
                true => now.wave.exec(),
                false => !0,
            },
        };
        let keeps_order = is_ordered(listing) && (!is_flat || self.rules.orders_flat);
        for &counter in &listing.counters {
            queues.issue(counter, pending, keeps_order, &self.rules);
        }
    }

    fn synchronise(&self, state: &mut GroupWaits, now: &Now<'_>, listing: &Listing) {
        let queues = &mut state.waves[now.wave.index()];
        match listing.synchronisation {
            Some(Synchronisation::Wait(wait)) => {
                for counter in COUNTERS {
                    if let Some(count) = wait.count(counter) {
                        queues.wait(counter, count.into());
                    }
                }
            }
            Some(Synchronisation::Cache { writes_back, .. }) if !listing.name.starts_with("s_") => {
                let counter = if writes_back {
                    self.rules.stores
                } else {
                    Counter::Load
                };
                queues.issue(counter, Pending::default(), true, &self.rules);
            }
            Some(Synchronisation::Barrier { signals: true, .. }) => {
                let barrier = now.wave.state().barrier_signals + 1;
                // Other waves may still be before this barrier.
                state.late.retain(|late| late.barrier + 1 >= barrier);
                let all = COUNTERS
                    .into_iter()
                    .flat_map(|counter| queues.footprints(counter));
                state.late.extend(all.map(|(footprint, count)| Late {
                    footprint: footprint.clone(),
                    count,
                    wave: now.wave.index(),
                    barrier,
                    barrier_pc: now.wave.pc(),
                }));
            }
            _ => {}
        }
    }
}

/// Whether it completes in order with others of its kind. The scalar unit's accesses do not.
fn is_ordered(listing: &Listing) -> bool {
    matches!(
        listing.steps().first(),
        Some(Instruction::Memory(_) | Instruction::CrossLane(_))
    )
}

impl Check for Waits {
    type Group = GroupWaits;

    fn begin_group(&mut self, group: &Group, _: &Scene<'_>) -> GroupWaits {
        GroupWaits {
            waves: (0..group.waves()).map(|_| Queues::default()).collect(),
            late: Vec::new(),
        }
    }

    #[inline]
    fn instruction(&mut self, state: &mut GroupWaits, now: &mut Now<'_>, listing: &Listing) {
        if listing.synchronisation.is_some() {
            return self.synchronise(state, now, listing);
        }
        let queues = &mut state.waves[now.wave.index()];
        if queues.awaits_any() {
            self.check_registers(queues, now, listing);
        }
        if !listing.counters.is_empty() {
            self.issue(queues, now, listing);
        }
    }

    fn access(&mut self, state: &mut GroupWaits, now: &mut Now<'_>, access: &MemoryAccess<'_>) {
        let (index, Issue { is_flat, fills_lds }) = (now.wave.index(), self.issuing);
        let has_others = state.waves.len() > 1;
        let queues = &mut state.waves[index];
        let counter = match access.segment {
            Segment::Group if !fills_lds => Counter::Lds,
            _ if fills_lds || access.transfer.returns() => Counter::Load,
            _ => self.rules.stores,
        };
        if is_flat {
            let is_whole = access.lanes == now.wave.exec();
            queues.place_flat(counter, access.lanes, is_whole, &self.rules);
        }
        if counter == Counter::Lds {
            memory::check_own(queues, now, access, &self.rules);
        }
        if !state.late.is_empty() {
            memory::check_late(&mut state.late, now, access, &self.rules);
            // With this the wave may be telling others that it has waited since the barrier.
            if access.kind != AccessKind::Load && access.scope > Scope::Wave {
                (state.late).retain(|late| late.wave != index || queues.holds(&late.footprint));
            }
        }
        let can_be_early = match access.segment {
            Segment::Group => has_others || fills_lds,
            // One compute unit's cache serves its waves' accesses in order.
            Segment::Global => has_others && !now.wave.start().shares_cache && !access.is_scalar,
            _ => false,
        };
        if can_be_early {
            let pc = now.wave.pc();
            queues.add_footprint(counter, |ticket| {
                Footprint::new(pc, access, counter, ticket)
            });
        }
    }
}
