//! Floating-point results against the host's: division, the rounding modes, and AMD's math library.

use std::fmt::Write;
use std::path::Path;

use anyroc_emulator::Processor;
use anyroc_test_support::{Trial, case};

use crate::gpu::Gpu;
use crate::target::Target;
use crate::tools::{Build, Random, compiler_needs, host_library};

const CORRECTLY_ROUNDED: &str = "-cl-fp32-correctly-rounded-divide-sqrt";

pub fn cases() -> Vec<Trial> {
    let mut cases = Build::cases("math::division", division);
    for target in [Processor::GFX900, Processor::GFX1201].map(Target::usual) {
        let name = format!("math::rounding_modes::{target}");
        cases.push(case(name, &compiler_needs(19), move || {
            rounding_modes(target)
        }));
    }
    cases.extend(Build::library_cases("math::library", library));
    cases
}

/// A number of a format, often near an end of the range, near 1, or with a very plain fraction.
fn awkward(random: &mut Random, exponent_bits: u32, fraction_bits: u32) -> u64 {
    let (top, near) = (
        (1 << exponent_bits) - 1,
        random.below(fraction_bits as usize + 4),
    );
    let anywhere = random.below(top + 1);
    let exponent = random.pick(&[
        0,
        near,
        top / 2 + near,
        top / 2 - near,
        top - near,
        top - near % 4,
        anywhere,
        anywhere,
    ]);
    let (bits, shift) = (random.bits(), random.below(64));
    let fraction = random.pick(&[0, u64::MAX, bits, bits, bits, bits >> shift, bits << shift])
        & ((1 << fraction_bits) - 1);
    ((random.bits() & 1) << exponent_bits | exponent as u64) << fraction_bits | fraction
}

fn awkward_numbers(count: usize) -> (Vec<f32>, Vec<f64>) {
    let mut random = Random(4);
    (0..count)
        .map(|_| {
            (
                f32::from_bits(awkward(&mut random, 8, 23) as u32),
                f64::from_bits(awkward(&mut random, 11, 52)),
            )
        })
        .unzip()
}

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

fn division(build: Build) {
    const COUNT: usize = 1 << 18;
    const SOURCE: &str = "kernel void divide(global float2 *singles, global double2 *doubles) {
        uint i = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
        singles[i].x /= singles[i].y;
        doubles[i].x /= doubles[i].y;
    }";
    let mut gpu = Gpu::new(build.target.processor);
    let module = gpu.load(build.compile(SOURCE, &[CORRECTLY_ROUNDED]));
    let (singles, doubles) = awkward_numbers(2 * COUNT);
    let buffers = [gpu.upload(&singles), gpu.upload(&doubles)];
    gpu.launch(&module, "divide", COUNT, 64, &buffers);
    for (found, pair) in gpu
        .download::<[f32; 2]>(buffers[0])
        .iter()
        .zip(singles.chunks(2))
    {
        assert!(
            same(found[0].into(), (pair[0] / pair[1]).into()),
            "{pair:?} gave {:e}",
            found[0]
        );
    }
    for (found, pair) in gpu
        .download::<[f64; 2]>(buffers[1])
        .iter()
        .zip(doubles.chunks(2))
    {
        assert!(
            same(found[0], pair[0] / pair[1]),
            "{pair:?} gave {:e}",
            found[0]
        );
    }
}

fn rounding_modes(target: Target) {
    const COUNT: usize = 1 << 15;
    const RESULTS: usize = 10;
    let source = include_str!("kernels/rounding.cl");
    let (mut singles, mut doubles) = awkward_numbers(3 * COUNT);
    // Sums that cancel.
    singles
        .chunks_mut(3)
        .step_by(4)
        .for_each(|operands| operands[2] = -operands[0] * operands[1]);
    doubles
        .chunks_mut(3)
        .step_by(4)
        .for_each(|operands| operands[2] = -operands[0] * operands[1]);

    let mut gpu = Gpu::new(target.processor);
    let module = gpu.load(
        Build {
            clang: 19,
            target,
            level: 2,
        }
        .compile(source, &[]),
    );
    let host = host_library(source);
    let mut expected = vec![0.0; RESULTS * COUNT];
    let buffers = [
        gpu.upload(&doubles),
        gpu.upload(&singles),
        gpu.upload(&expected),
    ];
    for mode in 0..4 {
        gpu.launch(
            &module,
            "round_in_mode",
            COUNT,
            64,
            &[buffers[0], buffers[1], buffers[2], mode, 0],
        );
        // SAFETY: the function has this signature, stays within the arrays and restores the rounding mode.
        unsafe {
            let function = host
                .get::<unsafe extern "C" fn(*const f64, *const f32, *mut f64, u64, usize)>(
                    "round_in_mode",
                );
            function.unwrap()(
                doubles.as_ptr(),
                singles.as_ptr(),
                expected.as_mut_ptr(),
                mode,
                COUNT,
            );
        }
        for (index, (found, expected)) in gpu
            .download::<f64>(buffers[2])
            .into_iter()
            .zip(&expected)
            .enumerate()
        {
            let (operands, result) = (index / RESULTS * 3, index % RESULTS);
            let operands = (&doubles[operands..][..3], &singles[operands..][..3]);
            assert!(
                same(found, *expected),
                "mode {mode}, result {result} of {operands:?}: {found:e}, not {expected:e}"
            );
        }
    }
}

