//! The code of `examples/tensile_sgemm`, with the assembly kernels of rocBLAS from ROCm 7.2.

#[path = "../../examples/tensile_sgemm/product.rs"]
mod product;
#[path = "../../examples/tensile_sgemm/sgemm.rs"]
mod sgemm;

use anyroc::{Library, Selector};
use anyroc_test_support::Trial;
use product::Product;
use sgemm::{Sgemm, Sizes};

use crate::rocblas::{PACKAGE, tensile_folder};
use crate::{GPUS, SECONDS, needs, sim};

pub fn cases() -> Vec<Trial> {
    // rocBLAS has no assembly kernels for gfx1201.
    let gpus = GPUS.into_iter().filter(|gpu| *gpu != "gfx1201");
    let cases = gpus.flat_map(|gpu| {
        ["emu", "hip", "hsa", "opencl"].map(|backend| {
            let name = format!("tensile::{gpu}::{backend}");
            sim(gpu).case(name, &needs(&[PACKAGE]), SECONDS, move || {
                check(gpu, backend)
            })
        })
    });
    cases.collect()
}

fn check(gpu: &str, backend: &str) {
    let device = Selector::new().backend(backend).device(gpu).open().unwrap();
    let library = Library::new("rocblas", &device.queue().unwrap()).unwrap();
    library.add_folder(tensile_folder()).unwrap();
    let sgemm = Sgemm::find(&library).unwrap();
    let uses_mfma = sgemm.name.contains("_MI32x") || sgemm.name.contains("_MI16x");
    assert_eq!(uses_mfma, gpu.starts_with("gfx9"), "{}", sgemm.name);
    for [m, n, k] in [[128, 64, 32], [1, 1, 1], [131, 67, 37], [3, 1290, 5]] {
        let product = Product::compute(&library, &sgemm, Sizes { m, n, k }).unwrap();
        assert_eq!(product.check(), Ok(()), "{m} x {n} x {k}");
        assert!(!product.device_time.is_zero());
    }
}
