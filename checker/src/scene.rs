//! What all checks know about the running launch, and how they say where something happened.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex};

use anyroc_core::Site;
use anyroc_emulator::{Dispatch, Processor};
use anyroc_support::lock;

use crate::buffers::{Buffer, Buffers};
use crate::{DebugInfo, Launch, Turn};

/// How many buffers a launch finds again without the table's lock.
const RECENT_BUFFERS: usize = 16;

/// One group of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub id: [u32; 3],
    /// Smaller than the launch's group size at the far edges of the grid.
    pub size: [u32; 3],
    /// The ID in the grid of its first work-item.
    pub origin: [u32; 3],
    /// The lanes of each wave.
    pub lanes: usize,
}

impl Group {
    pub fn work_items(&self) -> usize {
        self.size.iter().product::<u32>() as usize
    }

    pub fn waves(&self) -> usize {
        self.work_items().div_ceil(self.lanes)
    }

    /// The ID in the grid of the work-item in a lane of a wave.
    pub fn work_item(&self, wave: usize, lane: usize) -> [u32; 3] {
        let (index, [width, height, _]) = ((wave * self.lanes + lane) as u32, self.size);
        let local = [
            index % width,
            index / width % height,
            index / (width * height),
        ];
        [0, 1, 2].map(|axis| self.origin[axis].wrapping_add(local[axis]))
    }
}

pub struct Scene<'a> {
    pub launch: &'a Launch<'a>,
    pub dispatch: &'a Dispatch,
    pub processor: Processor,
    pub debug_info: &'a DebugInfo,
    /// Other threads use it too, so nothing holds its lock while the kernel runs.
    pub buffers: &'a Mutex<Buffers>,
    pub recent: RefCell<Vec<Arc<Buffer>>>,
    /// A check that has reported why the kernel cannot end sets this, to stop it.
    pub has_given_up: Cell<bool>,
}

impl Scene<'_> {
    /// The live buffer that holds `address`.
    pub fn buffer_at(&self, address: u64) -> Option<Arc<Buffer>> {
        let mut recent = self.recent.borrow_mut();
        if let Some(buffer) = recent.iter().find(|b| b.range.contains(&address)) {
            return Some(buffer.clone());
        }
        let buffer = lock(self.buffers).at(address)?.clone();
        recent.truncate(RECENT_BUFFERS - 1);
        recent.insert(0, buffer.clone());
        Some(buffer)
    }

    /// The name and the value of the argument that a global address most likely came from: of those
    /// that point into its buffer, the last one at or before it, or else the first.
    pub fn argument_at(&self, address: u64) -> Option<&(String, u64)> {
        let buffer = self.buffer_at(address)?;
        let pointers = self.launch.pointers.iter();
        pointers
            .filter(|(_, value)| buffer.range.contains(value))
            .min_by_key(|(_, value)| (*value > address, value.abs_diff(address)))
    }

    /// An instruction of this launch, with no work-item.
    pub fn site(&self, pc: u64, action: impl Into<String>) -> Site {
        let mut site = self.debug_info.site(pc);
        site.action = action.into();
        site.kernel = Some(self.launch.kernel.into());
        if let Turn::Step { index, .. } = self.launch.turn {
            site.step = Some(index);
        }
        site
    }

    /// An instruction, as one work-item executed it.
    pub fn site_of(
        &self,
        group: &Group,
        [wave, lane]: [usize; 2],
        pc: u64,
        action: impl Into<String>,
    ) -> Site {
        let mut site = self.site(pc, action);
        site.work_item = Some(group.work_item(wave, lane));
        site.group = Some(group.id);
        site
    }
}

/// The lanes of a mask, from the lowest.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
