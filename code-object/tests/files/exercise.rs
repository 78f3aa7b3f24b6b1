//! Calls everything that a reader can call on some bytes, and checks what the types promise.
//! The property tests and the fuzz targets share it.
#![allow(dead_code)]

use anyroc_code_object::{
    ArgLayout, CodeObject, Container, HiddenKind, HiddenValues, MetadataEdit, Payload, TargetId,
};

/// One edit of each kind.
pub const EDITS: [MetadataEdit; 4] = [
    MetadataEdit::LocalPointersAsValues,
    MetadataEdit::HiddenAsValue(HiddenKind::PrintfBuffer),
    MetadataEdit::ReplaceHidden(HiddenKind::GlobalOffsetX, HiddenKind::Padding),
    MetadataEdit::HidePrintfTable,
];

pub fn container(bytes: &[u8]) {
    let Ok(container) = Container::from_bytes(bytes) else {
        return;
    };
    for bundle in container.bundles().flatten() {
        for entry in bundle.entries() {
            assert_eq!(entry.read().unwrap().len() as u64, entry.size());
            if let Ok(loaded) = entry.load() {
                let Ok(Payload::Object {
                    target, version, ..
                }) = entry.payload()
                else {
                    panic!("{entry:?} loads, but is not listed as an object");
                };
                assert_eq!((&target, version), (loaded.target(), loaded.version()));
                object(&loaded);
            }
        }
    }
    let device = "gfx906:sramecc+:xnack-".parse().unwrap();
    match container.select(&device, 5) {
        Ok(objects) => assert!(
            !objects.is_empty()
                && objects
                    .iter()
                    .all(|object| object.target().runs_on(&device) && object.version() <= 5)
        ),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

pub fn object(object: &CodeObject) {
    assert_eq!(
        &object.target().to_string().parse::<TargetId>().unwrap(),
        object.target()
    );
    for kernel in object.kernels() {
        assert_eq!(object.kernel(kernel.name()).unwrap().name(), kernel.name());
        kernel.demangled();
        let layout = ArgLayout::new(kernel);
        assert!(layout.align().is_power_of_two());
        assert!(
            kernel
                .args()
                .iter()
                .all(|arg| (arg.offset() + arg.size()) as usize <= layout.size())
        );
        if layout.size() <= 1 << 16 {
            let mut block = vec![0xaa; layout.size()];
            layout.write_hidden(&mut block, &HiddenValues::new([1, 2, 3], [4, 5, 6], 3));
            for arg in kernel.args() {
                assert!(
                    block[arg.offset() as usize..][..arg.size() as usize]
                        .iter()
                        .all(|&byte| byte == 0xaa)
                );
            }
        }
    }
    if let Ok(Some(bytes)) = object.with_edited_metadata(&EDITS, |_| true) {
        assert_eq!(bytes.len(), object.bytes().len());
        let edited = CodeObject::parse(bytes).unwrap();
        assert_eq!(edited.with_edited_metadata(&EDITS, |_| true).unwrap(), None);
    }
    if object.image_size() <= 1 << 20
        && let Ok(image) = object.load_image(0x7f00_0000_0000)
    {
        assert_eq!(image.len() as u64, object.image_size());
    }
}

pub fn target_id(text: &str) {
    let Ok(target) = text.parse::<TargetId>() else {
        return;
    };
    for spelling in [target.to_string(), target.isa_name(), target.entry_id(4)] {
        assert_eq!(spelling.parse::<TargetId>().unwrap(), target);
    }
    assert!(
        target
            .to_string()
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-:".contains(c))
    );
    assert!(target.check_known().is_err() || target.runs_on(&target));
    target.legacy_isa_name();
}
