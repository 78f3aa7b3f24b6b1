//! What the installed libraries expose, and how they link.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyroc_test_support::{Trial, cases, output_within};

use crate::examples::saxpy_ending;
use crate::installed::{PREFIX, Place, capi, installer, run, scratch, tools};
use crate::interface::functions;

pub fn cases() -> Vec<Trial> {
    let mut trials = cases!(tools(&["pkg-config"]);
        both_libraries_export_the_header_and_no_more,
        the_shared_library_has_a_versioned_soname_and_needs_no_vendor,
        the_libraries_can_go_into_a_deeper_folder,
        wrong_options_install_nothing,
    );
    let (name, needs) = ("packaging::beside_rust", tools(&["pkg-config", "rustc"]));
    trials.push(Place::EMU.case(
        name,
        &needs,
        the_static_library_links_beside_another_of_rusts,
    ));
    trials
}

fn both_libraries_export_the_header_and_no_more() {
    let declared = BTreeSet::from_iter(functions().into_iter().map(|function| function.name));
    assert!(declared.iter().all(|name| name.starts_with("anyroc_")));
    for (table, library) in [
        ("--dynamic", "libanyroc.so"),
        ("--extern-only", "libanyroc.a"),
    ] {
        let mut nm = Command::new("nm");
        nm.args([table, "--defined-only", "--just-symbols"]);
        let symbols = run(nm.arg(PREFIX.join("lib").join(library)));
        let exported = BTreeSet::from_iter(symbols.lines().map(String::from));
        assert_eq!(exported, declared, "{library}");
    }
}

fn the_shared_library_has_a_versioned_soname_and_needs_no_vendor() {
    let library = PREFIX.join("lib/libanyroc.so.0");
    let tags = run(Command::new("readelf").arg("-d").arg(library));
    let names = |tag: &'static str| {
        let lines = tags.lines().filter(move |line| line.contains(tag));
        lines.filter_map(|line| line.split(['[', ']']).nth(1))
    };
    assert_eq!(Vec::from_iter(names("(SONAME)")), ["libanyroc.so.0"]);
    let system = [
        "libc.",
        "libm.",
        "libdl.",
        "libpthread.",
        "libgcc_s.",
        "ld-",
    ];
    for needed in names("(NEEDED)") {
        assert!(
            system.iter().any(|name| needed.starts_with(name)),
            "{needed}"
        );
    }
}

/// Runs `script` as a Makefile would run a rule that has pkg-config's flags for `package` in it.
fn with_pkg_config(lib: &Path, package: &str, script: impl Fn(&str) -> String) {
    let mut query = Command::new("pkg-config");
    query.args(["--cflags", "--libs", package]);
    let flags = run(query.env("PKG_CONFIG_PATH", lib.join("pkgconfig")));
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script(flags.trim())]);
    shell.env("SAXPY", capi("examples/saxpy.c"));
    run(shell.current_dir(scratch("")));
}

fn the_libraries_can_go_into_a_deeper_folder() {
    const LIBDIR: &str = "lib/x86_64-linux-gnu";
    let prefix = scratch("deeper");
    run(installer()
        .args(["--libdir", LIBDIR, "--prefix"])
        .arg(&prefix));
    with_pkg_config(&prefix.join(LIBDIR), "anyroc", |flags| {
        format!("gcc \"$SAXPY\" {flags} -o deeper/saxpy")
    });
}

fn wrong_options_install_nothing() {
    let prefix = scratch("never");
    for wrong in [&["--libdir", "../up"][..], &["--libdir"], &["--shared"]] {
        let output = output_within(60, installer().arg("--prefix").arg(&prefix).args(wrong));
        assert_eq!(output.status.code(), Some(2), "{wrong:?}");
        assert!(!prefix.exists());
    }
}

/// The other library has the same standard library under the same names, and unwinds with it.
fn the_static_library_links_beside_another_of_rusts(place: Place) {
    const OTHER: &str = r#"
        #[unsafe(no_mangle)]
        extern "C" fn other() {
            let caught = std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(7)));
            println!("caught {:?}", caught.unwrap_err().downcast_ref::<i32>());
        }"#;
    const CALLER: &str =
        "void other(void); __attribute__((constructor)) void first(void) { other(); }";
    fs::write(scratch("other.rs"), OTHER).unwrap();
    fs::write(scratch("caller.c"), CALLER).unwrap();
    with_pkg_config(&PREFIX.join("lib"), "anyroc-static", |flags| {
        format!(
            "rustc --edition 2021 --crate-type staticlib other.rs
            gcc -s \"$SAXPY\" caller.c {flags} libother.a -o ours_first
            gcc -s \"$SAXPY\" caller.c libother.a {flags} -o ours_last"
        )
    });
    for program in ["ours_first", "ours_last"].map(scratch) {
        let output = run(&mut place.command(&program));
        assert!(output.starts_with("caught Some(7)\n"), "{output}");
        assert!(output.contains(&saxpy_ending(place)), "{output}");
    }
}
