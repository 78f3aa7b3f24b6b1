//! Tensile's hand-written gfx900 kernels, against a matrix product on the host.

use anyroc_code_object::{CodeObject, KernelInfo};
use anyroc_emulator::Processor;
use anyroc_test_support::{Need, Trial, case, downloads};
use half::f16;

use crate::gpu::{Gpu, Module};
use crate::tools::Random;

pub const LIBRARY: &str =
    "librocblas0/usr/lib/x86_64-linux-gnu/rocblas/2.47.0/library/TensileLibrary_gfx900.co";
pub const SOURCE_KERNELS: &str =
    "librocblas0/usr/lib/x86_64-linux-gnu/rocblas/2.47.0/library/Kernels.so-000-gfx900.hsaco";

const ALPHA: f64 = 2.0;
const BETA: f64 = -1.0;

pub fn cases() -> Vec<Trial> {
    let file = || Need::file(LIBRARY);
    vec![
        case("tensile::matrix_products", &[file()], || products(1, false)),
        case("tensile::some_under_the_checker", &[file()], || {
            products(16, true)
        }),
        case(
            "tensile::all_under_the_checker",
            &[file(), Need::long_run()],
            || products(1, true),
        ),
    ]
}

/// Runs one in every `stride` kernels.
fn products(stride: usize, is_checked: bool) {
    let object = CodeObject::parse(std::fs::read(downloads().join("files").join(LIBRARY)).unwrap());
    let mut gpu = Gpu::new(Processor::GFX900);
    let module = gpu.load(object.unwrap());
    let kernels: Vec<_> = module
        .object
        .kernels()
        .iter()
        .filter_map(Gemm::of)
        .collect();
    let failures: Vec<_> = (kernels.iter().step_by(stride))
        .filter_map(|gemm| gemm.check(&mut gpu, &module, is_checked).err())
        .collect();
    let count = kernels.len().div_ceil(stride);
    println!("{count} kernels");
    assert!(
        failures.is_empty(),
        "{} of {count} failed:\n{}",
        failures.len(),
        failures.join("\n")
    );
    assert!(kernels.len() > 1000);
}

/// A kernel that computes `D = alpha * A * B + beta * C`, as its name describes it.
struct Gemm<'a> {
    kernel: &'a KernelInfo,
    element_size: usize,
    /// Whether the summed index is the contiguous one, in A and in B.
    sum_first: [bool; 2],
}

impl<'a> Gemm<'a> {
    fn of(kernel: &'a KernelInfo) -> Option<Self> {
        let ["Cijk", a, b, types, tile, ..] = kernel.name().split('_').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let element_size = [("HB", 2), ("SB", 4), ("DB", 8)]
            .into_iter()
            .find(|(name, _)| *name == types)?
            .1;
        let gemm = Self {
            kernel,
            element_size,
            sum_first: [a == "Alik", b == "Bljk"],
        };
        // Some kernels that split the sum over groups leave parts for a second kernel to add.
        let is_complete = gemm.parameter("GSU") == [1] || kernel.name().contains("_GSUASB_");
        (tile.starts_with("MT") && is_complete).then_some(gemm)
    }

    fn parameter(&self, key: &str) -> Vec<usize> {
        let numbers = |part: &str| {
            part.strip_prefix(key)?
                .split('x')
                .map(|number| number.parse().ok())
                .collect()
        };
        self.kernel
            .name()
            .split('_')
            .find_map(numbers)
            .unwrap_or_default()
    }

