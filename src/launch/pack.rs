//! Checks a launch against its kernel, and lays the arguments out as the metadata says.

use anyroc_core::{Launch, Param, ParamKind, Result, Slot, SlotKind};

use super::args::{Arguments, RawArgument};
use super::grid::{Grid, Shape};
use super::plain::PlainBlock;
use super::signature::{LARGEST_BLOCK, Signature};
use crate::device::Device;

/// Where the metadata does not say how an area of group memory is aligned.
const GROUP_MEMORY_ALIGN: u64 = 16;

/// A launch that has passed every check, in the form that backends take.
#[derive(Clone, Default)]
pub(crate) struct CheckedLaunch {
    shape: Shape,
    block: Vec<u8>,
    slots: Vec<Slot>,
    /// Bytes of group memory so far, the kernel's own included.
    group_memory: u64,
}

impl CheckedLaunch {
    /// One that no ordinary launch outgrows.
    pub fn roomy() -> Self {
        Self {
            block: Vec::with_capacity(4096),
            slots: Vec::with_capacity(256),
            ..Self::default()
        }
    }

    /// Checks a launch of a kernel of `device` that will start later.
    pub fn of(
        kernel: &Signature,
        device: &Device,
        grid: &Grid,
        args: &impl Arguments,
    ) -> Result<Self> {
        let mut packed = Self::default();
        match kernel.plain_launch(&mut PlainBlock::new(), device, grid, args) {
            Some(launch) => packed.copy_from(kernel, &launch),
            None => packed.fill(kernel, device, grid, args)?,
        }
        if let Some(launch) = packed.launch(kernel) {
            kernel.backend.check(&launch)?;
        }
        Ok(packed)
    }

    fn copy_from(&mut self, kernel: &Signature, launch: &Launch<'_>) {
        let Launch {
            groups,
            group_size,
            rank,
            ..
        } = *launch;
        self.shape = Shape {
            groups,
            group_size,
            rank,
        };
        self.group_memory = u64::from(kernel.properties.group_memory + launch.dynamic_group_memory);
        (self.block, self.slots) = (launch.block.to_vec(), launch.slots.to_vec());
    }

    /// Checks a launch of a kernel of `device`, and becomes that launch.
    pub fn fill(
        &mut self,
        kernel: &Signature,
        device: &Device,
        grid: &Grid,
        args: &impl Arguments,
    ) -> Result<()> {
        self.start(kernel, device, grid)?;
        let mut count = 0;
        let mut refusal = None;
        args.each(|given| {
            let outcome = match given {
                RawArgument::Reached(view) => view
                    .check_device(device)
                    .map_err(|error| kernel.refuse(error)),
                RawArgument::Block(block) => {
                    count = kernel.properties.params.len();
                    self.take_block(kernel, block)
                }
                _ => {
                    count += 1;
                    self.take(kernel, device, count - 1, given)
                }
            };
            if let Err(error) = outcome {
                refusal.get_or_insert(error);
            }
        });
        // A missing argument shifts the rest, so the count is the more useful complaint.
        if count != kernel.properties.params.len() {
            return Err(kernel.refuse_count(count));
        }
        refusal.map_or_else(|| self.check_group_memory(kernel, device), Err)
    }

    fn start(&mut self, kernel: &Signature, device: &Device, grid: &Grid) -> Result<()> {
        self.shape = grid
            .check(&kernel.properties, device.info())
            .map_err(|problem| kernel.refuse(problem))?;
        self.group_memory = u64::from(kernel.properties.group_memory)
            .saturating_add(grid.dynamic_group_memory() as u64);
        self.slots.clear();
        self.block.clear();
        self.block.resize(kernel.block_len.unwrap_or(0), 0);
        Ok(())
    }

