use crate::mock::{Mock, compile, wait_until};
use crate::{cases, child};
use anyroc_compiler::{Compiler, ErrorKind, Source, Stage};
use anyroc_test_support::{Need, Trial, succeed_within};
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

pub fn all() -> Vec<Trial> {
    let can_mount = in_mount_namespace()
        .arg("true")
        .output()
        .is_ok_and(|output| output.status.success());
    let mut all = cases!(&[Need::new("tools", "a mount namespace", can_mount)]; a_full_or_read_only_disk_costs_speed_only);
    all.extend(cases!(&[Need::tool("sh")];
        every_part_of_a_request_is_in_the_key,
        headers_on_disk_are_in_the_key,
        a_computed_include_is_not_cached,
        a_header_edited_during_the_compile_is_not_cached,
        damaged_and_foreign_entries_are_rebuilt,
        of_eight_processes_one_compiles,
        of_eight_threads_one_compiles,
        another_process_takes_over_from_a_killed_one,
        the_least_recently_used_entries_are_evicted,
        a_folder_that_cannot_be_written_costs_speed_only,
        clearing_leaves_other_files,
        forgetting_drops_both_layers,
        clang_is_stopped_at_the_time_limit,
    ));
    all
}

fn every_part_of_a_request_is_in_the_key() {
    let (mock, base) = (
        Mock::new(),
        Source::opencl("#include \"a.h\"").header("a.h", "1"),
    );
    for source in [
        base.clone(),
        base.clone().option("-O1"),
        base.clone().options("-D A"),
        base.clone().option("-D A"),
        base.clone().define("A", 1),
        base.clone().define("A", 2),
        base.clone().header("a.h", "2"),
        Source::hip("#include \"a.h\"")
            .header("a.h", "1")
            .named("source.cl"),
    ] {
        mock.assert_misses_once(&source);
    }
    let hits = |target: &str, stage| {
        Compiler::new(mock.settings())
            .compile_to(&base, &target.parse().unwrap(), stage)
            .unwrap()
            .was_cached()
    };
    assert!(hits("gfx900", Stage::Assembly));
    assert!(!hits("gfx900", Stage::Bitcode));
    for target in ["gfx900:xnack+", "gfx900:xnack-", "gfx90a"] {
        assert!(!hits(target, Stage::Assembly), "{target}");
    }
    succeed_within(
        60,
        Command::new("sed")
            .args(["-i", "s/19.0.0/19.0.10/"])
            .arg(mock.path("clang")),
    );
    mock.assert_misses_once(&base);
}

fn headers_on_disk_are_in_the_key() {
    let mock = Mock::new();
    mock.write(
        "src/k.cl",
        "#if 0\n#include <outer.h>\n#endif\n#if __has_include(\"later.h\")\n#endif",
    );
    mock.write("second/outer.h", "#include \"deep/inner.h\"");
    mock.write(
        "second/deep/inner.h",
        "#include \"../outer.h\"\n#include \"sibling.h\"\n#include <raw.h>",
    );
    let source = Source::from_file(mock.path("src/k.cl")).unwrap();
    let source = source
        .include_dir(mock.path("first"))
        .include_dir(mock.path("second"));
    let source = source
        .option("-isystem")
        .option(mock.path("system").to_str().unwrap());
    let source = source
        .option("-include")
        .option(mock.path("forced.h").to_str().unwrap());
    mock.assert_misses_once(&source);
    for changed in [
        "second/deep/sibling.h",
        "system/raw.h",
        "forced.h",
        "src/later.h",
        "first/outer.h",
    ] {
        for text in ["int a;", "int b;"] {
            mock.write(changed, text);
            mock.assert_misses_once(&source);
        }
    }
    mock.write("second/unrelated.h", "");
    assert!(mock.hits(&source));
}

fn a_computed_include_is_not_cached() {
    let mock = Mock::new();
    let compiler = Compiler::new(mock.settings());
    for source in [
        Source::opencl("#include NAME"),
        Source::opencl("#include \"a.h\"").header("a.h", "#include NAME"),
        Source::opencl("").option("@more-options"),
    ] {
        assert!(
            (0..2).all(|_| !compile(&compiler, &source).unwrap().was_cached()),
            "{source:?}"
        );
    }
}

