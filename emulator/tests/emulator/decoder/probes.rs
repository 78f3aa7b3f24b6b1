//! Machine code that tries every opcode of every encoding, written without the emulator's tables.

use crate::tools::Random;

/// The fixed bits, the opcode's place and count, and the bits of each operand field that may vary.
type Pattern = (u128, u32, u128, &'static [u128]);

const VGPR: u128 = 0x100;
const VOP3_SOURCES: u128 = VGPR << 32 | VGPR << 41 | VGPR << 50;
const VOP3: &[u128] = &[0x3e, 0x13c << 32, 0x13c << 41, 0x13c << 50];
const VOP3_AFTER_FIRST: &[u128] = &[0x3e, 0x13c << 41, 0x13c << 50];
const DS: &[u128] = &[0xffff, 0x7e << 32, 0x7e << 40, 0x7e << 48, 0x7e << 56];
const FLAT: &[u128] = &[0x7ff, 1 << 16, 0x7e << 32, 0x7e << 40, 0x7e << 56];
const MUBUF: &[u128] = &[
    0xfff,
    0x3000,
    1 << 14,
    0x7e << 32,
    0x7e << 40,
    0xf << 48,
    0x3f << 56,
];

#[rustfmt::skip]
const EVERYWHERE: &[Pattern] = &[
    (0x8000_0000, 23, 96, &[0x3c_0000, 0x3c00, 0x3c]),
    (0x8000_7cff, 23, 96, &[0x3c_0000]),
    (0xb000_0000, 23, 29, &[0x3c_0000, 0x1]),
    (0xb07c_0001, 23, 29, &[]),
    (0xbe80_0000, 8, 128, &[0x3c_0000, 0x3c]),
    (0xbe80_00c1, 8, 128, &[]),
    (0xbefd_0083, 8, 128, &[]),
    (0xbf00_0000, 16, 128, &[0x0c00, 0x3c]),
    (0xbf80_0000, 16, 128, &[0x1]),
    (0xbf80_ffff, 16, 128, &[]),
    (0x0000_0100, 25, 62, &[0x1f8_0000, 0x1_f800, 0xfc]),
    (0x0000_00ff, 25, 62, &[0xfc_0000]),
    (0xff01_0100_0000_00fa, 25, 62, &[0x1f8_0000, 0x1_f800, 0xfc << 32]),
    (0x7e00_0100, 9, 128, &[0x1f8_0000, 0xfc]),
    (0xff01_0100_7e00_00fa, 9, 128, &[0x1f8_0000, 0xfc << 32]),
    (0x7c00_0100, 17, 256, &[0x1_f800, 0xfc]),
];

#[rustfmt::skip]
const BEFORE_GFX11: &[Pattern] = &[
    (0x0606_0600_0000_00f9, 25, 62, &[0xfc_0000, 0x7e00, 0x3e << 32, 1 << 55, 1 << 63]),
    (0x0606_0000_7c00_00f9, 17, 256, &[0x7e00, 0x3e << 32]),
    (0xdc00_4000, 18, 128, &[0xfff, 0x3e << 48, 0x7e << 40, 0x7e << 56]),
    (0x007f_0000_dc00_4000, 18, 128, &[0xfff, 0x7e << 40, 0x7e << 56]),
    (0xdc00_8000, 18, 128, &[0xfff, 1 << 16, 0x7e << 32, 0x7e << 40, 0x3e << 48, 0x7e << 56]),
    (0xe000_0000, 18, 128, MUBUF),
    (0xe8a0_0000, 16, 8, MUBUF),
];

#[rustfmt::skip]
const GFX9: &[Pattern] = &[
    (0xc000_0000, 18, 256, &[0xc00, 0x1e, 0x2_0000, 0x3c << 32]),
    (0xd000_0000, 16, 0x300, VOP3),
    (0x1800_0100_d380_4000, 16, 128, VOP3),
    (0x0402_0100_d380_0000, 16, 128, &[0x20, 1 << 15, 0x3c << 32, 0x3c << 41, 0x20 << 50, 3 << 59]),
    (0xd800_0000, 17, 256, DS),
    (0xda00_0000, 17, 256, DS),
    (0xdc00_0000, 18, 128, FLAT),
    (0x007f_0000_dc00_8000, 18, 128, &[0x1fff, 1 << 16, 0x7e << 32, 0x7e << 40, 0x7e << 56, 1 << 55]),
];

#[rustfmt::skip]
const FROM_GFX10: &[Pattern] = &[
    (0xd400_0000, 16, 0x400, VOP3),
    (0xd400_007e, 16, 0x100, &[0x13c << 32, 0x13c << 41]),
    (0x00ff_d400_0000, 16, 0x400, &[0x3e | 0x13c << 41]),
    (0x1800_0100_cc00_4000, 16, 128, VOP3),
    (0x1c02_00ff_cc00_4000, 16, 128, &[0x3e]),
    (0xfac6_8800_0000_00e9, 25, 62, &[0x1f8_0000, 0x1_f800, 0xfc << 32]),
    (0xfac6_8800_7e00_00ea, 9, 128, &[0x1f8_0000, 0xfc << 32]),
    (0xd800_0000, 18, 256, DS),
];

#[rustfmt::skip]
const GFX10: &[Pattern] = &[
    (0xf400_0000, 18, 64, &[0xc00, 0x1e, 0x1f_fffc << 32, 0x3c << 57]),
    (0x007d_0000_dc00_0000, 18, 128, FLAT),
    (0x007d_0000_dc00_4000, 18, 128, FLAT),
    (0x007d_0000_dc00_8000, 18, 128, FLAT),
    (0x0020_0000_e8a0_0000, 16, 8, MUBUF),
];

#[rustfmt::skip]
const FROM_GFX11: &[Pattern] = &[
    (0xff01_0100_0000_00fa_d400_0000, 16, 0x400, VOP3_AFTER_FIRST),
    (0xfac6_8804_0000_00e9_d400_0000, 16, 0x400, &[0x3e | 0x13c << 41]),
    (0xff01_0100_1c02_00fa_cc00_4000, 16, 128, &[0x3e]),
    (0xff01_0100_7c00_00fa, 17, 256, &[0x1_f800]),
    (0x0000_0101_c800_0100, 17, 512, &[0xff << 56 | 0x7f << 49, 0xfc | 0x1_f800, 0xfc << 32 | 0xfc << 41]),
];

#[rustfmt::skip]
const GFX11: &[Pattern] = &[
    (0xf400_0000, 18, 64, &[0xc00, 0x1e, 0x1f_fffc << 32, 0x3c << 57]),
    (0x007c_0000_dc00_0000, 18, 128, &[0xfff, 1 << 14, 0x7e << 32, 0x7e << 40, 0x7e << 56]),
    (0x007c_0000_dc01_0000, 18, 128, &[0x1fff, 1 << 55, 0x7e << 32, 0x7e << 40, 0x7e << 56]),
    (0x0000_0000_dc01_0000, 18, 128, &[0x1fff, 0x3e << 48, 1 << 55, 0x7e << 40, 0x7e << 56]),
    (0x007c_0000_dc02_0000, 18, 128, &[0x1fff, 1 << 14, 0x7e << 32, 0x7e << 40, 0x7e << 56]),
    (0x0000_0000_dc02_4000, 18, 128, &[0x1fff, 0x3e << 48, 0x7e << 32, 0x7e << 40, 0x7e << 56]),
    (0xe000_0000, 18, 256, &[0xfff, 3 << 54, 1 << 14, 0x7e << 32, 0x7e << 40, 0xf << 48, 0x3f << 56]),
    (0xe8a0_0000, 15, 16, &[0xfff, 3 << 54, 0x7e << 32, 0x7e << 40, 0xf << 48, 0x3f << 56]),
];

const VFLAT: &[u128] = &[
    0xff_ffff << 72,
    1 << 52,
    0x7e << 64,
    0x7e << 55,
    0x7e << 32,
    1 << 49,
];

#[rustfmt::skip]
const GFX12: &[Pattern] = &[
    (0xf400_0000, 13, 64, &[0xc00, 0x1e, 0xff_fffc << 32, 0x3c << 57]),
    (0xec00_007c, 14, 256, VFLAT),
    (0xed00_007c, 14, 256, VFLAT),
    (0xed00_0005, 14, 256, VFLAT),
    (0xee00_007c, 14, 256, VFLAT),
    (0xee00_0006, 14, 256, VFLAT),
    (0x0080_0000_c400_0000, 14, 256, &[0x7f_ffff << 72, 3 << 62, 1 << 52, 0x7e << 64, 0x7e << 32, 0x3c << 41, 0x3f]),
];

/// Each opcode with more and more of its operand fields filled, since LLVM wants unused ones zero.
pub fn every_opcode(generation: u32) -> Vec<[u32; 3]> {
    let patterns: &[&[Pattern]] = match generation {
        9 => &[EVERYWHERE, BEFORE_GFX11, GFX9],
        10 => &[EVERYWHERE, BEFORE_GFX11, FROM_GFX10, GFX10],
        11 => &[EVERYWHERE, FROM_GFX10, FROM_GFX11, GFX11],
        _ => &[EVERYWHERE, FROM_GFX10, FROM_GFX11, GFX12],
    };
    let (mut random, mut probes) = (Random(1), Vec::new());
    for &(fixed, place, count, fields) in patterns.iter().copied().flatten() {
        for (opcode, used) in
            (0..count).flat_map(|opcode| (0..=fields.len()).map(move |used| (opcode, used)))
        {
            let operands = fields[..used].iter().fold(0, |bits, field| {
                let noise = u128::from(random.bits()) << 64 | u128::from(random.bits());
                bits | field & (noise | VOP3_SOURCES)
            });
            let bits = fixed | opcode << place | operands;
            probes.push([0, 32, 64].map(|shift| (bits >> shift) as u32));
        }
    }
    probes
}
