//! The flags of the commands that compile a source.

use std::path::{Path, PathBuf};

use anyroc::Source;

#[derive(clap::Args)]
pub struct SourceArgs {
    /// Define a macro; without a value it is 1
    #[arg(short = 'D', value_name = "NAME[=V]")]
    defines: Vec<String>,
    /// Search this folder for includes
    #[arg(short = 'I', value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    include_dirs: Vec<PathBuf>,
    /// Instantiate a C++ template kernel, such as 'scale<float>'
    #[arg(long = "instantiate", value_name = "EXPR")]
    name_expressions: Vec<String>,
}

impl SourceArgs {
    pub fn is_empty(&self) -> bool {
        self.defines.is_empty() && self.include_dirs.is_empty() && self.name_expressions.is_empty()
    }

    pub fn read(&self, path: &Path) -> anyroc::Result<Source> {
        let mut source = Source::from_file(path)?;
        for define in &self.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            source = source.define(name, value);
        }
        source = self.include_dirs.iter().fold(source, Source::include_dir);
        Ok(self
            .name_expressions
            .iter()
            .fold(source, Source::name_expression))
    }
}
