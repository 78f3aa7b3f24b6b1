//! Compiled kernels run through the runtime: the header's meaning, and OpenCL drivers' compilers.

use crate::sources::{EVERY_FEATURE, awkward_source, source_with_errors};
use crate::toolchains::{SMALL_HIP, SMALL_OPENCL, named};
use crate::{assert_mentions, cases, child, saved};
use anyroc::{Code, Config, Device, Grid, GroupMemory, Selector};
use anyroc_compiler::{Compiler, ErrorKind, Prebuild, Settings, Source};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, case, succeed_within};
use std::fs;

pub fn all() -> Vec<Trial> {
    let mut all = cases!(&[]; a_driver_is_asked_once_for_each_request);
    // No build machine has the last two, so nothing requires them.
    for (need, backend, kind) in [
        ("opencl", "opencl", "cpu"),
        ("gpu", "opencl", "gpu"),
        ("gpu", "hip", "gpu"),
    ] {
        let needs = [Need::new(
            need,
            &format!("a {kind} through {backend}"),
            exists(backend, kind),
        )];
        for (name, body) in ON_ANY_DEVICE {
            let run = move || body(&open(backend, kind, "").unwrap());
            all.push(case(
                format!("devices::{name}::{backend}-{kind}"),
                &needs,
                run,
            ));
        }
    }
    for (name, body) in ON_ANY_DEVICE {
        let run = move || body(&open("opencl", "gpu", "").unwrap());
        all.push(Sim::new(Stack::V5_7).case(format!("devices::{name}::amd-opencl"), &[], 300, run));
    }
    for (toolchain, provider) in [("comgr-5.2", "comgr"), ("hiprtc-5.2", "hiprtc")] {
        for (name, body) in ON_ANY_DEVICE {
            let keys = format!("compiler.providers = ['{provider}']");
            let run = move || body(&open("emu", "cpu", &keys).unwrap());
            all.push(case(
                format!("devices::{name}::emu-{provider}"),
                &named(toolchain).needs,
                run,
            ));
        }
    }
    all.push(case(
        "devices::printf_from_comgr_2_runs",
        &[Stack::V5_2.need()],
        || {
            assert_eq!(succeed_within(120, &mut child::command("print")), "7 2.5\n");
        },
    ));
    let needs = [
        Stack::V5_2.need(),
        Need::new("opencl", "PoCL", exists("opencl", "cpu")),
    ];
    all.push(case(
        "devices::the_working_folder_hides_no_header",
        &needs[1..],
        || {
            succeed_within(120, &mut child::command("compile-from-other-folders"));
        },
    ));
    for order in ["opencl first", "hip first", "opencl first, in process"] {
        all.push(case(
            format!("devices::comgr_beside_pocl::{order}"),
            &needs,
            move || {
                succeed_within(300, child::command("compile-beside-pocl").arg(order));
            },
        ));
    }
    all
}

type Body = fn(&Device);
const ON_ANY_DEVICE: [(&str, Body); 6] = [
    ("the_header_means_the_same", the_header_means_the_same),
    ("awkward_text_stays_text", awkward_text_stays_text),
    ("errors_show_file_and_line", errors_show_file_and_line),
    (
        "defined_numbers_keep_type_and_value",
        defined_numbers_keep_type_and_value,
    ),
    (
        "an_empty_prebuilt_bundle_is_passed_over",
        an_empty_prebuilt_bundle_is_passed_over,
    ),
    (
        "saved_files_give_the_same_values",
        saved::give_the_same_values,
    ),
];

fn open(backend: &str, kind: &str, keys: &str) -> anyroc::Result<Device> {
    let config = Config::from_toml(&format!("cache.enabled = false\n{keys}"))?;
    Selector::new()
        .config(config)
        .backend(backend)
        .device(kind)
        .open()
}

/// A process on the simulated driver runs one case, and should open nothing else.
fn exists(backend: &str, kind: &str) -> bool {
    Stack::current().is_none() && open(backend, kind, "").is_ok()
}

