//! Runs one instruction between loading a wavefront's registers and storing them again.

use anyroc_emulator::{Dispatch, Fault};

use super::forms::Hardware;
use crate::dispatch::{KERNARG_POINTER, descriptor};
use crate::gpu::Gpu;
use crate::tools::{Random, assemble};

/// The number of the first AccVGPR in [`Registers`], and of the registers in each of the two files.
pub const ACCUMULATION: usize = 96;
const PER_LANE: usize = 2 * ACCUMULATION;

/// All registers of lane 0, then those of lane 1, and so on. The first four are never loaded.
#[derive(Clone, PartialEq)]
pub struct Registers(Vec<u32>);

impl Registers {
    pub fn random(random: &mut Random) -> Self {
        Self((0..64 * PER_LANE).map(|_| random.bits() as u32).collect())
    }

    pub fn get(&self, lane: usize, bit: usize, width: usize) -> u64 {
        if width == 64 {
            return self.get(lane, bit, 32) | self.get(lane, bit + 32, 32) << 32;
        }
        u64::from(self.0[lane * PER_LANE + bit / 32] >> (bit % 32)) % (1 << width)
    }

    pub fn set(&mut self, lane: usize, bit: usize, width: usize, value: u64) {
        if width == 64 {
            self.set(lane, bit, 32, value & 0xffff_ffff);
            return self.set(lane, bit + 32, 32, value >> 32);
        }
        let change = (self.get(lane, bit, width) ^ value) << (bit % 32);
        self.0[lane * PER_LANE + bit / 32] ^= change as u32;
    }
}

/// Some instructions, assembled.
pub struct Machine {
    hardware: Hardware,
    prologue: Vec<u32>,
    epilogue: Vec<u32>,
    instructions: Vec<u32>,
}

impl Machine {
    pub fn new(hardware: Hardware, instructions: impl Iterator<Item = String>) -> Self {
        let assemble = |source: String| assemble(&source, hardware.target());
        let count = if hardware.has_mfma() {
            PER_LANE
        } else {
            ACCUMULATION
        };
        let each_four = |line: fn(String, usize) -> String| -> String {
            let range = |at: usize| {
                let (file, first) = (["v", "a"][at / ACCUMULATION], at % ACCUMULATION);
                format!("{file}[{first}:{}]", first + 3)
            };
            (4..count)
                .step_by(4)
                .map(|at| line(range(at), 4 * at))
                .collect()
        };
        let loads =
            each_four(|range, at| format!("global_load_dwordx4 {range}, v0, s[0:1] offset:{at}\n"));
        let stores = each_four(|range, at| {
            format!("global_store_dwordx4 v0, {range}, s[0:1] offset:{at}\n")
        });
        // A matrix instruction must ignore `exec`.
        let set_exec = if hardware.lanes == 32 {
            "s_mov_b32 exec_lo"
        } else {
            "s_mov_b64 exec"
        };
        let stride = 4 * PER_LANE;
        Self {
            hardware,
            prologue: assemble(format!(
                "v_mul_u32_u24 v0, {stride}, v0\n{loads}s_waitcnt 0\n{set_exec}, 5"
            )),
            epilogue: assemble(format!("{set_exec}, -1\n{stores}s_endpgm")),
            instructions: assemble(instructions.collect::<Vec<_>>().join("\n")),
        }
    }

    pub fn words(&mut self, index: usize) -> &mut [u32] {
        &mut self.instructions[2 * index..][..2]
    }

    /// `mode` is the descriptor's `compute_pgm_rsrc1`.
    pub fn run(&self, index: usize, mode: u32, registers: &Registers) -> Result<Registers, Fault> {
        let mut gpu = Gpu::new(self.hardware.processor);
        let instruction = &self.instructions[2 * index..][..2];
        let code = gpu.upload(&[&self.prologue, instruction, &self.epilogue].concat());
        let lanes = self.hardware.lanes as u16;
        let properties = KERNARG_POINTER | self.hardware.target().property();
        let all_vgprs = 0x3f;
        let kernel = descriptor(&mut gpu, code, [mode | all_vgprs, 2 << 1, properties]);
        let memory = gpu.upload(&registers.0);
        gpu.run(&Dispatch::new(
            kernel,
            memory,
            [lanes.into(), 1, 1],
            [lanes, 1, 1],
        ))?;
        Ok(Registers(gpu.download(memory)))
    }
}
