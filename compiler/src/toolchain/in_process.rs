//! Compiler libraries loaded into the application itself.

use super::find::{self, Libraries};
use crate::hosted::{Host, Job, Reply, Role};
use anyroc_support::library::Library;
use anyroc_support::lock;
use std::path::Path;
use std::sync::Mutex;

/// Loaded toolchains. The lock is held through each job, since old comgr is not thread-safe.
static HOSTS: Mutex<Vec<(Libraries, Host)>> = Mutex::new(Vec::new());

pub(super) fn run(libraries: &Libraries, job: &Job, folder: &Path) -> Reply {
    let mut hosts = lock(&HOSTS);
    if let Some((_, host)) = hosts.iter().find(|(loaded, _)| loaded == libraries) {
        return host.run(job, folder);
    }
    let comgr = |libraries: &Libraries| {
        libraries
            .iter()
            .find(|(role, _)| *role == Role::Comgr)
            .cloned()
    };
    if let Some(wanted) = comgr(libraries)
        && let Some((_, other)) = hosts
            .iter()
            .filter_map(|(loaded, _)| comgr(loaded))
            .find(|had| *had != wanted)
    {
        return Reply::unavailable(format!(
            "this process already uses {other:?}, and ROCm versions do not mix"
        ));
    }
    match load(libraries) {
        Ok(host) => {
            let reply = host.run(job, folder);
            hosts.push((libraries.clone(), host));
            reply
        }
        Err(reason) => Reply::unavailable(reason),
    }
}

/// A comgr that would abort beside an OpenCL driver is refused here, and clang takes its work.
fn load(libraries: &Libraries) -> Result<Host, String> {
    let mut host = Host::default();
    for (role, path) in libraries {
        let mut settings = anyroc_core::Settings::default();
        settings.library = Some(path.clone());
        let library =
            Library::load(find::spec(*role), &settings).map_err(|error| error.to_string())?;
        let lookup = |name: &std::ffi::CStr| {
            library
                .symbol(&name.to_string_lossy())
                .map_or(std::ptr::null_mut(), |symbol| symbol.as_ptr())
        };
        // SAFETY: the file was found under the name of this role's library, and is never unloaded.
        unsafe { host.bind(*role, path, &lookup)? };
    }
    Ok(host)
}