fn a_header_edited_during_the_compile_is_not_cached() {
    let mock = Mock::new();
    let source = Source::opencl("#include <a.h>").include_dir(mock.path(""));
    mock.write("a.h", "before");
    mock.write("hold", "");
    thread::scope(|scope| {
        scope.spawn(|| mock.hits(&source));
        wait_until("the compile starts", || mock.runs() == 1);
        mock.write("a.h", "after");
        fs::remove_file(mock.path("hold")).unwrap();
    });
    mock.write("a.h", "before");
    mock.assert_misses_once(&source);
}

fn damaged_and_foreign_entries_are_rebuilt() {
    const FORMAT_VERSION_OFFSET: usize = 8;
    let (mock, source) = (Mock::new(), Source::opencl("text"));
    let expected = compile(&Compiler::new(mock.settings()), &source).unwrap();
    let another_entry = fs::read(&mock.entries()[0]).unwrap();
    type Damage<'a> = &'a dyn Fn(&mut Vec<u8>);
    let damages: [Damage; 5] = [
        &|bytes| bytes.truncate(bytes.len() / 2),
        &|bytes| bytes.clear(),
        &|bytes| bytes[64] ^= 1,
        &|bytes| bytes[FORMAT_VERSION_OFFSET] += 1,
        &|bytes| {
            *bytes = if *bytes == another_entry {
                Vec::new()
            } else {
                another_entry.clone()
            }
        },
    ];
    for damage in damages {
        for entry in mock.entries() {
            let mut bytes = fs::read(&entry).unwrap();
            damage(&mut bytes);
            fs::write(entry, bytes).unwrap();
        }
        let rebuilt = compile(&Compiler::new(mock.settings()), &source).unwrap();
        assert_eq!(
            (rebuilt.was_cached(), rebuilt.bytes()),
            (false, expected.bytes())
        );
        assert!(mock.hits(&source));
    }
}

/// Leaves the others the time to start a compile of their own, which they should not.
fn let_the_first_finish(mock: &Mock) {
    wait_until("one compiles", || mock.runs() > 0);
    thread::sleep(Duration::from_millis(300));
    fs::remove_file(mock.path("hold")).unwrap();
}

fn of_eight_processes_one_compiles() {
    let mock = Mock::new();
    mock.write("hold", "");
    let children: Vec<_> = (0..8).map(|_| mock.child()).collect();
    let_the_first_finish(&mock);
    assert!(
        children
            .into_iter()
            .all(|mut child| child.wait().unwrap().success())
    );
    assert_eq!(mock.runs(), 1);
}

fn of_eight_threads_one_compiles() {
    let mock = Mock::new();
    let compiler = Compiler::new(mock.settings().without_disk_cache());
    mock.write("hold", "");
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| compile(&compiler, &Source::opencl("shared")).unwrap());
        }
        let_the_first_finish(&mock);
    });
    assert_eq!(mock.runs(), 1);
}

fn another_process_takes_over_from_a_killed_one() {
    let mock = Mock::new();
    mock.write("hold", "");
    let mut first = mock.child();
    wait_until("the first compiles", || mock.runs() == 1);
    let mut second = mock.child();
    thread::sleep(Duration::from_millis(200));
    assert_eq!(mock.runs(), 1);
    first.kill().and_then(|()| first.wait()).unwrap();
    wait_until("the second compiles", || mock.runs() == 2);
    fs::remove_file(mock.path("hold")).unwrap();
    assert!(second.wait().unwrap().success());
    assert!(mock.hits(&Source::opencl("shared")));
}

