//! A kernel source and all that goes with it.

use crate::define::DefineValue;
use crate::hosted::is_bitcode;
use crate::text::{self, Syntax};
use crate::{Error, ErrorKind, Insight, Language, Math, Result, directives, options};
use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// The text of `anyroc.h`, for editors and for builds that run a compiler themselves.
pub const PORTABLE_HEADER: &str = include_str!(concat!(env!("OUT_DIR"), "/anyroc.h"));
pub(crate) const PORTABLE_HEADER_NAME: &str = "anyroc.h";
/// The largest source or header.
pub(crate) const MAX_FILE_BYTES: u64 = 256 << 20;

/// The text of a program, with its defines, headers and options. Cheap to clone.
///
/// The builders cannot fail: a mistake in one is reported when the source is compiled.
///
/// ```
/// # use anyroc_compiler::{Language, Source};
/// let source = Source::portable(
///     r#"#include "scale.h"
///     KERNEL void scale(GLOBAL float *x) { x[get_global_id(0)] *= FACTOR * TILE; }"#,
/// )
/// .named("scale.cl")
/// .header("scale.h", "#define FACTOR 0.5f");
///
/// let variants = [8, 16, 32].map(|tile| source.clone().define("TILE", tile));
/// assert_eq!((variants[0].name(), variants[0].language()), ("scale.cl", Language::Portable));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Source {
    pub(crate) language: Language,
    pub(crate) text: Arc<[u8]>,
    pub(crate) name: String,
    pub(crate) path: Option<PathBuf>,
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) include_dirs: Vec<PathBuf>,
    pub(crate) headers: BTreeMap<String, Arc<[u8]>>,
    pub(crate) options: Vec<String>,
    pub(crate) name_expressions: Vec<String>,
    pub(crate) math: Math,
    pub(crate) wave_size: Option<u32>,
    pub(crate) insight: Insight,
    mistake: Option<String>,
}

impl Source {
    /// A source from the bytes of a file, for when its name does not tell its language.
    ///
    /// They are UTF-8, or UTF-16 with a byte-order mark; comments can be in any encoding. The same
    /// goes for the files that they include.
    pub fn new(language: Language, content: impl AsRef<[u8]>) -> Self {
        let name = match language {
            Language::Hip => "source.hip",
            Language::Assembly => "source.s",
            Language::LlvmIr => "source.ll",
            _ => "source.cl",
        };
        Self {
            language,
            text: text::clean(content.as_ref(), syntax_of(language)).into(),
            name: name.into(),
            path: None,
            defines: Vec::new(),
            include_dirs: Vec::new(),
            headers: BTreeMap::new(),
            options: Vec::new(),
            name_expressions: Vec::new(),
            math: Math::default(),
            wave_size: None,
            insight: Insight::None,
            mistake: None,
        }
    }

    /// A source that runs on every device, and means there what it means as OpenCL C. `anyroc.h` is
    /// included for it.
    pub fn portable(text: impl AsRef<str>) -> Self {
        Self::new(Language::Portable, text.as_ref())
    }

    /// OpenCL C: version 1.2, unless the option `-cl-std=` says otherwise.
    pub fn opencl(text: impl AsRef<str>) -> Self {
        Self::new(Language::OpenCl, text.as_ref())
    }

    /// HIP C++, which on NVIDIA is compiled as CUDA C++. It needs no `#include` for the runtime.
    pub fn hip(text: impl AsRef<str>) -> Self {
        Self::new(Language::Hip, text.as_ref())
    }

    /// AMDGPU assembly. Its defines become `.set` symbols.
    pub fn assembly(text: impl AsRef<str>) -> Self {
        Self::new(Language::Assembly, text.as_ref())
    }

    /// LLVM IR for AMDGPU, as text or bitcode.
    pub fn llvm_ir(content: impl AsRef<[u8]>) -> Self {
        Self::new(Language::LlvmIr, content)
    }

