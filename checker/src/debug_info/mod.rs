//! Turns the device address of an instruction into lines of source.

mod kernels;
mod lines;
mod sources;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use anyroc_core::Site;
use anyroc_support::lock;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

use crate::marks::table::{self, Mark, MarkTable};
pub(crate) use kernels::{KernelFacts, Language};
use lines::Lines;

/// The code objects that are loaded on a device. It serves ordinary faults as well as the checker.
#[derive(Default)]
pub struct DebugInfo {
    objects: Mutex<BTreeMap<u64, Arc<Loaded>>>,
}

/// A code object. Nothing of it is read until something asks.
struct Loaded {
    file: Box<dyn AsRef<[u8]> + Send + Sync>,
    lines: OnceLock<Option<Mutex<Lines>>>,
    marks: OnceLock<MarkTable>,
    kernels: OnceLock<BTreeMap<u64, KernelFacts>>,
}

impl DebugInfo {
    /// The ELF file `object` is now loaded, with its address 0 at `base`.
    pub fn loaded(&self, base: u64, object: impl AsRef<[u8]> + Send + Sync + 'static) {
        let loaded = Loaded {
            file: Box::new(object),
            lines: OnceLock::new(),
            marks: OnceLock::new(),
            kernels: OnceLock::new(),
        };
        lock(&self.objects).insert(base, Arc::new(loaded));
    }

    /// The object at `base` is gone.
    pub fn unloaded(&self, base: u64) {
        lock(&self.objects).remove(&base);
    }

    /// A site with all that is known about the instruction at the device address `pc`.
    pub fn site(&self, pc: u64) -> Site {
        let mut site = Site::default();
        if let Some((base, object)) = self.object_at(pc) {
            site.instruction = Some(pc - base);
            let read = || Lines::read(&Elf::parse(object.bytes())?).map(Mutex::new);
            if let Some(lines) = object.lines.get_or_init(read) {
                site.lines = lock(lines).at(pc - base);
            }
        }
        site
    }

    /// `FILE:LINE:COLUMN` for the instruction at `pc`, if its object has debug information.
    pub fn place(&self, pc: u64) -> Option<String> {
        self.site(pc).lines.first().map(ToString::to_string)
    }

    /// The mark of a checked build at `pc`.
    pub(crate) fn mark(&self, pc: u64) -> Option<Arc<Mark>> {
        let (base, object) = self.object_at(pc)?;
        object.marks().get(&(pc - base)).cloned()
    }

    /// The kernel whose descriptor is at this device address.
    pub(crate) fn kernel(&self, descriptor: u64) -> KernelFacts {
        let found = self.object_at(descriptor).and_then(|(base, object)| {
            let kernels = (object.kernels).get_or_init(|| kernels::read(object.bytes()));
            let mut facts = *kernels.get(&(descriptor - base))?;
            if object.marks().values().any(|mark| mark.is_opencl) {
                facts.language = Language::OpenCl;
            }
            Some(facts)
        });
        found.unwrap_or_default()
    }

    /// The name of the variable that holds a device address, and the offset in it.
    pub(crate) fn variable(&self, address: u64) -> Option<(String, u64)> {
        let (base, object) = self.object_at(address)?;
        Elf::parse(object.bytes())?.0.symbols().find_map(|symbol| {
            let offset = (address - base).checked_sub(symbol.address())?;
            let name = symbol.name().ok().filter(|_| offset < symbol.size())?;
            let name = anyroc_code_object::demangle(name).unwrap_or(name.into());
            Some((name, offset))
        })
    }

    fn object_at(&self, address: u64) -> Option<(u64, Arc<Loaded>)> {
        let objects = lock(&self.objects);
        let (base, object) = objects.range(..=address).next_back()?;
        Some((*base, object.clone()))
    }
}

impl Loaded {
    fn marks(&self) -> &MarkTable {
        let section = || Elf::parse(self.bytes()).map(|elf| elf.section(table::SECTION));
        (self.marks).get_or_init(|| table::read(section().unwrap_or_default()))
    }

    fn bytes(&self) -> &[u8] {
        (*self.file).as_ref()
    }
}

struct Elf<'a>(ElfFile64<'a, LittleEndian>);

impl<'a> Elf<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        ElfFile64::parse(bytes).ok().map(Self)
    }

    /// It is empty if the section is missing or damaged.
    fn section(&self, name: &str) -> &'a [u8] {
        let section = self.0.section_by_name(name);
        (section.and_then(|section| section.data().ok())).unwrap_or_default()
    }
}
