//! The vector ALU.

mod bits;
pub mod catalog;
pub mod compare;
mod convert;
pub mod cross_lane;
mod divide;
mod float;
mod integer;
mod media;
pub mod modifiers;
pub mod table;

use self::cross_lane::Dpp;
use self::modifiers::{Destination, Part, Source, flush_denormals, scale_and_clamp};
use self::table::{Inputs, OWN_DENORMALS, Op, Outputs};
use crate::lanes::{FEW_LANES, Row};
use crate::mode::Mode;
use crate::operand::{Operand, Type};
use crate::wave::{EXEC, FIRST_AGPR, M0, SPARE_VGPR, Wave};

/// A decoded vector operation, in any of its encodings.
#[derive(Clone)]
pub struct Vector {
    pub op: &'static Op,
    pub sources: [Source; 3],
    /// The sources for the high half of a packed result. The operation runs a second time on them.
    pub high_sources: Option<Box<[Source; 3]>>,
    pub dpp: Option<Box<Dpp>>,
    pub mask_source: Option<Operand>,
    pub destination: Destination,
    pub mask_destination: u8,
    pub writes_exec: bool,
    pub condition: u8,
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
    /// Records whether the instruction can take the fast path. The decoder calls this last.
    pub fn classify(&mut self) {
        let is_plain = !self.sources.iter().any(Source::is_modified)
            && self.high_sources.is_none()
            && self.dpp.is_none()
            && !(self.op.result.is_float() && (self.clamp || self.multiplier != 0));
        let has_floats = self
            .op
            .arguments
            .iter()
            .chain([&self.op.result])
            .any(|ty| ty.is_float());
        let denormals = if has_floats && !self.op.has(OWN_DENORMALS) {
            Mode::DENORMALS
        } else {
            0
        };
        self.plain_unless = is_plain.then_some(Mode::GPR_INDEXING | denormals);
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
        let this = if wave.mode.has(Mode::GPR_INDEXING) {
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
            let mask = unsafe { this.compute::<SIMD>(sources, wave, operand_scratch) };
            let Some(high_sources) = remaining.take() else {
                break mask;
            };
            low_half = Some(operand_scratch.outputs.value[0]);
            sources = high_sources;
        };
        let mut wide = this.op.result.is_wide();
        if let Some(low_half) = &low_half {
            wide = !this.op.result.is_short();
            pack(&mut operand_scratch.outputs.value, low_half, wide);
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
        operand_scratch: &mut OperandScratch,
    ) -> u64 {
        let (op, mode) = (self.op, wave.mode);
        let may_flush = !mode.keeps_all_denormals() && !op.has(OWN_DENORMALS);
        let mut mask = wave.exec();
        let mut rows = [[wave.vgpr(0); 2]; 3];
        for (index, (source, staged)) in
            sources.iter().zip(&mut operand_scratch.sources).enumerate()
        {
            let flush = may_flush && mode.flushes_input(source.ty);
            rows[index] = match &self.dpp {
                _ if source.ty == Type::None => break,
                Some(dpp) if index == 0 => {
                    mask = dpp.gather(wave, source.operand, staged);
                    source.modify(staged, flush);
                    [&staged[0], &staged[1]]
                }
                _ => source.fetch(wave, flush, staged),
            };
        }
        let outputs = &mut operand_scratch.outputs;
        // SAFETY: the caller's promise.
        unsafe { self.run::<SIMD>(rows, wave, mask, &mut operand_scratch.carry, outputs) };
        if (self.clamp || self.multiplier != 0) && op.result.is_float() {
            scale_and_clamp(
                &mut outputs.value,
                op.result,
                self.multiplier,
                self.clamp,
                mode,
            );
        }
        if may_flush && mode.flushes_output(op.result) {
            flush_denormals(&mut outputs.value, op.result);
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
            carry.expand(wave.uniform(operand));
        }

        let inputs = Inputs {
            sources,
            carry,
            mode,
            clamp: self.clamp,
            condition: self.condition,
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
        if self.op.result != Type::None {
            let register = self.destination.register;
            if self.destination.part != Part::WHOLE {
                self.destination
                    .place(&mut outputs.value[0], wave.vgpr(register));
            }
            wave.vgpr_mut(register).assign(&outputs.value[0], mask);
            if wide {
                wave.vgpr_mut(register + 1).assign(&outputs.value[1], mask);
            }
        }
        if self.op.gives_mask {
            let bits = outputs.mask.compress() & mask;
            wave.set_pair(self.mask_destination, bits);
            if self.writes_exec {
                wave.set_pair(EXEC, bits);
            }
        }
    }

    /// The operation with the index in `m0` added to the registers that `m0` selects.
    #[cold]
    fn indexed(&self, m0: u32) -> Self {
        let shift = |register: &mut u16, operand: usize, out_of_range: u16| {
            if m0 >> (12 + operand) & 1 != 0 {
                let moved = *register + (m0 & 0xff) as u16;
                *register = if moved / FIRST_AGPR == *register / FIRST_AGPR {
                    moved
                } else {
                    out_of_range
                };
            }
        };
        let mut copy = self.clone();
        for sources in [&mut copy.sources]
            .into_iter()
            .chain(copy.high_sources.as_deref_mut())
        {
            for (index, source) in sources.iter_mut().enumerate() {
                if let Operand::Vector(register) = &mut source.operand {
                    shift(register, index, 0);
                }
            }
        }
        shift(&mut copy.destination.register, 3, SPARE_VGPR);
        copy
    }
}

/// Joins the low half of a packed result to the high half, which is in `rows[0]`.
fn pack(rows: &mut [Row; 2], low: &Row, wide: bool) {
    if wide {
        *rows = [*low, rows[0]];
    } else {
        rows[0]
            .iter_mut()
            .zip(low.iter())
            .for_each(|(high, low)| *high = *high << 16 | low);
    }
}
