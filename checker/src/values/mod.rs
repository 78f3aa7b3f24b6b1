//! Finds the uses of values that nothing has written.
//!
//! Each bit of each register and of private and group memory is defined or not, as is each byte of a
//! buffer. Loading and moving undefined bits is no finding, since compilers do that freely. They are
//! followed until they decide a branch, form an address or leave the kernel.

mod access;
mod bits;
mod copies;
mod definedness;
mod forms;
mod host;
mod local;
mod matrix;
mod origin;
mod plan;
mod registers;
mod report;
mod rows;
mod rules;
mod scalar;
mod vector;

use anyroc_emulator::decoded::{Instruction, M0, Operand, Scalar, Wave};
use anyroc_emulator::{AccessKind, Listing, MemoryAccess, Segment};

use self::access::Mover;
use self::copies::Copies;
pub use self::definedness::Definedness;
pub use self::host::{copied, first_unwritten, written};
use self::local::Local;
use self::origin::{Cell, Loads};
use self::plan::{Plan, Shape, Step, Transit};
use self::registers::Registers;
use self::report::{Reporter, Usage, Use, report};
use self::rules::Effect;
use self::vector::Room;
use crate::findings::Findings;
use crate::observer::{Check, Now};
use crate::operands::vector_of;
use crate::scene::{Group, Scene, lanes_of};

// LLVM's calling convention keeps these in fixed scalar registers.
const RETURN_ADDRESS: u8 = 30;
const STACK_POINTER: u8 = 32;

#[derive(Default)]
pub struct Values {
    loads: Loads,
    /// The memory instruction that is making its accesses.
    transit: Transit,
    /// Whether the stack pointer counts the bytes of one lane, not those of the wave.
    has_flat_stack: bool,
    room: Room,
}

pub struct GroupValues {
    /// Each is made at its first instruction, which shows how the wave was started.
    waves: Vec<Option<Box<WaveValues>>>,
    lds: Local,
}

struct WaveValues {
    registers: Registers,
    scratch: Local,
    copies: Copies,
    /// The return address and the stack pointer of each call that has not returned.
    calls: Vec<(u64, u32)>,
}

impl WaveValues {
    #[cold]
    fn new(now: &Now<'_>) -> Box<Self> {
        Box::new(Self {
            registers: Registers::new(now.wave.start()),
            scratch: Local::private(now.scene.dispatch.private_bytes()),
            copies: Copies::default(),
            calls: Vec::new(),
        })
    }
}

impl Values {
    /// The slow way, for an instruction that may read undefined bits.
    #[inline(never)]
    fn follow(&mut self, own: &mut WaveValues, now: &mut Now<'_>, listing: &Listing, plan: &Plan) {
        let wave = now.wave.state();
        for (step, planned) in listing.steps().iter().zip(&plan.steps) {
            let (registers, mut found) = (&mut own.registers, None);
            match (step, planned, vector_of(step)) {
                (_, Step::Vector(rule), Some(vector)) if vector.is_indexed(wave) => {
                    found = registers.take_index(wave);
                    let indexed = vector.indexed(wave.sgpr(M0));
                    registers.run_vector(&indexed, rule, wave, &mut self.room);
                }
                (_, Step::Vector(rule), Some(vector)) => {
                    registers.run_vector(vector, rule, wave, &mut self.room)
                }
                (Instruction::Uniform(uniform), Step::Vector(rule), _) => {
                    registers.run_uniform(&uniform.vector, uniform.destination, rule, wave)
                }
                (Instruction::Scalar(scalar), Step::Scalar(rule), _) => {
                    found = registers.run_scalar(scalar, rule, wave);
                    self.follow_calls(own, scalar, rule.effect, wave, now.wave.pc());
                }
                (Instruction::CrossLane(step), ..) => {
                    registers.run_cross_lane(step, wave, &mut self.room)
                }
                (_, Step::Matrix(product), _) => registers.run_matrix(product, wave),
                _ => {}
            }
            report(found, &self.loads, now);
        }
        report(own.registers.take_exec(wave), &self.loads, now);
    }

    /// When a function returns, its frame is free, and the next one must not inherit its values.
    fn follow_calls(
        &self,
        own: &mut WaveValues,
        scalar: &Scalar,
        effect: Effect,
        wave: &Wave,
        pc: u64,
    ) {
        let stack = wave.sgpr(STACK_POINTER);
        if effect == Effect::Call && scalar.destination == RETURN_ADDRESS {
            // Each frame takes at least this much, so only code that never returns gets deeper.
            own.calls
                .truncate(anyroc_emulator::MAX_PRIVATE_SEGMENT as usize / 4);
            own.calls.push((pc + 4, stack));
        } else if effect == Effect::Return
            && scalar.sources[0] == Operand::Scalar(RETURN_ADDRESS)
            && own
                .calls
                .pop_if(|call| *call == (wave.pair(RETURN_ADDRESS), stack))
                .is_some()
        {
            let scale = if self.has_flat_stack {
                1
            } else {
                wave.size.lanes()
            };
            own.scratch.release(u64::from(stack) / scale as u64);
        }
    }

