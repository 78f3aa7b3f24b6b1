//! Runs the snippets of each page of the manual, on the emulator unless `ANYROC_BACKEND` is set.

use std::env;
use std::error::Error;
use std::process::ExitCode;

use anyroc::Device;
use anyroc_test_support::{Need, case, run};

type Page = fn(Device) -> Result<(), Box<dyn Error>>;

#[allow(
    unused,
    reason = "a snippet shows how to get a value, and may stop there"
)]
const PAGES: &[(&str, Page)] = include!(concat!(env!("OUT_DIR"), "/pages.rs"));

fn main() -> ExitCode {
    env::set_current_dir(env!("OUT_DIR")).expect("the build made this folder");
    if env::var_os("ANYROC_BACKEND").is_none() {
        // SAFETY: no other thread has started.
        unsafe { env::set_var("ANYROC_BACKEND", "emu") };
    }
    let trial = |&(name, page): &(&str, Page)| {
        case(name, &[Need::tool("clang-19")], move || {
            page(anyroc::open().unwrap()).unwrap()
        })
    };
    run(PAGES.iter().map(trial).collect())
}
