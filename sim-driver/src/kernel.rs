//! Reads a kernel's descriptor and name from the address in a packet. It does not use anyroc's own
//! reader, so that it can catch that reader's mistakes.

use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::{fmt, slice};

use anyroc_code_object::demangle;

use crate::fields::Fields;
use crate::memory::PAGE;
use crate::view::View;

#[derive(PartialEq)]
pub struct Descriptor {
    pub group_segment: u32,
    pub private_segment: u32,
    /// Zero in some hand-written kernels that do have arguments.
    pub kernarg_size: u32,
    pub reads_packet: bool,
    pub wave_size: u32,
    bytes: [u8; 64],
}

impl Descriptor {
    pub fn read(view: View, address: u64) -> Self {
        const WHAT: &str = "a kernel descriptor";
        const ENABLE_DISPATCH_POINTER: u16 = 2;
        const ENABLE_WAVE32: u16 = 1 << 10;
        let bytes: [u8; 64] = view.read(address, WHAT);
        // Code object v2 has an `amd_kernel_code_t` here: version 1, for machine kind 1, gfx9.
        let [group_segment, private_segment, kernarg_size] =
            if bytes.u32_at(0) == 1 && bytes.u32_at(8) == 0x0009_0001 {
                [64, 60, 72].map(|offset| view.load_u32(address + offset, WHAT))
            } else {
                [0, 4, 8].map(|offset| bytes.u32_at(offset))
            };
        let reads_packet = bytes.u16_at(56) & ENABLE_DISPATCH_POINTER != 0;
        Self {
            group_segment,
            private_segment,
            kernarg_size,
            reads_packet,
            wave_size: if bytes.u16_at(56) & ENABLE_WAVE32 != 0 {
                32
            } else {
                64
            },
            bytes,
        }
    }
}

pub struct Name {
    pub symbol: Option<String>,
    /// One of the kernels with which ROCm copies, fills and sets itself up.
    pub is_rocms_own: bool,
}

impl Name {
    pub fn demangled(&self) -> String {
        let symbol = self.symbol.as_deref().unwrap_or("(nameless)");
        demangle(symbol).unwrap_or_else(|| symbol.into())
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.symbol {
            Some(symbol) => write!(f, "kernel {symbol}"),
            None if self.is_rocms_own => f.write_str("ROCr's copy or fill kernel"),
            None => f.write_str("a nameless kernel"),
        }
    }
}

/// Kernels' names, by the address of their descriptors.
#[derive(Default)]
pub struct Names(Mutex<HashMap<u64, Arc<Name>>>);

impl Names {
    pub fn find(&self, view: View, descriptor: u64) -> Arc<Name> {
        let mut names = self.0.lock().unwrap();
        Arc::clone(
            names
                .entry(descriptor)
                .or_insert_with(|| Arc::new(look_up(view, descriptor))),
        )
    }

    pub fn clear(&self) {
        self.0.lock().unwrap().clear();
    }
}

/// A loaded code object keeps its ELF header, at the start of a page, and its dynamic symbols.
fn look_up(view: View, descriptor: u64) -> Name {
    let table = view.memory.table();
    let Some(allocation) = table.find(view.gpu, descriptor) else {
        return Name {
            symbol: None,
            is_rocms_own: false,
        };
    };
    allocation.holds_code.store(true, SeqCst);
    // SAFETY: the allocation stays mapped while `table` is held, and the parts of it that are read
    // belong to a code object, which does not change while it is loaded.
    let memory =
        unsafe { slice::from_raw_parts(allocation.host as *const u8, allocation.size as usize) };
    let offset = (descriptor - allocation.address) as usize;
    let symbol = (0..=offset / PAGE as usize)
        .rev()
        .map(|page| page * PAGE as usize)
        .filter(|&start| memory[start..].starts_with(b"\x7fELF"))
        .find_map(|start| symbol_at(&memory[start..], (offset - start) as u64));
    let is_rocms_own = match &symbol {
        Some(symbol) => symbol.starts_with("__amd_rocclr_"),
        // ROCr keeps its own kernels in host memory, with no ELF file around them. Code objects
        // that it loads go to device memory.
        None => allocation.device.is_none(),
    };
    Name {
        symbol,
        is_rocms_own,
    }
}

fn symbol_at(image: &[u8], address: u64) -> Option<String> {
    const PT_DYNAMIC: u32 = 2;
    const DT_HASH: u64 = 4;
    const DT_STRTAB: u64 = 5;
    const DT_SYMTAB: u64 = 6;
    const DT_GNU_HASH: u64 = 0x6fff_fef5;

    let from = |offset: u64| image.get(offset as usize..);
    let mut segments = from(image.u64_at(32))?
        .chunks_exact(56)
        .take(image.u16_at(56).into());
    let dynamic = from(
        segments
            .find(|segment| segment.u32_at(0) == PT_DYNAMIC)?
            .u64_at(16),
    )?;
    let entry = |tag| {
        let mut entries = dynamic
            .chunks_exact(16)
            .take_while(|entry| entry.u64_at(0) != 0);
        entries
            .find(|entry| entry.u64_at(0) == tag)
            .map(|entry| entry.u64_at(8))
    };
    // Nothing gives the table's length, but linkers put one of the other tables right after it.
    let start = entry(DT_SYMTAB)?;
    let end = [DT_HASH, DT_GNU_HASH, DT_STRTAB]
        .into_iter()
        .filter_map(entry)
        .filter(|&end| end > start)
        .min()?;
    let symbol = image
        .get(start as usize..end as usize)?
        .chunks_exact(24)
        .find(|symbol| symbol.u64_at(8) == address)?;
    let name = from(entry(DT_STRTAB)?.checked_add(symbol.u32_at(0).into())?)?;
    let name = CStr::from_bytes_until_nul(name).ok()?.to_string_lossy();
    Some(name.strip_suffix(".kd").unwrap_or(&name).to_owned())
}
