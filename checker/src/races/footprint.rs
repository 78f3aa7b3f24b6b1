//! The bytes that a step of a replay has used, in runs.

use std::ops::Range;
use std::sync::Arc;

use anyroc_core::Site;
use rustc_hash::FxHashMap;

use super::LaunchState;
use super::event::Kind;
use super::shadow::{SHARED, Shadow, WRITTEN};
use crate::scene::Scene;

/// Adjacent bytes that one step used in the same way.
pub struct Run {
    pub range: Range<u64>,
    pub kind: Kind,
    pub is_atomic: bool,
    parts: Vec<Part>,
}

/// The bytes from `address` on that one access used.
struct Part {
    address: u64,
    site: Arc<Site>,
    /// The group, and the work-item that used the first byte.
    who: Option<[[u32; 3]; 2]>,
}

impl Run {
    /// What a copy or a fill does.
    pub fn whole(range: Range<u64>, kind: Kind, site: Site) -> Self {
        let (address, site) = (range.start, Arc::new(site));
        Self {
            range,
            kind,
            is_atomic: false,
            parts: vec![Part {
                address,
                site,
                who: None,
            }],
        }
    }

    fn part_at(&self, address: u64) -> &Part {
        &self.parts[self.parts.partition_point(|part| part.address <= address) - 1]
    }

    /// What tells the access to `address` apart from those of other instructions.
    pub fn origin(&self, address: u64) -> *const Site {
        Arc::as_ptr(&self.part_at(address).site)
    }

    pub fn site(&self, address: u64) -> Site {
        let part = self.part_at(address);
        let mut site = Site::clone(&part.site);
        if let Some([group, work_item]) = part.who {
            site.group = Some(group);
            site.work_item = (address == part.address).then_some(work_item);
        }
        site
    }
}

/// The runs of a launch: first those of its loads and updates, then those of its stores.
pub fn runs(shadow: &Shadow, scene: &Scene<'_>, lanes: usize, state: &LaunchState) -> Vec<Run> {
    let (mut runs, mut sites) = (Vec::<Run>::new(), FxHashMap::default());
    let mut pages = shadow.pages.sorted();
    pages.retain(|(start, _)| !scene.may_be_heap(*start));
    for plane in SHARED.into_iter().chain([WRITTEN]) {
        let mut previous = 0;
        for (start, page) in &pages {
            for (index, cell) in page.plane(plane).iter().enumerate() {
                if cell.event() == 0 {
                    continue;
                }
                let (event, address) = (
                    &shadow.events[cell.event()],
                    start + ((index as u64) << page.shift),
                );
                let is_atomic = event.is_surely_atomic(true, state.model)
                    || (event.kind == Kind::Load && state.guesses.contains(&event.pc));
                let is_continued = |run: &Run| {
                    (run.range.end, run.kind, run.is_atomic) == (address, event.kind, is_atomic)
                };
                let mut run = runs.pop_if(|run| is_continued(run)).unwrap_or(Run {
                    range: address..address,
                    kind: event.kind,
                    is_atomic,
                    parts: Vec::new(),
                });
                if std::mem::replace(&mut previous, cell.event()) != cell.event()
                    || run.parts.is_empty()
                {
                    let site = (sites.entry((event.pc, event.kind.name())))
                        .or_insert_with(|| Arc::new(scene.site(event.pc, event.action())));
                    let group = scene.group(event.stamp.group, lanes);
                    let work_item = group.work_item(event.stamp.wave.into(), cell.lane());
                    run.parts.push(Part {
                        address,
                        site: site.clone(),
                        who: Some([group.id, work_item]),
                    });
                }
                run.range.end = address.saturating_add(1 << page.shift);
                runs.push(run);
            }
        }
    }
    runs
}
