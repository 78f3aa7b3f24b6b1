//! What ends a process that hosts a vendor's compiler must not end ours.

use crate::mock::wait_until;
use crate::toolchains::{SMALL_HIP, SMALL_OPENCL, Toolchain, for_these, named};
use crate::{assert_mentions, cases, child};
use anyroc_code_object::CodeObject;
use anyroc_compiler::{Compiler, ErrorKind, Source};
use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Trial, succeed_within, test_all};
use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

pub fn all() -> Vec<Trial> {
    let mut all = cases!(&[Stack::V5_2.need()];
        the_application_never_loads_a_compiler,
        in_process_loads_it,
        a_worker_is_stopped_at_the_time_limit,
        a_worker_ends_with_its_application,
        an_application_killed_at_any_moment_leaves_no_files,
        a_forked_application_has_its_own_workers,
        many_threads_compile_different_sources,
        endless_compiles_keep_memory_flat,
        llvm_options_do_not_outlast_their_compile,
    );
    all.extend(cases!(&named("clang-15").needs; the_signal_settings_of_a_c_program_are_harmless));
    all.extend(for_these(
        &["hiprtc-5.2", "hiprtc-6.3"],
        "isolation::fatal_inputs_are_errors",
        fatal_inputs_are_errors,
    ));
    all
}

/// An assembly source that defines one symbol: the quickest thing to compile.
fn numbered(number: usize) -> Source {
    Source::assembly(format!(
        ".text\n.globl f{number}\n.type f{number},@function\nf{number}: s_endpgm"
    ))
}

/// Takes hours, in constant memory.
fn endless() -> Source {
    let steps = "-fconstexpr-steps=2000000000";
    let spin = "constexpr long spin(long n) { while (n < 500000000) n++; return n; }\n";
    let uses: String = (0..100)
        .map(|number| format!("static_assert(spin({number}));\n"))
        .collect();
    Source::hip(format!("{spin}{uses}")).option(steps)
}

fn fatal_inputs_are_errors(
    Toolchain {
        compiler, target, ..
    }: &Toolchain,
) {
    let kernel = |body: &str| {
        Source::hip(format!(
            "extern \"C\" __global__ void k(int *x) {{ {body} }}"
        ))
    };
    let error = compiler
        .compile(&kernel(""), &"gfx9999".parse().unwrap())
        .unwrap_err();
    assert_mentions(error, &["knows gfx9999", "gfx90"]);

    let alloca =
        "volatile int *p = (int *)__builtin_alloca(x[threadIdx.x]); p[x[1]] = 1; x[0] = p[x[2]];";
    let lacking = "__device__ int permute(int) __asm(\"llvm.amdgcn.permlane64\"); x[0] = permute(x[threadIdx.x]);";
    // LLVM gives no reason for some of these; it just crashes.
    for (source, causes) in [
        (
            kernel(alloca),
            &["dynamic alloca", "crashed with signal"][..],
        ),
        (kernel(lacking), &["permlane64", "crashed with signal"]),
        (
            kernel("").options("-mllvm -amdgpu-no-such-flag"),
            &["no-such-flag"],
        ),
        (
            kernel("\n#pragma clang __debug llvm_fatal_error\n"),
            &["llvm_fatal_error"],
        ),
    ] {
        let error = compiler.compile(&source, target).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Compile);
        assert!(
            causes
                .iter()
                .any(|cause| error.log().unwrap().contains(cause)),
            "{error}"
        );
    }
    compiler.compile(&kernel("x[0] = 7;"), target).unwrap();
}

fn has_compiler_loaded() -> bool {
    let mapped = fs::read_to_string("/proc/self/maps").unwrap();
    ["comgr", "libLLVM", "libamdhip64"]
        .iter()
        .any(|library| mapped.contains(library))
}

fn children_of(process: &str) -> Vec<String> {
    let is_child = |id: &String| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
        status.contains(&format!("PPid:\t{process}\n"))
    };
    let all = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .map(|entry| entry.file_name().into_string().unwrap());
    all.filter(|id| id.parse::<u32>().is_ok())
        .filter(is_child)
        .collect()
}

fn own_children() -> Vec<String> {
    children_of(&std::process::id().to_string())
}

pub fn compile_and_list_libraries(cache: &str) {
    let hiprtc = named("hiprtc-5.2");
    let compiler = Compiler::new(hiprtc.settings.clone().cache_dir(cache));
    let cached = compiler
        .compile(&Source::hip(SMALL_HIP), &hiprtc.target)
        .unwrap()
        .was_cached();
    print!(
        "cached {cached}, loaded {}, workers {}",
        has_compiler_loaded(),
        own_children().len()
    );
}

