//! VOPD, which holds two operations that read all their sources before either writes.

use super::bits::Bits;
use super::{Decoding, Refusal, operation};
use crate::lanes::WaveSize;
use crate::operand::{Operand, Type};
use crate::vector::Vector;
use crate::wave::SPARE_VGPR;

pub fn decode(bits: &mut Bits, first: Option<&str>, second: &str) -> Decoding {
    if bits.dialect.wave_size != WaveSize::Wave32 {
        return Err(Refusal::with("waves of 64"));
    }
    let first = first.ok_or_else(|| Refusal::with("an unknown first half"))?;
    // One destination is even and the other odd.
    let x_destination = bits.byte(56);
    let y_destination = (bits.get(49, 7) as u16) << 1 | !x_destination & 1;
    let mut x = half(bits, first, x_destination, 0)?;
    let y = half(bits, second, y_destination, 32)?;

    let reads = |vector: &Vector, register| {
        let mut sources = vector.sources.iter();
        sources.any(|source| source.operand == Operand::Vector(register))
    };
    let steps = match (reads(&y, x_destination), reads(&x, y_destination)) {
        (false, _) => vec![x, y],
        (true, false) => vec![y, x],
        (true, true) => {
            x.destination.register = SPARE_VGPR;
            vec![
                x,
                y,
                operation::copy(bits, x_destination, Operand::Vector(SPARE_VGPR))?,
            ]
        }
    };
    steps
        .into_iter()
        .try_for_each(|step| bits.emit_vector(step))
}

/// The operation whose sources start at bit `start`.
fn half(bits: &mut Bits, name: &str, destination: u16, start: usize) -> Decoding<Vector> {
    let mut vector = operation::find(bits, name.trim_start_matches("v_dual_"), destination)?;
    let second = operation::place_literal(bits, &mut vector);
    operation::set_source(bits, &mut vector.sources[0], bits.get(start, 9))?;
    if vector.sources[second].ty != Type::None {
        vector.sources[second].operand = Operand::Vector(bits.byte(start + 9));
    }
    Ok(vector)
}
