//! The suite's own kernels: their sources, and bundles of them for one processor of each family
//! that the emulator plays.

use anyroc::{Buffer, Device, Grid, Kernel, Language, Queue, Source};

use crate::Check;

macro_rules! prebuilt {
    ($name:literal) => {
        include_bytes!(concat!("../kernels/prebuilt/", $name, ".hipfb"))
    };
}

/// By code object version.
pub(crate) const COMMON: [(u32, &[u8]); 3] = [
    (4, prebuilt!("common-v4")),
    (5, prebuilt!("common-v5")),
    (6, prebuilt!("common-v6")),
];
pub(crate) const CPP: [(u32, &[u8]); 2] = [(4, prebuilt!("cpp-v4")), (5, prebuilt!("cpp-v5"))];
pub(crate) const INIT: &[u8] = prebuilt!("init-v4");
/// For RDNA with waves of 64 lanes, in versions 4 and 5.
pub(crate) const COMMON_WAVE64: &[u8] = prebuilt!("common-v4-wave64");
pub(crate) const CPP_WAVE64: &[u8] = prebuilt!("cpp-v5-wave64");
/// For generic targets, in version 6.
pub(crate) const COMMON_GENERIC: &[u8] = prebuilt!("common-v6-generic");

pub(crate) fn common_source() -> Source {
    Source::portable(include_str!("../kernels/common.cl")).named("common.cl")
}

pub(crate) fn cpp_source() -> Source {
    Source::hip(include_str!("../kernels/cpp.hip")).named("cpp.hip")
}

/// A kernel `answer` that writes twice its group's index plus 5, through the language's maths
/// library. That it compiles shows that a whole compiler is installed.
pub(crate) fn answer_source(language: Language) -> Source {
    match language {
        Language::Hip => Source::hip(
            "extern \"C\" __global__ void answer(float *out) {
                out[blockIdx.x * blockDim.x + threadIdx.x] = fmaf(blockIdx.x, 2, 5);
            }",
        ),
        Language::OpenCl => Source::opencl(
            "kernel void answer(global float *out) {
                out[get_global_id(0)] = dot((float2)(get_group_id(0), 1), (float2)(2, 5));
            }",
        ),
        Language::Assembly => Source::assembly(""),
        Language::LlvmIr => Source::llvm_ir(""),
        _ => Source::portable(
            "KERNEL void answer(GLOBAL float *out) {
                out[get_global_id(0)] = fma((float)get_group_id(0), 2.0f, 5.0f);
            }",
        ),
    }
}

/// What the kernel `advance` makes of `value` when it is given each of `adds` in turn.
pub(crate) fn advanced(value: u32, adds: impl IntoIterator<Item = u32>) -> u32 {
    adds.into_iter()
        .fold(value, |value, add| value.wrapping_mul(3).wrapping_add(add))
}

/// The kernels `advance` and `advance_late`, with which cases see the order that work ran in.
pub(crate) struct Stepper {
    pub advance: Kernel,
    pub advance_late: Kernel,
    /// Rounds after which `advance_late` is overtaken by whatever fails to wait for it.
    pub rounds: u32,
}

impl Stepper {
    /// The length of the buffers that it works on.
    pub const LEN: usize = 64;

    pub fn grid() -> Grid {
        Grid::groups(1, Self::LEN)
    }

    /// Element `index` of `buffer`, seen as an array of parts that every device takes as arguments.
    pub fn part(buffer: &Buffer<u32>, index: usize) -> Check<Buffer<u32>> {
        let start = index * Self::stride(buffer.device());
        Ok(buffer.slice(start..start + Self::LEN)?)
    }

    /// Elements from the start of one [`part`](Self::part) to the start of the next.
    pub fn stride(device: &Device) -> usize {
        Self::LEN.max(device.info().sub_range_alignment / size_of::<u32>())
    }

    pub fn step(&self, queue: &Queue, to: &Buffer<u32>, from: &Buffer<u32>, add: u32) -> Check {
        assert!(to.len() >= Self::LEN && from.len() >= Self::LEN);
        // SAFETY: each work-item touches its own element.
        Ok(unsafe { queue.launch(&self.advance, Self::grid(), (to, from, add)) }?)
    }

    pub fn slow_step(
        &self,
        queue: &Queue,
        to: &Buffer<u32>,
        from: &Buffer<u32>,
        add: u32,
    ) -> Check {
        assert!(to.len() >= Self::LEN && from.len() >= Self::LEN);
        // SAFETY: each work-item touches its own element.
        Ok(unsafe {
            queue.launch(
                &self.advance_late,
                Self::grid(),
                (to, from, add, self.rounds),
            )
        }?)
    }
}
