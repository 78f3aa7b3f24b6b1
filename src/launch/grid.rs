//! The shape of a launch, and its check against a kernel's and a device's limits.

mod divisor;

use anyroc_core::{DeviceInfo, KernelProperties, Language, Result};
use anyroc_support::Shape;

/// A group size that suits every GPU, for grids that leave the choice to us.
const PREFERRED_GROUP: u32 = divisor::LARGEST;
/// Stands for a negative length, until the check refuses it.
const NEGATIVE: u64 = i64::MIN as u64;
const AXES: [char; 3] = ['x', 'y', 'z'];

/// A size in one to three dimensions: an integer, or an array of one to three.
pub trait Extent: Copy {
    // The type cannot be named outside this crate, which seals the trait.
    #[doc(hidden)]
    fn sides(self) -> Sides;
}

pub struct Sides {
    lengths: [u64; 3],
    rank: u8,
}

macro_rules! extents {
    ($($integer:ty),*) => {$(
        impl Extent for $integer {
            #[inline]
            fn sides(self) -> Sides {
                [self].sides()
            }
        }

        impl<const RANK: usize> Extent for [$integer; RANK] {
            #[inline]
            fn sides(self) -> Sides {
                const { assert!(RANK >= 1 && RANK <= 3, "a grid has one to three dimensions") };
                let length = |axis| self.get(axis).map_or(1, |&n| u64::try_from(n).unwrap_or(NEGATIVE));
                Sides { lengths: std::array::from_fn(length), rank: RANK as u8 }
            }
        }
    )*};
}
extents!(i32, u32, u64, usize);

/// How many work-items a launch has, and how they form groups. Every group is whole, on every
/// backend. A grid with no work-items launches nothing.
///
/// ```
/// use anyroc::Grid;
///
/// assert_eq!(Grid::cover([1000, 30], [16, 16]), Grid::groups([63, 2], [16, 16]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Grid {
    /// The number of groups, or of work-items if there is no group size.
    counts: [u64; 3],
    group_size: Option<[u64; 3]>,
    rank: u8,
    group_memory: usize,
}

/// Which of [`Grid`]'s constructors to follow.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each is the constructor of its name")]
pub enum Sizing {
    Groups,
    Cover,
    Exact,
}

impl Grid {
    /// `count` groups of `group_size` work-items.
    #[inline]
    pub fn groups(count: impl Extent, group_size: impl Extent) -> Self {
        let (count, size) = (count.sides(), group_size.sides());
        Self {
            counts: count.lengths,
            group_size: Some(size.lengths),
            rank: count.rank.max(size.rank),
            group_memory: 0,
        }
    }

    /// Enough groups of `group_size` for `work_items`. The last can reach past them, so the kernel
    /// has to check its index.
    #[inline(always)]
    pub fn cover(work_items: impl Extent, group_size: impl Extent) -> Self {
        let (grid, size) = (
            Self::groups(work_items, group_size),
            group_size.sides().lengths,
        );
        Self {
            counts: std::array::from_fn(|axis| match grid.counts[axis] {
                NEGATIVE => NEGATIVE,
                count => count.div_ceil(size[axis].max(1)),
            }),
            ..grid
        }
    }

    /// Exactly `work_items`, in groups of a size that divides them and suits the kernel. A count
    /// with no good divisor, such as a prime, gets small groups and runs slowly: prefer [`cover`](Self::cover).
    #[inline]
    pub fn exact(work_items: impl Extent) -> Self {
        let Sides { lengths, rank } = work_items.sides();
        Self {
            counts: lengths,
            group_size: None,
            rank,
            group_memory: 0,
        }
    }

    /// A grid of a form that is known only at run time. `rank` is 1 to 3, and the axes past it are 1.
    #[doc(hidden)]
    #[inline(always)]
    pub fn of_rank(rank: u8, sizing: Sizing, counts: [u64; 3], group_size: [u64; 3]) -> Self {
        // Changing the fields of one value keeps them in registers.
        let mut grid = Self::groups(counts, group_size);
        grid.rank = rank;
        match sizing {
            Sizing::Groups => {}
            Sizing::Cover => grid.counts = Self::cover(counts, group_size).counts,
            Sizing::Exact => grid.group_size = None,
        }
        grid
    }

    /// Gives each group this many bytes of dynamic group memory: HIP's `extern __shared__`.
    #[inline]
    pub fn group_memory(self, bytes: usize) -> Self {
        Self {
            group_memory: bytes,
            ..self
        }
    }

