//! The accesses that one wave may have under way.
//!
//! Accesses of one kind complete in order. So once a counter has fallen to `n`, at most the last `n`
//! of those are left. One that can overtake, or be overtaken, is only known to be complete at 0.

use std::collections::VecDeque;

use anyroc_emulator::decoded::{SPARE_SGPR, VGPR_ROWS};
use anyroc_emulator::{Counter, WaitRules};

use super::memory::Footprint;
use crate::operands::{Register, Use};

pub const COUNTERS: [Counter; 4] = [Counter::Load, Counter::Store, Counter::Lds, Counter::Scalar];

/// No counter holds more than this.
const MOST_UNORDERED: usize = 64;

const SLOTS: usize = SPARE_SGPR as usize + VGPR_ROWS;

/// The scalar registers come first.
#[inline]
fn slot(register: Register) -> usize {
    match register {
        Register::Scalar(number) => number.into(),
        Register::Vector(number) => usize::from(SPARE_SGPR) + usize::from(number),
    }
}

/// The neighbouring registers that an access fills.
#[derive(Clone, Copy, Default)]
pub struct Results {
    first: u16,
    end: u16,
    /// Of the last one. Any before it are filled wholly.
    last_bits: u32,
}

impl Results {
    pub fn of(writes: &[Use]) -> Self {
        let slots = writes.iter().map(|written| slot(written.register) as u16);
        let (first, last) = (slots.clone().min(), slots.max());
        let in_last = |written: &&Use| Some(slot(written.register) as u16) == last;
        Self {
            first: first.unwrap_or(0),
            end: last.map_or(0, |last| last + 1),
            last_bits: (writes.iter().filter(in_last)).fold(0, |bits, written| bits | written.bits),
        }
    }

    fn slots(self) -> std::ops::Range<usize> {
        self.first.into()..self.end.into()
    }

