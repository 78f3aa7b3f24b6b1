//! Where a library finds its kernels.

use std::{fs, thread};

use anyroc::ErrorKind::{InvalidBinary, Io, NoCodeForDevice, NotFound};
use anyroc::{Code, Invocation, Library, Queue};
use anyroc_test_support::Trial;

use super::{add, assert_refused, build, clang, folder, launch, on_each_backend, on_emu, single};

pub fn cases() -> Vec<Trial> {
    let mut trials = on_each_backend(
        "a_named_file_is_never_ignored",
        &clang(),
        a_named_file_is_never_ignored,
    );
    trials.extend([
        on_emu(
            "a_folder_is_loaded_by_need",
            &clang(),
            a_folder_is_loaded_by_need,
        ),
        on_emu("embedded_groups", &clang(), embedded_groups),
        on_emu("bad_folders_and_files", &[], bad_folders_and_files),
    ]);
    trials
}

/// The scale of the `add` that `library` launches.
fn scale(library: &Library, edit: impl Fn(Invocation) -> Invocation) -> anyroc::Result<u32> {
    let out = library.queue().zeros(1)?;
    launch(library, &edit(add(&out, 0, 1)))?;
    Ok(library.queue().download(&out)?[0])
}

fn a_named_file_is_never_ignored(queue: &Queue) {
    let (library, folder) = (Library::new("test", queue).unwrap(), folder());
    build(folder.path(), "a_gfx900.co", "gfx900", 1);
    build(folder.path(), "b_gfx900-xnack-.co", "gfx900:xnack-", 2);
    library.add_folder(folder.path()).unwrap();
    assert_eq!(scale(&library, |add| add.file("b_gfx900.co")).unwrap(), 2);
    assert_eq!(scale(&library, |add| add.file("a_gfx900.co")).unwrap(), 1);
    assert_eq!(scale(&library, |add| add).unwrap(), 2, "b was loaded first");
    assert_refused(
        launch(&library, &single("only_1").file("b_gfx900.co")),
        NotFound,
        &["b_gfx900-xnack-.co"],
    );
    assert_refused(
        scale(&library, |add| add.file("c_gfx900.co")),
        NotFound,
        &["no file", "a_gfx900.co"],
    );
}

fn a_folder_is_loaded_by_need(queue: &Queue) {
    let (library, folder) = (Library::new("lazy", queue).unwrap(), folder());
    let path = folder.path();
    build(path, "a_unlabelled.hsaco", "gfx906", 1);
    build(path, "k_gfx900-xnack-.hsaco", "gfx900:xnack-", 2);
    build(path, "z_gfx900.co", "gfx900", 3);
    for unread in [
        "k_gfx900-xnack+.hsaco",
        "k_gfx90a.hsaco",
        "damaged.co",
        "notes.dat",
    ] {
        fs::write(path.join(unread), "not code").unwrap();
    }
    assert_eq!(library.add_folder(path).unwrap(), 4);
    let assert_state = |state: &str| assert!(library.to_string().contains(state), "{library}");
    assert_state("0 loaded, 4 not needed yet, 2 passed over");

    thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| library.warm_up(["only_3"]).unwrap())))
    });
    assert_state("1 loaded, 2 not needed yet, 3 passed over");
    assert_state("z_gfx900.co\": 5 kernels");
    let reasons = format!("{:?}", library.passed_over());
    for reason in [
        "gfx906 (v4): another processor",
        "named for gfx900:xnack+",
        "named for gfx90a",
    ] {
        assert!(reasons.contains(reason), "{reasons}");
    }

    let places = [
        "\"lazy\"",
        "only_2",
        "looked in",
        "z_gfx900.co",
        "k_gfx900-xnack-.hsaco",
        "could not read",
        "damaged.co",
        "passed over",
    ];
    assert_refused(library.warm_up(["add", "only_1"]), NotFound, &places);
    assert_refused(
        library.module("k_gfx90a.hsaco"),
        NoCodeForDevice,
        &["named for gfx90a"],
    );
    assert_refused(library.module("damaged.co"), InvalidBinary, &["damaged.co"]);
    assert_state("1 loaded");
}

fn embedded_groups(queue: &Queue) {
    let folder = folder();
    let read = |target, scale| fs::read(build(folder.path(), "k.co", target, scale)).unwrap();
    let (other, two, three) = (read("gfx1030", 1), read("gfx900", 2), read("gfx900", 3));
    let table: [(&str, &[u8]); 5] = [
        ("gemm", &other),
        ("gemm", &two),
        ("gemm", &three),
        ("", &three),
        ("bad", &two[..100]),
    ];
    let [gemm, default] = ["gemm", "default"].map(|name| Library::new(name, queue).unwrap());
    assert_eq!(gemm.add_embedded(&table, "gemm").unwrap(), 2);
    assert_eq!(default.add_embedded(&table, "").unwrap(), 1);
    assert_eq!(gemm.passed_over()[0].module, "embedded binary 0 (\"gemm\")");
    assert!(!default.add(Code::bytes(&other)).unwrap());
    assert_refused(
        gemm.add_embedded(&table, "gem"),
        NotFound,
        &["\"gem\"", "\"gemm\""],
    );
    assert_refused(
        gemm.add_embedded(&table, "bad"),
        InvalidBinary,
        &["embedded binary 4"],
    );
    gemm.warm_up(["only_2", "only_3"]).unwrap();

    // What an invocation remembers of one library means nothing to another.
    let out = queue.zeros(1).unwrap();
    let invocation = add(&out, 0, 1);
    for (library, total) in [(&gemm, 2), (&default, 5), (&gemm, 7)] {
        launch(library, &invocation).unwrap();
        assert_eq!(queue.download(&out).unwrap(), [total]);
    }
}

fn bad_folders_and_files(queue: &Queue) {
    let (library, folder) = (Library::new("test", queue).unwrap(), folder());
    let absent = folder.path().join("absent.co");
    assert_refused(library.add_folder(folder.path()), NotFound, &["hsaco"]);
    assert_refused(library.add_folder(&absent), Io, &["absent.co"]);
    assert_refused(library.add(Code::file(&absent)), Io, &["absent.co"]);
    assert_refused(library.kernel("add"), NotFound, &["it has no kernels"]);
}