    fn encode(&self, values: &[f64]) -> Vec<u8> {
        let bits = |value: f64| match self.element_size {
            2 => f16::from_f64(value).to_bits().into(),
            4 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        // Adding zero makes -0 positive.
        values
            .iter()
            .flat_map(|value| {
                bits(value + 0.0)
                    .to_le_bytes()
                    .into_iter()
                    .take(self.element_size)
            })
            .collect()
    }

    fn check(&self, gpu: &mut Gpu, module: &Module, is_checked: bool) -> Result<(), String> {
        // Sizes that leave partial tiles and a partial last step of the sum.
        let tile = self.parameter("MT");
        let split = self.parameter("GSU")[0];
        let fit = |size: usize, multiple| size.next_multiple_of(self.parameter(multiple)[0]);
        let (m, n) = (fit(tile[0] + 11, "AF0EM"), fit(tile[1] + 5, "AF1EM"));
        let k = fit((split + 1) * tile[2] + 3, "ASEM");
        let mut random = Random(m as u64);
        // Small integers, whose sums are exact in any order. C is odd, so no result is a zero of either sign.
        let mut matrix =
            |len, choices: &[f64]| (0..len).map(|_| random.pick(choices)).collect::<Vec<_>>();
        let (a, b, c) = (
            matrix(m * k, &[-2.0, -1.0, 1.0, 3.0]),
            matrix(n * k, &[-1.0, 0.0, 1.0, 2.0]),
            matrix(m * n, &[-3.0, 1.0, 5.0]),
        );
        let at = |which: usize, free, sum| {
            if self.sum_first[which] {
                free * k + sum
            } else {
                sum * [m, n][which] + free
            }
        };
        let product = |i, j| (0..k).map(|l| a[at(0, i, l)] * b[at(1, j, l)]).sum::<f64>();
        let expected: Vec<_> = (0..m * n)
            .map(|index| ALPHA * product(index % m, index / m) + BETA * c[index])
            .collect();

        // Groups that share a sum add their parts to D atomically, after the caller has applied beta.
        let d = c
            .iter()
            .map(|c| if split > 1 { BETA * c } else { 0.0 })
            .collect();
        let [a, b, c, d] = [a, b, c, d].map(|values| gpu.upload(&self.encode(&values)));
        let tiles = [m.div_ceil(tile[0]), n.div_ceil(tile[1])];
        let mapping = self.parameter("WGM").first().copied().unwrap_or(1).max(1);
        let remainder = (tiles[1] - 1) % mapping + 1;
        let mut block = vec![0; self.kernel.kernarg_size() as usize];
        for argument in self.kernel.args() {
            let number = |value: usize| value.to_le_bytes().to_vec();
            let bytes = match argument.name().unwrap() {
                "A" => number(a as usize),
                "B" => number(b as usize),
                "C" => number(c as usize),
                "D" => number(d as usize),
                "alpha" => self.encode(&[ALPHA; 2]),
                "beta" => self.encode(&[BETA; 2]),
                "sizeA" | "strideA1" => number(m * k),
                "sizeB" | "strideB1" => number(n * k),
                "sizeC" | "strideC1" | "strideD1" => number(m * n),
                "strideA0" => number(if self.sum_first[0] { k } else { m }),
                "strideB0" => number(if self.sum_first[1] { k } else { n }),
                "SizesFree0" | "strideC0" | "strideD0" => number(m),
                "SizesFree1" => number(n),
                "SizesFree2" => number(1),
                "SizesSum0" => number(k),
                "NumWorkGroups0" => number(tiles[0]),
                "NumWorkGroups1" => number(tiles[1]),
                "NumFullBlocks" => number(tiles[1] / mapping),
                "WgmRemainder1" => number(remainder),
                "MagicNumberWgmRemainder1" => number((1 << 31) / remainder + 1),
                _ => continue,
            };
            let size = argument.size() as usize;
            block[argument.offset() as usize..][..size].copy_from_slice(&bytes[..size]);
        }

        let (name, group) = (self.kernel.name(), self.kernel.max_group_size());
        let dispatch = gpu.prepare(
            module,
            name,
            [tiles[0] as u32 * group, (tiles[1] * split) as u32, 1],
            [group as u16, 1, 1],
            &block,
        );
        let outcome = match is_checked {
            true => gpu.run_checked(&dispatch, &Default::default()),
            false => gpu.run(&dispatch).map_err(|fault| fault.to_string()),
        };
        outcome.map_err(|failure| format!("{failure}: {name}"))?;
        if gpu.download::<u8>(d) == self.encode(&expected) {
            Ok(())
        } else {
            Err(format!("wrong product: {name}"))
        }
    }
}
