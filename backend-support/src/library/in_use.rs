//! The ROCm that this process already has, whoever loaded it.
//!
//! A second copy of HIP or ROCr in one process crashes or hangs, and libraries of different
//! releases bind to each other without complaint. So what is loaded decides where the rest comes from.

use std::path::{Path, PathBuf};

use super::dependencies::{folders_searched_by, loaded_files};
use super::spec::LibrarySpec;

pub(super) const HIP: &str = "libamdhip64";
pub(super) const ROCR: &str = "libhsa-runtime64";
pub(super) const COMGR: &str = "libamd_comgr";
const STEMS: [&str; 4] = [HIP, ROCR, COMGR, "libhiprtc"];

/// Which of ROCm's libraries a file is, by its name. Wheels drop the version, as in
/// `libamdhip64.so`, or add a hash, as in `libamdhip64-1f0a3c5e.so.6`.
pub(super) fn stem_of(file: &Path) -> Option<&'static str> {
    let (name, version) = file.file_name()?.to_str()?.split_once(".so")?;
    let is_hash = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_version =
        version.is_empty() || version.as_bytes().get(1).is_some_and(u8::is_ascii_digit);
    STEMS.into_iter().find(|stem| {
        let rest = name.strip_prefix(stem).filter(|_| is_version);
        rest.is_some_and(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(is_hash))
    })
}

/// Which of ROCm's libraries `spec` describes, if any.
pub(super) fn stem_of_spec(spec: &LibrarySpec) -> Option<&'static str> {
    stem_of(spec.linux_names.first()?.as_ref())
}

/// The file in `folder` that is this library of ROCm, under whatever name.
pub(super) fn in_folder(stem: &str, folder: &Path) -> Option<PathBuf> {
    let files = folder.read_dir().ok()?.flatten().map(|entry| entry.path());
    files
        .filter(|file| stem_of(file) == Some(stem) && file.is_file())
        .min()
}

/// The file from which this process has loaded this library of ROCm.
pub(super) fn loaded(stem: &str) -> Option<PathBuf> {
    loaded_files()
        .into_iter()
        .find(|file| stem_of(file) == Some(stem))
}

/// The folders of the loaded ROCm libraries, and those in which they look for their dependencies.
pub(super) fn folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for file in STEMS.into_iter().filter_map(loaded) {
        for folder in folders_searched_by(&file) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
    }
    folders
}

/// A loaded ROCr or comgr that is not the one with which `candidate` was installed.
pub(super) fn stranger_to(candidate: &Path) -> Option<PathBuf> {
    [ROCR, COMGR].into_iter().find_map(|stem| {
        let present = loaded(stem)?;
        let mut folders = folders_searched_by(candidate).into_iter();
        let own = folders.find_map(|folder| in_folder(stem, &folder))?;
        (!is_same_file(&own, &present)).then_some(present)
    })
}

pub(super) fn is_same_file(one: &Path, other: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    real(one) == real(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_known_under_the_names_that_wheels_give_it() {
        let stem = |name| stem_of(Path::new(name));
        assert_eq!(stem("/torch/lib/libamdhip64.so"), Some(HIP));
        assert_eq!(stem("libamdhip64.so.6.3.42134-9a63ab0"), Some(HIP));
        assert_eq!(stem("libhsa-runtime64-1f0a3c5e.so.1"), Some(ROCR));
        for other in [
            "libhiprtc-builtins.so.6",
            "libamdhip64.so.bak",
            "libamd_comgr_loader.so",
        ] {
            assert_eq!(stem(other), None, "{other}");
        }
    }
}
