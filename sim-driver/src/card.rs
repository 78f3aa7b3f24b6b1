//! The simulated cards: one for each processor that the emulator plays.
//!
//! A card follows from the processor's row in the table of processors, and from its generation.
//! The lists here only add what no compiler knows.

use anyroc_emulator::Processor;

/// The processors that share a package, and its memory, with a CPU.
const APUS: [&str; 11] = [
    "gfx902", "gfx909", "gfx90c", "gfx1033", "gfx1035", "gfx1036", "gfx1103", "gfx1150", "gfx1151",
    "gfx1152", "gfx1153",
];

/// The PCI device ID and the firmware version of a real card with each processor.
const PRODUCTS: [(&str, u32, u64); 7] = [
    ("gfx900", 0x6860, 464),
    ("gfx90a", 0x740f, 78),
    ("gfx942", 0x74a1, 150),
    ("gfx1030", 0x73bf, 122),
    ("gfx1100", 0x744c, 2590),
    ("gfx1151", 0x1586, 29),
    ("gfx1201", 0x7550, 3250),
];
/// ROCm prefers a device ID that it knows to the topology's ISA version, and it knows no such ID.
const UNKNOWN_DEVICE_ID: u32 = 0x7fff;

/// A kind of card. Each has few compute units, because ROCm sizes its copy kernels by them.
pub struct Card {
    pub processor: Processor,
    pub generation: &'static Generation,
    pub device_id: u32,
    pub firmware: u64,
    pub is_apu: bool,
    pub compute_dies: u64,
    /// Shader engines, on all dies together.
    pub engines: u64,
    /// The hardware's own, which on RDNA come in pairs.
    pub compute_units: u64,
    pub memory: u64,
    /// Whether the host can reach all of the device's memory.
    pub large_bar: bool,
}

/// What the kernel driver and the firmware do differently for each major version of the ISA.
pub struct Generation {
    /// `AMDGPU_FAMILY_*` of its discrete cards.
    pub drm_family: u32,
    pub arrays_per_engine: u64,
    /// The compute queues that run at once, for all processes.
    pub hardware_queues: u64,
    pub cache_line: u64,
    /// The width of the field of `COMPUTE_TMPRING_SIZE` that holds a wave's scratch, and its unit in bytes.
    pub wave_scratch_bits: u32,
    pub wave_scratch_unit: u32,
    pub rectangle: RectangleFields,
}

/// The widths of the fields in the copy engine's command for rectangles.
pub struct RectangleFields {
    pub x_and_y: u32,
    pub z: u32,
    pub pitch: u32,
    pub slice_pitch: u32,
}

const GFX9: Generation = Generation {
    drm_family: 141,
    arrays_per_engine: 1,
    hardware_queues: 24,
    cache_line: 64,
    wave_scratch_bits: 13,
    wave_scratch_unit: 1024,
    rectangle: RectangleFields {
        x_and_y: 14,
        z: 11,
        pitch: 19,
        slice_pitch: 28,
    },
};

const GFX10: Generation = Generation {
    drm_family: 143,
    arrays_per_engine: 2,
    hardware_queues: 8,
    cache_line: 128,
    ..GFX9
};

const GFX11: Generation = Generation {
    drm_family: 145,
    wave_scratch_bits: 15,
    wave_scratch_unit: 256,
    ..GFX10
};

const GFX12: Generation = Generation {
    drm_family: 152,
    hardware_queues: 4,
    cache_line: 256,
    wave_scratch_bits: 18,
    rectangle: RectangleFields {
        x_and_y: 16,
        z: 14,
        pitch: 16,
        slice_pitch: 32,
    },
    ..GFX11
};

impl Card {
    pub fn of(processor: Processor) -> Self {
        let facts = processor.facts();
        let generation = match facts.version.major {
            ..=9 => &GFX9,
            10 => &GFX10,
            11 => &GFX11,
            12.. => &GFX12,
        };
        let product = PRODUCTS.iter().find(|(name, ..)| *name == facts.name);
        // Any other card gets the firmware of the first product of its generation.
        let is_relative = |(name, ..): &&(&str, u32, u64)| {
            Processor::from_name(name)
                .is_some_and(|other| other.facts().version.major == facts.version.major)
        };
        let firmware = product.or_else(|| PRODUCTS.iter().find(is_relative));
        let is_apu = APUS.contains(&facts.name);
        let has_chiplets = facts.version.major == 9 && facts.version.minor >= 4;
        let (compute_dies, engines, compute_units, memory) = if has_chiplets {
            (8, 8, 16, 8 << 30)
        } else {
            (1, generation.arrays_per_engine, 8, 4 << 30)
        };
        Self {
            processor,
            generation,
            device_id: product.map_or(UNKNOWN_DEVICE_ID, |product| product.1),
            firmware: firmware.map_or(0, |product| product.2),
            is_apu,
            compute_dies,
            engines,
            compute_units,
            memory,
            // Cards with matrix instructions are recent enough for machines that resize the BAR.
            large_bar: is_apu || facts.family.matrix_instructions.is_some(),
        }
    }

    /// The most groups that ROCm believes can run at once, which is when each has one wave.
    pub fn resident_groups(&self) -> usize {
        let family = self.processor.facts().family;
        let waves_per_unit = family.simds_per_compute_unit * family.max_waves_per_simd;
        self.compute_units as usize * waves_per_unit as usize
    }

    /// Shader arrays, on all dies together.
    pub fn arrays(&self) -> u64 {
        self.engines * self.generation.arrays_per_engine
    }
}
