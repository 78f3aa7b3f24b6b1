//! What a batch works out once for all its replays: its recordings, their edges, and the ranges it uses.

use std::ptr;
use std::sync::Mutex;

use anyroc_core::{Recording, Result, StepOfReplay};

use super::entry::{Entry, Work};
use crate::device::{DeferredRelease, Device};
use crate::locks::own;
use crate::memory::OwnedUses;
use crate::order::{Mode, Tracked, edges};

pub(super) struct Plan {
    pub parts: Vec<Part>,
    /// All that the entries use, with neighbouring ranges joined. It is `None` after a step has been
    /// given other buffers, which also leaves the edges in doubt.
    pub uses: Option<OwnedUses>,
}

/// The steps up to a timestamp, or up to the end.
#[derive(Default)]
pub(super) struct Part {
    /// The indices of the entries that give commands.
    pub entries: Vec<usize>,
    /// The index of the timestamp after them.
    pub timestamp: Option<usize>,
    /// In a graph, the commands that each command must follow.
    edges: Option<Vec<Vec<usize>>>,
    pub form: Form,
}

#[derive(Default)]
pub(super) enum Form {
    #[default]
    Unrecorded,
    /// The mutex only makes a batch `Sync`. It is never locked, since every use has `&mut`.
    Recording(Mutex<Box<dyn Recording>>),
    /// The backend has nothing faster than taking the commands one by one.
    Loop,
}

impl Plan {
    pub fn new(entries: &mut [Entry]) -> Self {
        let (mut parts, mut part) = (Vec::new(), Part::default());
        for (index, entry) in entries.iter_mut().enumerate() {
            entry.planned_at = entry.command().map(|_| (parts.len(), part.entries.len()));
            part.entries.extend(entry.planned_at.map(|_| index));
            if let Work::Timestamp(_) = entry.work {
                part.timestamp = Some(index);
                parts.push(std::mem::take(&mut part));
            }
        }
        parts.push(part);
        Self { parts, uses: None }
    }

    /// Works out whatever is missing or out of date.
    #[inline]
    pub fn complete(&mut self, device: &Device, entries: &[Entry], is_graph: bool) -> Result<()> {
        if self.uses.is_none() {
            self.uses = Some(joined_uses(entries));
            if is_graph {
                (self.parts.iter_mut()).for_each(|part| part.find_edges(device, entries));
            }
        }
        for part in &mut self.parts {
            if let Form::Unrecorded = part.form {
                part.form = part.record(device, entries)?;
            }
        }
        Ok(())
    }

    /// Gives the recording the changed launch of `entry`. Returns `false` if that has become empty, or
    /// is no longer so, which takes a new plan.
    pub fn update(&mut self, device: &Device, entry: &Entry) -> bool {
        let (Some((part, index)), Some(command)) = (entry.planned_at, entry.command()) else {
            return entry.planned_at.is_none() && entry.command().is_none();
        };
        let part = &mut self.parts[part];
        if let Form::Recording(recording) = &mut part.form
            // SAFETY: it is a checked launch of the same kernel, and the batch owns what it names.
            && !unsafe { own(recording).update(index, &command) }.unwrap_or(false)
        {
            part.retire(device);
        }
        true
    }

    pub fn retire(mut self, device: &Device) {
        self.parts.iter_mut().for_each(|part| part.retire(device));
    }
}

impl Part {
    /// What the checker has to know about the order of its command at `index`.
    #[cold]
    pub fn step_of(&self, replay: u64, index: usize, entries: &[Entry]) -> StepOfReplay {
        let step_at = |&index: &usize| entries[self.entries[index]].step;
        let previous = index.checked_sub(1).as_ref().map(step_at);
        let mut after = match &self.edges {
            Some(edges) => edges[index].iter().map(step_at).collect(),
            None => Vec::from_iter(previous),
        };
        after.dedup();
        StepOfReplay {
            replay,
            index: step_at(&index),
            after,
            is_continued: previous == Some(step_at(&index)),
        }
    }

    #[cold]
    fn find_edges(&mut self, device: &Device, entries: &[Entry]) {
        let found = Some(edges(
            self.entries.iter().map(|&index| &entries[index].uses),
        ));
        if found != self.edges {
            self.edges = found;
            self.retire(device);
        }
    }

    #[cold]
    fn record(&self, device: &Device, entries: &[Entry]) -> Result<Form> {
        let _span = tracing::debug_span!("record", steps = self.entries.len()).entered();
        let commands: Vec<_> = (self.entries.iter())
            .filter_map(|&index| entries[index].command())
            .collect();
        // The checker is told about each command, and finds a race in any order.
        if commands.is_empty() || device.is_checked() {
            return Ok(Form::Loop);
        }
        let context = device.context();
        context.tidy();
        // SAFETY: each command is checked, what it names is retired only after the recording, and
        // the edges are those of these commands.
        let recording = context.with_room(|| unsafe {
            match &self.edges {
                Some(edges) => context.backend.record_graph(&commands, edges),
                None => context.backend.record(&commands),
            }
        })?;
        Ok(recording.map_or(Form::Loop, |recording| Form::Recording(recording.into())))
    }

    fn retire(&mut self, device: &Device) {
        if let Form::Recording(recording) = std::mem::take(&mut self.form) {
            (device.context()).retire(DeferredRelease::Other(Box::new(recording)));
        }
    }
}

#[cold]
fn joined_uses(entries: &[Entry]) -> OwnedUses {
    let planned = entries.iter().filter(|entry| entry.planned_at.is_some());
    let mut all: Vec<_> = (planned.flat_map(|entry| &entry.uses))
        .filter(|(view, _)| view.size > 0)
        .collect();
    // Of those that start together, the longest comes first, and a write before a read.
    all.sort_unstable_by_key(|(view, mode)| {
        let allocation = ptr::from_ref(view.allocation());
        (allocation, view.offset, !view.size, *mode)
    });
    let mut joined = OwnedUses::new();
    for uses in all.chunk_by(|a, b| ptr::eq(a.0.allocation(), b.0.allocation())) {
        // For each mode, the index of the latest range in `joined`, and where that range ends.
        let mut runs: [Option<(usize, usize)>; 2] = [None; 2];
        for (view, mode) in uses.iter().copied() {
            let range = view.range();
            let is_written = runs[Mode::Write as usize].is_some_and(|(_, end)| range.end <= end);
            match &mut runs[*mode as usize] {
                _ if is_written => {}
                Some((_, end)) if range.end <= *end => {}
                Some((index, end)) if range.start <= *end => {
                    let start = joined[*index].0.offset;
                    (joined[*index].0, *end) = (view.sibling(start, range.end - start), range.end);
                }
                run => {
                    *run = Some((joined.len(), range.end));
                    joined.push((view.clone(), *mode));
                }
            }
        }
    }
    joined
}
