//! Happens-before: which accesses of other waves each wave is ordered after.
//!
//! Each wave numbers its own accesses, and those numbers are its time. What it knows of its own
//! group is a short vector, and what it knows of other groups is a [`Clock`].

use std::collections::VecDeque;
use std::rc::Rc;

use anyroc_emulator::{Scope, Segment};

use super::clock::Clock;

/// A wave has heard of another from this time on. No access is this early.
pub const HEARD_OF: u32 = 1;

/// More stores than this cannot be under way in one wave.
const MOST_STORES: usize = 64;

/// When an access happened.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    /// Counted in the order in which groups start.
    pub group: u32,
    pub wave: u8,
    pub time: u32,
}

/// What is the same for all waves of a launch.
#[derive(Clone, Copy, Default)]
pub struct Model {
    /// The waves of a whole group.
    pub waves: usize,
    /// Whether the waves of a group use one vector cache, so that they need no fences between them.
    pub shares_cache: bool,
    /// Whether other groups see a store only after a write-back of the cache.
    pub needs_write_back: bool,
    /// Whether an atomic store for the whole device differs from a plain store.
    pub stores_show_scope: bool,
}

impl Model {
    fn key(self, group: u32, wave: usize) -> u64 {
        u64::from(group) * self.waves as u64 + wave as u64
    }
}

/// The times up to which a wave knows the accesses of another wave of its group.
#[derive(Clone, Copy, Default)]
struct Known {
    /// They were issued. That is enough for group memory, which keeps its order.
    issued: u32,
    /// They are complete.
    seen: u32,
    /// No cache holds anything older, so that a plain load gets their values.
    fresh: u32,
    /// They were written back for other groups, or the source has released them to the device.
    written_back: u32,
}

/// All that a wave is ordered after.
#[derive(Clone, Default)]
pub struct View {
    /// By wave. It is empty until the group first synchronises.
    near: Vec<Known>,
    seen: Clock,
    fresh: Clock,
}

impl View {
    fn near(&self, wave: usize) -> Known {
        self.near.get(wave).copied().unwrap_or_default()
    }

    fn near_mut(&mut self, wave: usize, model: Model) -> &mut Known {
        self.near.resize(model.waves, Known::default());
        &mut self.near[wave]
    }

    /// Takes in the view of another wave of the group.
    pub fn join(&mut self, other: &Self) {
        let waves = self.near.len().max(other.near.len());
        self.near.resize(waves, Known::default());
        for (ours, theirs) in self.near.iter_mut().zip(&other.near) {
            ours.issued = ours.issued.max(theirs.issued);
            ours.seen = ours.seen.max(theirs.seen);
            ours.written_back = ours.written_back.max(theirs.written_back);
        }
        self.seen.join(&other.seen);
        self.fresh.join(&other.fresh);
    }

    /// Takes in what a write by a wave of the group passes on.
    pub fn join_release(&mut self, release: &Release, model: Model) {
        self.join(&release.view);
        let Stamp { wave, time, .. } = release.stamp;
        let issued = if release.is_declared {
            release.complete
        } else {
            time
        };
        let known = self.near_mut(wave.into(), model);
        known.issued = known.issued.max(issued);
        known.seen = (known.seen).max(if model.shares_cache {
            issued
        } else {
            release.complete
        });
    }

    /// The group's caches no longer hold anything older than what it has seen.
    pub fn refresh(&mut self) {
        (self.near.iter_mut()).for_each(|known| known.fresh = known.seen);
    }
}

/// What a write passes on to a wave that waits for it.
#[derive(Clone)]
pub struct Release {
    pub stamp: Stamp,
    /// The writer had waited for its own accesses up to this time.
    pub complete: u32,
    pub view: Rc<View>,
    /// The source declares the write atomic. It then passes on what the source has released, which
    /// `complete` and the view's `written_back` hold, whatever the machine code waits for.
    pub is_declared: bool,
}

impl Release {
    /// Adds to `clock` what the waves of other groups can learn from it.
    pub fn publish(&self, clock: &mut Clock, model: Model) {
        let (Stamp { group, wave, .. }, view) = (self.stamp, &self.view);
        let needs_write_back = model.needs_write_back || self.is_declared;
        clock.join(&view.fresh);
        for (other, known) in view.near.iter().enumerate() {
            if needs_write_back {
                clock.raise(model.key(group, other), known.written_back);
            } else if other != wave.into() {
                clock.raise(model.key(group, other), known.seen);
            }
        }
        let own = if needs_write_back {
            HEARD_OF
        } else {
            self.complete
        };
        clock.raise(model.key(group, wave.into()), own);
    }
}

/// How strongly an access must be ordered after an earlier one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Issued,
    Seen,
    Fresh,
}

/// One wave's place in the order.
pub struct WaveOrder {
    /// That of its latest access.
    pub stamp: Stamp,
    pub view: Rc<View>,
    /// The stores that it has not waited for, each with its number in their counter and its time.
    stores: VecDeque<(u64, u32)>,
    /// How many instructions that counter has counted.
    pub counted: u64,
    /// The time of the latest release in the source of a checked build.
    released_at: u32,
    /// The times up to which its next barrier orders group and global memory, if its flags say.
    barrier_covers: Option<[u32; 2]>,
    /// The time of its latest invalidation of a cache.
    pub invalidated_at: u32,
    /// Whether it has invalidated the device's caches, and has made no atomic read since.
    pub has_just_fenced: bool,
}