    #[inline]
    pub(crate) fn dynamic_group_memory(&self) -> usize {
        self.group_memory
    }

    /// Checks the sizes, and leaves group memory to the packer, whose arguments can add to it. The
    /// error says what is wrong, without the kernel's name.
    #[inline(always)]
    pub(crate) fn check(
        &self,
        kernel: &KernelProperties,
        device: &DeviceInfo,
    ) -> Result<Shape, String> {
        let (groups, size) = match self.group_size {
            Some(size) => (self.counts, size),
            None => match self.choose_groups(kernel, device) {
                Some(split) => split,
                None => self.divide_unfit(kernel)?,
            },
        };
        let fits_axis =
            |axis: usize| (1..=u64::from(device.max_group_dims[axis])).contains(&size[axis]);
        let largest = kernel.max_group_size.min(device.max_group_size);
        if !(fits_axis(0) && fits_axis(1) && fits_axis(2))
            || size[0].saturating_mul(size[1]).saturating_mul(size[2]) > u64::from(largest)
        {
            return Err(group_too_large(size, largest, kernel, device));
        }
        let group_size = size.map(|length| length as u32);
        if let Some(required) = kernel
            .required_group_size
            .filter(|&required| required != group_size)
        {
            return Err(not_the_required_group(required, size));
        }
        for axis in 0..3 {
            if groups[axis] > u64::from(device.max_groups[axis])
                || groups[axis] * size[axis] > u64::from(u32::MAX)
            {
                return Err(grid_too_large(axis, groups[axis], size[axis], device));
            }
        }
        Ok(Shape {
            groups: groups.map(|count| count as u32),
            group_size,
            rank: self.rank,
            dynamic_group_memory: 0,
        })
    }

    /// Splits an exact grid into groups and a group size. `None` if a count is out of range, or the
    /// kernel's required group does not divide it.
    #[inline(always)]
    fn choose_groups(
        &self,
        kernel: &KernelProperties,
        device: &DeviceInfo,
    ) -> Option<([u64; 3], [u64; 3])> {
        let mut room = PREFERRED_GROUP.min(kernel.max_group_size.min(device.max_group_size));
        let (mut groups, mut size) = ([1; 3], [1; 3]);
        for axis in 0..3 {
            let count = u32::try_from(self.counts[axis]).ok()?;
            let length = match kernel.required_group_size {
                Some(required) => required[axis].max(1),
                None if count == 1 => 1,
                None => {
                    divisor::largest_divisor(count, room.min(device.max_group_dims[axis]).max(1))
                }
            };
            if length > 1 && !count.is_multiple_of(length) {
                return None;
            }
            // A division is slow, and most grids leave two axes at 1.
            (groups[axis], size[axis]) = (count.into(), length.into());
            if length > 1 {
                groups[axis] = (count / length).into();
                room /= length;
            }
        }
        Some((groups, size))
    }

    /// Splits an exact grid that is going to be refused, so that the error says why.
    #[cold]
    fn divide_unfit(&self, kernel: &KernelProperties) -> Result<([u64; 3], [u64; 3]), String> {
        if self.counts.contains(&NEGATIVE) {
            return Err(negative());
        }
        let required = kernel.required_group_size.unwrap_or([1; 3]);
        let size = required.map(|length| u64::from(length).max(1));
        if !(0..3).all(|axis| self.counts[axis].is_multiple_of(size[axis])) {
            let (size, items) = (show(size), show(self.counts));
            return Err(format!(
                "it requires a group of {size}, which does not divide the {items} work-items"
            ));
        }
        Ok((
            std::array::from_fn(|axis| self.counts[axis] / size[axis]),
            size,
        ))
    }
}

fn show([x, y, z]: [impl std::fmt::Display; 3]) -> String {
    format!("{x}x{y}x{z}")
}

#[cold]
fn negative() -> String {
    "a size of the grid is negative".into()
}

