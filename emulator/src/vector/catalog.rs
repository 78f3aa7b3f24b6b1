//! Every vector operation, by opcode.

use super::table::Op;
use super::{bits, compare, convert, divide, float, integer, media};
use crate::Processor;

fn all() -> impl Iterator<Item = &'static Op> {
    [
        integer::OPS,
        bits::OPS,
        float::OPS,
        compare::OPS,
        convert::OPS,
        divide::OPS,
        media::OPS,
    ]
    .into_iter()
    .flatten()
}

pub fn find(code: u16, processor: Processor) -> Option<&'static Op> {
    all().find(|op| op.code == code && op.exists_on(processor))
}
