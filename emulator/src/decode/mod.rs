//! Turns machine code into [`Instruction`]s, for every processor.
//!
//! The instruction set's data gives the format and the mnemonic. The format's decoder then looks up
//! the meaning by that name, and reads the operands that it asks for.

mod bits;
mod control;
mod dual;
mod instruction;
mod lanes;
mod lds;
mod matrix;
mod memory;
mod memory_names;
mod operation;
mod packed;
mod scalar;
mod vector;

use self::bits::Bits;
pub use self::instruction::{Instruction, Matrix};
use crate::code::Dialect;
use crate::isa::formats::Encoding;

/// The most words in an instruction.
pub const LONGEST_INSTRUCTION: usize = 3;

pub struct Decoded {
    /// What it does, in order.
    pub steps: Vec<Instruction>,
    pub name: &'static str,
    /// The first half of a dual instruction. `name` is then the second.
    pub first_name: Option<&'static str>,
    /// Its length in bytes.
    pub size: usize,
}

/// Why an instruction is not supported: words to follow its mnemonic, or none if it is missing
/// altogether.
#[derive(Default)]
struct Refusal(Option<String>);

impl Refusal {
    fn with(what: impl std::fmt::Display) -> Self {
        Self(Some(format!(" with {what}")))
    }
}

type Decoding<T = ()> = Result<T, Refusal>;

/// Decodes the instruction at the start of `words`, whose address is `pc`. The error describes an
/// instruction that is not supported.
pub fn decode(
    words: [u32; LONGEST_INSTRUCTION],
    pc: u64,
    dialect: Dialect,
) -> Result<Decoded, String> {
    let describe = |what: &str, length: usize| {
        let words: Vec<_> = words[..length]
            .iter()
            .map(|word| format!("{word:08x}"))
            .collect();
        format!(
            "{what} [{}] on {}",
            words.join(" "),
            dialect.processor.name()
        )
    };
    let isa = dialect.processor.isa;
    let format = isa
        .format(words[0])
        .ok_or_else(|| describe("of no known format", 1))?;
    let mut bits = Bits::new(words, format.words, pc, dialect);
    let opcode = bits.field(format.opcode)
        | u32::from(bits.optional(format.opcode_extension)) << format.opcode.count;
    let encoding = format.encoding;
    let name = isa
        .mnemonic(format, opcode)
        .ok_or_else(|| describe(&format!("{encoding:?} opcode {opcode:#x}"), format.words))?;
    let mut first_name = None;
    let decoding = match encoding {
        Encoding::Sop2 | Encoding::Sopk | Encoding::Sop1 | Encoding::Sopc | Encoding::Sopp => {
            scalar::decode(&mut bits, name, encoding)
        }
        Encoding::Vop2 | Encoding::Vop1 | Encoding::Vopc => {
            vector::short(&mut bits, name, encoding)
        }
        Encoding::Vop3 => vector::long(&mut bits, name),
        Encoding::Vop3p => packed::decode(&mut bits, name),
        Encoding::Vopd => {
            first_name = isa.mnemonic(format, bits.get(22, 4));
            dual::decode(&mut bits, first_name, name)
        }
        Encoding::Smem => memory::scalar(&mut bits, name),
        Encoding::Ds => lds::decode(&mut bits, name),
        Encoding::Flat | Encoding::Scratch | Encoding::Global => {
            memory::flat(&mut bits, name, encoding)
        }
        Encoding::Buffer => memory::buffer(&mut bits, name),
        Encoding::Graphics => Err(Refusal::default()),
    };
    match decoding {
        Ok(()) => Ok(Decoded {
            size: 4 * bits.length,
            steps: bits.steps,
            name,
            first_name,
        }),
        Err(Refusal(detail)) => Err(describe(
            &(name.to_owned() + &detail.unwrap_or_default()),
            bits.length,
        )),
    }
}
