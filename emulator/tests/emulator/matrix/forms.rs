//! Each matrix instruction, and which element a place in its registers holds.
//!
//! The emulator maps elements to places. These go the other way, as the manuals' formulas do.

use anyroc_emulator::Processor;

use super::format::Format;
use crate::target::Target;

// A mnemonic here is followed by its number of blocks, if it has several and does not say so.
const GFX90A: &str = "
    f32_32x32x1f32/2 f32_16x16x1f32/4 f32_4x4x1f32/16 f32_32x32x2f32 f32_16x16x4f32
    f32_32x32x4f16/2 f32_16x16x4f16/4 f32_4x4x4f16/16 f32_32x32x8f16 f32_16x16x16f16
    f32_32x32x2bf16/2 f32_16x16x2bf16/4 f32_4x4x2bf16/16 f32_32x32x4bf16 f32_16x16x8bf16
    f32_32x32x4bf16_1k/2 f32_16x16x4bf16_1k/4 f32_4x4x4bf16_1k/16 f32_32x32x8bf16_1k f32_16x16x16bf16_1k
    i32_32x32x4i8/2 i32_16x16x4i8/4 i32_4x4x4i8/16 i32_32x32x8i8 i32_16x16x16i8
    f64_16x16x4f64 f64_4x4x4f64/4";
const GFX942: &str = "
    f32_32x32x1_2b_f32 f32_16x16x1_4b_f32 f32_4x4x1_16b_f32 f32_32x32x2_f32 f32_16x16x4_f32
    f32_32x32x4_2b_f16 f32_16x16x4_4b_f16 f32_4x4x4_16b_f16 f32_32x32x8_f16 f32_16x16x16_f16
    f32_32x32x4_2b_bf16 f32_16x16x4_4b_bf16 f32_4x4x4_16b_bf16 f32_32x32x8_bf16 f32_16x16x16_bf16
    i32_32x32x4_2b_i8 i32_16x16x4_4b_i8 i32_4x4x4_16b_i8 i32_32x32x16_i8 i32_16x16x32_i8
    f32_16x16x32_bf8_bf8 f32_16x16x32_bf8_fp8 f32_16x16x32_fp8_bf8 f32_16x16x32_fp8_fp8
    f32_32x32x16_bf8_bf8 f32_32x32x16_bf8_fp8 f32_32x32x16_fp8_bf8 f32_32x32x16_fp8_fp8
    f32_16x16x8_xf32 f32_32x32x4_xf32 f64_16x16x4_f64 f64_4x4x4_4b_f64";
const GFX11: &str = "
    f32_16x16x16_f16 f32_16x16x16_bf16 f16_16x16x16_f16 bf16_16x16x16_bf16 i32_16x16x16_iu8 i32_16x16x16_iu4";
const GFX12_ADDS: &str = "
    i32_16x16x32_iu4 f32_16x16x16_fp8_fp8 f32_16x16x16_fp8_bf8 f32_16x16x16_bf8_fp8 f32_16x16x16_bf8_bf8";

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Gfx90a,
    Gfx942,
    Gfx11,
    Gfx12,
}

#[derive(Clone, Copy)]
pub struct Hardware {
    pub processor: Processor,
    pub family: Family,
    pub lanes: usize,
}

#[derive(Clone)]
pub struct Form {
    pub hardware: Hardware,
    pub name: String,
    pub size: usize,
    pub depth: usize,
    pub blocks: usize,
    pub inputs: [Format; 2],
    pub result: Format,
}

/// A block, and a row and a column in it. B is seen transposed, so its column is k like A's.
pub type Position = [usize; 3];

impl Hardware {
    pub fn target(self) -> Target {
        Target {
            processor: self.processor,
            lanes: self.lanes as _,
        }
    }

    pub fn has_mfma(self) -> bool {
        matches!(self.family, Family::Gfx90a | Family::Gfx942)
    }

    pub fn forms(self) -> Vec<Form> {
        let names = match self.family {
            Family::Gfx90a => GFX90A.into(),
            Family::Gfx942 => GFX942.into(),
            Family::Gfx11 => GFX11.into(),
            Family::Gfx12 => [GFX11, GFX12_ADDS].concat(),
        };
        names
            .split_whitespace()
            .map(|name| self.form(name))
            .collect()
    }

    pub fn form(self, entry: &str) -> Form {
        let (name, blocks) = entry.split_once('/').unwrap_or((entry, "1"));
        let (result, rest) = name.split_once('_').unwrap();
        let [size, _, rest] = rest.splitn(3, 'x').collect::<Vec<_>>()[..] else {
            panic!("{name} has no shape")
        };
        let (depth, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap());
        let mut words: Vec<_> = rest
            .split('_')
            .filter(|word| !matches!(*word, "" | "1k"))
            .collect();
        let blocks = words[0]
            .strip_suffix('b')
            .inspect(|_| _ = words.remove(0))
            .unwrap_or(blocks);
        let format = |name| Format::named(name, self.family == Family::Gfx942);
        Form {
            hardware: self,
            name: format!("v_{}_{name}", if self.has_mfma() { "mfma" } else { "wmma" }),
            size: size.parse().unwrap(),
            depth: depth.parse().unwrap(),
            blocks: blocks.parse().unwrap(),
            inputs: [words[0], words[words.len() - 1]].map(format),
            result: format(result),
        }
    }
}

impl Form {
    /// How many elements of A a lane has room for.
    pub fn inputs_per_lane(&self) -> usize {
        let shared = self.blocks * self.size * self.depth / self.hardware.lanes;
        match self.hardware.family {
            Family::Gfx11 => self.depth,
            _ => shared.max(32 / self.inputs[0].bits()),
        }
    }

    pub fn results_per_lane(&self) -> usize {
        self.blocks * self.size * self.size / self.hardware.lanes
    }

    /// The bits from one element of C or D to the next.
    pub fn result_pitch(&self) -> usize {
        match self.hardware.family {
            Family::Gfx11 => 32,
            _ => self.result.bits(),
        }
    }

    /// The element of A, or of B, that is number `index` in `lane`. Some lanes can be unused.
    pub fn input_at(&self, lane: usize, index: usize) -> Option<Position> {
        let (across, group) = (lane % self.size, lane / self.size);
        let (second, upper) = (group % 2, group / 2);
        let k = match (self.hardware.family, self.inputs[0].bits(), self.depth) {
            (Family::Gfx90a | Family::Gfx942, ..) => {
                group / self.blocks * self.inputs_per_lane() + index
            }
            (Family::Gfx11, ..) => index,
            (_, 16, _) => 8 * (upper + index / 4) + 4 * second + index % 4,
            (_, 8, _) => 8 * second + 4 * upper + index,
            (.., 16) if upper == 1 => return None,
            (.., 16) => 8 * second + index,
            _ => 16 * second + 8 * upper + index,
        };
        Some([group % self.blocks, across, k])
    }

    pub fn result_at(&self, lane: usize, index: usize) -> Position {
        let group = lane / self.size;
        let (block, row) = match (self.hardware.family, self.result, self.size) {
            (Family::Gfx11, ..) => (0, self.hardware.lanes / 16 * index + group),
            (Family::Gfx12, ..) => (0, 8 * (group % 2) + 4 * (group / 2) + index),
            (_, Format::F64, 4) => (group % 4, group / 4),
            (_, Format::F64, _) => (0, 4 * index + group),
            (.., 4) => (group, index),
            (.., 16) => (index / 4, 4 * group + index % 4),
            _ => (index / 16, 8 * (index / 4 % 4) + 4 * group + index % 4),
        };
        [block, row, lane % self.size]
    }
}
