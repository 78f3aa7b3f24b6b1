//! Every timeline of the process, by its number.

use std::sync::{Mutex, OnceLock};

use anyroc_core::{Error, Result};
use anyroc_support::fork::Process;

use super::lock::{Lock, Rank};
use super::position::{HOST, MAX_TIMELINES, Position};
use super::timeline::Timeline;

const PAGE: usize = 256;

type Page = [OnceLock<&'static Timeline>; PAGE];

/// A timeline is never freed. That of a closed queue goes to the next queue of any device, and its
/// serials keep counting, because allocations may still name them.
pub(crate) struct Table {
    /// Looking a timeline up takes no lock.
    pages: [OnceLock<Box<Page>>; MAX_TIMELINES / PAGE],
    /// How many timelines there are, and those that no queue has.
    vacant: Lock<(usize, Vec<&'static Timeline>)>,
    pub(super) claims: Lock<()>,
}

impl Table {
    pub fn new() -> &'static Self {
        let table = Box::leak(Box::new(Self {
            pages: [const { OnceLock::new() }; _],
            vacant: Lock::new(Rank::Leaf, (HOST + 1, Vec::new())),
            claims: Lock::new(Rank::Claims, ()),
        }));
        table.add(HOST);
        table
    }

    /// The one that all devices share. A forked child gets a new one, since a thread of its parent
    /// may have held a lock of the old.
    pub fn of_this_process() -> &'static Self {
        static CURRENT: Mutex<Option<(Process, &Table)>> = Mutex::new(None);
        let mut current = anyroc_support::lock(&CURRENT);
        current.take_if(|(process, _)| process.has_forked());
        current
            .get_or_insert_with(|| (Process::current(), Self::new()))
            .1
    }

    fn add(&self, id: usize) -> &'static Timeline {
        let timeline = Box::leak(Box::new(Timeline::new(id)));
        let page = self.pages[id / PAGE].get_or_init(|| Box::new([const { OnceLock::new() }; _]));
        page[id % PAGE].get_or_init(|| timeline)
    }

    pub(super) fn take_vacant(&self) -> Result<&'static Timeline> {
        let (count, vacant) = &mut *self.vacant.lock();
        match vacant.pop() {
            Some(timeline) => Ok(timeline),
            None if *count == MAX_TIMELINES => Err(Error::unsupported(format_args!(
                "more than {} queues at once in one process",
                MAX_TIMELINES - 1
            ))),
            None => {
                *count += 1;
                Ok(self.add(*count - 1))
            }
        }
    }

    pub(super) fn vacate(&self, timeline: &'static Timeline) {
        self.vacant.lock().1.push(timeline);
    }

    #[inline]
    pub(super) fn timeline(&self, id: usize) -> &'static Timeline {
        let page = self.pages[id / PAGE].get();
        page.and_then(|page| page[id % PAGE].get())
            .expect("a position names a timeline of its own process")
    }

    /// Whether the work at `position` is known to have finished.
    #[inline]
    pub(super) fn is_past(&self, position: Position) -> bool {
        self.timeline(position.timeline())
            .is_past(position.serial())
    }
}
