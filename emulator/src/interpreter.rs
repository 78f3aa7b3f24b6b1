//! The loop that executes one wavefront's instructions.

use crate::Controls;
use crate::code::{Code, Dialect};
use crate::decode::Instruction;
use crate::fault::Step;
use crate::memory::addressing::Addresses;
use crate::memory::spaces::Spaces;
use crate::vector::OperandScratch;
use crate::wave::{State, Wave};

/// All that a wavefront uses besides its own registers.
pub struct Interpreter<'a> {
    pub dialect: Dialect,
    pub code: &'a mut Code,
    pub operand_scratch: &'a mut OperandScratch,
    /// Room for the addresses of a memory instruction.
    pub addresses: Addresses,
    /// The most times that any wavefront of the group has arrived at the barrier.
    pub barrier_signals: u64,
    pub spaces: Spaces<'a>,
    pub controls: &'a Controls<'a>,
}

impl Interpreter<'_> {
    /// Runs `wave` until it leaves the running state or has executed `until` instructions in all.
    /// After a fault, its program counter is at the instruction to blame.
    pub fn run(&mut self, wave: &mut Wave, until: u64) -> Step {
        #[cfg(target_arch = "x86_64")]
        if crate::lanes::has_avx2() {
            // SAFETY: the host has the features.
            return unsafe { self.run_with_avx2(wave, until) };
        }
        // SAFETY: only on x86-64 do the vectorised loops need optional features.
        unsafe { self.run_blocks::<{ !cfg!(target_arch = "x86_64") }>(wave, until) }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,bmi1,popcnt")]
    fn run_with_avx2(&mut self, wave: &mut Wave, until: u64) -> Step {
        // SAFETY: this function has the features.
        unsafe { self.run_blocks::<true>(wave, until) }
    }

    /// # Safety
    ///
    /// As for [`Plain::execute`](crate::vector::plain::Plain::execute).
    #[inline(always)]
    unsafe fn run_blocks<const SIMD: bool>(&mut self, wave: &mut Wave, until: u64) -> Step {
        while wave.state == State::Running && wave.executed < until {
            let block = self
                .code
                .block(wave.pc, &mut self.spaces.global, self.dialect)?;
            wave.pc = block.end;
            wave.executed += block.length;
            for (instruction, offset) in &block.steps {
                let pc = || block.start.wrapping_add((*offset).into());
                let (scratch, spaces) = (&mut *self.operand_scratch, &mut self.spaces);
                let mut step = Ok(());
                match instruction {
                    Instruction::Scalar(scalar) => scalar.execute(wave),
                    // SAFETY: the caller's promise.
                    Instruction::Plain(plain) => unsafe { plain.execute::<SIMD>(wave, scratch) },
                    Instruction::Vector(vector) => vector.execute(wave, scratch),
                    Instruction::Uniform(uniform) => uniform.execute(wave, scratch),
                    Instruction::Matrix(matrix) => matrix.execute(wave),
                    Instruction::CrossLane(cross_lane) => cross_lane.execute(wave),
                    Instruction::Control(control) => {
                        step = control.execute(wave, self.controls, &mut self.barrier_signals)
                    }
                    Instruction::ScalarMemory(memory) => step = memory.execute(wave, spaces),
                    Instruction::Memory(memory) => {
                        step = memory.execute(wave, spaces, &mut self.addresses)
                    }
                    Instruction::Observe(listing) => {
                        if let Some(watch) = &mut spaces.watch {
                            watch.instruction(wave, pc(), listing);
                        }
                    }
                }
                if step.is_err() {
                    wave.pc = pc();
                    return step;
                }
            }
        }
        Ok(())
    }
}
