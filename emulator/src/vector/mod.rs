//! The vector ALU.

mod bits;
pub mod catalog;
pub mod compare;
mod convert;
pub mod cross_lane;
mod divide;
pub mod dpp;
mod extremes;
mod float;
mod indexing;
mod integer;
mod media;
pub mod modifiers;
pub mod plain;
pub mod table;
pub mod uniform;

use self::dpp::Dpp;
use self::modifiers::{
    Destination, Part, Source, flush_denormals, limit_overflow, scale_and_clamp,
};
use self::table::{Flags, HAS_POLE, Inputs, OWN_DENORMALS, Op, Outputs, Settings};
use crate::lanes::{FEW_LANES, Row, WaveSize};
use crate::mode::Mode;
use crate::operand::{Operand, Type};
use crate::wave::{EXEC, M0, Wave};

/// A decoded vector operation, in any of its encodings.
#[derive(Clone)]
pub struct Vector {
    pub op: &'static Op,
    pub flags: Flags,
    pub sources: [Source; 3],
    /// The sources for the high half of a packed result. The operation runs a second time on them.
    pub high_sources: Option<Box<[Source; 3]>>,
    pub dpp: Option<Box<Dpp>>,
    pub mask_source: Option<Operand>,
    pub destination: Destination,
    pub mask_destination: u8,
    pub writes_exec: bool,
    pub selector: u8,
    pub clamp: bool,
    pub multiplier: u8,
}

/// Room for an operation's modified sources and its results.
#[derive(Default)]
pub struct OperandScratch {
    sources: [[Row; 2]; 3],
    carry: [Row; 2],
    outputs: Outputs,
}

impl Vector {
    #[inline(always)]
    pub fn has(&self, flags: Flags) -> bool {
        self.flags & flags != 0
    }

    #[inline(always)]
    fn settings(&self, mode: Mode) -> Settings {
        Settings {
            mode,
            clamp: self.clamp,
            selector: self.selector,
        }
    }

