//! Remembers who last wrote and read each byte.
//!
//! An [`Event`] is one access by a whole wave. A [`Cell`] of four bytes names an event and a lane,
//! and stands for a dword of memory, or for less in a page that has had narrower accesses.

use rustc_hash::FxHashMap;

use super::event::Event;

pub const PAGE: u64 = 512;

/// The planes of a page: the last store, and two loads or updates since then that nothing orders.
pub const WRITTEN: usize = 0;
pub const SHARED: [usize; 2] = [1, 2];

const LANE_BITS: u32 = 6;
const SEVERAL: u32 = 1 << LANE_BITS;
const EVENT_SHIFT: u32 = LANE_BITS + 1;
pub const MOST_EVENTS: usize = 1 << (32 - EVENT_SHIFT);

/// The default stands for no access.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Cell(u32);

impl Cell {
    pub fn new(event: u32, lane: usize) -> Self {
        Self(event << EVENT_SHIFT | lane as u32)
    }

    /// It is 0 for no access.
    pub fn event(self) -> u32 {
        self.0 >> EVENT_SHIFT
    }

    pub fn lane(self) -> usize {
        (self.0 % SEVERAL) as usize
    }

    /// Whether other lanes of the wave did the same.
    pub fn has_several(self) -> bool {
        self.0 & SEVERAL != 0
    }

    pub fn with_several(self, has_several: bool) -> Self {
        Self(self.0 | u32::from(has_several) << LANE_BITS)
    }
}

/// A plane is empty while none of its cells names an event.
pub struct Page {
    /// A cell stands for `1 << shift` bytes.
    pub shift: u32,
    planes: [Box<[Cell]>; 3],
    /// How many cells of each plane name one.
    used: [u16; 3],
    /// What the stores in the first plane wrote.
    values: Option<Box<[u8; PAGE as usize]>>,
}

impl Page {
    #[inline(always)]
    pub fn cells(&self, index: usize) -> [Cell; 3] {
        let cell = |plane: usize| self.planes[plane].get(index).copied().unwrap_or_default();
        [cell(0), cell(1), cell(2)]
    }

    pub fn plane(&self, plane: usize) -> &[Cell] {
        &self.planes[plane]
    }

    #[inline(always)]
    pub fn set(&mut self, plane: usize, index: usize, cell: Cell, events: &mut Events) {
        if self.planes[plane].is_empty() {
            self.planes[plane] = vec![Cell::default(); PAGE as usize >> self.shift].into();
        }
        let old = std::mem::replace(&mut self.planes[plane][index], cell);
        if old.event() != cell.event() {
            events.hold(cell.event(), 1);
            events.release(old.event());
            self.used[plane] += u16::from(old.event() == 0);
            self.used[plane] -= u16::from(cell.event() == 0);
            if self.used[plane] == 0 {
                self.planes[plane] = Box::default();
            }
        }
    }

    /// Records the low bytes of `value` for a cell, and returns whether they were there already.
    #[inline(always)]
    pub fn store(&mut self, index: usize, value: u32) -> bool {
        let (values, bytes) = (
            self.values.get_or_insert_with(|| Box::new([0; _])),
            value.to_le_bytes(),
        );
        let mut is_same = true;
        for (old, new) in values[index << self.shift..][..1 << self.shift]
            .iter_mut()
            .zip(bytes)
        {
            is_same &= std::mem::replace(old, new) == new;
        }
        is_same
    }

    #[cold]
    fn split(&mut self, shift: u32, events: &mut Events) {
        let parts = 1 << (self.shift - shift);
        for plane in &mut self.planes {
            (plane.iter()).for_each(|cell| events.hold(cell.event(), parts as u32 - 1));
            let cells = plane
                .iter()
                .flat_map(|cell| std::iter::repeat_n(*cell, parts));
            *plane = cells.collect();
        }
        self.used = self.used.map(|used| used * parts as u16);
        self.shift = shift;
    }
}

/// The events that cells name. One that none names any more makes room for another.
pub struct Events {
    events: Vec<Event>,
    holders: Vec<u32>,
    free: Vec<u32>,
}

impl Default for Events {
    fn default() -> Self {
        Self {
            events: vec![Event::NONE],
            holders: vec![0],
            free: Vec::new(),
        }
    }
}

impl std::ops::Index<u32> for Events {
    type Output = Event;

    fn index(&self, id: u32) -> &Event {
        &self.events[id as usize]
    }
}

impl std::ops::IndexMut<u32> for Events {
    fn index_mut(&mut self, id: u32) -> &mut Event {
        &mut self.events[id as usize]
    }
}

impl Events {
    /// The caller holds the event, and must release it. Past [`MOST_EVENTS`] there is no room.
    pub fn add(&mut self, event: Event) -> Option<u32> {
        if let Some(id) = self.free.pop() {
            (self.events[id as usize], self.holders[id as usize]) = (event, 1);
            return Some(id);
        }
        let id = Some(self.events.len()).filter(|id| *id < MOST_EVENTS)?;
        self.events.push(event);
        self.holders.push(1);
        Some(id as u32)
    }

    #[inline(always)]
    fn hold(&mut self, id: u32, times: u32) {
        if id != 0 {
            self.holders[id as usize] += times;
        }
    }

    /// The event can still be read until the next is added.
    #[inline(always)]
    pub fn release(&mut self, id: u32) {
        if id != 0 {
            self.holders[id as usize] -= 1;
            if self.holders[id as usize] == 0 {
                self.free.push(id);
            }
        }
    }
}

#[derive(Default)]
pub struct Pages {
    pages: Vec<Page>,
    by_number: FxHashMap<u64, u32>,
    latest: Option<(u64, u32)>,
}

impl Pages {
    /// The page that holds `address`, with cells of at most `1 << shift` bytes.
    #[inline(always)]
    pub fn at(&mut self, address: u64, shift: u32, events: &mut Events) -> &mut Page {
        let number = address / PAGE;
        let index = match self.latest {
            Some((latest, index)) if latest == number => index,
            _ => self.find(number, shift),
        };
        let page = &mut self.pages[index as usize];
        if page.shift > shift {
            page.split(shift, events);
        }
        page
    }

    fn find(&mut self, number: u64, shift: u32) -> u32 {
        let index = *self.by_number.entry(number).or_insert_with(|| {
            self.pages.push(Page {
                shift,
                planes: Default::default(),
                used: [0; 3],
                values: None,
            });
            self.pages.len() as u32 - 1
        });
        self.latest = Some((number, index));
        index
    }

    /// Each page with its address, from the lowest.
    pub fn sorted(&self) -> Vec<(u64, &Page)> {
        let pages = self.by_number.iter();
        let mut pages: Vec<_> = pages
            .map(|(number, index)| (number * PAGE, &self.pages[*index as usize]))
            .collect();
        pages.sort_unstable_by_key(|(address, _)| *address);
        pages
    }
}

/// The shadow of global memory during one launch, or of one group's LDS.
#[derive(Default)]
pub struct Shadow {
    pub pages: Pages,
    pub events: Events,
}
