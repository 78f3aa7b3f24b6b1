//! Puts a source's text into its code object, where the emulator finds it beside the line tables.

use std::path::Path;

use object::elf::{FileHeader64, SHT_PROGBITS, SectionHeader64};
use object::pod::{bytes_of_slice, from_bytes_mut};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, U32, U64};

use crate::hosted::Input;
use crate::includes::Includes;
use crate::source::{PORTABLE_HEADER_NAME, read_file};
use crate::unit::{Unit, marked_name};
use crate::{Provider, Source, text};

const SECTION: &[u8] = b".anyroc.sources\0";

pub(crate) fn add_sources(
    object: &mut Vec<u8>,
    source: &Source,
    unit: &Unit,
    includes: &Includes,
    provider: Provider,
) {
    let mut records = Vec::new();
    let mut add = |compilers_name: &str, name: &str, added_lines: usize, text: &[u8]| {
        let added_lines = added_lines.to_string();
        if !text.contains(&0) {
            let fields = [compilers_name, name, &added_lines].map(str::as_bytes);
            for field in fields.into_iter().chain([text]) {
                records.extend(field.iter().filter(|&&byte| byte != 0).chain(&[0]));
            }
        }
    };
    let mut add_header = |path: &Path, text: &[u8]| {
        let name = path.to_string_lossy();
        add(&marked_name(&name), &name, 0, text);
    };
    let in_memory = unit.headers.iter();
    (in_memory.filter(|(name, _)| name.as_os_str() != PORTABLE_HEADER_NAME))
        .for_each(|(name, text)| add_header(name, text));
    // Any other header is read from its file when a line of it is shown.
    for file in includes.files.iter().filter(|_| includes.needs_copies) {
        let bytes = read_file(file).unwrap_or_default();
        let cleaned = text::clean(&bytes, unit.syntax());
        if *cleaned != bytes {
            add_header(file, &cleaned);
        }
    }
    let compilers_name = match unit.input {
        Input::Assembly if provider == Provider::Comgr => "<stdin>".into(),
        Input::Assembly => unit.input.file_name(0, &[]),
        _ => marked_name(&source.name),
    };
    add(
        &compilers_name,
        &source.name,
        unit.unmarked_lines,
        &source.text,
    );
    add_section(object, &records);
}

/// Writes the contents, the sections' names and the table of sections anew at the end of the file.
fn add_section(object: &mut Vec<u8>, contents: &[u8]) -> Option<()> {
    let header = FileHeader64::<LE>::parse(&object[..]).ok()?;
    let mut sections = header.section_headers(LE, &object[..]).ok()?.to_vec();
    let count = u16::try_from(sections.len() + 1).ok()?;
    let names = sections.get_mut(header.shstrndx(LE, &object[..]).ok()? as usize)?;
    let old_names = names.data(LE, &object[..]).ok()?.to_vec();
    let mut append = |bytes: &[u8]| {
        let start = object.len().next_multiple_of(8);
        object.resize(start, 0);
        object.extend(bytes);
        [start, bytes.len()].map(|number| U64::new(LE, number as u64))
    };
    [names.sh_offset, names.sh_size] = append(&[&old_names, SECTION].concat());
    let ([sh_offset, sh_size], like_names) = (append(contents), *names);
    sections.push(SectionHeader64 {
        sh_name: U32::new(LE, old_names.len() as u32),
        sh_type: U32::new(LE, SHT_PROGBITS),
        sh_offset,
        sh_size,
        ..like_names
    });
    let [table, _] = append(bytes_of_slice(&sections));
    let (header, _) = from_bytes_mut::<FileHeader64<LE>>(object).ok()?;
    header.e_shoff = table;
    header.e_shnum.set(LE, count);
    Some(())
}
