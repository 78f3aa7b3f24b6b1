//! Finds the installed compilers by looking at files alone.

use super::loader;
use crate::hosted::Role;
use crate::{Provider, Settings};
use anyroc_support::library::{self, LibrarySpec};
use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

/// The libraries of a toolchain, in the order of loading.
pub(super) type Libraries = Vec<(Role, PathBuf)>;

const COMGR: LibrarySpec = LibrarySpec {
    title: "comgr",
    linux_names: &["libamd_comgr.so.3", "libamd_comgr.so.2"],
    windows_names: &["amd_comgr####.dll", "amd_comgr_#.dll", "amd_comgr.dll"],
    in_rocm: true,
    cure: "Install ROCm's comgr (Debian: libamd-comgr2), or set ROCM_PATH.",
};

const HIPRTC: LibrarySpec = LibrarySpec {
    title: "hiprtc",
    // Early ROCm 5 has it inside the HIP library alone.
    linux_names: &[
        "libhiprtc.so.7",
        "libhiprtc.so.6",
        "libhiprtc.so.5",
        "libamdhip64.so.5",
    ],
    windows_names: &["hiprtc####.dll"],
    in_rocm: true,
    cure: "Install ROCm's HIP runtime and comgr, or set ROCM_PATH.",
};

const NVRTC: LibrarySpec = LibrarySpec {
    title: "NVRTC",
    linux_names: &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"],
    windows_names: &["nvrtc64_###_0.dll"],
    in_rocm: false,
    cure: "Install the CUDA toolkit or the nvidia-cuda-nvrtc wheel, and set CUDA_PATH or LD_LIBRARY_PATH.",
};

/// The versions that `clang-N` is looked for with, newest first.
const CLANG_VERSIONS: std::ops::RangeInclusive<u32> = 14..=30;

pub(super) fn spec(role: Role) -> &'static LibrarySpec {
    match role {
        Role::Comgr => &COMGR,
        Role::Hiprtc => &HIPRTC,
        Role::Nvrtc => &NVRTC,
    }
}

/// Says what was looked for, for a provider of which nothing was found.
pub(crate) fn absence(provider: Provider, settings: &Settings) -> String {
    let (spec, configured) = match (provider, &settings.clang) {
        (Provider::Clang, Some(program)) => {
            return format!("the configured {program:?} does not exist");
        }
        (Provider::Clang, None) => {
            return "no clang or clang-N in a ROCm installation or on PATH".into();
        }
        (Provider::Comgr, _) => (&COMGR, &settings.rocm_path),
        (Provider::Hiprtc, _) => (&HIPRTC, &settings.rocm_path),
        (Provider::Nvrtc, _) => (&NVRTC, &settings.nvrtc),
    };
    let place = configured
        .as_ref()
        .map(|path| format!(" in {path:?}"))
        .unwrap_or_default();
    format!(
        "found none of {}{place}. {}",
        names(spec).join(", "),
        spec.cure
    )
}

fn names(spec: &LibrarySpec) -> &'static [&'static str] {
    if cfg!(windows) {
        spec.windows_names
    } else {
        spec.linux_names
    }
}

pub(super) fn rocm_roots(settings: &Settings) -> Vec<PathBuf> {
    let mut core = anyroc_core::Settings::default();
    core.rocm_path.clone_from(&settings.rocm_path);
    library::rocm_roots(&core)
        .iter()
        .filter_map(|root| std::path::absolute(root).ok())
        .collect()
}

pub(super) fn on_loader_path(name: &str) -> Option<PathBuf> {
    let given = loader::library_path()
        .into_iter()
        .map(|folder| folder.join(name))
        .find(|path| path.is_file());
    given.or_else(|| library::locate_on_system(name))
}

fn in_roots(spec: &LibrarySpec, roots: Vec<PathBuf>) -> impl Iterator<Item = PathBuf> {
    roots
        .into_iter()
        .filter(|root| root.is_dir())
        .filter_map(|root| {
            let mut core = anyroc_core::Settings::default();
            core.rocm_path = Some(root);
            library::locate(
                &LibrarySpec {
                    in_rocm: true,
                    ..*spec
                },
                &core,
            )
        })
}

