//! Launches that the emulator runs and another backend would refuse.
//!
//! A checked device describes itself with the narrower limits, so that a program which asks for them
//! is never at fault.

use anyroc_core::{DeviceInfo, Finding, FindingKind, Launch, Site, SlotKind};

use crate::launch::Signature;

/// `slices` has the address of each range that the launch names, and its offset in its buffer.
pub(super) fn findings(
    limits: &DeviceInfo,
    kernel: &Signature,
    launch: &Launch<'_>,
    slices: &[(u64, usize)],
) -> Vec<Finding> {
    let finding = |message: String| {
        let mut site = Site::default();
        site.action = "launch".into();
        Finding::new(FindingKind::NotPortable, message, vec![site])
    };
    let (mut findings, alignment) = (Vec::new(), limits.sub_range_alignment);
    for (index, slot) in launch.slots.iter().enumerate() {
        let passed = &launch.block[slot.offset as usize..][..slot.size as usize];
        let is_passed = |(address, _): &&(u64, usize)| address.to_le_bytes() == passed;
        if slot.kind == SlotKind::Memory
            && let Some((_, offset)) = slices.iter().find(is_passed)
            && !offset.is_multiple_of(alignment)
        {
            let mut misaligned = finding(format!(
                "a slice starts at byte {offset} of its buffer, but the opencl backend takes only a multiple of {alignment}; pass the whole buffer and an offset, {WAY_OUT}"
            ));
            let name = kernel.properties.params[index].name.clone();
            misaligned.argument = name.or_else(|| Some(index.to_string()));
            findings.push(misaligned);
        }
    }
    for (axis, name) in [(1, 'y'), (2, 'z')] {
        let (groups, most) = (launch.groups[axis], limits.max_groups[axis]);
        if groups > most {
            findings.push(finding(format!(
                "the grid has {groups} groups in {name}, but the hip backend takes at most {most}; put the long dimension in x, {WAY_OUT}"
            )));
        }
    }
    findings
}

const WAY_OUT: &str = "or set emu.check_portability = false";
