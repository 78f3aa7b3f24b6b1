use anyroc_code_object::{Mismatch, Processor, TargetId};

use crate::id;

#[test]
fn every_spelling_is_read() {
    for (text, canonical) in [
        ("gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-"),
        (" GFX90A\r\n", "gfx90a"),
        ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", "gfx90a:xnack-"),
        ("hip-amdgcn-amd-amdhsa-gfx906", "gfx906"),
        ("hip-amdgcn-amd-amdhsa-gfx906:xnack-", "gfx906:xnack-"),
        ("hip-amdgcn-amd-amdhsa-gfx10-3-generic", "gfx10-3-generic"),
        (
            "hipv4-amdgcn-amd-amdhsa--gfx9-4-generic:xnack+",
            "gfx9-4-generic:xnack+",
        ),
        ("hcc-amdgcn-amd-amdhsa--gfx900", "gfx900"),
        ("hcc-amdgcn--amdhsa-gfx900", "gfx900"),
        ("amdgcn-amd-amdhsa-unknown-gfx942", "gfx942"),
        ("amdgpu9.00-amd-amdhsa--gfx900", "gfx900"),
        ("gfx906+xnack+sram-ecc", "gfx906:sramecc+:xnack+"),
        (
            "amdgcn-amd-amdhsa-gfx906+sram-ecc",
            "gfx906:sramecc+:xnack-",
        ),
        ("AMD:AMDGPU:8:0:3", "gfx803"),
        ("AMD:AMDGPU:8:0:0", "gfx802"),
        ("AMD:AMDGPU:9:0:7", "gfx906:xnack+"),
        ("AMD:AMDGPU:9:0:12", "gfx90c"),
        ("Fiji", "gfx803"),
        ("gfx1990:xnack+", "gfx1990:xnack+"),
    ] {
        assert_eq!(id(text).to_string(), canonical, "{text}");
    }
}

#[test]
fn old_spellings_are_written() {
    assert_eq!(id("gfx803").legacy_isa_name().unwrap(), "AMD:AMDGPU:8:0:3");
    assert_eq!(
        id("gfx900:xnack+").legacy_isa_name().unwrap(),
        "AMD:AMDGPU:9:0:1"
    );
    assert_eq!(id("gfx90c").legacy_isa_name().unwrap(), "AMD:AMDGPU:9:0:12");
    assert_eq!(
        id("gfx1030").legacy_isa_name().unwrap(),
        "AMD:AMDGPU:10:3:0"
    );
    assert_eq!(id("gfx9-generic").legacy_isa_name(), None);
    assert_eq!(
        id("gfx906:sramecc+:xnack+").legacy_id(),
        "gfx906+xnack+sram-ecc"
    );
    assert_eq!(
        id("gfx900:xnack-").hcc_entry_ids(),
        ["hcc-amdgcn--amdhsa-gfx900", "hcc-amdgcn-amd-amdhsa--gfx900"]
    );
    for processor in TargetId::known_processors().filter(|name| !name.ends_with("generic")) {
        assert_eq!(
            id(&id(processor).legacy_isa_name().unwrap()).processor(),
            processor
        );
    }
}

#[test]
fn a_generic_target_has_the_version_and_family_of_its_oldest_member() {
    for generic in Processor::ALL
        .iter()
        .filter(|row| id(row.name).is_generic())
    {
        let members = Processor::ALL
            .iter()
            .filter(|row| row.generic == Some(generic.name));
        let oldest = members.min_by_key(|row| row.version).unwrap();
        assert_eq!(
            (generic.version, generic.family),
            (oldest.version, oldest.family)
        );
    }
}

#[test]
fn an_unknown_processor_is_like_the_nearest_older_one() {
    for (name, like) in [
        ("gfx951", Some("gfx950")),
        ("gfx1037", Some("gfx1036")),
        ("gfx1202", Some("gfx1201")),
        ("gfx11-5-generic", Some("gfx1150")),
        ("gfx0-unknown-7f", None),
        ("gfx9", None),
    ] {
        let expected = like.map(|like| Processor::named(like).family);
        assert_eq!(id(name).family(), expected, "{name}");
    }
}

#[test]
fn mistakes_are_explained() {
    for (text, explanation) in [
        ("", "looks like gfx1100"),
        ("90a", "did you mean gfx90a?"),
        ("gxf1100", "did you mean gfx1100?"),
        ("gfx1300", "did you mean"),
        ("gfx90a:xnack", "xnack+ and xnack-"),
        (
            "amdgcn-amd-amdhsa--gfx9-amd-amdhsa--gfx9",
            "unknown processor",
        ),
        ("gfx90a-xnack", "unknown processor"),
        ("gfx90a:xnack+:xnack-", "xnack is given twice"),
        ("gfx1100:xnack+", "gfx1100 has no xnack"),
        ("gfx9/../..", "unknown processor"),
        ("AMD:AMDGPU:9:0", "major:minor:stepping"),
    ] {
        let error = text
            .parse::<TargetId>()
            .and_then(|target| target.check_known())
            .unwrap_err();
        assert!(error.to_string().contains(explanation), "{error}");
    }
}

#[test]
fn compatibility() {
    for (object, device, mismatch) in [
        ("gfx90a", "gfx90a:sramecc+:xnack+", None),
        ("gfx90a:xnack+", "gfx90a", None),
        ("gfx90a:xnack+", "gfx90a:xnack-", Some(Mismatch::Xnack)),
        (
            "gfx90a:sramecc-",
            "gfx90a:sramecc+",
            Some(Mismatch::Sramecc),
        ),
        ("gfx1030:xnack+", "gfx1030", Some(Mismatch::Xnack)),
        ("gfx906", "gfx908", Some(Mismatch::Processor)),
        ("gfx9-generic", "gfx90c:xnack-", None),
        ("gfx9-generic", "gfx90a", Some(Mismatch::Processor)),
        (
            "gfx9-4-generic:xnack+",
            "gfx950:xnack-",
            Some(Mismatch::Xnack),
        ),
        ("gfx11-generic", "gfx1170", Some(Mismatch::Processor)),
        ("gfx12-generic", "gfx1250", Some(Mismatch::Processor)),
        ("gfx1100", "gfx11-generic", Some(Mismatch::Processor)),
    ] {
        assert_eq!(
            id(object).mismatch(&id(device)),
            mismatch,
            "{object} on {device}"
        );
    }
}
