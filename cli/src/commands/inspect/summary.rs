//! A line for each target, however many bundles and kernels the file has.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use anyroc_code_object::{BundleFormat, Compression, TargetId, Version};

use crate::binary::BinaryArgs;
use crate::output::{Output, count, escape};

/// Kernels are named if the file has no more distinct ones than this.
const NAMED_KERNELS: usize = 10;
const NAME_WIDTH: usize = 120;

#[derive(Default)]
struct Totals {
    objects: usize,
    kernels: usize,
    bytes: u64,
}

pub fn print(binary: &BinaryArgs, out: &mut Output) -> anyhow::Result<()> {
    // Ordered by ISA version first, so that gfx906 comes before gfx1030.
    let mut rows: BTreeMap<(Option<Version>, TargetId, u32), Totals> = BTreeMap::new();
    let mut formats = BTreeSet::new();
    let mut names = BTreeSet::new();
    let walked = binary.for_each_object(|found| {
        let object = found.entry.load()?;
        let totals = rows
            .entry((found.target.version(), found.target, object.version()))
            .or_default();
        totals.objects += 1;
        totals.kernels += object.kernels().len();
        totals.bytes += found.entry.size();
        formats.insert(describe(found.format));
        for kernel in object.kernels() {
            if names.len() > NAMED_KERNELS {
                break;
            }
            names.insert((kernel.demangled().to_owned(), kernel.name().to_owned()));
        }
        Ok(())
    })?;

    let objects = count(
        rows.values().map(|totals| totals.objects).sum(),
        "code object",
    );
    let bundles = match walked.bundles {
        1 => String::new(),
        _ if formats.iter().all(|format| format == "bare") => String::new(),
        bundles => format!(" in {bundles} bundles"),
    };
    let formats = Vec::from_iter(formats).join("; ");
    writeln!(
        out,
        "{}: {objects}{bundles} ({formats})\n",
        escape(&binary.file.to_string_lossy())
    )?;

    let width = rows
        .keys()
        .map(|(_, target, _)| target.to_string().len())
        .fold("TARGET".len(), usize::max);
    writeln!(
        out,
        "{:width$}  VERSION  OBJECTS  KERNELS  {:>11}",
        "TARGET", "BYTES"
    )?;
    for (
        (_, target, version),
        Totals {
            objects,
            kernels,
            bytes,
        },
    ) in &rows
    {
        writeln!(
            out,
            "{target:width$}  {version:>7}  {objects:>7}  {kernels:>7}  {bytes:>11}"
        )?;
    }
    for (id, format) in BTreeMap::from_iter(walked.foreign) {
        writeln!(out, "{}: {format}, not machine code", escape(&id))?;
    }

    if names.len() > NAMED_KERNELS {
        writeln!(
            out,
            "\nAdd --kernels to list the kernels, and --target to keep those of one target."
        )?;
    } else if !names.is_empty() {
        writeln!(out, "\nKERNEL")?;
        for (name, _) in &names {
            let shown = &name[..name
                .char_indices()
                .nth(NAME_WIDTH)
                .map_or(name.len(), |(at, _)| at)];
            writeln!(
                out,
                "{}{}",
                escape(shown),
                if shown.len() < name.len() { "..." } else { "" }
            )?;
        }
    }
    Ok(())
}

fn describe(format: BundleFormat) -> String {
    match format {
        BundleFormat::Bare => "bare".into(),
        BundleFormat::Compressed {
            version,
            method: Compression::Zlib,
            ..
        } => format!("compressed bundle v{version}, zlib"),
        BundleFormat::Compressed { version, .. } => format!("compressed bundle v{version}, zstd"),
        BundleFormat::Sections => "offload sections".into(),
        _ => "plain bundle".into(),
    }
}
