//! Uses of uninitialised values.

mod assembly;
mod flow;
mod planted;

use anyroc_test_support::Trial;

pub fn cases() -> Vec<Trial> {
    let modules = [planted::cases, assembly::cases, flow::cases];
    modules.iter().flat_map(|cases| cases()).collect()
}
