//! The instruction sets. Each states how it differs from the one that it grew out of.

use super::memory::*;
use super::{Isa, bits, formats};
use crate::byte_float::ByteFloats;
use crate::matrix::Generation;
use crate::mode::Mode;
use crate::scalar::hardware::HardwareRegister::*;
use crate::sync::Counter;

pub static GFX900: Isa = Isa {
    column: 0,
    formats: &[formats::SHORT, formats::GFX9, formats::GFX9_AND_10],
    m0_code: 124,
    null_code: 125,
    has_sdwa: true,
    has_wave_dpp: true,
    has_dpp8: false,
    has_long_literals: false,
    has_long_dpp: false,
    keeps_other_half: false,
    has_true16: false,
    repeats_packed_constants: false,
    cmpx_writes_only_exec: false,
    byte_floats: ByteFloats::UnsignedZero,
    matrix: None,
    scalar_memory: ScalarFields {
        offset: bits(52, 32),
        enables: Some([17, 14]),
        coherent: bits(16, 16),
    },
    lds: LdsFields {
        global_data_share: Some(16),
        accumulation: None,
    },
    flat: FlatFields {
        offset: bits(12, 0),
        flat_offset_is_signed: false,
        address: 32,
        data: 40,
        result: 56,
        base: 48,
        no_base: 0x7f,
        scratch_vector: None,
        to_lds: Some(13),
        accumulation: None,
        cache: [16, 25],
        returns: 16,
    },
    buffer: BufferFields {
        offset: bits(11, 0),
        address: 32,
        data: 40,
        descriptor: bits(52, 48),
        scalar_offset: bits(63, 56),
        has_vector_offset: 12,
        has_vector_index: 13,
        format: bits(25, 19),
        to_lds: Some(16),
        accumulation: None,
        status: Some(55),
        cache: [14, 15],
        returns: 14,
    },
    cache_bits: CacheBits::Glc,
    descriptor: DescriptorRules {
        selects_range_check: false,
        selects_element_size: false,
        formats: FormatCodes::Separate,
    },
    waitcnt: &[
        (Counter::Load, &[bits(3, 0), bits(15, 14)]),
        (Counter::Lds, &[bits(11, 8)]),
    ],
    store_counter: Counter::Load,
    scalar_counter: Counter::Lds,
    release_message: None,
    message: bits(3, 0),
    hardware_registers: &[
        (1, FloatMode),
        (3, Exceptions),
        (4, Place),
        (15, Apertures),
        (20, Zero), // XCC_ID
    ],
    mode_bits: u32::MAX,
    wave_index_bit: 6,
};

pub static GFX904: Isa = Isa {
    column: 1,
    ..GFX900
};

pub static GFX906: Isa = Isa {
    column: 2,
    ..GFX904
};

pub static CDNA2: Isa = Isa {
    column: 3,
    matrix: Some(Generation::Cdna2),
    lds: LdsFields {
        accumulation: Some(25),
        ..GFX906.lds
    },
    flat: FlatFields {
        accumulation: Some(55),
        ..GFX906.flat
    },
    buffer: BufferFields {
        accumulation: Some(55),
        status: None,
        ..GFX906.buffer
    },
    ..GFX906
};

pub static CDNA3: Isa = Isa {
    column: 4,
    matrix: Some(Generation::Cdna3),
    flat: FlatFields {
        scratch_vector: Some(13),
        to_lds: None,
        ..CDNA2.flat
    },
    cache_bits: CacheBits::Sc0Sc1,
    ..CDNA2
};

