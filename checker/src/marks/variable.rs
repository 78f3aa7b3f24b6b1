//! A variable of the source at its address, and the words for an access that leaves it.

use std::sync::Arc;

use anyroc_emulator::{PRIVATE_APERTURE, SHARED_APERTURE};

use super::table::Mark;

#[derive(Clone)]
pub struct Variable {
    /// A flat address.
    pub start: u64,
    /// A mark that describes it.
    pub mark: Arc<Mark>,
}

impl Variable {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.start == other.start && self.mark.bytes == other.mark.bytes
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let end = |variable: &Self| (variable.start).wrapping_add(variable.mark.bytes.unwrap_or(0));
        self.start < end(other) && other.start < end(self)
    }

    /// `bytes` is its size, and `size` that of the access.
    pub fn describe_overrun(&self, bytes: u64, verb: &str, address: u64, size: u64) -> String {
        let offset = address.wrapping_sub(self.start) as i64;
        let name = self.mark.name.as_deref().unwrap_or_default();
        let memory = match self.start >> 32 << 32 {
            _ if self.mark.is_member => "a struct",
            _ if self.mark.is_dynamic => "dynamic group memory",
            SHARED_APERTURE => "group memory",
            PRIVATE_APERTURE => "private memory",
            _ => "global or constant memory",
        };
        let shape = &self.mark.shape;
        let elements = shape.iter().fold(1, |all: u64, &n| all.saturating_mul(n));
        if shape.is_empty() || bytes < elements {
            return format!(
                "{verb} of {size} bytes at offset {offset} of `{name}`, which has {bytes} bytes in {memory}"
            );
        }
        let (mut index, mut indices) = (offset.div_euclid((bytes / elements) as i64), Vec::new());
        for &length in shape[1..].iter().rev() {
            indices.push(index.rem_euclid(length as i64));
            index = index.div_euclid(length as i64);
        }
        indices.push(index);
        let indices = String::from_iter(indices.iter().rev().map(|index| format!("[{index}]")));
        let lengths = Vec::from_iter(shape.iter().map(u64::to_string)).join(" by ");
        let plural = if elements == 1 { "" } else { "s" };
        let array = format!("an array of {lengths} element{plural} in {memory}");
        let element = match name {
            "" => format!("element {indices}"),
            _ => format!("`{name}{indices}`"),
        };
        match (0..bytes as i64).contains(&offset) {
            true => {
                format!("{verb} of {size} bytes at {element} runs over the end of {array}")
            }
            false => format!("{verb} of {element}, which is outside {array}"),
        }
    }
}
