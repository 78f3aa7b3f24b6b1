//! The flat, global, scratch, buffer and scalar memory encodings.

use super::bits::Bits;
use super::control::REAL_TIME_PERIOD;
use super::memory_names::Meaning;
use super::{Decoding, Instruction, Refusal};
use crate::isa::formats::Encoding;
use crate::isa::memory::CacheBits;
use crate::memory::Memory;
use crate::memory::addressing::{Address, Buffer};
use crate::memory::formats::Formatted;
use crate::memory::forms::Form;
use crate::memory::scalar::ScalarMemory;
use crate::memory::transfer::{Action, Transfer};
use crate::operand::Type;
use crate::scalar::control::Control;
use crate::{Scope, Synchronisation};

const SCOPES: [Scope; 4] = [Scope::Wave, Scope::Group, Scope::Device, Scope::System];

/// The scope of an access, or with no action that of a cache operation.
fn scope(bits: &Bits, flags: [usize; 2], action: Option<Action>) -> Scope {
    let [first, second] = flags.map(|bit| bits.flag(bit));
    let encoded = SCOPES[usize::from(first) + 2 * usize::from(second)];
    match (bits.isa.cache_bits, action) {
        (CacheBits::Sc0Sc1, Some(Action::Atomic { .. })) => SCOPES[2 + usize::from(second)],
        (CacheBits::Scope, Some(Action::Atomic { .. })) => encoded.max(Scope::Group),
        (CacheBits::Sc0Sc1 | CacheBits::Scope, _) => encoded,
        (_, None | Some(Action::Atomic { .. })) => Scope::System,
        _ if !first => Scope::Wave,
        (CacheBits::GlcDlc, Some(Action::Load { .. })) if !second => Scope::Group,
        _ => Scope::System,
    }
}

/// Decodes an instruction that writes back or invalidates a cache. `encoded` is the scope of those
/// that let the kernel choose.
fn cache_operation(bits: &mut Bits, name: &str, encoded: Scope) -> Option<Decoding> {
    let (writes_back, invalidates, scope) = match name {
        "s_dcache_inv" | "s_dcache_inv_vol" | "s_gl1_inv" => (false, true, Scope::Wave),
        "s_dcache_wb" | "s_dcache_wb_vol" => (true, false, Scope::Wave),
        "buffer_gl0_inv" => (false, true, Scope::Group),
        "buffer_wbinvl1" | "buffer_wbinvl1_vol" | "buffer_gl1_inv" | "buffer_invl2" => {
            (false, true, Scope::System)
        }
        "buffer_inv" | "global_inv" => (false, true, encoded),
        "buffer_wbl2" | "global_wb" => (true, false, encoded),
        "global_wbinv" => (true, true, encoded),
        _ => return None,
    };
    let operation = Synchronisation::Cache {
        writes_back,
        invalidates,
        scope,
    };
    Some(bits.emit_control(Control::Synchronise(operation)))
}

/// A transfer whose second operand, if it has one, follows the first.
fn transfer(action: Action, size: u8, data: u16, result: u16, scope: Scope) -> Transfer {
    Transfer {
        action,
        size,
        data: [data, data + u16::from(size / 4)],
        result,
        scope,
    }
}

fn emit_vector(
    bits: &mut Bits,
    address: Address,
    transfer: Transfer,
    form: Option<Form>,
) -> Decoding {
    if matches!(form, Some(Form::ToLds(_))) && (transfer.writes() || transfer.size > 4) {
        return Err(Refusal::with("lds, other than as a load of one dword"));
    }
    let polls = transfer.scope > Scope::Wave && transfer.returns();
    bits.emit(Instruction::Memory(Memory {
        address,
        transfer,
        polls,
        form,
    }))
}

/// The words of a mnemonic after the first, which names its encoding.
fn meaning(name: &str) -> Decoding<Meaning<'_>> {
    Meaning::of(name.split_once('_').unwrap_or_default().1)
}

