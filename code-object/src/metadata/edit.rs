//! Edits the metadata in a copy of a code object, for a driver that would mishandle the original.
//!
//! MessagePack does not store the byte length of a map, so one string can replace another without
//! changing what surrounds it. A note keeps its size, and is padded with zeros at its end.

use std::ops::Range;

use super::document::Document;
use super::msgpack::MessagePack;
use crate::elf::Elf;
use crate::{ArgKind, CodeObject, Error, HiddenKind, KernelInfo, Result};

/// One change to the metadata. None of them moves an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetadataEdit {
    /// Declares OpenCL's `local` pointer parameters as plain values.
    LocalPointersAsValues,
    /// Declares a hidden argument as a plain value, which the caller passes after the visible ones.
    HiddenAsValue(HiddenKind),
    /// Declares the first kind of hidden argument as the second, whose name must not be longer.
    ReplaceHidden(HiddenKind, HiddenKind),
    /// Renames the table of printf formats, so that the driver does not find it.
    HidePrintfTable,
}

/// A range of a note, and the bytes that take its place.
pub(super) type Splice = (Range<usize>, Vec<u8>);

impl CodeObject {
    /// The bytes of this object after `edits`, or `None` if they change nothing. Edits to arguments
    /// are made only in the kernels that `is_chosen` accepts.
    ///
    /// The result is parsed again, and it is an error unless it says exactly what was asked for.
    /// That is always so for the YAML metadata of v2, which cannot be edited.
    #[doc(hidden)]
    pub fn with_edited_metadata(
        &self,
        edits: &[MetadataEdit],
        is_chosen: impl Fn(&KernelInfo) -> bool,
    ) -> Result<Option<Vec<u8>>> {
        let edits_of = |kernel: &KernelInfo| if is_chosen(kernel) { edits } else { &[] };
        let hides_table =
            edits.contains(&MetadataEdit::HidePrintfTable) && !self.printf_formats().is_empty();
        let changes = |kernel| kinds(kernel).any(|kind| new_kind(kind, edits_of(kernel)).is_some());
        if !hides_table && !self.kernels().iter().any(changes) {
            return Ok(None);
        }

        let (elf, mut bytes) = (Elf::parse(self.bytes())?, self.bytes().to_vec());
        let mut kernel_edits = self.kernels().iter().map(edits_of);
        for note in elf.notes()? {
            if (note.owner, note.kind) == (b"AMDGPU", 32) {
                let splices = find_splices(note.contents, hides_table, &mut kernel_edits)?;
                let mut edited = spliced(note.contents, splices);
                // A note that has grown is cut, and so fails the check below.
                edited.resize(note.contents.len(), 0);
                let start = elf.offset_of(note.contents) as usize;
                bytes[start..][..edited.len()].copy_from_slice(&edited);
            }
        }

        let is_as_asked = |edited: &Self| {
            let formats = if hides_table {
                &[]
            } else {
                self.printf_formats()
            };
            let mut pairs = self.kernels().iter().zip(edited.kernels());
            edited.printf_formats() == formats
                && edited.kernels().len() == self.kernels().len()
                && pairs.all(|(old, new)| {
                    old.name() == new.name() && arguments(old, edits_of(old)) == arguments(new, &[])
                })
        };
        if !Self::parse(&*bytes).is_ok_and(|edited| is_as_asked(&edited)) {
            let problem = "it cannot be edited, since it is not MessagePack as LLVM writes it";
            return Err(Error::malformed(0, "metadata", problem));
        }
        Ok(Some(bytes))
    }
}

