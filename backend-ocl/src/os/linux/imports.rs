//! Finds the functions that a loaded driver uses, and redirects its calls to one of them.
//!
//! A shared library calls another's function through a slot that the dynamic loader fills. Changing
//! that slot affects only the calls of this one library.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use anyroc_support::lock;

// The tags of the dynamic section that we read.
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;

#[repr(C)]
struct Relocation {
    offset: usize,
    /// The symbol's index is in the high half.
    info: usize,
    addend: isize,
}

/// A library in this process, which our own handle keeps loaded for good.
struct Loaded {
    handle: NonNull<c_void>,
    base: usize,
    segments: Vec<libc::Elf64_Phdr>,
}

/// The address of `name` in a loaded library whose file name starts with `library`, or in one of
/// the libraries that it depends on.
pub(crate) fn find_symbol(library: &str, name: &CStr) -> Option<NonNull<c_void>> {
    loaded(library).iter().find_map(|one| one.symbol(name))
}

/// Makes the loaded libraries whose file names start with `library` call `replacement` in place of
/// the function `name`, whose address is first put in `original`. Returns whether any imports it.
///
/// # Safety
/// `replacement` has that function's signature, and upholds what its callers expect.
pub(crate) unsafe fn redirect_import(
    library: &str,
    name: &CStr,
    replacement: *const c_void,
    original: &AtomicPtr<c_void>,
) -> bool {
    // One thread must not protect a page again while another is about to write to it.
    static CHANGING: Mutex<()> = Mutex::new(());
    let _alone = lock(&CHANGING);
    let mut is_redirected = false;
    for library in loaded(library) {
        for slot in library.slots_of(name) {
            let mut function = slot.load(SeqCst);
            if function.cast_const() == replacement {
                is_redirected = true;
                continue;
            }
            // Until its first call, a lazily bound slot points to a stub in the library itself.
            if library.has(libc::PT_LOAD, function.addr()) {
                function = library
                    .symbol(name)
                    .map_or(ptr::null_mut(), NonNull::as_ptr);
            }
            if !function.is_null() {
                original.store(function, SeqCst);
                is_redirected |= library.overwrite(slot, replacement);
            }
        }
    }
    is_redirected
}

fn loaded(file_name_start: &str) -> Vec<Loaded> {
    type Listing = Vec<(CString, usize, Vec<libc::Elf64_Phdr>)>;
    unsafe extern "C" fn note(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
        // SAFETY: the loader describes one library, and `all` is the list below.
        unsafe {
            let info = &*info;
            let segments = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            let path = CStr::from_ptr(info.dlpi_name).into();
            (*all.cast::<Listing>()).push((path, info.dlpi_addr as usize, segments.into()));
        }
        0
    }
    let mut all = Listing::new();
    // SAFETY: the callback takes this list.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut all).cast()) };
    let wanted = all.into_iter().filter_map(|(path, base, segments)| {
        let file_name = path.to_bytes().rsplit(|&byte| byte == b'/').next()?;
        if !file_name.starts_with(file_name_start.as_bytes()) {
            return None;
        }
        // SAFETY: with this flag nothing is loaded, so no initialiser runs.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        Some(Loaded {
            handle: NonNull::new(handle)?,
            base,
            segments,
        })
    });
    wanted.collect()
}

impl Loaded {
    fn symbol(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is never closed.
        NonNull::new(unsafe { libc::dlsym(self.handle.as_ptr(), name.as_ptr()) })
    }

    fn ranges(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        let segments = self.segments.iter().filter(move |one| one.p_type == kind);
        segments.map(|segment| {
            let start = self.base + segment.p_vaddr as usize;
            start..start + segment.p_memsz as usize
        })
    }

    fn has(&self, kind: u32, address: usize) -> bool {
        self.ranges(kind).any(|range| range.contains(&address))
    }

    fn dynamic_value(&self, tag: usize) -> Option<usize> {
        let section = self.ranges(libc::PT_DYNAMIC).next()?;
        let start = ptr::with_exposed_provenance::<[usize; 2]>(section.start);
        // SAFETY: the section is mapped, and consists of pairs of a tag and a value.
        let entries = unsafe { slice::from_raw_parts(start, section.len() / 16) };
        let mut entries = entries.iter().take_while(|[tag, _]| *tag != 0);
        entries.find(|entry| entry[0] == tag).map(|entry| entry[1])
    }

    fn table<T>(&self, tag: usize) -> Option<*const T> {
        // The loader adds the base to these values, unless the section is read-only.
        let value = self.dynamic_value(tag)?;
        let mut readings = [value, value.wrapping_add(self.base)].into_iter();
        let address = readings.find(|&address| self.has(libc::PT_LOAD, address))?;
        Some(ptr::with_exposed_provenance(address))
    }

    fn relocations(&self, table_tag: usize, size_tag: usize) -> Option<&[Relocation]> {
        let count = self.dynamic_value(size_tag)? / size_of::<Relocation>();
        // SAFETY: the loader has itself read this table, which stays mapped.
        Some(unsafe { slice::from_raw_parts(self.table(table_tag)?, count) })
    }

    /// The slots that the loader fills with the address of the imported function `name`.
    fn slots_of(&self, name: &CStr) -> Vec<&AtomicPtr<c_void>> {
        let tables = (
            self.table::<libc::Elf64_Sym>(DT_SYMTAB),
            self.table::<c_char>(DT_STRTAB),
        );
        let (Some(symbols), Some(names)) = tables else {
            return Vec::new();
        };
        let is_wanted = |relocation: &&Relocation| {
            // SAFETY: a relocation names a symbol of this table, whose name is in the other.
            let (symbol, symbol_name) = unsafe {
                let symbol = &*symbols.add(relocation.info >> 32);
                (symbol, CStr::from_ptr(names.add(symbol.st_name as usize)))
            };
            symbol.st_shndx == 0 && symbol_name == name && relocation.addend == 0
        };
        let slot = |relocation: &Relocation| {
            let address = ptr::with_exposed_provenance_mut(self.base + relocation.offset);
            // SAFETY: the slot is an aligned pointer, which stays mapped.
            unsafe { AtomicPtr::from_ptr(address) }
        };
        let relocations = [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)]
            .into_iter()
            .flat_map(|(table, size)| self.relocations(table, size).unwrap_or_default());
        relocations.filter(is_wanted).map(slot).collect()
    }

    fn overwrite(&self, slot: &AtomicPtr<c_void>, function: *const c_void) -> bool {
        // SAFETY: the call has no requirements.
        let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let page = slot.as_ptr().map_addr(|address| address & !(page_size - 1));
        // The loader has made each page read-only whose last byte is in this segment.
        let is_read_only = self.has(libc::PT_GNU_RELRO, page.addr() + page_size - 1);
        // SAFETY: the page holds only data, and stays readable.
        let protect = |access| unsafe { libc::mprotect(page.cast(), page_size, access) == 0 };
        if is_read_only && !protect(libc::PROT_READ | libc::PROT_WRITE) {
            return false;
        }
        slot.store(function.cast_mut(), SeqCst);
        if is_read_only {
            protect(libc::PROT_READ);
        }
        true
    }
}
