use anyroc_code_object::{Container, Error, Mismatch, Miss, NoFit, Result};

use crate::forge::{self, GFX90A, GFX900, GFX906, GFX1030, SRAMECC_ON, XNACK_OFF, XNACK_ON};
use crate::{describe, fixture, id};

fn select(file: &[u8], device: &str, max_version: u32) -> Result<Vec<String>> {
    Ok(describe(
        &Container::from_bytes(file)?.select(&id(device), max_version)?,
    ))
}

fn no_fit(file: &[u8], device: &str, max_version: u32) -> NoFit {
    match select(file, device, max_version) {
        Err(Error::NoFit(no_fit)) => *no_fit,
        other => panic!("{other:?}"),
    }
}

/// A bundle of `(target in the ID, version, e_flags)`. Each object's kernel is named for its version.
fn offering(objects: &[(&str, u8, u32)]) -> Vec<u8> {
    let owned: Vec<_> = objects
        .iter()
        .map(|&(target, version, flags)| {
            (
                id(target).entry_id(4),
                forge::object(version, flags, &[&format!("v{version}")]),
            )
        })
        .collect();
    forge::bundle(
        8,
        &owned
            .iter()
            .map(|(id, bytes)| (&**id, &**bytes))
            .collect::<Vec<_>>(),
    )
}

#[test]
fn the_exact_processor_beats_a_generic_that_comes_first() {
    let file = fixture("generic.hipfb");
    assert_eq!(select(&file, "gfx1100", 6).unwrap(), ["gfx1100: one"]);
    assert_eq!(select(&file, "gfx1152", 6).unwrap(), ["gfx11-generic: one"]);
    assert_eq!(
        select(&file, "gfx906:sramecc+:xnack-", 6).unwrap(),
        ["gfx9-generic: one"]
    );
    assert_eq!(no_fit(&file, "gfx1200", 6).offers().len(), 3);
    assert!(
        no_fit(&file, "gfx90a", 6)
            .to_string()
            .contains("gfx9-generic (v6): this family does not include gfx90a")
    );
}

#[test]
fn features_decide_whatever_the_order() {
    let mut objects = [
        ("gfx90a", 4, GFX90A),
        ("gfx90a:xnack+", 4, GFX90A | XNACK_ON),
        ("gfx90a:sramecc+:xnack+", 4, GFX90A | XNACK_ON | SRAMECC_ON),
    ];
    for _ in 0..3 {
        objects.rotate_left(1);
        for (device, best) in [
            ("gfx90a:sramecc+:xnack+", "gfx90a:sramecc+:xnack+"),
            ("gfx90a:sramecc-:xnack+", "gfx90a:xnack+"),
            ("gfx90a:sramecc+:xnack-", "gfx90a"),
            ("gfx90a", "gfx90a"),
        ] {
            assert_eq!(
                select(&offering(&objects), device, 6).unwrap(),
                [format!("{best}: v4")]
            );
        }
    }
}

#[test]
fn the_newest_version_that_the_runtime_loads_is_taken() {
    let file = offering(&[
        ("gfx1030", 4, GFX1030),
        ("gfx1030", 6, GFX1030),
        ("gfx1030", 5, GFX1030),
    ]);
    for version in 4..=6 {
        assert_eq!(
            select(&file, "gfx1030", version).unwrap(),
            [format!("gfx1030: v{version}")]
        );
    }
    assert!(
        no_fit(&file, "gfx1030", 3)
            .to_string()
            .ends_with("--offload-arch=gfx1030 -mcode-object-version=3")
    );
}

#[test]
fn the_header_overrules_the_id() {
    let file = offering(&[("gfx900", 4, GFX1030), ("gfx906", 3, GFX906 | 0x100)]);
    assert_eq!(select(&file, "gfx1030", 6).unwrap(), ["gfx1030: v4"]);
    assert_eq!(
        no_fit(&file, "gfx900", 6).offers()[0].miss(),
        Miss::Target(Mismatch::Processor)
    );
    assert_eq!(
        no_fit(&file, "gfx906:sramecc-:xnack-", 6).offers()[1].miss(),
        Miss::Target(Mismatch::Xnack)
    );
}

#[test]
fn the_explanation_has_the_device_the_offers_and_the_fix() {
    let bundle = offering(&[
        ("gfx900", 4, GFX900),
        ("gfx906:xnack-", 4, GFX906 | XNACK_OFF),
        ("gfx9-generic", 6, 0x51),
    ]);
    assert_eq!(
        no_fit(&bundle.repeat(2), "gfx906:xnack+", 6).to_string(),
        "no code object for gfx906:xnack+; the file has:
  gfx900 (v4): another processor
  gfx906:xnack- (v4): needs xnack off, and on the device it is on
  gfx9-generic (v6): its generic version is 0, and the device needs 1 or later
to fix this, compile with --offload-arch=gfx906"
    );
    assert_eq!(
        no_fit(&fixture("unlinked.o"), "gfx900", 6).offers()[0].miss(),
        Miss::NotLinked
    );
}

#[test]
fn each_bundle_gives_its_own_object() {
    let file = [
        offering(&[("gfx900", 4, GFX900)]),
        offering(&[("gfx1030", 4, GFX1030)]),
        offering(&[("gfx900", 5, GFX900)]),
    ]
    .concat();
    assert_eq!(
        select(&file, "gfx900:xnack-", 6).unwrap(),
        ["gfx900: v4", "gfx900: v5"]
    );
}

#[test]
fn other_targets_are_not_read() {
    let garbage = [0xff; 64];
    let file = forge::bundle(
        8,
        &[
            (&id("gfx906").entry_id(4), &garbage),
            (&id("gfx900").entry_id(4), &forge::object(4, GFX900, &["k"])),
        ],
    );
    assert_eq!(select(&file, "gfx900", 6).unwrap(), ["gfx900: k"]);
    assert!(matches!(
        select(&file, "gfx906", 6),
        Err(Error::Malformed {
            field: "ELF magic",
            ..
        })
    ));
}
