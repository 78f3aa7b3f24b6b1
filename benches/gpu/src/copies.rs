//! Uploads and downloads of every size, beside a driver's own calls.

use anyroc::Device;
use anyroc_test_support::bench::{Report, interleaved, time};

pub const GIB: usize = 1 << 30;

/// A driver's buffer of `GIB` bytes, with its plainest calls.
pub trait BareBuffer {
    const WRITE: &str;
    const READ: &str;
    fn write(&self, from: &[u8]);
    fn read(&self, to: &mut [u8]);
    fn finish(&self);
}

/// Bytes with no short period, so that a misplaced piece shows.
pub fn noise(size: usize) -> Vec<u8> {
    (0..size as u64)
        .map(|index| (index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8)
        .collect()
}

/// Powers of two, in three parts that can be run alone.
pub const SMALL: &[usize] = &[2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 21];
pub const MEDIUM: &[usize] = &[22, 23, 24, 25, 26];
pub const LARGE: &[usize] = &[28, 30];

pub fn curve<B: BareBuffer>(device: &Device, report: &mut Report, bare: &B, shifts: &[usize]) {
    let (queue, most) = (device.queue().unwrap(), 1 << shifts[shifts.len() - 1]);
    let (data, mut ours_back, mut bare_back) = (noise(most + 64), vec![1; most], vec![1; most]);
    for &shift in shifts {
        let size = 1 << shift;
        let (from, buffer) = (&data[shift..][..size], queue.zeros::<u8>(size).unwrap());
        let (ours_back, bare_back) = (&mut ours_back[..size], &mut bare_back[..size]);
        let (repeats, rounds) = (
            ((16 << 20) / size).clamp(1, 50),
            if size > 64 << 20 { 5 } else { 61 },
        );
        let unit = ["B", "KiB", "MiB", "GiB"][shift / 10];
        let mut row = |direction: &str, baseline: &str, [ours, bare]: [f64; 2]| {
            let case = format!(
                "{} {direction} {} {unit}",
                device.backend(),
                1 << (shift % 10)
            );
            report.row(
                &case,
                ours / repeats as f64,
                baseline,
                bare / repeats as f64,
            );
        };

        let mut ours = || {
            time(|| {
                (0..repeats).for_each(|_| queue.write(&buffer, from).unwrap());
                queue.finish().unwrap();
            })
        };
        let mut theirs = || {
            time(|| {
                (0..repeats).for_each(|_| bare.write(from));
                bare.finish();
            })
        };
        row(
            "upload",
            B::WRITE,
            interleaved(rounds, [&mut ours, &mut theirs]),
        );

        let mut ours =
            || time(|| (0..repeats).for_each(|_| queue.read(ours_back, &buffer).unwrap()));
        let mut theirs = || time(|| (0..repeats).for_each(|_| bare.read(bare_back)));
        row(
            "download",
            B::READ,
            interleaved(rounds, [&mut ours, &mut theirs]),
        );
        assert!(
            ours_back == from && bare_back == from,
            "{size} bytes came back changed"
        );
    }
}