fn the_application_never_loads_a_compiler() {
    let (cache, temporary) = (
        tempfile::tempdir().unwrap(),
        tempfile::Builder::new().prefix("a b").tempdir().unwrap(),
    );
    let mut command = child::command("compile-and-list-libraries");
    command.arg(cache.path()).env("TMPDIR", temporary.path());
    assert_eq!(
        succeed_within(120, &mut command),
        "cached false, loaded false, workers 1"
    );
    assert_eq!(
        succeed_within(120, &mut command),
        "cached true, loaded false, workers 0"
    );
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}

pub fn compile_in_process() {
    for (name, source) in [
        ("comgr-5.2", Source::opencl(SMALL_OPENCL)),
        ("hiprtc-5.2", Source::hip(SMALL_HIP)),
    ] {
        let compiler = Compiler::new(named(name).settings.clone().in_process(true));
        let compiled = compiler.compile(&source, &named(name).target).unwrap();
        assert!(
            CodeObject::parse(compiled.bytes())
                .unwrap()
                .kernel("k")
                .is_some()
        );
        assert!(has_compiler_loaded() && own_children().is_empty());
    }
}

fn in_process_loads_it() {
    succeed_within(120, &mut child::command("compile-in-process"));
}

pub fn compile_with_hostile_signals() {
    // SAFETY: neither disposition runs code.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        libc::signal(libc::SIGCHLD, libc::SIG_IGN);
    }
    let Toolchain {
        compiler,
        target,
        settings,
        ..
    } = named("comgr-5.2");
    compiler.compile(&numbered(0), target).unwrap();
    let [worker] = &own_children()[..] else {
        panic!("expected one worker")
    };
    // SAFETY: sends a signal to our own child.
    unsafe { libc::kill(worker.parse().unwrap(), libc::SIGKILL) };
    wait_until("the worker is gone", || own_children().is_empty());
    compiler.compile(&numbered(1), target).unwrap();

    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("lib")).unwrap();
    fs::write(root.path().join("lib/libamd_comgr.so.2"), "no library").unwrap();
    let error = Compiler::new(settings.clone().rocm_path(root.path()))
        .compile(&numbered(2), target)
        .unwrap_err();
    assert_mentions(error, &["does not start", "libamd_comgr.so.2"]);
    let clang = named("clang-15");
    clang.compiler.compile(&numbered(3), &clang.target).unwrap();
    assert_mentions(
        clang
            .compiler
            .compile(&Source::assembly("oops"), &clang.target)
            .unwrap_err(),
        &["oops"],
    );
    let crash = Source::opencl("#pragma clang __debug llvm_fatal_error");
    assert_eq!(
        compiler.compile(&crash, target).unwrap_err().kind(),
        ErrorKind::Compile
    );
}

fn the_signal_settings_of_a_c_program_are_harmless() {
    succeed_within(120, &mut child::command("compile-with-hostile-signals"));
}

pub fn compile_and_fork() {
    let Toolchain {
        compiler, target, ..
    } = named("comgr-5.2");
    compiler.compile(&numbered(0), target).unwrap();
    let workers = own_children();
    // SAFETY: this process has one thread, so its copy may do anything.
    let copy = unsafe { libc::fork() };
    let numbers = if copy == 0 { 1..20 } else { 20..40 };
    for number in numbers {
        let object =
            CodeObject::parse(compiler.compile(&numbered(number), target).unwrap().bytes());
        assert!(object.unwrap().symbol(&format!("f{number}")).is_some());
    }
    if copy != 0 {
        let mut status = -1;
        // SAFETY: waits for our own child, and writes one number.
        unsafe { libc::waitpid(copy, &mut status, 0) };
        assert_eq!((status, own_children()), (0, workers));
    }
}

fn a_forked_application_has_its_own_workers() {
    succeed_within(120, &mut child::command("compile-and-fork"));
}

fn a_worker_is_stopped_at_the_time_limit() {
    let hiprtc = named("hiprtc-5.2");
    let cache = tempfile::tempdir().unwrap();
    let settings = hiprtc.settings.clone().cache_dir(cache.path());
    // So that its description is cached, and the limit can only stop the compile.
    Compiler::new(settings.clone())
        .compile(&Source::hip(SMALL_HIP), &hiprtc.target)
        .unwrap();
    let compiler = Compiler::new(settings.time_limit(Duration::from_secs(1)));
    let error = compiler.compile(&endless(), &hiprtc.target).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout, "{error}");
}

pub fn compile_for_ever() {
    let hiprtc = named("hiprtc-5.2");
    hiprtc.compiler.compile(&endless(), &hiprtc.target).unwrap();
}

