//! Works out which global addresses an access may use.

use std::ops::Range;
use std::rc::Rc;

use anyroc_support::lock;
use rustc_hash::FxHashMap;

use crate::Reach;
use crate::scene::Scene;

/// An address that is mapped and in no buffer is an overrun if a buffer of the same mapping is this near.
const NEAR: u64 = 1 << 20;
/// An address that is not mapped is blamed on a buffer that is this near.
const FAR: u64 = 1 << 31;

/// Sorted ranges that neither overlap nor touch.
#[derive(Default)]
pub struct Ranges(Vec<Range<u64>>);

impl Ranges {
    fn new(ranges: impl Iterator<Item = Range<u64>>) -> Self {
        let mut ranges: Vec<_> = ranges.collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Self(ranges)
    }

    /// The range that holds `address`, or else the nearest.
    pub fn nearest(&self, address: u64) -> Option<&Range<u64>> {
        let after = self.0.partition_point(|range| range.start <= address);
        let around = self.0[after.saturating_sub(1)..].iter().take(2);
        around.min_by_key(|range| distance(range, address))
    }

    pub fn hold(&self, bytes: &Range<u64>) -> bool {
        (self.nearest(bytes.start))
            .is_some_and(|range| range.start <= bytes.start && bytes.end <= range.end)
    }
}

fn distance(range: &Range<u64>, address: u64) -> u64 {
    (range.start.saturating_sub(address)).max(address.saturating_add(1).saturating_sub(range.end))
}

/// The memory that an access belongs to.
pub struct Home {
    pub readable: Ranges,
    pub writable: Ranges,
    /// The buffer that these are parts of.
    pub buffer: Range<u64>,
    /// The number of the pointer that leads to it, if that is known.
    pub pointer: Option<usize>,
}

impl Home {
    /// Without parts, it is the whole buffer.
    fn new(buffer: Range<u64>, parts: &[&Reach], pointer: Option<usize>) -> Rc<Self> {
        let ranges = |must_be_writable: bool| {
            let parts = parts
                .iter()
                .filter(move |part| part.is_writable || !must_be_writable);
            parts.map(|part| part.range.clone())
        };
        let whole = || parts.is_empty().then(|| buffer.clone());
        Rc::new(Self {
            readable: Ranges::new(ranges(false).chain(whole())),
            writable: Ranges::new(ranges(true).chain(whole())),
            buffer,
            pointer,
        })
    }
}

/// What lies at an address that no live buffer holds.
pub enum Wilds {
    /// Memory that the checker has not been told of, such as code and arguments.
    Untold,
    Freed(Range<u64>),
    Beside(Rc<Home>),
    Nothing,
}

#[derive(Default)]
pub struct Homes {
    by_pointer: FxHashMap<u8, Option<Rc<Home>>>,
    by_buffer: FxHashMap<u64, Rc<Home>>,
    /// The mappings that were last found to hold no buffer.
    untold: Vec<Range<u64>>,
    /// The launch's reaches, by their first address.
    reaches: Option<Vec<Reach>>,
}

impl Homes {
    fn reaches_in(&mut self, scene: &Scene<'_>, buffer: &Range<u64>) -> Vec<&Reach> {
        let reaches = self.reaches.get_or_insert_with(|| {
            let mut reaches = scene.launch.reaches.to_vec();
            reaches.sort_by_key(|reach| reach.range.start);
            reaches
        });
        let first = reaches.partition_point(|reach| reach.range.start < buffer.start);
        let starting = reaches[first..]
            .iter()
            .take_while(|reach| reach.range.start <= buffer.end);
        starting
            .filter(|reach| reach.range.end <= buffer.end)
            .collect()
    }

    /// The home of addresses that come from one of the launch's pointers.
    pub fn of_pointer(&mut self, scene: &Scene<'_>, pointer: u8) -> Option<Rc<Home>> {
        if let Some(home) = self.by_pointer.get(&pointer) {
            return home.clone();
        }
        let home = self.find_for_pointer(scene, pointer.into());
        self.by_pointer.insert(pointer, home.clone());
        home
    }

    fn find_for_pointer(&mut self, scene: &Scene<'_>, pointer: usize) -> Option<Rc<Home>> {
        let (pointers, value) = (scene.launch.pointers, scene.launch.pointers[pointer].1);
        let ending_here = scene
            .buffer_at(value.wrapping_sub(1))
            .filter(|b| b.range.end == value);
        let (buffer, before) = match (scene.buffer_at(value), ending_here) {
            (Some(buffer), before) => (buffer.range.clone(), before),
            (None, before) => (before?.range.clone(), None),
        };
        let mut parts = self.reaches_in(scene, &buffer);
        if parts.iter().any(|part| part.range.start == value) {
            // A part that is no argument's can be reached from any pointer.
            let is_named =
                |part: &Reach| pointers.iter().any(|(_, other)| *other == part.range.start);
            parts.retain(|part| part.range.start == value || !is_named(part));
        } else if before.is_some() {
            // It may as well point just past the buffer before.
            return None;
        }
        Some(Home::new(buffer, &parts, Some(pointer)))
    }

    /// The home of an address of unknown origin.
    pub fn of_address(&mut self, scene: &Scene<'_>, address: u64) -> Result<Rc<Home>, Wilds> {
        if self.untold.iter().any(|range| range.contains(&address)) {
            return Err(Wilds::Untold);
        }
        match scene.buffer_at(address) {
            Some(buffer) => Ok(self.of_buffer(scene, buffer.range.clone())),
            None => Err(self.explore(scene, address)),
        }
    }

    fn of_buffer(&mut self, scene: &Scene<'_>, buffer: Range<u64>) -> Rc<Home> {
        if let Some(home) = (self.by_buffer.get(&buffer.start)).filter(|home| home.buffer == buffer)
        {
            return home.clone();
        }
        let home = Home::new(buffer.clone(), &self.reaches_in(scene, &buffer), None);
        self.by_buffer.insert(buffer.start, home.clone());
        home
    }

    fn explore(&mut self, scene: &Scene<'_>, address: u64) -> Wilds {
        // The caller may use the checker while it looks the address up.
        let mapping = scene.memory.region(address).map(|region| region.range());
        let mapping = mapping.filter(|mapping| mapping.contains(&address));
        let buffers = lock(scene.buffers);
        if let Some(freed) = buffers.freed_at(address) {
            return Wilds::Freed(freed);
        }
        let neighbours = buffers.around(address).into_iter().flatten();
        let nearest = neighbours
            .map(|buffer| buffer.range.clone())
            .filter(|buffer| {
                mapping
                    .as_ref()
                    .is_none_or(|mapping| mapping.contains(&buffer.start))
            })
            .min_by_key(|buffer| distance(buffer, address));
        let has_freed = (mapping.as_ref()).is_some_and(|mapping| buffers.has_freed_in(mapping));
        drop(buffers);
        let reach = if mapping.is_some() { NEAR } else { FAR };
        match (nearest, mapping) {
            (Some(buffer), _) if distance(&buffer, address) <= reach => {
                Wilds::Beside(self.of_buffer(scene, buffer))
            }
            (_, None) => Wilds::Nothing,
            (None, Some(mapping)) if !has_freed => {
                self.untold.truncate(7);
                self.untold.insert(0, mapping);
                Wilds::Untold
            }
            _ => Wilds::Untold,
        }
    }
}
