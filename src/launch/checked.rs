//! A launch whose kernarg block is on the heap, so that it can be kept, and can take any argument.

use anyroc_core::{Error, Launch, ParamKind, Result, Slot, SlotKind};
use anyroc_support::Shape;

use super::args::{Arguments, RawArgument};
use super::grid::Grid;
use super::layout::{ANY_SIZE, ArgumentType, ParamLayout};
use super::pack::{Storage, pack};
use super::signature::{MAX_BLOCK, Signature};
use crate::device::Device;
use crate::memory::{BufferType, ElementType};

/// The alignment of an area of group memory for which the metadata gives none.
const GROUP_MEMORY_ALIGN: u64 = 16;

/// A launch that has passed every check, in the form that backends take.
#[derive(Default)]
pub(crate) struct CheckedLaunch {
    shape: Shape,
    block: Vec<u8>,
    slots: Vec<Slot>,
    read_only: u64,
    /// Whether arguments are written at their offsets, and not appended.
    has_offsets: bool,
    /// The bytes of group memory that are taken so far, the kernel's own included.
    group_memory: u64,
    /// The first error while the arguments are being packed.
    refusal: Option<Error>,
    /// The first wrong element type. A `cast` would silence it, so every other error goes first.
    wrong_type: Option<Error>,
}

impl CheckedLaunch {
    /// An empty launch with so much room that reusing it for ordinary launches never allocates.
    pub fn roomy() -> Self {
        Self {
            block: Vec::with_capacity(4096),
            slots: Vec::with_capacity(256),
            ..Self::default()
        }
    }

    /// Checks a launch that will start later. The kernel belongs to `device`.
    pub fn of(
        kernel: &Signature,
        device: &Device,
        grid: &Grid,
        args: &impl Arguments,
    ) -> Result<Self> {
        let mut checked = Self {
            block: Vec::with_capacity(kernel.layout.len),
            slots: Vec::with_capacity(kernel.layout.params.len()),
            ..Self::default()
        };
        checked.fill(kernel, device, grid, args)?;
        if let Some(launch) = checked.launch(kernel) {
            kernel.backend.check(&launch)?;
        }
        Ok(checked)
    }

    /// Checks a launch and replaces its own contents with it. The kernel belongs to `device`.
    pub fn fill(
        &mut self,
        kernel: &Signature,
        device: &Device,
        grid: &Grid,
        args: &impl Arguments,
    ) -> Result<()> {
        self.start(kernel, device, grid)?;
        let count = pack(kernel, device, args, self);
        self.finish(kernel, device, count)
    }

    /// The launch, unless its grid is empty.
    #[inline]
    pub fn launch<'a>(&'a self, kernel: &'a Signature) -> Option<Launch<'a>> {
        let mut launch = (self.shape).launch(&*kernel.backend, &self.block, &self.slots)?;
        launch.read_only = self.read_only;
        Some(launch)
    }

    /// Whether `argument` is a value that can simply overwrite the value at `index`.
    pub fn takes_value(&self, kernel: &Signature, index: usize, argument: RawArgument<'_>) -> bool {
        let (RawArgument::Value(bytes, element), Some(slot)) = (argument, self.slots.get(index))
        else {
            return false;
        };
        slot.kind == SlotKind::Value
            && slot.size as usize == bytes.len()
            && kernel.layout.params[index].accepts(ArgumentType::Value(element))
    }