    fn take(
        &mut self,
        kernel: &Signature,
        device: &Device,
        index: usize,
        given: RawArgument<'_>,
    ) -> Result<()> {
        use ParamKind::{Buffer, GroupMemory, Untyped, Value};
        let Some(param) = kernel.properties.params.get(index) else {
            return Ok(());
        };
        let in_context = |error| kernel.refuse_argument(index, error);
        if let Some(view) = given.view() {
            view.check_device(device).map_err(in_context)?;
        }
        let placed = match (given, param.kind) {
            (RawArgument::Value(bytes, reading), Value | Untyped) => {
                !reading.clashes_with(kernel.readings[index])
                    && self.place(kernel, param, bytes, SlotKind::Value)
            }
            (RawArgument::Buffer(view), Buffer | Untyped)
            | (RawArgument::Address(view), Buffer) => self.place(
                kernel,
                param,
                &view.argument().map_err(in_context)?.to_le_bytes(),
                SlotKind::Memory,
            ),
            (RawArgument::Address(view), Value | Untyped) => self.place(
                kernel,
                param,
                &view.address().map_err(in_context)?.to_le_bytes(),
                SlotKind::Value,
            ),
            (RawArgument::Null, Buffer | Untyped) => {
                self.place(kernel, param, &[0; 8], SlotKind::Memory)
            }
            (RawArgument::GroupMemory(0), GroupMemory { .. } | Untyped) => {
                return Err(kernel.refuse_argument(
                    index,
                    "expected at least 1 byte of group memory, but got 0",
                ));
            }
            (RawArgument::GroupMemory(bytes), GroupMemory { .. } | Untyped) => {
                self.place_group_memory(kernel, param, bytes)
            }
            _ => false,
        };
        if placed {
            Ok(())
        } else {
            Err(kernel.refuse_kind(index, given))
        }
    }

    /// `false` if the size is not the parameter's.
    #[inline]
    fn place(&mut self, kernel: &Signature, param: &Param, bytes: &[u8], kind: SlotKind) -> bool {
        let offset = match (param.offset, param.size) {
            (Some(offset), Some(size)) if kernel.block_len.is_some() => {
                if size as usize != bytes.len() {
                    return false;
                }
                self.block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
                offset
            }
            (_, size) => {
                let is_other_size = kind == SlotKind::Value
                    && size.is_some_and(|size| size as usize != bytes.len());
                if is_other_size || bytes.len() > LARGEST_BLOCK {
                    return false;
                }
                self.block.extend_from_slice(bytes);
                (self.block.len() - bytes.len()) as u32
            }
        };
        self.slots.push(Slot::new(offset, bytes.len() as u32, kind));
        true
    }

    fn place_group_memory(&mut self, kernel: &Signature, param: &Param, bytes: usize) -> bool {
        // AMD counts from the start of group memory, and CUDA from the start of its dynamic part.
        let (origin, align) = match param.kind {
            ParamKind::GroupMemory { align } => (0, u64::from(align).max(1)),
            _ => (kernel.properties.group_memory.into(), GROUP_MEMORY_ALIGN),
        };
        let start = (self.group_memory - origin)
            .checked_next_multiple_of(align)
            .unwrap_or(u64::MAX);
        self.group_memory = start.saturating_add(origin).saturating_add(bytes as u64);
        // What these casts cut off is refused by the check of the total.
        self.place(
            kernel,
            param,
            &(start as u32).to_le_bytes(),
            SlotKind::GroupMemory(bytes as u32),
        )
    }

    fn take_block(&mut self, kernel: &Signature, block: &[u8]) -> Result<()> {
        let Some(len) = kernel.block_len else {
            return Err(kernel.refuse("a packed block needs the offsets of its arguments, which this driver does not give"));
        };
        // A C struct of the arguments can end in padding.
        if !(len..=len.next_multiple_of(16)).contains(&block.len()) {
            return Err(kernel.refuse(format_args!(
                "expected a packed block of {len} bytes, but got {}",
                block.len()
            )));
        }
        self.block.copy_from_slice(&block[..len]);
        for (index, param) in kernel.properties.params.iter().enumerate() {
            if !matches!(
                param.kind,
                ParamKind::Value | ParamKind::Buffer | ParamKind::Untyped
            ) {
                return Err(kernel.refuse_kind(index, RawArgument::Block(block)));
            }
            self.slots.push(Slot::new(
                param.offset.unwrap_or(0),
                param.size.unwrap_or(0),
                SlotKind::Value,
            ));
        }
        Ok(())
    }

    #[inline]
    fn check_group_memory(&self, kernel: &Signature, device: &Device) -> Result<()> {
        let (limit, total, own) = (
            device.info().max_group_memory,
            self.group_memory,
            kernel.properties.group_memory,
        );
        if total <= u64::from(limit) {
            return Ok(());
        }
        Err(kernel.refuse(format_args!(
            "the device has {limit} bytes of group memory, but the launch needs {total} ({own} of them the kernel's own)"
        )))
    }

    /// The launch, unless its grid is empty.
    #[inline]
    pub fn launch<'a>(&'a self, kernel: &'a Signature) -> Option<Launch<'a>> {
        let dynamic = self.group_memory as u32 - kernel.properties.group_memory;
        kernel.launch(self.shape, dynamic, &self.block, &self.slots)
    }
}
