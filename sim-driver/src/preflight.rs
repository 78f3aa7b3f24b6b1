//! Tells a launcher, before it starts a program, whether the card can be played on a ROCm.
//!
//! The launcher preloads this library into any short-lived program, with the run's settings and with
//! `ANYROC_SIM_PREFLIGHT` set to the paths of ROCm's libraries. The library then ends that program
//! before its `main`: with status 0, or with status 2 and the reason on standard output.

use std::env;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use crate::settings::Settings;

const REFUSED: i32 = 2;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = answer_if_asked;

extern "C" fn answer_if_asked() {
    let Some(libraries) = env::var_os("ANYROC_SIM_PREFLIGHT") else {
        return;
    };
    let verdict = Settings::from_environment(Default::default()).and_then(|settings| {
        let name = settings.card.processor.name();
        env::split_paths(&libraries).try_for_each(|library| require_known(name, &library))
    });
    let status = verdict.map_or_else(
        |reason| {
            let _ = writeln!(io::stdout(), "{reason}");
            REFUSED
        },
        |()| 0,
    );
    // SAFETY: always safe.
    unsafe { libc::_exit(status) }
}

/// ROCr and HIP each have a table of the processors that they know, and pass over any other GPU in
/// silence. Neither tells what its table holds, but the names are in the file.
fn require_known(processor: &str, library: &Path) -> Result<(), String> {
    match mentions(library, processor.as_bytes()) {
        Ok(true) => Ok(()),
        Ok(false) => Err(format!(
            "this ROCm does not know {processor}: it is missing from {}. Use a newer one",
            library.display()
        )),
        Err(error) => Err(format!("cannot read {}: {error}", library.display())),
    }
}

fn mentions(file: &Path, word: &[u8]) -> io::Result<bool> {
    let (mut file, mut window) = (File::open(file)?, Vec::new());
    while (&mut file).take(1 << 18).read_to_end(&mut window)? > 0 {
        let (start, wanted) = (window.as_ptr().cast(), word.as_ptr().cast());
        // SAFETY: both pointers and lengths are those of slices.
        if !unsafe { libc::memmem(start, window.len(), wanted, word.len()) }.is_null() {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(word.len()));
    }
    Ok(false)
}
