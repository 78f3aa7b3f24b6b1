//! What each release of ROCr lacks. No other file asks which release is loaded.
//!
//! `docs/internals/quirks.md` gives the evidence for each entry, and its workaround.

use crate::sys::{self, Api};

/// The limits of the loaded ROCr. It does not tell its release, so they are inferred from the
/// functions that it exports and from the version of AMD's extension to HSA.
#[derive(Clone, Copy, Debug)]
pub struct Quirks {
    /// The newest version of code objects that it loads.
    pub max_code_object_version: u32,
    /// It takes a flag that makes an allocation executable. Older releases refuse every flag.
    pub has_executable_flag: bool,
    /// It keeps a pointer to every queue that it has ever made, and follows them all whenever an
    /// allocation of device memory fails. So no queue may be destroyed.
    pub uses_destroyed_queues: bool,
}

impl Quirks {
    pub fn of(api: &Api) -> Self {
        let part = |attribute| api.system_info(attribute).unwrap_or(0);
        let extension_version = (
            part(sys::SYSTEM_EXTENSION_MAJOR),
            part(sys::SYSTEM_EXTENSION_MINOR),
        );
        Self {
            // Each of these functions came no earlier than the version that it stands for.
            max_code_object_version: if api.hsa_amd_queue_get_info.is_some() {
                6
            } else if api.hsa_amd_memory_async_copy_on_engine.is_some() {
                5
            } else {
                4
            },
            has_executable_flag: extension_version >= (1, 6),
            uses_destroyed_queues: api.hsa_amd_memory_async_copy_on_engine.is_some(),
        }
    }
}
