//! Orderings that only a checked build shows: each kernel passes, and has a race once it is weakened.

use anyroc::{Config, Device, FindingKind, Grid, Program, Result, Selector, Source};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Trial, case};

const HEAP: &str = r#"
extern "C" __global__ void churn(int *o) {
    int g = blockIdx.x * blockDim.x + threadIdx.x;
    for (int round = 0; round < 3; round++) {
        volatile int *block = (int *)malloc(16 + 40 * (g % 3));
        block[round] = g;
        o[g] += block[round];
        free((int *)block);
    }
    if (g % 128 == 0) o[WEAK ? 256 : 256 + g] += 1;
}"#;

pub fn cases() -> Vec<Trial> {
    let orderings = |target: &'static str| {
        let source = Source::opencl(include_str!("weakened.cl")).option("-cl-std=CL2.0");
        let needs = [Stack::V5_2.need()];
        case(format!("weakened::{target}"), &needs, move || {
            check(target, source)
        })
    };
    let heap = || check("gfx1100", Source::hip(HEAP));
    let heap = Sim::new(Stack::V6_3).case("weakened::heap", &[Stack::V6_3.need()], 600, heap);
    vec![orderings("gfx900"), orderings("gfx1030"), heap]
}

fn check(target: &str, source: Source) {
    let selector = Selector::new().config(Config::default()).backend("emu");
    let device = selector.device(target).check(true).open().unwrap();
    let [right, weak] =
        [0, 1].map(|weak| device.compile(source.clone().define("WEAK", weak)).unwrap());
    for name in right.kernel_names() {
        run(&device, &right, name).unwrap_or_else(|error| panic!("{name}: {error}"));
        let error = run(&device, &weak, name).expect_err(name);
        let is_race = |finding: &anyroc::Finding| finding.kind == FindingKind::Race;
        assert!(error.findings().iter().any(is_race), "{name}: {error}");
    }
}

fn run(device: &Device, program: &Program, name: &str) -> Result<()> {
    let queue = device.queue()?;
    let out = queue.zeros::<i32>(1024)?;
    // SAFETY: no kernel can leave the emulator's memory.
    unsafe { queue.launch(&program.kernel(name)?, Grid::groups(2, 128), (&out,)) }?;
    queue.download(&out).map(drop)
}
