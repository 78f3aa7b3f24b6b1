//! The backends that this process knows.

use std::sync::{Arc, LazyLock, Mutex};

use anyroc_core::{Backend, Error, ErrorKind, Result};

use crate::locks::lock;
use crate::refusal::invalid_argument;

pub(super) const EMULATOR: &str = "emu";
const BUILT_IN: [&str; 4] = ["hip", "hsa", "opencl", EMULATOR];

/// Every backend of this process, in the order in which they are probed.
static BACKENDS: LazyLock<Mutex<Vec<Arc<dyn Backend>>>> = LazyLock::new(|| {
    Mutex::new(vec![
        #[cfg(feature = "hip")]
        Arc::new(anyroc_hip::Hip::default()),
        #[cfg(feature = "hsa")]
        Arc::new(anyroc_hsa::Hsa::default()),
        #[cfg(feature = "opencl")]
        Arc::new(anyroc_ocl::OpenCl::default()),
        #[cfg(feature = "emu")]
        Arc::new(anyroc_emu::Emu::default()),
    ])
});

/// Adds a backend from outside this crate, for the rest of the process. It can then be chosen by
/// name, and is probed after `opencl`.
///
/// # Errors
/// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if a backend already has this name.
pub fn register_backend(backend: impl Backend + 'static) -> Result<()> {
    let name = canonical(backend.name());
    let mut backends = lock(&BACKENDS);
    if BUILT_IN.contains(&&*name) || backends.iter().any(|known| canonical(known.name()) == name) {
        return Err(invalid_argument(format!(
            "there is already a backend called {name:?}"
        )));
    }
    let place = backends
        .iter()
        .take_while(|known| known.name() != EMULATOR)
        .count();
    backends.insert(place, Arc::new(backend));
    Ok(())
}

/// The names of the backends that are built in or registered, in the order of probing.
pub fn backend_names() -> Vec<String> {
    all()
        .iter()
        .map(|backend| backend.name().to_owned())
        .collect()
}

pub(super) fn all() -> Vec<Arc<dyn Backend>> {
    lock(&BACKENDS).clone()
}

/// Looks a backend up by name. The outer error is for an unknown name. The inner one is for a known
/// backend that this build leaves out, which a list of backends can pass over.
pub(super) fn find_backend(written: &str) -> Result<Result<Arc<dyn Backend>>> {
    let name = backend_name(written)?;
    let absent = || {
        let message = format!("this program was built without anyroc's {name:?} feature");
        Error::new(ErrorKind::NotInstalled, message)
    };
    let mut backends = all().into_iter();
    Ok(backends
        .find(|backend| canonical(backend.name()) == name)
        .ok_or_else(absent))
}

/// The name that `written` stands for, whether or not this build has that backend.
#[doc(hidden)]
pub fn backend_name(written: &str) -> Result<String> {
    let (name, known) = (canonical(written), backend_names());
    if BUILT_IN.contains(&&*name) || known.iter().any(|known| canonical(known) == name) {
        return Ok(name);
    }
    let known = known.join(", ");
    Err(Error::new(
        ErrorKind::Config,
        format!("unknown backend {written:?}; expected one of {known}"),
    ))
}

pub(super) fn canonical(name: &str) -> String {
    match name.trim().to_lowercase() {
        alias if alias == "ocl" => "opencl".into(),
        name => name,
    }
}
