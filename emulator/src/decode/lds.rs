//! The DS encoding.

use super::bits::Bits;
use super::instruction::{Decoding, Instruction, Name, named, unknown};
use super::memory::{
    HIGH_STORE, LOAD, SIGNED_LOAD, STORE, atomic_action, data_register, half_load,
};
use crate::memory::Memory;
use crate::memory::addressing::Address;
use crate::memory::atomic;
use crate::memory::transfer::{Action, Transfer};
use crate::scalar::control::Control;
use crate::vector::cross_lane::CrossLane;

enum Layout {
    One,
    /// Two accesses, whose offsets count this many elements.
    Two(u32),
    ByLane,
}

pub fn decode(bits: &mut Bits) -> Decoding {
    let opcode = bits.get(17, 8);
    if bits.flag(16) {
        return Err(unknown("DS (global data share)", opcode));
    }
    let (vector, offset) = (bits.byte(32), bits.get(0, 16));
    let [first, second, result] = [40, 48, 56].map(|start| data_register(bits, start, 25));
    let cross_lane = |name, op| Ok((Instruction::CrossLane(op), named(name)));
    let permute = |fetches| CrossLane::Permute {
        destination: result,
        source: first,
        address: vector,
        offset: offset as u16,
        fetches,
    };
    match opcode {
        20 => return Ok((Instruction::Control(Control::Hint), named("ds_nop"))),
        61 => {
            return cross_lane(
                "ds_swizzle_b32",
                CrossLane::Swizzle {
                    destination: result,
                    source: vector,
                    pattern: offset as u16,
                },
            );
        }
        62 => return cross_lane("ds_permute_b32", permute(false)),
        63 => return cross_lane("ds_bpermute_b32", permute(true)),
        _ => {}
    }
    let (name, action, size, layout) = plain(bits, opcode)
        .or_else(|| atomic(bits, opcode))
        .ok_or_else(|| unknown("DS", opcode))?;
    let address = match layout {
        Layout::One => Address::Lds { vector, offset },
        Layout::Two(elements) => Address::LdsPair {
            vector,
            offsets: [0, 8].map(|start| bits.get(start, 8) * elements * u32::from(size)),
        },
        Layout::ByLane => Address::LdsByLane { offset },
    };
    let transfer = Transfer {
        action,
        size,
        data: [first, second],
        result,
    };
    Ok((
        Instruction::Memory(Memory {
            address,
            transfer,
            coherent: false,
            to_lds: None,
        }),
        name,
    ))
}

fn plain(bits: &Bits, opcode: u32) -> Option<(Name, Action, u8, Layout)> {
    use Layout::{ByLane, One, Two};
    let exchange = |wide| atomic_action(atomic::SWAP, wide, true);
    let (name, action, size, layout) = match opcode {
        13 => ("write_b32", STORE, 4, One),
        14 => ("write2_b32", STORE, 4, Two(1)),
        15 => ("write2st64_b32", STORE, 4, Two(64)),
        29 => ("write_addtid_b32", STORE, 4, ByLane),
        30 => ("write_b8", STORE, 1, One),
        31 => ("write_b16", STORE, 2, One),
        45 => ("wrxchg_rtn_b32", exchange(false), 4, One),
        46 => ("wrxchg2_rtn_b32", exchange(false), 4, Two(1)),
        47 => ("wrxchg2st64_rtn_b32", exchange(false), 4, Two(64)),
        52 => (
            "wrap_rtn_b32",
            atomic_action(atomic::WRAP, false, true),
            4,
            One,
        ),
        54 => ("read_b32", LOAD, 4, One),
        55 => ("read2_b32", LOAD, 4, Two(1)),
        56 => ("read2st64_b32", LOAD, 4, Two(64)),
        57 => ("read_i8", SIGNED_LOAD, 1, One),
        58 => ("read_u8", LOAD, 1, One),
        59 => ("read_i16", SIGNED_LOAD, 2, One),
        60 => ("read_u16", LOAD, 2, One),
        77 => ("write_b64", STORE, 8, One),
        78 => ("write2_b64", STORE, 8, Two(1)),
        79 => ("write2st64_b64", STORE, 8, Two(64)),
        84 => ("write_b8_d16_hi", HIGH_STORE, 1, One),
        85 => ("write_b16_d16_hi", HIGH_STORE, 2, One),
        86 => ("read_u8_d16", half_load(bits, false, false), 1, One),
        87 => ("read_u8_d16_hi", half_load(bits, false, true), 1, One),
        88 => ("read_i8_d16", half_load(bits, true, false), 1, One),
        89 => ("read_i8_d16_hi", half_load(bits, true, true), 1, One),
        90 => ("read_u16_d16", half_load(bits, false, false), 2, One),
        91 => ("read_u16_d16_hi", half_load(bits, false, true), 2, One),
        109 => ("wrxchg_rtn_b64", exchange(true), 8, One),
        110 => ("wrxchg2_rtn_b64", exchange(true), 8, Two(1)),
        111 => ("wrxchg2st64_rtn_b64", exchange(true), 8, Two(64)),
        118 => ("read_b64", LOAD, 8, One),
        119 => ("read2_b64", LOAD, 8, Two(1)),
        120 => ("read2st64_b64", LOAD, 8, Two(64)),
        182 => ("read_addtid_b32", LOAD, 4, ByLane),
        222 => ("write_b96", STORE, 12, One),
        223 => ("write_b128", STORE, 16, One),
        254 => ("read_b96", LOAD, 12, One),
        255 => ("read_b128", LOAD, 16, One),
        _ => return None,
    };
    Some((["ds_", name, "", ""], action, size, layout))
}

