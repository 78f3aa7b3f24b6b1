use anyroc_code_object::{BundleWriter, CodeObject, Compression, Container, Error, ForeignFormat};

use crate::forge::{self, GFX900, GFX1030, Method};
use crate::{describe, fixture, fixture_path, id, load, objects_in, read_all};

const ID: &str = "hipv4-amdgcn-amd-amdhsa--gfx900";

fn bundle_of(kernel: &str) -> Vec<u8> {
    forge::bundle(1, &[(ID, &forge::object(4, GFX900, &[kernel]))])
}

#[test]
fn every_wrapping_gives_the_same_elf() {
    let elf = fixture("v5.co");
    let mut files = vec![elf.clone()];
    for (align, host, device) in [
        (
            4096,
            "host-x86_64-unknown-linux",
            "hipv4-amdgcn-amd-amdhsa--gfx906:xnack-",
        ),
        (
            8,
            "host-x86_64-unknown-linux--",
            "hip-amdgcn-amd-amdhsa-gfx906",
        ),
        (
            1,
            "host-x86_64-unknown-linux-gnu-",
            "hcc-amdgcn--amdhsa-gfx906",
        ),
    ] {
        files.push(forge::bundle(align, &[(host, &[]), (device, &elf)]));
    }
    for version in 1..=3 {
        files.extend(
            [Method::Zlib, Method::Zstd].map(|method| forge::compress(version, method, &files[1])),
        );
    }
    files.extend(
        [".hip_fatbin", ".kernel", ".rodata"].map(|section| forge::host(&[(section, &files[3])])),
    );
    files.push(forge::host(&[(
        &format!("__CLANG_OFFLOAD_BUNDLE__{ID}"),
        &elf,
    )]));

    let path = tempfile::Builder::new()
        .prefix("with späce")
        .tempfile()
        .unwrap()
        .into_temp_path();
    for (index, file) in files.iter().enumerate() {
        std::fs::write(&path, file).unwrap();
        for container in [
            Container::from_bytes(file),
            Container::from_owner(file.clone()),
            Container::open(&path),
        ] {
            let objects = container
                .unwrap()
                .select(&id("gfx906:sramecc+:xnack-"), 5)
                .unwrap();
            assert!(
                objects.len() == 1 && objects[0].bytes() == elf,
                "file {index}"
            );
        }
    }
}

#[test]
fn host_files_from_clang() {
    for file in ["host.so", "host.dll"] {
        let objects = objects_in(&Container::open(fixture_path(file)).unwrap()).unwrap();
        assert_eq!(
            describe(&objects),
            [
                "gfx1030: first",
                "gfx900: first",
                "gfx1030: second",
                "gfx900: second"
            ]
        );
    }
}

#[test]
fn bundles_follow_each_other_with_or_without_padding() {
    for padding in [0, 1, 4096, 10_000] {
        let mut parts = vec![bundle_of("a")];
        parts.extend(
            [
                (1, Method::Zstd, "b"),
                (1, Method::Zlib, "c"),
                (2, Method::Zlib, "d"),
                (3, Method::Zstd, "e"),
            ]
            .map(|(version, method, name)| forge::compress(version, method, &bundle_of(name))),
        );
        parts.extend([bundle_of("a"), b"spare bytes".to_vec()]);
        let objects = read_all(&forge::host(&[(
            ".hip_fatbin",
            &parts.join(&vec![0; padding][..]),
        )]))
        .unwrap();
        assert_eq!(
            describe(&objects),
            ["a", "b", "c", "d", "e", "a"].map(|name| format!("gfx900: {name}"))
        );
    }
}

#[test]
fn magic_inside_a_payload_is_payload() {
    let name = "CCOB __CLANG_OFFLOAD_BUNDLE__";
    let inner = forge::compress(2, Method::Zlib, &bundle_of("inner"));
    let first = forge::bundle(
        1,
        &[
            (ID, &forge::object(4, GFX900, &[name])),
            ("host-x86_64-unknown-linux", &inner),
        ],
    );
    for version in 1..=3 {
        let both = [
            forge::compress(version, Method::Stored, &first),
            forge::compress(version, Method::Stored, &bundle_of("b")),
        ]
        .concat();
        for section in [".hip_fatbin", ".data"] {
            assert_eq!(
                describe(&read_all(&forge::host(&[(section, &both)])).unwrap()),
                [&format!("gfx900: {name}"), "gfx900: b"]
            );
        }
    }
}

