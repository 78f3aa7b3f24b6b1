//! y = a x + y: the shortest whole program.

mod common;

use anyroc::Grid;

const SOURCE: &str = include_str!("kernels/saxpy.cl");
const PREBUILT: &[u8] = include_bytes!("kernels/prebuilt/saxpy-v4.hipfb");

fn main() -> anyroc::Result<()> {
    let n = 100_000u32;
    let a = 2.0f32;
    let xs: Vec<f32> = (0..n).map(|i| i as f32).collect();
    let ys: Vec<f32> = (0..n).map(|i| (i % 7) as f32).collect();

    let saxpy = common::load(SOURCE, PREBUILT)?.kernel("saxpy")?;
    let queue = saxpy.device().queue()?;
    let (x, y) = (queue.upload(&xs)?, queue.upload(&ys)?);
    // SAFETY: the kernel stays inside its two buffers of `n` elements.
    unsafe { queue.launch(&saxpy, Grid::cover(n, 256), (a, &x, &y, n)) }?;
    let results = queue.download(&y)?;

    for (i, result) in results.into_iter().enumerate() {
        assert_eq!(result, a * xs[i] + ys[i], "element {i}");
    }
    println!("saxpy: all {n} results are right on {}", saxpy.device());
    Ok(())
}
