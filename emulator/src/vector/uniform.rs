//! Vector operations that run once for the whole wave, whatever `exec` holds: the scalar unit's
//! floating-point instructions, and `v_s_*`.

use super::{OperandScratch, Vector};
use crate::wave::Wave;

pub struct Uniform {
    pub vector: Vector,
    /// A comparison has none, and sets `scc`.
    pub destination: Option<u8>,
}

impl Uniform {
    #[inline(never)]
    pub fn execute(&self, wave: &mut Wave, scratch: &mut OperandScratch) {
        let vector = &self.vector;
        // SAFETY: without SIMD, it needs no features.
        unsafe { vector.compute::<false>(&vector.sources, wave, 1, scratch) };
        match self.destination {
            Some(register) => wave.set_sgpr(register, scratch.outputs.value[0][0]),
            None => wave.scc = scratch.outputs.mask[0] != 0,
        }
    }
}
