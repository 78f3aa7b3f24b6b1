//! How to tell each format from its first word, and where its opcode lies.

use self::Encoding::*;
use super::Field;
use super::opcodes::*;

/// Which decoder reads a format's other fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Sop2,
    Sopk,
    Sop1,
    Sopc,
    Sopp,
    Smem,
    Vop2,
    Vop1,
    Vopc,
    Vop3,
    Vop3p,
    Vopd,
    Ds,
    Flat,
    Scratch,
    Global,
    Buffer,
    /// Images, interpolation and exports, which are only named.
    Graphics,
}

pub struct Format {
    pub encoding: Encoding,
    /// Its length without a literal or a word of SDWA or DPP.
    pub words: usize,
    pub opcode: Field,
    /// A further, highest bit of the opcode.
    pub opcode_extension: Option<usize>,
    pub names: &'static [Row],
    mask: u32,
    value: u32,
}

impl Format {
    pub fn matches(&self, word: u32) -> bool {
        word & self.mask == self.value
    }

    const fn extended_by(mut self, bit: usize) -> Self {
        self.opcode_extension = Some(bit);
        self
    }
}

/// `pattern` spells the first word from bit 31 down: fixed bits, `o` for the opcode, `.` for others.
const fn format(encoding: Encoding, words: usize, pattern: &str, names: &'static [Row]) -> Format {
    let (mut mask, mut value, mut opcode) = (0, 0, 0u32);
    let (mut rest, mut bit) = (pattern.as_bytes(), 1 << 31);
    while let [symbol, others @ ..] = rest {
        match symbol {
            b'0' => mask |= bit,
            b'1' => (mask, value) = (mask | bit, value | bit),
            b'o' => opcode |= bit,
            _ => {}
        }
        (rest, bit) = (others, bit >> 1);
    }
    Format {
        encoding,
        words,
        opcode: Field {
            start: opcode.trailing_zeros() as usize % 32,
            count: opcode.count_ones(),
        },
        opcode_extension: None,
        names,
        mask,
        value,
    }
}

static EXPORT: &[Row] = &[([0; _], "exp")];

#[rustfmt::skip]
pub static SHORT: &[Format] = &[
    format(Vop1,     1, "0111111........oooooooo", VOP1),
    format(Vopc,     1, "0111110oooooooo",         VOPC),
    format(Vop2,     1, "0oooooo",                 VOP2),
    format(Sop1,     1, "101111101.......oooooooo", SOP1),
    format(Sopc,     1, "101111110ooooooo",        SOPC),
    format(Sopp,     1, "101111111ooooooo",        SOPP),
    format(Sopk,     1, "1011ooooo",               SOPK),
    format(Sop2,     1, "10ooooooo",               SOP2),
];

#[rustfmt::skip]
pub static GFX9: &[Format] = &[
    format(Vop3p,    2, "110100111ooooooo",   VOP3P),
    format(Vop3,     2, "110100oooooooooo",   VOP3),
    format(Smem,     2, "110000oooooooo",     SMEM),
    format(Ds,       2, "110110.oooooooo",    DS),
    format(Buffer,   2, "111010.......oooo",  TYPED_BUFFER),
    format(Graphics, 1, "110101........oo",   INTERPOLATION),
    format(Graphics, 2, "110001",             EXPORT),
];

#[rustfmt::skip]
pub static GFX9_AND_10: &[Format] = &[
    format(Flat,     2, "110111.ooooooo..00", FLAT),
    format(Scratch,  2, "110111.ooooooo..01", SCRATCH),
    format(Global,   2, "110111.ooooooo..10", GLOBAL),
    format(Buffer,   2, "111000.ooooooo",     BUFFER),
    format(Graphics, 2, "111100.ooooooo",     IMAGE),
];

#[rustfmt::skip]
pub static FROM_GFX10: &[Format] = &[
    format(Vop3,     2, "110101oooooooooo",   VOP3),
    format(Vop3p,    2, "11001100.ooooooo",   VOP3P),
    format(Ds,       2, "110110oooooooo",     DS),
    format(Graphics, 2, "111110",             EXPORT),
];

#[rustfmt::skip]
pub static GFX10: &[Format] = &[
    format(Smem,     2, "111101oooooooo",     SMEM),
    format(Buffer,   2, "111010.......ooo",   TYPED_BUFFER).extended_by(53),
    format(Graphics, 1, "110010........oo",   INTERPOLATION),
];

#[rustfmt::skip]
pub static FROM_GFX11: &[Format] = &[
    // This is the second operation's opcode.
    format(Vopd,     2, "110010....ooooo",    VOPD),
    format(Graphics, 2, "11001101.ooooooo",   INTERPOLATION),
    format(Graphics, 1, "11001110..oo",       PARAMETER),
];

#[rustfmt::skip]
pub static GFX11: &[Format] = &[
    format(Smem,     2, "111101oooooooo",     SMEM),
    format(Flat,     2, "110111.ooooooo00",   FLAT),
    format(Scratch,  2, "110111.ooooooo01",   SCRATCH),
    format(Global,   2, "110111.ooooooo10",   GLOBAL),
    format(Buffer,   2, "111000oooooooo",     BUFFER),
    format(Buffer,   2, "111010.......oooo",  TYPED_BUFFER),
    format(Graphics, 2, "111100oooooooo",     IMAGE),
];

#[rustfmt::skip]
pub static GFX12: &[Format] = &[
    format(Smem,     2, "111101.......oooooo", SMEM),
    format(Flat,     3, "11101100..oooooooo", FLAT),
    format(Scratch,  3, "11101101..oooooooo", SCRATCH),
    format(Global,   3, "11101110..oooooooo", GLOBAL),
    format(Buffer,   3, "110001....oooooooo", BUFFER),
    format(Graphics, 3, "110100....oooooooo", IMAGE),
    format(Graphics, 3, "111001....oooooooo", SAMPLE),
];
