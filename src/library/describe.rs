//! What debug mode shows of a launch.

use std::fmt;

use anyroc_core::{Launch, ParamKind};
use bytemuck::Pod;
use bytemuck::pod_read_unaligned;
use half::{bf16, f16};

use super::catalog::Found;
use super::handle::Library;
use super::invocation::Invocation;
use crate::launch::{Arguments, RawArgument};
use crate::memory::ElementType;

/// Of a value's bytes.
const SHOWN: usize = 64;

pub(super) struct Description<'a> {
    pub library: &'a Library,
    pub invocation: &'a Invocation,
    pub found: &'a Found,
    /// `None` for an empty grid.
    pub launch: Option<Launch<'a>>,
}

impl fmt::Display for Description<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Found { kernel, module } = self.found;
        let verb = if self.library.dry_run {
            "would launch"
        } else {
            "launches"
        };
        write!(
            f,
            "library {:?} {verb} {:?}\n  from {module}",
            self.library.name(),
            kernel.name()
        )?;
        let Some(launch) = &self.launch else {
            return write!(f, "\n  on an empty grid");
        };
        let ([x, y, z], [width, height, depth]) = (launch.groups, launch.group_size);
        let (fixed, dynamic) = (
            kernel.properties().group_memory,
            launch.dynamic_group_memory,
        );
        write!(
            f,
            "\n  {x}x{y}x{z} groups of {width}x{height}x{depth}, with {fixed} bytes of fixed and {dynamic} of dynamic group memory"
        )?;

        let arguments = self.invocation.arguments(self.found);
        let mut given = Vec::new();
        arguments.each(|one| given.push(one));
        for (index, (param, slot)) in kernel
            .properties()
            .params
            .iter()
            .zip(launch.slots)
            .enumerate()
        {
            let (start, end) = (slot.offset as usize, (slot.offset + slot.size) as usize);
            let bytes = &launch.block[start..end];
            // A packed block has no labels, which leaves the metadata's word.
            let label = self.invocation.template.names.get(index);
            let name = label
                .map(AsRef::as_ref)
                .or(param.name.as_deref())
                .unwrap_or("_");
            let type_name = self
                .invocation
                .type_name(index)
                .or(param.type_name.as_deref())
                .unwrap_or_default();
            let value = match label.and(given.get(index)) {
                Some(RawArgument::Buffer(view, _) | RawArgument::Address(view, _)) => {
                    let place = view.address().map(|address| format!(" at {address:#x}"));
                    format!(
                        "a buffer of {} bytes{}",
                        view.size,
                        place.unwrap_or_default()
                    )
                }
                Some(RawArgument::GroupMemory(size)) => format!("{size} bytes of group memory"),
                Some(RawArgument::Null) => "null".into(),
                _ if param.kind == ParamKind::Buffer => decode("address", bytes),
                Some(RawArgument::Value(_, element)) if *element != ElementType::Untyped => {
                    decode(&element.to_string(), bytes)
                }
                _ => decode(type_name, bytes),
            };
            write!(
                f,
                "\n  {start:>4}..{end:<4} {} = {value}",
                name.escape_debug()
            )?;
        }
        Ok(())
    }
}

/// `type_name` is Rust's or OpenCL's, of a number, a vector or anything else.
fn decode(type_name: &str, bytes: &[u8]) -> String {
    let element = type_name
        .split(';')
        .next()
        .unwrap_or_default()
        .trim_start_matches(['&', '[']);
    let typed = match element.rsplit("::").next().unwrap_or_default() {
        "i8" | "char" => numbers::<i8>(bytes),
        "i16" | "short" => numbers::<i16>(bytes),
        "i32" | "int" => numbers::<i32>(bytes),
        "i64" | "isize" | "long" => numbers::<i64>(bytes),
        "u8" | "uchar" | "bool" => numbers::<u8>(bytes),
        "u16" | "ushort" => numbers::<u16>(bytes),
        "u32" | "uint" => numbers::<u32>(bytes),
        "u64" | "usize" | "ulong" => numbers::<u64>(bytes),
        "f16" | "half" => numbers::<f16>(bytes),
        "bf16" => numbers::<bf16>(bytes),
        "f32" | "float" => numbers::<f32>(bytes),
        "f64" | "double" => numbers::<f64>(bytes),
        "address" => bytes
            .try_into()
            .ok()
            .map(|word| format!("{:#x}", u64::from_le_bytes(word))),
        _ => None,
    };
    let hex: String = bytes
        .iter()
        .take(SHOWN)
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let more = if bytes.len() > SHOWN { "..." } else { "" };
    match typed.or_else(|| guess(bytes)) {
        Some(value) => format!("{value} (bytes {hex}{more})"),
        None => format!("bytes {hex}{more}"),
    }
}

fn numbers<T: Pod + fmt::Debug>(bytes: &[u8]) -> Option<String> {
    let all: Vec<T> = bytes
        .chunks_exact(size_of::<T>())
        .map(pod_read_unaligned)
        .collect();
    match &all[..] {
        _ if size_of_val(&*all) != bytes.len() || bytes.len() > SHOWN => None,
        [only] => Some(format!("{only:?}")),
        _ => Some(format!("{all:?}")),
    }
}

/// A word of unknown type. Read as floats, sizes and counts are subnormal.
fn guess(bytes: &[u8]) -> Option<String> {
    let (integer, float) = match bytes.len() {
        4 => (
            numbers::<i32>(bytes)?,
            numbers::<f32>(bytes).filter(|_| pod_read_unaligned::<f32>(bytes).is_normal()),
        ),
        8 => (
            numbers::<i64>(bytes)?,
            numbers::<f64>(bytes).filter(|_| pod_read_unaligned::<f64>(bytes).is_normal()),
        ),
        _ => return None,
    };
    Some(
        integer
            + &float
                .map(|float| format!(" or {float}"))
                .unwrap_or_default(),
    )
}

#[cfg(test)]
mod tests {
    use std::any::type_name;

    use super::*;
    use crate::ByValue;

    #[test]
    fn values_are_decoded_by_their_type_or_else_every_likely_way() {
        let two = 2.0f32.to_le_bytes();
        for (type_name, bytes, expected) in [
            (type_name::<&f32>(), &two[..], "2.0 (bytes 00000040)"),
            (type_name::<[f16; 2]>(), &two, "[0.0, 2.0] (bytes 00000040)"),
            ("short", &[0xff; 2], "-1 (bytes ffff)"),
            ("double", &two, "1073741824 or 2.0 (bytes 00000040)"),
            ("", &[7, 0, 0, 0], "7 (bytes 07000000)"),
            (type_name::<ByValue<[u8; 3]>>(), &[1, 2, 3], "bytes 010203"),
        ] {
            assert_eq!(decode(type_name, bytes), expected, "{type_name}");
        }
    }
}