fn the_header_means_the_same(device: &Device) {
    let kernel = device
        .compile(Source::portable(EVERY_FEATURE))
        .unwrap()
        .kernel("every_feature")
        .unwrap();
    let queue = device.queue().unwrap();
    let results = queue.zeros::<i32>(16 * 16).unwrap();
    let shared = queue.upload(&[0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0]).unwrap();
    let inputs = queue.upload(&[4.0f32]).unwrap();
    let arguments = (&results, &shared, &inputs, GroupMemory(32), GroupMemory(32));
    // SAFETY: the sizes are those that the kernel's comment gives.
    unsafe { queue.launch(&kernel, Grid::groups([2, 1], [4, 2]), arguments) }.unwrap();

    for (item, found) in queue.download(&results).unwrap().chunks(16).enumerate() {
        let (ids, items) = if item % 8 < 4 { (210, 44) } else { (1210, 76) };
        assert_eq!(
            found,
            [
                ids, 52, items, 820, 8421, 4, 25816, 11, 141, 1993, 45, 24, 10, 13, 5, 16
            ],
            "item {item}"
        );
    }
    let expected = [
        120,
        -32,
        15,
        -15,
        0xffff,
        0x10001,
        -16,
        42,
        7,
        0,
        4.0f32.to_bits() as i32,
    ];
    assert_eq!(queue.download(&shared).unwrap(), expected);
}

fn awkward_text_stays_text(device: &Device) {
    let (_folder, source) = awkward_source();
    device.compile(source).unwrap().kernel("k").unwrap();

    let folder = tempfile::Builder::new().prefix("a b").tempdir().unwrap();
    fs::write(folder.path().join("wrong.h"), "\n\nno_such_type y;").unwrap();
    let error = device
        .compile(Source::portable("#include <wrong.h>").include_dir(folder.path()))
        .unwrap_err();
    assert_mentions(
        error.log().unwrap().replace('(', ":"),
        &[&format!("{}/wrong.h:3", folder.path().display())],
    );
}

fn errors_show_file_and_line(device: &Device) {
    let error = device.compile(source_with_errors()).unwrap_err();
    assert_mentions(
        error.log().unwrap().replace('(', ":"),
        &["dir/my file.cl:4", "mine.h:2"],
    );
}

fn defined_numbers_keep_type_and_value(device: &Device) {
    let text = "#if !YES || NO\n#error\n#endif\n\
        KERNEL void k(GLOBAL float *x) {\n\
            x[0] = 1 / TWO, x[1] = sizeof(TWO), x[2] = 1-MINUS, x[3] = TINY, x[4] = LOWEST;\n\
            x[5] = isnan(UNDEFINED) ? 1 : 0, x[6] = LEAST < 0, x[7] = MOST % 1000;\n\
        }";
    let source = Source::portable(text)
        .define("YES", true)
        .define("NO", false)
        .define("TWO", 2.0f32)
        .define("MINUS", -3)
        .define("TINY", 1.234_567_9e-30f32)
        .define("LOWEST", f32::NEG_INFINITY)
        .define("UNDEFINED", f32::NAN)
        .define("LEAST", i64::MIN)
        .define("MOST", u64::MAX);
    let kernel = device.compile(source).unwrap().kernel("k").unwrap();
    let queue = device.queue().unwrap();
    let values = queue.zeros::<f32>(8).unwrap();
    // SAFETY: one work-item writes the eight elements.
    unsafe { queue.launch(&kernel, Grid::exact(1), (&values,)) }.unwrap();
    let expected = [
        0.5,
        4.0,
        4.0,
        1.234_567_9e-30,
        f32::NEG_INFINITY,
        1.0,
        1.0,
        615.0,
    ];
    assert_eq!(queue.download(&values).unwrap(), expected);
}