/// Bit 5 of an atomic's opcode asks for the old value, and bit 6 for 64 bits.
fn atomic(bits: &Bits, opcode: u32) -> Option<(Name, Action, u8, Layout)> {
    const UNSIGNED: [&str; 2] = ["_u32", "_u64"];
    const SIGNED: [&str; 2] = ["_i32", "_i64"];
    const BITS: [&str; 2] = ["_b32", "_b64"];
    const FLOAT: [&str; 2] = ["_f32", "_f64"];
    let (returns, wide) = (opcode & 32 != 0, opcode & 64 != 0);
    let (name, suffixes, updates) = match (opcode, opcode % 32) {
        (21 | 53, _) => ("add", FLOAT, atomic::FLOAT_ADD),
        (92 | 124, _) if bits.is_gfx942() => ("add", FLOAT, atomic::FLOAT_ADD),
        (23 | 183, _) if bits.is_gfx942() => ("pk_add", ["_f16"; 2], atomic::PACKED_F16_ADD),
        (24 | 184, _) if bits.is_gfx942() => ("pk_add", ["_bf16"; 2], atomic::PACKED_BF16_ADD),
        (128.., _) => return None,
        (_, 0) => ("add", UNSIGNED, atomic::ADD),
        (_, 1) => ("sub", UNSIGNED, atomic::SUBTRACT),
        (_, 2) => ("rsub", UNSIGNED, atomic::SUBTRACT_FROM),
        (_, 3) => ("inc", UNSIGNED, atomic::INCREMENT),
        (_, 4) => ("dec", UNSIGNED, atomic::DECREMENT),
        (_, 5) => ("min", SIGNED, atomic::SIGNED_MIN),
        (_, 6) => ("max", SIGNED, atomic::SIGNED_MAX),
        (_, 7) => ("min", UNSIGNED, atomic::UNSIGNED_MIN),
        (_, 8) => ("max", UNSIGNED, atomic::UNSIGNED_MAX),
        (_, 9) => ("and", BITS, atomic::AND),
        (_, 10) => ("or", BITS, atomic::OR),
        (_, 11) => ("xor", BITS, atomic::XOR),
        (_, 12) => ("mskor", BITS, atomic::MASK_OR),
        (_, 16) => ("cmpst", BITS, atomic::COMPARE_STORE),
        (_, 17) => ("cmpst", FLOAT, atomic::FLOAT_COMPARE_STORE),
        (_, 18) => ("min", FLOAT, atomic::FLOAT_MIN),
        (_, 19) => ("max", FLOAT, atomic::FLOAT_MAX),
        _ => return None,
    };
    let name = [
        "ds_",
        name,
        if returns { "_rtn" } else { "" },
        suffixes[usize::from(wide)],
    ];
    Some((
        name,
        atomic_action(updates, wide, returns),
        if wide { 8 } else { 4 },
        Layout::One,
    ))
}
