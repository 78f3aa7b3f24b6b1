//! ROCr's tables of functions. Layout: its `hsa_api_trace.h`.

use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{mem, slice};

use super::Status;
use crate::process::{self, ROCR};

#[repr(C)]
struct Version {
    major: u32,
    /// ROCr calls it the minor version.
    table_bytes: u32,
    rest: [u32; 2],
}

/// Each of the two tables is a version, and then pointers to functions.
#[repr(C)]
pub struct ApiTables {
    version: Version,
    core: *const Version,
    extensions: *const Version,
}

pub struct Table<'a> {
    slots: Vec<&'a AtomicUsize>,
}

impl<'a> Table<'a> {
    /// # Safety
    ///
    /// `tables` must be ROCr's, and no other thread may call ROCr while this lives.
    pub unsafe fn new(tables: &'a ApiTables) -> Result<Self, String> {
        if process::libraries_named(&[ROCR]).is_empty() {
            return Err(format!("no library is named {ROCR}"));
        }
        // SAFETY: each table is as long as it says.
        let slots = [tables.core, tables.extensions].map(|table| unsafe {
            let bytes = (*table).table_bytes as usize - size_of::<Version>();
            slice::from_raw_parts(table.add(1).cast::<AtomicUsize>(), bytes / 8)
        });
        Ok(Self {
            slots: slots.into_iter().flatten().collect(),
        })
    }

    /// Sends calls of the function `name` to `hook`, and keeps in `next` where they went before.
    pub fn replace(&self, name: &str, hook: usize, next: &AtomicUsize) -> Result<(), String> {
        let slot = (self.slot_of(name)).ok_or_else(|| format!("its tables lack {name}"))?;
        // ROCr may keep the table from its last start.
        if slot.load(SeqCst) != hook {
            next.store(slot.swap(hook, SeqCst), SeqCst);
        }
        Ok(())
    }

    /// Releases have put new entries in the middle, so the place is found by trial: with stubs in
    /// all slots, the exported function answers as the stub in its own does.
    fn slot_of(&self, name: &str) -> Option<&AtomicUsize> {
        const FOUND: Status = 0x5107;
        extern "C" fn found() -> Status {
            FOUND
        }
        extern "C" fn other() -> Status {
            0
        }
        type Exported = extern "C" fn(u64, u64, u64, u64, u64, u64, u64) -> Status;
        let address = process::symbol_in(ROCR, &CString::new(name).ok()?)?;
        // SAFETY: it only passes on its arguments, which are at most seven integers.
        let exported = unsafe { mem::transmute::<*mut c_void, Exported>(address.as_ptr()) };
        let [found, other] = [found, other].map(|stub| stub as *const () as usize);
        let saved = Vec::from_iter(self.slots.iter().map(|slot| slot.swap(other, SeqCst)));
        let slot = self.slots.iter().find(|slot| {
            slot.store(found, SeqCst);
            exported(0, 0, 0, 0, 0, 0, 0) == FOUND
        });
        (self.slots.iter().zip(saved)).for_each(|(slot, old)| slot.store(old, SeqCst));
        slot.copied()
    }
}
