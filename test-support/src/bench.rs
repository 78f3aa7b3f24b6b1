//! Figures beside their baselines, as a table and as `target/bench/SUITE.json`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long `work` takes.
pub fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The median nanoseconds of each contender over `rounds`, after one round of warming up. Each
/// round runs them all in a new order, so that drift, and what one leaves behind for the next, fall
/// on all alike.
pub fn interleaved<const N: usize>(
    rounds: usize,
    contenders: [&mut dyn FnMut() -> Duration; N],
) -> [f64; N] {
    let mut samples = [(); N].map(|()| Vec::new());
    let mut order: [usize; N] = std::array::from_fn(|index| index);
    let mut random = fastrand::Rng::with_seed(0);
    for round in 0..=rounds {
        random.shuffle(&mut order);
        for index in order {
            let took = contenders[index]();
            if round > 0 {
                samples[index].push(took);
            }
        }
    }
    samples.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_nanos() as f64
    })
}

/// The rows of one suite.
pub struct Report {
    suite: String,
    rows: Vec<serde_json::Value>,
}

impl Report {
    /// Prints the table's heading; `device` says what the figures come from.
    pub fn new(suite: &str, device: &str) -> Self {
        println!("{suite}, on {device}");
        println!(
            "{:<40} {:>12}  {:<34} {:>12} {:>9}",
            "case", "ours", "baseline", "", "speed-up"
        );
        Self::of_parts(suite)
    }

    /// A report without a heading, which gathers those of other processes.
    pub fn of_parts(suite: &str) -> Self {
        Self {
            suite: suite.into(),
            rows: Vec::new(),
        }
    }

    /// Adds the rows that another process has saved in `folder`, if it got that far.
    pub fn add_part(&mut self, folder: &Path) {
        if let Ok(text) = std::fs::read(folder.join(format!("{}.json", self.suite))) {
            let rows: Vec<_> = serde_json::from_slice(&text).expect("a saved report");
            self.rows.extend(rows);
        }
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Prints one row and keeps it.
    pub fn row(&mut self, case: &str, ours_ns: f64, baseline: &str, baseline_ns: f64) {
        let show = |ns: f64| format!("{:.2?}", Duration::from_secs_f64(ns / 1e9));
        let ratio = baseline_ns / ours_ns;
        println!(
            "{case:<40} {:>12}  {baseline:<34} {:>12} {ratio:>8.2}x",
            show(ours_ns),
            show(baseline_ns)
        );
        self.rows.push(
            serde_json::json!({"case": case, "ours_ns": ours_ns, "baseline": baseline, "baseline_ns": baseline_ns}),
        );
    }

    /// Writes the JSON file, into the folder that `ANYROC_BENCH_DIR` names if it is set.
    pub fn save(self) {
        let folder = std::env::var_os("ANYROC_BENCH_DIR")
            .map_or_else(|| crate::workspace().join("target/bench"), PathBuf::from);
        let text = serde_json::to_string_pretty(&self.rows).expect("plain values");
        std::fs::create_dir_all(&folder)
            .and_then(|()| std::fs::write(folder.join(format!("{}.json", self.suite)), text))
            .unwrap_or_else(|error| panic!("cannot write into {folder:?}: {error}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::RefCell;

    #[test]
    fn no_contender_keeps_its_neighbour() {
        let turns = RefCell::new(Vec::new());
        let run = |index: usize| {
            turns.borrow_mut().push(index);
            Duration::from_nanos(index as u64)
        };
        let medians = interleaved(900, [&mut || run(0), &mut || run(1), &mut || run(2)]);
        assert_eq!(medians, [0.0, 1.0, 2.0]);

        let mut followed = [[0; 3]; 3];
        for pair in turns.borrow().windows(2) {
            followed[pair[1]][pair[0]] += 1;
        }
        for index in 0..3 {
            let [one, other]: [i32; 2] = [1, 2].map(|step| followed[index][(index + step) % 3]);
            assert!((one - other).abs() < 100, "{followed:?}");
        }
    }
}
