//! Follows undefined bits through vector operations and between lanes.

use anyroc_emulator::decoded::{
    CrossLane, EXEC, Inactive, Operand, Part, Partner, Rest, Source, Type, Vector, Wave,
};

use super::bits::{Bits, signed};
use super::origin::{Cell, Origin};
use super::registers::{Registers, SCC, Value};
use super::rows::halves_of;
use super::rules::Rule;
use crate::operands::{Register, bits_of, chosen_lane, selectors};
use crate::scene::lanes_of;

fn width(ty: Type) -> u32 {
    if ty.is_short() {
        16
    } else {
        32 * u32::from(ty.registers())
    }
}

/// What the source's modifiers make of its register.
fn modified(source: &Source, mut bits: Bits) -> Bits {
    if source.part != Part::WHOLE {
        let part = bits.moved(|bits| bits >> source.part.shift);
        bits = match source.sign_extends {
            true => part.signed(source.part.bits.into()),
            false => part.low(source.part.bits.into()),
        };
    }
    if source.ty.has_two_halves() {
        let [low, high] = source.halves.map(|upper| Part::half(upper).shift);
        bits = bits.moved(|bits| bits >> low & 0xffff | bits >> high << 16);
    }
    let signs = |signs: u32| Bits::from(u64::from(signs) << (32 * u32::from(source.ty.is_wide())));
    (bits & !signs(source.cleared) ^ signs(source.flipped)).low(width(source.ty))
}

impl Registers {
    /// The lanes in which a source may have undefined bits.
    fn suspects(&self, source: &Source) -> u64 {
        let bits = bits_of(source);
        (0..usize::from(source.ty.registers())).fold(0, |lanes, dword| {
            lanes
                | match source.operand {
                    Operand::Vector(first) => {
                        (self.vectors.row(usize::from(first) + dword)).undefined_in(halves_of(bits))
                    }
                    Operand::Scalar(first)
                        if self.scalars[usize::from(first) + dword] & bits == 0 =>
                    {
                        0
                    }
                    Operand::Constant(_) => 0,
                    _ => !0,
                }
        })
    }

    /// The whole outcome of the operation in one lane. The first source comes from the lane `first`.
    fn compute(
        &self,
        step: &Step<'_>,
        sources: &[Source; 3],
        first: Option<usize>,
        lane: usize,
    ) -> Value {
        let mut inputs = [Value::default(); 4];
        for (index, source) in sources.iter().enumerate() {
            let from = if index == 0 { first } else { Some(lane) };
            if let Some(from) = from.filter(|_| source.ty != Type::None) {
                let raw = self.read(step.wave, source.operand, source.ty.registers(), from);
                inputs[index] = raw.map(|bits| modified(source, bits));
            }
        }
        inputs[3] = step.mask.bit(lane);
        step.rule.apply(&inputs)
    }

    /// One lane's dwords of the result, and its bit of the mask.
    fn lane_result(&self, step: &Step<'_>, first: Option<usize>, lane: usize) -> ([Cell; 2], Cell) {
        let (vector, width) = (step.vector, width(step.vector.op.result));
        let whole = self.compute(step, &vector.sources, first, lane);
        let flag = match width {
            64 => whole.summary(),
            _ => whole.bit(width as usize).summary(),
        };
        let low = whole.map(|bits| bits.low(width));
        let Some(sources) = &vector.high_sources else {
            return ([low.cell(0), low.cell(1)], flag);
        };
        let high = self.compute(step, sources, first, lane).cell(0);
        let cells = match width {
            16 => [
                low.cell(0).union(high.map(|bits| bits << 16)),
                Cell::DEFINED,
            ],
            _ => [low.cell(0), high],
        };
        (cells, flag)
    }

    pub fn run_vector(&mut self, vector: &Vector, rule: &Rule, wave: &Wave, room: &mut Room) {
        let (exec, op, destination) = (wave.exec(), vector.op, vector.destination);
        if let Some(from) = copied_register(vector) {
            return self.copy_vector(destination.register, from, exec);
        }
        let mask = (vector.mask_source).map_or(Value::default(), |mask| self.mask(wave, mask));
        let step = &Step {
            vector,
            rule,
            wave,
            mask,
        };
        let high = vector.high_sources.iter().flat_map(|high| high.iter());
        let sources = vector.sources.iter().chain(high);
        let suspects = sources.fold(mask.bits.undefined, |all, x| all | self.suspects(x));

        let (mut written, mut flags) = (exec, [Cell::DEFINED; 2]);
        room.clear();
        for lane in lanes_of(if vector.dpp.is_some() {
            exec
        } else {
            exec & suspects
        }) {
            let first =
                (vector.dpp.as_ref()).map_or(Some(Some(lane)), |dpp| dpp.source(lane, exec));
            let Some(first) = first else {
                written &= !(1 << lane);
                continue;
            };
            if suspects & (1 << lane | 1 << first.unwrap_or(lane)) != 0 {
                let (cells, flag) = self.lane_result(step, first, lane);
                room.push((lane, cells));
                flags[lane / 32] = flags[lane / 32].union(flag.map(|bit| bit << (lane % 32)));
            }
        }

        let (part, is_pair) = (
            destination.part,
            vector.high_sources.is_some() && !op.result.is_short(),
        );
        let bits = if destination.rest == Rest::Kept {
            part.mask()
        } else {
            !0
        };
        let place = |undefined: u32| match destination.rest {
            Rest::SignExtended => (signed(undefined.into(), part.bits.into()) as u32) << part.shift,
            _ => undefined << part.shift & part.mask(),
        };
        for dword in 0..if is_pair {
            2
        } else {
            op.result.registers().into()
        } {
            let row = self
                .vectors
                .row_mut(usize::from(destination.register) + dword);
            row.define_bits(written, bits);
            for (lane, cells) in room.iter().filter(|(_, cells)| cells[dword].undefined != 0) {
                row.put(*lane, bits, cells[dword].map(place));
            }
        }
        let (flags, count) = (Value::new(0, flags), wave.size.lanes() as u16 / 32);
        if op.gives_mask {
            self.set_scalars(vector.mask_destination, count, &flags);
        }
        if vector.writes_exec {
            self.set_scalars(EXEC, count, &flags);
        }
    }

