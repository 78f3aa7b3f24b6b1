//! A launch whose kernarg block is on the stack.

use std::mem::MaybeUninit;

use anyroc_core::{Launch, Result, SlotKind};

use super::args::Arguments;
use super::checked::CheckedLaunch;
use super::grid::Grid;
use super::layout::{MAX_STACK_BLOCK, ParamLayout};
use super::pack::{Storage, pack};
use super::signature::Signature;
use super::usual::{Usual, UsualUses};
use crate::device::Device;

/// Room on the stack for a launch's arguments.
pub(crate) struct StackBlock(MaybeUninit<[u8; MAX_STACK_BLOCK]>);

impl StackBlock {
    #[inline(always)]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    /// Checks and packs a launch. `None` means that it is empty, refused, or more than values and
    /// buffers that fit here, and [`CheckedLaunch`] then decides.
    #[inline(always)]
    pub fn launch<'a>(
        &'a mut self,
        kernel: &'a Signature,
        device: &Device,
        grid: &Grid,
        args: &impl Arguments,
    ) -> Option<Launch<'a>> {
        self.packed_by(
            kernel,
            device,
            grid,
            #[inline(always)]
            |storage| {
                let count = pack(kernel, device, args, storage);
                (storage.is_complete && count == kernel.layout.params.len()).then_some(())
            },
        )
    }

    /// As [`launch`](Self::launch), with an argument for each parameter. Their buffers go into `uses`.
    #[inline(always)]
    pub fn usual_launch<'a, 'b>(
        &'a mut self,
        kernel: &'a Signature,
        device: &Device,
        grid: &Grid,
        argument_at: impl Fn(usize) -> Option<Usual<'b>>,
        uses: &mut UsualUses<'b>,
    ) -> Option<Launch<'a>> {
        self.packed_by(
            kernel,
            device,
            grid,
            #[inline(always)]
            |storage| uses.pack(kernel, device, argument_at, storage),
        )
    }

    #[inline(always)]
    fn packed_by<'a>(
        &'a mut self,
        kernel: &'a Signature,
        device: &Device,
        grid: &Grid,
        pack: impl FnOnce(&mut OnStack<'a>) -> Option<()>,
    ) -> Option<Launch<'a>> {
        let slots = kernel.layout.fixed_slots.as_deref()?;
        let mut shape = grid.check(&kernel.properties, device.info()).ok()?;
        shape.dynamic_group_memory =
            kernel.fit_group_memory(device, grid.dynamic_group_memory() as u64)?;
        let mut storage = OnStack::new(self.zeroed(kernel.layout.len));
        pack(&mut storage)?;
        let mut launch = shape.launch(&*kernel.backend, storage.block, slots)?;
        launch.read_only = storage.read_only;
        Some(launch)
    }

    #[inline(always)]
    pub(super) fn copy_of(&mut self, bytes: &[u8]) -> &mut [u8] {
        let block = self.zeroed(bytes.len());
        block.copy_from_slice(bytes);
        block
    }

    /// Returns `len` zeros. Zeroing the whole block would be a tenth of a launch's cost.
    #[inline(always)]
    fn zeroed(&mut self, len: usize) -> &mut [u8] {
        const USUAL: usize = 64;
        if len > USUAL {
            return &mut self.0.write([0; MAX_STACK_BLOCK])[..len];
        }
        // SAFETY: the block is longer than this, and bytes need no alignment.
        let start = unsafe { &mut *self.0.as_mut_ptr().cast::<MaybeUninit<[u8; USUAL]>>() };
        &mut start.write([0; USUAL])[..len]
    }
}

pub(super) struct OnStack<'a> {
    pub block: &'a mut [u8],
    read_only: u64,
    is_complete: bool,
}

impl<'a> OnStack<'a> {
    #[inline(always)]
    pub fn new(block: &'a mut [u8]) -> Self {
        Self {
            block,
            read_only: 0,
            is_complete: true,
        }
    }
}

/// Copies `bytes` if there are `N` of them. The compiler would merge copies of slices into one call.
#[inline(always)]
fn copy_word<const N: usize>(place: &mut [u8], bytes: &[u8]) -> bool {
    match (place.first_chunk_mut::<N>(), <[u8; N]>::try_from(bytes)) {
        (Some(place), Ok(word)) => *place = word,
        _ => return false,
    }
    true
}

impl Storage for OnStack<'_> {
    #[inline(always)]
    fn put(&mut self, param: &ParamLayout, bytes: &[u8], _: SlotKind) -> bool {
        let fits = param.size as usize == bytes.len();
        if fits {
            let place = &mut self.block[param.offset as usize..];
            // An `ArgList`'s sizes are known only at run time. The usual two need no call of `memcpy`.
            if !copy_word::<4>(place, bytes) && !copy_word::<8>(place, bytes) {
                place[..bytes.len()].copy_from_slice(bytes);
            }
        }
        fits
    }

    #[inline(always)]
    fn read_only(&mut self) -> &mut u64 {
        &mut self.read_only
    }

    #[inline(always)]
    fn on_heap(&mut self, _: impl FnOnce(&mut CheckedLaunch) -> Result<()>) {
        self.is_complete = false;
    }
}
