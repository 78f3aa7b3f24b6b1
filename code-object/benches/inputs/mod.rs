//! Generated files of a chosen size, and the work that is timed on them.

#[path = "../../tests/files/forge.rs"]
mod forge;

use anyroc_code_object::{ArgLayout, CodeObject, Container, TargetId};
use serde_json::json;

/// What a file has many of, and how to make one with so many.
pub type Shape = (&'static str, usize, fn(usize) -> Vec<u8>);

pub const SHAPES: [Shape; 4] = [
    ("kernels", 2000, kernels),
    ("bundles", 200, |count| {
        forge::host(&[(".hip_fatbin", &bundle(10).repeat(count))])
    }),
    ("compressed kernels", 2000, |count| {
        forge::compress(3, forge::Method::Zstd, &bundle(count))
    }),
    ("MiB to scan", 32, |count| {
        [b"no magic".repeat(count << 17), kernels(1)].concat()
    }),
];

/// No two have the same arguments, which is the reader's slowest case.
fn kernels(count: usize) -> Vec<u8> {
    let kernel = |index: u64| {
        let args: Vec<_> = (index..index + 12)
            .map(|slot| forge::arg("global_buffer", 8 * slot, 8))
            .collect();
        json!({".name": format!("kernel_{index}"), ".args": args})
    };
    let kernels: Vec<_> = (0..count as u64).map(kernel).collect();
    forge::with_metadata(5, forge::GFX1030, &json!({"amdhsa.kernels": kernels}))
}

fn bundle(kernel_count: usize) -> Vec<u8> {
    forge::bundle(4096, &[(&device().entry_id(5), &kernels(kernel_count))])
}

pub fn device() -> TargetId {
    "gfx1030".parse().unwrap()
}

pub fn select(file: &[u8]) -> Vec<CodeObject> {
    Container::from_bytes(file)
        .unwrap()
        .select(&device(), CodeObject::MAX_VERSION)
        .unwrap()
}

/// A compiled kernel with the full 256 bytes of hidden arguments.
pub fn layout() -> ArgLayout {
    ArgLayout::new(
        &CodeObject::parse(include_bytes!("../../tests/fixtures/v5.co"))
            .unwrap()
            .kernels()[0],
    )
}
