//! File names with a version in them, as each release of a Windows library has its own.

use std::path::{Path, PathBuf};

/// Stands for any one digit.
pub(super) const DIGIT: char = '#';

/// The files in `folder` that have this name, highest version first.
pub fn files_named(name: &str, folder: &Path) -> Vec<PathBuf> {
    let mut files = if name.contains(DIGIT) {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let fitting = entries.filter(|entry| fits(name, &entry.file_name().to_string_lossy()));
        fitting.map(|entry| entry.path()).collect()
    } else {
        vec![folder.join(name)]
    };
    files.retain(|file| file.is_file());
    files.sort_by(|a, b| b.cmp(a));
    files
}

fn fits(pattern: &str, name: &str) -> bool {
    let same = |(wanted, found): (char, char)| match wanted {
        DIGIT => found.is_ascii_digit(),
        _ => wanted.eq_ignore_ascii_case(&found),
    };
    pattern.len() == name.len() && pattern.chars().zip(name.chars()).all(same)
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_release_is_found_and_the_newest_comes_first() {
        let folder = tempfile::tempdir().unwrap();
        let others = [
            "hiprtc-builtins0702.dll",
            "hiprtc0702.lib",
            "hiprtcABCD.dll",
        ];
        let releases = ["hiprtc1000.dll", "hiprtc0702.DLL", "hiprtc0604.dll"];
        for name in others.iter().chain(&releases) {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        assert_eq!(
            super::files_named("hiprtc####.dll", folder.path()),
            releases.map(|name| folder.path().join(name))
        );
    }
}
