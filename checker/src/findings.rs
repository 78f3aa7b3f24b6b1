//! Collects the findings of one launch, and folds repeats.

use anyroc_core::{Finding, FindingKind, Site};
use rustc_hash::FxHashMap;

/// The most findings of one kind that a launch reports, once repeats are folded.
const MOST_OF_A_KIND: usize = 25;

/// The most keys of one kind that are told apart. Unrolled code has many for one line.
const MOST_KEYS_OF_A_KIND: usize = 4096;

/// What repeats of a finding have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub kind: FindingKind,
    /// Tells apart different findings of one kind at the same instructions.
    pub variant: &'static str,
    /// The device addresses of the instructions, or 0.
    pub pcs: [u64; 2],
}

impl Key {
    pub fn new(kind: FindingKind, variant: &'static str, pcs: [u64; 2]) -> Self {
        Self { kind, variant, pcs }
    }
}

/// A finding that counts only once it is confirmed. These are small numbers, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DoubtId(pub u32);

/// A finding with a count of 0 is still in doubt.
struct Entry {
    variant: &'static str,
    finding: Finding,
}

#[derive(Default)]
pub struct Findings {
    entries: Vec<Entry>,
    by_key: FxHashMap<Key, DoubtId>,
    keys_of_kind: FxHashMap<FindingKind, usize>,
}

impl Findings {
    /// Counts `times` occurrences. Only the first with this key calls `make`, so repeats are cheap.
    pub fn report(&mut self, key: Key, times: u64, make: impl FnOnce() -> Finding) {
        if let Some(id) = self.doubt(key, make) {
            self.entries[id.0 as usize].finding.count += times;
        }
    }

    /// Adds a finding that has its count already.
    pub fn add(&mut self, variant: &'static str, finding: Finding) {
        self.entries.push(Entry { variant, finding });
    }

    /// Prepares a finding that is reported only after [`Self::confirm`]. Past the limit it gives none.
    pub fn doubt(&mut self, key: Key, make: impl FnOnce() -> Finding) -> Option<DoubtId> {
        if let Some(id) = self.by_key.get(&key) {
            return Some(*id);
        }
        let keys = self.keys_of_kind.entry(key.kind).or_default();
        if *keys == MOST_KEYS_OF_A_KIND {
            return None;
        }
        *keys += 1;
        let (id, mut finding) = (DoubtId(self.entries.len() as u32), make());
        finding.count = 0;
        let variant = key.variant;
        self.entries.push(Entry { variant, finding });
        self.by_key.insert(key, id);
        Some(id)
    }

    /// Counts `times` occurrences of a doubt. The first may add a site, such as the use of a value.
    pub fn confirm(&mut self, id: DoubtId, times: u64, site: impl FnOnce() -> Option<Site>) {
        let finding = &mut self.entries[id.0 as usize].finding;
        if finding.count == 0 {
            finding.sites.extend(site());
        }
        finding.count += times;
    }

    /// The findings in the order in which they first happened, with those at the same lines folded.
    pub fn finish(self) -> Vec<Finding> {
        let (mut folded, mut by_lines) = (Vec::<Finding>::new(), FxHashMap::default());
        for Entry { variant, finding } in self.entries {
            if finding.count == 0 {
                continue;
            }
            let mut places: Vec<_> = finding.sites.iter().map(place).collect();
            places.sort();
            let key = (finding.kind, variant, finding.argument.clone(), places);
            let index = *by_lines.entry(key).or_insert(folded.len());
            match folded.get_mut(index) {
                Some(first) => first.count += finding.count,
                None => folded.push(finding),
            }
        }
        cap(folded)
    }
}

type Place = (Option<usize>, Vec<(String, u32)>, Option<u64>);

/// A site's step and lines. Without lines, its instruction stands for them.
fn place(site: &Site) -> Place {
    let lines = site.lines.iter().map(|at| (at.file.clone(), at.line));
    let instruction = site.instruction.filter(|_| site.lines.is_empty());
    (site.step, lines.collect(), instruction)
}

/// The last finding that is kept of a kind says how many were left out.
fn cap(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut kept, mut kinds) = (Vec::new(), FxHashMap::<_, (usize, usize)>::default());
    for finding in findings {
        let (count, last) = kinds.entry(finding.kind).or_default();
        *count += 1;
        if *count <= MOST_OF_A_KIND {
            *last = kept.len();
            kept.push(finding);
        }
    }
    for (count, last) in kinds.into_values() {
        if count > MOST_OF_A_KIND {
            let more = count - MOST_OF_A_KIND;
            kept[last].message += &format!(
                " (at least {more} more of this kind are left out: a launch reports {MOST_OF_A_KIND})"
            );
        }
    }
    kept
}
