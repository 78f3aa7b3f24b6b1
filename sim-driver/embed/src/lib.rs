//! Puts the shared object of `anyroc-sim-driver` inside the crate that depends on it.
//!
//! **This crate has no public API.** It is published because the `anyroc` command is built with it.
//!
//! Stable Cargo has no dependencies on artifacts. It does build every crate type of an ordinary
//! dependency before it compiles the dependent, for the same target and with the same profile and
//! lock file. The driver is therefore both a `cdylib` and an `rlib`, and Cargo tells the compiler
//! where the `rlib` is. The shared object is beside it, under a name that no build script can foresee.

use std::path::Path;
use std::{env, fs};

use proc_macro::{Literal, TokenStream};

/// Expands to the driver's bytes, or to none in a build that makes no code, such as `cargo check`.
#[doc(hidden)]
#[proc_macro]
pub fn driver(_: TokenStream) -> TokenStream {
    let arguments = compiler_arguments();
    let library = (arguments.iter()).find_map(|word| word.strip_prefix("anyroc_sim_driver="));
    let makes_code = (arguments.iter())
        .filter_map(|word| word.strip_prefix("--emit="))
        .any(|outputs| outputs.split(',').any(|output| output == "link"));
    let expansion = match library {
        _ if !makes_code => "&[]".to_owned(),
        Some(library) => {
            let shared = Path::new(library).with_extension("so");
            let shared = std::path::absolute(&shared).unwrap_or(shared);
            let path = Literal::string(&shared.to_string_lossy());
            format!("include_bytes!({path})")
        }
        None => r#"compile_error!("this crate must depend on anyroc-sim-driver")"#.to_owned(),
    };
    expansion.parse().expect("each of these is an expression")
}

/// A macro runs in the compiler's process. Cargo moves a long command line to a file, `@FILE`.
fn compiler_arguments() -> Vec<String> {
    let words = env::args_os().map(|word| word.to_string_lossy().into_owned());
    let expand = |word: String| match word.strip_prefix('@').map(fs::read_to_string) {
        Some(Ok(lines)) => lines.lines().map(String::from).collect(),
        _ => vec![word],
    };
    words.flat_map(expand).collect()
}
