//! Follows undefined bits through a matrix product, in which each spoils one row or one column.

use anyroc_emulator::decoded::{Dependencies, Field, Wave};

use super::bits::low;
use super::origin::Cell;
use super::registers::Registers;

/// The field's bits of each of its registers.
fn pieces(field: Field) -> impl Iterator<Item = (u16, u32)> {
    let bits = (low(!0, field.bits.into()) << field.shift) as u32;
    (0..u16::from(field.bits).div_ceil(32)).map(move |dword| (field.register + dword, bits))
}

fn is_zero(field: Field, wave: &Wave) -> bool {
    pieces(field).all(|(register, bits)| wave.vgpr(register)[usize::from(field.lane)] & bits == 0)
}

/// A row of A or a column of B. Bit k of each mask stands for its element k.
struct Factor {
    cell: Cell,
    undefined: u64,
    /// Only an integer 0 hides its partner, since a float's may be infinite or no number.
    hiding: u64,
}

impl Registers {
    fn element(&self, field: Field) -> Cell {
        let cell = |(register, bits)| (self.vector(register, field.lane.into())).map(|x| x & bits);
        pieces(field).map(cell).fold(Cell::DEFINED, Cell::union)
    }

    fn factor(&self, fields: &[Field], is_integer: bool, wave: &Wave) -> Factor {
        let (mut all, mut undefined, mut hiding) = (Cell::DEFINED, 0, 0);
        for (k, field) in fields.iter().enumerate() {
            let cell = self.element(*field);
            all = all.union(cell);
            undefined |= u64::from(cell.undefined != 0) << k;
            hiding |= u64::from(is_integer && cell.undefined == 0 && is_zero(*field, wave)) << k;
        }
        Factor {
            cell: all,
            undefined,
            hiding,
        }
    }

    pub fn run_matrix(&mut self, product: &Dependencies, wave: &Wave) {
        let [rows, columns] = product.factors.each_ref().map(|factors| {
            let factor = |fields: &Vec<Field>| self.factor(fields, product.is_integer, wave);
            factors.iter().map(factor).collect::<Vec<_>>()
        });
        let reaching = |factor: &Factor, other: &Factor| match factor.undefined & !other.hiding {
            0 => Cell::DEFINED,
            _ => factor.cell,
        };
        let cells: Vec<_> = (product.sums.iter())
            .map(|sum| {
                let (row, column) = (&rows[sum.factors[0]], &columns[sum.factors[1]]);
                let addend = sum.addend.map_or(Cell::DEFINED, |at| self.element(at));
                (addend.union(reaching(row, column))).union(reaching(column, row))
            })
            .collect();
        for (sum, cell) in product.sums.iter().zip(cells) {
            for (register, bits) in pieces(sum.result) {
                let row = self.vectors.row_mut(register.into());
                row.put(sum.result.lane.into(), bits, cell.spoilt());
            }
        }
    }
}
