//! Environment variables. An empty one counts as unset.

use std::env;

use anyroc_core::{Error, ErrorKind, Result};

/// An environment variable that is set to something.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(|value| value.to_string_lossy().into_owned())
}

/// An environment variable that turns something on or off.
pub(crate) fn switch(name: &str) -> Result<Option<bool>> {
    let parse = |value: String| match value.trim().to_ascii_lowercase().as_str() {
        "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => Err(Error::new(
            ErrorKind::Config,
            format!("{name} should be 1, 0, true or false, but is {value:?}"),
        )),
    };
    variable(name).map(parse).transpose()
}