#[test]
fn a_scan_finds_objects_across_its_chunks() {
    let parts = [
        fixture("v4.co"),
        bundle_of("a"),
        forge::compress(1, Method::Zstd, &bundle_of("b")),
    ];
    for before_boundary in [0, 1, 3, 30, 200] {
        let mut file = b"!<arch>\n\x7fELF CCOB __CLANG_OFFLOAD_BUNDLE__\0".to_vec();
        for (index, part) in parts.iter().enumerate() {
            file.resize(((index + 1) << 20) - before_boundary, b' ');
            file.extend(part);
        }
        let objects = read_all(&file).unwrap();
        assert_eq!(
            describe(&objects),
            ["gfx906:xnack-: scale", "gfx900: a", "gfx900: b"]
        );
        assert_eq!(objects[0].bytes(), parts[0]);
    }
}

#[test]
fn files_without_device_code_say_so() {
    let knows_the_magic = forge::host(&[(
        ".rodata",
        &[b"__CLANG_OFFLOAD_BUNDLE__", &[0; 100][..]].concat(),
    )]);
    let host_only = forge::bundle(1, &[("host-x86_64-unknown-linux", &[])]);
    for file in [
        fixture("host.debug"),
        fixture("src/one.hip"),
        knows_the_magic,
        vec![],
    ] {
        let error = Container::from_bytes(&file)
            .and_then(|container| container.select(&id("gfx900"), 6))
            .unwrap_err();
        assert_eq!(error.to_string(), "no device code in this file");
    }
    // An optional prebuild writes these, and a loader goes on to its next alternative.
    let empty = Container::from_bytes(&host_only).unwrap();
    let error = empty.select(&id("gfx900"), 6).unwrap_err();
    assert!(matches!(error, Error::NoFit(_)), "{error}");
    assert!(error.to_string().contains("a bundle with no code objects"));
}

#[test]
fn other_formats_are_refused_by_name() {
    let spirv = b"\x03\x02\x23\x07 and so on";
    for (file, format) in [
        (fixture("bitcode.hipfb"), ForeignFormat::Bitcode),
        (fixture("rdc.o"), ForeignFormat::Bitcode),
        (fixture("rdc-new-driver.o"), ForeignFormat::Bitcode),
        (b"BC\xc0\xde".to_vec(), ForeignFormat::Bitcode),
        (spirv.to_vec(), ForeignFormat::SpirV),
        (
            forge::bundle(1, &[("hip-spirv64-amd-amdhsa--amdgcnspirv", spirv)]),
            ForeignFormat::SpirV,
        ),
        (b"KPAK\x01\0\0\0".to_vec(), ForeignFormat::Kpack),
        (
            forge::host(&[
                (".hip_fatbin", &[0; 64]),
                (".hipFatBinSegment", &0x4B50_4948u64.to_le_bytes()),
            ]),
            ForeignFormat::Kpack,
        ),
    ] {
        let error = Container::from_bytes(&file)
            .and_then(|container| container.select(&id("gfx906"), 6))
            .unwrap_err();
        assert!(
            matches!(error, Error::Unsupported(found) if found == format),
            "{format}: {error}"
        );
        assert!(error.to_string().contains(&format.to_string()));
    }
}

#[test]
fn written_bundles_read_back_with_generics_last() {
    let generic = CodeObject::parse(forge::object(6, 1 << 24 | 0x54, &["g"])).unwrap();
    let mut writer = BundleWriter::new();
    writer
        .add(&generic)
        .unwrap()
        .add(&load("v6.co"))
        .unwrap()
        .add(&load("v3.co"))
        .unwrap();
    for file in [
        writer.to_bytes(),
        writer.to_compressed_bytes(Compression::Zlib).unwrap(),
        writer.to_compressed_bytes(Compression::Zstd).unwrap(),
    ] {
        let objects = read_all(&file).unwrap();
        assert_eq!(
            objects.iter().map(CodeObject::bytes).collect::<Vec<_>>(),
            [&fixture("v6.co"), &fixture("v3.co"), generic.bytes()]
        );
    }
}

#[test]
fn the_writer_refuses_what_clang_refuses() {
    let object = |flags| CodeObject::parse(forge::object(4, flags, &[])).unwrap();
    let mut writer = BundleWriter::new();
    for flags in [GFX1030, GFX900 | forge::XNACK_ON, GFX900 | forge::XNACK_OFF] {
        writer.add(&object(flags)).unwrap();
    }
    assert!(
        writer
            .add(&object(GFX1030))
            .unwrap_err()
            .to_string()
            .contains("already has")
    );
    assert!(
        writer
            .add(&object(GFX900))
            .unwrap_err()
            .to_string()
            .contains("state the same features")
    );
}
