//! The DS encoding.

use super::bits::Bits;
use super::memory_names::Meaning;
use super::{Decoding, Instruction, Refusal};
use crate::Scope;
use crate::memory::Memory;
use crate::memory::addressing::Address;
use crate::memory::forms::Form;
use crate::memory::transfer::{Action, Transfer};
use crate::vector::cross_lane::{CrossLane, Inactive, Partner};

pub fn decode(bits: &mut Bits, name: &str) -> Decoding {
    let fields = bits.isa.lds;
    let (vector, offset) = (bits.byte(32), bits.get(0, 16));
    let [first, second, result] =
        [40, 48, 56].map(|start| bits.data_register(start, fields.accumulation));
    let (words, form) = match name {
        "ds_nop" => return Ok(()),
        "ds_swizzle_b32" | "ds_permute_b32" | "ds_bpermute_b32" | "ds_bpermute_fi_b32" => {
            return permute(bits, name, result, first);
        }
        "ds_append" => ("add_rtn_addtid", Some(Form::Count)),
        "ds_consume" => ("sub_rtn_addtid", Some(Form::Count)),
        _ => (name.trim_start_matches("ds_"), None),
    };
    let meaning = Meaning::of(words)?;
    let action = meaning.action(bits, meaning.returns)?;
    if bits.optional(fields.global_data_share) {
        return Err(Refusal::with("the global data share"));
    }
    let transfer = Transfer {
        action,
        size: meaning.size,
        data: [first, second],
        result,
        scope: if matches!(action, Action::Atomic { .. }) {
            Scope::Group
        } else {
            Scope::Wave
        },
    };
    let mut emit = |address, transfer| {
        bits.emit(Instruction::Memory(Memory {
            address,
            transfer,
            polls: false,
            form,
        }))
    };
    let Some(elements) = meaning.pair_stride else {
        let address = if meaning.by_lane {
            Address::LdsByLane { offset }
        } else {
            Address::Lds { vector, offset }
        };
        return emit(address, transfer);
    };
    let mut pair = [
        (offset & 0xff, transfer),
        (offset >> 8, transfer.second_of_pair()),
    ];
    // The access whose result replaces the address must come last.
    if transfer.returns() && (result..result + transfer.dwords()).contains(&vector) {
        pair.reverse();
    }
    pair.into_iter().try_for_each(|(index, transfer)| {
        let offset = index * elements * u32::from(transfer.size);
        emit(Address::Lds { vector, offset }, transfer)
    })
}

fn permute(bits: &mut Bits, name: &str, destination: u16, source: u16) -> Decoding {
    let (register, offset) = (bits.byte(32), bits.get(0, 16) as u16);
    let in_halves = bits.dialect.processor.facts().family.permutes_half_waves;
    let span = if in_halves {
        32
    } else {
        bits.dialect.wave_size.lanes() as u8
    };
    let partner = Partner::Address {
        register,
        offset,
        span,
    };
    let gather = |source, partner, inactive| CrossLane::Gather {
        destination,
        source,
        partner,
        inactive,
    };
    bits.emit(Instruction::CrossLane(match name {
        "ds_swizzle_b32" => gather(register, Partner::Swizzle(offset), Inactive::Zero),
        "ds_bpermute_b32" => gather(source, partner, Inactive::Zero),
        "ds_bpermute_fi_b32" => gather(source, partner, Inactive::ItsValue),
        _ => CrossLane::Scatter {
            destination,
            source,
            partner,
        },
    }))
}
