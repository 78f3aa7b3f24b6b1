//! Computes a matrix instruction: unpacks A and B, and then works through D a tile at a time.
//!
//! All of this is inlined, so that it is compiled with its caller's vector instructions.

use super::element::{Element, Sum};
use super::layout::{Layout, TILE_ROWS, Tile};
use super::{Accumulator, Generation, Op, Operands, SOURCE_C};
use crate::lanes::{LANES, Row};
use crate::mode::Mode;
use crate::operand::Type;

/// The most elements that A or B has: 16 in each of 64 lanes, and one in each if they are doubles.
const MOST_INPUTS: usize = 16 * LANES;
const MOST_DOUBLE_INPUTS: usize = LANES;

#[inline(always)]
pub fn execute(op: &Op, layout: &Layout, operands: &Operands, vgprs: &mut [Row], mode: Mode) {
    let mut operands = *operands;
    if op.result == Element::F64 {
        operands.neg = std::mem::take(&mut operands.blgp);
    }
    let product = Product {
        op,
        layout,
        operands,
        mode,
    };
    match (op.result, op.shape.size) {
        (Element::F64, 4) => product.compute::<f64, 4, MOST_DOUBLE_INPUTS>(vgprs),
        (Element::F64, _) => product.compute::<f64, 16, MOST_DOUBLE_INPUTS>(vgprs),
        (_, 4) => product.compute::<f32, 4, MOST_INPUTS>(vgprs),
        _ => product.compute::<f32, 16, MOST_INPUTS>(vgprs),
    }
}

struct Product<'a> {
    op: &'a Op,
    layout: &'a Layout,
    operands: Operands,
    mode: Mode,
}

