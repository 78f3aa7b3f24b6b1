//! Invocations, batches, timing, debug mode and dry runs. The first five checks are for the ways in
//! which Tensile's OpenCL adapter goes wrong.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use anyroc::ErrorKind::{InvalidArgument, InvalidLaunch, NotFound, Unsupported};
use anyroc::{Argument, Config, Grid, Invocation, Library, Null, Queue, Selector, Source, Timing};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Sim, Stack};

use super::{
    add, assert_refused, clang, launch, launch_all, library, on_each_backend, on_emu, open, single,
};
use crate::fresh::fresh_case;

pub fn cases() -> Vec<Trial> {
    // They share a process, since starting a stack costs more than all of them.
    let mut trials = on_each_backend("launching", &clang(), |queue| {
        let library = library(queue);
        a_dry_run_launches_nothing(&library);
        timed_batches_may_differ_in_length(&library);
        a_timing_spans_its_batch(&library);
        threads_do_not_mix_their_arguments(&library);
        clones_of_a_launched_template_are_checked_and_kept_apart(&library);
        dynamic_group_memory_is_never_ignored(&library);
        a_buffer_serves_as_an_8_byte_value(&library);
        a_bad_invocation_stops_its_whole_batch(&library);
        debug_mode_decodes_the_arguments(&library);
    });
    trials.extend([
        on_emu("a_slot_is_bound_once", &[], a_slot_is_bound_once),
        on_emu(
            "another_device_is_refused",
            &clang(),
            another_device_is_refused,
        ),
        fresh_case(
            "library::emu::switches_in_the_configuration",
            &clang(),
            &[],
            || assert!(is_dry("dry_run = true") && !is_dry("")),
            |_| (),
        ),
        fresh_case(
            "library::emu::a_wrong_switch_is_named",
            &[],
            &[("ANYROC_LIBRARY_DRY_RUN", "maybe")],
            || {
                assert_refused(
                    Library::new("test", &open("emu")),
                    anyroc::ErrorKind::Config,
                    &["ANYROC_LIBRARY_DRY_RUN", "maybe"],
                )
            },
            |_| (),
        ),
        fresh_case(
            "library::emu::the_environment_overrides_the_configuration",
            &clang(),
            &[("ANYROC_LIBRARY_DRY_RUN", "1")],
            || assert!(is_dry("dry_run = false")),
            |_| (),
        ),
        Sim::new(Stack::V5_2).checked_case(
            "library::emu::configured_debug_mode_writes_to_standard_error",
            &clang(),
            120,
            || assert!(!is_dry("debug = true")),
            |output| {
                assert!(
                    output.status.success()
                        && String::from_utf8_lossy(&output.stderr).contains("value = 7"),
                    "{output:?}"
                )
            },
        ),
        on_emu("sources_are_modules_too", &clang(), sources_are_modules_too),
    ]);
    trials
}

fn timed(library: &Library, invocations: &[Invocation]) -> Timing {
    // SAFETY: the kernels stay inside their buffers.
    unsafe { library.launch_timed(invocations) }.unwrap()
}

fn timed_each(library: &Library, invocations: &[Invocation]) -> Vec<Timing> {
    // SAFETY: the kernels stay inside their buffers.
    unsafe { library.launch_timed_each(invocations) }.unwrap()
}

fn a_dry_run_launches_nothing(library: &Library) {
    let (queue, dry) = (library.queue(), library.clone().dry_run(true));
    let out = queue.zeros(1).unwrap();
    let batch = [add(&out, 0, 1)];
    launch(&dry, &batch[0]).unwrap();
    launch_all(&dry, &batch).unwrap();
    timed(&dry, &batch).elapsed().unwrap();
    timed_each(&dry, &batch)[0].elapsed().unwrap();
    assert_eq!(queue.download(&out).unwrap(), [0]);
    assert_refused(
        launch(&dry, &single("add")),
        InvalidLaunch,
        &["expected 3 arguments"],
    );
    launch(library, &batch[0]).unwrap();
    assert_eq!(queue.download(&out).unwrap(), [1]);
}

fn timed_batches_may_differ_in_length(library: &Library) {
    let out = library.queue().zeros(4).unwrap();
    let timings = [(0, 2), (1, 40), (2, 0), (3, 1)]
        .map(|(index, len)| timed(library, &vec![add(&out, index, 1); len]));
    timings
        .iter()
        .for_each(|timing| timing.end().wait().unwrap());
    assert_eq!(library.queue().download(&out).unwrap(), [2, 40, 0, 1]);
}

fn a_timing_spans_its_batch(library: &Library) {
    // No emulator makes this many dependent trips to memory in less time, however fast the machine.
    const TURNS: u32 = 50_000;
    const AT_LEAST: Duration = Duration::from_micros(250);
    let out = library.queue().zeros(1).unwrap();
    let batch = [
        single("spin").arg("out", &out).arg("turns", TURNS),
        add(&out, 0, 1),
    ];
    assert!(timed(library, &batch).elapsed().unwrap() > AT_LEAST);

    let [first, second] = timed_each(library, &batch).try_into().unwrap();
    assert!(first.elapsed().unwrap() > AT_LEAST);
    assert!(second.start().elapsed_since(first.start()).unwrap() >= first.elapsed().unwrap());
    assert_eq!(library.queue().download(&out).unwrap(), [2 * TURNS + 2]);
}