    #[inline(never)]
    pub fn execute(&self, wave: &mut Wave, operand_scratch: &mut OperandScratch) {
        #[cfg(target_arch = "x86_64")]
        if crate::lanes::has_avx2() {
            // SAFETY: the host has the features.
            return unsafe { self.execute_with_avx2(wave, operand_scratch) };
        }
        // SAFETY: only on x86-64 do the vectorised loops need optional features.
        unsafe { self.execute_halves::<{ !cfg!(target_arch = "x86_64") }>(wave, operand_scratch) }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,bmi1,popcnt")]
    fn execute_with_avx2(&self, wave: &mut Wave, operand_scratch: &mut OperandScratch) {
        // SAFETY: this function has the features.
        unsafe { self.execute_halves::<true>(wave, operand_scratch) }
    }

    /// # Safety
    ///
    /// `SIMD` may be true only if the host has the features that [`Op::all_lanes`] needs.
    #[inline(always)]
    unsafe fn execute_halves<const SIMD: bool>(
        &self,
        wave: &mut Wave,
        operand_scratch: &mut OperandScratch,
    ) {
        let indexed;
        let this = if self.is_indexed(wave) {
            indexed = self.indexed(wave.sgpr(M0));
            &indexed
        } else {
            self
        };
        let mut low_half = None;
        let mut sources = &this.sources;
        let mut remaining = this.high_sources.as_deref();
        let mask = loop {
            // SAFETY: the caller's promise.
            let mask = unsafe { this.compute::<SIMD>(sources, wave, wave.exec(), operand_scratch) };
            let Some(high_sources) = remaining.take() else {
                break mask;
            };
            low_half = Some(operand_scratch.outputs.value[0]);
            sources = high_sources;
        };
        let mut wide = this.op.result.is_wide();
        if let Some(low_half) = &low_half {
            wide = !this.op.result.is_short();
            pack(
                &mut operand_scratch.outputs.value,
                wave.size,
                low_half,
                wide,
            );
        }
        this.write(wave, &mut operand_scratch.outputs, wide, mask);
    }

    /// Leaves the result in `operand_scratch`, and returns the lanes for which it is valid.
    ///
    /// # Safety
    ///
    /// As for [`Self::execute_halves`].
    #[inline(always)]
    unsafe fn compute<const SIMD: bool>(
        &self,
        sources: &[Source; 3],
        wave: &Wave,
        mut mask: u64,
        operand_scratch: &mut OperandScratch,
    ) -> u64 {
        let (op, mode, size) = (self.op, wave.mode, wave.size);
        let may_flush = !mode.keeps_all_denormals() && !self.has(OWN_DENORMALS);
        let mut rows = [wave.vgpr_pair(0); 3];
        for (index, (source, staged)) in
            sources.iter().zip(&mut operand_scratch.sources).enumerate()
        {
            let flush = may_flush && mode.flushes_input(source.ty);
            rows[index] = match &self.dpp {
                _ if source.ty == Type::None => break,
                Some(dpp) if index == 0 => {
                    mask = dpp.gather(wave, source.operand, staged);
                    source.modify(staged, size, flush);
                    staged
                }
                _ => source.fetch(wave, flush, staged),
            };
        }
        let outputs = &mut operand_scratch.outputs;
        // SAFETY: the caller's promise.
        unsafe { self.run::<SIMD>(rows, wave, mask, &mut operand_scratch.carry, outputs) };
        if mode.has(Mode::FP16_OVERFLOW) && op.result == Type::F16 {
            limit_overflow(&mut outputs.value[0], sources, rows, self.has(HAS_POLE));
        }
        if (self.clamp || self.multiplier != 0) && op.result.is_float() {
            scale_and_clamp(
                &mut outputs.value,
                size,
                op.result,
                self.multiplier,
                self.clamp,
                mode,
            );
        }
        if may_flush && mode.flushes_output(op.result) {
            flush_denormals(&mut outputs.value, size, op.result);
        }
        mask
    }

    /// # Safety
    ///
    /// As for [`Self::execute_halves`].
    #[inline(always)]
    unsafe fn run<const SIMD: bool>(
        &self,
        sources: [&[Row; 2]; 3],
        wave: &Wave,
        mask: u64,
        carry: &mut [Row; 2],
        outputs: &mut Outputs,
    ) {
        let (op, mode) = (self.op, wave.mode);
        if let Some(operand) = self.mask_source {
            carry[0].expand(wave.size, wave.uniform(&operand));
        }

        let settings = self.settings(mode);
        match op.all_lanes {
            Some(all_lanes)
                if SIMD && mode.always_rounds_to_nearest() && mask.count_ones() >= FEW_LANES =>
            {
                let [a, b, c] = sources;
                let c = if self.mask_source.is_some() { carry } else { c };
                // SAFETY: the caller's promise.
                unsafe { all_lanes(outputs, a, b, c, settings, wave.size) }
            }
            _ => {
                let carry = &carry[0];
                (op.each_lane)(
                    outputs,
                    &Inputs {
                        sources,
                        carry,
                        settings,
                    },
                    mask,
                )
            }
        }
    }

    #[inline(always)]
    fn write(&self, wave: &mut Wave, outputs: &mut Outputs, wide: bool, mask: u64) {
        let size = wave.size;
        if self.op.result != Type::None {
            let register = self.destination.register;
            if self.destination.part != Part::WHOLE {
                self.destination
                    .place(&mut outputs.value[0], size, wave.vgpr(register));
            }
            wave.vgpr_mut(register)
                .assign(size, &outputs.value[0], mask);
            if wide {
                wave.vgpr_mut(register + 1)
                    .assign(size, &outputs.value[1], mask);
            }
        }
        if self.op.gives_mask {
            let bits = outputs.mask.compress(size) & mask;
            wave.set_mask(self.mask_destination, bits);
            if self.writes_exec {
                wave.set_mask(EXEC, bits);
            }
        }
    }
}

/// Joins the low half of a packed result to the high half, which is in `rows[0]`.
#[inline(always)]
fn pack(rows: &mut [Row; 2], size: WaveSize, low: &Row, wide: bool) {
    if wide {
        *rows = [*low, rows[0]];
    } else {
        size.for_each(|lane| rows[0][lane] = rows[0][lane] << 16 | low[lane]);
    }
}
