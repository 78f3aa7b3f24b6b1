//! Runs a list of cases on every device, each device in processes of its own.
//!
//! `ANYROC_BACKEND` narrows the backends. `ANYROC_REQUIRE` turns an absent backend or compiler from
//! a skip into a failure. `ANYROC_TEST_SECONDS` is each case's time limit.

mod discovery;

use std::env;
use std::process::{Command, ExitCode};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyroc_conformance::{Case, Outcome, Worker};
use discovery::Place;
use libtest_mimic::{Arguments, Completion, Failed, Trial};

/// A device, and the processes that run its cases.
struct Bench {
    place: Place,
    workers: Vec<Mutex<Worker>>,
    /// Passed, skipped and failed.
    counts: Mutex<[usize; 3]>,
}

impl Bench {
    fn new(place: Place, processes: usize) -> Self {
        let seconds = env::var("ANYROC_TEST_SECONDS").map_or(120, |text| {
            text.parse().expect("ANYROC_TEST_SECONDS is a number")
        });
        let worker = |_| {
            Mutex::new(Worker::new(
                place.worker_command(),
                Duration::from_secs(seconds),
            ))
        };
        Self {
            workers: (0..processes).map(worker).collect(),
            place,
            counts: Mutex::default(),
        }
    }

    fn run(&self, case: &Case) -> Result<Completion, Failed> {
        let idle = self
            .workers
            .iter()
            .find_map(|worker| worker.try_lock().ok());
        let outcome = idle
            .unwrap_or_else(|| self.workers[0].lock().unwrap())
            .run(case);
        let (column, result) = match outcome {
            Outcome::Passed => (0, Ok(Completion::Completed)),
            Outcome::Skipped(reason) => (1, Ok(Completion::ignored_with(reason))),
            Outcome::NoCompiler(_) if !self.place.must_compile() => {
                (1, Ok(Completion::ignored_with("needs a compiler")))
            }
            Outcome::NoCompiler(cause) | Outcome::Failed(cause) => (2, Err(cause.into())),
            other => (2, Err(format!("{other:?}").into())),
        };
        self.counts.lock().unwrap()[column] += 1;
        result
    }

    /// Prints its counts, and says whether its processes ended well.
    fn finish(&self) -> bool {
        let [passed, skipped, failed] = *self.counts.lock().unwrap();
        let label = self.place.label();
        if passed + skipped + failed > 0 {
            println!(
                "{label:<11} {passed:>4} passed {skipped:>4} skipped {failed:>4} failed   {}",
                self.place.name
            );
        }
        let failures =
            self.workers
                .iter()
                .filter_map(|worker| match worker.lock().unwrap().finish() {
                    Outcome::Failed(cause) => Some(cause),
                    _ => None,
                });
        failures
            .inspect(|cause| println!("{label} FAILED at exit: {cause}"))
            .count()
            == 0
    }
}

fn this_program() -> Command {
    Command::new(env::current_exe().expect("the test program has a path"))
}

/// The `main` of a test program. Up to `processes` cases run on one device at once; `others` gives
/// the tests that need no device.
pub fn main(cases: Vec<Case>, processes: usize, others: impl FnOnce() -> Vec<Trial>) -> ExitCode {
    let words: Vec<_> = env::args().skip(1).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--discover", backend] => discovery::print_devices(backend),
        ["--serve", backend, device] => {
            anyroc_conformance::serve(discovery::selector(backend, device), &cases)
                .expect("the parent is listening");
        }
        _ => return run_everywhere(cases, processes, others()),
    }
    ExitCode::SUCCESS
}

fn run_everywhere(cases: Vec<Case>, processes: usize, mut trials: Vec<Trial>) -> ExitCode {
    let arguments = Arguments::from_args();
    let benches: Vec<_> = discovery::find(&mut trials)
        .into_iter()
        .map(|place| Arc::new(Bench::new(place, processes)))
        .collect();
    // Neighbours are on different devices, so that they can run side by side.
    for case in cases.into_iter().map(Arc::new) {
        for bench in &benches {
            let (name, bench, case) = (
                format!("{}::{}", bench.place.label(), case.name()),
                bench.clone(),
                case.clone(),
            );
            trials.push(Trial::ignorable_test(name, move || bench.run(&case)));
        }
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    let bad_exits = benches.iter().filter(|bench| !bench.finish()).count();
    if bad_exits > 0 {
        ExitCode::FAILURE
    } else {
        conclusion.exit_code()
    }
}
