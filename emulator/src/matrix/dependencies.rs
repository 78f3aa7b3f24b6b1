//! Which elements of A, B and C each element of D comes from.

use super::element::Element;
use super::layout::Place;
use super::{Accumulator, Op, Operands};

/// The bits that hold one element. One of 64 bits continues in the next register.
#[derive(Clone, Copy)]
pub struct Field {
    pub register: u16,
    pub lane: u8,
    pub shift: u8,
    pub bits: u8,
}

/// One element of D.
pub struct Sum {
    /// Its row of A and its column of B, as indexes into [`Dependencies::factors`].
    pub factors: [usize; 2],
    pub addend: Option<Field>,
    pub result: Field,
}

pub struct Dependencies {
    /// The rows of A and the columns of B, each in the order of k.
    pub factors: [Vec<Vec<Field>>; 2],
    pub sums: Vec<Sum>,
    pub is_integer: bool,
}

impl Op {
    pub fn dependencies(&self, operands: &Operands, lanes: usize) -> Dependencies {
        let layout = self.layout(lanes);
        let field = |first: u16, place: Place, lane: usize, element: Element| Field {
            register: first + place.register as u16,
            lane: lane as u8,
            shift: place.shift as u8,
            bits: element.bits() as u8,
        };
        let factors = [(0, operands.a), (1, operands.b)].map(|(source, first)| {
            let moved = self.lane_movement(operands, source);
            let element = |index: usize, place: &Place| {
                let lane = place.lane + index;
                let lane = moved.as_ref().map_or(lane, |moved| moved(lane));
                field(first, *place, lane, self.inputs[source])
            };
            (0..layout.run)
                .map(|index| layout.inputs.iter().map(|at| element(index, at)).collect())
                .collect()
        });
        let mut sums = Vec::new();
        for tile in &layout.tiles {
            for (row, place) in tile.rows.into_iter().zip(tile.places) {
                let place = operands.in_chosen_half(place);
                sums.extend((0..self.shape.size.min(16)).map(|column| {
                    let within = |first| field(first, place, place.lane + column, self.result);
                    Sum {
                        factors: [row, tile.column + column],
                        addend: match operands.c {
                            Accumulator::Registers(first) => Some(within(first)),
                            Accumulator::Constant(_) => None,
                        },
                        result: within(operands.d),
                    }
                }));
            }
        }
        Dependencies {
            factors,
            sums,
            is_integer: self.result == Element::I32,
        }
    }
}
