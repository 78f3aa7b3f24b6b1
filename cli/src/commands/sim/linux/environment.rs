//! The variables through which the command's processes get the driver and its settings.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{self, Path};
use std::process::Command;
use std::{env, io};

use anyroc_emulator::Processor;

use super::preload::Preload;
use crate::commands::sim::Args;

/// The driver's own entry in `LD_PRELOAD` and `HSA_TOOLS_LIB`.
const LIBRARY: &str = "ANYROC_SIM_LIBRARY";

/// Has ROCm give each block pages of its own, with 1 MiB of unused addresses on both sides.
const BLOCKS_APART: [(&str, &str); 3] = [
    ("HSA_DISABLE_FRAGMENT_ALLOCATOR", "1"),
    ("HSA_SVM_GUARD_PAGES", "256"),
    ("DEBUG_HIP_MEM_POOL_VMHEAP", "0"),
];

/// Sets every variable, so that a run inside another takes none of that one's settings.
pub fn set(
    command: &mut Command,
    args: &Args,
    processor: Option<Processor>,
    folder: &Path,
    preload: &Preload,
) -> io::Result<()> {
    let switches = [
        ("ANYROC_SIM_CHECK", args.check),
        ("ANYROC_SIM_NULL", args.null),
        ("ANYROC_SIM_NO_PCIE_ATOMICS", args.no_pcie_atomics),
        ("ANYROC_SIM_APU", args.apu),
    ];
    let log = args.log.as_ref().map(path::absolute).transpose()?;
    let failing = args.fail_allocation.as_deref().unwrap_or_default();
    let limit = args.instruction_limit.map(|limit| limit.to_string());
    // AddressSanitizer otherwise refuses to start after any preloaded library.
    let mut sanitizer = OsString::from("verify_asan_link_order=0:");
    sanitizer.extend(env::var_os("ASAN_OPTIONS"));
    command
        .envs(switches.map(|(name, is_on)| (name, if is_on { "1" } else { "0" })))
        .env("ANYROC_SIM_FOLDER", path::absolute(folder)?)
        .env("ANYROC_SIM_GPU", processor.map_or("", Processor::name))
        .env("ANYROC_SIM_GPUS", args.gpus.to_string())
        .env("ANYROC_SIM_LOG", log.unwrap_or_default())
        .env("ANYROC_SIM_FAIL_ALLOCATION", failing)
        .env("ANYROC_SIM_INSTRUCTION_LIMIT", limit.unwrap_or_default())
        .env("HSA_TOOLS_LIB", with_driver("HSA_TOOLS_LIB", b" ", preload))
        .env(LIBRARY, &preload.path)
        .env("LD_PRELOAD", with_driver("LD_PRELOAD", b":", preload))
        .env("ASAN_OPTIONS", sanitizer)
        // It would make ROCm load code for another processor than the one that is played.
        .env_remove("HSA_OVERRIDE_GFX_VERSION");
    if args.check {
        command.envs(BLOCKS_APART);
    }
    Ok(())
}

/// The list in `variable` with the driver last, and without that of an enclosing run.
fn with_driver(variable: &str, separator: &[u8], preload: &Preload) -> OsString {
    let [list, outer] = [variable, LIBRARY].map(|name| env::var_os(name).unwrap_or_default());
    let entries = (list.as_bytes()).split(|byte| *byte == b' ' || separator.contains(byte));
    let mut kept = Vec::from_iter(entries.filter(|entry| ![b"", outer.as_bytes()].contains(entry)));
    kept.push(preload.path.as_bytes());
    OsString::from_vec(kept.join(separator))
}
