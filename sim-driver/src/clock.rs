//! The host's clocks, and the GPU's, which follows one of them.

/// Nanoseconds on one of the host's clocks.
pub fn host_clock(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for the write.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub const GPU_CLOCK_KHZ: u32 = 100_000;

pub fn gpu_clock() -> u64 {
    host_clock(libc::CLOCK_MONOTONIC_RAW) / u64::from(1_000_000 / GPU_CLOCK_KHZ)
}