fn threads_do_not_mix_their_arguments(library: &Library) {
    let template = single("add")
        .reserve("out")
        .reserve("index")
        .reserve("value");
    let work = |value: u32| {
        let queue = library.queue().device().queue().unwrap();
        let (library, out) = (library.on(&queue).unwrap(), queue.zeros::<u32>(50).unwrap());
        for index in 0..50u32 {
            let mut invocation = template.clone();
            invocation.bind("value", value).unwrap();
            invocation.bind("index", index).unwrap();
            invocation.bind("out", &out).unwrap();
            timed(&library, &[invocation]);
        }
        assert_eq!(queue.download(&out).unwrap(), [value; 50]);
    };
    thread::scope(|scope| (1..=3).for_each(|value| drop(scope.spawn(move || work(value)))));
}

/// After the first launch, a clone overwrites only its own arguments in a block that they all share.
fn clones_of_a_launched_template_are_checked_and_kept_apart(library: &Library) {
    let (queue, other) = (library.queue(), library.queue().device().queue().unwrap());
    let outs = [(); 2].map(|()| queue.zeros::<u32>(2).unwrap());
    let template = single("add")
        .reserve("out")
        .arg("index", 1u32)
        .reserve("value");
    let with = |out: &dyn Argument, value: &dyn Argument| {
        let mut invocation = template.clone();
        invocation.bind("value", value).unwrap();
        invocation.bind("out", out).unwrap();
        invocation
    };
    launch(library, &with(&outs[0], &1u32)).unwrap();
    let again = with(&outs[1], &20u32);
    for library in [library, &library.on(&other).unwrap(), library] {
        launch(library, &again).unwrap();
    }
    launch(library, &again.clone().grid(Grid::groups(0, 1))).unwrap();

    let stranger = super::open("emu").zeros::<u32>(2).unwrap();
    let mut unbound = template.clone();
    unbound.bind("out", &outs[0]).unwrap();
    for (invocation, problem) in [
        (with(&outs[0], &1u64), "argument 2"),
        (with(&outs[0], &[0u32; 5]), "argument 2"),
        (with(&7u64, &1u32), "argument 0"),
        (with(&stranger, &1u32), "argument 0"),
        (again.clone().grid(Grid::groups(1, 5000)), "group"),
        (again.clone().arg("surplus", 0u32), "expected 3 arguments"),
        (unbound, "never bound"),
    ] {
        assert_refused(launch(library, &invocation), InvalidLaunch, &[problem]);
    }
    assert_eq!(
        outs.map(|out| other.download(&out).unwrap()),
        [[0, 1], [0, 60]]
    );

    // Here the metadata declares the pointer as a value.
    let (store, floats) = (
        single("store").reserve("to"),
        [(); 2].map(|()| queue.zeros::<f32>(1).unwrap()),
    );
    let store = store.arg("value", 2.5f32);
    for to in [Some(&floats[0]), None, Some(&floats[1])] {
        let mut invocation = store.clone();
        invocation.bind("to", to).unwrap();
        launch(library, &invocation).unwrap();
    }
    assert_eq!(floats.map(|out| other.download(&out).unwrap()), [[2.5]; 2]);
}

fn dynamic_group_memory_is_never_ignored(library: &Library) {
    let queue = library.queue();
    let (out, witness) = (queue.zeros::<u32>(64).unwrap(), queue.zeros(1).unwrap());
    let reverse =
        Invocation::new("reverse", Grid::groups(1, 64).group_memory(256)).arg("out", &out);
    let outcome = launch_all(library, &[add(&witness, 0, 1), reverse]);
    if queue.device().backend() == "opencl" {
        assert_refused(
            outcome,
            Unsupported,
            &["invocation 1", "dynamic group memory"],
        );
        assert_eq!(queue.download(&witness).unwrap(), [0]);
    } else {
        outcome.unwrap();
        assert!(queue.download(&out).unwrap().into_iter().eq((0..64).rev()));
    }
}

fn a_buffer_serves_as_an_8_byte_value(library: &Library) {
    let queue = library.queue();
    let (floats, counts) = (
        queue.zeros::<f32>(3).unwrap(),
        queue.zeros::<u32>(2).unwrap(),
    );
    let store = |value: f32| single("store").reserve("address").arg("value", value);
    let mut batch = vec![store(1.0), store(2.0), store(3.0)];
    batch[0].bind("address", &floats).unwrap();
    batch[1]
        .bind("address", floats.slice(2..).unwrap())
        .unwrap();
    batch[2].bind("address", Null).unwrap();
    let block = [counts.address().unwrap(), 5 << 32 | 1]
        .map(u64::to_le_bytes)
        .concat();
    batch.push(single("add").packed(block).reach(&counts));
    launch_all(library, &batch).unwrap();
    assert_eq!(queue.download(&floats).unwrap(), [1.0, 0.0, 2.0]);
    assert_eq!(queue.download(&counts).unwrap(), [0, 5]);
}