/// The kind that `edits` give to an argument of this `kind`, if they change it.
fn new_kind(kind: &str, edits: &[MetadataEdit]) -> Option<&'static str> {
    let by_value = ArgKind::ByValue.as_str();
    edits.iter().find_map(|edit| {
        let (from, to) = match *edit {
            MetadataEdit::LocalPointersAsValues => {
                (ArgKind::DynamicSharedPointer.as_str(), by_value)
            }
            MetadataEdit::HiddenAsValue(hidden) => (hidden.as_str(), by_value),
            MetadataEdit::ReplaceHidden(from, to) => (from.as_str(), to.as_str()),
            MetadataEdit::HidePrintfTable => return None,
        };
        (kind == from).then_some(to)
    })
}

fn kinds(kernel: &KernelInfo) -> impl Iterator<Item = &'static str> {
    let visible = kernel.args().iter().map(|arg| arg.kind().as_str());
    visible.chain(kernel.hidden_args().iter().map(|arg| arg.kind().as_str()))
}

/// The offset, size and kind that each argument has after `edits`, in the order of their offsets.
fn arguments(kernel: &KernelInfo, edits: &[MetadataEdit]) -> Vec<((u32, u32), &'static str)> {
    let visible = kernel.args().iter().map(|arg| (arg.offset(), arg.size()));
    let hidden = kernel.hidden_args().iter();
    let places = visible.chain(hidden.map(|arg| (arg.offset(), arg.size())));
    let kinds = kinds(kernel).map(|kind| new_kind(kind, edits).unwrap_or(kind));
    let mut arguments: Vec<_> = places.zip(kinds).collect();
    arguments.sort_unstable();
    arguments
}

/// `kernel_edits` yields the edits for each kernel, in the order of the metadata.
fn find_splices<'e>(
    note: &[u8],
    hides_table: bool,
    kernel_edits: &mut impl Iterator<Item = &'e [MetadataEdit]>,
) -> Result<Vec<Splice>> {
    let mut splices = Vec::new();
    MessagePack::new(note).map("metadata", |doc, key| match key {
        b"amdhsa.kernels" => doc.list("amdhsa.kernels", |doc| {
            let edits = kernel_edits.next().unwrap_or_default();
            doc.map("kernel", |doc, key| match key {
                b".args" => doc.list(".args", |doc| edit_argument(doc, edits, &mut splices)),
                _ => doc.skip(),
            })
        }),
        b"amdhsa.printf" if hides_table => {
            let end = doc.offset() as usize;
            splices.push((end - key.len()..end, b"anyroc.printf".into()));
            doc.skip()
        }
        _ => doc.skip(),
    })?;
    Ok(splices)
}

fn edit_argument(
    doc: &mut MessagePack<'_>,
    edits: &[MetadataEdit],
    splices: &mut Vec<Splice>,
) -> Result<()> {
    let (mut kind, mut local_address_space) = (None, None);
    doc.map("argument", |doc, key| {
        let start = doc.offset() as usize;
        let value = doc.text()?.and_then(|text| str::from_utf8(text).ok());
        let range = start..doc.offset() as usize;
        match (key, value) {
            (b".value_kind", Some(old)) => kind = new_kind(old, edits).map(|new| (range, new)),
            (b".address_space", Some("local")) => local_address_space = Some((range, "private")),
            _ => {}
        }
        Ok(())
    })?;
    // A driver also recognises a `local` pointer by its address space.
    let local_address_space = local_address_space.filter(|_| kind.is_some());
    for (range, text) in kind.into_iter().chain(local_address_space) {
        const SHORT_STRING: u8 = 0xa0;
        let marker = SHORT_STRING | text.len() as u8;
        splices.push((range, [&[marker], text.as_bytes()].concat()));
    }
    Ok(())
}

pub(super) fn spliced(note: &[u8], mut splices: Vec<Splice>) -> Vec<u8> {
    splices.sort_by_key(|(range, _)| range.start);
    let (mut edited, mut copied) = (Vec::with_capacity(note.len()), 0);
    for (range, bytes) in splices {
        edited.extend(&note[copied..range.start]);
        edited.extend(bytes);
        copied = range.end;
    }
    edited.extend(&note[copied..]);
    edited
}
