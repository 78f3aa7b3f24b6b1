//! A checked launch that starts again with another grid and a few other arguments, on the stack.

use anyroc_core::{Launch, ParamKind, SlotKind};

use super::args::RawArgument;
use super::checked::CheckedLaunch;
use super::grid::Grid;
use super::pack::place_usual;
use super::signature::Signature;
use super::stack::{OnStack, StackBlock};
use crate::device::Device;
use crate::memory::ElementType;
use crate::order::Mode;

/// The packed arguments of a launch that has only values and buffers.
pub(crate) struct PackedBlock {
    bytes: Box<[u8]>,
    read_only: u64,
}

impl PackedBlock {
    /// The arguments of `checked`, or `None` if they cannot be packed on the stack.
    pub fn of(kernel: &Signature, checked: &CheckedLaunch) -> Option<Self> {
        kernel.layout.fixed_slots.as_ref()?;
        let launch = checked.launch(kernel)?;
        let mut kinds = launch.slots.iter().map(|slot| slot.kind);
        let has_group_memory = kinds.any(|kind| matches!(kind, SlotKind::GroupMemory(_)));
        (!has_group_memory).then(|| Self {
            bytes: launch.block.into(),
            read_only: launch.read_only,
        })
    }

    /// Checks `grid` and the `changes`, each of which is an argument with its index, and packs the
    /// launch into `stack`. `None` means what it does for [`StackBlock::launch`].
    #[inline(always)]
    pub fn relaunch<'a, 'b>(
        &self,
        stack: &'a mut StackBlock,
        kernel: &'a Signature,
        device: &Device,
        grid: &Grid,
        changes: impl Iterator<Item = (usize, RawArgument<'b>)>,
    ) -> Option<Launch<'a>> {
        let mut shape = grid.check(&kernel.properties, device.info()).ok()?;
        shape.dynamic_group_memory =
            kernel.fit_group_memory(device, grid.dynamic_group_memory() as u64)?;
        let mut storage = OnStack::new(stack.copy_of(&self.bytes));
        let mut read_only = self.read_only;
        for (index, argument) in changes {
            let address;
            let plain = match argument {
                RawArgument::Address(view, _)
                    if view.device() == device && kernel.takes_a_value(index) =>
                {
                    address = view.address().ok()?.to_le_bytes();
                    RawArgument::Value(&address, ElementType::U64)
                }
                other => other,
            };
            if !place_usual(
                &mut storage,
                kernel.layout.params.get(index)?,
                device,
                plain,
            ) {
                return None;
            }
            let bit = bit_of(index);
            read_only &= !bit;
            if let Some((_, Mode::Read)) = argument.buffer() {
                read_only |= bit;
            }
        }
        let slots = kernel.layout.fixed_slots.as_deref()?;
        let mut launch = shape.launch(&*kernel.backend, storage.block, slots)?;
        launch.read_only = read_only;
        Some(launch)
    }
}

/// The bit of a parameter in a mask, which has room for only the first 64.
#[inline(always)]
fn bit_of(index: usize) -> u64 {
    if index < u64::BITS as usize {
        1 << index
    } else {
        0
    }
}

impl Signature {
    #[inline(always)]
    fn takes_a_value(&self, index: usize) -> bool {
        let param = self.properties.params.get(index);
        param.is_some_and(|param| param.kind == ParamKind::Value)
    }

    /// What the kernel does to a buffer that the caller passes at `index` with this `mode`.
    #[inline(always)]
    pub(crate) fn mode_at(&self, index: usize, mode: Mode) -> Mode {
        match self.layout.proved_read_only & bit_of(index) {
            0 => mode,
            _ => Mode::Read,
        }
    }
}
