//! One product of random matrices, on the device and on the CPU.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use anyroc::Library;

use super::sgemm::{ALPHA, BETA, Sgemm, Sizes, bind};

pub struct Product {
    sizes: Sizes,
    inputs: [Vec<f32>; 3],
    pub result: Vec<f32>,
    pub device_time: Duration,
}

impl Product {
    /// Each matrix must have 1 to 2^29 elements.
    pub fn compute(library: &Library, sgemm: &Sgemm, sizes: Sizes) -> anyroc::Result<Self> {
        let (queue, Sizes { m, n, k }) = (library.queue(), sizes);
        let inputs = [m * k, k * n, m * n].map(random);
        let [a, b, c] = inputs.each_ref().map(|matrix| queue.upload(matrix));
        // An element that the kernel skips is then a mismatch.
        let d = queue.upload(&vec![f32::NAN; (m * n) as usize])?;
        let mut invocation = sgemm.invocation(sizes);
        bind(&mut invocation, [&a?, &b?, &c?, &d])?;
        // SAFETY: the sizes and strides that the kernel gets are those of its four buffers.
        let timing = unsafe { library.launch_timed(&[invocation])? };
        Ok(Self {
            sizes,
            inputs,
            result: queue.download(&d)?,
            device_time: timing.elapsed()?,
        })
    }

    /// Compares every element with the CPU's, allowing for the rounding of a sum in any order.
    pub fn check(&self) -> Result<(), String> {
        let [m, k] = [self.sizes.m, self.sizes.k].map(|size| size as usize);
        let [a, b, c] = &self.inputs;
        for (index, &found) in self.result.iter().enumerate() {
            let (row, column) = (index % m, index / m);
            let products = (0..k).map(|l| {
                f64::from(ALPHA) * f64::from(a[l * m + row]) * f64::from(b[column * k + l])
            });
            let terms = products.chain([f64::from(BETA) * f64::from(c[index])]);
            let (expected, magnitude) = terms.fold((0.0, 0.0), |(sum, size), term| {
                (sum + term, size + term.abs())
            });
            let tolerance = magnitude * (k + 2) as f64 * f64::from(f32::EPSILON);
            if found.is_nan() || (f64::from(found) - expected).abs() > tolerance {
                return Err(format!(
                    "mismatch in row {row} of column {column}: the device has {found}, and the CPU {expected}"
                ));
            }
        }
        Ok(())
    }
}

/// Numbers from -1 to 1.
fn random(len: u32) -> Vec<f32> {
    let state = RandomState::new();
    (0..len)
        .map(|index| state.hash_one(index) as i32 as f32 / i32::MAX as f32)
        .collect()
}
