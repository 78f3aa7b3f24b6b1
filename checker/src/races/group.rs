//! What the check of races keeps for one group, and how its barriers order its waves.

use std::rc::Rc;

use anyroc_emulator::{Listing, Scope, Synchronisation};

use super::order::{Model, View, WaveOrder};
use super::shadow::Shadow;
use super::updates::NearUpdates;

pub struct WaveState {
    pub order: WaveOrder,
    /// The time at which its lanes last met, at a barrier or in an operation across the wave.
    pub lanes_met_at: u32,
    /// The instructions of its latest stores.
    pub recent_stores: [u64; 8],
    /// How often the address of its atomic updates has changed, and the latest.
    pub chains: u32,
    pub last_chain: Option<u64>,
    signals: usize,
    waits: usize,
    is_at_barrier: bool,
    /// Its view when it last signalled the barrier.
    signalled: Option<Rc<View>>,
}

impl WaveState {
    pub fn note_store(&mut self, pc: u64) {
        if !self.recent_stores.contains(&pc) {
            self.recent_stores.rotate_right(1);
            self.recent_stores[0] = pc;
        }
    }
}

pub struct GroupState {
    pub waves: Vec<WaveState>,
    pub lds: Option<Shadow>,
    pub updates: NearUpdates,
    /// What the waves have brought to the even and to the odd barriers. One wave can signal the next
    /// barrier before another has left the last.
    barriers: [Rc<View>; 2],
}

impl GroupState {
    pub fn new(group: u32, waves: usize) -> Self {
        let nothing = Rc::<View>::default();
        let wave = |index| WaveState {
            order: WaveOrder::new(group, index, nothing.clone()),
            lanes_met_at: 0,
            recent_stores: [0; _],
            chains: 0,
            last_chain: None,
            signals: 0,
            waits: 0,
            is_at_barrier: false,
            signalled: None,
        };
        Self {
            waves: (0..waves).map(wave).collect(),
            lds: None,
            updates: NearUpdates::default(),
            barriers: [nothing.clone(), nothing],
        }
    }

    /// Follows a barrier, a cache operation or the end of a wave.
    pub fn control(&mut self, index: usize, listing: &Listing, model: Model) {
        let is_alone = self.waves.len() == 1;
        let wave = &mut self.waves[index];
        let barrier = &mut self.barriers[wave.signals % 2];
        match listing.synchronisation {
            Some(Synchronisation::Barrier { signals, waits }) => {
                wave.lanes_met_at = wave.order.stamp.time;
                if signals && !is_alone {
                    wave.order.arrive(barrier, model);
                    wave.signals += 1;
                    wave.signalled = Some(wave.order.view.clone());
                }
                wave.is_at_barrier = waits && !is_alone;
            }
            Some(Synchronisation::Cache {
                writes_back,
                invalidates,
                scope,
            }) => {
                if writes_back && scope >= Scope::Device && model.needs_write_back {
                    wave.order.write_back(model);
                }
                if invalidates && scope >= Scope::Group {
                    wave.order.invalidate(scope);
                }
            }
            // A barrier waits for each wave to arrive or to end.
            _ if !is_alone && listing.name == "s_endpgm" => wave.order.arrive(barrier, model),
            _ => {}
        }
    }

    /// A wave that waited at a barrier and now runs again follows all that the others brought to it.
    #[inline]
    pub fn leave_barrier(&mut self, index: usize) {
        let wave = &mut self.waves[index];
        if !std::mem::take(&mut wave.is_at_barrier) {
            return;
        }
        let (barrier, view) = (&self.barriers[wave.waits % 2], &mut wave.order.view);
        wave.waits += 1;
        if (wave.signalled.take()).is_some_and(|signalled| Rc::ptr_eq(&signalled, view)) {
            *view = barrier.clone();
        } else {
            let view = Rc::make_mut(view);
            view.join(barrier);
            view.refresh();
        }
    }
}
