//! What lets the examples run on a machine that has only Rust.

use anyroc::{Code, Program, Result, Selector, Source};

/// Loads a program on the best device that runs it, or else on the emulator: the `prebuilt` bundle
/// if it fits, which needs no compiler, and otherwise the portable `source`.
pub fn load(source: &str, prebuilt: &[u8]) -> Result<Program> {
    let alternatives = [
        Code::bytes(prebuilt),
        Code::source(Source::portable(source)),
    ];
    let selector = Selector::new().allow_emulator(true);
    let program = selector.open_for(|device| device.load_first(alternatives.clone()))?;
    if program.device().is_last_resort() {
        eprintln!("note: found no GPU and no OpenCL device, so this runs on the emulator");
    }
    Ok(program)
}
