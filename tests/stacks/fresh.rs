//! Cases that need a process of their own, outside the simulated driver.

use std::env;
use std::process::Command;

use anyroc_test_support::{Need, Trial, case, succeed_within};

const INSIDE: &str = "ANYROC_FRESH_CASE";

/// Runs `body` in a new process of this binary, with `variables` set, and gives `check` its output.
pub fn fresh_case(
    name: &str,
    needs: &[Need],
    variables: &'static [(&str, &str)],
    body: impl FnOnce() + Send + 'static,
    check: impl FnOnce(&str) + Send + 'static,
) -> Trial {
    let name = name.to_owned();
    case(name.clone(), needs, move || {
        if env::var(INSIDE).is_ok_and(|inside| inside == name) {
            return body();
        }
        let mut command = Command::new(env::current_exe().unwrap());
        command
            .args(["--exact", &name])
            .env(INSIDE, &name)
            .envs(variables.iter().copied());
        let output = succeed_within(120, &mut command);
        assert!(output.contains("1 passed"), "{output}");
        check(&output);
    })
}

/// Panics unless `error` is of this kind and its message has all of `parts`.
#[track_caller]
pub fn assert_error(error: &anyroc::Error, kind: anyroc::ErrorKind, parts: &[&str]) {
    assert_eq!(error.kind(), kind, "{error}");
    for part in parts {
        assert!(
            error.to_string().contains(part),
            "{part:?} is not in: {error}"
        );
    }
}
