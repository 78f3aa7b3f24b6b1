//! Turns machine code into [`Instruction`]s.

mod bits;
mod instruction;
mod lds;
mod memory;
mod packed;
mod scalar;
mod vector;

use self::bits::Bits;
pub use self::instruction::Instruction;
use self::instruction::{Name, unknown};
use crate::Processor;

pub struct Decoded {
    pub instruction: Instruction,
    /// The parts of its mnemonic.
    pub name: Name,
    /// Its length in bytes.
    pub size: u8,
}

/// Decodes the instruction at the start of `words`, whose address is `pc`.
pub fn decode(words: [u32; 2], pc: u64, processor: Processor) -> Result<Decoded, String> {
    let mut bits = Bits {
        words,
        pc,
        processor,
        long: false,
    };
    let mut decoding = match words[0] >> 26 {
        ..0x20 if packed::is_accumulating(&bits) => packed::accumulating(&mut bits),
        ..0x20 => vector::short(&mut bits),
        0x20..0x30 => scalar::alu(&mut bits),
        encoding => {
            bits.long = true;
            match encoding {
                0x30 => memory::scalar(&mut bits),
                0x34 if bits.get(23, 3) == 7 => packed::decode(&mut bits),
                0x34 => vector::long(&mut bits),
                0x36 => lds::decode(&mut bits),
                0x37 => memory::flat(&mut bits),
                0x38 => memory::buffer(&mut bits),
                0x3a => Err(unknown("MTBUF (typed buffer)", bits.get(15, 4))),
                0x3c => Err(unknown("MIMG (image)", bits.get(18, 7))),
                _ => Err(format!("of encoding {encoding:#x}")),
            }
        }
    };
    if let Ok((Instruction::Vector(vector), _)) = &mut decoding {
        vector.classify();
    }
    match decoding {
        Ok((instruction, name)) => Ok(Decoded {
            instruction,
            name,
            size: if bits.long { 8 } else { 4 },
        }),
        Err(what) if bits.long => Err(format!(
            "{what} [{:08x} {:08x}] on {}",
            words[0],
            words[1],
            processor.name()
        )),
        Err(what) => Err(format!("{what} [{:08x}] on {}", words[0], processor.name())),
    }
}