impl Product<'_> {
    /// A tile has `N` columns.
    #[inline(always)]
    fn compute<T: Sum, const N: usize, const INPUTS: usize>(&self, vgprs: &mut [Row]) {
        let (run, result) = (self.layout.run, self.op.result);
        let mut unpacked = [[T::default(); INPUTS]; 2];
        for (source, values) in unpacked.iter_mut().enumerate() {
            self.unpack(source, vgprs, values);
        }
        let [a, b] = &unpacked;
        let len = self.layout.inputs.len() * run;

        let apart = self.c_apart_from(vgprs);
        for tile in &self.layout.tiles {
            let c = self.load_c::<T, N>(tile, apart.as_deref().unwrap_or(vgprs), apart.is_some());
            let mut sums = match result {
                Element::I32 => [[T::default(); N]; TILE_ROWS],
                _ => c,
            };
            for (a, b) in a[..len].chunks_exact(run).zip(b.chunks_exact(run)) {
                let b = &b[tile.column..][..N];
                for row in 0..TILE_ROWS {
                    let a = a[tile.rows[row]];
                    for column in 0..N {
                        sums[row][column] = a.fused(b[column], sums[row][column]);
                    }
                }
            }
            let d = &mut vgprs[usize::from(self.operands.d)..];
            for row in 0..TILE_ROWS {
                let values = self.finish(sums[row], c[row]);
                T::store(
                    result,
                    d,
                    self.operands.in_chosen_half(tile.places[row]),
                    values,
                );
            }
        }
    }

    /// Fills `values` with a run for each k. Source 0 is A, and 1 is B.
    #[inline(always)]
    fn unpack<T: Sum>(&self, source: usize, vgprs: &[Row], values: &mut [T]) {
        let Operands { neg, neg_hi, .. } = self.operands;
        let first = usize::from([self.operands.a, self.operands.b][source]);
        let rows = &vgprs[first..][..self.layout.input_registers.into()];
        let moved = self.with_lanes_moved(source, rows);
        let rows = moved.as_ref().map_or(rows, |moved| moved);

        let mut element = self.op.inputs[source];
        let mut negates = [neg, neg_hi].map(|bits| bits >> source & 1 != 0);
        if let Some(signed) = element.signed() {
            element = if negates[0] { signed } else { element };
            negates = [false; 2];
        }
        let smallest = self.smallest_input(element).map(T::narrow);
        let runs = values.chunks_exact_mut(self.layout.run);
        for (mut place, run) in self.layout.inputs.iter().copied().zip(runs) {
            for part in run.chunks_exact_mut(16) {
                let mut loaded = T::load::<16>(element, rows, place);
                if negates[place.shift / 16] {
                    update(&mut loaded, |value| -value);
                }
                if let Some(smallest) = smallest {
                    update(&mut loaded, |value| zero_below(smallest, value));
                }
                part.copy_from_slice(&loaded);
                place.lane += 16;
            }
        }
    }

    /// Sources whose lanes can move never have more than two registers.
    #[inline(always)]
    fn with_lanes_moved(&self, source: usize, rows: &[Row]) -> Option<[Row; 2]> {
        let from = self.op.lane_movement(&self.operands, source)?;
        let mut moved = [Row::ZERO; 2];
        for (moved, row) in moved.iter_mut().zip(rows) {
            for lane in 0..LANES {
                moved[lane] = row[from(lane)];
            }
        }
        Some(moved)
    }

    /// CDNA 2 has no denormals in the products of 16-bit floats, neither going in nor coming out.
    #[inline(always)]
    fn flushes_everything(&self) -> bool {
        self.op.generation == Generation::Cdna2 && self.op.inputs[0].bits() == 16
    }

    /// The smallest normal number, if denormal elements of A and B count as zero.
    #[inline(always)]
    fn smallest_input(&self, element: Element) -> Option<f64> {
        let (flushes, smallest) = match element {
            Element::F32 => (self.mode.flushes_input(Type::F32), f32::MIN_POSITIVE),
            Element::F16 => (self.flushes_everything(), 1.0 / 16384.0),
            _ => (self.flushes_everything(), f32::MIN_POSITIVE),
        };
        flushes.then_some(smallest.into())
    }

    /// A copy of C, if D overlaps it in a way that would overwrite a tile before it is read.
    #[inline(always)]
    fn c_apart_from(&self, vgprs: &[Row]) -> Option<Vec<Row>> {
        let count = self.layout.result_registers;
        match self.operands.c {
            Accumulator::Registers(c) if (1..count).contains(&c.abs_diff(self.operands.d)) => {
                Some(vgprs[c.into()..][..count.into()].to_vec())
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn load_c<T: Sum, const N: usize>(
        &self,
        tile: &Tile,
        rows: &[Row],
        is_copy: bool,
    ) -> [[T; N]; TILE_ROWS] {
        let result = self.op.result;
        let mut c = [[T::default(); N]; TILE_ROWS];
        for (values, place) in c.iter_mut().zip(tile.places) {
            *values = match self.operands.c {
                Accumulator::Constant(bits) => [constant(result, bits); N],
                Accumulator::Registers(first) => {
                    let first = if is_copy { 0 } else { first.into() };
                    T::load(result, &rows[first..], self.operands.in_chosen_half(place))
                }
            };
            if self.operands.neg_hi & SOURCE_C != 0 {
                update(values, |value| T::from_raw(value.magnitude()));
            }
            if self.operands.neg & SOURCE_C != 0 && result != Element::I32 {
                update(values, |value| -value);
            }
            if self.flushes_everything() {
                update(values, T::flushed);
            }
        }
        c
    }

    /// One row of D. The `sums` of integers do not include `c` yet.
    #[inline(always)]
    fn finish<T: Sum, const N: usize>(&self, mut sums: [T; N], c: [T; N]) -> [T; N] {
        match self.op.result {
            Element::I32 => {
                for (sum, c) in sums.iter_mut().zip(c) {
                    let (products, c) = (sum.widen() as i32, c.to_raw() as i32);
                    let total = if self.operands.clamp {
                        c.saturating_add(products)
                    } else {
                        c.wrapping_add(products)
                    };
                    *sum = T::from_raw((total as u32).into());
                }
            }
            Element::F16 if self.mode.has(Mode::FP16_OVERFLOW) => {
                let largest = half::f16::MAX.to_f64();
                update(&mut sums, |sum| match sum.widen() {
                    finite if finite.is_finite() => T::narrow(finite.clamp(-largest, largest)),
                    _ => sum,
                });
            }
            _ if self.flushes_everything() => update(&mut sums, T::flushed),
            _ => {}
        }
        sums
    }
}

#[inline(always)]
fn constant<T: Sum>(element: Element, bits: u64) -> T {
    match element {
        Element::F16 => T::narrow(half::f16::from_bits(bits as u16).to_f64()),
        Element::Bf16 => T::from_raw(bits << 16),
        _ => T::from_raw(bits),
    }
}

#[inline(always)]
fn zero_below<T: Sum>(smallest: T, value: T) -> T {
    if -smallest < value && value < smallest {
        T::from_raw(value.to_raw() & T::SIGN)
    } else {
        value
    }
}

#[inline(always)]
fn update<T: Copy, const N: usize>(values: &mut [T; N], change: impl Fn(T) -> T) {
    for value in values {
        *value = change(*value);
    }
}
