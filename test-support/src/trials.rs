//! Test cases that declare what they need. Absent means a visible skip, or a failure if
//! `ANYROC_REQUIRE` names it.

use std::env;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use crate::{downloads, on_path};

/// Something outside Rust that a test needs.
#[derive(Clone, Debug)]
pub struct Need {
    name: String,
    what: String,
    present: bool,
}

impl Need {
    /// `what` is needed, and `ANYROC_REQUIRE` knows it as `name`.
    pub fn new(name: &str, what: &str, present: bool) -> Self {
        Self {
            name: name.into(),
            what: what.into(),
            present,
        }
    }

    /// A program on `PATH`, required as `tools`.
    pub fn tool(program: &str) -> Self {
        Self::new("tools", program, on_path(program).is_some())
    }

    /// A path below `files/` of the downloads, required as `files`.
    pub fn file(path: &str) -> Self {
        Self::new("files", path, downloads().join("files").join(path).exists())
    }

    /// Time beyond CI's: `ANYROC_TEST_ALL=1`. Never required.
    pub fn long_run() -> Self {
        Self::new("", "ANYROC_TEST_ALL=1", test_all())
    }
}

/// Whether `ANYROC_TEST_ALL=1` asks for the long runs too.
pub fn test_all() -> bool {
    env::var_os("ANYROC_TEST_ALL").is_some_and(|value| value == "1")
}

/// Whether `ANYROC_REQUIRE` lists `name`.
pub fn is_required(name: &str) -> bool {
    !name.is_empty()
        && env::var("ANYROC_REQUIRE")
            .is_ok_and(|list| list.split(',').any(|item| item.trim() == name))
}

/// A case that runs `body`, which fails by panicking, if all of `needs` are present.
pub fn case(
    name: impl Into<String>,
    needs: &[Need],
    body: impl FnOnce() + Send + 'static,
) -> Trial {
    let absent: Vec<_> = needs.iter().filter(|need| !need.present).cloned().collect();
    let Some(first) = absent.first() else {
        return Trial::test(name, || {
            body();
            Ok(())
        });
    };
    let skipped = absent.iter().any(|need| need.name.is_empty())
        || !absent.iter().any(|need| is_required(&need.name));
    let reason = format!("needs {}", first.what);
    let failure = reason.clone();
    Trial::test(name, || Err(failure.into()))
        .with_kind(reason)
        .with_ignored_flag(skipped)
}

/// The `main` of a test binary with `harness = false`.
pub fn run(trials: Vec<Trial>) -> ExitCode {
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// A [`case`] for each of these functions, named after it and its module, all with the same needs.
#[macro_export]
macro_rules! cases {
    ($needs:expr; $($body:ident),+ $(,)?) => {{
        let needs: Vec<$crate::Need> = $needs.into();
        let module = module_path!().split_once("::").map_or("", |(_, inner)| inner);
        vec![$($crate::case(format!("{module}::{}", stringify!($body)), &needs, $body)),+]
    }};
}