fn the_least_recently_used_entries_are_evicted() {
    const LIMIT: u64 = 100_000;
    let mock = Mock::new();
    let compiler = || Compiler::new(mock.settings().cache_limit(LIMIT));
    let source = |number: usize| Source::opencl(format!("{number:10000}"));
    for number in 0..20 {
        compile(&compiler(), &source(number)).unwrap();
        assert!(compiler().cache_usage().unwrap().unwrap().bytes <= LIMIT);
        // An hour passes, and the first source is used again.
        for entry in mock
            .entries()
            .iter()
            .map(|path| fs::File::open(path).unwrap())
        {
            let modified: SystemTime = entry.metadata().unwrap().modified().unwrap();
            entry
                .set_modified(modified - Duration::from_secs(3600))
                .unwrap();
        }
        assert!(mock.hits(&source(0)));
    }
    assert_eq!(
        [19, 18, 1].map(|number| mock.hits(&source(number))),
        [true, true, false]
    );

    let too_large = Source::opencl(" ".repeat(LIMIT as usize));
    assert!((0..2).all(|_| !compile(&compiler(), &too_large).unwrap().was_cached()));
    assert!(mock.hits(&source(19)));
}

fn a_folder_that_cannot_be_written_costs_speed_only() {
    let (mock, source) = (Mock::new(), Source::opencl("text"));
    // Permissions do not stop root, so the folder is put below a file.
    let compiler = Compiler::new(mock.settings().cache_dir(mock.path("clang/cache")));
    assert_eq!(
        [(); 2].map(|()| compile(&compiler, &source).unwrap().was_cached()),
        [false, true]
    );
}

fn a_full_or_read_only_disk_costs_speed_only() {
    // A small file system, in a mount namespace that ends with this shell. `$0` compiles.
    let script = r#"
        mount -t tmpfs -o size=64k none "$1/cache"
        cat /dev/zero >"$1/cache/filler" 2>/dev/null || true
        "$0" "$1" && "$0" "$1" && wc -l <"$1/runs" && find "$1/cache" -name '*.part'
        rm "$1/cache/filler"
        "$0" "$1" && mount -o remount,bind,ro "$1/cache" && "$0" "$1" && wc -l <"$1/runs"
    "#;
    let mock = Mock::new();
    fs::create_dir(mock.path("cache")).unwrap();
    let mut command = in_mount_namespace();
    command
        .args(["sh", "-ec", script])
        .arg(std::env::current_exe().unwrap())
        .arg(mock.0.path());
    assert_eq!(
        succeed_within(60, child::as_role(&mut command, "compile-with-mock")),
        "2\n3\n"
    );
}

fn in_mount_namespace() -> Command {
    let mut command = Command::new("unshare");
    command.args(["--mount", "--map-root-user"]);
    command
}

fn clearing_leaves_other_files() {
    let (mock, source) = (Mock::new(), Source::opencl("text"));
    let compiler = Compiler::new(mock.settings());
    compile(&compiler, &source).unwrap();
    let others = ["cache/thesis.entry", "cache/ab/notes.entry"];
    others.iter().for_each(|name| mock.write(name, "precious"));
    let entries = || compiler.cache_usage().unwrap().unwrap().entries;
    assert_eq!(entries(), 2, "the compiler's description and the result");
    compiler.clear_cache().unwrap();
    assert_eq!(entries(), 0);
    assert!(others.iter().all(|name| mock.path(name).exists()));
    assert!(!compile(&compiler, &source).unwrap().was_cached());
}

fn forgetting_drops_both_layers() {
    let (mock, source) = (Mock::new(), Source::opencl("text"));
    let compiler = Compiler::new(mock.settings());
    compiler.forget(&compile(&compiler, &source).unwrap());
    assert!(!compile(&compiler, &source).unwrap().was_cached());
}

fn clang_is_stopped_at_the_time_limit() {
    let mock = Mock::new();
    mock.hits(&Source::opencl("so that its description is cached"));
    mock.write("hold", "");
    let compiler = Compiler::new(mock.settings().time_limit(Duration::from_millis(500)));
    wait_until("clang starts within its limit", || {
        let error = compile(&compiler, &Source::opencl("")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
        mock.runs() > 1
    });
    let started = fs::read_to_string(mock.path("runs")).unwrap();
    wait_until("clang's children end", || {
        started
            .lines()
            .all(|id| fs::read_link(format!("/proc/{id}/exe")).is_err())
    });
}
