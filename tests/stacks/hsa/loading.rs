//! ROCr loads only bare ELF files, so every other form has to be unwrapped for it.

use anyroc::{Code, Config, ErrorKind, Program, Selector, Source};
use anyroc_code_object::{BundleWriter, CodeObject, Compression};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial};

use super::{SECONDS, build, build_for, cases, launch, one_item, open, versions};

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::from(cases("every_container_loads", &[], every_container_loads));
    trials.extend(cases(
        "init_and_fini_kernels_run",
        &[],
        init_and_fini_kernels_run,
    ));
    let [named, ..] = cases(
        "a_name_alone_runs_no_kernel",
        &[],
        a_name_alone_runs_no_kernel,
    );
    trials.push(named);
    for stack in [Stack::V5_2, Stack::V6_3, Stack::V7_2] {
        let (sim, needs) = (Sim::new(stack), ["clang-15", "clang-19"].map(Need::tool));
        trials.push(sim.case(
            format!("hsa::unusual_objects::{sim}"),
            &needs,
            SECONDS,
            unusual_objects,
        ));
    }
    trials
}

/// The same compressed stream and hash under the header of each version.
fn compressed_forms(written: &[u8], plain_size: usize) -> [Vec<u8>; 3] {
    let header = [20, 24, 32][usize::from(written[4]) - 1];
    let (method, hash_and_stream) = (written[6], &written[header - 8..]);
    let total = |header: usize| (header - 8 + hash_and_stream.len()) as u64;
    let (v2_total, plain) = (total(24) as u32, plain_size as u32);
    let sizes = [
        plain.to_le_bytes().to_vec(),
        [v2_total, plain].map(u32::to_le_bytes).concat(),
        [total(32), plain.into()].map(u64::to_le_bytes).concat(),
    ];
    [1, 2, 3].map(|version| {
        [
            b"CCOB",
            &[version, 0, method, 0][..],
            &sizes[usize::from(version) - 1],
            hash_and_stream,
        ]
        .concat()
    })
}

/// The safe `load` refuses init kernels, and so must run none that it has let through.
fn a_name_alone_runs_no_kernel() {
    let (mut object, name) = (build(4, "-O2"), b"\xb2amdgcn_device_init");
    let start = object.windows(name.len()).position(|bytes| bytes == name);
    object[start.unwrap()..][..name.len()].copy_from_slice(b"\xb2amdgcn.device.init");
    let program = open("").load(&object).unwrap();
    assert!(program.kernel("amdgcn.device.init").is_ok());
}

fn every_container_loads() {
    let device = open("");
    let (queue, bare) = (device.queue().unwrap(), build(4, "-O2"));
    let mut writer = BundleWriter::new();
    writer
        .add(&CodeObject::parse(bare.clone()).unwrap())
        .unwrap();
    let plain = writer.to_bytes();
    let mut forms = vec![bare, plain.clone()];
    for method in [Compression::Zlib, Compression::Zstd] {
        forms.extend(compressed_forms(
            &writer.to_compressed_bytes(method).unwrap(),
            plain.len(),
        ));
    }
    let total = queue.zeros::<u32>(1).unwrap();
    for form in &forms {
        launch(
            &queue,
            &device.load(form).unwrap().kernel("add").unwrap(),
            one_item(),
            (&total, 1u32),
        );
    }
    assert_eq!(queue.download(&total).unwrap(), [8]);

    let newest = *versions().last().unwrap();
    assert_eq!(device.info().max_code_object_version(), Some(newest));
    if newest < 6 {
        assert_eq!(
            device.load(&build(newest + 1, "-O2")).unwrap_err().kind(),
            ErrorKind::NoCodeForDevice
        );
    }
    let tiny = Config::from_toml("hsa.queue_size = 2").unwrap();
    let error = Selector::new()
        .backend("hsa")
        .config(tiny)
        .open()
        .unwrap_err();
    assert!(error.to_string().contains("from 64 to 131072"), "{error}");
}

fn unusual_objects() {
    let device = open("");
    let queue = device.queue().unwrap();
    let run = |object: &[u8]| {
        let total = queue.upload(&[1u32])?;
        launch(
            &queue,
            &device.load(object)?.kernel("add")?,
            one_item(),
            (&total, 2u32),
        );
        queue.download(&total)
    };
    for version in [2, 3] {
        assert_eq!(
            run(&build_for("gfx900:xnack-", version, "-O2")).unwrap(),
            [3]
        );
    }
    let generic = run(&build_for("gfx9-generic", 6, "-O2"));
    match Stack::current() {
        Some(Stack::V7_2) => assert_eq!(generic.unwrap(), [3]),
        _ => assert_eq!(generic.unwrap_err().kind(), ErrorKind::NoCodeForDevice),
    }
    let mut stripped = build(4, "-O2");
    // The offset of the section headers, their count, and the index of their names.
    stripped[40..48].fill(0);
    stripped[60..64].fill(0);
    let error = run(&stripped).unwrap_err();
    assert!(error.to_string().contains("section headers"), "{error}");
}

fn init_and_fini_kernels_run() {
    const SOURCE: &str = r#"
        __attribute__((visibility("protected"))) global uint state;
        global uint *global report;
        kernel void remember(global uint *place) { report = place; }
        __attribute__((constructor)) void set_up(void) { *(volatile global uint *)&state = 41; }
        __attribute__((destructor)) void tear_down(void) { *report = state + 1; }"#;
    let device = open("");
    let queue = device.queue().unwrap();
    let report = queue.zeros::<u32>(1).unwrap();
    let source = Source::opencl(SOURCE).option("-cl-std=CL2.0");
    // SAFETY: the kernels touch their globals, and a buffer that outlives the program.
    let program: Program = unsafe { device.load_with_init([Code::source(source)]) }.unwrap();
    assert_eq!(
        queue
            .download(&program.global::<u32>("state").unwrap())
            .unwrap(),
        [41]
    );
    launch(
        &queue,
        &program.kernel("remember").unwrap(),
        one_item(),
        (&report,),
    );
    queue.finish().unwrap();
    drop(program);
    device.finish().unwrap();
    assert_eq!(queue.download(&report).unwrap(), [42]);
}