    /// Overwrites the value at `index` with one that it [takes](Self::takes_value).
    pub fn put_value(&mut self, index: usize, bytes: &[u8]) {
        self.block[self.slots[index].offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    fn start(&mut self, kernel: &Signature, device: &Device, grid: &Grid) -> Result<()> {
        self.shape = grid
            .check(&kernel.properties, &device.context().limits)
            .map_err(|problem| kernel.refuse(problem))?;
        self.group_memory = u64::from(kernel.properties.group_memory)
            .saturating_add(grid.dynamic_group_memory() as u64);
        self.has_offsets = kernel.layout.has_offsets;
        self.read_only = 0;
        self.slots.clear();
        self.block.clear();
        if self.has_offsets {
            self.block.resize(kernel.layout.len, 0);
        }
        Ok(())
    }

    fn finish(&mut self, kernel: &Signature, device: &Device, count: usize) -> Result<()> {
        let (refusal, wrong_type) = (self.refusal.take(), self.wrong_type.take());
        // A missing argument shifts the rest, so the count is the more useful complaint.
        if count != kernel.layout.params.len() {
            return Err(kernel.refuse_count(count));
        }
        refusal.map_or(Ok(()), Err)?;
        let (total, own) = (self.group_memory, kernel.properties.group_memory);
        let too_much = || {
            kernel.refuse(format_args!(
                "the device has {} bytes of group memory, but the launch needs {total} ({own} of them the kernel's own)",
                device.info().max_group_memory
            ))
        };
        self.shape.dynamic_group_memory = kernel
            .fit_group_memory(device, total - u64::from(own))
            .ok_or_else(too_much)?;
        wrong_type.map_or(Ok(()), Err)
    }

    /// Takes an argument that needs the driver's help or an area of group memory, or refuses it.
    pub(super) fn take_unusual(
        &mut self,
        kernel: &Signature,
        device: &Device,
        index: usize,
        argument: RawArgument<'_>,
    ) -> Result<()> {
        let (param, kind) = (
            &kernel.layout.params[index],
            kernel.properties.params[index].kind,
        );
        let in_context = |error| kernel.refuse_argument(index, error);
        if let Some((view, _)) = argument.buffer() {
            view.check_device(device).map_err(in_context)?;
        }
        let takes_group_memory = match kind {
            ParamKind::GroupMemory { .. } => true,
            ParamKind::Untyped => param.declared.is_none_or(|declared| declared.is_pointer),
            _ => false,
        };
        let is_placed = match (argument, kind) {
            (
                RawArgument::Buffer(view, BufferType { element, .. }),
                ParamKind::Buffer | ParamKind::Untyped,
            )
            | (RawArgument::Address(view, BufferType { element, .. }), ParamKind::Buffer) => {
                let handle = view.argument().map_err(in_context)?;
                self.place(param, ArgumentType::Buffer(element), &handle.to_le_bytes())
            }
            (
                RawArgument::Address(view, BufferType { element, .. }),
                ParamKind::Value | ParamKind::Untyped,
            ) => {
                let address = view.address().map_err(in_context)?;
                (kind == ParamKind::Value || param.accepts(ArgumentType::Buffer(element)))
                    && self.place(
                        param,
                        ArgumentType::Value(ElementType::U64),
                        &address.to_le_bytes(),
                    )
            }
            (RawArgument::GroupMemory(0), _) if takes_group_memory => {
                return Err(kernel.refuse_argument(
                    index,
                    "expected at least 1 byte of group memory, but got 0",
                ));
            }
            (RawArgument::GroupMemory(bytes), _) if takes_group_memory => {
                self.place_group_memory(kernel, index, bytes)
            }
            _ => false,
        };
        if !is_placed {
            let error = kernel.refuse_type(index, argument);
            self.wrong_type
                .get_or_insert(error.ok_or_else(|| kernel.refuse_kind(index, argument))?);
        }
        Ok(())
    }

    fn place_group_memory(&mut self, kernel: &Signature, index: usize, bytes: usize) -> bool {
        // AMD counts from the start of group memory, and CUDA from the start of its dynamic part.
        let (origin, align) = match kernel.properties.params[index].kind {
            ParamKind::GroupMemory { align } => (0, u64::from(align).max(1)),
            _ => (kernel.properties.group_memory.into(), GROUP_MEMORY_ALIGN),
        };
        let start = (self.group_memory - origin)
            .checked_next_multiple_of(align)
            .unwrap_or(u64::MAX);
        self.group_memory = start.saturating_add(origin).saturating_add(bytes as u64);
        // If these casts lose bits, the check of the total refuses the launch.
        let kind = SlotKind::GroupMemory(bytes as u32);
        self.put(
            &kernel.layout.params[index],
            &(start as u32).to_le_bytes(),
            kind,
        )
    }

    /// Takes a block that the caller has packed.
    pub(super) fn take_block(&mut self, kernel: &Signature, block: &[u8]) -> Result<()> {
        if !self.has_offsets {
            return Err(kernel.refuse("a packed block needs the offsets of its arguments, which this driver does not give"));
        }
        let len = kernel.layout.len;
        // A C struct of the arguments can end in padding.
        if !(len..=len.next_multiple_of(16)).contains(&block.len()) {
            return Err(kernel.refuse(format_args!(
                "expected a packed block of {len} bytes, but got {}",
                block.len()
            )));
        }
        self.block.copy_from_slice(&block[..len]);
        for (index, param) in kernel.layout.params.iter().enumerate() {
            let kind = kernel.properties.params[index].kind;
            if !matches!(
                kind,
                ParamKind::Value | ParamKind::Buffer | ParamKind::Untyped
            ) {
                return Err(kernel.refuse_kind(index, RawArgument::Block(block)));
            }
            self.slots
                .push(Slot::new(param.offset, param.size, SlotKind::Value));
        }
        Ok(())
    }
}

impl Storage for CheckedLaunch {
    #[inline]
    fn put(&mut self, param: &ParamLayout, bytes: &[u8], kind: SlotKind) -> bool {
        let fits = bytes.len() <= MAX_BLOCK
            && (param.size as usize == bytes.len() || param.size == ANY_SIZE);
        if fits {
            let offset = if self.has_offsets {
                self.block[param.offset as usize..][..bytes.len()].copy_from_slice(bytes);
                param.offset
            } else {
                self.block.extend_from_slice(bytes);
                (self.block.len() - bytes.len()) as u32
            };
            self.slots.push(Slot::new(offset, bytes.len() as u32, kind));
        }
        fits
    }

    #[inline]
    fn read_only(&mut self) -> &mut u64 {
        &mut self.read_only
    }

    fn on_heap(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = work(self) {
            self.refusal.get_or_insert(error);
        }
    }
}
