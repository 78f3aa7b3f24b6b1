//! The portable kernels of `examples/decode`, beside the same kernels in plain CUDA.

use anyroc::{Batch, Buffer, Device, Grid, Kernel, Program, Source, f16};
use anyroc_test_support::bench::{Report, interleaved, time};

use crate::launches::{GROUP, ROUNDS};

/// In one batch, so that the host's cost of a launch is no part of the figure.
const LAUNCHES: usize = 200;
const WIDTH: usize = 4096;

pub fn kernels(device: &Device, report: &mut Report) {
    let sources = [
        Source::portable(include_str!("../../../examples/decode/decode.cl")),
        Source::hip(include_str!("decode.cu")),
    ];
    let programs = sources.map(|source| device.compile(source).unwrap());
    let queue = device.queue().unwrap();
    let numbers = |count: usize| {
        let number = |index: usize| (index * 7919 % 2001) as f32 / 1000.0 - 1.0;
        queue
            .upload(&(0..count).map(number).collect::<Vec<_>>())
            .unwrap()
    };
    let vector = numbers(WIDTH);
    for rows in [1, 4096] {
        let x = numbers(rows * WIDTH);
        let case = format!("rms_norm, {rows} x {WIDTH}");
        compare(
            &programs,
            report,
            &case,
            rows * WIDTH,
            |batch, kernel, out| {
                batch
                    .launch(
                        kernel,
                        Grid::groups(rows, GROUP),
                        (&x, &vector, out, WIDTH as u32 / 4),
                    )
                    .unwrap();
            },
        );
    }
    for rows in [4096, 28672] {
        let words = (0..(rows * WIDTH / 8) as u32).map(|index| index.wrapping_mul(2_654_435_761));
        let weights = queue.upload(&words.collect::<Vec<_>>()).unwrap();
        let scales = queue
            .upload(&vec![f16::from_f32(0.01); rows * WIDTH / 32])
            .unwrap();
        let case = format!("product, {rows} x {WIDTH}");
        compare(&programs, report, &case, rows, |batch, kernel, out| {
            let arguments = (
                &weights,
                &scales,
                &vector,
                out,
                rows as u32,
                WIDTH as u32 / 8,
            );
            batch
                .launch(kernel, Grid::cover(32 * rows, GROUP), arguments)
                .unwrap();
        });
    }
}

/// Times the kernel that `case` starts with in both programs, and checks that their results agree.
fn compare(
    programs: &[Program; 2],
    report: &mut Report,
    case: &str,
    results: usize,
    record: impl Fn(&mut Batch, &Kernel, &Buffer<f32>),
) {
    let (device, name) = (programs[0].device(), case.split(',').next().unwrap());
    let queue = device.queue().unwrap();
    let out = queue.zeros(results).unwrap();
    let [mut ours, mut cuda] = programs.each_ref().map(|program| {
        let (mut batch, kernel) = (device.batch(), program.kernel(name).unwrap());
        (0..LAUNCHES).for_each(|_| record(&mut batch, &kernel, &out));
        batch
    });
    let replay = |batch: &mut Batch| {
        time(|| {
            // SAFETY: the buffers of each launch have the sizes that its kernel is told.
            unsafe { queue.replay(batch) }
                .and_then(|()| queue.finish())
                .unwrap()
        })
    };
    let [found, expected] = [&mut ours, &mut cuda].map(|batch| {
        queue.fill(&out, f32::NAN).unwrap();
        replay(batch);
        queue.download(&out).unwrap()
    });
    let agree = found
        .iter()
        .zip(&expected)
        .all(|(found, expected)| (found - expected).abs() < 1e-3);
    assert!(agree, "{case}: the two kernels disagree");
    let times = interleaved(
        ROUNDS,
        [&mut || replay(&mut ours), &mut || replay(&mut cuda)],
    );
    let [ours, cuda] = times.map(|nanoseconds| nanoseconds / LAUNCHES as f64);
    report.row(
        &format!("portable {case}"),
        ours,
        "the same in CUDA C++",
        cuda,
    );
}
