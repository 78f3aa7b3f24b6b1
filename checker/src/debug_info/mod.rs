//! Turns the device address of an instruction into lines of source.

mod lines;
mod sources;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use anyroc_core::Site;
use anyroc_support::lock;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

use crate::marks::table::{self, Mark, MarkTable};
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
}

impl DebugInfo {
    /// The ELF file `object` is now loaded, with its address 0 at `base`.
    pub fn loaded(&self, base: u64, object: impl AsRef<[u8]> + Send + Sync + 'static) {
        let loaded = Loaded {
            file: Box::new(object),
            lines: OnceLock::new(),
            marks: OnceLock::new(),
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
        let section = || Elf::parse(object.bytes()).map(|elf| elf.section(table::SECTION));
        let marks = (object.marks).get_or_init(|| table::read(section().unwrap_or_default()));
        marks.get(&(pc - base)).cloned()
    }

    fn object_at(&self, address: u64) -> Option<(u64, Arc<Loaded>)> {
        let objects = lock(&self.objects);
        let (base, object) = objects.range(..=address).next_back()?;
        Some((*base, object.clone()))
    }
}

impl Loaded {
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
