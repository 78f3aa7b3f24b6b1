//! Random programs, compiled for the GPU and for the host, must give the same bits.
//!
//! A difference is a fault of the emulator or of one of the compilers. The message names the seed
//! and the statement, and `ANYROC_TEST_SEEDS=FIRST..END` tries other programs.

use std::fmt::Write;
use std::ops::Range;
use std::sync::LazyLock;

use anyroc_test_support::Trial;
use half::f16;

use crate::generator::{INPUTS, OUTPUTS, PRELUDE, function_body};
use crate::gpu::Gpu;
use crate::tools::{Build, Random, host_library};

/// Two full wavefronts, and one with so few lanes that they are computed one by one.
const WORK_ITEMS: usize = 131;

type Slot = [u64; 4];

struct Programs {
    source: String,
    inputs: Vec<Slot>,
    /// Each program's seed, and its results on the host.
    expected: Vec<(u64, Vec<Slot>)>,
}

static PROGRAMS: LazyLock<Programs> = LazyLock::new(|| {
    let range = std::env::var("ANYROC_TEST_SEEDS").unwrap_or_else(|_| "0..4".into());
    let (first, end) = range.split_once("..").expect("FIRST..END");
    Programs::new(first.parse().unwrap()..end.parse().unwrap())
});

pub fn cases() -> Vec<Trial> {
    Build::cases("differential", |build| PROGRAMS.check(build))
}

/// Bit patterns that are interesting as integers and as floating-point numbers of each size.
fn input_word(random: &mut Random) -> u64 {
    let number = |random: &mut Random| {
        (random.below(4001) as f64 - 2000.0) / random.pick(&[1.0, 2.0, 7.0, 1000.0])
    };
    match random.below(7) {
        0 => random.bits() >> random.below(64),
        1 => {
            bytemuck::cast([(); 4].map(|()| {
                random.pick(&[0u16, 0, 1, 0x7fff, 0x8000, 0xffff, 0x7c00, 0x7f80, 0x7ff0])
            }))
        }
        2 => number(random).to_bits(),
        3 => bytemuck::cast([(); 2].map(|()| number(random) as f32)),
        4 => bytemuck::cast([(); 4].map(|()| f16::from_f64(number(random)))),
        _ => random.bits(),
    }
}

impl Programs {
    fn new(seeds: Range<u64>) -> Self {
        let mut source = PRELUDE.to_owned();
        for seed in seeds.clone() {
            let parameters = "const global ulong4 *restrict in, const global ulong4 *restrict shared, global ulong4 *restrict out";
            writeln!(
                source,
                "#ifdef __AMDGCN__\nkernel void program{seed}({parameters}) {{"
            )
            .unwrap();
            writeln!(source, "    uint id = __builtin_amdgcn_workitem_id_x();\n    in += id * {INPUTS}, out += id * {OUTPUTS};").unwrap();
            writeln!(
                source,
                "#else\nvoid program{seed}({parameters}) {{\n#endif\n{}}}",
                function_body(seed)
            )
            .unwrap();
        }
        let mut random = Random(seeds.start);
        let inputs: Vec<Slot> = (0..WORK_ITEMS * INPUTS)
            .map(|_| [(); 4].map(|()| input_word(&mut random)))
            .collect();

        let library = host_library(&source);
        let run = |seed| {
            let mut outputs = vec![[0; 4]; WORK_ITEMS * OUTPUTS];
            for (input, output) in inputs.chunks(INPUTS).zip(outputs.chunks_mut(OUTPUTS)) {
                // SAFETY: the function has this signature, and stays within its slots.
                unsafe {
                    let program = library
                        .get::<unsafe extern "C" fn(*const Slot, *const Slot, *mut Slot)>(
                            format!("program{seed}").as_str(),
                        );
                    program.unwrap()(input.as_ptr(), inputs.as_ptr(), output.as_mut_ptr());
                }
            }
            (seed, outputs)
        };
        Self {
            expected: seeds.map(run).collect(),
            source,
            inputs,
        }
    }

    fn check(&self, build: Build) {
        let mut gpu = Gpu::new(build.processor);
        let module = gpu.load(build.compile(
            &self.source,
            &["-fwrapv", "-cl-fp32-correctly-rounded-divide-sqrt"],
        ));
        let inputs = gpu.upload_read_only(&self.inputs);
        let mut report = String::new();
        for (seed, expected) in &self.expected {
            let outputs = gpu.upload(&vec![[0u64; 4]; expected.len()]);
            gpu.launch(
                &module,
                &format!("program{seed}"),
                WORK_ITEMS,
                WORK_ITEMS as u16,
                &[inputs, inputs, outputs],
            );
            let found = gpu.download::<Slot>(outputs);
            let wrong = |index: &usize| found[*index] != expected[*index];
            if let Some(index) = (0..found.len())
                .filter(wrong)
                .min_by_key(|index| index % OUTPUTS)
            {
                let (item, slot, body) = (index / OUTPUTS, index % OUTPUTS, function_body(*seed));
                let statements = body.split_inclusive('\n').collect::<Vec<_>>();
                let statements = statements
                    .split_inclusive(|line| line.contains("(out + "))
                    .nth(slot)
                    .unwrap()
                    .concat();
                writeln!(
                    report,
                    "seed {seed}, work-item {item}: {:x?}, not {:x?}\n{statements}",
                    found[index], expected[index]
                )
                .unwrap();
            }
        }
        assert!(report.is_empty(), "{report}");
    }
}
