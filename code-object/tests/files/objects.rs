use anyroc_code_object::{Arg, ArgKind, CodeObject, Header, HiddenKind, KernelKind, MetadataEdit};
use serde_json::json;

use crate::exercise::EDITS;
use crate::forge::{self, GFX900, arg};
use crate::{fixture, kernel_names, load};

#[test]
fn every_version_describes_the_same_kernel() {
    for (file, version, target, kernarg_size, wave_size) in [
        ("v2.co", 2, "gfx906:sramecc+:xnack-", 80, 64),
        ("v3.co", 3, "gfx906:sramecc+:xnack-", 80, 64),
        ("v4.co", 4, "gfx906:xnack-", 80, 64),
        ("v5.co", 5, "gfx906:xnack-", 280, 64),
        ("no-sections.co", 5, "gfx906:xnack-", 280, 64),
        ("v6.co", 6, "gfx1100", 280, 32),
    ] {
        let object = load(file);
        assert_eq!(
            (object.version(), object.target().to_string()),
            (version, target.into())
        );
        assert_eq!(
            Header::parse(&fixture(file)[..Header::SIZE])
                .unwrap()
                .target()
                .as_ref(),
            Some(object.target())
        );
        let kernel = object.kernel("scale").unwrap();
        let args: Vec<_> = kernel
            .args()
            .iter()
            .map(|arg| {
                (
                    arg.kind(),
                    arg.offset(),
                    arg.size(),
                    arg.type_name().unwrap(),
                )
            })
            .collect();
        let expected = [
            (ArgKind::GlobalBuffer, 0, 8, "float*"),
            (ArgKind::ByValue, 8, 4, "float"),
            (ArgKind::DynamicSharedPointer, 12, 4, "double*"),
            (ArgKind::ByValue, 16, 1, "char"),
        ];
        assert_eq!(args, expected, "{file}");
        assert_eq!(kernel.args()[2].pointee_align(), Some(8));
        assert_eq!(
            kernel.symbol(),
            if version == 2 { "scale" } else { "scale.kd" }
        );
        assert_eq!(
            (
                kernel.kernarg_size(),
                kernel.wave_size(),
                kernel.group_bytes()
            ),
            (kernarg_size, wave_size, 128)
        );
        assert_eq!(
            (kernel.required_group_size(), kernel.max_group_size()),
            (Some([64, 2, 1]), 128)
        );
        assert_eq!(
            (kernel.sgprs(), kernel.vgprs(), kernel.language()),
            (8, 5, Some("OpenCL C"))
        );
        assert_eq!(kernel.hidden_args()[0].offset(), 24);
        assert!(
            kernel
                .hidden_args()
                .iter()
                .all(|arg| arg.kind() != HiddenKind::Unknown)
        );

        let descriptor = kernel.descriptor().unwrap();
        assert_eq!(
            (descriptor.group_bytes, descriptor.wave_size()),
            (128, wave_size),
            "{file}"
        );
        let entry = kernel
            .descriptor_address()
            .unwrap()
            .wrapping_add_signed(descriptor.entry_offset);
        let code = object
            .segments()
            .into_iter()
            .find(|segment| segment.is_executable())
            .unwrap();
        assert!(
            (code.address()..code.address() + code.size()).contains(&entry),
            "{file}"
        );
        assert!(object.kernel("scal").is_none() && !object.has_init_or_fini());
    }
}

#[test]
fn struct_arguments_take_the_compilers_offsets() {
    let object = load("features.co");
    let kernel = object.kernel("structs").unwrap();
    assert_eq!(
        kernel.args().iter().map(Arg::offset).collect::<Vec<_>>(),
        [0, 1, 64, 128, 136, 144]
    );
    assert_eq!(kernel.kernarg_align(), 64);
    assert_eq!(kernel.args()[0].name(), None);
    assert!(
        !kernel.uses_dynamic_stack() && object.kernel("recursive").unwrap().uses_dynamic_stack()
    );
}

#[test]
fn only_mangled_names_are_demangled() {
    let object = load("features.co");
    let names: Vec<_> = object
        .kernels()
        .iter()
        .map(|kernel| kernel.demangled())
        .collect();
    assert_eq!(
        names,
        [
            "structs",
            "recursive",
            "f",
            "void demo::fill<float>(float*, float)"
        ]
    );
}

#[test]
fn globals_are_placed_and_relocated() {
    const BASE: u64 = 0x7f12_3400_0000;
    let object = load("features.co");
    let sizes: Vec<_> = object
        .globals()
        .iter()
        .filter(|global| !global.name().starts_with("__hip"))
        .map(|global| (global.name(), global.size()))
        .collect();
    assert_eq!(sizes, [("table", 16), ("third", 8), ("zeroed", 800)]);
    let image = object.load_image(BASE).unwrap();
    let address = |name| object.symbol(name).unwrap().address();
    assert_eq!(
        image[address("table") as usize..][..16],
        [10u32, 20, 30, 40].map(u32::to_le_bytes).concat()
    );
    assert_eq!(
        image[address("third") as usize..][..8],
        (BASE + address("table") + 8).to_le_bytes()
    );
    assert_eq!(image[address("zeroed") as usize..][..800], [0; 800]);
}

#[test]
fn an_undefined_symbol_fails_only_the_load() {
    let error = load("two-notes.co").load_image(0).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("\"__printf_alloc\" is undefined"),
        "{error}"
    );
}

#[test]
fn several_notes_are_joined() {
    let object = load("two-notes.co");
    assert_eq!(kernel_names(&object), ["first", "second"]);
    assert_eq!(object.printf_formats(), [r"1:1:4:n is %d\n"]);
}