    /// An operation that runs once for the wave. With no destination it sets `scc`.
    pub fn run_uniform(&mut self, vector: &Vector, to: Option<u8>, rule: &Rule, wave: &Wave) {
        let step = &Step {
            vector,
            rule,
            wave,
            mask: Value::default(),
        };
        match (to, self.lane_result(step, Some(0), 0)) {
            (Some(register), ([cell, _], _)) => self.set_scalar(register.into(), cell),
            (None, (_, flag)) => self.set_scalar(SCC, flag),
        }
    }

    fn copy_vector(&mut self, to: u16, from: u16, lanes: u64) {
        if to != from {
            let row = std::mem::take(self.vectors.row_mut(from.into()));
            let name = || Origin::register(Register::Vector(from));
            self.vectors.row_mut(to.into()).copy(lanes, &row, name);
            *self.vectors.row_mut(from.into()) = row;
        }
    }

    /// What spoils a lane's choice of its partner.
    fn choice(&self, partner: Partner, wave: &Wave, lane: usize) -> Cell {
        let used = match partner {
            Partner::Address { span, .. } => 4 * (u32::from(span) - 1),
            Partner::Column { .. } => 15,
            _ => !0,
        };
        let operands = selectors(partner).into_iter().flatten();
        let cells = operands.map(|operand| self.read(wave, operand, 1, lane).cell(0));
        (cells
            .fold(Cell::DEFINED, Cell::union)
            .map(|bits| bits & used))
        .spoilt()
    }

    /// A value that an undefined lane number or partner picks is undefined too.
    pub fn run_cross_lane(&mut self, step: &CrossLane, wave: &Wave, room: &mut Room) {
        let exec = wave.exec();
        let moved = |source, lane: Option<Operand>, from| {
            let number = lane.map_or(Cell::DEFINED, |lane| self.read(wave, lane, 1, 0).cell(0));
            let number = number.map(|bits| bits & (wave.size.lanes() as u32 - 1));
            (self.read(wave, source, 1, from).cell(0)).union(number.spoilt())
        };
        room.clear();
        let mut written = exec;
        let destination = match *step {
            CrossLane::Read {
                destination,
                source,
                lane,
            } => {
                let cell = moved(source, lane, chosen_lane(lane, wave));
                return self.set_scalar(destination.into(), cell);
            }
            CrossLane::Write {
                destination,
                source,
                lane,
            } => {
                let (to, cell) = (chosen_lane(Some(lane), wave), moved(source, Some(lane), 0));
                return self.vectors.row_mut(destination.into()).set(to, cell);
            }
            CrossLane::Gather {
                destination,
                source,
                partner,
                inactive,
            } => {
                for lane in lanes_of(exec) {
                    let (from, choice) = (partner.of(lane, wave), self.choice(partner, wave, lane));
                    if exec >> from & 1 != 0 || inactive == Inactive::ItsValue {
                        room.push((lane, [self.vector(source, from).union(choice); 2]));
                    } else if inactive == Inactive::Nothing {
                        written &= !(1 << lane);
                    } else {
                        room.push((lane, [choice; 2]));
                    }
                }
                destination
            }
            CrossLane::Scatter {
                destination,
                source,
                partner,
            } => {
                room.extend(lanes_of(exec).map(|lane| {
                    let sent = (self.vector(source, lane)).union(self.choice(partner, wave, lane));
                    (partner.of(lane, wave), [sent; 2])
                }));
                destination
            }
        };
        let row = self.vectors.row_mut(destination.into());
        row.define(written);
        for (lane, [cell, _]) in room.iter().filter(|(lane, _)| written >> lane & 1 != 0) {
            row.set(*lane, *cell);
        }
    }
}

/// Holds the results of some lanes until all sources have been read.
pub type Room = Vec<(usize, [Cell; 2])>;

struct Step<'a> {
    vector: &'a Vector,
    rule: &'a Rule,
    wave: &'a Wave,
    mask: Value,
}

/// The source, if all that the operation does is to copy a vector register.
fn copied_register(vector: &Vector) -> Option<u16> {
    let is_plain = vector.op.names[0].0 == "v_mov_b32"
        && !vector.sources[0].is_modified()
        && vector.destination.part == Part::WHOLE
        && vector.dpp.is_none()
        && vector.high_sources.is_none();
    match vector.sources[0].operand {
        Operand::Vector(register) if is_plain => Some(register),
        _ => None,
    }
}
