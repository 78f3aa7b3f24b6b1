//! Declares a fixed size for kernels' private memory in a copy of a code object, for a driver that
//! would give a dynamic stack too little.

use super::document::Document;
use super::edit::{Splice, spliced};
use super::msgpack::MessagePack;
use crate::elf::Elf;
use crate::{CodeObject, Error, KernelInfo, Result};

/// Where the descriptor has the fixed size, and the byte and bit that mark a dynamic stack.
const PRIVATE_BYTES: usize = 4;
const DYNAMIC_STACK: (usize, u8) = (57, 1 << 3);

impl CodeObject {
    /// The bytes of this object in which each kernel for which `size_of` gives a size has that much
    /// private memory and no dynamic stack. `None` if it gives none.
    ///
    /// The result is parsed again, and it is an error unless it says what was asked for.
    #[doc(hidden)]
    pub fn with_fixed_private_bytes(
        &self,
        size_of: impl Fn(&KernelInfo) -> Option<u32>,
    ) -> Result<Option<Vec<u8>>> {
        let sizes: Vec<_> = self.kernels().iter().map(size_of).collect();
        if sizes.iter().all(Option::is_none) {
            return Ok(None);
        }
        let (elf, mut bytes) = (Elf::parse(self.bytes())?, self.bytes().to_vec());
        let mut remaining = sizes.iter().copied();
        for note in elf.notes()? {
            if (note.owner, note.kind) == (b"AMDGPU", 32) {
                let mut edited =
                    spliced(note.contents, find_splices(note.contents, &mut remaining)?);
                // A note that has grown is cut, and so fails the check below.
                edited.resize(note.contents.len(), 0);
                let start = elf.offset_of(note.contents) as usize;
                bytes[start..][..edited.len()].copy_from_slice(&edited);
            }
        }
        let segments = self.segments();
        for (kernel, size) in self.kernels().iter().zip(&sizes) {
            let in_file = kernel.descriptor_address().and_then(|address| {
                segments.iter().find_map(|segment| {
                    let start = usize::try_from(address.checked_sub(segment.address())?).ok()?;
                    segment.bytes().get(start..)?.get(..64)
                })
            });
            if let (Some(size), Some(descriptor)) = (size, in_file) {
                let descriptor = &mut bytes[elf.offset_of(descriptor) as usize..];
                descriptor[PRIVATE_BYTES..][..4].copy_from_slice(&size.to_le_bytes());
                descriptor[DYNAMIC_STACK.0] &= !DYNAMIC_STACK.1;
            }
        }

        let has_size = |kernel: &KernelInfo, size| {
            let descriptor = kernel.descriptor();
            (kernel.private_bytes(), kernel.uses_dynamic_stack()) == (size, false)
                && descriptor.is_none_or(|it| it.private_bytes == size && !it.uses_dynamic_stack())
        };
        let is_as_asked = |edited: Self| {
            let mut pairs = edited.kernels().iter().zip(&sizes);
            edited.kernels().len() == sizes.len()
                && pairs.all(|(kernel, size)| size.is_none_or(|size| has_size(kernel, size)))
        };
        if !Self::parse(&*bytes).is_ok_and(is_as_asked) {
            let problem = "it cannot be edited, since it is not MessagePack as LLVM writes it";
            return Err(Error::malformed(0, "metadata", problem));
        }
        Ok(Some(bytes))
    }
}

/// `sizes` yields the new size of each kernel, in the order of the metadata.
fn find_splices(note: &[u8], sizes: &mut impl Iterator<Item = Option<u32>>) -> Result<Vec<Splice>> {
    const U32: u8 = 0xce;
    let mut splices = Vec::new();
    MessagePack::new(note).map("metadata", |doc, key| match key {
        b"amdhsa.kernels" => doc.list("amdhsa.kernels", |doc| {
            let Some(size) = sizes.next().flatten() else {
                return doc.skip();
            };
            doc.map("kernel", |doc, key| {
                let value = doc.offset() as usize;
                doc.skip()?;
                let key_range = value - key.len() - 1..value;
                splices.extend(match key {
                    b".private_segment_fixed_size" => {
                        let number = [&[U32][..], &size.to_be_bytes()].concat();
                        Some((value..doc.offset() as usize, number))
                    }
                    // Drivers skip keys that they do not know. Shorter names make room for the number.
                    b".uses_dynamic_stack" => Some((key_range, b"\xa4.was".into())),
                    b".sgpr_spill_count" => Some((key_range, b"\xa7.spills".into())),
                    _ => None,
                });
                Ok(())
            })
        }),
        _ => doc.skip(),
    })?;
    Ok(splices)
}