fn an_empty_prebuilt_bundle_is_passed_over(device: &Device) {
    let source = Source::portable("KERNEL void k(GLOBAL int *x) { *x = 1; }");
    let none = Compiler::new(Settings::default().providers([]));
    for (targets, compress) in [("gfx900 gfx942", false), ("gfx900", true), ("sm_90", false)] {
        let targets = targets.split(' ').map(|target| target.parse().unwrap());
        let prebuild = Prebuild::new(source.clone(), targets).compress(compress);
        assert_eq!(
            prebuild.build(&none).unwrap_err().kind(),
            ErrorKind::NoCompiler
        );
        let bundle = prebuild.optional(true).build(&none).unwrap();
        assert_eq!(
            device.load(&bundle).unwrap_err().kind(),
            ErrorKind::NoCodeForDevice
        );
        let program = device.load_first([Code::bytes(&bundle), Code::from(&source)]);
        program.unwrap().kernel("k").unwrap();
    }
}

pub fn compile_from_other_folders() {
    saved::compile_from_other_folders(&open("opencl", "cpu", "").unwrap());
}

pub fn print() {
    let device = open("emu", "cpu", "compiler.providers = ['comgr']").unwrap();
    let source = Source::opencl(
        r#"kernel void k(float x) { printf("%d %.1f\n", 7 + (int)get_global_id(0), sqrt(x)); }"#,
    );
    let (kernel, queue) = (
        device.compile(source).unwrap().kernel("k").unwrap(),
        device.queue().unwrap(),
    );
    // SAFETY: the kernel touches no buffer.
    unsafe { queue.launch(&kernel, Grid::exact(1), (6.25f32,)) }.unwrap();
    queue.finish().unwrap();
}

pub fn compile_beside_pocl(order: &str) {
    let compile_hip = || {
        let hiprtc = named("hiprtc-5.2");
        let compiler = Compiler::new(
            hiprtc
                .settings
                .clone()
                .in_process(order.ends_with("in process")),
        );
        compiler.compile(&Source::hip(SMALL_HIP), &hiprtc.target)
    };
    let early = order.starts_with("hip").then(compile_hip);
    let device = open("opencl", "cpu", "").unwrap();
    match early.unwrap_or_else(compile_hip) {
        refused if order.ends_with("in process") => {
            assert_mentions(refused.unwrap_err(), &["cannot share a process"])
        }
        compiled => drop(compiled.unwrap()),
    }
    let kernel = device
        .compile(Source::opencl(SMALL_OPENCL))
        .unwrap()
        .kernel("k")
        .unwrap();
    let queue = device.queue().unwrap();
    let buffer = queue.zeros::<i32>(4).unwrap();
    // SAFETY: each work-item writes one of the four elements.
    unsafe { queue.launch(&kernel, Grid::exact(4), (&buffer,)) }.unwrap();
    assert_eq!(queue.download(&buffer).unwrap(), [1; 4]);
}

fn a_driver_is_asked_once_for_each_request() {
    let cache = tempfile::tempdir().unwrap();
    let build = |source: &Source, driver: &str| {
        let compiler = Compiler::new(Settings::default().cache_dir(cache.path()));
        compiler.compile_with_driver(source, driver, |text, options| {
            Ok(format!("{options:?}{text}").into())
        })
    };
    let source =
        Source::portable("#include \"anyroc.h\"").options("-D 'A=b c' -cl-mad-enable -DB -U B");
    let built = String::from_utf8(build(&source, "one").unwrap().bytes().into()).unwrap();
    assert!(
        built.starts_with(r#"["-cl-fp32-correctly-rounded-divide-sqrt", "-cl-mad-enable"]"#)
            && built.contains("#define A b c\n"),
        "{built}"
    );
    assert!(!built.contains("#define B "));
    assert_eq!(
        ["one", "two"].map(|driver| build(&source, driver).unwrap().was_cached()),
        [true, false]
    );
    assert_mentions(
        build(&source.option("-a -b"), "one").unwrap_err(),
        &["would split"],
    );
    assert_eq!(
        build(&Source::hip(""), "one").unwrap_err().kind(),
        ErrorKind::NoCodeForDevice
    );
}