pub fn flat(bits: &mut Bits, name: &str, encoding: Encoding) -> Decoding {
    let fields = bits.isa.flat;
    if let Some(decoding) = cache_operation(bits, name, scope(bits, fields.cache, None)) {
        return decoding;
    }
    let meaning = meaning(name)?;
    let action = meaning.action(bits, bits.flag(fields.returns))?;
    let (vector, offset) = (bits.byte(fields.address), bits.signed(fields.offset));
    let code = bits.get(fields.base, 7);
    let base = bits.scalar_register(code).filter(|_| code != 0x7f);
    let address = match encoding {
        Encoding::Flat if fields.flat_offset_is_signed => Address::Flat { vector, offset },
        Encoding::Flat => Address::Flat {
            vector,
            offset: bits.field(fields.offset) as i32 & 0xfff,
        },
        Encoding::Scratch => {
            let has_vector = fields
                .scratch_vector
                .map_or(code == fields.no_base, |bit| bits.flag(bit));
            Address::Scratch {
                vector: has_vector.then_some(vector),
                base,
                offset,
            }
        }
        _ if meaning.by_lane => Address::GlobalByLane { base, offset },
        _ => Address::Global {
            vector,
            base,
            offset,
        },
    };
    let form = [
        (
            meaning.to_lds || bits.optional(fields.to_lds),
            Form::ToLds(offset as u32),
        ),
        (meaning.is_transposed, Form::Transposed),
        (meaning.is_block, Form::Block),
    ];
    let form = form
        .into_iter()
        .find_map(|(applies, form)| applies.then_some(form));
    let [data, result] =
        [fields.data, fields.result].map(|start| bits.data_register(start, fields.accumulation));
    let scope = scope(bits, fields.cache, Some(action));
    emit_vector(
        bits,
        address,
        transfer(action, meaning.size, data, result, scope),
        form,
    )
}

pub fn buffer(bits: &mut Bits, name: &str) -> Decoding {
    let fields = bits.isa.buffer;
    if let Some(decoding) = cache_operation(bits, name, scope(bits, fields.cache, None)) {
        return decoding;
    }
    let meaning = meaning(name)?;
    let action = meaning.action(bits, bits.flag(fields.returns))?;
    if bits.optional(fields.status) {
        return Err(Refusal::with("tfe"));
    }
    let (vector, offset) = (bits.byte(fields.address), bits.field(fields.offset));
    let indexed = bits.flag(fields.has_vector_index);
    let address = Address::Buffer(Buffer {
        descriptor: 4 * bits.field(fields.descriptor) as u8,
        rules: bits.isa.descriptor,
        vector_index: indexed.then_some(vector),
        vector_offset: bits
            .flag(fields.has_vector_offset)
            .then_some(vector + u16::from(indexed)),
        scalar_offset: bits.operand(bits.field(fields.scalar_offset), Type::B32)?,
        offset,
    });
    let is_typed = name.starts_with("tbuffer");
    let to_lds = meaning.to_lds || (!is_typed && bits.optional(fields.to_lds));
    let form = match meaning.components {
        Some(_) if to_lds => return Err(Refusal::with("lds")),
        Some(components) => Some(Form::Formatted(Formatted {
            code: is_typed.then_some(bits.field(fields.format) as u8),
            components,
            first_half: meaning.is_d16.then_some(meaning.is_high.into()),
        })),
        None => to_lds.then_some(Form::ToLds(offset)),
    };
    let data = bits.data_register(fields.data, fields.accumulation);
    let scope = scope(bits, fields.cache, Some(action));
    emit_vector(
        bits,
        address,
        transfer(action, meaning.size, data, data, scope),
        form,
    )
}

pub fn scalar(bits: &mut Bits, name: &str) -> Decoding {
    let (fields, data) = (
        bits.isa.scalar_memory,
        bits.scalar_destination(bits.get(6, 7)),
    );
    if let Some(decoding) = cache_operation(bits, name, Scope::Wave) {
        return decoding;
    }
    let clock = |period| Control::Clock {
        destination: data,
        is_wide: true,
        period,
    };
    match name {
        "s_memtime" => return bits.emit_control(clock(1)),
        "s_memrealtime" => return bits.emit_control(clock(REAL_TIME_PERIOD)),
        _ if ["prefetch", "atc_probe", "dcache_discard"]
            .iter()
            .any(|hint| name.contains(hint)) =>
        {
            return Ok(());
        }
        _ => {}
    }
    let through_descriptor = name.starts_with("s_buffer_");
    let meaning = meaning(if through_descriptor {
        &name["s_".len()..]
    } else {
        name
    })?;
    let is_coherent = bits.field(fields.coherent) != 0;
    let action = meaning.action(bits, is_coherent)?;
    let [has_constant, has_register] = fields
        .enables
        .map_or([true; 2], |flags| flags.map(|bit| bits.flag(bit)));
    // With neither, the constant's field names the register.
    let register =
        (has_register || !has_constant).then(|| bits.get(if has_register { 57 } else { 32 }, 7));
    let scope = if is_coherent || matches!(action, Action::Atomic { .. }) {
        Scope::System
    } else {
        Scope::Wave
    };
    bits.emit(Instruction::ScalarMemory(ScalarMemory {
        transfer: transfer(action, meaning.size, data.into(), data.into(), scope),
        base: 2 * bits.get(0, 6) as u8,
        through_descriptor,
        offset_register: register.and_then(|code| bits.scalar_register(code)),
        offset: if has_constant {
            bits.signed(fields.offset)
        } else {
            0
        },
    }))
}
