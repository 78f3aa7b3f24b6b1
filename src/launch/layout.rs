//! Where a kernel's arguments go in its kernarg block, and which arguments each parameter accepts.
//! It is worked out once for each kernel, so that a launch tests one bit and one size per argument.

use anyroc_core::{Param, ParamKind, Slot, SlotKind};

use super::declared::DeclaredType;
use crate::memory::ElementType;

/// The longest kernarg block that a launch keeps on the stack.
pub(super) const MAX_STACK_BLOCK: usize = 256;
/// The size of a parameter whose size the driver does not tell. No argument is this long.
pub(super) const ANY_SIZE: u32 = u32::MAX;

/// What sort of thing an argument is: a value or a buffer, and its element type.
#[derive(Clone, Copy)]
pub(super) enum ArgumentType {
    Value(ElementType),
    Buffer(ElementType),
}

impl ArgumentType {
    #[inline(always)]
    fn bit(self) -> u32 {
        match self {
            Self::Value(element) => 1 << (16 + element as u32),
            Self::Buffer(element) => 1 << element as u32,
        }
    }

    #[inline(always)]
    pub fn slot_kind(self) -> SlotKind {
        match self {
            Self::Value(_) => SlotKind::Value,
            Self::Buffer(_) => SlotKind::Memory,
        }
    }
}

pub(super) struct ParamLayout {
    /// It means nothing after a parameter of [`ANY_SIZE`].
    pub offset: u32,
    pub size: u32,
    /// One bit for each [`ArgumentType`].
    accepted: u32,
    pub declared: Option<DeclaredType>,
}

impl ParamLayout {
    #[inline(always)]
    pub fn accepts(&self, argument: ArgumentType) -> bool {
        self.accepted & argument.bit() != 0
    }
}

pub(super) struct Layout {
    pub params: Box<[ParamLayout]>,
    /// Whether the metadata gives every offset and size. Otherwise the driver takes the arguments
    /// one by one, and they follow each other in the block.
    pub has_offsets: bool,
    /// The length of the block, without the parameters of [`ANY_SIZE`].
    pub len: usize,
    /// The slots that all launches with only values and buffers share. `None` if slots differ
    /// between launches, or if the block is too long for the stack.
    pub fixed_slots: Option<Box<[Slot]>>,
    /// Bit `i` is set if the kernel cannot write to the buffer of parameter `i`.
    pub proved_read_only: u64,
}

impl Layout {
    pub fn new(params: &[Param], declared: Vec<Option<DeclaredType>>) -> Self {
        let has_offsets = params
            .iter()
            .all(|param| param.offset.is_some() && param.size.is_some());
        let mut len = 0;
        let lay_out = |(param, declared): (&Param, _)| {
            let size = match param.kind {
                ParamKind::Buffer if !has_offsets => Some(8),
                ParamKind::GroupMemory { .. } if !has_offsets => Some(4),
                _ => param.size,
            };
            let offset = param
                .offset
                .filter(|_| has_offsets)
                .map_or(len, |offset| offset as usize);
            len = len.max(offset + size.unwrap_or(0) as usize);
            ParamLayout {
                offset: offset as u32,
                size: size.unwrap_or(ANY_SIZE),
                accepted: accepted_by(param.kind, declared),
                declared,
            }
        };
        let layouts: Box<[_]> = params.iter().zip(declared).map(lay_out).collect();
        let fixed_slot = |(param, layout): (&Param, &ParamLayout)| {
            let kind = match param.kind {
                _ if layout.size == ANY_SIZE => return None,
                ParamKind::Value => SlotKind::Value,
                ParamKind::Untyped if has_offsets => SlotKind::Value,
                ParamKind::Buffer => SlotKind::Memory,
                _ => return None,
            };
            Some(Slot::new(layout.offset, layout.size, kind))
        };
        let fixed_slots: Option<_> = params.iter().zip(&layouts).map(fixed_slot).collect();
        let bits = params.iter().zip(0..u64::BITS);
        Self {
            proved_read_only: bits
                .map(|(param, bit)| u64::from(param.is_read_only) << bit)
                .sum(),
            fixed_slots: fixed_slots.filter(|_| len <= MAX_STACK_BLOCK),
            params: layouts,
            has_offsets,
            len,
        }
    }
}

fn accepted_by(kind: ParamKind, declared: Option<DeclaredType>) -> u32 {
    use ElementType::{U64, Untyped};
    let element = declared.map_or(Untyped, |declared| declared.element);
    // The element types that values and buffers are compared with, where those are taken at all.
    let (of_values, of_buffers) = match (kind, declared) {
        (ParamKind::Value, _) => (Some(element), None),
        (ParamKind::Buffer, _) => (None, Some(element)),
        // CUDA's metadata has no kinds, and there an address and a 64-bit integer stand for each other.
        (ParamKind::Untyped, Some(declared)) if declared.is_pointer => (Some(U64), Some(element)),
        (ParamKind::Untyped, _) => (Some(element), element.accepts(U64).then_some(Untyped)),
        _ => (None, None),
    };
    let bits = |expected: Option<ElementType>, sort: fn(ElementType) -> ArgumentType| {
        let is_accepted =
            |given: &ElementType| expected.is_some_and(|expected| expected.accepts(*given));
        ElementType::ALL
            .into_iter()
            .filter(is_accepted)
            .fold(0, |bits, given| bits | sort(given).bit())
    };
    bits(of_values, ArgumentType::Value) | bits(of_buffers, ArgumentType::Buffer)
}
