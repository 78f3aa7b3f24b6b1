//! Where AMD's installer and the package managers put ROCm.

use std::env;
use std::path::{Path, PathBuf};

use anyroc_core::Settings;

use super::in_use::{HIP, ROCR, in_folder, loaded};

/// The folders below an installation's root that may hold its libraries.
pub(super) const LIBRARY_FOLDERS: [&str; 5] = [
    "lib",
    "lib64",
    "lib/x86_64-linux-gnu",
    "lib/aarch64-linux-gnu",
    "bin",
];

/// The Python packages that bring a ROCm, each with its libraries in `lib`.
const WHEELS: [&str; 3] = ["_rocm_sdk_core", "_rocm_sdk_devel", "torch"];

const NIX_PROFILES: [&str; 3] = [
    "/run/opengl-driver",
    "/run/current-system/sw",
    "/nix/var/nix/profiles/default",
];

/// The ROCm installations to try before the system's library path. A configured one is the only
/// one. Otherwise they are the one in use, `HIP_PATH`, `ROCM_PATH`, those of the environments that
/// the user has activated, `/opt/rocm`, and `/opt/rocm-*` from the newest down.
pub fn rocm_roots(settings: &Settings) -> Vec<PathBuf> {
    if let Some(root) = &settings.rocm_path {
        return vec![root.clone()];
    }
    let named = ["HIP_PATH", "ROCM_PATH"]
        .into_iter()
        .filter_map(env::var_os);
    let mut roots = Vec::from_iter(root_in_use());
    roots.extend(named.filter(|path| !path.is_empty()).map(PathBuf::from));
    let activated = paths_in(&["VIRTUAL_ENV", "CONDA_PREFIX"])
        .chain(paths_in(&["SPACK_ENV"]).map(|folder| folder.join(".spack-env/view")))
        // `spack load` and Nix's shells list the prefix of each package here.
        .chain(paths_in(&[
            "CMAKE_PREFIX_PATH",
            "NIXPKGS_CMAKE_PREFIX_PATH",
        ]));
    roots.extend(with_rocm(activated.flat_map(prefix_and_its_wheels)));
    roots.extend(installations_under(Path::new("/opt")));
    roots.dedup();
    roots
}

/// The installation from which this process has its ROCr, if that is a whole one with a clang.
fn root_in_use() -> Option<PathBuf> {
    let root = loaded(ROCR)?.parent()?.parent()?.to_owned();
    let has_clang = ["llvm/bin", "lib/llvm/bin"]
        .iter()
        .any(|sub| root.join(sub).is_dir());
    has_clang.then_some(root)
}

/// The installations to try last, because the user has done nothing to choose them: Nix's
/// profiles, the prefixes of the programs on `PATH`, and wheels outside a virtual environment.
pub(super) fn fallback_roots() -> Vec<PathBuf> {
    let in_home =
        paths_in(&["HOME"]).flat_map(|home| [".nix-profile", ".local"].map(|name| home.join(name)));
    let on_path = paths_in(&["PATH"]).filter_map(|folder| Some(folder.parent()?.to_owned()));
    let prefixes = on_path
        .chain(in_home)
        .chain(NIX_PROFILES.map(PathBuf::from));
    let on_python_path = paths_in(&["PYTHONPATH"]).flat_map(wheels_in);
    with_rocm(on_python_path.chain(prefixes.flat_map(prefix_and_its_wheels)))
}

/// The paths that these variables list. A relative one is left out, because libraries are never
/// taken from the working directory.
fn paths_in(variables: &[&str]) -> impl Iterator<Item = PathBuf> {
    let lists = variables.iter().filter_map(env::var_os);
    lists
        .flat_map(|list| env::split_paths(&list).collect::<Vec<_>>())
        .filter(|path| path.is_absolute())
}

fn prefix_and_its_wheels(prefix: PathBuf) -> Vec<PathBuf> {
    let pythons = newest_first(&prefix.join("lib"), "python");
    let packages = pythons
        .iter()
        .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)));
    packages.flat_map(wheels_in).chain([prefix]).collect()
}

fn wheels_in(packages: PathBuf) -> [PathBuf; 3] {
    WHEELS.map(|name| packages.join(name))
}

/// Keeps the roots that hold one of ROCm's runtimes, each once.
fn with_rocm(roots: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut kept = Vec::new();
    for root in roots {
        let has = |stem| {
            ["lib", "lib64"]
                .iter()
                .any(|sub| in_folder(stem, &root.join(sub)).is_some())
        };
        if !kept.contains(&root) && (has(HIP) || has(ROCR)) {
            kept.push(root);
        }
    }
    kept
}

fn installations_under(parent: &Path) -> Vec<PathBuf> {
    [vec![parent.join("rocm")], newest_first(parent, "rocm-")].concat()
}

/// The entries of `parent` whose name is `start` followed by a version.
fn newest_first(parent: &Path, start: &str) -> Vec<PathBuf> {
    let entries = parent.read_dir().into_iter().flatten().flatten();
    let mut versioned: Vec<(Vec<u32>, PathBuf)> = entries
        .filter_map(|entry| {
            let name = entry.file_name();
            let parts = name.to_str()?.strip_prefix(start)?.split('.');
            let version = parts.map_while(|part| part.parse().ok()).collect();
            Some((version, entry.path()))
        })
        .collect();
    versioned.sort_by(|a, b| b.cmp(a));
    versioned.into_iter().map(|(_, path)| path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn installations_come_newest_first_by_number() {
        let opt = tempfile::tempdir().unwrap();
        for name in ["rocm-6.4.1", "rocm-10.0.0", "rocm-6.10.0", "other"] {
            std::fs::create_dir(opt.path().join(name)).unwrap();
        }
        let expected =
            ["rocm", "rocm-10.0.0", "rocm-6.10.0", "rocm-6.4.1"].map(|name| opt.path().join(name));
        assert_eq!(installations_under(opt.path()), expected);
    }
}