fn on_system(spec: &LibrarySpec) -> impl Iterator<Item = PathBuf> {
    names(spec).iter().filter_map(|name| on_loader_path(name))
}

fn distinct(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    let is_new =
        |path: &PathBuf| path.is_file() && path.canonicalize().is_ok_and(|real| seen.insert(real));
    paths.into_iter().filter(is_new).collect()
}

/// The copy that belongs to the ROCm in this process comes first, because its code suits that runtime.
fn rocm_libraries(spec: &LibrarySpec, settings: &Settings) -> Vec<PathBuf> {
    let in_roots = in_roots(spec, rocm_roots(settings));
    if settings.rocm_path.is_some() {
        return distinct(in_roots);
    }
    let elsewhere = library::locate_all(spec, &anyroc_core::Settings::default());
    let in_use = library::locate_in_use(spec).into_iter();
    distinct(
        in_use
            .chain(in_roots)
            .chain(on_system(spec))
            .chain(elsewhere),
    )
}

pub(super) fn comgr(settings: &Settings) -> Vec<PathBuf> {
    rocm_libraries(&COMGR, settings)
}

/// Each hiprtc with its own comgr. Left to itself it would take any that has the right name.
pub(super) fn hiprtc(settings: &Settings) -> Vec<(PathBuf, PathBuf)> {
    let with_comgr = |hiprtc: PathBuf| {
        let is_rocm_5 = hiprtc.extension().is_some_and(|version| version == "5");
        let names = &names(&COMGR)[usize::from(is_rocm_5)..];
        let beside = names.iter().find_map(|name| {
            library::files_named(name, hiprtc.parent()?)
                .into_iter()
                .next()
        });
        let comgr = beside
            .or_else(|| library::locate_for(&COMGR, &hiprtc).filter(|_| !is_rocm_5))
            .or_else(|| names.iter().find_map(|name| on_loader_path(name)))?;
        Some((hiprtc, comgr))
    };
    rocm_libraries(&HIPRTC, settings)
        .into_iter()
        .filter_map(with_comgr)
        .collect()
}

pub(super) fn nvrtc(settings: &Settings) -> Vec<PathBuf> {
    if let Some(path) = settings
        .nvrtc
        .as_ref()
        .and_then(|path| std::path::absolute(path).ok())
    {
        return distinct(
            names(&NVRTC)
                .iter()
                .flat_map(|name| library::files_named(name, &path))
                .chain([path.clone()]),
        );
    }
    let named = ["CUDA_PATH", "CUDA_HOME"]
        .into_iter()
        .filter_map(env::var_os)
        .map(PathBuf::from);
    let usual = in_roots(&NVRTC, vec!["/usr/local/cuda".into(), "/opt/cuda".into()]);
    let named = in_roots(&NVRTC, named.filter(|root| root.is_absolute()).collect());
    distinct(named.chain(on_system(&NVRTC)).chain(usual))
}

pub(super) fn clang(settings: &Settings) -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> = env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .collect();
    let on_path = |name: &Path| {
        folders
            .iter()
            .map(|folder| folder.join(name))
            .find(|path| path.is_file())
    };
    match &settings.clang {
        Some(name) if name.components().count() == 1 => return distinct(on_path(name)),
        Some(path) => return distinct(std::path::absolute(path)),
        None => {}
    }
    let plain = format!("clang{}", env::consts::EXE_SUFFIX);
    let in_rocm = rocm_roots(settings).into_iter().flat_map(|root| {
        ["llvm/bin", "lib/llvm/bin", "bin"].map(|folder| root.join(folder).join(&plain))
    });
    let names = CLANG_VERSIONS
        .rev()
        .map(|version| format!("clang-{version}"))
        .chain([plain.clone()]);
    distinct(in_rocm.chain(names.filter_map(|name| on_path(name.as_ref()))))
}