pub static RDNA2: Isa = Isa {
    column: 5,
    formats: &[
        formats::SHORT,
        formats::FROM_GFX10,
        formats::GFX9_AND_10,
        formats::GFX10,
    ],
    has_wave_dpp: false,
    has_dpp8: true,
    has_long_literals: true,
    keeps_other_half: true,
    cmpx_writes_only_exec: true,
    scalar_memory: ScalarFields {
        enables: None,
        ..GFX906.scalar_memory
    },
    lds: LdsFields {
        global_data_share: Some(17),
        ..GFX906.lds
    },
    flat: FlatFields {
        offset: bits(11, 0),
        no_base: 125,
        cache: [16, 12],
        ..GFX906.flat
    },
    cache_bits: CacheBits::GlcDlc,
    descriptor: DescriptorRules {
        selects_range_check: true,
        formats: FormatCodes::Combined,
        ..GFX906.descriptor
    },
    waitcnt: &[
        (Counter::Load, &[bits(3, 0), bits(15, 14)]),
        (Counter::Lds, &[bits(13, 8)]),
    ],
    store_counter: Counter::Store,
    hardware_registers: &[
        (1, FloatMode),
        (3, Exceptions),
        (15, Apertures),
        (20, Zero), // FLAT_SCR_LO
        (21, Zero), // FLAT_SCR_HI
        (23, Place),
        (24, Zero), // HW_ID2
        (29, Cycles(bits(19, 0))),
    ],
    mode_bits: 0x00ff_ffff,
    wave_index_bit: 20,
    ..GFX906
};

pub static RDNA3: Isa = Isa {
    column: 6,
    formats: &[
        formats::SHORT,
        formats::FROM_GFX10,
        formats::FROM_GFX11,
        formats::GFX11,
    ],
    m0_code: 125,
    null_code: 124,
    has_sdwa: false,
    has_long_dpp: true,
    has_true16: true,
    repeats_packed_constants: true,
    matrix: Some(Generation::Rdna3),
    scalar_memory: ScalarFields {
        coherent: bits(14, 14),
        ..RDNA2.scalar_memory
    },
    flat: FlatFields {
        offset: bits(12, 0),
        no_base: 124,
        scratch_vector: Some(55),
        to_lds: None,
        cache: [14, 13],
        returns: 14,
        ..RDNA2.flat
    },
    buffer: BufferFields {
        has_vector_offset: 54,
        has_vector_index: 55,
        to_lds: None,
        status: Some(53),
        cache: [14, 13],
        ..RDNA2.buffer
    },
    cache_bits: CacheBits::Glc,
    descriptor: DescriptorRules {
        selects_element_size: true,
        formats: FormatCodes::Trimmed,
        ..RDNA2.descriptor
    },
    waitcnt: &[
        (Counter::Load, &[bits(15, 10)]),
        (Counter::Lds, &[bits(9, 4)]),
    ],
    release_message: Some(3),
    message: bits(7, 0),
    ..RDNA2
};

pub static RDNA3_5: Isa = Isa { column: 7, ..RDNA3 };

pub static RDNA4: Isa = Isa {
    column: 8,
    formats: &[
        formats::SHORT,
        formats::FROM_GFX10,
        formats::FROM_GFX11,
        formats::GFX12,
    ],
    byte_floats: ByteFloats::OpenCompute,
    matrix: Some(Generation::Rdna4),
    scalar_memory: ScalarFields {
        offset: bits(55, 32),
        enables: None,
        coherent: bits(22, 21),
    },
    lds: LdsFields {
        global_data_share: None,
        accumulation: None,
    },
    flat: FlatFields {
        offset: bits(95, 72),
        flat_offset_is_signed: true,
        address: 64,
        data: 55,
        result: 32,
        base: 0,
        scratch_vector: Some(49),
        cache: [50, 51],
        returns: 52,
        ..RDNA3_5.flat
    },
    buffer: BufferFields {
        offset: bits(95, 72),
        address: 64,
        data: 32,
        descriptor: bits(47, 43),
        scalar_offset: bits(6, 0),
        has_vector_offset: 62,
        has_vector_index: 63,
        format: bits(61, 55),
        status: Some(22),
        cache: [50, 51],
        returns: 52,
        ..RDNA3_5.buffer
    },
    cache_bits: CacheBits::Scope,
    waitcnt: &[],
    scalar_counter: Counter::Scalar,
    hardware_registers: &[
        (1, FloatMode),
        (18, Exceptions),
        (19, Zero), // TRAP_CTRL
        (20, Zero), // SCRATCH_BASE_LO
        (21, Zero), // SCRATCH_BASE_HI
        (23, Place),
        (24, Zero), // HW_ID2
        (26, Zero), // SCHED_MODE
        (29, Cycles(bits(31, 0))),
        (30, Cycles(bits(59, 32))),
    ],
    mode_bits: Mode::ROUNDING | Mode::DENORMALS | Mode::FP16_OVERFLOW,
    ..RDNA3_5
};
