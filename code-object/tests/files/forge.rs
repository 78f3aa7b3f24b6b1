//! Builds files that no compiler would write: hand-made, outdated, oversized or lying. The
//! benchmarks, the fuzz targets and the command's tests use it too.
#![allow(dead_code)]

use std::io::Write;

use serde_json::{Value, json};

pub const GFX900: u32 = 0x2c;
pub const GFX906: u32 = 0x2f;
pub const GFX90A: u32 = 0x3f;
pub const GFX1030: u32 = 0x36;
pub const XNACK_OFF: u32 = 0x200;
pub const XNACK_ON: u32 = 0x300;
pub const SRAMECC_ON: u32 = 0xc00;

pub fn words(values: &[u64]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

pub fn note(owner: &str, kind: u32, contents: &[u8]) -> Vec<u8> {
    let mut note = [owner.len() as u32 + 1, contents.len() as u32, kind]
        .map(u32::to_le_bytes)
        .concat();
    for part in [format!("{owner}\0").as_bytes(), contents] {
        note.extend_from_slice(part);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    note
}

/// A linked object with one segment, which holds `notes` and claims alignment 8.
pub fn elf(version: u8, flags: u32, notes: &[u8]) -> Vec<u8> {
    let ident = [
        0x7f,
        b'E',
        b'L',
        b'F',
        2,
        1,
        1,
        64,
        version.saturating_sub(2),
        0,
        0,
        0,
        0,
        0,
        0,
        0,
    ];
    let type_machine_version = [3, 0, 224, 0, 1, 0, 0, 0];
    let sizes_and_counts = [64u16, 56, 1, 64, 0, 0].map(u16::to_le_bytes).concat();
    let segment = words(&[4, 120, 120, 120, notes.len() as u64, notes.len() as u64, 8]);
    [
        &ident[..],
        &type_machine_version,
        &words(&[0, 64, 0]),
        &flags.to_le_bytes(),
        &sizes_and_counts,
        &segment,
        notes,
    ]
    .concat()
}

pub fn with_metadata(version: u8, flags: u32, metadata: &Value) -> Vec<u8> {
    elf(
        version,
        flags,
        &note("AMDGPU", 32, &rmp_serde::to_vec(metadata).unwrap()),
    )
}

/// An object whose kernels have these names and no arguments.
pub fn object(version: u8, flags: u32, names: &[&str]) -> Vec<u8> {
    let kernels: Vec<_> = names.iter().map(|name| json!({".name": name})).collect();
    with_metadata(version, flags, &json!({"amdhsa.kernels": kernels}))
}

pub fn arg(kind: &str, offset: u64, size: u64) -> Value {
    json!({".value_kind": kind, ".offset": offset, ".size": size})
}

/// A plain bundle with its entries aligned to `align`.
pub fn bundle(align: usize, entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut table = [
        b"__CLANG_OFFLOAD_BUNDLE__",
        &words(&[entries.len() as u64])[..],
    ]
    .concat();
    let mut bytes = vec![0; 32 + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>()];
    for (id, payload) in entries {
        bytes.resize(bytes.len().next_multiple_of(align), 0);
        table.extend(words(&[
            bytes.len() as u64,
            payload.len() as u64,
            id.len() as u64,
        ]));
        table.extend(id.bytes());
        bytes.extend_from_slice(payload);
    }
    bytes[..table.len()].copy_from_slice(&table);
    bytes
}

#[derive(Clone, Copy, Debug)]
pub enum Method {
    Zlib,
    /// zlib blocks that are not compressed, so the payload shows through.
    Stored,
    Zstd,
}

pub fn compress(version: u16, method: Method, plain: &[u8]) -> Vec<u8> {
    let zlib = |level| {
        let mut encoder =
            flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::new(level));
        encoder.write_all(plain).unwrap();
        (0u16, encoder.finish().unwrap())
    };
    let (code, stream) = match method {
        Method::Zlib => zlib(1),
        Method::Stored => zlib(0),
        Method::Zstd => (
            1,
            ruzstd::encoding::compress_to_vec(plain, ruzstd::encoding::CompressionLevel::Fastest),
        ),
    };
    let sizes = match version {
        1 => (plain.len() as u32).to_le_bytes().to_vec(),
        2 => [24 + stream.len() as u32, plain.len() as u32]
            .map(u32::to_le_bytes)
            .concat(),
        _ => words(&[32 + stream.len() as u64, plain.len() as u64]),
    };
    [
        b"CCOB",
        &version.to_le_bytes()[..],
        &code.to_le_bytes(),
        &sizes,
        &md5::compute(plain)[..8],
        &stream,
    ]
    .concat()
}

/// An x86-64 library with these sections.
pub fn host(sections: &[(&str, &[u8])]) -> Vec<u8> {
    let names = format!(
        "\0{}",
        sections
            .iter()
            .map(|(name, _)| format!("{name}\0"))
            .collect::<String>()
    );
    let mut file = elf(2, 0, &[]);
    let (mut table, mut name_at) = (vec![0; 64], 1);
    for (name, contents) in sections.iter().chain([&("", names.as_bytes())]) {
        table.extend(words(&[
            name_at | 1 << 32,
            0,
            0,
            file.len() as u64,
            contents.len() as u64,
            0,
            1,
            0,
        ]));
        file.extend_from_slice(contents);
        name_at += name.len() as u64 + 1;
    }
    let (table_at, count) = (file.len() as u64, sections.len() as u16 + 2);
    file[18] = 62;
    file[40..48].copy_from_slice(&table_at.to_le_bytes());
    file[60..64].copy_from_slice(&[count, count - 1].map(u16::to_le_bytes).concat());
    [file, table].concat()
}
