//! `--set NAME=FILE`: a device variable's value.

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, ensure};
use anyroc::{Program, Queue};

use super::npy;

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub from: PathBuf,
}

impl FromStr for Variable {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=');
        let (name, from) = parts
            .filter(|(name, from)| !name.is_empty() && !from.is_empty())
            .ok_or("expected NAME=FILE, such as weights=w.npy")?;
        Ok(Self {
            name: name.into(),
            from: from.into(),
        })
    }
}

impl Variable {
    /// Says what it wrote.
    pub fn set(&self, program: &Program, queue: &Queue) -> anyhow::Result<String> {
        let (name, from) = (&self.name, self.from.display());
        let variable = program.global::<u8>(name)?;
        let limit = queue.device().info().max_allocation;
        let read = || npy::read(BufReader::new(File::open(&self.from)?), limit);
        let (layout, data) = read().with_context(|| format!("cannot read {from}"))?;
        let array = format!("{} {:?}", layout.element, layout.shape);
        // A binary does not record a variable's type, so its size is all that can show a wrong one.
        ensure!(
            data.len() == variable.len(),
            "the variable {name:?} has {} bytes, but {from} has {} ({array}); give the array the variable's type and length",
            variable.len(),
            data.len()
        );
        queue.write(&variable, &data)?;
        Ok(format!("variable {name}: {array} from {from}"))
    }
}
