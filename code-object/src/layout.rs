use std::ops::Range;

use crate::{HiddenKind, KernelInfo};

/// What a launch tells a kernel through its hidden arguments.
///
/// Start from [`new`](Self::new) and set the addresses of the services that are provided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HiddenValues {
    /// Groups in each dimension; 1 in those that are unused.
    pub group_count: [u32; 3],
    /// Work-items in a group; 1 in the dimensions that are unused.
    pub group_size: [u16; 3],
    /// Dimensions in use, 1 to 3.
    pub rank: u16,
    /// Group memory that the launch adds to the kernel's fixed amount.
    pub dynamic_group_bytes: u32,
    /// Address of the printf buffer.
    pub printf_buffer: u64,
    /// Address of the hostcall buffer.
    pub hostcall_buffer: u64,
    /// Address of the heap for device `malloc`.
    pub heap: u64,
    /// Address of the HSA queue.
    pub queue: u64,
    /// High half of the private aperture's base.
    pub private_base: u32,
    /// High half of the group aperture's base.
    pub shared_base: u32,
}

impl HiddenValues {
    /// A launch of whole groups, with no dynamic group memory and every address null.
    #[inline]
    pub fn new(group_count: [u32; 3], group_size: [u16; 3], rank: u16) -> Self {
        Self {
            group_count,
            group_size,
            rank,
            dynamic_group_bytes: 0,
            printf_buffer: 0,
            hostcall_buffer: 0,
            heap: 0,
            queue: 0,
            private_base: 0,
            shared_base: 0,
        }
    }
}

const KINDS: usize = HiddenKind::Unknown as usize + 1;
/// The offset of a hidden argument that the kernel does not declare. It lies past every block, so
/// the bounds check skips it.
const ABSENT: u32 = u32::MAX;

/// Where compilers put a launch's geometry from code object version 5 on, counted from its start.
const USUAL_GEOMETRY: [(HiddenKind, u32); 7] = [
    (HiddenKind::BlockCountX, 0),
    (HiddenKind::BlockCountY, 4),
    (HiddenKind::BlockCountZ, 8),
    (HiddenKind::GroupSizeX, 12),
    (HiddenKind::GroupSizeY, 14),
    (HiddenKind::GroupSizeZ, 16),
    (HiddenKind::GridDims, 64),
];
const USUAL_GEOMETRY_BYTES: usize = 66;
const USUAL_OFFSETS: [u32; KINDS] = {
    let (mut offsets, mut index) = ([ABSENT; KINDS], 0);
    while index < USUAL_GEOMETRY.len() {
        offsets[USUAL_GEOMETRY[index].0 as usize] = USUAL_GEOMETRY[index].1;
        index += 1;
    }
    offsets
};

/// The offsets of a kernel's hidden arguments in its argument block (the kernarg segment). They are
/// worked out once, so that a launch only has to store values.
///
/// ```
/// use anyroc_code_object::{ArgLayout, CodeObject, HiddenKind, HiddenValues};
///
/// let object = CodeObject::parse(std::fs::read("tests/fixtures/v5.co")?)?;
/// let kernel = &object.kernels()[0];
/// let layout = ArgLayout::new(kernel);
///
/// let mut block = vec![0; layout.size()];
/// layout.write_hidden(&mut block, &HiddenValues::new([10, 1, 1], [64, 2, 1], 2));
///
/// let count = kernel.hidden_args()[0];
/// assert_eq!(count.kind(), HiddenKind::BlockCountX);
/// assert_eq!(block[count.offset() as usize], 10);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ArgLayout {
    size: u32,
    align: u32,
    visible_size: u32,
    offsets: [u32; KINDS],
    /// Where [`USUAL_GEOMETRY`] starts if no other argument takes a value, and otherwise [`ABSENT`].
    usual_start: u32,
    /// Hidden arguments in among the visible ones, which only hand-written kernels have.
    interleaved: Vec<Range<usize>>,
}

