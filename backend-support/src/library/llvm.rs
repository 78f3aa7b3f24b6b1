//! Keeps comgr and an OpenCL driver from meeting in one shared LLVM.
//!
//! comgr has its own copy of clang. Beside another, such as PoCL's, on the same `libLLVM`, both
//! register the same options, and LLVM aborts the process. So whichever comes second is refused.
//! Several users of comgr can share a process, and so can several drivers on the system's clang.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::dependencies::{is_loaded, needed, resolve};
use super::in_use;
use super::kernel_driver::KernelDriver;
use super::search::file_of;
use crate::lock;
use anyroc_core::{Error, ErrorKind, Result};

const COMGR_NAMES: [&str; 2] = ["libamd_comgr.so.3", "libamd_comgr.so.2"];
const DRIVER_LIST: &str = "/etc/OpenCL/vendors";

/// A library that has brought a shared LLVM into the process, or has been allowed to.
#[derive(Clone, Debug, PartialEq)]
struct User {
    /// What messages call the runtime or driver that needs this library.
    owner: String,
    file: PathBuf,
    /// The soname of its LLVM. The first file that is loaded under a soname serves every user.
    llvm: String,
}

static ADMITTED: Mutex<Vec<User>> = Mutex::new(Vec::new());

/// Admits the vendor library at `path`, before it is loaded or first called, unless the comgr that
/// it brings conflicts with an OpenCL driver. [`Library::load`](super::Library::load) does this.
pub fn admit(title: &str, path: &Path) -> Result<()> {
    enter(users(title, path, KernelDriver::find().may_have_gpu()))
}

/// Takes back the admission of the library called `title`, as far as it has not been used. This is
/// for a library that does not load, or a runtime that has found no device and so never opens comgr.
pub fn withdraw(title: &str) {
    let mut admitted = lock(&ADMITTED);
    admitted.retain(|user| user.owner != title || is_loaded(&user.file));
}

/// Admits all the drivers that OpenCL's loader brings in on its first call.
pub fn admit_opencl_drivers() -> Result<()> {
    enter(opencl_users(|_| true))
}

fn enter(newcomers: Vec<User>) -> Result<()> {
    let mut admitted = lock(&ADMITTED);
    if newcomers.iter().all(|user| admitted.contains(user)) {
        return Ok(());
    }
    let present = [admitted.clone(), loaded_by_others()].concat();
    check(&present, &newcomers)?;
    admitted.extend(newcomers);
    Ok(())
}

fn check(present: &[User], newcomers: &[User]) -> Result<()> {
    let conflict = |others: &[User], cure: &str| {
        newcomers.iter().try_for_each(|user| {
            let is_rival = |other: &&User| other.llvm == user.llvm && is_comgr(&other.file) != is_comgr(&user.file);
            let Some(rival) = others.iter().find(is_rival) else {
                return Ok(());
            };
            let message = format!(
                "{} cannot share a process with {}: {:?} and {:?} would both use {}, which then aborts. {cure}",
                user.owner, rival.owner, user.file, rival.file, user.llvm,
            );
            Err(Error::new(ErrorKind::LibraryConflict, message))
        })
    };
    conflict(
        present,
        "Use them in separate processes, or choose one with ANYROC_BACKEND.",
    )?;
    conflict(
        newcomers,
        "Set OCL_ICD_VENDORS to the .icd file of one of them.",
    )
}

/// The users of LLVM that the application, or another of its libraries, has loaded by itself.
fn loaded_by_others() -> Vec<User> {
    let comgr = in_use::loaded(in_use::COMGR);
    let mut found = comgr.map_or_else(Vec::new, |file| users("comgr", &file, false));
    found.extend(opencl_users(|file| is_loaded(file)));
    found
}

fn is_comgr(file: &Path) -> bool {
    is_named(file, &["libamd_comgr"])
}

