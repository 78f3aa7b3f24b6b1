//! The suite has to fail a backend that is wrong.

use std::env;
use std::process::Command;
use std::time::Duration;

use anyroc_conformance::{Outcome, Worker};
use anyroc_test_support::{Trial, case};

const VARIABLE: &str = "OUTSIDE_BACKEND_FAULT";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    AlignsCopies,
    AllocatesInLaunch,
    IgnoresWaits,
    IgnoresZ,
}

/// Each fault, and the start of the names of cases of which one at least must find it.
const FINDERS: [(Fault, &str); 4] = [
    (Fault::AlignsCopies, "memory::copies_at"),
    (Fault::AllocatesInLaunch, "launch::a_launch_allocates"),
    (Fault::IgnoresWaits, "ownership::another_queue_waits"),
    (Fault::IgnoresZ, "launch::each_work_item"),
];

impl Fault {
    pub fn chosen() -> Option<Self> {
        let name = env::var(VARIABLE).ok()?;
        FINDERS
            .into_iter()
            .map(|(fault, _)| fault)
            .find(|fault| format!("{fault:?}") == name)
    }
}

pub fn trials() -> Vec<Trial> {
    let trial = |(fault, finder): (Fault, &'static str)| {
        case(
            format!("the_suite_fails_a_backend_that::{fault:?}"),
            &[],
            move || {
                let mut command = Command::new(env::current_exe().unwrap());
                command
                    .args(["--serve", "outside", "0"])
                    .env(VARIABLE, format!("{fault:?}"));
                let (mut worker, cases) = (
                    Worker::new(command, Duration::from_secs(120)),
                    anyroc_conformance::cases(),
                );
                // A missing wait shows only if the later work wins the race, which on a busy machine it can lose.
                let mut attempts = (0..10)
                    .flat_map(|_| &cases)
                    .filter(|case| case.name().starts_with(finder));
                let is_wrong_result = |outcome| matches!(outcome, Outcome::Failed(cause) if cause.contains("panicked at"));
                assert!(
                    attempts.any(|case| is_wrong_result(worker.run(case))),
                    "no case of {finder} found it"
                );
            },
        )
    };
    FINDERS.map(trial).into()
}
