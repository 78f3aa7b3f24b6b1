//! The commands that open devices, run as a user does.

mod listing;
mod run;
mod scratch;
mod sources;

use std::process::ExitCode;

fn main() -> ExitCode {
    anyroc_test_support::run(
        [listing::trials(), run::trials(), sources::trials()]
            .into_iter()
            .flatten()
            .collect(),
    )
}
