//! A source made ready for one compiler: one text, its headers, folders and options.
//!
//! Defines go into the text, where no option parser can split or unquote them, and `#line` keeps
//! the user's file name and line numbers in the log.

use crate::directives::{self, Kind};
use crate::hosted::{INPUT_STEM, Input};
use crate::source::PORTABLE_HEADER_NAME;
use crate::supplied::Header;
use crate::text::Syntax;
use crate::{Language, PORTABLE_HEADER, Source, options};
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

const OPENCL_PRELUDE: &str = include_str!("../include/opencl_prelude.h");

/// LLVM moves a kernel's `local` array into a `static` function that is never given another, and PoCL
/// then crashes. Before OpenCL C 2.0, the word changes nothing else that a kernel can see.
const NOTHING_IS_STATIC_ON_POCL: &str = "#ifdef POCL_DEVICE_ADDRESS_BITS\n#define static\n#endif\n";

pub(crate) struct Unit {
    pub(crate) input: Input,
    pub(crate) name: String,
    pub(crate) text: Vec<u8>,
    /// How much of the end of `text` is the user's: the defines and the source.
    pub(crate) users_length: usize,
    /// Our lines ahead of the source, where no `#line` hides them: comgr's assembler has none.
    pub(crate) unmarked_lines: usize,
    pub(crate) headers: BTreeMap<PathBuf, Arc<[u8]>>,
    pub(crate) include_dirs: Vec<PathBuf>,
    pub(crate) options: Vec<String>,
    /// Headers of ours, which are searched after all of the user's folders.
    pub(crate) supplied: &'static [Header],
    /// The assembler and some OpenCL drivers look there, and before the include folders.
    pub(crate) searches_working_folder: bool,
}

impl Unit {
    pub(crate) fn new(source: &Source, input: Input) -> Self {
        let mut headers = BTreeMap::new();
        if matches!(input, Input::OpenCl | Input::Hip) {
            headers.insert(
                PORTABLE_HEADER_NAME.into(),
                PORTABLE_HEADER.as_bytes().into(),
            );
        }
        for (name, text) in &source.headers {
            headers.insert(normalized(Path::new(name)), text.clone());
        }
        let users_text = match input {
            Input::OpenCl | Input::Hip => c_text(source),
            Input::Assembly => assembly_text(source),
            // comgr refuses an input of no bytes.
            _ if source.text.is_empty() => b"\n".into(),
            _ => source.text.to_vec(),
        };
        let absolute =
            |folder: &PathBuf| std::path::absolute(folder).unwrap_or_else(|_| ".".into());
        Self {
            input,
            name: source.name.clone(),
            text: [preamble(source, input).as_bytes(), &users_text].concat(),
            users_length: users_text.len(),
            unmarked_lines: if input == Input::Assembly {
                source.defines.len()
            } else {
                0
            },
            headers,
            include_dirs: source.include_dirs.iter().map(absolute).collect(),
            options: source.options.clone(),
            supplied: &[],
            searches_working_folder: input == Input::Assembly,
        }
    }

    pub(crate) fn syntax(&self) -> Syntax {
        match self.input {
            Input::OpenCl | Input::Hip => Syntax::C,
            _ => Syntax::Assembly,
        }
    }

    /// Puts the user's file name and line wherever the log names the temporary copy.
    pub(crate) fn with_user_name(&self, mut log: &str) -> String {
        let mut renamed = String::new();
        while let Some((before, after)) = log.split_once(INPUT_STEM) {
            renamed += before.trim_end_matches(|c: char| !c.is_whitespace() && !"'\"".contains(c));
            renamed += &self.name;
            log = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '.');
            if let Some((line, rest)) = log.strip_prefix(':').and_then(|rest| rest.split_once(':'))
                && let Ok(line) = line.parse::<usize>()
            {
                renamed += &format!(":{}:", line.saturating_sub(self.unmarked_lines));
                log = rest;
            }
        }
        renamed + log
    }
}

/// A file's name as a `#line` can hold it.
pub(crate) fn marked_name(name: &str) -> String {
    name.replace(char::is_control, "?")
}

pub(crate) fn line_marker(name: &str) -> String {
    let name = marked_name(name).replace('\\', "\\\\").replace('"', "\\\"");
    format!("#line 1 \"{name}\"\n")
}

/// What goes ahead of the defines, which could otherwise capture its names.
fn preamble(source: &Source, input: Input) -> String {
    let mut text = String::new();
    if input == Input::OpenCl {
        text = format!("{OPENCL_PRELUDE}{}", source.math.opencl_pragma());
    }
    if source.language == Language::Portable {
        text += if input == Input::Hip {
            "#define ANYROC_TRANSLATED 1\n"
        } else {
            ""
        };
        text += &line_marker(PORTABLE_HEADER_NAME);
        text += PORTABLE_HEADER;
    }
    let is_later = |standard: &&str| !standard.contains("CL1.");
    if input == Input::OpenCl
        && !options::values(&source.options, &["-cl-std"])
            .iter()
            .any(is_later)
    {
        text += NOTHING_IS_STATIC_ON_POCL;
    }
    text
}

fn c_text(source: &Source) -> Vec<u8> {
    let (mut preamble, mut body) = (String::new(), source.text.to_vec());
    if source.language == Language::Portable {
        // With its `#include` blanked, most portable sources need no file on disk.
        for reference in directives::in_c(&source.text) {
            if reference.kind == Kind::Include
                && reference.name.as_deref() == Some(PORTABLE_HEADER_NAME)
            {
                body[reference.line]
                    .iter_mut()
                    .filter(|byte| !b"\r\n".contains(byte))
                    .for_each(|byte| *byte = b' ');
            }
        }
    }
    if !source.defines.is_empty() {
        preamble += &line_marker("<defines>");
    }
    for (name, value) in &source.defines {
        preamble += &format!(
            "#undef {}\n#define {name} {value}\n",
            name.split('(').next().unwrap_or(name)
        );
    }
    [
        preamble.as_bytes(),
        line_marker(&source.name).as_bytes(),
        &body,
        b"\n",
    ]
    .concat()
}

fn assembly_text(source: &Source) -> Vec<u8> {
    let symbols = source
        .defines
        .iter()
        .map(|(name, value)| format!(".set {name}, {value}\n"));
    let preamble = symbols.collect::<String>();
    [preamble.as_bytes(), &source.text, b"\n"].concat()
}

/// Resolves `.` and `..` in the name of a header held in memory.
pub(crate) fn normalized(name: &Path) -> PathBuf {
    let mut path = PathBuf::new();
    for part in name.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
            _ => path.push(part),
        }
    }
    path
}
