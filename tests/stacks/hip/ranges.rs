//! Every small range and pitch: HIP picks among several routines by alignment, and some were wrong.

use anyroc::{Buffer, Pod, Queue, Rows, bytemuck};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::Sim;

use super::{on, open};

const SIZE: usize = 128;

pub fn cases() -> Vec<Trial> {
    let on_each = |sim| {
        on(
            sim,
            "small_ranges_stay_in_bounds",
            &[],
            small_ranges_stay_in_bounds,
        )
    };
    Sim::all().map(on_each).collect()
}

fn small_ranges_stay_in_bounds() {
    let queue = open(0).queue().unwrap();
    let both = || [queue.zeros(SIZE).unwrap(), queue.host_zeros(SIZE).unwrap()];
    for to in both() {
        fills::<u8>(&queue, &to);
        fills::<u16>(&queue, &to);
        fills::<u32>(&queue, &to);
        for from in both() {
            rectangles(&queue, &to, &from);
        }
    }
}

fn fills<T: Pod>(queue: &Queue, bytes: &Buffer<u8>) {
    let size = size_of::<T>();
    let pattern = &[1, 2, 3, 4][..size];
    for (start, count) in
        (0..8 / size).flat_map(|start| [1, 2, 3, 7, 9, 17].map(|count| (start, count)))
    {
        let part = bytes
            .cast::<T>()
            .unwrap()
            .slice(start..start + count)
            .unwrap();
        let mut expected = [0; SIZE];
        expected[start * size..][..count * size].copy_from_slice(&pattern.repeat(count));
        let mut batch = queue.device().batch();
        batch
            .fill(&part, bytemuck::pod_read_unaligned(pattern))
            .unwrap();
        for replayed in [false, true] {
            queue.fill(bytes, 0).unwrap();
            match replayed {
                // SAFETY: the batch has no kernel.
                true => unsafe { queue.replay(&mut batch) }.unwrap(),
                false => queue
                    .fill(&part, bytemuck::pod_read_unaligned(pattern))
                    .unwrap(),
            }
            let found = queue.download(bytes).unwrap();
            assert_eq!(
                found, expected,
                "{count} of {size} bytes at {start}, replayed: {replayed}"
            );
        }
    }
}

/// Each ends at the end of its buffers, with less than a pitch after its last row.
fn rectangles(queue: &Queue, to: &Buffer<u8>, from: &Buffer<u8>) {
    const ROWS: usize = 3;
    let source: Vec<u8> = (1..=SIZE as u8).collect();
    queue.write(from, &source).unwrap();
    for width in [1, 3, 4, 16] {
        for (to_gap, from_gap) in [(0, 1), (1, 0), (4, 8), (16, 16), (5, 3)] {
            let [to_pitch, from_pitch] = [width + to_gap, width + from_gap];
            let [to_start, from_start] =
                [to_pitch, from_pitch].map(|pitch| SIZE - (ROWS - 1) * pitch - width);
            let mut expected = [0; SIZE];
            for row in 0..ROWS {
                expected[to_start + row * to_pitch..][..width]
                    .copy_from_slice(&source[from_start + row * from_pitch..][..width]);
            }
            let rows = Rows::new(width, ROWS)
                .destination_pitch(to_pitch)
                .source_pitch(from_pitch);
            queue.fill(to, 0).unwrap();
            queue
                .copy_2d(
                    &to.slice(to_start..).unwrap(),
                    &from.slice(from_start..).unwrap(),
                    rows,
                )
                .unwrap();
            assert_eq!(queue.download(to).unwrap(), expected, "{rows:?}");
        }
    }
}
