//! A case, and how it is run.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use crate::{Check, Need, Outcome, Stop, Subject};

type Body = dyn Fn(&Subject) -> Check + Send + Sync;

/// One check of one device. [`cases`](crate::cases) gives the suite's, and you can add your own:
///
/// ```
/// use anyroc_conformance::{Case, Outcome, Subject};
///
/// let case = Case::new("mine::round_trip", |subject| {
///     let queue = subject.device().queue()?;
///     assert_eq!(queue.download(&queue.upload(&[1u8, 2, 3])?)?, [1, 2, 3]);
///     Ok(())
/// });
/// let subject = Subject::open(anyroc::Selector::new().backend("emu"))?;
/// assert_eq!(case.run(&subject), Outcome::Passed);
/// # Ok::<(), anyroc::Error>(())
/// ```
pub struct Case {
    name: String,
    needs: Vec<Need>,
    quick: bool,
    body: Box<Body>,
}

impl Case {
    /// A case with no needs. Its name must be unique in its list.
    pub fn new(
        name: impl Into<String>,
        body: impl Fn(&Subject) -> Check + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            needs: Vec::new(),
            quick: false,
            body: Box::new(body),
        }
    }

    /// Adds a need.
    #[must_use]
    pub fn needs(mut self, need: Need) -> Self {
        self.needs.push(need);
        self
    }

    pub(crate) fn quick(mut self) -> Self {
        self.quick = true;
        self
    }

    /// Its name, such as `memory::fills_any_range`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is in the compact set that `anyroc selftest` runs.
    pub fn is_quick(&self) -> bool {
        self.quick
    }

    /// Runs it on this thread, with no time limit.
    pub fn run(&self, subject: &Subject) -> Outcome {
        let check = || {
            self.needs
                .iter()
                .try_for_each(|&need| subject.provide(need))?;
            (self.body)(subject)
        };
        match panic::catch_unwind(AssertUnwindSafe(check)) {
            Ok(Ok(())) => Outcome::Passed,
            Ok(Err(Stop(outcome))) => outcome,
            Err(payload) => {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                let text = text.or(payload.downcast_ref::<&str>().copied());
                Outcome::Failed(text.unwrap_or("it panicked").to_owned())
            }
        }
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Case")
            .field("name", &self.name)
            .field("needs", &self.needs)
            .finish_non_exhaustive()
    }
}
