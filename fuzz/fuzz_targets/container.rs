//! Bundles, both decompressors, host files and the scan.
#![no_main]

#[path = "../../code-object/tests/files/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| exercise::container(bytes));
