//! When one compiler fails on a source that another builds, the other is used.
//!
//! A log seldom proves whose fault a failure is. So the next compiler is tried until two of them
//! have reported the same error.

use crate::cache::Key;
use crate::diagnosis::{Complaint, cause, complaints};
use crate::hosted::Reply;
use crate::select::{Choice, Chooser, Request};
use crate::{Error, ErrorKind, Language, Provider, Result};

pub(crate) struct Failure {
    pub(crate) error: Error,
    /// The cache entry that a success would have had.
    pub(crate) key: Option<Key>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, key: None }
    }
}

impl Failure {
    fn log(&self) -> &str {
        self.error.log().unwrap_or_default()
    }

    fn first(&self) -> Option<Complaint<'_>> {
        complaints(self.log()).next()
    }

    fn is_in_source(&self) -> bool {
        self.error.kind() == ErrorKind::Compile
            && self.first().is_some_and(|first| first.is_in_source())
    }

    /// Whether it is about the user's text, and has less noise than `other`. To hiprtc, each line
    /// of host code is an error, among which a real one is lost.
    fn is_clearer_than(&self, other: &Self, names: &[&str]) -> bool {
        let noise = |failure: &Self| {
            let stopped = complaints(failure.log()).any(|complaint| complaint.is_fatal);
            (stopped, complaints(failure.log()).count())
        };
        let is_users = |first: Complaint| {
            other.log().contains(first.place)
                || names.iter().any(|name| first.place.starts_with(name))
        };
        self.is_in_source()
            && self.first().is_some_and(is_users)
            && (other.first().is_none() || other.is_in_source() && noise(self) < noise(other))
    }
}

/// The failures so far.
#[derive(Default)]
struct Failures {
    /// One for each compiler.
    of_compilers: Vec<Failure>,
    /// Those of the second tries, without the supplied headers. They are never the ones to report.
    of_retries: Vec<Failure>,
}

impl Failures {
    fn all(&self) -> impl Iterator<Item = (Key, &str)> {
        let all = self.of_compilers.iter().chain(&self.of_retries);
        all.filter_map(|failure| Some((failure.key?, failure.log())))
    }

    fn blame_the_source(&self) -> bool {
        let Some((last, earlier)) = self.of_compilers.split_last() else {
            return false;
        };
        let agrees = |other: &Failure| cause(other.log()) == cause(last.log());
        last.error.kind() == ErrorKind::Compile && earlier.iter().any(agrees)
    }

    fn may_be_cured_by(&self, choice: &Choice, request: &Request) -> bool {
        // What is not OpenCL C is no portable source, even if it is C++.
        let is_laxer = choice.info.provider == Provider::Hiprtc
            && request.has(Language::Portable)
            && self.of_compilers.iter().any(Failure::is_in_source);
        !choice.is_bare() && !is_laxer
    }
}

impl Chooser<'_> {
    /// Runs `build` with each compiler in turn, until one succeeds. `names` are those of the sources.
    pub(crate) fn first_that_builds<T>(
        &self,
        request: &Request,
        names: &[&str],
        build: impl Fn(&Choice) -> Result<T, Failure>,
    ) -> Result<T> {
        let (mut failures, mut tried) = (Failures::default(), Vec::new());
        while !failures.blame_the_source() {
            let is_first = failures.of_compilers.is_empty();
            let mut choice = match self.choose_except(request, &tried) {
                Ok(choice) => choice,
                Err(error) if is_first => return Err(error),
                Err(_) => break,
            };
            tried.push(choice.toolchain);
            if !is_first && !failures.may_be_cured_by(&choice, request) {
                continue;
            }
            let failure = match build(&choice) {
                Ok(built) => return Ok(self.remembering(&failures, built)),
                Err(failure) => failure,
            };
            match failure.error.kind() {
                ErrorKind::Compile | ErrorKind::NoCompiler => {}
                // It is now known not to start, or not to take the language, which the next choice says.
                ErrorKind::NotInstalled => {
                    tried.pop();
                    continue;
                }
                _ => return Err(failure.error),
            }
            tracing::debug!(compiler = %choice.info, cause = cause(failure.log()), "failed");
            // The source may define these names itself, or need the system's headers.
            let retries = choice.gets_supplied_headers
                && failure.first().is_some_and(|first| first.is_in_source());
            failures.of_compilers.push(failure);
            if retries {
                choice.gets_supplied_headers = false;
                match build(&choice) {
                    Ok(built) => return Ok(self.remembering(&failures, built)),
                    Err(failure) => failures.of_retries.push(failure),
                }
            }
        }
        failures.all().for_each(|(key, _)| self.cache.remove(&key));
        let clearest = failures.of_compilers.into_iter().reduce(|best, next| {
            if next.is_clearer_than(&best, names) {
                next
            } else {
                best
            }
        });
        Err(clearest.expect("the loop ends only after a failure").error)
    }

    /// Caches the failures that led up to a success, so that a hit starts no compiler.
    fn remembering<T>(&self, failures: &Failures, built: T) -> T {
        for (key, log) in failures.all() {
            self.cache.keep_if_absent(key, Reply::failed(log.into()));
        }
        built
    }
}
