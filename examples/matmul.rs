//! A matrix product in tiles of group memory, timed by the device's clock.
//!
//! `cargo run --release --example matmul -- [SIZE]`

mod common;

use std::error::Error;

use anyroc::Grid;

const SOURCE: &str = include_str!("kernels/matmul.cl");
const PREBUILT: &[u8] = include_bytes!("kernels/prebuilt/matmul-v4.hipfb");
const TILE: [u32; 2] = [16, 16];

fn main() -> Result<(), Box<dyn Error>> {
    let size = std::env::args()
        .nth(1)
        .map_or(Some(250), |text| text.parse().ok());
    let size: u32 = size
        .filter(|size| (1..=16_384).contains(size))
        .ok_or("usage: matmul [SIZE], from 1 to 16384")?;
    // Sides that differ, so that a mix-up of rows and columns shows.
    let (rows, inner, columns) = (size, size + 1, size + 2);
    let (a, b) = (
        small_integers(rows * inner, 1),
        small_integers(inner * columns, 2),
    );

    let matmul = common::load(SOURCE, PREBUILT)?.kernel("matmul")?;
    let queue = matmul.device().queue()?;
    let product = queue.zeros::<f32>((rows * columns) as usize)?;
    let args = (
        queue.upload(&a)?,
        queue.upload(&b)?,
        &product,
        rows,
        inner,
        columns,
    );
    let timed_launch = || {
        let start = queue.timestamp()?;
        // SAFETY: the buffers have the sizes that the kernel is told, and a group is one tile.
        unsafe { queue.launch(&matmul, Grid::cover([columns, rows], TILE), &args) }?;
        queue.timestamp()?.elapsed_since(&start)
    };
    // Some drivers finish compiling during the first launch.
    let time = timed_launch()?.min(timed_launch()?);

    // (a b) v = a (b v) checks every element in quadratic time, and with small integers it is exact.
    let v: Vec<f64> = (1..=columns).map(f64::from).collect();
    assert!(
        times(&queue.download(&product)?, &v) == times(&a, &times(&b, &v)),
        "the product is wrong"
    );
    let gflops =
        2e-9 * f64::from(rows) * f64::from(inner) * f64::from(columns) / time.as_secs_f64();
    println!(
        "matmul: {rows}x{inner} times {inner}x{columns} is right on {}: {time:.1?}, {gflops:.2} GFLOP/s",
        matmul.device()
    );
    Ok(())
}

/// From -4 to 3, in no pattern.
fn small_integers(count: u32, seed: u32) -> Vec<f32> {
    let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    std::iter::successors(Some(seed), next)
        .take(count as usize)
        .map(|state| (state >> 29) as f32 - 4.0)
        .collect()
}

fn times(matrix: &[f32], vector: &[f64]) -> Vec<f64> {
    let dot = |row: &[f32]| row.iter().zip(vector).map(|(&m, v)| f64::from(m) * v).sum();
    matrix.chunks(vector.len()).map(dot).collect()
}
