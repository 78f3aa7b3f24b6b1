//! How the sizes of a launch reach an AMD kernel: in its packet and in its hidden arguments.

use anyroc_code_object::{Family, HiddenValues, TargetId};

use super::Segments;
use crate::Shape;

/// The family of a device's target, or `None` if that is not AMD's.
pub fn family_of(target: &str) -> Option<&'static Family> {
    target.parse::<TargetId>().ok()?.family()
}

/// The most groups in each dimension that the kernels of `target` can tell apart.
pub fn max_groups(target: &str) -> [u32; 3] {
    family_of(target).map_or([u32::MAX; 3], Family::max_groups)
}

impl Shape {
    /// Bytes of group memory for a kernel with these segments.
    #[inline]
    pub fn group_bytes(self, segments: Segments) -> u32 {
        segments
            .group_bytes
            .saturating_add(self.dynamic_group_memory)
    }

    /// The hidden arguments, with every address null.
    #[inline]
    pub fn hidden_values(self) -> HiddenValues {
        let [x, y, z] = self.group_size;
        let group_size = [x as u16, y as u16, z as u16];
        let mut hidden = HiddenValues::new(self.groups, group_size, self.rank.into());
        hidden.dynamic_group_bytes = self.dynamic_group_memory;
        hidden
    }

    /// The words of an AQL dispatch packet with no fences, barrier bit or completion signal.
    #[inline]
    pub fn packet(self, segments: Segments, kernel_object: u64, arguments: u64) -> [u64; 8] {
        const TYPE_DISPATCH: u64 = 2;
        let [group_x, group_y, group_z] = self.group_size.map(u64::from);
        let [x, y, z] = self.work_items().map(u64::from);
        [
            TYPE_DISPATCH | u64::from(self.rank) << 16 | group_x << 32 | group_y << 48,
            group_z | x << 32,
            y | z << 32,
            u64::from(segments.private_bytes) | u64::from(self.group_bytes(segments)) << 32,
            kernel_object,
            arguments,
            0,
            0,
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_has_the_layout_of_the_specification() {
        let shape = Shape {
            groups: [4, 2, 3],
            group_size: [0x100, 2, 3],
            rank: 3,
            dynamic_group_memory: 0x60,
        };
        let segments = Segments {
            group_bytes: 0x20,
            private_bytes: 16,
            has_dynamic_stack: false,
        };
        let words = shape.packet(segments, 0x7000_0000_0040, 0x7100_0000_0080);
        let halves = words.map(|word| [word as u32, (word >> 32) as u32]);
        let expected = [
            0x30002, 0x20100, 3, 0x400, 4, 9, 16, 0x80, 0x40, 0x7000, 0x80, 0x7100, 0, 0, 0, 0,
        ];
        assert_eq!(halves.as_flattened(), expected);
    }

    #[test]
    fn groups_in_y_and_z_have_16_bits_from_gfx12_on() {
        for older in [
            "gfx803",
            "gfx90a:sramecc+:xnack-",
            "gfx950",
            "gfx1151",
            "gfx9-generic",
            "Ellesmere",
        ] {
            assert_eq!(max_groups(older), [u32::MAX; 3], "{older}");
        }
        for newer in [
            "gfx1200",
            "gfx1250:xnack-",
            "gfx1310",
            "gfx12-generic",
            "gfx1400",
        ] {
            assert_eq!(max_groups(newer), [u32::MAX, 65535, 65535], "{newer}");
        }
    }
}
