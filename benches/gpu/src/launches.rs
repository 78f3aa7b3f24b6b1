//! The small kernel that every launch case runs, and our side of those cases.

use anyroc::{Buffer, Commands, Device, Grid, Kernel, Queue, Source};

/// Five arguments. Each launch adds 1 to the first `GROUP` elements of `counts`.
pub const SOURCE: &str = "
#ifdef __OPENCL_VERSION__
kernel void bump(global unsigned *counts, global const unsigned *unused, unsigned a, unsigned b, unsigned n) {
    unsigned i = get_global_id(0);
#else
extern \"C\" __global__ void bump(unsigned *counts, const unsigned *unused, unsigned a, unsigned b, unsigned n) {
    unsigned i = threadIdx.x;
#endif
    if (i < n) counts[i] += a - b;
}";
pub const GROUP: u32 = 256;
pub const ROUNDS: usize = 61;
/// Launches between two waits.
pub const BURST: u32 = 4000;

/// The three scalars of launch number `turn`. All five arguments differ from one launch to the
/// next, so that nobody gains by skipping those that have not changed.
pub fn scalars(turn: u32) -> [u32; 3] {
    [turn + 1, turn, GROUP + turn % 2]
}

/// The two buffers of launch number `turn`.
pub fn swapped<T>(pair: &[T; 2], turn: u32) -> [&T; 2] {
    [&pair[turn as usize % 2], &pair[1 - turn as usize % 2]]
}

/// Panics unless two buffers show `launches` launches between them.
pub fn assert_counts(counts: [Vec<u32>; 2], launches: usize) {
    assert_eq!(
        counts,
        [(); 2].map(|()| vec![launches as u32 / 2; GROUP as usize]),
        "launches were lost"
    );
}

pub struct Ours {
    pub queue: Queue,
    pub kernel: Kernel,
    counts: [Buffer<u32>; 2],
}

impl Ours {
    pub fn new(device: &Device, source: Source) -> Self {
        let queue = device.queue().unwrap();
        let kernel = device.compile(source).unwrap().kernel("bump").unwrap();
        Self {
            counts: [(); 2].map(|()| queue.zeros(GROUP as usize).unwrap()),
            queue,
            kernel,
        }
    }

    pub fn launch(&self, mut to: impl Commands, launches: u32) {
        for turn in 0..launches {
            let ([counts, unused], [a, b, n]) = (swapped(&self.counts, turn), scalars(turn));
            // SAFETY: one group touches `GROUP` elements.
            unsafe {
                to.launch(
                    &self.kernel,
                    Grid::groups(1, GROUP),
                    (counts, unused, a, b, n),
                )
            }
            .unwrap();
        }
    }

    pub fn burst(&self) {
        self.launch(&self.queue, BURST);
        self.queue.finish().unwrap();
    }

    pub fn assert_counts(&self, launches: usize) {
        assert_counts(
            self.counts
                .each_ref()
                .map(|counts| self.queue.download(counts).unwrap()),
            launches,
        );
    }
}
