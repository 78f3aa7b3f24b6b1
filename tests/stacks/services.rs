//! What a kernel asks of the host, on every backend: `printf`, `assert` and `malloc`.

use std::sync::{Arc, Mutex};

use anyroc::{Config, Device, ErrorKind, Grid, PrintStream, Selector, Source};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial};

use crate::fresh::{assert_error, fresh_case};
use crate::opencl::pocl_is_installed;

type Body = fn(&Device);

pub fn trials() -> Vec<Trial> {
    let opencl_c: (&str, Body) = ("lost_text_is_reported", lost_text_is_reported);
    let hip: (&str, Body) = ("hip_kernels_are_served", hip_kernels_are_served);
    let clang = [Need::tool("clang-19")];
    let mut trials = Vec::new();
    for (backend, stack, (name, body)) in [
        ("hip", Stack::V7_2, opencl_c),
        ("hsa", Stack::V6_3, opencl_c),
        ("opencl", Stack::V5_7, opencl_c),
        ("opencl", Stack::V7_2, opencl_c),
        ("hsa", Stack::V7_2, hip),
        ("opencl", Stack::V5_7, hip),
        ("opencl", Stack::V7_2, hip),
    ] {
        let sim = Sim::new(stack);
        let name = format!("services::{name}::{backend}-{sim}");
        trials.push(sim.case(name, &clang, 180, move || body(&open(backend))));
    }
    // With 32 lanes, a group has twice as many waves that call the host.
    for (sim, needs) in Sim::newer_cards() {
        for backend in ["hsa", "emu"] {
            let (name, gpu) = (
                format!("services::{}::{backend}-{sim}", hip.0),
                sim.processor(),
            );
            trials.push(sim.case(name, &needs, 180, move || {
                hip.1(&Selector::new().backend(backend).device(gpu).open().unwrap())
            }));
        }
    }
    for (backend, needs, (name, body)) in [
        ("emu", &clang, opencl_c),
        ("emu", &clang, hip),
        ("opencl", &[pocl_is_installed()], opencl_c),
    ] {
        let name = format!("services::{name}::{backend}");
        trials.push(fresh_case(
            &name,
            needs,
            &[],
            move || body(&open(backend)),
            |_| (),
        ));
    }
    trials.push(fresh_case(
        "services::a_wide_vector_is_printed_or_refused",
        &[pocl_is_installed()],
        &[],
        a_wide_vector_is_printed_or_refused,
        |_| (),
    ));
    let name = "services::device_enqueue_is_refused";
    trials.push(anyroc_test_support::case(
        name,
        &clang,
        device_enqueue_is_refused,
    ));
    trials
}

fn open(backend: &str) -> Device {
    let selector = Selector::new().config(Config::default());
    selector.backend(backend).open().unwrap()
}

/// Runs a kernel that takes one buffer of four zeros. Returns the buffer, and the text for standard
/// output and for standard error.
fn run(device: &Device, source: &Source, name: &str, work_items: usize) -> (Vec<u32>, [String; 2]) {
    let printed = Arc::new(Mutex::new([String::new(), String::new()]));
    let sink = printed.clone();
    anyroc::set_printf_sink(move |stream, text| {
        let index = usize::from(stream == PrintStream::Stderr);
        sink.lock().unwrap()[index] += &String::from_utf8_lossy(text);
    });
    let kernel = device.compile(source).unwrap().kernel(name).unwrap();
    let queue = device.queue().unwrap();
    let data = queue.zeros::<u32>(4).unwrap();
    // SAFETY: the kernels of this file stay within four words.
    unsafe { queue.launch(&kernel, Grid::groups(1, work_items), (&data,)) }.unwrap();
    let data = queue.download(&data).unwrap();
    anyroc::reset_printf_sink();
    let printed = Arc::into_inner(printed).expect("the sink has been dropped");
    (data, printed.into_inner().unwrap())
}

const PRINTS: &str = r#"
    kernel void odd(global uint *data) {
        printf("first\n");
        printf("%F\n", 2.5f);
        printf("%*d\n", 4, 1);
        printf("[% d][%s][%v2hhd] 100%%\n", 7, "", (char2)(-1, 2));
        printf("%s %u %s %d %s %.1f\n", "last", data[0], "seven", 7, "and then", 0.5f);
    }
    kernel void flood(global uint *data) {
        ulong2 x = 10000000000000000000ul + data[0];
        for (int line = 0; line < LINES; line++)
            printf("%v2lu,%v2lu,%v2lu,%v2lu,%v2lu,%v2lu,%v2lu,%v2lu\n", x, x, x, x, x, x, x, x);
    }"#;

