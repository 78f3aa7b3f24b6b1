//! Every atomic function, in global and in group memory.

use anyroc::{Device, Grid};

use super::compile;
use super::groups::bytes_of;
use super::number::TYPES;
use crate::Check;
use crate::checks::assert_same;

pub(super) const TEXT: &str = include_str!("../../../kernels/portable/atomics.cl");

pub(super) fn check(device: &Device) -> Check {
    const ITEMS: i128 = 100;
    let (program, queue) = (compile(device, "atomics.cl", TEXT)?, device.queue()?);
    for name in program.kernel_names() {
        let t = TYPES
            .into_iter()
            .find(|t| name.ends_with(&format!("_{}", t.name)))
            .expect("a kernel ends with its type");
        let unit = if t.bits == 64 { (1 << 33) + 1 } else { 1 };
        let values = || (0..ITEMS).map(|item| t.wrap((item - 30) * unit));
        let fold = |start, combine: fn(i128, i128) -> i128| values().fold(start, combine);
        let expected: Vec<_> = match t.is_float() {
            // The second is a sum of subnormal numbers.
            true => [
                bytes_of(t, (0..ITEMS).sum()),
                (ITEMS as u64).to_le_bytes()[..t.bits as usize / 8].into(),
                bytes_of(t, 7),
            ]
            .concat(),
            false => {
                let [sum, difference] = [1, -1].map(|sign| sign * values().sum::<i128>());
                let (and, or) = (fold(-1, |a, b| a & (b | 0xf0)), fold(0, |a, b| a | b & !2));
                let (least, greatest) = (fold(5, i128::min), fold(5, i128::max));
                let all = [
                    sum,
                    difference,
                    ITEMS,
                    -ITEMS,
                    least,
                    greatest,
                    and,
                    or,
                    fold(0, |a, b| a ^ b),
                    7 * unit,
                    9 * unit,
                    1,
                ];
                all.into_iter()
                    .flat_map(|value| bytes_of(t, value))
                    .collect()
            }
        };
        let out = queue.zeros::<u8>(2 * expected.len())?;
        // SAFETY: the group writes its results twice: from global memory, and from group memory.
        unsafe {
            queue.launch(
                &program.kernel(name)?,
                Grid::groups(1, ITEMS as usize),
                (&out,),
            )
        }?;
        let found: Vec<_> = queue
            .download(&out)?
            .into_iter()
            .map(|byte| (name, byte))
            .collect();
        assert_same(
            &found,
            &expected
                .repeat(2)
                .into_iter()
                .map(|byte| (name, byte))
                .collect::<Vec<_>>(),
        );
    }
    Ok(())
}
