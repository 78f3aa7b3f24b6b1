//! The table of a device's buffers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::Contents;
use crate::values::Definedness;

/// The most freed buffers that are remembered. The oldest is forgotten first.
const REMEMBERED_FREES: usize = 1 << 16;

/// One life of a range of addresses.
pub struct Buffer {
    pub range: Range<u64>,
    pub contents: Contents,
    /// `None` if the host can write it unseen.
    pub definedness: Option<Definedness>,
}

#[derive(Default)]
pub struct Buffers {
    /// By their first address.
    live: BTreeMap<u64, Arc<Buffer>>,
    /// The end and the age of each range that was freed and is not in use again, by its start.
    freed: BTreeMap<u64, (u64, u64)>,
    freed_by_age: BTreeMap<u64, u64>,
    frees: u64,
    /// The end of each range through which kernels print, by its start. These are no buffers.
    pub printed: BTreeMap<u64, u64>,
}

impl Buffers {
    /// It replaces whatever it overlaps.
    pub fn insert(&mut self, buffer: Buffer) {
        let Range { start, end } = buffer.range;
        let end = end.max(start.saturating_add(1));
        while let Some((&first, old)) = self.live.range(..end).next_back()
            && (old.range.end > start || first == start)
        {
            self.live.remove(&first);
        }
        while let Some((&first, &(last, age))) = self.freed.range(..end).next_back()
            && last > start
        {
            self.freed.remove(&first);
            self.freed_by_age.remove(&age);
        }
        self.live.insert(start, Arc::new(buffer));
    }

    pub fn free(&mut self, address: u64) {
        self.printed.remove(&address);
        let Some(buffer) = self.live.remove(&address) else {
            return;
        };
        if buffer.range.is_empty() {
            return;
        }
        self.frees += 1;
        self.freed.insert(address, (buffer.range.end, self.frees));
        self.freed_by_age.insert(self.frees, address);
        if self.freed.len() > REMEMBERED_FREES
            && let Some((_, oldest)) = self.freed_by_age.pop_first()
        {
            self.freed.remove(&oldest);
        }
    }

    /// The live buffer that holds `address`.
    pub fn at(&self, address: u64) -> Option<&Arc<Buffer>> {
        let [before, _] = self.around(address);
        before.filter(|buffer| buffer.range.contains(&address))
    }

    /// The last live buffer that starts at `address` or before, and the first that starts after it.
    pub fn around(&self, address: u64) -> [Option<&Arc<Buffer>>; 2] {
        let after = self.live.range(address.saturating_add(1)..).next();
        [self.live.range(..=address).next_back(), after].map(|entry| Some(entry?.1))
    }

    pub fn has_freed_in(&self, range: &Range<u64>) -> bool {
        let last = self.freed.range(..range.end).next_back();
        last.is_some_and(|(_, (end, _))| *end > range.start)
    }

    pub fn is_printed(&self, address: u64) -> bool {
        (self.printed.range(..=address).next_back()).is_some_and(|(_, end)| address < *end)
    }

    /// The freed buffer that held `address`.
    pub fn freed_at(&self, address: u64) -> Option<Range<u64>> {
        let (&start, &(end, _)) = self.freed.range(..=address).next_back()?;
        (address < end).then_some(start..end)
    }
}
