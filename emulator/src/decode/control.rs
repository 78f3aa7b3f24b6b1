//! The scalar instructions that compute nothing: waits, barriers, messages and hardware registers.

use super::bits::Bits;
use super::{Decoding, Instruction, Refusal};
use crate::isa::Field;
use crate::operand::{Operand, Type};
use crate::scalar::control::Control;
use crate::scalar::hardware::{HardwareRegister, RegisterField};
use crate::scalar::{Scalar, table};
use crate::wave::State;
use crate::{Counter, Synchronisation, Wait};

/// These only affect timing, tracing or graphics, none of which is emulated.
const HINTS: &[&str] = &[
    "s_nop",
    "s_delay_alu",
    "s_clause",
    "s_wait_alu",
    "s_waitcnt_depctr",
    "s_waitcnt_expcnt",
    "s_wait_expcnt",
    "s_wait_samplecnt",
    "s_wait_bvhcnt",
    "s_wait_event",
    "s_wakeup",
    "s_setprio",
    "s_incperflevel",
    "s_decperflevel",
    "s_ttracedata",
    "s_ttracedata_imm",
    "s_inst_prefetch",
    "s_set_inst_prefetch_distance",
    "s_icache_inv",
    "s_version",
];

const INTERRUPT_MESSAGE: u32 = 1;
const DOORBELL_MESSAGE: u32 = 0x80;
const REAL_TIME_MESSAGE: u32 = 0x83;
/// The nanoseconds in one tick of the real-time clock.
pub const REAL_TIME_PERIOD: u8 = 10;

pub fn decode(bits: &mut Bits, name: &str) -> Decoding {
    if HINTS.contains(&name) {
        return Ok(());
    }
    if let Some(wait) = wait(bits, name) {
        return bits.emit_control(Control::Synchronise(Synchronisation::Wait(wait)));
    }
    let (register, constant) = (bits.get(16, 7), bits.get(0, 16));
    let destination = bits.scalar_destination(register);
    let barrier =
        |signals, waits| Control::Synchronise(Synchronisation::Barrier { signals, waits });
    let control = match name {
        "s_endpgm" => Control::Enter(State::Finished),
        "s_sleep" | "s_sleep_var" => Control::Enter(State::Sleeping),
        "s_trap" => Control::Trap(constant as u8),
        "s_barrier" => barrier(true, true),
        "s_barrier_signal" | "s_barrier_signal_isfirst" => {
            if bits.source(bits.get(0, 8), Type::B32)? != Operand::Constant(u64::MAX) {
                return Err(other_barrier());
            }
            if name.ends_with("isfirst") {
                bits.emit_control(Control::IsFirstAtBarrier)?;
            }
            barrier(true, false)
        }
        "s_barrier_wait" if constant == 0xffff => barrier(false, true),
        "s_barrier_wait" => return Err(other_barrier()),
        "s_sendmsg" => match bits.field(bits.isa.message) {
            INTERRUPT_MESSAGE => Control::Interrupt,
            message if Some(message) == bits.isa.release_message => return Ok(()),
            message => return Err(Refusal::with(format_args!("message {message}"))),
        },
        "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => return query(bits, name, destination),
        "s_getreg_b32" => Control::GetRegister {
            destination,
            field: register_field(bits)?,
        },
        "s_setreg_b32" => Control::SetRegister {
            source: bits.operand(register, Type::B32)?,
            field: register_field(bits)?,
        },
        "s_setreg_imm32_b32" => Control::SetRegister {
            source: bits.literal(Type::B32),
            field: register_field(bits)?,
        },
        _ => return Err(Refusal::default()),
    };
    bits.emit_control(control)
}

fn other_barrier() -> Refusal {
    Refusal::with("a barrier other than the group's")
}

fn wait(bits: &Bits, name: &str) -> Option<Wait> {
    let none = Wait::default();
    let one = |counter| none.with(counter, bits.get(0, 6));
    let with_lds = |counter| one(Counter::Lds).with(counter, bits.get(8, 6));
    // A register's value would be added to the count, so the instruction then promises nothing.
    let unless_register = |counter| {
        bits.scalar_register(bits.get(16, 7))
            .map_or(one(counter), |_| none)
    };
    let joined = |fields: &[Field]| {
        let from_high = fields.iter().rev();
        from_high.fold(0, |count, field| count << field.count | bits.field(*field))
    };
    Some(match name {
        "s_waitcnt" if !bits.isa.waitcnt.is_empty() => {
            let counts = bits.isa.waitcnt.iter();
            counts.fold(none, |wait, (counter, fields)| {
                wait.with(*counter, joined(fields))
            })
        }
        "s_waitcnt" | "s_wait_idle" => Wait::FOR_ALL,
        "s_waitcnt_vmcnt" => unless_register(Counter::Load),
        "s_waitcnt_vscnt" => unless_register(Counter::Store),
        "s_waitcnt_lgkmcnt" => unless_register(Counter::Lds),
        "s_wait_loadcnt" => one(Counter::Load),
        "s_wait_storecnt" => one(Counter::Store),
        "s_wait_dscnt" => one(Counter::Lds),
        "s_wait_kmcnt" => one(Counter::Scalar),
        "s_wait_loadcnt_dscnt" => with_lds(Counter::Load),
        "s_wait_storecnt_dscnt" => with_lds(Counter::Store),
        _ => return None,
    })
}

/// `s_sendmsg_rtn_*`.
fn query(bits: &mut Bits, name: &str, destination: u8) -> Decoding {
    let is_wide = name.ends_with("b64");
    match bits.get(0, 8) {
        REAL_TIME_MESSAGE => bits.emit_control(Control::Clock {
            destination,
            is_wide,
            period: REAL_TIME_PERIOD,
        }),
        DOORBELL_MESSAGE => bits.emit(Instruction::Scalar(Scalar {
            op: table::find(if is_wide { "s_mov_b64" } else { "s_mov_b32" })
                .ok_or(Refusal::default())?,
            sources: [Operand::Constant(0); 2],
            destination,
        })),
        message => Err(Refusal::with(format_args!("message {message}"))),
    }
}

fn register_field(bits: &Bits) -> Decoding<RegisterField> {
    let (id, shift, last) = (bits.get(0, 6), bits.get(6, 5), bits.get(11, 5));
    let mut registers = bits.isa.hardware_registers.iter();
    let &(_, register) = registers
        .find(|(known, _)| *known == id)
        .ok_or_else(|| Refusal::with(format_args!("hardware register {id}")))?;
    let present = match register {
        HardwareRegister::FloatMode => bits.isa.mode_bits,
        _ => u32::MAX,
    };
    Ok(RegisterField {
        register,
        shift: shift as u8,
        mask: u32::MAX >> (31 - last) << shift & present,
    })
}