impl ArgLayout {
    /// The layout of `kernel`'s argument block.
    pub fn new(kernel: &KernelInfo) -> Self {
        let visible_size = kernel
            .args()
            .iter()
            .map(|arg| arg.offset() + arg.size())
            .max()
            .unwrap_or(0);
        let mut offsets = [ABSENT; KINDS];
        let mut interleaved = Vec::new();
        for arg in kernel.hidden_args() {
            offsets[arg.kind() as usize] = arg.offset();
            if arg.offset() < visible_size {
                interleaved.push(arg.offset() as usize..(arg.offset() + arg.size()) as usize);
            }
        }
        let start = offsets[HiddenKind::BlockCountX as usize];
        let valued = kernel
            .hidden_args()
            .iter()
            .filter(|arg| stored_bytes(arg.kind()) > 0);
        let from_start = valued.map(|arg| (arg.kind(), arg.offset().wrapping_sub(start)));
        Self {
            usual_start: if from_start.eq(USUAL_GEOMETRY) {
                start
            } else {
                ABSENT
            },
            size: kernel.kernarg_size(),
            align: kernel.kernarg_align().max(16),
            visible_size,
            offsets,
            interleaved,
        }
    }

    /// Bytes in the whole block.
    #[inline]
    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// The alignment that the block needs: at least 16.
    #[inline]
    pub fn align(&self) -> usize {
        self.align as usize
    }

    /// Where the last visible argument ends.
    #[inline]
    pub fn visible_size(&self) -> usize {
        self.visible_size as usize
    }

    /// Whether the kernel declares this hidden argument, such as [`HiddenKind::PrintfBuffer`].
    /// Kernels often declare the hostcall buffer and the heap and never use them.
    #[inline]
    pub fn declares(&self, kind: HiddenKind) -> bool {
        self.offsets[kind as usize] != ABSENT
    }

    /// Completes `block`, whose visible arguments are left as they are: the declared hidden
    /// arguments get their values, and the rest up to [`size`](Self::size) is zeroed.
    ///
    /// # Panics
    /// If `block` is shorter than [`size`](Self::size).
    #[inline]
    pub fn write_hidden(&self, block: &mut [u8], values: &HiddenValues) {
        let block = &mut block[..self.size()];
        if self.visible_size == self.size && self.interleaved.is_empty() {
            return;
        }
        block[self.visible_size()..].fill(0);
        for range in &self.interleaved {
            block[range.clone()].fill(0);
        }
        // With constant offsets, the bounds checks and the absent arguments cost nothing.
        let usual = block.get_mut(self.usual_start as usize..);
        match usual.and_then(<[u8]>::first_chunk_mut::<USUAL_GEOMETRY_BYTES>) {
            Some(geometry) => store(geometry, &USUAL_OFFSETS, values),
            None => store(block, &self.offsets, values),
        }
    }
}

#[inline(always)]
fn store(block: &mut [u8], offsets: &[u32; KINDS], values: &HiddenValues) {
    use HiddenKind::*;
    let at = |kind: HiddenKind| offsets[kind as usize];
    let ([count_x, count_y, count_z], [size_x, size_y, size_z]) =
        (values.group_count, values.group_size);
    put(block, at(BlockCountX), count_x.to_le_bytes());
    put(block, at(BlockCountY), count_y.to_le_bytes());
    put(block, at(BlockCountZ), count_z.to_le_bytes());
    put(block, at(GroupSizeX), size_x.to_le_bytes());
    put(block, at(GroupSizeY), size_y.to_le_bytes());
    put(block, at(GroupSizeZ), size_z.to_le_bytes());
    put(block, at(GridDims), values.rank.to_le_bytes());
    put(block, at(PrintfBuffer), values.printf_buffer.to_le_bytes());
    put(
        block,
        at(HostcallBuffer),
        values.hostcall_buffer.to_le_bytes(),
    );
    put(block, at(Heap), values.heap.to_le_bytes());
    put(
        block,
        at(DynamicLdsSize),
        values.dynamic_group_bytes.to_le_bytes(),
    );
    put(block, at(PrivateBase), values.private_base.to_le_bytes());
    put(block, at(SharedBase), values.shared_base.to_le_bytes());
    put(block, at(QueuePtr), values.queue.to_le_bytes());
}

#[inline(always)]
fn put<const N: usize>(block: &mut [u8], offset: u32, value: [u8; N]) {
    let offset = offset as usize;
    if let Some(slot) = block.get_mut(offset..offset.wrapping_add(N)) {
        slot.copy_from_slice(&value);
    }
}

/// Bytes that [`ArgLayout::write_hidden`] stores for `kind`; an object must leave that much room.
pub(crate) fn stored_bytes(kind: HiddenKind) -> u32 {
    use HiddenKind::*;
    match kind {
        GroupSizeX | GroupSizeY | GroupSizeZ | GridDims => 2,
        BlockCountX | BlockCountY | BlockCountZ | DynamicLdsSize | PrivateBase | SharedBase => 4,
        PrintfBuffer | HostcallBuffer | Heap | QueuePtr => 8,
        _ => 0,
    }
}
