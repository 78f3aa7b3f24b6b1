//! A C preprocessor that does not know the compiler's own macros.
//!
//! Where a condition depends on one of those, it reads every branch, and whatever macro such a
//! branch defines becomes uncertain.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::condition::evaluate;
use super::expand::{Macro, Macros};
use super::token::{BRANCH, Token, TopLevel, UNKNOWN, is_identifier, split};
use crate::includes::{FILE_FLAGS, FOLDER_FLAGS, FOLDER_VARIABLES, OPAQUE_FLAGS, OPTION_VARIABLES};
use crate::source::{PORTABLE_HEADER_NAME, read_file};
use crate::text::{self, Syntax};
use crate::unit::normalized;
use crate::{PORTABLE_HEADER, Source, directives, options};

const MAX_INCLUDE_DEPTH: usize = 64;
const MAX_INCLUDES: usize = 20_000;

/// The source's tokens outside braces, with macros expanded. `None` if they cannot be known.
pub(super) fn top_level_tokens(source: &Source) -> Option<Vec<Token>> {
    let is_opaque = |option: &String| {
        FILE_FLAGS
            .iter()
            .chain(OPAQUE_FLAGS)
            .any(|flag| option.starts_with(flag))
    };
    let adds_macros = |text: String| {
        ["-D", "-U", "-I", "-i"]
            .iter()
            .any(|flag| text.contains(flag))
    };
    if source.options.iter().any(is_opaque)
        || OPTION_VARIABLES
            .iter()
            .filter_map(|name| env::var(name).ok())
            .any(adds_macros)
    {
        return None;
    }
    let mut folders = source.include_dirs.clone();
    folders.extend(
        options::values(&source.options, FOLDER_FLAGS)
            .into_iter()
            .map(PathBuf::from),
    );
    for list in FOLDER_VARIABLES.into_iter().filter_map(env::var_os) {
        folders.extend(env::split_paths(&list));
    }
    let mut reader = Preprocessor {
        folders,
        ..Preprocessor::default()
    };
    reader.define_from(source);
    reader.read(
        source,
        &source.text,
        &Place::Memory(source.name.clone().into()),
        0,
    )?;
    reader.flush().map(|()| reader.output)
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    Memory(PathBuf),
    Disk(PathBuf),
}

/// An open `#if`. `None` stands for "only the compiler knows".
struct Conditional {
    is_taken: Option<bool>,
    was_any_taken: Option<bool>,
    /// Each branch starts at this depth of braces, whatever the one before it opened.
    depth: usize,
}

#[derive(Default)]
struct Preprocessor {
    folders: Vec<PathBuf>,
    macros: Macros,
    conditionals: Vec<Conditional>,
    /// The text since the last directive, not yet expanded.
    text: TopLevel,
    output: Vec<Token>,
    read_once: HashSet<Place>,
    includes: usize,
    /// A header of the user's was not found, so any name may be a macro.
    has_missed_a_header: bool,
}

impl Preprocessor {
    fn define_from(&mut self, source: &Source) {
        for option in options::values(&source.options, &["-D", "--define-macro"]) {
            let (name, value) = option.split_once('=').unwrap_or((option, "1"));
            self.define(&format!("{name} {value}"), true);
        }
        // Which definition wins differs between compilers.
        let mut contested = options::values(&source.options, &["-U", "--undefine-macro"]);
        for (name, value) in &source.defines {
            contested.extend(
                source
                    .options
                    .iter()
                    .any(|option| split(option.trim_start_matches("-D")).next() == Some(name))
                    .then_some(name.as_str()),
            );
            self.define(&format!("{name} {value}"), true);
        }
        contested
            .into_iter()
            .for_each(|name| self.define(name, false));
    }

    fn define(&mut self, definition: &str, is_certain: bool) {
        if let Some(name) = split(definition).next() {
            let rest = &definition.trim_start()[name.len()..];
            let meaning = if is_certain {
                Macro::parse(rest)
            } else {
                Macro::Uncertain
            };
            self.macros.defined.insert(name.into(), Rc::new(meaning));
        }
    }

