//! Checks that a process's ROCm and device code suit the card, before ROCm looks for GPUs. ROCm
//! itself would only say that there is no device, or no kernel.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Once;

use anyroc_emulator::Processor;

use crate::choice::DeviceCode;
use crate::fields::contains;
use crate::process::{self, HIP, OPENCL, ROCR};
use crate::report;

pub fn admit(processor: Processor) {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        let name = processor.name();
        report::mark("opened");
        if let Some(library) = library_without(processor) {
            report::refuse(format_args!(
                "this ROCm does not know {name}: it is missing from {}. Use a newer one, or another --gpu",
                library.display()
            ));
        }
        if let Some(code) = DeviceCode::of_program().filter(|code| !code.runs_on(processor)) {
            report::note(format_args!(
                "this program has code for {code}, and none for {name}. Choose another --gpu, or build it with --offload-arch={name}"
            ));
        }
    });
}

/// The loaded runtime that does not know `processor`, if there is one.
///
/// Each has a table of the processors that it knows, and passes over any other GPU in silence. None
/// tells what its table holds, but the names are in the file.
pub fn library_without(processor: Processor) -> Option<PathBuf> {
    let lacks_it = |file: &PathBuf| matches!(mentions(file, processor.name()), Ok(false));
    (process::libraries_named(&[ROCR, HIP, OPENCL]).into_iter()).find(lacks_it)
}

fn mentions(file: &Path, word: &str) -> io::Result<bool> {
    let (mut file, mut window) = (File::open(file)?, Vec::new());
    while (&mut file).take(1 << 18).read_to_end(&mut window)? > 0 {
        if contains(&window, word) {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(word.len()));
    }
    Ok(false)
}
