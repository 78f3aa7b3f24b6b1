//! Target IDs and mangled names.
#![no_main]

#[path = "../../code-object/tests/files/exercise.rs"]
mod exercise;
#[path = "../../code-object/tests/files/forge.rs"]
mod forge;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if !text.starts_with("_Z") {
        return exercise::target_id(text);
    }
    if let Ok(object) =
        anyroc_code_object::CodeObject::parse(forge::object(5, forge::GFX900, &[text]))
    {
        exercise::object(&object);
    }
});
