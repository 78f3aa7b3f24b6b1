//! Rewords the metadata in a driver's copy of a code object, where that driver would get it wrong.
//!
//! MessagePack does not store the byte length of a map, so a string can be swapped for
//! another without decoding the rest. The note keeps its size and is padded at the end.

use std::ops::Range;

use anyroc_code_object::{CodeObject, HiddenKind};
use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};

use super::kernel::declares;

/// A key and its value in MessagePack, as LLVM writes them, and what takes their place.
pub type Swap = (&'static [u8], &'static [u8]);

/// Whether any kernel of `object` has this hidden argument.
pub fn any_declares(object: &CodeObject, kind: HiddenKind) -> bool {
    object.kernels().iter().any(|kernel| declares(kernel, kind))
}

/// Makes the swaps in each note of `image` that they do not make longer.
pub fn reword(image: &mut [u8], swaps: &[Swap]) {
    for note in notes(image).unwrap_or_default() {
        let original = image[note.clone()].to_vec();
        let mut edited = swaps
            .iter()
            .fold(original, |text, swap| replace(&text, *swap));
        if edited.len() <= note.len() {
            edited.resize(note.len(), 0);
            image[note].copy_from_slice(&edited);
        }
    }
}

/// Where the contents of each note lie.
fn notes(image: &[u8]) -> object::Result<Vec<Range<usize>>> {
    let mut ranges = Vec::new();
    for segment in FileHeader64::<LE>::parse(image)?.program_headers(LE, image)? {
        for note in segment.notes(LE, image)?.into_iter().flatten() {
            let contents = note?.desc();
            if !contents.is_empty() {
                let start = contents.as_ptr().addr() - image.as_ptr().addr();
                ranges.push(start..start + contents.len());
            }
        }
    }
    Ok(ranges)
}

fn replace(mut text: &[u8], (old, new): Swap) -> Vec<u8> {
    let mut edited = Vec::with_capacity(text.len());
    while let Some(at) = text.windows(old.len()).position(|window| window == old) {
        edited.extend_from_slice(&text[..at]);
        edited.extend_from_slice(new);
        text = &text[at + old.len()..];
    }
    edited.extend_from_slice(text);
    edited
}
