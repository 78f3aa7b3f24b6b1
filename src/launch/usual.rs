//! The usual launch of a binding, whose numbers and buffers are known only at run time.
//!
//! A tuple's types let the compiler unroll the packer and the tracking of hazards. This gets close to
//! that with one pass, which ends at the first argument that the general packer has to decide.

use std::mem::MaybeUninit;

use super::args::RawArgument;
use super::layout::MAX_STACK_BLOCK;
use super::pack::{Storage, place_usual};
use super::signature::Signature;
use super::stack::OnStack;
use crate::device::Device;
use crate::memory::{Buffer, ElementType, View};
use crate::order::{Mode, Uses};

/// A block on the stack has room for no more.
const MOST_BUFFERS: usize = MAX_STACK_BLOCK / size_of::<u64>();

/// An argument of the usual launch.
#[derive(Clone, Copy)]
pub enum Usual<'a> {
    /// The bytes of a value, and the type of its numbers.
    Value(&'a [u8], ElementType),
    /// A buffer.
    Buffer(&'a Buffer<u8>),
}

/// The buffers of the usual launch.
pub(crate) struct UsualUses<'a> {
    all: [MaybeUninit<(&'a View, Mode)>; MOST_BUFFERS],
    len: usize,
}

impl<'a> UsualUses<'a> {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            all: [const { MaybeUninit::uninit() }; MOST_BUFFERS],
            len: 0,
        }
    }

    /// Packs an argument for each of the kernel's parameters, and notes the buffers among them.
    #[inline(always)]
    pub(super) fn pack(
        &mut self,
        kernel: &Signature,
        device: &Device,
        argument_at: impl Fn(usize) -> Option<Usual<'a>>,
        storage: &mut OnStack<'_>,
    ) -> Option<()> {
        let mut len = 0;
        for (index, param) in kernel.layout.params.iter().enumerate() {
            let is_placed = match argument_at(index)? {
                Usual::Value(bytes, element) => {
                    place_usual(storage, param, device, RawArgument::Value(bytes, element))
                }
                Usual::Buffer(Buffer { view, of, .. }) => {
                    let bit = 1u64.checked_shl(index as u32)?;
                    if of.mode == Mode::Read {
                        *storage.read_only() |= bit;
                    }
                    let is_read =
                        (*storage.read_only() | kernel.layout.proved_read_only) & bit != 0;
                    let mode = if is_read { Mode::Read } else { Mode::Write };
                    self.all.get_mut(len)?.write((view, mode));
                    len += 1;
                    place_usual(storage, param, device, RawArgument::Buffer(view, *of))
                }
            };
            is_placed.then_some(())?;
        }
        self.len = len;
        Some(())
    }
}

impl Signature {
    #[inline(always)]
    pub(crate) fn param_count(&self) -> usize {
        self.layout.params.len()
    }
}

impl Uses for UsualUses<'_> {
    type Range = View;

    #[inline(always)]
    fn each(&self, mut visit: impl FnMut(&View, Mode)) {
        for written in &self.all[..self.len] {
            // SAFETY: `pack` has written this many.
            let (view, mode) = unsafe { written.assume_init() };
            visit(view, mode);
        }
    }
}
