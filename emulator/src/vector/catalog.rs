//! Every vector operation, by mnemonic.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::table::{Flags, Op};
use super::{bits, compare, convert, divide, extremes, float, integer, media};

/// `stem` is a mnemonic without its prefix, such as `add_f32`. The scalar, packed and dual forms of
/// an operation share it.
pub fn find(stem: &str) -> Option<(&'static Op, Flags)> {
    static BY_STEM: LazyLock<BTreeMap<&str, (&Op, Flags)>> = LazyLock::new(|| {
        let tables = [
            integer::OPS,
            bits::OPS,
            float::OPS,
            extremes::OPS,
            compare::OPS,
            convert::OPS,
            divide::OPS,
            media::OPS,
        ];
        let entries = |op: &'static Op| {
            let names = op.names.iter();
            names.map(move |(name, flags)| (&name["v_".len()..], (op, *flags)))
        };
        tables.into_iter().flatten().flat_map(entries).collect()
    });
    BY_STEM.get(stem).copied()
}
