//! The scalar ALU's encodings.

use super::bits::Bits;
use super::instruction::{Decoding, Instruction, named, unknown};
use crate::operand::{Operand, Type};
use crate::scalar::Scalar;
use crate::scalar::control::{Control, RegisterField};
use crate::scalar::table::{self, Form, SOP1, SOP2, SOPC, SOPK, SOPP};
use crate::wave::State;

const INTERRUPT_MESSAGE: u16 = 1;

pub fn alu(bits: &mut Bits) -> Decoding {
    let (encoding, base, opcode) = match bits.get(23, 7) {
        0x7f => ("SOPP", SOPP, bits.get(16, 7)),
        0x7e => ("SOPC", SOPC, bits.get(16, 7)),
        0x7d => ("SOP1", SOP1, bits.get(8, 8)),
        0x60.. => ("SOPK", SOPK, bits.get(23, 5)),
        opcode => ("SOP2", SOP2, opcode),
    };
    if let Some((name, control)) = control(bits, base, opcode) {
        return Ok((Instruction::Control(control), named(name)));
    }
    let op = table::find(base + opcode as u16).ok_or_else(|| unknown(encoding, opcode))?;
    let destination = bits.get(16, 7) as u8;
    let mut sources = [Operand::Constant(0); 2];
    for (index, &ty) in op.arguments.iter().enumerate() {
        let field = bits.get(8 * index, 8);
        sources[index] = match (op.form, base, index) {
            (Form::Branch, ..) => Operand::Constant(
                bits.pc
                    .wrapping_add_signed(4 + 4 * i64::from(bits.signed(0, 16))),
            ),
            (Form::IndexedSource, ..) | (Form::RawSecond, _, 1) => Operand::Constant(field.into()),
            (Form::IndexedDestination, _, 1) => Operand::Constant(destination.into()),
            (_, SOPK | SOPP, 0) => Operand::Constant(bits.get(0, 16).into()),
            (_, SOPK | SOP1, 1) => Operand::Scalar(destination),
            _ => bits.operand_or_literal(field, ty)?,
        };
    }
    Ok((
        Instruction::Scalar(Scalar {
            op,
            sources,
            destination,
        }),
        named(op.name),
    ))
}

fn control(bits: &mut Bits, base: u16, opcode: u32) -> Option<(&'static str, Control)> {
    let (constant, register) = (bits.get(0, 16) as u16, bits.get(16, 7) as u8);
    let field = RegisterField(constant);
    Some(match (base, opcode) {
        (SOPP, 0) => ("s_nop", Control::Hint),
        (SOPP, 1) => ("s_endpgm", Control::Enter(State::Finished)),
        (SOPP, 3) => ("s_wakeup", Control::Hint),
        (SOPP, 10) => ("s_barrier", Control::Enter(State::AtBarrier)),
        (SOPP, 12) => ("s_waitcnt", Control::Wait),
        (SOPP, 14) => ("s_sleep", Control::Enter(State::Sleeping)),
        (SOPP, 15) => ("s_setprio", Control::Hint),
        (SOPP, 16) if constant & 0xf == INTERRUPT_MESSAGE => ("s_sendmsg", Control::Interrupt),
        (SOPP, 18) => ("s_trap", Control::Trap(constant as u8)),
        (SOPP, 20) => ("s_incperflevel", Control::Hint),
        (SOPP, 21) => ("s_decperflevel", Control::Hint),
        (SOPP, 22) => ("s_ttracedata", Control::Hint),
        (SOPK, 17) => (
            "s_getreg_b32",
            Control::GetRegister {
                destination: register,
                field,
            },
        ),
        (SOPK, 18) => (
            "s_setreg_b32",
            Control::SetRegister {
                source: Operand::Scalar(register),
                field,
            },
        ),
        (SOPK, 20) => (
            "s_setreg_imm32_b32",
            Control::SetRegister {
                source: bits.literal(Type::B32),
                field,
            },
        ),
        _ => return None,
    })
}
