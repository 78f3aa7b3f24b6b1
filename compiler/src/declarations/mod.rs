//! Reads the parameter lists of kernels from a source's text.
//!
//! An `extern "C"` kernel leaves no types in its binary, and OpenCL's metadata names a typedef
//! without saying what it stands for. This reader follows macros, includes and typedefs at the top
//! level of a source that has compiled. It is no compiler, so it reports only what is certain.

mod parse;
mod preprocess;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use crate::{Language, Source};

/// One parameter of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameter {
    /// Its name, if it has one.
    pub name: Option<String>,
    /// Its type without macros, typedefs and qualifiers, such as `float*`, if that is certain.
    pub type_name: Option<String>,
}

impl Source {
    /// The parameters of each function that returns `void`, by the function's name.
    #[doc(hidden)]
    pub fn declarations(&self) -> HashMap<String, Vec<Parameter>> {
        let is_c = matches!(
            self.language,
            Language::Portable | Language::OpenCl | Language::Hip
        );
        let tokens = is_c.then(|| preprocess::top_level_tokens(self)).flatten();
        parse::functions(&tokens.unwrap_or_default())
    }
}
