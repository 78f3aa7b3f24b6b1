use anyroc_code_object::{ArgLayout, CodeObject, HiddenKind, HiddenValues};
use serde_json::{Value, json};

use crate::forge::{self, GFX900, arg};
use crate::load;

fn values() -> HiddenValues {
    let mut values = HiddenValues::new([3, 2, 1], [64, 2, 1], 2);
    (
        values.printf_buffer,
        values.hostcall_buffer,
        values.heap,
        values.queue,
    ) = (0x11, 0x22, 0x33, 0x44);
    (
        values.dynamic_group_bytes,
        values.private_base,
        values.shared_base,
    ) = (0x55, 0x66, 0x77);
    values
}

/// The block after a launch, with 4 bytes beyond it. Untouched bytes are 0xaa.
fn fill(layout: &ArgLayout) -> Vec<u8> {
    let mut block = vec![0xaa; layout.size() + 4];
    layout.write_hidden(&mut block, &values());
    block
}

fn layout_of(args: &[Value]) -> ArgLayout {
    let metadata = json!({"amdhsa.kernels": [{".name": "k", ".args": args}]});
    ArgLayout::new(
        &CodeObject::parse(forge::with_metadata(5, GFX900, &metadata))
            .unwrap()
            .kernels()[0],
    )
}

#[test]
fn compiled_kernels_get_their_geometry() {
    for file in ["v5.co", "v6.co"] {
        let layout = ArgLayout::new(&load(file).kernels()[0]);
        assert_eq!(
            (layout.visible_size(), layout.size(), layout.align()),
            (17, 280, 16)
        );
        assert!(
            layout.declares(HiddenKind::GroupSizeX) && !layout.declares(HiddenKind::PrintfBuffer)
        );
        let block = fill(&layout);
        assert_eq!(block[..17], [0xaa; 17]);
        assert_eq!(
            block[24..48],
            [
                3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 64, 0, 2, 0, 1, 0, 0, 0, 0, 0, 0, 0
            ]
        );
        assert_eq!(block[24 + 64..][..2], [2, 0]);
        assert_eq!(
            block[24 + 72..][..8],
            [0; 8],
            "an undeclared printf buffer stays null"
        );
        assert_eq!(block[280..], [0xaa; 4]);
    }
}

#[test]
fn services_go_where_they_are_declared() {
    let layout = layout_of(&[
        arg("hidden_queue_ptr", 0, 8),
        arg("hidden_heap_v1", 8, 8),
        arg("hidden_hostcall_buffer", 16, 8),
        arg("hidden_printf_buffer", 24, 8),
        arg("hidden_shared_base", 32, 4),
        arg("hidden_private_base", 36, 4),
        arg("hidden_dynamic_lds_size", 40, 8),
        arg("hidden_multigrid_sync_arg", 48, 8),
    ]);
    assert_eq!(
        fill(&layout)[..56],
        forge::words(&[0x44, 0x33, 0x22, 0x11, 0x66 << 32 | 0x77, 0x55, 0])
    );
}

#[test]
fn hidden_arguments_may_precede_visible_ones() {
    let layout = layout_of(&[
        arg("hidden_remainder_x", 0, 2),
        arg("hidden_grid_dims", 2, 2),
        arg("by_value", 4, 2),
    ]);
    assert_eq!(fill(&layout)[..6], [0, 0, 2, 0, 0xaa, 0xaa]);
}
