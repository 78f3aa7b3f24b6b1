//! What lets the examples run on a machine that has only Rust.

use anyroc::{Code, ErrorKind, Program, Result, Selector, Source};

/// Loads a program on the device that `anyroc::open` picks, or else on the emulator: the `prebuilt`
/// bundle if it fits, which needs no compiler, and otherwise the portable `source`.
pub fn load(source: &str, prebuilt: &[u8]) -> Result<Program> {
    let device = anyroc::open().or_else(|error| match error.kind() {
        ErrorKind::NoDevice | ErrorKind::NoPermission => {
            let emulator = Selector::new().allow_emulator(true).open()?;
            eprintln!("note: found no GPU and no OpenCL device, so this runs on the emulator");
            Ok(emulator)
        }
        _ => Err(error),
    })?;
    device.load_first([
        Code::bytes(prebuilt),
        Code::source(Source::portable(source)),
    ])
}
