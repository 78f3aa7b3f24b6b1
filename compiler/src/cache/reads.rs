//! The files that a compile read and its key does not cover, such as the system's headers.
//!
//! They are known only afterwards. So an entry lists them, with a hash that each hit checks.

use super::KeyBuilder;
use crate::hosted::Reply;
use crate::source::read_file;
use std::path::Path;
use std::time::SystemTime;

/// Completes a reply's list with its hash, unless a file changed after `start`.
pub(super) fn seal(reply: &mut Reply, start: SystemTime) {
    let digest = digest(&reply.reads);
    let during_compile = start..=SystemTime::now();
    let has_changed = |file: &String| {
        let modified = Path::new(file).metadata().and_then(|file| file.modified());
        modified.is_ok_and(|time| during_compile.contains(&time))
    };
    if !reply.reads.iter().any(has_changed) {
        reply.digest_of_reads = digest;
    }
}

pub(super) fn are_unchanged(reply: &Reply) -> bool {
    reply.reads.is_empty() || reply.digest_of_reads == digest(&reply.reads)
}

/// A file that is absent counts too, since one that appears there would be read.
fn digest(files: &[String]) -> Vec<u8> {
    let mut key = KeyBuilder::new("reads");
    for file in files {
        key.add_list(read_file(file.as_ref()).ok().as_slice());
    }
    key.finish().as_bytes().into()
}
