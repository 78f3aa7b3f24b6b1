//! The flat, global, scratch, buffer and scalar memory encodings.

use super::bits::Bits;
use super::instruction::{Decoding, Instruction, named, unknown};
use crate::memory::Memory;
use crate::memory::addressing::{Address, Buffer};
use crate::memory::atomic::{self, Updates};
use crate::memory::scalar::ScalarMemory;
use crate::memory::transfer::{Action, Half, Transfer};
use crate::operand::Type;
use crate::scalar::control::Control;
use crate::wave::{FIRST_AGPR, SPARE_VGPR};

pub const LOAD: Action = Action::Load {
    signed: false,
    half: None,
};
pub const SIGNED_LOAD: Action = Action::Load {
    signed: true,
    half: None,
};
pub const STORE: Action = Action::Store { high: false };
pub const HIGH_STORE: Action = Action::Store { high: true };

const NO_SCALAR_BASE: u32 = 0x7f;

pub fn half_load(bits: &Bits, signed: bool, high: bool) -> Action {
    Action::Load {
        signed,
        half: Some(Half {
            high,
            keeps_other: !bits.is_gfx942(),
        }),
    }
}

/// The first data register. On gfx942, the `acc` bit makes it an accumulation register.
pub fn data_register(bits: &Bits, start: usize, accumulation_bit: usize) -> u16 {
    bits.byte(start) + FIRST_AGPR * u16::from(bits.is_gfx942() && bits.flag(accumulation_bit))
}