    #[cold]
    fn report_address(&self, registers: &Registers, now: &mut Now<'_>, plan: &Plan) {
        let cell = |lane| {
            let cells = plan
                .address
                .iter()
                .map(|used| registers.get(used.register, lane));
            cells.fold(Cell::DEFINED, Cell::union)
        };
        let guilty = lanes_of(now.wave.exec()).filter(|lane| cell(*lane).undefined != 0);
        let lanes = guilty.fold(0, |lanes, lane| lanes | 1 << lane);
        let found = Use::of_lanes(Usage::Address, lanes, |lane| cell(lane).origin);
        report(found, &self.loads, now);
    }

    #[inline]
    fn begin_accesses(
        &mut self,
        registers: &mut Registers,
        now: &mut Now<'_>,
        plan: &Plan,
        listing: &Listing,
    ) {
        let exec = now.wave.exec();
        if !plan.reads.is_defined(registers, exec) {
            self.report_address(registers, now, plan);
        }
        // The lanes that are out of a descriptor's range make no access, and receive zeros.
        plan.writes.define(registers, exec);
        self.transit = plan.transit;
        self.has_flat_stack |= plan.transit.is_scratch;
        if let (Some(_), [Instruction::Memory(memory)]) = (plan.transit.form, listing.steps()) {
            registers.stage(&plan.transit, memory.transfer.writes(), now.wave.state());
        }
    }
}

impl Check for Values {
    type Group = GroupValues;

    fn begin_group(&mut self, group: &Group, scene: &Scene<'_>) -> GroupValues {
        self.has_flat_stack |= scene.processor.facts().family.has_architected_scratch;
        GroupValues {
            waves: (0..group.waves()).map(|_| None).collect(),
            lds: Local::group(scene.dispatch.group_bytes()),
        }
    }

    #[inline]
    fn instruction(&mut self, state: &mut GroupValues, now: &mut Now<'_>, listing: &Listing) {
        let wave = now.wave.state();
        let own = state.waves[wave.index].get_or_insert_with(|| WaveValues::new(now));
        if let Some(variable) = &now.new_variable {
            let (pc, end) = (
                now.wave.pc(),
                variable.address.saturating_add(variable.size),
            );
            own.scratch.declare(variable.address..end, wave.exec(), pc);
            (self.loads.names.entry(pc)).or_insert_with(|| variable.name().into());
        }
        let plan = listing.note(|| Plan::new(listing, wave));
        let is_indexed = || vector_of(&listing.steps()[0]).is_some_and(|x| x.is_indexed(wave));
        let lanes = match plan.shape {
            Shape::Simple => wave.exec(),
            Shape::Vector if !is_indexed() => wave.exec(),
            Shape::Matrix => wave.size.all(),
            Shape::Memory => return self.begin_accesses(&mut own.registers, now, plan, listing),
            Shape::Vector | Shape::Intricate => return self.follow(own, now, listing, plan),
        };
        if plan.reads.is_defined(&own.registers, lanes) {
            plan.writes.define(&mut own.registers, lanes);
        } else {
            self.follow(own, now, listing, plan);
        }
    }

    fn access(&mut self, state: &mut GroupValues, now: &mut Now<'_>, access: &MemoryAccess<'_>) {
        let (wave, transit) = (now.wave.state(), &self.transit);
        let Some(own) = &mut state.waves[wave.index] else {
            return;
        };
        let mut mover = Mover {
            access,
            now,
            registers: &mut own.registers,
            loads: &mut self.loads,
        };
        match access.segment {
            Segment::Group => mover.local(&mut state.lds),
            Segment::Private => mover.local(&mut own.scratch),
            _ => mover.global(&mut own.copies),
        }
        if access.kind == AccessKind::Load {
            mover.receive_excess();
            if transit.form.is_some() {
                own.registers.unstage(transit, access, wave);
            }
        }
    }

    fn end_group(
        &mut self,
        state: GroupValues,
        group: &Group,
        scene: &Scene<'_>,
        findings: &mut Findings,
    ) {
        let mut reporter = Reporter {
            loads: &self.loads,
            group,
            scene,
            findings,
        };
        for (index, own) in state.waves.into_iter().enumerate() {
            if let Some(mut own) = own {
                own.copies.finish(index, &mut reporter);
            }
        }
    }
}
