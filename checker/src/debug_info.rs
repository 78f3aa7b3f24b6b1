//! Turns the device address of an instruction into lines of source.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyroc_core::Site;
use anyroc_support::lock;

/// The code objects that are loaded on a device. It serves ordinary faults as well as the checker.
#[derive(Default)]
pub struct DebugInfo {
    objects: Mutex<BTreeMap<u64, Arc<[u8]>>>,
}

impl DebugInfo {
    /// The ELF file `object` is now loaded, with its address 0 at `base`.
    pub fn loaded(&self, base: u64, object: Arc<[u8]>) {
        lock(&self.objects).insert(base, object);
    }

    /// The object at `base` is gone.
    pub fn unloaded(&self, base: u64) {
        lock(&self.objects).remove(&base);
    }

    /// A site with all that is known about the instruction at the device address `pc`.
    pub fn site(&self, pc: u64) -> Site {
        let mut site = Site::default();
        site.instruction =
            (lock(&self.objects).range(..=pc).next_back()).map(|(base, _)| pc - base);
        site
    }
}
