//! Shared by the tests on real files and the benchmark.

/// Bytes that this thread has read from files.
pub fn bytes_read() -> usize {
    let counters = std::fs::read_to_string("/proc/thread-self/io").unwrap();
    counters
        .lines()
        .find_map(|line| line.strip_prefix("rchar: "))
        .unwrap()
        .parse()
        .unwrap()
}