/// A function's name, how it is called, its value, and the error that OpenCL allows, in last places.
type Function = (&'static str, &'static str, fn(f64, f64) -> f64, f64);

const FUNCTIONS: [Function; 18] = [
    ("sin", "x", |x, _| x.sin(), 4.0),
    ("cos", "x", |x, _| x.cos(), 4.0),
    ("tan", "x", |x, _| x.tan(), 5.0),
    ("asin", "x", |x, _| x.asin(), 4.0),
    ("atan2", "x, y", f64::atan2, 6.0),
    ("tanh", "x", |x, _| x.tanh(), 5.0),
    ("exp", "x", |x, _| x.exp(), 3.0),
    ("exp2", "x", |x, _| x.exp2(), 3.0),
    ("expm1", "x", |x, _| x.exp_m1(), 3.0),
    ("log", "x", |x, _| x.ln(), 3.0),
    ("log1p", "x", |x, _| x.ln_1p(), 2.0),
    ("pow", "x, y", f64::powf, 16.0),
    ("sqrt", "x", |x, _| x.sqrt(), 3.0),
    ("rsqrt", "x", |x, _| x.sqrt().recip(), 2.0),
    ("cbrt", "x", |x, _| x.cbrt(), 2.0),
    ("hypot", "x, y", f64::hypot, 4.0),
    ("fmod", "x, y", |x, y| x % y, 0.0),
    ("round", "x", |x, _| x.round(), 0.0),
];

fn library(build: Build, folder: &Path) {
    const COUNT: usize = 4096;
    let mut source = String::new();
    for (name, arguments, ..) in FUNCTIONS {
        for (ty, suffix) in [("float", "f32"), ("double", "f64")] {
            let parameters = arguments.replace(['x', 'y'], ty);
            writeln!(source, "{ty} __ocml_{name}_{suffix}({parameters});").unwrap();
            writeln!(
                source,
                "kernel void {name}_{suffix}(global const {ty}2 *in, global double *out) {{"
            )
            .unwrap();
            writeln!(source, "uint i = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();").unwrap();
            writeln!(
                source,
                "{ty} x = in[i].x, y = in[i].y; out[i] = __ocml_{name}_{suffix}({arguments}); }}"
            )
            .unwrap();
        }
    }
    let mut gpu = Gpu::new(build.target.processor);
    let module = gpu.load(build.compile_with_libraries(&source, folder));

    let (mut singles, mut doubles) = awkward_numbers(2 * COUNT);
    // Arithmetic gives no signalling NaNs, and the libraries differ on what to do with them.
    singles
        .iter_mut()
        .filter(|value| value.is_nan())
        .for_each(|value| *value = f32::NAN);
    doubles
        .iter_mut()
        .filter(|value| value.is_nan())
        .for_each(|value| *value = f64::NAN);
    let (single_inputs, double_inputs, out) = (
        gpu.upload(&singles),
        gpu.upload(&doubles),
        gpu.upload(&[0f64; COUNT]),
    );
    let singles: Vec<f64> = singles.into_iter().map(f64::from).collect();
    let mut report = String::new();
    for (name, _, function, allowed) in FUNCTIONS {
        for (suffix, inputs, buffer) in [
            ("f32", &singles, single_inputs),
            ("f64", &doubles, double_inputs),
        ] {
            let kernel = format!("{name}_{suffix}");
            gpu.launch_checked(&module, &kernel, (COUNT, 64), &[buffer, out]);
            gpu.launch(&module, &kernel, COUNT, 64, &[buffer, out]);
            let is_wrong = |(found, pair): &(f64, &[f64])| {
                let exact = function(pair[0], pair[1]);
                let (expected, distance) = match suffix {
                    "f32" => (
                        (exact as f32).into(),
                        (*found as f32)
                            .to_bits()
                            .abs_diff((exact as f32).to_bits())
                            .into(),
                    ),
                    _ => (exact, found.to_bits().abs_diff(exact.to_bits())),
                };
                // The library does not always keep the sign of a zero.
                *found != expected && !same(*found, expected) && distance as f64 > allowed
            };
            if let Some((found, pair)) = gpu
                .download::<f64>(out)
                .into_iter()
                .zip(inputs.chunks(2))
                .find(is_wrong)
            {
                writeln!(
                    report,
                    "{name}_{suffix}{pair:?} is {found:e}, not {:e}",
                    function(pair[0], pair[1])
                )
                .unwrap();
            }
        }
    }
    assert!(report.is_empty(), "{report}");
}
