//! The snippets of `docs/c.md`.
//!
//! The first in C is a whole program. Each later one is put into it: a function ahead of `main`, and
//! anything else in a block of its own ahead of the releases. The `text` blocks are what they print.

use std::fs;

use anyroc_test_support::{Trial, workspace};

use crate::examples::cmake;
use crate::installed::{PREFIX, Place, compile_c, run, scratch, tools};

pub fn cases() -> Vec<Trial> {
    let needs = tools(&["cmake", "make", "pkg-config"]);
    let snippets = |place: Place| place.case("manual::snippets", &tools(&[]), snippets_run);
    vec![
        snippets(Place::EMU),
        snippets(Place::POCL),
        Place::EMU.case("manual::builds", &needs, the_ways_to_build_work),
    ]
}

fn blocks(language: &str) -> Vec<String> {
    let page = fs::read_to_string(workspace().join("docs/c.md")).unwrap();
    let fenced = page.split("```").skip(1).step_by(2);
    let code = fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    code.map(String::from).collect()
}

fn insert(program: &mut String, ahead_of: &str, text: &str) {
    program.insert_str(program.find(ahead_of).unwrap(), text);
}

fn snippets_run(place: Place) {
    let mut snippets = blocks("c").into_iter();
    let mut program = snippets.next().unwrap();
    for snippet in snippets {
        if snippet.starts_with("static ") {
            insert(&mut program, "int main(", &snippet);
        } else {
            let block = format!("{{\n{snippet}}}\n");
            insert(&mut program, "/* Release them", &block);
        }
    }
    let folder = scratch(&format!("manual-{}", place.backend));
    fs::create_dir(&folder).unwrap();
    let bundle = workspace().join("examples/kernels/prebuilt/saxpy-v4.hipfb");
    fs::copy(bundle, folder.join("saxpy.hipfb")).unwrap();
    fs::write(folder.join("main.c"), program).unwrap();
    compile_c(&folder.join("main"), [folder.join("main.c")]);
    let output = run(place.command(folder.join("main")).current_dir(&folder));
    assert_eq!(output, blocks("text").concat());
}

fn the_ways_to_build_work(place: Place) {
    // The page's prefix is in the home folder.
    let home = scratch("home");
    fs::create_dir(&home).unwrap();
    std::os::unix::fs::symlink(&*PREFIX, home.join(".local")).unwrap();
    fs::write(home.join("main.c"), &blocks("c")[0]).unwrap();
    let printed = &blocks("text")[0];

    let with_pkg_config = &blocks("sh")[1];
    let mut shell = place.command("sh");
    shell.args(["-ec", with_pkg_config]).env("HOME", &home);
    assert_eq!(run(shell.current_dir(&home)), *printed);

    fs::write(home.join("CMakeLists.txt"), &blocks("cmake")[0]).unwrap();
    cmake(&home, &home.join("build"));
    assert_eq!(run(&mut place.command(home.join("build/app"))), *printed);
}
