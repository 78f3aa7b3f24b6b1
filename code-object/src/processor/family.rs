//! The facts that all processors of one architecture share.

/// An architecture, such as CDNA 3 or RDNA 4.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Family {
    /// AMD's name for it.
    pub name: &'static str,
    /// The wave sizes that it runs, the compilers' default first.
    pub wave_sizes: &'static [u32],
    /// The instructions with which a wave multiplies matrices, if it has any.
    pub matrix_instructions: Option<MatrixInstructions>,
    /// The most waves that one SIMD holds at once.
    pub max_waves_per_simd: u32,
    /// The SIMDs of one compute unit. Where it has two, a group can span a pair of units (a WGP).
    pub simds_per_compute_unit: u32,
    /// The most bytes of LDS that one group can have.
    pub max_lds_bytes: u32,
    /// A group gets a multiple of this many bytes of LDS.
    pub lds_granule: u32,
    /// Whether `ds_bpermute` and `ds_permute` treat each half of a 64-lane wave as a wave of its own.
    pub permutes_half_waves: bool,
    /// The SGPRs that the waves of one SIMD share. `None` if every wave has a full set of its own.
    pub shared_sgprs: Option<RegisterFile>,
    /// Whether the three work-item IDs arrive in `v0`, 10 bits each, instead of in `v0` to `v2`.
    pub packs_work_item_ids: bool,
    /// Whether a group's y and z IDs arrive in the two halves of one register.
    pub packs_group_ids: bool,
    /// Whether the hardware finds scratch memory by itself, with no buffer descriptor or wave offset.
    pub has_architected_scratch: bool,
    /// Whether the firmware can load kernel arguments into SGPRs before a wave starts.
    pub preloads_kernargs: bool,
}

/// A kind of matrix instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixInstructions {
    /// `v_mfma_*`, on CDNA.
    Mfma,
    /// `v_wmma_*`, from RDNA 3 on.
    Wmma,
}

/// Registers that the waves of one SIMD share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterFile {
    /// How many there are.
    pub count: u32,
    /// A wave gets a multiple of this many.
    pub granule: u32,
}

impl RegisterFile {
    pub(super) const fn new(count: u32, granule: u32) -> Self {
        Self { count, granule }
    }

    /// How many waves fit if each uses `registers`.
    pub fn waves(self, registers: u32) -> u32 {
        self.count / self.granule / registers.max(1).div_ceil(self.granule)
    }
}

impl Family {
    /// The wave size for which compilers build unless they are told otherwise.
    pub fn default_wave_size(&self) -> u32 {
        self.wave_sizes[0]
    }

    /// The most groups in each dimension that a kernel can tell apart.
    pub fn max_groups(&self) -> [u32; 3] {
        let y_and_z = if self.packs_group_ids {
            u16::MAX.into()
        } else {
            u32::MAX
        };
        [u32::MAX, y_and_z, y_and_z]
    }
}

const KIB: u32 = 1024;

// Each family states how it differs from the one that it grew out of.

pub(super) const GCN1: Family = Family {
    name: "GCN 1",
    wave_sizes: &[64],
    matrix_instructions: None,
    max_waves_per_simd: 10,
    simds_per_compute_unit: 4,
    max_lds_bytes: 32 * KIB,
    lds_granule: 256,
    permutes_half_waves: false,
    shared_sgprs: Some(RegisterFile::new(512, 8)),
    packs_work_item_ids: false,
    packs_group_ids: false,
    has_architected_scratch: false,
    preloads_kernargs: false,
};

pub(super) const GCN2: Family = Family {
    name: "GCN 2",
    max_lds_bytes: 64 * KIB,
    lds_granule: 512,
    ..GCN1
};

pub(super) const GCN3: Family = Family {
    name: "GCN 3",
    shared_sgprs: Some(RegisterFile::new(800, 16)),
    ..GCN2
};

pub(super) const GCN5: Family = Family {
    name: "GCN 5",
    ..GCN3
};

pub(super) const CDNA1: Family = Family {
    name: "CDNA 1",
    matrix_instructions: Some(MatrixInstructions::Mfma),
    ..GCN5
};

pub(super) const CDNA2: Family = Family {
    name: "CDNA 2",
    max_waves_per_simd: 8,
    packs_work_item_ids: true,
    preloads_kernargs: true,
    ..CDNA1
};

pub(super) const CDNA3: Family = Family {
    name: "CDNA 3",
    has_architected_scratch: true,
    ..CDNA2
};

pub(super) const CDNA4: Family = Family {
    name: "CDNA 4",
    max_lds_bytes: 160 * KIB,
    lds_granule: 1280,
    ..CDNA3
};

pub(super) const RDNA1: Family = Family {
    name: "RDNA 1",
    wave_sizes: &[32, 64],
    max_waves_per_simd: 20,
    simds_per_compute_unit: 2,
    permutes_half_waves: true,
    shared_sgprs: None,
    ..GCN5
};

pub(super) const RDNA2: Family = Family {
    name: "RDNA 2",
    max_waves_per_simd: 16,
    lds_granule: KIB,
    ..RDNA1
};

pub(super) const RDNA3: Family = Family {
    name: "RDNA 3",
    matrix_instructions: Some(MatrixInstructions::Wmma),
    packs_work_item_ids: true,
    has_architected_scratch: true,
    ..RDNA2
};

pub(super) const RDNA3_5: Family = Family {
    name: "RDNA 3.5",
    ..RDNA3
};

pub(super) const GFX11_7: Family = Family {
    name: "GFX11.7",
    ..RDNA3_5
};

pub(super) const RDNA4: Family = Family {
    name: "RDNA 4",
    permutes_half_waves: false,
    packs_group_ids: true,
    ..RDNA3_5
};

pub(super) const GFX12_5: Family = Family {
    name: "GFX12.5",
    wave_sizes: &[32],
    simds_per_compute_unit: 4,
    max_lds_bytes: 320 * KIB,
    lds_granule: 2 * KIB,
    preloads_kernargs: true,
    ..RDNA4
};

// LLVM has no matrix instructions for it yet.
pub(super) const GFX13: Family = Family {
    name: "GFX13",
    matrix_instructions: None,
    permutes_half_waves: true,
    ..RDNA4
};
