//! Findings follow the results that they put in doubt: along a queue, through its events, and
//! through the buffers that its later work writes. Whoever first observes any of those gets the
//! finding, so tests that share nothing but a device get only their own.

use std::sync::{Arc, Mutex};

use anyroc_core::{Error, ErrorKind, Finding, Result, Site};
use anyroc_support::lock;

/// Repeats are folded when they are reported, so that a report does not depend on how far later work
/// has come. A queue that has this many findings folds at once, to bound its memory.
const MOST_UNFOLDED: usize = 64;

/// A finding, until it has been reported.
type Entry = Arc<Mutex<Option<Finding>>>;

/// The findings that a queue, an event or a buffer depends on, oldest first.
#[derive(Default)]
pub(crate) struct Trail(Mutex<Vec<Entry>>);

/// Whether the two are one bug, met in two launches.
fn is_repeat(first: &Finding, second: &Finding) -> bool {
    let is_at = |(a, b): (&Site, &Site)| {
        (&a.kernel, a.instruction, &a.lines) == (&b.kernel, b.instruction, &b.lines)
    };
    // The words can hold addresses and indices, which differ between launches.
    let words = |finding: &Finding| finding.message.replace(|c: char| c.is_ascii_hexdigit(), "");
    (first.kind, &first.argument, first.sites.len())
        == (second.kind, &second.argument, second.sites.len())
        && first.sites.iter().zip(&second.sites).all(is_at)
        && words(first) == words(second)
}

/// Counts `repeat` with `first`, if it is one.
fn fold(first: &mut Finding, repeat: &Finding) -> bool {
    let is_folded = is_repeat(first, repeat);
    if is_folded {
        first.count = first.count.saturating_add(repeat.count);
    }
    is_folded
}

impl Trail {
    fn unreported(&self) -> Vec<Entry> {
        let mut entries = lock(&self.0);
        entries.retain(|entry| lock(entry).is_some());
        entries.clone()
    }

    /// Adds the findings of one piece of work.
    pub(super) fn add(&self, findings: Vec<Finding>) {
        let earlier = self.unreported();
        for finding in findings {
            let takes_it =
                |entry: &Entry| lock(entry).as_mut().is_some_and(|it| fold(it, &finding));
            if earlier.len() < MOST_UNFOLDED || !earlier.iter().rev().any(takes_it) {
                lock(&self.0).push(Arc::new(Mutex::new(Some(finding))));
            }
        }
    }

    pub(crate) fn inherit(&self, from: &Self) {
        let inherited = from.unreported();
        let mut entries = lock(&self.0);
        entries.retain(|entry| lock(entry).is_some());
        for entry in inherited {
            if !entries.iter().any(|own| Arc::ptr_eq(own, &entry)) {
                entries.push(entry);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    pub(crate) fn forget(&self) {
        lock(&self.0).clear();
    }

    pub(super) fn take(&self) -> Vec<Finding> {
        let entries = std::mem::take(&mut *lock(&self.0));
        let mut folded = Vec::new();
        for finding in entries.iter().filter_map(|entry| lock(entry).take()) {
            if !folded.iter_mut().any(|first| fold(first, &finding)) {
                folded.push(finding);
            }
        }
        folded
    }

    pub(super) fn report(&self) -> Result<()> {
        let findings = self.take();
        let message = match findings.len() {
            0 => return Ok(()),
            1 => "the checker found 1 bug:".into(),
            count => format!("the checker found {count} bugs:"),
        };
        Err(Error::new(ErrorKind::Finding, message).with_findings(findings))
    }
}
