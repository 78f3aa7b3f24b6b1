//! The facade's errors as the exceptions of `anyroc._errors`.

use anyroc::{Error, ErrorKind, Finding, Site, SourceLine};
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// A Python dictionary with these fields of a struct, and further entries.
macro_rules! fields {
    ($py:expr, $from:expr, [$($field:ident),*] $(, $key:ident = $value:expr)* $(,)?) => {{
        let dictionary = pyo3::types::PyDict::new($py);
        $(dictionary.set_item(stringify!($field), &$from.$field)?;)*
        $(dictionary.set_item(stringify!($key), $value)?;)*
        PyResult::Ok(dictionary)
    }};
}
pub(crate) use fields;

pub type Fields<'py> = Bound<'py, PyDict>;

pub fn invalid_argument(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

pub trait Raise<T> {
    fn raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T> Raise<T> for anyroc::Result<T> {
    #[inline]
    fn raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| exception(py, &error).map_or_else(|other| other, PyErr::from_value))
    }
}

#[cold]
pub fn exception<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let findings = error.findings().iter().map(|found| finding(py, found));
    let details = (
        format!("{:?}", error.kind()),
        error.to_string(),
        error.vendor_code(),
        error.log(),
        findings.collect::<PyResult<Vec<_>>>()?,
    );
    py.import("anyroc._errors")?
        .call_method1("from_native", details)
}

fn finding<'py>(py: Python<'py>, finding: &Finding) -> PyResult<Fields<'py>> {
    let sites = finding.sites.iter().map(|one| site(py, one));
    fields!(
        py,
        finding,
        [message, argument, count],
        kind = finding.kind.name(),
        report = finding.to_string(),
        sites = sites.collect::<PyResult<Vec<_>>>()?,
    )
}

fn site<'py>(py: Python<'py>, site: &Site) -> PyResult<Fields<'py>> {
    let line = |at: &SourceLine| fields!(py, at, [file, line, column, function, text]);
    fields!(
        py,
        site,
        [action, kernel, step, instruction],
        work_item = site.work_item.map(<(_, _, _)>::from),
        group = site.group.map(<(_, _, _)>::from),
        lines = site.lines.iter().map(line).collect::<PyResult<Vec<_>>>()?,
    )
}