    fn is_active(&self) -> Option<bool> {
        let any_is = |state| self.conditionals.iter().any(|open| open.is_taken == state);
        if any_is(Some(false)) {
            Some(false)
        } else {
            (!any_is(None)).then_some(true)
        }
    }

    fn flush(&mut self) -> Option<()> {
        let tokens = std::mem::take(&mut self.text.tokens);
        self.macros
            .expand(&tokens)
            .map(|tokens| self.output.extend(tokens))
    }

    fn read(&mut self, source: &Source, text: &[u8], place: &Place, depth: usize) -> Option<()> {
        let code =
            |line: directives::Line| String::from_utf8_lossy(line.code.trim_ascii()).into_owned();
        let mut lines = directives::lines(text)
            .map(code)
            .filter(|line| !line.is_empty())
            .peekable();
        let mut is_active = self.is_active();
        while let Some(line) = lines.next() {
            let Some(directive) = line.strip_prefix('#').map(str::trim_start) else {
                if is_active != Some(false) {
                    split(&line).for_each(|token| self.text.push(token));
                }
                continue;
            };
            self.flush()?;
            let (word, rest) = directive.split_at(split(directive).next().map_or(0, str::len));
            let rest = rest.trim_start();
            match word {
                "if" | "ifdef" | "ifndef" => {
                    // An include guard often has a name that looks like one of the compiler's.
                    let is_guard = word == "ifndef"
                        && lines
                            .peek()
                            .is_some_and(|next| split(next).eq(["#", "define", rest]));
                    let is_new_guard = is_guard && !self.macros.defined.contains_key(rest);
                    let holds = if is_new_guard {
                        Some(true)
                    } else {
                        self.test(word, rest)
                    };
                    let (is_taken, was_any_taken) = (Some(false), Some(is_active == Some(false)));
                    self.conditionals.push(Conditional {
                        is_taken,
                        was_any_taken,
                        depth: self.text.depth,
                    });
                    self.start_branch(holds)?;
                }
                "elif" | "elifdef" | "elifndef" => {
                    let holds = self.test(&word[2..], rest);
                    self.start_branch(holds)?;
                }
                "else" => self.start_branch(Some(true))?,
                "endif" => {
                    let was_undecided = self.conditionals.pop()?.was_any_taken.is_none();
                    self.output.extend(was_undecided.then(|| BRANCH.into()));
                }
                _ if is_active == Some(false) => {}
                "define" => self.define(rest, is_active == Some(true)),
                "undef" if is_active == Some(true) => drop(self.macros.defined.remove(rest)),
                "undef" => self.define(rest, false),
                "include" | "include_next" | "import" => {
                    self.include(source, rest, place, depth)?
                }
                "pragma" if rest == "once" && is_active == Some(true) => {
                    self.read_once.insert(place.clone());
                }
                "pragma" if rest.starts_with("pop_macro") => {
                    self.define(rest.split('"').nth(1)?, false)
                }
                _ => {}
            }
            is_active = self.is_active();
        }
        Some(())
    }

    fn start_branch(&mut self, holds: Option<bool>) -> Option<()> {
        let open = self.conditionals.last_mut()?;
        (open.is_taken, open.was_any_taken) = match (open.was_any_taken, holds) {
            (earlier @ Some(true), _) | (earlier, Some(false)) => (Some(false), earlier),
            (Some(false), holds) => (holds, holds),
            (None, _) => (None, None),
        };
        if open.is_taken.is_none() {
            self.text.depth = open.depth;
            self.output.push(BRANCH.into());
        }
        Some(())
    }