fn lost_text_is_reported(device: &Device) {
    // A line takes 132 of the 4 MiB of our own buffer, and 336 of the 16 MiB of PoCL's.
    let is_pocl = device.info().target.is_none();
    let (work_items, lines_that_fit) = if is_pocl { (100, 49_932) } else { (64, 31_774) };
    let source = Source::opencl(PRINTS).define("LINES", 512).option("-w");

    let (_, [output, errors]) = run(device, &source, "odd", 1);
    let lines: Vec<_> = output.lines().collect();
    assert_eq!(lines.len(), 5, "{output}");
    assert_eq!(
        [lines[0], lines[3], lines[4]],
        ["first", "[ 7][][-1,2] 100%", "last 0 seven 7 and then 0.5"]
    );
    assert!(
        lines[1] == "2.500000" || errors.contains(r#"printf("%F\n") lost"#),
        "{output}{errors}"
    );
    assert!(
        lines[2].contains("error") || errors.contains(r#"printf("%*d\n") lost"#),
        "{output}{errors}"
    );
    assert!(!errors.contains("filled"), "{errors}");

    let (_, [output, errors]) = run(device, &source, "flood", work_items);
    let line = vec!["10000000000000000000"; 16].join(",");
    assert_eq!(
        output.lines().filter(|one| *one == line).count(),
        lines_that_fit
    );
    assert_eq!(
        errors.matches("filled its printf buffer").count(),
        1,
        "{errors}"
    );
}

/// Whether PoCL can print a vector depends on the CPU.
fn a_wide_vector_is_printed_or_refused() {
    let device = open("opencl");
    for count in [2, 4, 8, 16] {
        let source = Source::opencl(format!(
            r#"kernel void k(global uint *data) {{ printf("%d %v{count}lg\n", 1, (double{count})(7 + data[0])); }}"#
        ));
        match device.compile(source.clone()) {
            Err(error) if count > 2 => assert_error(&error, ErrorKind::Compile, &["halves"]),
            _ => {
                let line = format!("1 {}\n", vec!["7"; count].join(","));
                assert_eq!(run(&device, &source, "k", 3).1[0], line.repeat(3));
            }
        }
    }
}

const CALLS_THE_HOST: &str = r#"
    extern "C" __global__ void show(unsigned *data) {
        assert(data[0] == 0);
        printf("%F %*d %s\n", 2.5, 4, (int)threadIdx.x, "and more than one request can hold");
    }
    extern "C" __global__ void allocate(unsigned *data) {
        unsigned count = threadIdx.x == 0 ? 1 << 20 : 4 + threadIdx.x;
        volatile unsigned *own = (unsigned *)malloc(4 * count);
        own[count - 1] = 10 + threadIdx.x;
        __syncthreads();
        data[threadIdx.x] = own[count - 1];
        // The simulated driver forbids freeing pages that a running kernel has touched.
        if (threadIdx.x != 0) free((void *)own);
        void *volatile untouched = malloc(3 << 20);
        free(untouched);
        if (threadIdx.x == 3) data[3] += malloc(1ull << 40) == nullptr ? 100 : 0;
    }"#;

fn hip_kernels_are_served(device: &Device) {
    let source = Source::hip(CALLS_THE_HOST);
    let (_, [output, errors]) = run(device, &source, "show", 2);
    let line = |item| format!("2.500000    {item} and more than one request can hold\n");
    assert_eq!([output, errors], [line(0) + &line(1), String::new()]);
    assert_eq!(run(device, &source, "allocate", 4).0, [10, 11, 12, 113]);
}

fn device_enqueue_is_refused() {
    let source = Source::opencl(
        "kernel void parent(global uint *data) {
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ *data = 1; });
        }",
    );
    let program = open("emu").compile(source.option("-cl-std=CL2.0")).unwrap();
    let error = program.kernel("parent").unwrap_err();
    assert_error(&error, ErrorKind::Unsupported, &["device-side enqueue"]);
}