    /// Reads a file, whose folder is then searched for includes.
    ///
    /// The extension gives the language: `.cl` (portable if it includes `anyroc.h`); `.hip`,
    /// `.cpp`, `.cc`, `.cxx`, `.cu`; `.s`, `.asm`; `.ll`, `.bc`.
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io) if the file cannot be read, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if its extension is not one of these or
    /// its content is not source text.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let language = language_of(path)?;
        let text = read_file(path).map_err(|error| Error::file("read", path, error))?;
        let full_path =
            std::path::absolute(path).map_err(|error| Error::file("find", path, error))?;
        let mut source = Self::new(language, text).named(path.to_string_lossy());
        source
            .include_dirs
            .extend(full_path.parent().map(Path::to_owned));
        source.path = Some(full_path);
        let is_ours =
            |found: &directives::Reference| found.name.as_deref() == Some(PORTABLE_HEADER_NAME);
        if language == Language::OpenCl && directives::in_c(&source.text).iter().any(is_ours) {
            source.language = Language::Portable;
        }
        if path.extension().is_some_and(|extension| extension == "S") {
            source.mistake = preprocessor_mistake(&source.text);
        }
        source.validate().map(|()| source)
    }

    /// Whether [`from_file`](Self::from_file) takes this path for a source, by its extension.
    #[doc(hidden)]
    pub fn is_source_path(path: impl AsRef<Path>) -> bool {
        language_of(path.as_ref()).is_ok()
    }

    /// Sets the file name that messages show.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Defines a macro. The value is a number, a `bool` or one line of source text, and no shell
    /// or option parser sees it.
    pub fn define(mut self, name: impl Into<String>, value: impl DefineValue) -> Self {
        self.defines.push((name.into(), value.source_text()));
        self
    }

    /// Adds a folder to search for includes.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(folder.into());
        self
    }

    /// Adds a header held in memory, found ahead of the folders. `name` is a relative path.
    pub fn header(mut self, name: impl Into<String>, text: impl AsRef<str>) -> Self {
        let text = text::clean(text.as_ref().as_bytes(), syntax_of(self.language));
        self.headers.insert(name.into(), text.into());
        self
    }

    /// Adds one argument for the compiler, as it is.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Adds arguments for the compiler, split at spaces. Quotes group; nothing is expanded.
    pub fn options(mut self, options: impl AsRef<str>) -> Self {
        let text = options.as_ref();
        match options::split(text) {
            Some(words) => self.options.extend(words),
            None => self.mistake = Some(format!("a quote is left open in the options {text:?}")),
        }
        self
    }

    /// Sets how much freedom the compiler has with floating-point arithmetic. Without this, it is
    /// [`Math::Standard`]. Assembly and LLVM IR say that for themselves, and take no other choice.
    pub fn math(mut self, math: Math) -> Self {
        self.math = math;
        self
    }

    /// Instantiates a C++ kernel or variable, such as `scale<float>` or `&table`. The same text
    /// then finds it in the program.
    pub fn name_expression(mut self, expression: impl Into<String>) -> Self {
        self.name_expressions.push(expression.into());
        self
    }

    /// Its language.
    pub fn language(&self) -> Language {
        self.language
    }

    /// The file name that messages show.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn validate(&self) -> Result<()> {
        match self.find_mistake() {
            Some(mistake) => {
                Err(Error::new(ErrorKind::InvalidArgument, mistake).context(&self.name))
            }
            None => Ok(()),
        }
    }

    fn find_mistake(&self) -> Option<String> {
        let text = &self.text[..];
        if text.starts_with(b"HSA BRIG") || text.trim_ascii_start().starts_with(b"module &") {
            return Some(HSAIL_IS_RETIRED.into());
        }
        if text.contains(&0) && !(self.language == Language::LlvmIr && is_bitcode(text)) {
            return Some(format!(
                "expected {}, but it holds NUL bytes, so is not text; save it as UTF-8",
                self.language
            ));
        }
        if let Some((name, value)) = self
            .defines
            .iter()
            .find(|(name, value)| !is_define(name, value))
        {
            return Some(format!(
                "cannot define {name:?} as {value:?}: expected an identifier and one line of text"
            ));
        }
        let stays_inside = |name: &str| {
            let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            !name.is_empty() && !name.contains('\0') && Path::new(name).components().all(is_plain)
        };
        if let Some(name) = self.headers.keys().find(|name| !stays_inside(name)) {
            return Some(format!(
                "the header name {name:?} is not a relative path without \"..\""
            ));
        }
        if let Some(option) = self.options.iter().find(|option| option.contains('\0')) {
            return Some(format!("the option {option:?} holds a NUL byte"));
        }
        if !self.name_expressions.is_empty() && self.language != Language::Hip {
            return Some(format!(
                "name expressions are for HIP C++, not {}",
                self.language
            ));
        }
        if !self.defines.is_empty() && self.language == Language::LlvmIr {
            return Some("LLVM IR has no preprocessor, so it takes no defines".into());
        }
        if self.math != Math::default() && syntax_of(self.language) != Syntax::C {
            return Some(format!(
                "{} spells out its own arithmetic, so it takes no choice of math",
                self.language
            ));
        }
        self.wave_size_mistake().or_else(|| self.mistake.clone())
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Source");
        fields
            .field("name", &self.name)
            .field("language", &self.language);
        fields
            .field("defines", &self.defines)
            .field("options", &self.options)
            .field("math", &self.math)
            .field("wave_size", &self.wave_size)
            .finish_non_exhaustive()
    }
}