    /// Whether the condition of an `#if`, `#ifdef` or `#ifndef` holds.
    fn test(&mut self, word: &str, condition: &str) -> Option<bool> {
        if word != "if" {
            return self
                .is_defined(condition)
                .map(|is_defined| is_defined == (word == "ifdef"));
        }
        let number = |truth: Option<bool>| {
            Token::from(truth.map_or(UNKNOWN, |truth| if truth { "1" } else { "0" }))
        };
        let (mut words, mut tokens) = (split(condition), Vec::new());
        while let Some(word) = words.next() {
            tokens.push(match word {
                "defined" => {
                    let mut name = words.next()?;
                    if name == "(" {
                        (name, _) = (words.next()?, words.next());
                    }
                    number(self.is_defined(name))
                }
                _ => word.into(),
            });
        }
        let mut tokens = self.macros.expand(&tokens)?;
        for name in tokens.iter_mut().filter(|token| is_identifier(token)) {
            *name = number(self.is_defined(name).filter(|&is_defined| !is_defined));
        }
        evaluate(&tokens)
    }

    fn is_defined(&self, name: &str) -> Option<bool> {
        match self.macros.defined.get(name).map(Rc::as_ref) {
            Some(Macro::Known { .. }) => Some(true),
            Some(Macro::Uncertain) => None,
            None => (!self.has_missed_a_header && !may_be_predefined(name)).then_some(false),
        }
    }

    fn include(
        &mut self,
        source: &Source,
        operand: &str,
        from: &Place,
        depth: usize,
    ) -> Option<()> {
        let tokens: Vec<_> = split(operand).map(Token::from).collect();
        let operand = if is_identifier(operand) {
            self.macros.expand(&tokens)?.concat()
        } else {
            operand.into()
        };
        let is_quoted = operand.starts_with('"');
        let name = operand
            .strip_prefix(['"', '<'])?
            .split(['"', '>'])
            .next()
            .filter(|_| !operand.contains(UNKNOWN))?;
        let beside = is_quoted.then(|| match from {
            Place::Memory(path) => Place::Memory(normalized(&path.with_file_name(name))),
            Place::Disk(path) => Place::Disk(path.with_file_name(name)),
        });
        let in_folders = self
            .folders
            .iter()
            .map(|folder| Place::Disk(folder.join(name)));
        let mut places = beside
            .into_iter()
            .filter(|_| depth > 0)
            .chain([Place::Memory(normalized(Path::new(name)))])
            .chain(in_folders);
        let found = places.find_map(|place| match place {
            Place::Memory(ref path) => {
                let (_, text) = source
                    .headers
                    .iter()
                    .find(|(name, _)| normalized(Path::new(name)) == *path)?;
                Some((place, text.to_vec()))
            }
            Place::Disk(path) => {
                let bytes = path.is_file().then(|| read_file(&path).ok())??;
                Some((
                    Place::Disk(path),
                    text::clean(&bytes, Syntax::C).into_owned(),
                ))
            }
        });
        let is_ours = name == PORTABLE_HEADER_NAME;
        let Some((place, text)) = found.filter(|_| !is_ours) else {
            self.has_missed_a_header |=
                is_quoted && !is_ours && !name.starts_with("hip/") && !name.starts_with("cuda");
            return Some(());
        };
        self.includes += 1;
        if self.read_once.contains(&place) {
            return Some(());
        }
        let is_within_limits = depth < MAX_INCLUDE_DEPTH && self.includes < MAX_INCLUDES;
        is_within_limits.then(|| self.read(source, &text, &place, depth + 1))?
    }
}

/// Whether a compiler, one of its headers or `anyroc.h` may define this name.
fn may_be_predefined(name: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "_", "cl_", "cles_", "CL_", "CLK_", "CLANG_", "LLVM_", "POCL_", "ANYROC_", "HIP", "ROCM_",
        "CUDA", "NV_", "FP_", "FLT_", "DBL_", "HALF_", "M_", "HUGE_",
    ];
    const NAMES: &[&str] = &[
        "true", "defined", "linux", "unix", "NULL", "NDEBUG", "MAXFLOAT", "CHAR_BIT", "assert",
    ];
    let is_in_header = || {
        PORTABLE_HEADER
            .split("#define ")
            .any(|rest| split(rest).next() == Some(name))
    };
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.ends_with("_MAX")
        || name.ends_with("_MIN")
        || NAMES.contains(&name)
        || is_in_header()
}
