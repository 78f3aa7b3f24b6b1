//! Seeded, so that a failure repeats.

use anyroc_code_object::{Container, TargetId};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::forge::{self, Method};
use crate::{exercise, fixture, id, read_all};

const FIXTURES: &[&str] = &[
    "v2.co",
    "v3.co",
    "v5.co",
    "no-sections.co",
    "features.co",
    "unlinked.o",
    "generic.hipfb",
    "host.so",
    "host.dll",
    "rdc-new-driver.o",
];

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn lies() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        vec(any::<u8>(), 1..4),
        select(vec![0, 1, 64, 1 << 31, u32::MAX.into(), 1 << 63, u64::MAX])
            .prop_map(|value| value.to_le_bytes().to_vec())
    ]
}

/// The `e_flags` of a v6 object for a processor of the gfx9 family, or the generic one.
fn flags() -> impl Strategy<Value = u32> {
    (
        select(vec![
            forge::GFX900,
            forge::GFX906,
            forge::GFX90A,
            1 << 24 | 0x51,
        ]),
        1..4u32,
        1..4u32,
    )
        .prop_map(|(mach, xnack, sramecc)| mach | xnack << 8 | sramecc << 10)
}

proptest! {
    #![proptest_config(config(4000))]

    #[test]
    fn damaged_files_never_panic(name in select(FIXTURES), patches in vec((any::<Index>(), lies()), 1..6)) {
        let mut file = fixture(name);
        for (at, lie) in patches {
            let at = at.index(file.len() - lie.len());
            file[at..][..lie.len()].copy_from_slice(&lie);
        }
        exercise::container(&file);
    }

    #[test]
    fn whatever_parses_as_a_target_round_trips(text in "(hip-amdgcn-amd-amdhsa--?|AMD:AMDGPU:)?(gfx)?[0-9a:-]{0,6}([:+](xnack|sramecc|sram-ecc|é)[+-]?){0,2}") {
        exercise::target_id(&text);
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn any_run_of_bundles_gives_back_its_objects(
        bundles in vec((vec(flags(), 1..4), select(&[1usize, 8, 512][..]), 0..4u16, select(&[Method::Zlib, Method::Stored, Method::Zstd][..]), 0..40usize), 1..4),
    ) {
        let (mut file, mut expected) = (Vec::new(), Vec::new());
        for (flags, align, version, method, padding) in bundles {
            let objects: Vec<_> = flags.iter().map(|&flags| forge::object(6, flags, &["k"])).collect();
            let plain = forge::bundle(align, &objects.iter().map(|object| ("hip", &object[..])).collect::<Vec<_>>());
            file.extend(if version == 0 { plain } else { forge::compress(version, method, &plain) });
            file.resize(file.len() + padding, 0);
            expected.extend(objects);
        }
        let objects = read_all(&file).unwrap();
        prop_assert_eq!(objects.iter().map(|object| object.bytes()).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn selection_finds_a_fit_if_there_is_one(flags in vec(flags(), 1..6), device in "gfx90[6a]:sramecc[+-]:xnack[+-]") {
        let device = id(&device);
        let objects: Vec<_> = flags.iter().map(|&flags| read_all(&forge::object(6, flags, &[])).unwrap().remove(0)).collect();
        let ids: Vec<_> = objects.iter().map(|object| object.target().entry_id(6)).collect();
        let file = forge::bundle(1, &ids.iter().zip(&objects).map(|(id, object)| (&**id, object.bytes())).collect::<Vec<_>>());
        let fits: Vec<&TargetId> = objects.iter().map(|object| object.target()).filter(|target| target.runs_on(&device)).collect();
        match Container::from_bytes(&file).unwrap().select(&device, 6) {
            Ok(chosen) => {
                prop_assert!(fits.contains(&chosen[0].target()));
                prop_assert_eq!(chosen[0].target().is_generic(), fits.iter().all(|target| target.is_generic()));
            }
            Err(_) => prop_assert!(fits.is_empty()),
        }
    }
}