fn a_worker_ends_with_its_application() {
    let temporary = tempfile::tempdir().unwrap();
    let mut application = child::command("compile-for-ever")
        .env("TMPDIR", temporary.path())
        .spawn()
        .unwrap();
    let has_content = |folder: &Path| fs::read_dir(folder).is_ok_and(|entries| entries.count() > 1);
    let folders = || fs::read_dir(temporary.path()).unwrap().flatten();
    wait_until("comgr works in the worker's folder", || {
        folders().any(|folder| has_content(&folder.path()))
    });
    let workers = children_of(&application.id().to_string());
    application
        .kill()
        .and_then(|()| application.wait())
        .unwrap();
    assert_eq!(workers.len(), 1);
    wait_until("the worker ends", || {
        fs::read_link(format!("/proc/{}/exe", workers[0])).is_err()
    });
    assert_eq!(folders().count(), 0);
}

/// Writes a byte once it has a worker, and keeps that one busy making and removing files.
pub fn compile_until_killed() {
    let Toolchain {
        compiler, target, ..
    } = named("comgr-5.2");
    compiler.compile(&numbered(0), target).unwrap();
    println!();
    for number in 1..90 {
        compiler.compile(&numbered(number), target).unwrap();
    }
    thread::sleep(Duration::from_secs(600));
}

fn an_application_killed_at_any_moment_leaves_no_files() {
    for moment in 0..40 {
        let temporary = tempfile::tempdir().unwrap();
        let mut application = child::command("compile-until-killed")
            .env("TMPDIR", temporary.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let stdout = application.stdout.as_mut().unwrap();
        stdout.read_exact(&mut [0]).unwrap();
        thread::sleep(moment * Duration::from_micros(100));
        application
            .kill()
            .and_then(|()| application.wait())
            .unwrap();
        wait_until("the folder is gone", || {
            fs::read_dir(temporary.path()).unwrap().count() == 0
        });
    }
}

fn many_threads_compile_different_sources() {
    let Toolchain {
        compiler, target, ..
    } = named("comgr-5.2");
    thread::scope(|scope| {
        for thread in 0..16 {
            scope.spawn(move || {
                for number in thread * 100..thread * 100 + 4 {
                    let object = CodeObject::parse(
                        compiler.compile(&numbered(number), target).unwrap().bytes(),
                    );
                    assert!(object.unwrap().symbol(&format!("f{number}")).is_some());
                }
            });
        }
    });
}

/// Prints the anonymous KiB and open files of this process and its workers, early and at the end.
pub fn cycle(distinct: usize) {
    const CYCLES: usize = 10_000;
    let resident = |id: &str| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap();
        let line = status
            .lines()
            .find(|line| line.starts_with("RssAnon"))
            .unwrap();
        line.split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<usize>()
            .unwrap()
    };
    let cache = tempfile::tempdir().unwrap();
    let comgr = named("comgr-5.2");
    let compiler = Compiler::new(comgr.settings.clone().cache_dir(cache.path()));
    let mut seen = Vec::new();
    for cycle in 1..=CYCLES {
        // Every tenth source is new, so that workers are busy to the end.
        let number = if cycle % 10 == 0 {
            CYCLES + cycle
        } else {
            cycle % distinct
        };
        compiler.compile(&numbered(number), &comgr.target).unwrap();
        // Both find a worker at the same point in its life.
        if cycle == 1050 || cycle == CYCLES - 950 {
            let children = own_children();
            let workers: usize = children.iter().map(|id| resident(id)).sum();
            // Assembly leaks too little for a worker's size to show this.
            assert_ne!(children, seen, "no worker was replaced");
            seen = children;
            println!(
                "{} {workers} {}",
                resident("self"),
                fs::read_dir("/proc/self/fd").unwrap().count()
            );
        }
    }
}

fn endless_compiles_keep_memory_flat() {
    // More sources than the memory layer holds, so each cycle at least reads the disk.
    let distinct = if test_all() { "10000" } else { "350" };
    let printed = succeed_within(900, child::command("cycle").arg(distinct));
    let numbers: Vec<usize> = printed
        .split_whitespace()
        .map(|number| number.parse().unwrap())
        .collect();
    let [own, workers, files, own_later, workers_later, files_later] = numbers[..] else {
        panic!("{printed}")
    };
    assert!(
        own_later < own + 1024 && workers_later < workers + 16 * 1024 && files_later <= files,
        "{printed}"
    );
}

fn llvm_options_do_not_outlast_their_compile() {
    let comgr = named("comgr-5.2");
    let compiler = Compiler::new(comgr.settings.clone());
    let source = Source::opencl(
        "kernel void k(global int *x) { for (int i = 0; i < 16; i++) x[x[i]] = i; }",
    );
    let compile = |source: Source| {
        compiler
            .compile(&source, &comgr.target)
            .unwrap()
            .bytes()
            .to_vec()
    };
    let plain = compile(source.clone());
    let tuned = source.clone().options("-mllvm -unroll-count=1");
    assert_ne!(compile(tuned.clone()), plain);
    assert_eq!(compile(source.define("AGAIN", 1)), plain);
    assert_ne!(compile(tuned.define("AGAIN", 1)), plain);
}
