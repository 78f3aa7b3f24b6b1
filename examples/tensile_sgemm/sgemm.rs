//! The calling convention of Tensile's assembly SGEMM kernels, as rocBLAS 5.5 ships them.

use anyroc::{Buffer, Grid, Invocation, Library};

pub const ALPHA: f32 = 1.5;
pub const BETA: f32 = -0.5;

/// A kernel's name lists its parameters. This one takes untransposed single-precision matrices of
/// any size (no size must be a multiple of anything, or above a minimum), and sums in one pass.
const PREFIX: &str = "Cijk_Ailk_Bljk_SB_MT128x32x16_";
const PARAMETERS: [&str; 6] = [
    "_AF0EM1_AF1EM1_AMAS0_ASE_ASGT_",
    "_ASEM1_",
    "_GRVW1_",
    "_GSU1_",
    "_VW1_",
    "_WG32_8_1_",
];
const TILE: [u32; 2] = [128, 32];
const GROUP_SIZE: u32 = 256;

/// `D = ALPHA * A * B + BETA * C`, in column-major order. A is M by K, and B is K by N.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub m: u32,
    pub n: u32,
    pub k: u32,
}

pub struct Sgemm {
    pub file: String,
    pub name: String,
}

impl Sgemm {
    /// Loads the library's file of assembly kernels, and picks one.
    pub fn find(library: &Library) -> Result<Self, Box<dyn std::error::Error>> {
        let target = library
            .queue()
            .device()
            .info()
            .target
            .as_deref()
            .unwrap_or_default();
        let file = format!(
            "TensileLibrary_{}.co",
            target.split(':').next().unwrap_or_default()
        );
        let module = library.module(&file)?;
        let suits = |name: &&String| {
            name.starts_with(PREFIX) && PARAMETERS.iter().all(|part| name.contains(part))
        };
        let name = module
            .kernel_names()
            .iter()
            .find(suits)
            .ok_or_else(|| format!("{file} has no kernel {PREFIX}* with {PARAMETERS:?}"))?;
        Ok(Self {
            file,
            name: name.clone(),
        })
    }

    /// Everything but the matrices, whose places are reserved.
    pub fn invocation(&self, Sizes { m, n, k }: Sizes) -> Invocation {
        let tiles = [m.div_ceil(TILE[0]), n.div_ceil(TILE[1])];
        // The kernel deals the tiles out to groups in blocks of this many columns.
        let block = self
            .name
            .rsplit_once("_WGM")
            .and_then(|(_, count)| count.parse().ok())
            .unwrap_or(1u32)
            .max(1);
        let last_block = (tiles[1] - 1) % block + 1;
        let mut invocation = Invocation::new(&self.name, Grid::groups(tiles, GROUP_SIZE))
            .file(&self.file)
            .arg("sizeC", u64::from(m * n))
            .arg("sizeA", u64::from(m * k))
            .arg("sizeB", u64::from(k * n));
        for matrix in ["D", "C", "A", "B"] {
            invocation = invocation.reserve(matrix);
        }
        for offset in ["OffsetD", "OffsetC", "OffsetA", "OffsetB"] {
            invocation = invocation.arg(offset, 0u64);
        }
        invocation = invocation.arg("alpha", ALPHA).arg("beta", BETA);
        // From column to column, and from matrix to matrix of a batch.
        for (matrix, rows, columns) in [("D", m, n), ("C", m, n), ("A", m, k), ("B", k, n)] {
            invocation = invocation
                .arg(format!("stride{matrix}0"), rows)
                .arg(format!("stride{matrix}1"), rows * columns);
        }
        invocation
            .arg("M", m)
            .arg("N", n)
            .arg("batch", 1u32)
            .arg("K", k)
            .arg("OrigStaggerUIter", 0i32)
            .arg("NumWorkGroups0", tiles[0])
            .arg("NumWorkGroups1", tiles[1])
            .arg("NumFullBlocks", tiles[1] / block)
            .arg("WgmRemainder1", last_block)
            .arg("MagicNumberWgmRemainder1", (1 << 31) / last_block + 1)
            .arg("padding", 0u32)
    }
}

/// `matrices` are A, B, C and D.
pub fn bind(invocation: &mut Invocation, matrices: [&Buffer<f32>; 4]) -> anyroc::Result<()> {
    ["A", "B", "C", "D"]
        .into_iter()
        .zip(matrices)
        .try_for_each(|(name, matrix)| invocation.bind(name, matrix))
}
