//! The argument list of a kernel, which is most of the metadata.

use std::collections::VecDeque;
use std::sync::Arc;

use super::document::Document;
use crate::error::check_limit;
use crate::kernel::ArgList;
use crate::source::{check_disjoint, text};
use crate::{Arg, ArgKind, Error, HiddenArg, HiddenKind, Result, layout, limits};

const REMEMBERED: usize = 16;

/// Libraries instantiate a few signatures thousands of times, so a list whose encoding was seen
/// lately is shared and not read again.
#[derive(Default)]
pub(super) struct ArgReader {
    recent: VecDeque<(Box<[u8]>, Arc<ArgList>)>,
}

impl ArgReader {
    pub(super) fn read<'a>(&mut self, doc: &mut impl Document<'a>) -> Result<Arc<ArgList>> {
        if let Some((_, list)) = self
            .recent
            .iter()
            .find(|(encoding, _)| doc.skip_if_next(encoding))
        {
            return Ok(list.clone());
        }
        let start = doc.offset();
        let (mut list, mut end) = (ArgList::default(), 0);
        doc.list(".args", |doc| read_arg(doc, &mut list, &mut end))?;
        check_hidden_apart(&list, start)?;
        let list = Arc::new(list);
        if let Some(encoding) = doc.encoding_since(start) {
            self.recent.truncate(REMEMBERED - 1);
            self.recent.push_front((encoding.into(), list.clone()));
        }
        Ok(list)
    }
}

/// Adds the next argument to `list`. `end` is where the one before ended: v2 stores no offsets.
fn read_arg<'a>(doc: &mut impl Document<'a>, list: &mut ArgList, end: &mut u32) -> Result<()> {
    let at = doc.offset();
    let (mut offset, mut size, mut align, mut pointee_align) = (None, None, None, None);
    let (mut kind, mut name, mut type_name) = (None, None, None);
    let mut is_read_only = false;
    doc.map("argument", |doc, key| {
        match key {
            b".offset" | b"Offset" => offset = Some(doc.uint(".offset")?),
            b".size" | b"Size" => size = Some(doc.uint(".size")?),
            b"Align" => align = Some(alignment(doc.uint("Align")?, at, "Align")?),
            b".pointee_align" | b"PointeeAlign" => {
                pointee_align = Some(alignment(
                    doc.uint(".pointee_align")?,
                    at,
                    ".pointee_align",
                )?)
            }
            b".value_kind" | b"ValueKind" => kind = doc.text()?,
            b".name" | b"Name" => name = doc.string()?,
            b".type_name" | b"TypeName" => type_name = doc.string()?,
            // Older compilers put what they have proved about a pointer in `.access`.
            b".actual_access" | b"ActualAccQual" | b".access" | b"AccQual" => {
                is_read_only |= matches!(doc.text()?, Some(b"read_only" | b"ReadOnly"))
            }
            b".address_space" | b"AddrSpaceQual" => {
                is_read_only |= matches!(doc.text()?, Some(b"constant" | b"Constant"))
            }
            _ => doc.skip()?,
        }
        Ok(())
    })?;
    let missing = |field| Error::malformed(at, field, "the argument has none");
    let size = size.ok_or_else(|| missing(".size"))?;
    let offset = offset
        .or(align.map(|align| end.next_multiple_of(align)))
        .ok_or_else(|| missing(".offset"))?;
    let kind = text(kind.ok_or_else(|| missing(".value_kind"))?);
    check_limit(
        at,
        "end of a kernel argument",
        u64::from(offset) + u64::from(size),
        limits::KERNARG_BYTES,
    )?;
    *end = offset + size;
    list.end = list.end.max(*end);

    if kind.starts_with("hidden_") || kind.starts_with("Hidden") {
        let kind = HiddenKind::from_name(&kind);
        if size < layout::stored_bytes(kind) {
            return Err(Error::malformed(
                at,
                ".size",
                format!("{kind} does not fit in {size} bytes"),
            ));
        }
        list.hidden.push(HiddenArg { kind, offset, size });
    } else {
        list.visible.push(Arg {
            kind: ArgKind::from_name(&kind),
            offset,
            size,
            pointee_align,
            is_read_only,
            name,
            type_name,
        });
    }
    Ok(())
}

/// Filling in a hidden argument must not overwrite a visible one, or another hidden one.
fn check_hidden_apart(list: &ArgList, at: u64) -> Result<()> {
    if list.hidden.is_empty() {
        return Ok(());
    }
    let visible = list
        .visible
        .iter()
        .map(|arg| (arg.offset.into(), arg.size.into()));
    let hidden = list
        .hidden
        .iter()
        .map(|arg| (arg.offset.into(), arg.size.into()));
    check_disjoint(visible.chain(hidden), ".offset")
        .map_err(|_| Error::malformed(at, ".offset", "two arguments overlap"))
}

/// An alignment of 0 means that the metadata does not state one.
pub(super) fn alignment(value: u32, offset: u64, field: &'static str) -> Result<u32> {
    check_limit(offset, field, value.into(), limits::KERNARG_BYTES)?;
    match value.max(1) {
        value if value.is_power_of_two() => Ok(value),
        _ => Err(Error::malformed(
            offset,
            field,
            format!("{value} is not a power of two"),
        )),
    }
}
