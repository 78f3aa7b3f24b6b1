//! The scalar unit: arithmetic, branches and control of the wavefront.

pub mod control;
pub mod hardware;
pub mod table;

use crate::operand::{Operand, Type};
use crate::wave::Wave;

/// A decoded scalar operation.
pub struct Scalar {
    pub op: &'static table::Op,
    pub sources: [Operand; 2],
    pub destination: u8,
}

impl Scalar {
    #[inline(always)]
    pub fn execute(&self, wave: &mut Wave) {
        let (a, b) = (
            wave.uniform(&self.sources[0]),
            wave.uniform(&self.sources[1]),
        );
        let result = (self.op.run)(wave, a, b);
        match self.op.result {
            Type::None => {}
            ty if ty.is_wide() => wave.set_pair(self.destination, result),
            _ => wave.set_sgpr(self.destination, result as u32),
        }
    }
}
