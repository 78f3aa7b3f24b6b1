//! Where the elements of the matrices lie in a wavefront's registers.
//!
//! In every layout, a column of A, a row of B and a row of C or D each lie in neighbouring lanes
//! of one register. So a layout only has to say where each of those starts.

use super::Generation;

/// `blocks` separate products, each of a `size` by `depth` and a `depth` by `size` matrix.
#[derive(Clone, Copy)]
pub struct Shape {
    pub size: usize,
    pub depth: usize,
    pub blocks: usize,
}

/// The first element of a run, counted from its matrix's first register.
#[derive(Clone, Copy)]
pub struct Place {
    pub register: usize,
    /// The element's lowest bit.
    pub shift: usize,
    pub lane: usize,
}

impl Place {
    /// Element number `index` of a lane that holds elements of `bits` each, packed closely.
    fn packed(index: usize, bits: usize, lane: usize) -> Self {
        Self {
            register: index * bits / 32,
            shift: index * bits % 32,
            lane,
        }
    }
}

pub const TILE_ROWS: usize = 4;

/// Some rows of D, in the same 16 columns, or in all 4 of a small block.
pub struct Tile {
    /// Where each row's element is in a run of A.
    pub rows: [usize; TILE_ROWS],
    /// Where the first column's element is in a run of B.
    pub column: usize,
    /// Where each row is in C and D.
    pub places: [Place; TILE_ROWS],
}

pub struct Layout {
    /// For each k, the run that holds column k of A in all blocks. Row k of B lies likewise.
    pub inputs: Vec<Place>,
    /// The lanes in each of those runs, which is a multiple of 16.
    pub run: usize,
    pub tiles: Vec<Tile>,
    pub input_registers: u16,
    pub result_registers: u16,
}

impl Layout {
    pub fn new(generation: Generation, shape: Shape, bits: [usize; 2], lanes: usize) -> Self {
        let [input_bits, result_bits] = bits;
        let input = |k| match generation {
            Generation::Cdna2 | Generation::Cdna3 => mfma_input(shape, input_bits, k),
            Generation::Rdna3 => Place::packed(k, input_bits, 0),
            Generation::Rdna4 => rdna4_input(shape, input_bits, lanes, k),
        };
        let inputs: Vec<_> = (0..shape.depth).map(input).collect();
        let (run, tiles) = match generation {
            Generation::Cdna2 | Generation::Cdna3 => {
                (shape.size * shape.blocks, mfma_tiles(shape, result_bits))
            }
            Generation::Rdna3 => (lanes, rdna3_tiles(lanes)),
            Generation::Rdna4 => (16, rdna4_tiles(result_bits, lanes)),
        };
        let end = |place: &Place, bits: usize| (place.register + bits.div_ceil(32)) as u16;
        let results = tiles.iter().flat_map(|tile| &tile.places);
        Self {
            input_registers: inputs.iter().fold(0, |n, at| n.max(end(at, input_bits))),
            result_registers: results.fold(0, |n, at| n.max(end(at, result_bits))),
            inputs,
            run,
            tiles,
        }
    }
}

/// A lane holds neighbouring values of k, and the next ones follow after the lanes of all blocks.
fn mfma_input(shape: Shape, bits: usize, k: usize) -> Place {
    let run = shape.size * shape.blocks;
    let per_lane = shape.depth * run / 64;
    Place::packed(k % per_lane, bits, k / per_lane * run)
}

/// Rows come in bands, which lie in neighbouring registers of the same lanes. The bands of all
/// blocks are dealt out over the lanes, and then over further registers.
fn mfma_tiles(Shape { size, blocks, .. }: Shape, bits: usize) -> Vec<Tile> {
    let place = |block: usize, row: usize, column: usize| {
        let (band, band_rows, row_in_band) = match bits {
            64 => (row * blocks + block, 1, 0),
            _ => ((block * size + row) / 4, 4, row % 4),
        };
        let slot = band * size + column;
        Place::packed(slot / 64 * band_rows + row_in_band, bits, slot % 64)
    };
    let mut tiles = Vec::new();
    for block in 0..blocks {
        for top in (0..size).step_by(TILE_ROWS) {
            for column in (0..size).step_by(16) {
                let rows = rows_from(top, 1);
                tiles.push(Tile {
                    rows: rows.map(|row| block * size + row),
                    column: block * size + column,
                    places: rows.map(|row| place(block, row, column)),
                });
            }
        }
    }
    tiles
}

/// Rows take turns among the groups of 16 lanes, with a register each even if they have 16 bits.
/// A program must repeat A and B in all groups, because each group reads its own copy.
fn rdna3_tiles(lanes: usize) -> Vec<Tile> {
    let groups = lanes / 16;
    let tile = |index: usize| {
        let (group, top) = (index % groups, index / groups * groups * TILE_ROWS);
        let rows = rows_from(top + group, groups);
        Tile {
            rows: rows.map(|row| 16 * group + row),
            column: 16 * group,
            places: rows.map(|row| Place::packed(row / groups, 32, 16 * group)),
        }
    };
    (0..16 / TILE_ROWS).map(tile).collect()
}

/// Element `index` of a lane in the `half` of a wavefront of 32. A wavefront of 64 moves the second
/// half of those `count` elements to the lanes from 32 on, unless they all fit in one register.
fn rdna4_place(half: usize, index: usize, count: usize, bits: usize, lanes: usize) -> Place {
    let kept = (count * 32 / lanes).max(32 / bits);
    Place::packed(index % kept, bits, 32 * (index / kept) + 16 * half)
}

fn rdna4_input(Shape { depth, .. }: Shape, bits: usize, lanes: usize, k: usize) -> Place {
    // The halves take turns at k, by 64 bits at most.
    let turn = (depth / 2).min(64 / bits);
    let index = k / (2 * turn) * turn + k % turn;
    rdna4_place(k / turn % 2, index, depth / 2, bits, lanes)
}

fn rdna4_tiles(bits: usize, lanes: usize) -> Vec<Tile> {
    let tile = |top| {
        let rows = rows_from(top, 1);
        Tile {
            rows,
            column: 0,
            places: rows.map(|row| rdna4_place(row / 8, row % 8, 8, bits, lanes)),
        }
    };
    (0..16).step_by(TILE_ROWS).map(tile).collect()
}

fn rows_from(first: usize, step: usize) -> [usize; TILE_ROWS] {
    std::array::from_fn(|index| first + index * step)
}