#[test]
fn edits_reach_every_note_and_only_the_chosen_kernels() {
    let object = load("two-notes.co");
    let second = object.kernels()[1].name();
    let bytes = object.with_edited_metadata(&EDITS, |kernel| kernel.name() == second);
    let edited = CodeObject::parse(bytes.unwrap().unwrap()).unwrap();
    assert!(edited.printf_formats().is_empty());
    let counts = edited.kernels().iter().map(|kernel| kernel.args().len());
    assert_eq!(Vec::from_iter(counts), [1, 2]);
}

#[test]
fn an_edit_that_cannot_be_made_is_an_error() {
    let edit = |file, edit| load(file).with_edited_metadata(&[edit], |_| true);
    let bytes = edit("v4.co", MetadataEdit::LocalPointersAsValues).unwrap();
    let edited = CodeObject::parse(bytes.unwrap()).unwrap();
    assert_eq!(edited.kernels()[0].args()[2].kind(), ArgKind::ByValue);
    assert_eq!(edit("v4.co", MetadataEdit::HidePrintfTable).unwrap(), None);

    assert!(edit("v2.co", MetadataEdit::LocalPointersAsValues).is_err());
    let longer = MetadataEdit::ReplaceHidden(HiddenKind::GridDims, HiddenKind::MultigridSync);
    assert!(edit("v5.co", longer).is_err());
}

#[test]
fn init_kernels_are_flagged() {
    let object = load("init.co");
    assert!(object.has_init_or_fini());
    assert_eq!(
        object.kernel("amdgcn.device.init").unwrap().kind(),
        KernelKind::Init
    );
}

#[test]
fn hand_written_metadata_is_tolerated() {
    let mut args: Vec<_> = (0..157).map(|index| json!({".value_kind": "by_value", ".offset": 4 * index, ".size": 4, ".name": "pad"})).collect();
    args.push(json!({".value_kind": "by_value", ".offset": "0x274", ".size": 12, ".name": false, ".value_type": "u96", ".access": "read_only"}));
    args.extend([
        arg("tensor_map", 640, 8),
        arg("hidden_from_the_future", 648, 8),
    ]);
    let long_name = "k".repeat(833);
    let metadata = json!({
        "amdhsa.version": [1, 0],
        "vendor.extra": {"nested": [[1.5, null, -1]]},
        "amdhsa.kernels": [
            {".symbol": "tensile.kd", ".args": args, ".kernarg_segment_size": 6, ".kernarg_segment_align": 4,
             ".uses_dynamic_stack": 1, ".workgroup_processor_mode": 1, ".reqd_workgroup_size": [0, 0, 0]},
            {".name": long_name},
        ],
    });
    let object = CodeObject::parse(forge::with_metadata(5, GFX900, &metadata)).unwrap();
    assert_eq!(
        (object.version(), kernel_names(&object)),
        (5, vec!["tensile", &long_name])
    );
    let kernel = &object.kernels()[0];
    assert_eq!(
        (
            kernel.args().len(),
            kernel.kernarg_size(),
            kernel.kernarg_align()
        ),
        (159, 656, 4)
    );
    assert_eq!(
        (kernel.args()[157].offset(), kernel.args()[158].kind()),
        (628, ArgKind::Unknown)
    );
    assert_eq!(
        (
            kernel.required_group_size(),
            kernel.max_group_size(),
            kernel.uses_dynamic_stack()
        ),
        (None, 1024, true)
    );
}

#[test]
fn kernels_with_like_arguments_keep_their_own() {
    let sizes = [4, 4, 8, 4, 8, 2, 2];
    let kernels = sizes.map(|size| json!({".name": "k", ".args": [arg("global_buffer", 0, 8), arg("by_value", 8, size)], ".vgpr_count": size}));
    let object = CodeObject::parse(forge::with_metadata(
        5,
        GFX900,
        &json!({"amdhsa.kernels": kernels}),
    ))
    .unwrap();
    let read: Vec<_> = object
        .kernels()
        .iter()
        .map(|kernel| {
            [
                kernel.args()[1].size(),
                kernel.kernarg_size() - 8,
                kernel.vgprs(),
            ]
        })
        .collect();
    assert_eq!(read, sizes.map(|size| [size as u32; 3]));
}

#[test]
fn v1_is_listed_by_its_notes() {
    let isa = [
        &[4, 0, 7, 0][..],
        &[8u32, 0, 3].map(u32::to_le_bytes).concat(),
        b"AMD\0AMDGPU\0",
    ]
    .concat();
    let notes = [
        forge::note("AMD", 1, &[1, 0, 0, 0, 0, 0, 0, 0]),
        forge::note("AMD", 3, &isa),
        forge::note("AMD", 4, b"x"),
    ]
    .concat();
    let object = CodeObject::parse(forge::elf(1, 0, &notes)).unwrap();
    assert_eq!(
        (
            object.version(),
            object.target().processor(),
            object.kernels().len()
        ),
        (1, "gfx803", 0)
    );
}

#[test]
fn an_unknown_processor_is_named_by_whatever_knows_it() {
    let flags = 0xee | forge::XNACK_ON;
    let named = forge::with_metadata(
        6,
        flags,
        &json!({"amdhsa.target": "amdgcn-amd-amdhsa-unknown-gfx1390:xnack+"}),
    );
    let nameless = forge::object(6, flags, &["k"]);
    let bundled = forge::bundle(1, &[("hipv4-amdgcn-amd-amdhsa--gfx1391", &nameless)]);
    for (file, target) in [
        (named, "gfx1390:xnack+"),
        (bundled, "gfx1391:xnack+"),
        (nameless, "gfx0-unknown-ee:xnack+"),
    ] {
        assert_eq!(
            crate::read_all(&file).unwrap()[0].target().to_string(),
            target
        );
    }
}
