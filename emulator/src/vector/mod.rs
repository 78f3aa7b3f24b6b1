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
pub mod table;
pub mod uniform;

use self::dpp::Dpp;
use self::modifiers::{
    Destination, Part, Source, flush_denormals, limit_overflow, scale_and_clamp,
};
use self::table::{ANY_INDEX, Flags, HAS_POLE, Inputs, OWN_DENORMALS, Op, Outputs};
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
    /// Set if the instruction has no modifiers. It can then take the fast path whenever these bits
    /// of `MODE` have their usual values.
    pub plain_unless: Option<u32>,
}

/// Room for an operation's modified sources and its results.
#[derive(Default)]
pub struct OperandScratch {
    sources: [[Row; 2]; 3],
    carry: Row,
    outputs: Outputs,
}

impl Vector {
    #[inline(always)]
    pub fn has(&self, flags: Flags) -> bool {
        self.flags & flags != 0
    }

    /// Records whether the instruction can take the fast path. The decoder calls this last.
    pub fn classify(&mut self) {
        let is_plain = !self.sources.iter().any(Source::is_modified)
            && self.high_sources.is_none()
            && self.dpp.is_none()
            && !self.has(ANY_INDEX)
            && !(self.op.result.is_float() && (self.clamp || self.multiplier != 0));
        let flag = |is_set: bool, bits: u32| if is_set { bits } else { 0 };
        let denormals = flag(
            self.op.has_floats() && !self.has(OWN_DENORMALS),
            Mode::DENORMALS,
        );
        let overflow = flag(self.op.result == Type::F16, Mode::FP16_OVERFLOW);
        self.plain_unless = is_plain.then_some(Mode::GPR_INDEXING | denormals | overflow);
    }

    /// # Safety
    ///
    /// `SIMD` may be true only if the host has the features that [`Op::all_lanes`] needs.
    #[inline(always)]
    pub unsafe fn execute<const SIMD: bool>(
        &self,
        wave: &mut Wave,
        operand_scratch: &mut OperandScratch,
    ) {
        if self
            .plain_unless
            .is_some_and(|bits| (wave.mode.0 ^ Mode::DENORMALS) & bits == 0)
        {
            let OperandScratch {
                sources: [a, b, c],
                carry,
                outputs,
            } = operand_scratch;
            let rows = [
                self.sources[0].fetch_plain(wave, a),
                self.sources[1].fetch_plain(wave, b),
                self.sources[2].fetch_plain(wave, c),
            ];
            let mask = wave.exec();
            // SAFETY: the caller's promise.
            unsafe { self.run::<SIMD>(rows, wave, mask, carry, outputs) };
            return self.write(wave, outputs, self.op.result.is_wide(), mask);
        }

        let indexed;
        let this = if wave.mode.has(Mode::GPR_INDEXING) || self.has(ANY_INDEX) {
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
    /// As for [`Self::execute`].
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
        let mut rows = [[wave.vgpr(0); 2]; 3];
        for (index, (source, staged)) in
            sources.iter().zip(&mut operand_scratch.sources).enumerate()
        {
            let flush = may_flush && mode.flushes_input(source.ty);
            rows[index] = match &self.dpp {
                _ if source.ty == Type::None => break,
                Some(dpp) if index == 0 => {
                    mask = dpp.gather(wave, source.operand, staged);
                    source.modify(staged, size, flush);
                    [&staged[0], &staged[1]]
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
    /// As for [`Self::execute`].
    #[inline(always)]
    unsafe fn run<const SIMD: bool>(
        &self,
        sources: [[&Row; 2]; 3],
        wave: &Wave,
        mask: u64,
        carry: &mut Row,
        outputs: &mut Outputs,
    ) {
        let (op, mode) = (self.op, wave.mode);
        if let Some(operand) = self.mask_source {
            carry.expand(wave.size, wave.uniform(operand));
        }

        let inputs = Inputs {
            sources,
            carry,
            size: wave.size,
            mode,
            clamp: self.clamp,
            selector: self.selector,
        };
        match op.all_lanes {
            Some(all_lanes)
                if SIMD && mode.always_rounds_to_nearest() && mask.count_ones() >= FEW_LANES =>
            {
                // SAFETY: the caller's promise.
                unsafe { all_lanes(outputs, &inputs) }
            }
            _ => (op.each_lane)(outputs, &inputs, mask),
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
fn pack(rows: &mut [Row; 2], size: WaveSize, low: &Row, wide: bool) {
    if wide {
        *rows = [*low, rows[0]];
    } else {
        size.for_each(|lane| rows[0][lane] = rows[0][lane] << 16 | low[lane]);
    }
}
