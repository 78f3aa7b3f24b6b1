//! The sizes of a launch, as a value that can be stored apart from its kernel and arguments.

use anyroc_core::{Kernel, Launch, Slot};

/// The sizes of one launch.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    /// As in [`Launch`].
    pub groups: [u32; 3],
    /// As in [`Launch`]. Each fits in 16 bits.
    pub group_size: [u32; 3],
    /// As in [`Launch`].
    pub rank: u8,
    /// As in [`Launch`].
    pub dynamic_group_memory: u32,
}

impl Shape {
    /// That of an init or fini kernel.
    pub const ONE_WORK_ITEM: Self = Self {
        groups: [1; 3],
        group_size: [1; 3],
        rank: 1,
        dynamic_group_memory: 0,
    };

    /// That of `launch`.
    #[inline]
    pub fn of(launch: &Launch<'_>) -> Self {
        Self {
            groups: launch.groups,
            group_size: launch.group_size,
            rank: launch.rank,
            dynamic_group_memory: launch.dynamic_group_memory,
        }
    }

    /// Work-items in each dimension.
    #[inline]
    pub fn work_items(self) -> [u32; 3] {
        std::array::from_fn(|axis| self.groups[axis] * self.group_size[axis])
    }

    /// A launch of this shape, or `None` if the grid has no work-items.
    #[inline(always)]
    pub fn launch<'a>(
        self,
        kernel: &'a dyn Kernel,
        block: &'a [u8],
        slots: &'a [Slot],
    ) -> Option<Launch<'a>> {
        let mut launch = Launch::new(kernel);
        (launch.groups, launch.group_size, launch.rank) = (self.groups, self.group_size, self.rank);
        launch.dynamic_group_memory = self.dynamic_group_memory;
        (launch.block, launch.slots) = (block, slots);
        self.groups.iter().all(|&count| count > 0).then_some(launch)
    }
}
