//! The packer on each style of metadata, with kernels that only describe themselves.

use anyroc_core::{self as backend, KernelProperties, Param, ParamKind};

use super::*;
use crate::order::Mode;
use crate::{Config, Device, Selector, f16};

struct Described(KernelProperties);

// SAFETY: it is never launched.
unsafe impl backend::Kernel for Described {
    fn properties(&self) -> &KernelProperties {
        &self.0
    }
}

fn emulator() -> Device {
    Selector::new()
        .config(Config::default())
        .backend("emu")
        .device(0)
        .open()
        .unwrap()
}

/// A kernel whose second parameter is as given, after a `char`.
fn kernel(kind: ParamKind, type_name: &str, size: Option<u32>, has_offsets: bool) -> Signature {
    let (mut first, mut second) = (Param::new(ParamKind::Value), Param::new(kind));
    (first.size, first.offset) = (Some(1), has_offsets.then_some(0));
    (second.size, second.offset) = (size, has_offsets.then_some(8));
    second.type_name = Some(type_name.into());
    let described = Described(KernelProperties::new(vec![first, second], 64));
    Signature::new("k", Box::new(described), None).unwrap()
}

/// The names of the arguments that the kernel takes. The stack and the heap must agree on each.
fn accepted(device: &Device, kernel: &Signature) -> String {
    let floats = device.queue().unwrap().zeros::<f32>(2).unwrap();
    let (bytes, longs) = (floats.cast::<u8>().unwrap(), floats.cast::<i64>().unwrap());
    let (address, half) = (AddressOf(&floats), f16::ONE);
    let candidates: [(&str, &dyn Argument); 13] = [
        ("i32", &1),
        ("f32", &1f32),
        ("u64", &1u64),
        ("f64", &1f64),
        ("u16", &1u16),
        ("f16", &half),
        ("bits", &ByValue(1u64)),
        ("floats", &floats),
        ("longs", &longs),
        ("bytes", &bytes),
        ("null", &Null),
        ("address", &address),
        ("local", &GroupMemory(4)),
    ];
    let is_accepted = |argument: &dyn Argument| {
        let (grid, args) = (Grid::exact(1).group_memory(3), (7u8, argument));
        let on_heap = CheckedLaunch::of(kernel, device, &grid, &args);
        if let Some(on_stack) = StackBlock::new().launch(kernel, device, &grid, &args) {
            let on_heap = on_heap.as_ref().unwrap().launch(kernel).unwrap();
            assert_eq!(on_stack.block, on_heap.block);
            assert_eq!(on_stack.dynamic_group_memory, on_heap.dynamic_group_memory);
            let place = |slot: &backend::Slot| (slot.offset, slot.size);
            assert!(
                on_stack
                    .slots
                    .iter()
                    .map(place)
                    .eq(on_heap.slots.iter().map(place))
            );
        }
        on_heap.is_ok()
    };
    let names: Vec<_> = candidates
        .into_iter()
        .filter(|(_, argument)| is_accepted(*argument))
        .map(|(name, _)| name)
        .collect();
    names.join(" ")
}

#[test]
fn each_parameter_takes_the_arguments_that_suit_it() {
    use ParamKind::{Buffer, Untyped, Value};
    let device = emulator();
    for (kind, type_name, size, expected) in [
        (Value, "float", 4, "f32"),
        (Value, "uint", 4, "i32"),
        (Value, "long", 8, "u64 bits address"),
        (Value, "float2", 8, "bits"),
        (Value, "half", 2, "f16"),
        (Value, "ushort", 2, "u16 f16"),
        (Value, "bfloat16", 2, "u16"),
        (Value, "Pair", 8, "u64 f64 bits address"),
        (Buffer, "float4*", 8, "floats bytes null address"),
        (Buffer, "ulong*", 8, "longs bytes null"),
        (Buffer, "uchar*", 8, "floats longs bytes null address"),
        (Untyped, "float*", 8, "u64 bits floats bytes null address"),
        (Untyped, "long*", 8, "u64 bits longs bytes null"),
        (Untyped, "double", 8, "f64 bits"),
        (Untyped, "float", 4, "f32"),
        (Untyped, "LOCAL_ARG(float)", 4, "i32 f32 local"),
        (
            Untyped,
            "",
            8,
            "u64 f64 bits floats longs bytes null address",
        ),
        (ParamKind::GroupMemory { align: 4 }, "float*", 4, "local"),
    ] {
        for has_offsets in [true, false] {
            let kernel = kernel(kind, type_name, Some(size), has_offsets);
            assert_eq!(accepted(&device, &kernel), expected, "{kind:?} {type_name}");
        }
    }
    let of_any_size = kernel(Value, "Pair", None, false);
    assert_eq!(
        accepted(&device, &of_any_size),
        "i32 f32 u64 f64 u16 f16 bits address"
    );
}

#[test]
fn a_backend_and_the_order_both_learn_what_is_only_read() {
    let device = emulator();
    let param = |index: u32| {
        let mut param = Param::new(ParamKind::Buffer);
        (param.size, param.offset, param.is_read_only) = (Some(8), Some(8 * index), index == 2);
        param
    };
    let described = Described(KernelProperties::new((0..4).map(param).collect(), 64));
    let kernel = Signature::new("k", Box::new(described), None).unwrap();
    let plain = device.queue().unwrap().zeros::<f32>(2).unwrap();
    let (shared, grid) = (plain.read_only(), Grid::exact(1));
    let args = Reaching((Null, &shared, &plain, &plain), &[&shared, &plain]);
    let mut block = StackBlock::new();
    let on_stack = block.launch(&kernel, &device, &grid, &args).unwrap();
    let on_heap = CheckedLaunch::of(&kernel, &device, &grid, &ArgList::of(&args)).unwrap();
    assert_eq!(on_stack.read_only, 0b10);
    assert_eq!(on_heap.launch(&kernel).unwrap().read_only, 0b10);
    let uses = uses_of(&kernel, &args);
    let are_read: Vec<_> = uses.iter().map(|(_, mode)| *mode == Mode::Read).collect();
    assert_eq!(are_read, [true, true, false, true, false]);
}
