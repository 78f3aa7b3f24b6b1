//! The lines of one code object, from its DWARF.

use std::collections::HashMap;
use std::sync::Arc;

use addr2line::{Context, Location};
use anyroc_code_object::demangle;
use anyroc_core::SourceLine;
use gimli::{Dwarf, EndianArcSlice, LittleEndian, SectionId};

use super::Elf;
use super::sources::Sources;

pub(super) type Reader = EndianArcSlice<LittleEndian>;

/// How many bytes of code are searched for a line, ahead of an instruction that has none.
const LOOK_BACK: u64 = 256;

pub(super) struct Lines {
    context: Context<Reader>,
    sources: Sources,
    known: HashMap<u64, Vec<SourceLine>>,
}

impl Lines {
    pub(super) fn read(elf: &Elf<'_>) -> Option<Self> {
        let section = |id: SectionId| {
            Ok::<_, gimli::Error>(Reader::new(elf.section(id.name()).into(), LittleEndian))
        };
        let dwarf = Arc::new(Dwarf::load(section).ok()?);
        Some(Self {
            sources: Sources::read(elf, &dwarf),
            context: Context::from_arc_dwarf(dwarf).ok()?,
            known: HashMap::new(),
        })
    }

    /// The line at `address`, and then those of the calls that were inlined there.
    pub(super) fn at(&mut self, address: u64) -> Vec<SourceLine> {
        if let Some(lines) = self.known.get(&address) {
            return lines.clone();
        }
        let mut lines = self.frames(address);
        // An instruction that the compiler made of several lines has none. Its neighbour's is near.
        if lines.first().is_some_and(|first| first.line == 0) {
            let earlier = (address.saturating_sub(LOOK_BACK)..address).rev();
            let mut frames = earlier.skip(3).step_by(4).map(|at| self.frames(at));
            let same_calls = |frames: &Vec<SourceLine>| {
                (frames.split_first())
                    .is_some_and(|(first, calls)| first.line != 0 && *calls == lines[1..])
            };
            lines = frames.find(same_calls).unwrap_or(lines);
        }
        lines.retain(|line| line.line != 0);
        if lines.iter().any(|line| self.sources.is_users(&line.file)) {
            lines.retain(|line| self.sources.is_users(&line.file));
        }
        (lines.iter_mut()).for_each(|line| self.sources.complete(line));
        self.known.insert(address, lines.clone());
        lines
    }

    fn frames(&self, address: u64) -> Vec<SourceLine> {
        let mut lines = Vec::new();
        let Ok(mut frames) = self.context.find_frames(address).skip_all_loads() else {
            return lines;
        };
        while let Ok(Some(frame)) = frames.next() {
            let Some(Location {
                file: Some(file),
                line,
                column,
            }) = frame.location
            else {
                continue;
            };
            let name = (frame.function.as_ref()).and_then(|function| function.raw_name().ok());
            let mut place = SourceLine::default();
            (place.file, place.line) = (file.into(), line.unwrap_or(0));
            place.column = column.filter(|&column| column != 0);
            place.function = name.map(|name| demangle(&name).unwrap_or_else(|| name.into()));
            lines.push(place);
        }
        // Since OpenCL kernels can be called, clang puts a kernel's body in a function of this name.
        let is_body = |line: &SourceLine| {
            (line.function.as_ref()).is_some_and(|name| name.starts_with(KERNEL_BODY))
        };
        if let [.., body, kernel] = &mut lines[..]
            && is_body(body)
        {
            body.function = kernel.function.take();
            lines.pop();
        }
        lines
    }
}

const KERNEL_BODY: &str = "__clang_ocl_kern_imp_";
