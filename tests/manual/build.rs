//! Turns each page's Rust snippets into one function, in which they continue each other.
//!
//! A `device` is open when they start. A block marked `no_run` is only compiled, and one marked
//! `ignore` is left out.

use std::error::Error;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The files that snippets name, and what stands in for each.
const FILES: &[(&str, &str)] = &[
    ("kernels/saxpy.cl", "examples/kernels/saxpy.cl"),
    (
        "kernels/saxpy.hipfb",
        "examples/kernels/prebuilt/saxpy-v4.hipfb",
    ),
    ("saxpy.hipfb", "examples/kernels/prebuilt/saxpy-v4.hipfb"),
    ("matmul.hipfb", "examples/kernels/prebuilt/matmul-v4.hipfb"),
    (
        "stencil.hipfb",
        "examples/kernels/prebuilt/stencil-v4.hipfb",
    ),
];

fn main() -> Result<(), Box<dyn Error>> {
    let (root, out) = (Path::new("../.."), PathBuf::from(env::var("OUT_DIR")?));
    let watched = |path: &str| {
        println!("cargo::rerun-if-changed={}", root.join(path).display());
        root.join(path)
    };
    fs::create_dir_all(out.join("kernels"))?;
    for (name, stand_in) in FILES {
        fs::copy(watched(stand_in), out.join(name))?;
    }
    let mut pages = vec![watched("README.md")];
    for entry in fs::read_dir(watched("docs"))? {
        pages.extend(Some(entry?.path()).filter(|path| path.extension() == Some("md".as_ref())));
    }
    let mut table = String::from("&[\n");
    for page in pages {
        let body = joined_snippets(&fs::read_to_string(&page)?);
        if !body.is_empty() {
            let name = page.file_stem().unwrap_or_default();
            writeln!(table, "({name:?}, |device| {{\n{body}Ok(()) }}),")?;
        }
    }
    Ok(fs::write(out.join("pages.rs"), table + "]")?)
}

/// Each snippet opens a scope in the last one's, so that it may repeat a `use`.
fn joined_snippets(page: &str) -> String {
    let (mut body, mut closing) = (String::new(), String::new());
    for block in page.split("\n```").skip(1).step_by(2) {
        let (kind, code) = block.split_once('\n').unwrap_or_default();
        let call = if code.contains("fn main(") {
            "main()?;"
        } else {
            ""
        };
        match kind.trim() {
            "rust" => {
                body += &format!("{{\n{code}\n{call}\n");
                closing += "}\n";
            }
            "rust,no_run" => body += &format!("if false {{\n{code}\n}}\n"),
            _ => {}
        }
    }
    body + &closing
}
