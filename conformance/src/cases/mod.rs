//! The cases, by topic.

/// A case named after its module and its function.
macro_rules! case {
    ($body:ident) => {{
        let topic = module_path!().rsplit("::").next().unwrap_or_default();
        crate::Case::new(format!("{topic}::{}", stringify!($body)), $body)
    }};
}

mod arguments;
mod batch;
mod compile;
mod device;
mod future;
mod graph;
mod headers;
mod in_place;
mod launch;
mod memory;
mod model;
mod ownership;
mod pool;
mod portable;
mod program;
mod queue;
mod refusal;
mod sharing;
mod silicon;
mod steps;
mod transfer;
mod types;
mod waves;

use crate::Case;
pub use portable::portable_texts;

/// Every case of the suite, the simplest first.
pub fn cases() -> Vec<Case> {
    let topics = [
        device::cases(),
        memory::cases(),
        launch::cases(),
        arguments::cases(),
        refusal::cases(),
        program::cases(),
        compile::cases(),
        headers::cases(),
        types::cases(),
        portable::cases(),
        waves::cases(),
        queue::cases(),
        batch::cases(),
        steps::cases(),
        graph::cases(),
        ownership::cases(),
        sharing::cases(),
        transfer::cases(),
        future::cases(),
        in_place::cases(),
        pool::cases(),
        silicon::cases(),
        model::cases(),
    ];
    topics.into_iter().flatten().collect()
}