    fn overlap(self, used: &Use) -> bool {
        let slot = slot(used.register);
        self.slots().contains(&slot)
            && (slot + 1 < self.end.into() || self.last_bits & used.bits != 0)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Pending {
    pub pc: u64,
    pub results: Results,
    pub lanes: u64,
}

/// An access that must be complete, and the wait that would see to that.
pub struct Hazard {
    pub pc: u64,
    pub lane: usize,
    pub counter: Counter,
    pub count: u64,
}

#[derive(Default)]
struct Queue {
    ordered: VecDeque<Pending>,
    unordered: VecDeque<Pending>,
    /// How many have left `ordered`. An access's ticket is the number of those that entered before it.
    completed: u64,
    footprints: VecDeque<Footprint>,
}

pub struct Queues {
    queues: [Queue; 4],
    awaited: Awaited,
}

/// How many of the accesses under way fill each register, and all registers together.
struct Awaited {
    each: [u16; SLOTS],
    all: usize,
}

impl Awaited {
    fn add(&mut self, pending: &Pending) {
        self.all += pending.results.slots().len();
        (self.each[pending.results.slots()].iter_mut()).for_each(|count| *count += 1);
    }

    fn remove(&mut self, pending: &Pending) {
        self.all -= pending.results.slots().len();
        (self.each[pending.results.slots()].iter_mut()).for_each(|count| *count -= 1);
    }

    /// Completes all but the last `kept`, and returns how many those were.
    fn trim(&mut self, queue: &mut VecDeque<Pending>, kept: usize) -> u64 {
        let mut completed = 0;
        while queue.len() > kept
            && let Some(pending) = queue.pop_front()
        {
            self.remove(&pending);
            completed += 1;
        }
        completed
    }
}

impl Default for Queues {
    fn default() -> Self {
        Self {
            queues: Default::default(),
            awaited: Awaited {
                each: [0; SLOTS],
                all: 0,
            },
        }
    }
}

impl Queues {
    #[inline]
    pub fn awaits_any(&self) -> bool {
        self.awaited.all != 0
    }

    /// Whether some part of the register is awaited.
    #[inline]
    pub fn awaits(&self, used: &Use) -> bool {
        self.awaited.each[slot(used.register)] != 0
    }

    pub fn issue(&mut self, counter: Counter, pending: Pending, in_order: bool, rules: &WaitRules) {
        let queue = &mut self.queues[counter as usize];
        self.awaited.add(&pending);
        if in_order {
            queue.ordered.push_back(pending);
            // A wave stalls while its counter is full.
            self.wait(counter, rules.limits[counter as usize].into());
        } else {
            queue.unordered.push_back(pending);
            self.awaited.trim(&mut queue.unordered, MOST_UNORDERED);
        }
    }

    /// These lanes of the flat instruction that was just issued go through `counter`. If all its lanes
    /// do, it is an ordinary access of that kind.
    pub fn place_flat(&mut self, counter: Counter, lanes: u64, is_whole: bool, rules: &WaitRules) {
        let queue = &mut self.queues[counter as usize];
        let holder = match rules.orders_flat {
            true => &mut queue.ordered,
            false => &mut queue.unordered,
        };
        if let Some(pending) = holder.back_mut() {
            pending.lanes |= lanes;
        }
        if is_whole
            && !rules.orders_flat
            && let Some(pending) = holder.pop_back()
        {
            self.awaited.remove(&pending);
            self.issue(counter, pending, true, rules);
        }
    }

    #[inline]
    pub fn wait(&mut self, counter: Counter, count: usize) {
        let queue = &mut self.queues[counter as usize];
        if queue.ordered.len() > count {
            queue.completed += self.awaited.trim(&mut queue.ordered, count);
            while (queue.footprints.front())
                .is_some_and(|footprint| footprint.ticket < queue.completed)
            {
                queue.footprints.pop_front();
            }
        }
        if count == 0 {
            self.awaited.trim(&mut queue.unordered, 0);
        }
    }

    /// The latest access that fills these lanes of `used`. It passes over the ordered accesses of the
    /// counters that `follows` accepts.
    pub fn hazard(
        &self,
        used: &Use,
        lanes: u64,
        follows: impl Fn(Counter) -> bool,
    ) -> Option<Hazard> {
        let lanes = match used.register {
            Register::Scalar(_) if lanes == 0 => 1,
            _ => lanes,
        };
        COUNTERS.into_iter().find_map(|counter| {
            let queue = &self.queues[counter as usize];
            let unordered = queue.unordered.iter().rev().map(|pending| (0, pending));
            let ordered = (0..).zip(queue.ordered.iter().rev());
            let (count, pending) = (unordered.chain(ordered.take_while(|_| !follows(counter))))
                .find(|(_, pending)| pending.results.overlap(used) && pending.lanes & lanes != 0)?;
            Some(Hazard {
                pc: pending.pc,
                lane: (pending.lanes & lanes).trailing_zeros() as usize,
                counter,
                count,
            })
        })
    }

    /// Notes what the latest ordered access of `counter` touches. `make` is given its ticket.
    pub fn add_footprint(&mut self, counter: Counter, make: impl FnOnce(u64) -> Footprint) {
        let queue = &mut self.queues[counter as usize];
        if let Some(last) = queue.ordered.len().checked_sub(1) {
            queue
                .footprints
                .push_back(make(queue.completed + last as u64));
        }
    }

    /// The footprints of the accesses under way, each with the count to which `counter` must fall to complete it.
    pub fn footprints(
        &self,
        counter: Counter,
    ) -> impl DoubleEndedIterator<Item = (&Footprint, u64)> {
        let queue = &self.queues[counter as usize];
        let issued = queue.completed + queue.ordered.len() as u64;
        (queue.footprints.iter()).map(move |footprint| (footprint, issued - 1 - footprint.ticket))
    }

    pub fn holds(&self, footprint: &Footprint) -> bool {
        footprint.ticket >= self.queues[footprint.counter as usize].completed
    }
}
