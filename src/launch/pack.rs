//! The argument packer: checks each argument against its parameter, and copies it into the kernarg block.
//!
//! It writes to one of two kinds of [`Storage`]. The usual launch, with only values and buffers,
//! stays on the stack. Whatever needs more work, or the words of an error, is packed again on the heap.

use anyroc_core::{Result, SlotKind};

use super::args::{Arguments, RawArgument};
use super::checked::CheckedLaunch;
use super::layout::{ArgumentType, ParamLayout};
use super::signature::Signature;
use crate::device::Device;
use crate::memory::{BufferType, ElementType};
use crate::order::Mode;

pub(super) trait Storage {
    /// Stores one argument's bytes. Returns `false` if the parameter has another size.
    fn put(&mut self, param: &ParamLayout, bytes: &[u8], kind: SlotKind) -> bool;

    /// The bits of [`Launch::read_only`](anyroc_core::Launch::read_only) so far.
    fn read_only(&mut self) -> &mut u64;

    /// Runs `work` and keeps its error. Storage on the stack gives the launch up instead.
    fn on_heap(&mut self, work: impl FnOnce(&mut CheckedLaunch) -> Result<()>);

    /// Stores an argument, if the parameter accepts its type and its size.
    #[inline(always)]
    fn place(&mut self, param: &ParamLayout, argument: ArgumentType, bytes: &[u8]) -> bool {
        param.accepts(argument) && self.put(param, bytes, argument.slot_kind())
    }
}

/// Packs `args` into `storage`, and returns how many arguments there were.
#[inline(always)]
pub(super) fn pack(
    kernel: &Signature,
    device: &Device,
    args: &impl Arguments,
    storage: &mut impl Storage,
) -> usize {
    let (params, mut count) = (&*kernel.layout.params, 0);
    args.each(
        #[inline(always)]
        |argument| match argument {
            RawArgument::Reached(view, _) if view.device() == device => {}
            RawArgument::Reached(view, _) => {
                storage.on_heap(|_| {
                    view.check_device(device)
                        .map_err(|error| kernel.refuse(error))
                });
            }
            RawArgument::Block(block) => {
                count = params.len();
                storage.on_heap(|launch| launch.take_block(kernel, block));
            }
            _ => {
                let index = count;
                count += 1;
                if let Some((_, mode)) = argument.buffer()
                    && index < u64::BITS as usize
                {
                    *storage.read_only() |= u64::from(mode == Mode::Read) << index;
                }
                if let Some(param) = params.get(index)
                    && !place_usual(storage, param, device, argument)
                {
                    storage.on_heap(|launch| launch.take_unusual(kernel, device, index, argument));
                }
            }
        },
    );
    count
}

#[inline(always)]
pub(super) fn place_usual(
    storage: &mut impl Storage,
    param: &ParamLayout,
    device: &Device,
    argument: RawArgument<'_>,
) -> bool {
    match argument {
        RawArgument::Value(bytes, element) => {
            storage.place(param, ArgumentType::Value(element), bytes)
        }
        RawArgument::Buffer(view, BufferType { element, .. }) if view.device() == device => {
            match view.known_argument() {
                Some(handle) => {
                    storage.place(param, ArgumentType::Buffer(element), &handle.to_le_bytes())
                }
                None => false,
            }
        }
        RawArgument::Null => {
            storage.place(param, ArgumentType::Buffer(ElementType::Untyped), &[0; 8])
        }
        _ => false,
    }
}
