//! What differs between instruction sets, as data. The meaning of an instruction is not here: the
//! decoder turns an opcode into a mnemonic, and looks the meaning up by that name.

pub mod formats;
pub mod memory;
mod opcodes;
pub mod sets;

use self::formats::Format;
use self::memory::{BufferFields, CacheBits, DescriptorRules, FlatFields, LdsFields, ScalarFields};
use crate::byte_float::ByteFloats;
use crate::matrix::Generation;
use crate::scalar::hardware::HardwareRegister;
use crate::sync::Counter;

/// Some adjacent bits of an instruction, numbered through all of its words.
#[derive(Clone, Copy)]
pub struct Field {
    pub start: usize,
    pub count: u32,
}

/// The bits from `high` down to `low`, as AMD's manuals write them.
pub const fn bits(high: usize, low: usize) -> Field {
    Field {
        start: low,
        count: (high - low + 1) as u32,
    }
}

/// The instructions that some processors share, and how they are encoded.
#[derive(Clone, Copy)]
pub struct Isa {
    /// Its column in the tables of opcodes.
    pub column: usize,
    /// The first that matches an instruction applies.
    pub formats: &'static [&'static [Format]],

    /// The operand code of `m0`.
    pub m0_code: u32,
    /// The operand code that reads as 0 and discards what is written.
    pub null_code: u32,
    pub has_sdwa: bool,
    /// DPP can shift a whole wave, and broadcast to the following rows.
    pub has_wave_dpp: bool,
    /// DPP8, `row_xmask`, and the bit that reads inactive lanes.
    pub has_dpp8: bool,
    /// VOP3 and VOP3P can be followed by a literal.
    pub has_long_literals: bool,
    /// VOP3 and VOP3P can be followed by a DPP word.
    pub has_long_dpp: bool,
    /// Every 16-bit result leaves the other half of its register unchanged.
    pub keeps_other_half: bool,
    /// In VOP1, VOP2 and VOPC, bit 7 of a 16-bit operand's register selects the upper half.
    pub has_true16: bool,
    /// An inline constant fills both halves of a packed source that has no `op_sel`.
    pub repeats_packed_constants: bool,
    /// `v_cmpx` writes `exec` and no other register.
    pub cmpx_writes_only_exec: bool,
    pub byte_floats: ByteFloats,
    pub matrix: Option<Generation>,

    pub scalar_memory: ScalarFields,
    pub lds: LdsFields,
    pub flat: FlatFields,
    pub buffer: BufferFields,
    pub cache_bits: CacheBits,
    pub descriptor: DescriptorRules,

    /// The counts in `s_waitcnt`, each with its low bits first. With none, it waits for everything.
    pub waitcnt: &'static [(Counter, &'static [Field])],
    pub store_counter: Counter,
    pub scalar_counter: Counter,
    /// The message of `s_sendmsg` that gives back the wave's VGPRs.
    pub release_message: Option<u32>,
    pub message: Field,
    pub hardware_registers: &'static [(u32, HardwareRegister)],
    /// The bits of [`Mode`](crate::mode::Mode) that the `MODE` register has.
    pub mode_bits: u32,
    /// Where the group's information in an SGPR holds the wave's index.
    pub wave_index_bit: u32,
}

impl Isa {
    /// The format of the instruction that starts with `word`.
    pub fn format(&self, word: u32) -> Option<&'static Format> {
        let mut formats = self.formats.iter().copied().flatten();
        formats.find(|format| format.matches(word))
    }

    pub fn mnemonic(&self, format: &Format, opcode: u32) -> Option<&'static str> {
        let mut rows = format.names.iter();
        let row = rows.find(|(opcodes, _)| u32::from(opcodes[self.column]) == opcode)?;
        Some(row.1)
    }
}
