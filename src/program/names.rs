//! Finds a kernel by the name that its author knows it by.

use std::collections::HashMap;
use std::sync::OnceLock;

use anyroc_code_object::demangle;
use anyroc_compiler::KERNEL_PREFIX;
use anyroc_core::Result;
use anyroc_support::kernel_name::{Spellings, bare_name};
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
    /// The demangled names, in the same order.
    spellings: OnceLock<Spellings>,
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
        let spellings = self.spellings();
        let readable = spellings.names();
        match *spellings.matching(wanted) {
            [place] => Ok((&self.in_order[place], self.part_of[&self.in_order[place]])),
            [] if self.in_order.is_empty() => Err("it has no kernels at all".into()),
            [] => Err(format!(
                "the nearest names are {:?}",
                nearest(wanted, readable.iter().map(|text| bare_name(text)))
            )),
            ref several => {
                let shown: Vec<_> = several.iter().take(8).map(|&at| &readable[at]).collect();
                Err(format!("that name fits several: {shown:?}"))
            }
        }
    }

    /// Whether `wanted` spells the demangled name of exactly one kernel. A miss is cheap.
    pub fn spells_one(&self, wanted: &str) -> bool {
        self.spellings().matching(wanted).len() == 1
    }

    fn spellings(&self) -> &Spellings {
        self.spellings.get_or_init(|| {
            let readable = |name: &String| demangle(name).unwrap_or_else(|| name.clone());
            Spellings::new(self.in_order.iter().map(readable).collect())
        })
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
