//! HIP and AMD's OpenCL compile their own copy and fill kernels when the first queue is made, in
//! a temporary folder. If that fails, ROCm 7.2 crashes or hangs, and earlier releases report a lack
//! of memory. So the folder is tried beforehand.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, fs, process};

use anyroc_core::{Error, ErrorKind, Result};

/// LLVM takes the first of these that is set, and `/tmp` if none is.
const VARIABLES: [&str; 4] = ["TMPDIR", "TMP", "TEMP", "TEMPDIR"];

/// Fails unless the runtime called `title` can write its temporary files.
pub fn check_temporary_folder(title: &str) -> Result<()> {
    if !cfg!(unix) {
        return Ok(());
    }
    let named = VARIABLES
        .into_iter()
        .find_map(|name| Some((name, env::var_os(name)?)));
    let (folder, origin) = match named {
        Some((name, folder)) => (PathBuf::from(folder), format!(", which {name} names")),
        None => (PathBuf::from("/tmp"), String::new()),
    };
    let trial = folder.join(unique_name());
    let outcome = fs::create_dir(&trial).and_then(|()| {
        // Some bytes are written too, since a full disk may still take a new folder.
        let written = fs::write(trial.join("trial"), [0; 8192]);
        let _ = fs::remove_dir_all(&trial);
        written
    });
    outcome.map_err(|cause| {
        let message = format!(
            "{title} compiles kernels of its own as it starts, but cannot write in {folder:?}{origin}: {cause}. \
             Set TMPDIR to a folder that can be written, or use the hsa backend, which needs none."
        );
        Error::new(ErrorKind::Io, message)
    })
}

/// The time is part of it, because containers that share a folder can have equal process IDs.
fn unique_name() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let time = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    let count = COUNT.fetch_add(1, Ordering::Relaxed);
    format!("anyroc-{}-{count}-{}", process::id(), time.as_nanos())
}
