//! The calling conventions of Tensile's assembly SGEMM kernels, as ROCm 5.5 and 7.2 ship them.

use std::error::Error;

use anyroc::{Buffer, ErrorKind, Grid, Invocation, Library};

pub const ALPHA: f32 = 1.5;
pub const BETA: f32 = -0.5;

/// A kernel's name lists its parameters. These take untransposed single-precision matrices of any
/// size (no size must be a multiple of anything, or above a minimum), and sum in one pass.
const PREFIX: &str = "Cijk_Ailk_Bljk_SB_MT";
const PARAMETERS: [&str; 5] = [
    "_AF0EM1_AF1EM1_AMAS0_ASE_ASGT_",
    "_ASAE01_ASCE01_ASEM1_",
    "_GRVW1_",
    "_GSU1_",
    "_VW1_",
];

/// `D = ALPHA * A * B + BETA * C`, in column-major order. A is M by K, and B is K by N.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub m: u32,
    pub n: u32,
    pub k: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Release {
    Rocm5,
    Rocm7,
}

pub struct Sgemm {
    pub file: String,
    pub name: String,
    release: Release,
    /// The rows and columns of D that one group computes.
    tile: [u32; 2],
    group_size: u32,
    /// The kernel deals the tiles out to groups in blocks of this many columns.
    block: u32,
    /// Whether groups can start their sums at different places.
    staggers: bool,
}

impl Sgemm {
    /// Loads the library's file of assembly kernels, and picks one.
    pub fn find(library: &Library) -> Result<Self, Box<dyn Error>> {
        let target = library.queue().device().info().target.as_deref();
        let processor = target.and_then(|target| target.split(':').next());
        let processor = processor.unwrap_or_default();
        // ROCm 5 has one file for each processor, and ROCm 7 splits that by the kind of product.
        let mut release = Release::Rocm5;
        let mut file = format!("TensileLibrary_{processor}.co");
        let module = match library.module(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                release = Release::Rocm7;
                file = format!(
                    "TensileLibrary_Type_SS_Contraction_l_Ailk_Bljk_Cijk_Dijk_{processor}.co"
                );
                library.module(&file)
            }
            other => other,
        }?;
        let mut names = module.kernel_names().iter();
        names
            .find_map(|name| Self::from_name(&file, name, release))
            .ok_or_else(|| format!("{file} has no kernel {PREFIX}* with {PARAMETERS:?}").into())
    }

    /// `None` if this kernel does not suit.
    fn from_name(file: &str, name: &str, release: Release) -> Option<Self> {
        if !name.starts_with(PREFIX) || !PARAMETERS.iter().all(|part| name.contains(part)) {
            return None;
        }
        let [rows, columns] = numbers_after("_MT", name)?;
        let group: [u32; 3] = numbers_after("_WG", name)?;
        let [block] = numbers_after("_WGM", name)?;
        let [stagger] = numbers_after("_SU", name)?;
        Some(Self {
            file: file.into(),
            name: name.into(),
            release,
            tile: [rows, columns],
            group_size: group.iter().product(),
            block: block.max(1),
            staggers: stagger > 0,
        })
    }

    /// Everything but the matrices, whose places are reserved.
    pub fn invocation(&self, sizes: Sizes) -> Invocation {
        let tiles = [
            sizes.m.div_ceil(self.tile[0]),
            sizes.n.div_ceil(self.tile[1]),
        ];
        let grid = Grid::groups(tiles, self.group_size);
        let mut invocation = Invocation::new(&self.name, grid).file(&self.file);
        invocation = match self.release {
            Release::Rocm5 => rocm5_problem(invocation, sizes),
            Release::Rocm7 => rocm7_problem(invocation, sizes),
        };
        // ROCm 7 leaves out the arguments that a kernel has no use for.
        let takes_all = self.release == Release::Rocm5;
        if takes_all || self.staggers {
            invocation = invocation.arg("OrigStaggerUIter", 0i32);
        }
        invocation = invocation
            .arg("NumWorkGroups0", tiles[0])
            .arg("NumWorkGroups1", tiles[1]);
        if takes_all || self.block > 1 {
            let last_block = (tiles[1] - 1) % self.block + 1;
            invocation = invocation
                .arg("NumFullBlocks", tiles[1] / self.block)
                .arg("WgmRemainder1", last_block)
                .arg("MagicNumberWgmRemainder1", (1 << 31) / last_block + 1);
        }
        if takes_all {
            invocation = invocation.arg("padding", 0u32);
        }
        invocation
    }
}

/// The first `N` numbers of a parameter such as `_MT128x32x16` or `_WG32_8_1`.
fn numbers_after<const N: usize>(parameter: &str, name: &str) -> Option<[u32; N]> {
    let mut numbers = name.split_once(parameter)?.1.split(['x', '_']);
    let numbers: Option<Vec<_>> = (0..N).map(|_| numbers.next()?.parse().ok()).collect();
    numbers?.try_into().ok()
}

/// For each matrix, the steps from column to column, and from matrix to matrix of a batch.
fn strides(Sizes { m, n, k }: Sizes) -> [(&'static str, [u32; 2]); 4] {
    [("D", m, n), ("C", m, n), ("A", m, k), ("B", k, n)]
        .map(|(matrix, rows, columns)| (matrix, [rows, rows * columns]))
}

fn reserve_matrices(invocation: Invocation) -> Invocation {
    ["D", "C", "A", "B"]
        .into_iter()
        .fold(invocation, Invocation::reserve)
}

fn rocm5_problem(mut invocation: Invocation, sizes: Sizes) -> Invocation {
    let Sizes { m, n, k } = sizes;
    invocation = invocation
        .arg("sizeC", u64::from(m * n))
        .arg("sizeA", u64::from(m * k))
        .arg("sizeB", u64::from(k * n));
    invocation = reserve_matrices(invocation);
    for offset in ["OffsetD", "OffsetC", "OffsetA", "OffsetB"] {
        invocation = invocation.arg(offset, 0u64);
    }
    invocation = invocation.arg("alpha", ALPHA).arg("beta", BETA);
    for (matrix, [column, batch]) in strides(sizes) {
        invocation = invocation
            .arg(format!("stride{matrix}0"), column)
            .arg(format!("stride{matrix}1"), batch);
    }
    invocation
        .arg("M", m)
        .arg("N", n)
        .arg("batch", 1u32)
        .arg("K", k)
}

fn rocm7_problem(mut invocation: Invocation, sizes: Sizes) -> Invocation {
    let Sizes { m, n, k } = sizes;
    invocation = invocation
        .arg("sizeA", u64::from(m * k))
        .arg("sizeB", u64::from(k * n));
    invocation = reserve_matrices(invocation);
    invocation = invocation.arg("alpha", ALPHA).arg("beta", BETA);
    for (matrix, strides) in strides(sizes) {
        invocation = invocation.arg(format!("strides{matrix}"), strides);
    }
    invocation.arg("M, N and batch", [m, n, 1]).arg("K", k)
}

/// `matrices` are A, B, C and D.
pub fn bind(invocation: &mut Invocation, matrices: [&Buffer<f32>; 4]) -> anyroc::Result<()> {
    ["A", "B", "C", "D"]
        .into_iter()
        .zip(matrices)
        .try_for_each(|(name, matrix)| invocation.bind(name, matrix))
}
