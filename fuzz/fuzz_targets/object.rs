//! A bare object: its notes, symbols, descriptors, segments and relocations.
#![no_main]

#[path = "../../code-object/tests/files/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(object) = anyroc_code_object::CodeObject::parse(bytes) {
        exercise::object(&object);
    }
});
