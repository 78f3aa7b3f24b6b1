//! Tells one build of a compiler from another without loading it.

use super::find;
use crate::cache::KeyBuilder;
use object::read::elf::{Dyn, FileHeader, Note, ProgramHeader, SectionHeader};
use object::{LittleEndian as Le, ReadCache, ReadRef, elf};
use std::ffi::CStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

/// Libraries that do part of a compiler's work, when it is linked to them dynamically.
const COMPILER_PARTS: [&str; 4] = ["libLLVM", "libclang", "liblld", "libhiprtc-builtins"];

const MAX_NAME_BYTES: u64 = 128;
const BLOCK_BYTES: u64 = 1024;

/// Adds a program or library, and the parts of the compiler that it links to.
pub(super) fn add_binary(key: &mut KeyBuilder, path: &Path) {
    let Some(file) = add_one(key, path) else {
        return;
    };
    for part in locate_parts(path, &parts(&file).unwrap_or_default()) {
        add_one(key, &part);
    }
}

/// Adds a file by its size and time, which package managers keep the same on every machine.
pub(super) fn add_stamp(key: &mut KeyBuilder, path: &Path) {
    let stamp = fs::metadata(path).ok().map(|metadata| {
        (
            metadata.len(),
            metadata
                .modified()
                .ok()
                .and_then(|time| time.duration_since(UNIX_EPOCH).ok()),
        )
    });
    key.add(format!("{stamp:?}"));
}

/// Reads a few hundred bytes of a file that may have a hundred million.
fn add_one(key: &mut KeyBuilder, path: &Path) -> Option<ReadCache<File>> {
    let file = File::open(path).ok().map(ReadCache::new);
    match file.as_ref().and_then(build_id) {
        Some(id) => drop(key.add(id)),
        None => add_stamp(key, path),
    }
    file
}

fn locate_parts(user: &Path, names: &[String]) -> Vec<PathBuf> {
    let locate = |name: &String| {
        let user = user.canonicalize().ok()?;
        let mut nearby = [
            user.with_file_name(name),
            user.with_file_name("../lib").join(name),
        ]
        .into_iter();
        nearby
            .find(|path| path.is_file())
            .or_else(|| find::on_loader_path(name))
    };
    names.iter().filter_map(locate).collect()
}

fn build_id(data: &ReadCache<File>) -> Option<&[u8]> {
    let header = elf::FileHeader64::<Le>::parse(data).ok()?;
    let segments = header.program_headers(Le, data).ok()?.iter();
    let mut notes = segments
        .filter_map(|segment| segment.notes(Le, data).ok()?)
        .flat_map(|notes| notes.map_while(Result::ok));
    let is_id = |note: &Note<_>| {
        note.name() == elf::ELF_NOTE_GNU && note.n_type(Le) == elf::NT_GNU_BUILD_ID
    };
    notes.find(is_id).map(|note| note.desc())
}

/// The names of the [`COMPILER_PARTS`] that it links to.
fn parts(data: &ReadCache<File>) -> Option<Vec<String>> {
    let header = elf::FileHeader64::<Le>::parse(data).ok()?;
    let sections = header.sections(Le, data).ok()?;
    let (entries, link) = sections.dynamic(Le, data).ok()??;
    let (table, _) = sections.section(link).ok()?.file_range(Le)?;
    let name_at = |offset: u64| {
        // LLVM's whole table is megabytes. Neighbouring names share a block, and so one read.
        let within = offset % BLOCK_BYTES;
        let start = table.checked_add(offset - within)?;
        let size = (BLOCK_BYTES + MAX_NAME_BYTES).min(data.len().ok()?.checked_sub(start)?);
        let bytes = data
            .read_bytes_at(start, size)
            .ok()?
            .get(within as usize..)?;
        CStr::from_bytes_until_nul(bytes).ok()?.to_str().ok()
    };
    let needed = entries
        .iter()
        .filter(|entry| entry.d_tag(Le) == elf::DT_NEEDED);
    let names = needed.filter_map(|entry| name_at(entry.d_val(Le)));
    let is_part = |name: &&str| COMPILER_PARTS.iter().any(|part| name.starts_with(part));
    Some(names.filter(is_part).map(String::from).collect())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn identity(path: &Path) -> crate::cache::Key {
        let mut key = KeyBuilder::new("test");
        add_binary(&mut key, path);
        key.finish()
    }

    /// The worker serves as a binary with a build ID, whose C library is renamed to an LLVM.
    #[test]
    fn follows_build_ids_and_not_places_or_times() {
        let replaced = |bytes: &[u8], old: &[u8], new: &[u8]| {
            let start = bytes
                .windows(old.len())
                .position(|part| part == old)
                .unwrap();
            [&bytes[..start], new, &bytes[start + old.len()..]].concat()
        };
        let folder = tempfile::tempdir().unwrap();
        let [first, second, llvm] =
            ["first", "second", "libLLVM.0"].map(|name| folder.path().join(name));
        let program = replaced(super::super::worker::PROGRAM, b"libc.so.6", b"libLLVM.0");
        for path in [&first, &second, &llvm] {
            fs::write(path, &program).unwrap();
        }
        File::open(&second)
            .unwrap()
            .set_modified(UNIX_EPOCH)
            .unwrap();
        let original = identity(&first);
        assert_eq!(identity(&second), original);

        let file = ReadCache::new(File::open(&first).unwrap());
        let id = build_id(&file).unwrap();
        let rebuilt = replaced(&program, id, &vec![7; id.len()]);
        fs::write(&second, &rebuilt).unwrap();
        assert_ne!(identity(&second), original);
        fs::write(&llvm, &rebuilt).unwrap();
        assert_ne!(identity(&first), original);
    }
}
