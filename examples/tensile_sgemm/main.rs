//! Runs one of rocBLAS's hand-written assembly SGEMM kernels, and checks it against the CPU.
//!
//! ```sh
//! scripts/fetch librocblas0
//! cargo run --release --example tensile_sgemm -- \
//!     target/downloads/files/librocblas0/usr/lib/x86_64-linux-gnu/rocblas/2.47.0/library 200 100 50
//! ```

mod product;
mod sgemm;

use std::env;
use std::error::Error;
use std::ffi::{OsStr, OsString};
use std::process::ExitCode;

use anyroc::{Feature, Library, Selector};
use product::Product;
use sgemm::{Sgemm, Sizes};

/// The kernels count a matrix's bytes in 32 bits.
const MOST_ELEMENTS: u32 = 1 << 29;

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let Some((folder, sizes)) = parse(&arguments) else {
        eprintln!(
            "usage: tensile_sgemm LIBRARY_FOLDER M N K, where each matrix has 1 to {MOST_ELEMENTS} elements"
        );
        return ExitCode::from(2);
    };
    match run(folder, sizes) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn parse(arguments: &[OsString]) -> Option<(&OsStr, Sizes)> {
    let [folder, m, n, k] = arguments else {
        return None;
    };
    let [m, n, k] = [m, n, k].map(|text| text.to_str()?.parse::<u32>().ok());
    let (m, n, k) = (m?, n?, k?);
    let fits =
        |(rows, columns): (u32, u32)| (1..=MOST_ELEMENTS).contains(&rows.saturating_mul(columns));
    [(m, n), (m, k), (k, n)]
        .into_iter()
        .all(fits)
        .then_some((folder, Sizes { m, n, k }))
}

fn run(folder: &OsStr, sizes: Sizes) -> Result<(), Box<dyn Error>> {
    let device = Selector::new()
        .require(Feature::CodeObjects)
        .allow_emulator(true)
        .open()?;
    if device.is_last_resort() {
        eprintln!("note: running on the emulator, not on a GPU");
    }
    let library = Library::new("rocblas", &device.queue()?)?;
    library.add_folder(folder)?;
    let sgemm = Sgemm::find(&library)?;
    println!("{library}\nkernel {}", sgemm.name);

    let product = Product::compute(&library, &sgemm, sizes)?;
    let Sizes { m, n, k } = sizes;
    if library.is_dry_run() {
        println!("{m} x {n} x {k}: a dry run, so nothing was computed");
        return Ok(());
    }
    product.check()?;
    println!(
        "{m} x {n} x {k}: matches the CPU; the device took {:.1?}",
        product.device_time
    );
    Ok(())
}
