//! MessagePack and YAML metadata, in an object that is otherwise sound.
#![no_main]

#[path = "../../code-object/tests/files/exercise.rs"]
mod exercise;
#[path = "../../code-object/tests/files/forge.rs"]
mod forge;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for (version, owner, kind) in [(5, "AMDGPU", 32), (2, "AMD", 10)] {
        let elf = forge::elf(version, forge::GFX900, &forge::note(owner, kind, bytes));
        if let Ok(object) = anyroc_code_object::CodeObject::parse(elf) {
            exercise::object(&object);
        }
    }
});