#[cold]
fn group_too_large(
    size: [u64; 3],
    largest: u32,
    kernel: &KernelProperties,
    device: &DeviceInfo,
) -> String {
    /// From this much private memory on, it may be what limits a group on a CPU.
    const LARGE_SCRATCH: u32 = 1024;
    if size.contains(&NEGATIVE) {
        return negative();
    }
    let work_items = size.into_iter().fold(1, u64::saturating_mul);
    let cure = if (u64::from(largest) + 1..=device.max_group_size.into()).contains(&work_items) {
        let attribute = group_size_attribute(kernel.language);
        match kernel.scratch {
            Some(bytes @ LARGE_SCRATCH..) if device.target.is_none() => format!(
                "; the limit is the kernel's, which its {bytes} bytes of private memory for each work-item set, or else {attribute}"
            ),
            _ => format!("; the limit is the kernel's, which {attribute} sets"),
        }
    } else {
        String::new()
    };
    let (sides, size) = (show(device.max_group_dims), show(size));
    format!(
        "expected a group of 1 to {largest} work-items, within {sides}, but the launch has a group of {size}{cure}"
    )
}

fn group_size_attribute(language: Option<Language>) -> &'static str {
    match language {
        Some(Language::Portable) => "MAX_GROUP_SIZE(n)",
        Some(Language::Hip) => "__launch_bounds__(n)",
        Some(Language::OpenCl) => "__attribute__((reqd_work_group_size(x, y, z)))",
        Some(Language::Assembly) => ".max_flat_workgroup_size in its metadata",
        Some(Language::LlvmIr) => "the attribute \"amdgpu-flat-work-group-size\"",
        _ => "its source's MAX_GROUP_SIZE, __launch_bounds__ or reqd_work_group_size",
    }
}

#[cold]
fn not_the_required_group(required: [u32; 3], size: [u64; 3]) -> String {
    format!(
        "it requires a group of {}, but the launch has {}",
        show(required),
        show(size)
    )
}

#[cold]
fn grid_too_large(axis: usize, groups: u64, size: u64, device: &DeviceInfo) -> String {
    if groups == NEGATIVE {
        return negative();
    }
    format!(
        "the grid is too large in {}: the limits are {} work-items and {} groups, but the launch has {groups} groups of {size}",
        AXES[axis],
        u32::MAX,
        device.max_groups[axis]
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DeviceKind;

    fn check(grid: Grid, required: Option<[u32; 3]>) -> Result<([u32; 3], [u32; 3]), String> {
        let mut device = DeviceInfo::new("test", DeviceKind::Gpu);
        (device.max_group_size, device.max_group_dims) = (1024, [1024; 3]);
        let mut kernel = KernelProperties::new(Vec::new(), 512);
        kernel.required_group_size = required;
        grid.check(&kernel, &device)
            .map(|shape| (shape.groups, shape.group_size))
    }

    #[test]
    fn work_items_stay_below_two_to_the_32_in_each_dimension() {
        for (axis, name) in AXES.into_iter().enumerate() {
            let along = |length: u64| {
                std::array::from_fn::<u64, 3, _>(|i| if i == axis { length } else { 1 })
            };
            assert!(check(Grid::groups(along((1 << 24) - 1), along(256)), None).is_ok());
            let refusal = check(Grid::groups(along(1 << 24), along(256)), None).unwrap_err();
            assert!(
                refusal.contains(&format!("in {name}")) && refusal.contains("4294967295"),
                "{refusal}"
            );
        }
    }

    #[test]
    fn negative_and_zero_sizes_are_refused() {
        for (grid, reason) in [
            (Grid::cover(-1, 64), "negative"),
            (Grid::cover(64, -1), "negative"),
            (Grid::exact(-5), "negative"),
            (Grid::exact(1u64 << 32), "too large in x"),
            (Grid::cover(64, 0), "a group of 0x1x1"),
            (Grid::groups(1, 513), "MAX_GROUP_SIZE"),
        ] {
            let refusal = check(grid, None).unwrap_err();
            assert!(refusal.contains(reason), "{grid:?}: {refusal}");
        }
    }

    #[test]
    fn an_exact_grid_gets_a_group_that_divides_it() {
        assert_eq!(check(Grid::exact(1000), None), Ok(([4, 1, 1], [250, 1, 1])));
        assert_eq!(
            check(Grid::exact([48, 35]), None),
            Ok(([1, 7, 1], [48, 5, 1]))
        );
        assert_eq!(
            check(Grid::exact(1009), None),
            Ok(([1009, 1, 1], [1, 1, 1]))
        );
        assert_eq!(
            check(Grid::exact(128), Some([64, 1, 1])),
            Ok(([2, 1, 1], [64, 1, 1]))
        );
        assert!(
            check(Grid::exact(100), Some([64, 1, 1]))
                .unwrap_err()
                .contains("does not divide")
        );
    }
}