impl WaveOrder {
    pub fn new(group: u32, wave: usize, view: Rc<View>) -> Self {
        Self {
            stamp: Stamp {
                group,
                wave: wave as u8,
                time: HEARD_OF,
            },
            view,
            stores: VecDeque::new(),
            counted: 0,
            released_at: 0,
            barrier_covers: None,
            invalidated_at: 0,
            has_just_fenced: false,
        }
    }

    /// Whether the access at `earlier` is ordered before this wave's next.
    #[inline]
    pub fn follows(&self, earlier: Stamp, need: Need, model: Model) -> bool {
        let wave = usize::from(earlier.wave);
        if earlier.group == self.stamp.group {
            let known = self.view.near(wave);
            let time = match need {
                Need::Issued => known.issued,
                Need::Seen => known.seen,
                Need::Fresh => known.fresh,
            };
            if earlier.wave == self.stamp.wave || time >= earlier.time {
                return true;
            }
        }
        let far = match need {
            Need::Issued | Need::Seen => &self.view.seen,
            Need::Fresh => &self.view.fresh,
        };
        far.get(model.key(earlier.group, wave)) >= earlier.time
    }

    /// Notes that its latest access is a store to global memory, which is now under way.
    pub fn begin_store(&mut self) {
        if self.stores.len() == MOST_STORES {
            self.stores.pop_front();
        }
        self.stores.push_back((self.counted, self.stamp.time));
    }

    /// It waits until the counter of stores has fallen to `count`.
    pub fn wait(&mut self, count: u8) {
        let last = self.counted.saturating_sub(count.into());
        while self.stores.front().is_some_and(|store| store.0 <= last) {
            self.stores.pop_front();
        }
    }

    /// What its latest access passes on, if that is a write.
    pub fn release(&self, segment: Segment, is_declared: bool) -> Release {
        let time = self.stamp.time;
        let complete = match is_declared {
            true if self.released_at == time - 1 => time,
            true => self.released_at,
            false => self.stores.front().map_or(time, |store| store.1) - 1,
        };
        let mut view = self.view.clone();
        // Only what it has acquired reaches other groups. To keep the rest with each store would
        // keep a clock alive for each wave that has used a counter.
        if segment == Segment::Global && !view.seen.is_same(&view.fresh) {
            Rc::make_mut(&mut view).seen = view.fresh.clone();
        }
        Release {
            stamp: self.stamp,
            complete,
            view,
            is_declared,
        }
    }

    /// It has read the value of a write.
    pub fn observe(&mut self, release: &Release, model: Model) {
        let view = Rc::make_mut(&mut self.view);
        if release.stamp.group != self.stamp.group {
            return release.publish(&mut view.seen, model);
        }
        view.join_release(release, model);
        if model.shares_cache {
            view.refresh();
        }
    }

    /// It has read the result of atomic updates by its own group, or by others.
    pub fn observe_updates(&mut self, near: Option<&View>, far: Option<&Clock>, model: Model) {
        let view = Rc::make_mut(&mut self.view);
        near.inspect(|near| view.join(near));
        far.inspect(|far| view.seen.join(far));
        if model.shares_cache {
            view.refresh();
        }
    }

    pub fn invalidate(&mut self, scope: Scope) {
        let view = Rc::make_mut(&mut self.view);
        view.refresh();
        self.invalidated_at = self.stamp.time;
        if scope >= Scope::Device {
            view.fresh = view.seen.clone();
            self.has_just_fenced = true;
        }
    }

    pub fn declare_release(&mut self, scope: Scope, model: Model) {
        self.released_at = self.stamp.time;
        if scope >= Scope::Device {
            self.write_back(model);
        }
    }

    /// A memory that the flags leave out is still ordered as far as an earlier fence has released it.
    pub fn declare_barrier(&mut self, flags: [bool; 2]) {
        let covered = |is_named| {
            if is_named {
                self.stamp.time
            } else {
                self.released_at
            }
        };
        self.barrier_covers = Some(flags.map(covered));
    }

    pub fn write_back(&mut self, model: Model) {
        let view = Rc::make_mut(&mut self.view);
        view.near_mut(self.stamp.wave.into(), model).seen = self.stamp.time;
        (view.near.iter_mut()).for_each(|known| known.written_back = known.seen);
    }

    /// Adds all that it has done and knows to `barrier`, which passes it on to the whole group.
    pub fn arrive(&mut self, barrier: &mut Rc<View>, model: Model) {
        let barrier = Rc::make_mut(barrier);
        barrier.join(&self.view);
        let known = barrier.near_mut(self.stamp.wave.into(), model);
        let [issued, seen] = self.barrier_covers.take().unwrap_or([self.stamp.time; 2]);
        (known.issued, known.seen) = (known.issued.max(issued), known.seen.max(seen));
        barrier.refresh();
    }
}
