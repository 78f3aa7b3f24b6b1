//! Folders of code objects whose names end in their target, as Tensile writes them:
//! `TensileLibrary_gfx900.co`, `Kernels.so-000-gfx90a-xnack+.hsaco`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyroc_code_object::TargetId;
use anyroc_core::{Error, ErrorKind, Result};

use super::module::Module;
use crate::device::Device;

const EXTENSIONS: [&str; 3] = ["co", "hsaco", "hipfb"];

/// Lists the folder's code objects, sorted by name. Like Tensile, it puts a name without xnack ahead of its variants.
pub(super) fn list_folder(folder: &Path, device: &Device) -> Result<Vec<Module>> {
    let paths = code_files(folder).map_err(|cause| Error::file("list", folder, cause))?;
    if paths.is_empty() {
        let message = format!("{folder:?} has no file with one of the extensions {EXTENSIONS:?}");
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    let ours = device.amd_target()?;
    let module = |path: &PathBuf| {
        let module = Module::new(format!("{path:?}"), Some(path));
        let misfit = match (&ours, named_target(path)) {
            (None, _) => format!("it is AMD GPU code, which {device} does not run"),
            (Some((ours, _)), Some(named)) if !named.runs_on(ours) => {
                format!("it is named for {named}, and the device is {ours}")
            }
            _ => return module,
        };
        module.pass_over(Error::new(ErrorKind::NoCodeForDevice, misfit));
        module
    };
    let mut modules: Vec<_> = paths.iter().map(module).collect();
    modules.sort_by_cached_key(|module| {
        (
            module.file.clone(),
            module.label.len(),
            module.label.clone(),
        )
    });
    Ok(modules)
}

/// The paths are absolute, since the working directory may change before they are opened.
fn code_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(std::path::absolute(folder)?)? {
        let path = entry?.path();
        let is_code = path.extension().is_some_and(|found| {
            EXTENSIONS
                .iter()
                .any(|known| found.eq_ignore_ascii_case(known))
        });
        if is_code && !path.is_dir() {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// Returns `None` if the name does not tell, in which case the file's header decides.
fn named_target(path: &Path) -> Option<TargetId> {
    let stem = path.file_stem()?.to_str()?;
    // A name with several targets is a bundle's.
    let [(start, _)] = stem.match_indices("gfx").collect::<Vec<_>>()[..] else {
        return None;
    };
    let target = stem[start..].replace("-xnack", ":xnack").parse();
    target.ok().filter(TargetId::is_known)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_its_target_only_when_it_is_plain_to_see() {
        for (name, expected) in [
            ("TensileLibrary_gfx900.co", Some("gfx900")),
            ("Kernels.so-000-gfx90a-xnack+.hsaco", Some("gfx90a:xnack+")),
            ("Kernels.so-000-gfx906-xnack-.hsaco", Some("gfx906:xnack-")),
            ("gemm_gfx9-generic.co", Some("gfx9-generic")),
            ("gemm.co", None),
            ("gfx900_gfx906.hipfb", None),
            ("gfx900_tuned.co", None),
            ("größe_gfx.co", None),
        ] {
            let found = named_target(Path::new(name)).map(|target| target.to_string());
            assert_eq!(found.as_deref(), expected, "{name}");
        }
    }
}
