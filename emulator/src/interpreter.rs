//! The loop that executes one wavefront's instructions.

use crate::code::Code;
use crate::decode::Instruction;
use crate::fault::Step;
use crate::memory::spaces::Spaces;
use crate::vector::OperandScratch;
use crate::wave::{State, Wave};
use crate::{Controls, Processor};

/// All that a wavefront uses besides its own registers.
pub struct Interpreter<'a> {
    pub processor: Processor,
    pub code: &'a mut Code,
    pub operand_scratch: &'a mut OperandScratch,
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
    /// As for [`Vector::execute`](crate::vector::Vector::execute).
    #[inline(always)]
    unsafe fn run_blocks<const SIMD: bool>(&mut self, wave: &mut Wave, until: u64) -> Step {
        while wave.state == State::Running && wave.executed < until {
            let block = self
                .code
                .block(wave.pc, &mut self.spaces.global, self.processor)?;
            wave.pc = block.end;
            wave.executed += block.instructions.len() as u64;
            for (instruction, offset) in &block.instructions {
                let mut step = Ok(());
                match instruction {
                    Instruction::Scalar(scalar) => scalar.execute(wave),
                    // SAFETY: the caller's promise.
                    Instruction::Vector(vector) => unsafe {
                        vector.execute::<SIMD>(wave, self.operand_scratch)
                    },
                    Instruction::CrossLane(cross_lane) => cross_lane.execute(wave),
                    Instruction::Control(control) => step = control.execute(wave, self.controls),
                    Instruction::ScalarMemory(memory) => {
                        step = memory.execute(wave, &mut self.spaces)
                    }
                    Instruction::Memory(memory) => step = memory.execute(wave, &mut self.spaces),
                }
                step.inspect_err(|_| wave.pc = block.start + u64::from(*offset))?;
            }
        }
        Ok(())
    }
}
