//! Decides which differences between two listings can break a program.

use std::collections::BTreeSet;

use crate::listing::{PRIVATE, REQUIRES};

/// One message for each promise of `released` that `current` breaks.
pub fn breaks(released: &BTreeSet<String>, current: &BTreeSet<String>) -> Vec<String> {
    let lost = released
        .difference(current)
        .filter(|line| !line.contains(REQUIRES))
        .filter(|line| !current.contains(&line.replacen("pub ", "pub const ", 1)))
        .map(|line| format!("lost or changed: {line}"));
    let demanded = current.difference(released).filter_map(|line| {
        let (owner, member) = line.split_once(REQUIRES)?;
        let was_opaque = released.contains(&format!("{owner}{REQUIRES}{PRIVATE}"));
        (released.contains(owner) && !was_opaque)
            .then(|| format!("users would have to name a new member: {member} of {owner}"))
    });
    lost.chain(demanded).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use super::*;

    const RELEASED: &str = "
        pub fn open(index: u32) {}
        #[derive(Clone)] pub struct Handle { id: u32 }
        pub struct Size { pub width: u32 }
        pub struct Unit;
        pub struct List<T>(T);
        impl<T> List<T> { pub fn len(&self) {} }
        impl<T: Copy> List<T> { pub fn get(&self) {} }
        pub enum Closed { A, B { x: u8 } }
        #[non_exhaustive] pub enum Open { C }
        pub trait Backend { fn name(&self); fn flush(&self) {} }
    ";

    fn listing(source: &str) -> BTreeSet<String> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("sample.rs"), source).unwrap();
        let status = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/rustdoc"))
            .args([
                "-Zunstable-options",
                "--output-format=json",
                "--crate-type=lib",
            ])
            .args(["--edition=2024", "-o", ".", "sample.rs"])
            .current_dir(&folder)
            .status();
        assert!(status.unwrap().success(), "{source}");
        crate::listing::of(&folder.path().join("sample.json")).unwrap()
    }

    #[test]
    fn only_a_change_that_can_break_a_program_fails() {
        let changes = [
            ("pub fn open", "fn open", Some("::open")),
            ("pub fn open", "#[doc(hidden)] pub fn open", Some("::open")),
            ("pub fn open", "pub unsafe fn open", Some("::open")),
            ("index: u32", "index: u64", Some("::open")),
            ("#[derive(Clone)]", "", Some("Clone for")),
            ("id: u32", "id: *mut u8", Some("Send for")),
            (
                "width: u32",
                "width: u32, pub height: u32",
                Some("height of"),
            ),
            ("width: u32", "width: u32, depth: u32", Some(PRIVATE)),
            ("Unit;", "Unit { id: u8 }", Some(PRIVATE)),
            (
                "pub struct Size",
                "#[non_exhaustive] pub struct Size",
                Some("::Size"),
            ),
            (
                "pub fn len(&self) {} }",
                "} impl<T: Copy> List<T> { pub fn len(&self) {} }",
                Some("::len"),
            ),
            ("{ A,", "{ A, Z,", Some("Z of")),
            ("x: u8", "x: u8, y: u8", Some("y of")),
            ("flush(&self) {}", "flush(&self);", Some("flush of")),
            (
                "name(&self);",
                "name(&self); fn more(&self);",
                Some("more of"),
            ),
            (
                "name(&self);",
                "name(&self); fn more<T>(&self) {}",
                Some("dyn compatible"),
            ),
            ("pub fn open", "pub fn close() {} pub const fn open", None),
            ("index: u32", "renamed: u32", None),
            ("id: u32", "pub id: u32, other: u8", None),
            ("{ C }", "{ C, D }", None),
            ("name(&self);", "name(&self) {} fn more(&self) {}", None),
        ];
        // Each change gets a module of its own, so that rustdoc runs only twice.
        let (mut before, mut after) = (String::new(), String::new());
        for (index, (old, new, _)) in changes.iter().enumerate() {
            before += &format!("pub mod case{index} {{ {RELEASED} }}");
            after += &format!("pub mod case{index} {{ {} }}", RELEASED.replace(old, new));
        }
        let all = breaks(&listing(&before), &listing(&after));
        for (index, (old, new, complaint)) in changes.iter().enumerate() {
            let module = format!("::case{index}::");
            let found: Vec<_> = all.iter().filter(|line| line.contains(&module)).collect();
            let is_right = complaint.map_or(found.is_empty(), |words| {
                found.iter().any(|line| line.contains(words))
            });
            assert!(is_right, "{old:?} became {new:?}: {found:?}");
        }
    }
}
