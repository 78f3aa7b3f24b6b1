//! Refuses a target ID that is mistyped, and says what may have been meant.

use std::str::FromStr;

use crate::target::parse;
use crate::{Error, Result, TargetId};

impl FromStr for TargetId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text, unknown_processor).map_err(|problem| Error::invalid_target(text, problem))
    }
}

impl TargetId {
    /// Up to four known processors that `name` may be a mistyping of, likeliest first.
    fn near_names(name: &str) -> Vec<&'static str> {
        let name: String = name
            .chars()
            .take(32)
            .collect::<String>()
            .to_ascii_lowercase();
        let digits = |name| str::trim_start_matches(name, "gfx");
        let distance = |known| {
            strsim::osa_distance(&name, known)
                .min(strsim::osa_distance(digits(&name), digits(known)))
        };
        let nearest = Self::known_processors()
            .map(distance)
            .min()
            .filter(|&nearest| nearest <= 2);
        let mut near: Vec<_> = Self::known_processors()
            .filter(|known| Some(distance(known)) == nearest)
            .collect();
        near.sort_by(|a, b| {
            strsim::jaro_winkler(&name, b).total_cmp(&strsim::jaro_winkler(&name, a))
        });
        near.truncate(4);
        near
    }

    /// Refuses an unknown processor, naming the near ones, and a feature that the processor lacks.
    ///
    /// # Errors
    /// [`Error::InvalidTarget`] in either case.
    pub fn check_known(&self) -> Result<()> {
        let Some(processor) = self.known() else {
            return Err(Error::invalid_target(
                self,
                unknown_processor(self.processor()),
            ));
        };
        for (name, state, has) in [
            ("sramecc", self.sramecc(), processor.has_sramecc),
            ("xnack", self.xnack(), processor.has_xnack),
        ] {
            if state.is_some() && !has {
                return Err(Error::invalid_target(
                    self,
                    format!("{} has no {name} feature", processor.name),
                ));
            }
        }
        Ok(())
    }
}

fn unknown_processor(name: &str) -> String {
    match TargetId::near_names(name).as_slice() {
        [] => "unknown processor; an ID looks like gfx1100 or gfx90a:xnack-".into(),
        near => format!("unknown processor; did you mean {}?", near.join(" or ")),
    }
}