fn is_named(file: &Path, prefixes: &[&str]) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// The library at `path` and the comgr that it brings, as far as they use a shared LLVM.
/// AMD's runtimes that do not link comgr open it only if there is a GPU.
fn users(owner: &str, path: &Path, has_gpu: bool) -> Vec<User> {
    let linked = needed(path);
    let mut comgrs: Vec<_> = linked
        .iter()
        .map(String::as_str)
        .filter(|name| is_comgr(name.as_ref()))
        .collect();
    let opens_comgr =
        is_named(path, &["libhiprtc"]) || has_gpu && is_named(path, &["libamdhip64", "libamdocl"]);
    if comgrs.is_empty() && opens_comgr {
        let beside = COMGR_NAMES
            .into_iter()
            .filter(|name| path.with_file_name(name).is_file());
        comgrs = beside.collect();
        if comgrs.is_empty() {
            comgrs = COMGR_NAMES.into();
        }
    }
    let files = comgrs.into_iter().filter_map(|name| resolve(name, path));
    files
        .chain([path.to_owned()])
        .filter_map(|file| {
            let llvm = needed(&file)
                .into_iter()
                .find(|name| name.starts_with("libLLVM") && !name.contains("SPIRV"))?;
            let owner = owner.to_owned();
            Some(User { owner, file, llvm })
        })
        .collect()
}

fn opencl_users(wanted: impl Fn(&Path) -> bool) -> Vec<User> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let list = variable("OCL_ICD_VENDORS").or_else(|| variable("OPENCL_VENDOR_PATH"));
    let mut names = listed_drivers(Path::new(&list.unwrap_or_else(|| DRIVER_LIST.into())));
    names.extend(
        variable("OCL_ICD_FILENAMES")
            .iter()
            .flat_map(env::split_paths),
    );
    let has_gpu = KernelDriver::find().may_have_gpu();
    names
        .into_iter()
        .filter_map(|name| file_of(&name))
        .filter(|file| wanted(file))
        .flat_map(|file| {
            let name = file.file_name().unwrap_or_default().display();
            users(&format!("the OpenCL driver {name}"), &file, has_gpu)
        })
        .collect()
}

/// The libraries that `list` names. It may be a folder of `.icd` files, one such file, or a library.
fn listed_drivers(list: &Path) -> Vec<PathBuf> {
    let is_entry = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let entries = match list.read_dir() {
        Ok(folder) => folder
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| is_entry(path))
            .collect(),
        Err(_) if is_entry(list) => {
            let installed = Path::new(DRIVER_LIST).join(list);
            vec![if installed.is_file() {
                installed
            } else {
                list.to_owned()
            }]
        }
        Err(_) => return vec![list.to_owned()],
    };
    let library = |entry| {
        Some(
            std::fs::read_to_string(entry)
                .ok()?
                .lines()
                .next()?
                .trim()
                .into(),
        )
    };
    entries.into_iter().filter_map(library).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn user(file: &str, llvm: &str) -> User {
        User {
            owner: format!("the owner of {file}"),
            file: file.into(),
            llvm: llvm.into(),
        }
    }

    #[test]
    fn only_comgr_and_another_clang_on_one_llvm_conflict() {
        let comgr = [user("libamd_comgr.so.2", "libLLVM-15.so.1")];
        let pocl = [user("libpocl.so.2", "libLLVM-15.so.1")];
        for (first, second) in [(&comgr, &pocl), (&pocl, &comgr)] {
            let error = check(first, second).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::LibraryConflict);
            assert!(error.to_string().starts_with(&second[0].owner), "{error}");
            assert!(error.to_string().contains("libLLVM-15.so.1"), "{error}");
        }
        check(&comgr, &comgr).unwrap();
        check(&pocl, &[user("libRusticlOpenCL.so.1", "libLLVM-15.so.1")]).unwrap();
        check(&pocl, &[user("libamd_comgr.so.2", "libLLVM.so.19.1")]).unwrap();

        let error = check(&[], &[comgr, pocl].concat()).unwrap_err();
        assert!(error.to_string().contains("OCL_ICD_VENDORS"), "{error}");
    }

    #[test]
    fn drivers_are_listed_as_the_loader_lists_them() {
        let folder = tempfile::tempdir().unwrap();
        let entry = folder.path().join("one.icd");
        std::fs::write(&entry, "libone.so\r\n").unwrap();
        std::fs::write(folder.path().join("two.icd.off"), "libtwo.so").unwrap();
        for list in [folder.path(), &entry, Path::new("libone.so")] {
            assert_eq!(listed_drivers(list), [Path::new("libone.so")]);
        }
    }

    #[test]
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn reads_what_a_file_needs_and_what_is_loaded() {
        assert!(needed(&env::current_exe().unwrap()).contains(&"libc.so.6".into()));
        assert!(needed(Path::new("Cargo.toml")).is_empty());
        assert!(is_loaded("libc.so.6") && !is_loaded("libamd_comgr.so.2"));
        let is_mapped = super::super::is_mapped;
        assert!(is_mapped(&["libamd", "libc"]) && !is_mapped(&["libamd"]));
    }
}