/// Looks up an opcode that the flat and buffer encodings share. It gives the two parts of the
/// mnemonic, the action and the size.
fn operation(bits: &Bits, opcode: u32, returns: bool) -> Option<([&'static str; 2], Action, u8)> {
    let (name, action, size) = match opcode {
        16 => ("load_ubyte", LOAD, 1),
        17 => ("load_sbyte", SIGNED_LOAD, 1),
        18 => ("load_ushort", LOAD, 2),
        19 => ("load_sshort", SIGNED_LOAD, 2),
        20 => ("load_dword", LOAD, 4),
        21 => ("load_dwordx2", LOAD, 8),
        22 => ("load_dwordx3", LOAD, 12),
        23 => ("load_dwordx4", LOAD, 16),
        24 => ("store_byte", STORE, 1),
        25 => ("store_byte_d16_hi", HIGH_STORE, 1),
        26 => ("store_short", STORE, 2),
        27 => ("store_short_d16_hi", HIGH_STORE, 2),
        28 => ("store_dword", STORE, 4),
        29 => ("store_dwordx2", STORE, 8),
        30 => ("store_dwordx3", STORE, 12),
        31 => ("store_dwordx4", STORE, 16),
        32 => ("load_ubyte_d16", half_load(bits, false, false), 1),
        33 => ("load_ubyte_d16_hi", half_load(bits, false, true), 1),
        34 => ("load_sbyte_d16", half_load(bits, true, false), 1),
        35 => ("load_sbyte_d16_hi", half_load(bits, true, true), 1),
        36 => ("load_short_d16", half_load(bits, false, false), 2),
        37 => ("load_short_d16_hi", half_load(bits, false, true), 2),
        77..=82 if bits.is_gfx942() => {
            let (name, updates, wide) = FLOAT_ATOMICS[opcode as usize - 77];
            (
                name,
                atomic_action(updates, wide, returns),
                if wide { 8 } else { 4 },
            )
        }
        64..128 => return integer_atomic(opcode, returns),
        _ => return None,
    };
    Some(([name, ""], action, size))
}

const FLOAT_ATOMICS: [(&str, Updates, bool); 6] = [
    ("atomic_add_f32", atomic::FLOAT_ADD, false),
    ("atomic_pk_add_f16", atomic::PACKED_F16_ADD, false),
    ("atomic_add_f64", atomic::FLOAT_ADD, true),
    ("atomic_min_f64", atomic::FLOAT_MIN, true),
    ("atomic_max_f64", atomic::FLOAT_MAX, true),
    ("atomic_pk_add_bf16", atomic::PACKED_BF16_ADD, false),
];

const INTEGER_ATOMICS: [(&str, Updates); 13] = [
    ("atomic_swap", atomic::SWAP),
    ("atomic_cmpswap", atomic::COMPARE_SWAP),
    ("atomic_add", atomic::ADD),
    ("atomic_sub", atomic::SUBTRACT),
    ("atomic_smin", atomic::SIGNED_MIN),
    ("atomic_umin", atomic::UNSIGNED_MIN),
    ("atomic_smax", atomic::SIGNED_MAX),
    ("atomic_umax", atomic::UNSIGNED_MAX),
    ("atomic_and", atomic::AND),
    ("atomic_or", atomic::OR),
    ("atomic_xor", atomic::XOR),
    ("atomic_inc", atomic::INCREMENT),
    ("atomic_dec", atomic::DECREMENT),
];

pub fn atomic_action(updates: Updates, wide: bool, returns: bool) -> Action {
    Action::Atomic {
        update: updates[usize::from(wide)],
        returns,
        crosses_pcie: false,
    }
}

fn integer_atomic(opcode: u32, returns: bool) -> Option<([&'static str; 2], Action, u8)> {
    let &(name, updates) = INTEGER_ATOMICS.get(opcode as usize % 32)?;
    let wide = opcode & 32 != 0;
    Some((
        [name, if wide { "_x2" } else { "" }],
        Action::Atomic {
            update: updates[usize::from(wide)],
            returns,
            crosses_pcie: matches!(name, "atomic_swap" | "atomic_cmpswap" | "atomic_add"),
        },
        if wide { 8 } else { 4 },
    ))
}

/// A transfer whose second operand, if it has one, follows the first.
fn transfer(action: Action, size: u8, data: u16, result: u16) -> Transfer {
    Transfer {
        action,
        size,
        data: [data, data + u16::from(size / 4)],
        result,
    }
}

/// `scope` says whether the cache bits ask for more than the compute unit's view of memory.
fn vector_memory(
    address: Address,
    mut transfer: Transfer,
    scope: bool,
    to_lds: Option<u32>,
) -> Result<Instruction, String> {
    if to_lds.is_some() {
        if transfer.writes() || transfer.size > 4 {
            return Err("that sends more than a loaded dword to LDS".into());
        }
        transfer.result = SPARE_VGPR;
    }
    Ok(Instruction::Memory(Memory {
        address,
        transfer,
        coherent: scope && transfer.returns(),
        to_lds,
    }))
}

pub fn flat(bits: &mut Bits) -> Decoding {
    let opcode = bits.get(18, 7);
    let (vector, offset) = (bits.byte(32), bits.signed(0, 13));
    let base = Some(bits.get(48, 7))
        .filter(|base| *base != NO_SCALAR_BASE)
        .map(|base| base as u8);
    let (prefix, address) = match bits.get(14, 2) {
        0 => (
            "flat_",
            Address::Flat {
                vector,
                offset: offset & 0xfff,
            },
        ),
        1 => {
            let has_vector = if bits.is_gfx942() {
                bits.flag(13)
            } else {
                base.is_none()
            };
            (
                "scratch_",
                Address::Scratch {
                    vector: has_vector.then_some(vector),
                    base,
                    offset,
                },
            )
        }
        2 => (
            "global_",
            Address::Global {
                vector,
                base,
                offset,
            },
        ),
        _ => return Err(unknown("FLAT (reserved segment)", opcode)),
    };
    // gfx942 has separate opcodes for loads into LDS. gfx900 sets a bit in an ordinary load
    // instead.
    let lds_opcode = bits.is_gfx942() && (38..=42).contains(&opcode);
    let to_lds = (lds_opcode || (!bits.is_gfx942() && bits.flag(13))).then_some(offset as u32);
    let ([name, suffix], action, size) = operation(
        bits,
        if lds_opcode { opcode - 22 } else { opcode },
        bits.flag(16),
    )
    .ok_or_else(|| unknown("FLAT", opcode))?;
    let name = if lds_opcode {
        [prefix, "load_lds", &name["load".len()..], ""]
    } else {
        [prefix, name, suffix, ""]
    };
    let transfer = transfer(
        action,
        size,
        data_register(bits, 40, 55),
        data_register(bits, 56, 55),
    );
    Ok((
        vector_memory(address, transfer, bits.flag(16) || bits.flag(25), to_lds)?,
        name,
    ))
}

pub fn buffer(bits: &mut Bits) -> Decoding {
    let opcode = bits.get(18, 7);
    let fence = |name| Ok((Instruction::Control(Control::Fence), named(name)));
    match opcode {
        0..16 | 38 | 39 => return Err(unknown("MUBUF (formatted access)", opcode)),
        40 if bits.is_gfx942() => return fence("buffer_wbl2"),
        41 if bits.is_gfx942() => return fence("buffer_inv"),
        62 => return fence("buffer_wbinvl1"),
        63 => return fence("buffer_wbinvl1_vol"),
        _ => {}
    }
    let ([name, suffix], action, size) =
        operation(bits, opcode, bits.flag(14)).ok_or_else(|| unknown("MUBUF", opcode))?;
    if !bits.is_gfx942() && bits.flag(55) {
        return Err(format!("buffer_{name} with tfe"));
    }
    let (vector, indexed, offset) = (bits.byte(32), bits.flag(13), bits.get(0, 12));
    let address = Address::Buffer(Buffer {
        descriptor: 4 * bits.get(48, 5) as u8,
        vector_index: indexed.then_some(vector),
        vector_offset: bits.flag(12).then_some(vector + u16::from(indexed)),
        scalar_offset: bits.operand(bits.get(56, 8), Type::B32)?,
        offset,
    });
    let data = data_register(bits, 40, 55);
    let (scope, to_lds) = (
        bits.flag(14) || bits.flag(15),
        bits.flag(16).then_some(offset),
    );
    Ok((
        vector_memory(address, transfer(action, size, data, data), scope, to_lds)?,
        ["buffer_", name, suffix, ""],
    ))
}

pub fn scalar(bits: &mut Bits) -> Decoding {
    const WIDTHS: [&str; 5] = ["", "x2", "x4", "x8", "x16"];
    let (opcode, data) = (bits.get(18, 8), bits.get(6, 7) as u8);
    let control = |name, control| Ok((Instruction::Control(control), named(name)));
    let plain = |name, action| {
        (
            [name, WIDTHS[opcode as usize % 8]],
            action,
            4 << (opcode % 8),
        )
    };
    let ([name, suffix], action, size) = match opcode {
        0..=4 | 8..=12 => plain("load_dword", LOAD),
        16..=18 | 24..=26 => plain("store_dword", STORE),
        32 => return control("s_dcache_inv", Control::Fence),
        33 => return control("s_dcache_wb", Control::Fence),
        34 => return control("s_dcache_inv_vol", Control::Fence),
        35 => return control("s_dcache_wb_vol", Control::Fence),
        36 => {
            return control(
                "s_memtime",
                Control::Clock {
                    destination: data,
                    nanoseconds: 1,
                },
            );
        }
        37 => {
            return control(
                "s_memrealtime",
                Control::Clock {
                    destination: data,
                    nanoseconds: 10,
                },
            );
        }
        64..192 => integer_atomic(opcode, bits.flag(16)).ok_or_else(|| unknown("SMEM", opcode))?,
        _ => return Err(unknown("SMEM", opcode)),
    };
    let through_descriptor = matches!(opcode, 8..16 | 24..32 | 64..128);
    let (has_constant, has_register) = (bits.flag(17), bits.flag(14));
    let instruction = ScalarMemory {
        transfer: transfer(action, size, data.into(), data.into()),
        base: 2 * bits.get(0, 6) as u8,
        through_descriptor,
        coherent: bits.flag(16),
        offset_register: (has_register || !has_constant)
            .then(|| bits.get(if has_register { 57 } else { 32 }, 7) as u8),
        offset: if has_constant { bits.signed(32, 21) } else { 0 },
    };
    Ok((
        Instruction::ScalarMemory(instruction),
        [
            if through_descriptor {
                "s_buffer_"
            } else {
                "s_"
            },
            name,
            suffix,
            "",
        ],
    ))
}
