//! What all checks know about the running launch, and how they say where something happened.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyroc_code_object::KernelDescriptor;
use anyroc_core::Site;
use anyroc_emulator::{AccessKind, AddressSpace, Dispatch, Processor, read_words};
use anyroc_support::lock;

use crate::buffers::{Buffer, Buffers};
use crate::debug_info::{KernelFacts, Language};
use crate::{DebugInfo, Launch, Turn};

/// How many buffers a launch finds again without the table's lock.
const RECENT_BUFFERS: usize = 16;

/// Pointers further into the arguments than this are not followed.
const MOST_ARGUMENT_BYTES: u32 = 1 << 16;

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
    pub memory: &'a dyn AddressSpace,
    /// Where the kernel's arguments lie.
    pub arguments: Range<u64>,
    pub facts: OnceCell<KernelFacts>,
    pub debug_info: &'a DebugInfo,
    /// Other threads use it too, so nothing holds its lock while the kernel runs.
    pub buffers: &'a Mutex<Buffers>,
    pub recent: RefCell<Vec<Arc<Buffer>>>,
    /// A check that has reported why the kernel cannot end sets this, to stop it.
    pub has_given_up: Cell<bool>,
}

impl Scene<'_> {
    fn facts(&self) -> KernelFacts {
        let (descriptor, _) = self.dispatch.addresses();
        *(self.facts).get_or_init(|| self.debug_info.kernel(descriptor))
    }

    pub fn language(&self) -> Language {
        self.facts().language
    }

    /// Whether a global address may be one that `malloc` manages in this kernel.
    pub fn may_be_heap(&self, address: u64) -> bool {
        self.facts().uses_heap
            && match self.buffer_at(address) {
                Some(_) => self.argument_at(address).is_none(),
                None => self.debug_info.variable(address).is_none(),
            }
    }

    /// The group that started after `number` others.
    pub fn group(&self, number: u32, lanes: usize) -> Group {
        let (grid, whole) = self.dispatch.shape();
        let [width, height] = [0, 1].map(|axis| grid[axis].div_ceil(whole[axis]));
        let id = [
            number % width,
            number / width % height,
            number / width / height,
        ];
        let origin = [0, 1, 2].map(|axis| id[axis] * whole[axis]);
        let size = [0, 1, 2].map(|axis| whole[axis].min(grid[axis] - origin[axis]));
        Group {
            id,
            size,
            origin,
            lanes,
        }
    }

    /// Words for the global memory at `address`, which do not depend on where its buffer lies.
    pub fn name_bytes(&self, address: u64) -> String {
        let Some(buffer) = self.buffer_at(address) else {
            return match self.debug_info.variable(address) {
                Some((name, offset)) => format!("the bytes at offset {offset} of `{name}`"),
                None => "global memory".into(),
            };
        };
        let pointer = self.argument_at(address).map(|(_, value)| *value);
        let start = pointer
            .filter(|value| *value <= address)
            .unwrap_or(buffer.range.start);
        format!("the bytes at offset {} of a buffer", address - start)
    }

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

/// The addresses of a launch's arguments.
pub fn arguments(memory: &dyn AddressSpace, dispatch: &Dispatch) -> Range<u64> {
    let ((descriptor, start), mut words) = (dispatch.addresses(), [0; 16]);
    read_words(memory, descriptor, &mut words);
    let bytes = std::array::from_fn(|index| words[index / 4].to_le_bytes()[index % 4]);
    let size = KernelDescriptor::parse(&bytes).kernarg_size;
    start..start.saturating_add(size.min(MOST_ARGUMENT_BYTES).into())
}

pub fn count_bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

/// Such as "read of 4 bytes".
pub fn action(kind: AccessKind, size: u32) -> String {
    let name = match kind {
        AccessKind::Load => "read",
        AccessKind::Store => "write",
        AccessKind::Atomic { .. } => "atomic update",
    };
    format!("{name} of {}", count_bytes(size.into()))
}

/// The lanes of a mask, from the lowest.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