const HSAIL_IS_RETIRED: &str = "this is HSAIL, which is retired: no current ROCm compiles it. \
    Use the OpenCL C or HIP C++ source that it was made from";

fn language_of(path: &Path) -> Result<Language> {
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase();
    let mistake = match extension.as_str() {
        "cl" => return Ok(Language::OpenCl),
        "hip" | "cpp" | "cc" | "cxx" | "cu" => return Ok(Language::Hip),
        "s" | "asm" => return Ok(Language::Assembly),
        "ll" | "bc" => return Ok(Language::LlvmIr),
        "hsail" | "brig" => HSAIL_IS_RETIRED,
        _ => {
            "expected a source file ending in .cl, .hip, .cpp, .cc, .cxx, .cu, .s, .asm, .ll or .bc"
        }
    };
    Err(Error::new(
        ErrorKind::InvalidArgument,
        format!("{path:?}: {mistake}"),
    ))
}

fn is_define(name: &str, value: &str) -> bool {
    let (identifier, parameters) = name.split_at(name.find('(').unwrap_or(name.len()));
    let is_one_line =
        |text: &str| !text.contains(['\n', '\r', '\0']) && !text.trim_end().ends_with('\\');
    identifier.starts_with(|c: char| !c.is_ascii_digit())
        && identifier.chars().all(|c| c.is_alphanumeric() || c == '_')
        && (parameters.is_empty() || parameters.ends_with(')') && is_one_line(parameters))
        && is_one_line(value)
}

fn syntax_of(language: Language) -> Syntax {
    match language {
        Language::Assembly | Language::LlvmIr => Syntax::Assembly,
        _ => Syntax::C,
    }
}

/// Elsewhere a `.S` file goes through the C preprocessor. The assembler takes its lines for comments.
fn preprocessor_mistake(text: &[u8]) -> Option<String> {
    let is_directive = |line: &str| {
        let words = line.trim_start().strip_prefix('#').unwrap_or_default();
        let first = words.split([' ', '\t', '(', '"', '<']).next();
        matches!(
            first,
            Some("define" | "if" | "ifdef" | "ifndef" | "include")
        )
    };
    let index = String::from_utf8_lossy(text)
        .lines()
        .position(is_directive)?;
    Some(format!(
        "line {} is for the C preprocessor, which assembly does not go through; run `clang -E` on the file first",
        index + 1
    ))
}

pub(crate) fn read_file(path: &Path) -> std::io::Result<Vec<u8>> {
    let too_large = || {
        std::io::Error::other(format!(
            "it is over the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        ))
    };
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let mut text = Vec::with_capacity(size as usize + 1);
    // A device or a pipe reports no size.
    let read = file.take(MAX_FILE_BYTES + 1).read_to_end(&mut text)?;
    if read as u64 > MAX_FILE_BYTES {
        Err(too_large())
    } else {
        Ok(text)
    }
}
