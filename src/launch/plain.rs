//! The short way for the usual launch: values and buffers, each of the size that is expected.
//!
//! It refuses nothing. Whatever it does not take goes the general way, which words the error.

use std::mem::MaybeUninit;

use anyroc_core::{Param, ParamKind, Slot, SlotKind};

use super::args::{Arguments, RawArgument};
use super::reading::Reading;
use crate::device::Device;

const LONGEST: usize = 256;

/// Room on the stack for a launch's arguments.
pub(crate) struct PlainBlock(MaybeUninit<[u8; LONGEST]>);

impl PlainBlock {
    #[inline(always)]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    /// `len` zeros, at most [`LONGEST`]. Zeroing all of it would be a tenth of a launch's cost.
    #[inline(always)]
    pub(super) fn zeroed(&mut self, len: usize) -> &mut [u8] {
        const USUAL: usize = 64;
        if len > USUAL {
            return &mut self.0.write([0; LONGEST])[..len];
        }
        // SAFETY: the block is longer than this, and bytes need no alignment.
        let start = unsafe { &mut *self.0.as_mut_ptr().cast::<MaybeUninit<[u8; USUAL]>>() };
        &mut start.write([0; USUAL])[..len]
    }
}

/// Where a kernel's arguments go, worked out once.
pub(crate) struct PlainLayout {
    pub slots: Box<[Slot]>,
    /// One for each slot.
    readings: Box<[Reading]>,
    pub len: usize,
    /// The metadata gives no kinds, so a buffer can stand for any 8 bytes.
    is_untyped: bool,
}

impl PlainLayout {
    /// `None` unless every parameter is a value or a buffer of a known size, and all fit a block.
    pub fn of(params: &[Param]) -> Option<Self> {
        let is_untyped = params
            .iter()
            .all(|param| param.kind == ParamKind::Untyped && param.offset.is_some());
        let mut len = 0;
        let slot = |param: &Param| {
            let kind = match param.kind {
                ParamKind::Value => SlotKind::Value,
                ParamKind::Untyped if is_untyped => SlotKind::Value,
                ParamKind::Buffer => SlotKind::Memory,
                _ => return None,
            };
            let (offset, size) = (param.offset.unwrap_or(len), param.size?);
            len = len.max(offset.checked_add(size)?);
            Some(Slot::new(offset, size, kind))
        };
        let slots = params.iter().map(slot).collect::<Option<_>>()?;
        (len as usize <= LONGEST).then_some(Self {
            slots,
            readings: params.iter().map(Reading::of).collect(),
            len: len as usize,
            is_untyped,
        })
    }

    /// Writes `args` into the zeroed `block`, and says whether they suit the kernel and `device`.
    #[inline(always)]
    pub fn pack(&self, block: &mut [u8], device: &Device, args: &impl Arguments) -> bool {
        let (mut slots, mut suits) = (self.slots.iter().zip(&self.readings), true);
        args.each(
            #[inline(always)]
            |given| {
                suits &= match given {
                    RawArgument::Value(bytes, reading) => {
                        let slot = slots
                            .next()
                            .filter(|(_, expected)| !reading.clashes_with(**expected));
                        self.put(block, slot, bytes, SlotKind::Value)
                    }
                    RawArgument::Buffer(view) if view.device() == device => match view
                        .known_argument()
                    {
                        Some(handle) => {
                            self.put(block, slots.next(), &handle.to_le_bytes(), SlotKind::Memory)
                        }
                        None => false,
                    },
                    RawArgument::Null => self.put(block, slots.next(), &[0; 8], SlotKind::Memory),
                    RawArgument::Reached(view) => view.device() == device,
                    _ => false,
                }
            },
        );
        suits && slots.len() == 0
    }

    #[inline(always)]
    fn put(
        &self,
        block: &mut [u8],
        slot: Option<(&Slot, &Reading)>,
        bytes: &[u8],
        kind: SlotKind,
    ) -> bool {
        let Some((slot, _)) = slot else { return false };
        let fits = slot.size as usize == bytes.len() && (slot.kind == kind || self.is_untyped);
        if fits {
            let place = &mut block[slot.offset as usize..];
            // A list's sizes are known only now, and the usual two need no call of `memcpy`.
            match bytes.len() {
                4 => place[..4].copy_from_slice(bytes),
                8 => place[..8].copy_from_slice(bytes),
                len => place[..len].copy_from_slice(bytes),
            }
        }
        fits
    }
}
