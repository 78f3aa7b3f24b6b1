use anyroc_code_object::{CodeObject, Container, Error, limits};
use serde_json::{Value, json};

use crate::forge::{self, GFX900, Method, arg};
use crate::{fixture, id, read_all};

fn patched(bytes: &[u8], offset: usize, patch: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[offset..][..patch.len()].copy_from_slice(patch);
    bytes
}

/// The kind of error, its field and its offset.
#[track_caller]
fn refusal(bytes: &[u8]) -> (&'static str, &'static str, u64) {
    match read_all(bytes) {
        Err(Error::Malformed { field, offset, .. }) => ("malformed", field, offset),
        Err(Error::Limit { field, offset, .. }) => ("limit", field, offset),
        other => panic!("{other:?}"),
    }
}

fn two_entries() -> Vec<u8> {
    let object = forge::object(4, GFX900, &["k"]);
    forge::bundle(
        256,
        &[
            ("hip-amdgcn-amd-amdhsa--gfx900", &object),
            ("hip-amdgcn-amd-amdhsa--gfx902", &object),
        ],
    )
}

#[test]
fn every_truncation_is_an_error() {
    let files = ["v2.co", "v5.co", "generic.hipfb", "host.so"].map(fixture);
    for file in files.into_iter().chain([
        two_entries(),
        forge::compress(1, Method::Zlib, &two_entries()),
        forge::compress(1, Method::Zstd, &two_entries()),
    ]) {
        for len in 0..file.len() {
            assert!(
                read_all(&file[..len]).is_err(),
                "{len} of {} bytes",
                file.len()
            );
        }
    }
}

#[test]
fn lying_bundles() {
    let file = two_entries();
    let lie = |offset, value: u64| refusal(&patched(&file, offset, &value.to_le_bytes()));
    assert_eq!(lie(24, u64::MAX), ("limit", "bundle entry count", 24));
    assert_eq!(lie(48, 1 << 40), ("limit", "bundle entry ID length", 48));
    assert_eq!(lie(40, u64::MAX), ("malformed", "bundle entry", 256));
    assert_eq!(lie(32, u64::MAX), ("malformed", "bundle entry", u64::MAX));
    assert_eq!(
        lie(40, 300),
        ("malformed", "bundle entry", 512),
        "it overlaps the next"
    );
    assert_eq!(
        lie(32, 0),
        ("malformed", "bundle entry", 0),
        "it contains its own bundle"
    );
    assert_eq!(
        lie(512 + 32, 1 << 20),
        ("malformed", "program header table", 512 + (1 << 20))
    );
}

#[test]
fn lying_compressed_bundles() {
    for method in [Method::Zlib, Method::Zstd] {
        let file = forge::compress(3, method, &two_entries());
        let lie = |offset, value: u64| refusal(&patched(&file, offset, &value.to_le_bytes()));
        assert_eq!(lie(24, 0), ("malformed", "bundle hash", 24));
        assert_eq!(lie(8, 0), ("malformed", "compressed size", 8));
        assert_eq!(lie(8, u64::MAX), ("malformed", "compressed data", 32));
        assert_eq!(
            lie(16, limits::INFLATED_BYTES + 1),
            ("limit", "inflated size", 16)
        );
        for size in [0, 100, limits::INFLATED_BYTES] {
            assert_eq!(lie(16, size), ("malformed", "compressed data", 32));
        }
        assert_eq!(
            refusal(&patched(&file, 4, &[9])),
            ("malformed", "compressed bundle version", 4)
        );
        assert_eq!(
            refusal(&patched(&file, 6, &[9])),
            ("malformed", "compression method", 6)
        );
        assert_eq!(
            refusal(&forge::compress(3, method, &file)),
            ("malformed", "compressed data", 32),
            "bundles do not nest"
        );
        let largest = patched(&file, 16, &limits::INFLATED_BYTES.to_le_bytes());
        assert_eq!(
            refusal(&largest.repeat(17)).1,
            "inflated size of all bundles"
        );
    }
}