fn a_bad_invocation_stops_its_whole_batch(library: &Library) {
    let out = library.queue().zeros(1).unwrap();
    let start = single("add").arg("out", &out).arg("index", 0u32);
    for (bad, kind, part) in [
        (single("ad"), NotFound, "one.co"),
        (
            start.clone().reserve("value"),
            InvalidLaunch,
            "[\"value\"] reserved, but never bound",
        ),
        (
            start.clone().arg("value", 1u64),
            InvalidLaunch,
            "expected a value of 4 bytes",
        ),
        (
            start.clone().arg("value", &out),
            InvalidLaunch,
            "but got a buffer",
        ),
        (start.packed([0; 16]), InvalidLaunch, "but got both"),
        (
            single("add").packed([0; 15]),
            InvalidLaunch,
            "packed block of 16 bytes, but got 15",
        ),
        (
            add(&out, 0, 1).grid(Grid::groups(1, 5000)),
            InvalidLaunch,
            "5000",
        ),
    ] {
        assert_refused(launch(library, &bad), kind, &[part]);
        assert_refused(
            launch_all(library, &[add(&out, 0, 1), bad]),
            kind,
            &["invocation 1", part],
        );
    }
    assert_eq!(library.queue().download(&out).unwrap(), [0]);
}

fn debug_mode_decodes_the_arguments(library: &Library) {
    let shown = Arc::new(Mutex::new(Vec::new()));
    let sink = shown.clone();
    let library = library
        .clone()
        .debug(move |text| sink.lock().unwrap().push(text.to_owned()));
    let out = library.queue().zeros::<f32>(2).unwrap();
    let block = [0, u64::from(0.5f32.to_bits())]
        .map(u64::to_le_bytes)
        .concat();
    launch_all(
        &library,
        &[
            single("store").arg("out", &out).arg("value", -2.5f32),
            single("store").packed(block),
        ],
    )
    .unwrap();
    assert_eq!(library.queue().download(&out).unwrap(), [-2.5, 0.0]);
    let shown = shown.lock().unwrap();
    let buffer = format!(
        "0..8    out = a buffer of 8 bytes at {:#x}",
        out.address().unwrap()
    );
    for (index, part) in [
        (0, "launches \"store\""),
        (0, "one.co"),
        (0, "1x1x1 groups"),
        (0, &buffer),
        (0, "value = -2.5"),
        (1, "or 0.5"),
    ] {
        assert!(
            shown.len() == 2 && shown[index].contains(part),
            "{part:?} is not in {shown:#?}"
        );
    }
}

fn a_slot_is_bound_once(_: &Queue) {
    let mut invocation = single("add").arg("index", 0u32).reserve("value");
    assert_refused(
        invocation.bind("valeu", 1u32),
        InvalidArgument,
        &["not reserved", "[\"value\""],
    );
    assert_refused(
        invocation.bind("index", 1u32),
        InvalidArgument,
        &["already bound"],
    );
    invocation.bind("value", 1u32).unwrap();
    assert_refused(
        invocation.bind("value", 2u32),
        InvalidArgument,
        &["already bound"],
    );
}

fn another_device_is_refused(queue: &Queue) {
    let (library, other) = (library(queue), open("emu"));
    assert_refused(library.on(&other), InvalidArgument, &["another device"]);
    assert_refused(
        launch_all(&library, &[add(&other.zeros(1).unwrap(), 0, 1)]),
        InvalidLaunch,
        &["another device"],
    );
    let program = library.module("one.co").unwrap();
    assert_refused(
        Library::new("other", &other).unwrap().add_program(program),
        InvalidArgument,
        &["another device"],
    );
}

fn sources_are_modules_too(queue: &Queue) {
    let source = Source::hip(
        "template <int N> __attribute__((global)) void put(int *out) { *out = N; }\ntemplate __attribute__((global)) void put<4>(int *);",
    );
    let (library, out) = (
        Library::new("test", queue).unwrap(),
        queue.zeros::<i32>(1).unwrap(),
    );
    assert!(library.add(source).unwrap());
    launch(&library, &single("put<4>").arg("out", &out)).unwrap();
    assert_eq!(queue.download(&out).unwrap(), [4]);
}

/// Whether a launch leaves its buffer alone, with these keys under `[library]`.
fn is_dry(keys: &str) -> bool {
    let config = Config::from_toml(&format!("[library]\n{keys}")).unwrap();
    let queue = Selector::new()
        .backend("emu")
        .config(config)
        .open()
        .unwrap()
        .queue()
        .unwrap();
    let out = queue.zeros(1).unwrap();
    launch(&library(&queue), &add(&out, 0, 7)).unwrap();
    queue.download(&out).unwrap() == [0]
}
