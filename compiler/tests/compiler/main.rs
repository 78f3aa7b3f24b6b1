//! The compiler's tests: on the real toolchains, and on a mock where a compile must be held or counted.

mod cache;
mod child;
mod dependencies;
mod devices;
mod fallback;
mod headers;
mod isolation;
mod mock;
mod portable;
mod saved;
mod selection;
mod sources;
mod stages;
mod toolchains;
mod waves;

use std::process::ExitCode;

/// Lists functions as cases named after their module.
macro_rules! cases {
    ($needs:expr; $($body:ident),+ $(,)?) => {{
        let module = module_path!().rsplit("::").next().unwrap();
        vec![$(anyroc_test_support::case(format!("{module}::{}", stringify!($body)), $needs, $body)),+]
    }};
}
use cases;

#[track_caller]
fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}

fn main() -> ExitCode {
    if child::play_role() {
        return ExitCode::SUCCESS;
    }
    let modules = [
        cache::all(),
        dependencies::all(),
        devices::all(),
        fallback::all(),
        headers::all(),
        isolation::all(),
        portable::all(),
        saved::all(),
        selection::all(),
        sources::all(),
        stages::all(),
        waves::all(),
    ];
    anyroc_test_support::run(modules.into_iter().flatten().collect())
}