#[test]
fn too_many_bundles() {
    assert_eq!(
        refusal(&forge::bundle(1, &[]).repeat(limits::BUNDLES as usize + 1)).1,
        "number of bundles"
    );
}

#[test]
fn lying_metadata() {
    let kernel = |kernel: Value| {
        refusal(&forge::with_metadata(
            5,
            GFX900,
            &json!({"amdhsa.kernels": [kernel]}),
        ))
        .1
    };
    assert_eq!(kernel(json!({})), ".name");
    assert_eq!(kernel(json!({".name": "k", ".args": 3})), ".args");
    assert_eq!(
        kernel(json!({".name": "k", ".vgpr_count": -1})),
        ".vgpr_count"
    );
    assert_eq!(
        kernel(json!({".name": "k", ".kernarg_segment_align": 24})),
        ".kernarg_segment_align"
    );
    assert_eq!(
        kernel(json!({".name": "k", ".kernarg_segment_size": u32::MAX})),
        ".kernarg_segment_size"
    );
    assert_eq!(
        kernel(json!({".name": "k", ".args": [arg("by_value", u32::MAX.into(), 8)]})),
        "end of a kernel argument"
    );
    assert_eq!(
        kernel(json!({".name": "k", ".args": [arg("hidden_heap_v1", 0, 4)]})),
        ".size"
    );
    assert_eq!(
        kernel(
            json!({".name": "k", ".args": [arg("by_value", 0, 8), arg("hidden_grid_dims", 6, 2)]})
        ),
        ".offset"
    );
}

#[test]
fn endless_metadata() {
    let msgpack = |bytes: &[u8]| refusal(&forge::elf(5, GFX900, &forge::note("AMDGPU", 32, bytes)));
    assert_eq!(
        msgpack(&[b"\x81\xa1x", &[0x91; 100_000][..]].concat()).1,
        "metadata nesting"
    );
    assert_eq!(
        msgpack(b"\x81\xa1x\xdd\xff\xff\xff\xff"),
        ("malformed", "metadata", 140 + 8)
    );
    let yaml = |text: &str| {
        refusal(&forge::elf(
            2,
            GFX900,
            &forge::note("AMD", 10, text.as_bytes()),
        ))
        .1
    };
    assert_eq!(yaml(&"- ".repeat(100_000)), "metadata nesting");
    assert_eq!(yaml("a: &a [x, x]\nb: [*a, *a]"), "YAML metadata");
}

#[test]
fn a_name_that_expands_without_end_stays_mangled() {
    // Each parameter is a template of the one before, twice over.
    let doublings: String = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        .chars()
        .map(|n| format!("S_IS{n}_S{n}_E"))
        .collect();
    for name in [
        format!("_Z1f1aIiE{doublings}"),
        format!("_Z1f{}i", "P".repeat(100_000)),
    ] {
        let object = CodeObject::parse(forge::object(5, GFX900, &[&name])).unwrap();
        assert!(object.kernels()[0].demangled() == name);
    }
}

#[test]
fn a_huge_image_is_refused_before_it_is_allocated() {
    let elf = patched(
        &patched(&forge::object(5, GFX900, &[]), 64, &[1]),
        64 + 40,
        &(1u64 << 50).to_le_bytes(),
    );
    assert!(matches!(
        CodeObject::parse(elf).unwrap().load_image(0),
        Err(Error::Limit { .. })
    ));
}

#[test]
fn paths_that_are_no_files() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().to_owned(), folder.path().join("absent")] {
        let error = Container::open(&path).unwrap_err();
        assert!(
            matches!(error, Error::Io { .. }) && error.to_string().contains(path.to_str().unwrap())
        );
    }
}

#[test]
fn a_file_that_shrinks_after_opening() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, two_entries()).unwrap();
    let container = Container::open(&file).unwrap();
    file.as_file().set_len(300).unwrap();
    assert!(
        container
            .select(&id("gfx900"), 6)
            .unwrap_err()
            .to_string()
            .contains("shrank")
    );
}
