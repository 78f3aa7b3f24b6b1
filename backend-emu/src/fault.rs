//! Puts a kernel's fault in its author's terms.

use anyroc_emulator::{Fault, FaultKind, Segment};

use crate::block::{Purpose, Span};
use crate::context::Context;
use crate::kernel::Code;
use crate::space::Neighbour;

/// `complaint` is what the kernel sent to standard error, as a failed `assert` does.
pub(crate) fn explain(
    fault: &Fault,
    context: &Context,
    code: &Code,
    arguments: &[u8],
    complaint: &str,
) -> String {
    let mut text = fault.kind().to_string();
    if let Some(at) = fault.location() {
        if let Some(place) = context.debug_info.place(at.pc) {
            text = format!("{place}: {text}");
        }
        text += &format!(", in work-item {:?} of group {:?}", at.global_id, at.group);
        if let Some(offset) = at.pc.checked_sub(code.image_address) {
            text += &format!(" (instruction at {offset:#x} in the code object)");
        }
    }
    let detail = match *fault.kind() {
        FaultKind::BadAddress { segment: Segment::Private, .. } if code.segments.has_dynamic_stack => format!(
            "The stack may have overflowed its {} bytes: raise stack_size in the configuration",
            code.segments.private_bytes
        ),
        FaultKind::BadAddress { segment: Segment::Global, address, size, .. } => {
            match context.space.nearest(address) {
                Some(neighbour) => locate(address, size, &neighbour) + &name_argument(&neighbour.span, code, arguments),
                None => "No buffer is near that address: the pointer is null, or not one of this device".into(),
            }
        }
        FaultKind::InstructionLimit { .. } => {
            "The kernel may never end; if it is only long, raise instruction_limit in the configuration".into()
        }
        _ => complaint.trim().into(),
    };
    if detail.is_empty() {
        text
    } else {
        format!("{text}. {detail}")
    }
}

fn locate(address: u64, size: u32, &Neighbour { span, is_freed }: &Neighbour) -> String {
    let freed = if is_freed {
        ", which has been freed"
    } else {
        ""
    };
    let place = if address < span.address {
        format!("is {} bytes before the start of", span.address - address)
    } else if address >= span.end() {
        format!("is {} bytes past the end of", address - span.end())
    } else if address + u64::from(size) > span.end() {
        format!(
            "starts at offset {} and runs over the end of",
            address - span.address
        )
    } else if span.purpose == Purpose::Buffer {
        format!("is at offset {} of", address - span.address)
    } else {
        "is in the read-only part of".into()
    };
    format!("The access {place} {span}{freed}")
}

/// Names the first argument that points into `span`, if one does.
fn name_argument(span: &Span, code: &Code, arguments: &[u8]) -> String {
    let found = code.metadata.args().iter().enumerate().find(|(_, arg)| {
        let bytes = arguments
            .get(arg.offset() as usize..)
            .and_then(<[u8]>::first_chunk);
        arg.size() == 8 && bytes.is_some_and(|&bytes| span.contains(u64::from_le_bytes(bytes)))
    });
    match found.map(|(index, arg)| (index, arg.name())) {
        Some((index, Some(name))) => format!(" (argument {index}, {name:?})"),
        Some((index, None)) => format!(" (argument {index})"),
        None => String::new(),
    }
}
