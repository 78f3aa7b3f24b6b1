//! Finds a kernel by the name that its author knows it by.

use std::collections::HashMap;
use std::sync::OnceLock;

use anyroc_code_object::demangle;
use anyroc_compiler::KERNEL_PREFIX;
use anyroc_core::Result;
use anyroc_support::kernel_name::{bare_name, matching};
use anyroc_support::suggest::nearest;

/// What compilers put before the name of a kernel such as `step`, which a built-in function has too.
/// The second is PoCL's.
const PREFIXES: [&str; 2] = [KERNEL_PREFIX, "_cl_"];

/// The kernels of a program, each with the first of its parts that has it.
#[derive(Default)]
pub(crate) struct Names {
    in_order: Vec<String>,
    part_of: HashMap<String, usize>,
    /// The symbols that are not their kernel's name.
    symbols: HashMap<String, String>,
    demangled: OnceLock<Vec<Option<String>>>,
}

impl Names {
    pub fn add(&mut self, mut name: String, part: usize) {
        if let Some(own) = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)) {
            let own = own.to_owned();
            self.symbols
                .insert(own.clone(), std::mem::replace(&mut name, own));
        }
        self.part_of.entry(name).or_insert_with_key(|name| {
            self.in_order.push(name.clone());
            part
        });
    }

    /// What the backend calls the kernel with this name.
    pub fn symbol<'a>(&'a self, name: &'a str) -> &'a str {
        self.symbols.get(name).map_or(name, String::as_str)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.part_of.contains_key(name)
    }

    pub fn all(&self) -> &[String] {
        &self.in_order
    }

    /// Returns the binary's name for `wanted`, and the index of the part that has it. The error is
    /// a hint for the end of the caller's message.
    pub fn find(&self, wanted: &str) -> Result<(&str, usize), String> {
        if let Some((name, &part)) = self.part_of.get_key_value(wanted) {
            return Ok((name, part));
        }
        let demangled = self
            .demangled
            .get_or_init(|| self.in_order.iter().map(|name| demangle(name)).collect());
        let readable = || {
            self.in_order
                .iter()
                .zip(demangled)
                .map(|(name, text)| (name, text.as_deref().unwrap_or(name)))
        };
        let matches = matching(wanted, readable());
        match matches[..] {
            [(name, _)] => Ok((name, self.part_of[name])),
            [] if self.in_order.is_empty() => Err("it has no kernels at all".into()),
            [] => Err(format!(
                "the nearest names are {:?}",
                nearest(wanted, readable().map(|(_, text)| bare_name(text)))
            )),
            _ => Err(format!(
                "that name fits several: {:?}",
                matches
                    .iter()
                    .take(8)
                    .map(|(_, text)| text)
                    .collect::<Vec<_>>()
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cpp_kernel_is_found_by_each_spelling_unless_it_is_ambiguous() {
        let mut names = Names::default();
        for name in ["plain", "_Z5scaleIfEvPT_", "_Z3addPi", "_Z3addPf"] {
            names.add(name.into(), 0);
        }
        names.add("plain".into(), 1);
        assert_eq!(names.find("plain"), Ok(("plain", 0)));
        for spelling in [
            "scale<float>",
            "scale<float>(float *)",
            "void scale<float>(float*)",
        ] {
            assert_eq!(names.find(spelling), Ok(("_Z5scaleIfEvPT_", 0)));
        }
        assert_eq!(names.find("add(int*)"), Ok(("_Z3addPi", 0)));
        assert!(names.find("add").unwrap_err().contains("add(float*)"));
        assert!(names.find("plane").unwrap_err().contains("[\"plain\""));
    }
}
