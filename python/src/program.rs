//! Sources, binaries and loaded programs.

use std::path::PathBuf;

use anyroc::{Language, Math};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::blocking::detached;
use crate::buffer::Buffer;
use crate::device::by_name;
use crate::errors::Raise;
use crate::launch::Kernel;

pub const LANGUAGES: [(&str, Language); 5] = [
    ("portable", Language::Portable),
    ("opencl", Language::OpenCl),
    ("hip", Language::Hip),
    ("assembly", Language::Assembly),
    ("llvm-ir", Language::LlvmIr),
];
const MATHS: [(&str, Math); 3] = [
    ("strict", Math::Strict),
    ("standard", Math::Standard),
    ("fast", Math::Fast),
];

/// A source's text or file.
#[derive(FromPyObject)]
enum Content {
    Text(PyBackedBytes),
    File(PathBuf),
}

#[derive(FromPyObject)]
enum Define {
    Signed(i64),
    Unsigned(u64),
    Double(f64),
    Text(String),
    Single((f32,)),
}

/// Options as one line, or as separate arguments.
#[derive(FromPyObject)]
enum Options {
    Line(String),
    Words(Vec<String>),
}

#[pyclass(frozen, module = "anyroc._native")]
pub struct Source(anyroc::Source);

#[pymethods]
impl Source {
    #[new]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        py: Python<'_>,
        content: Content,
        language: &str,
        name: Option<String>,
        defines: Vec<(String, Define)>,
        include_dirs: Vec<PathBuf>,
        headers: Vec<(String, String)>,
        options: Options,
        math: &str,
        wave_size: Option<u32>,
        name_expressions: Vec<String>,
    ) -> PyResult<Self> {
        use anyroc::Source as Inner;
        let mut source = match content {
            Content::Text(text) => {
                Inner::new(by_name("language", language, LANGUAGES).raise(py)?, text)
            }
            Content::File(path) => detached(py, || Inner::from_file(path))?,
        };
        for (name, value) in defines {
            source = match value {
                Define::Signed(number) => source.define(name, number),
                Define::Unsigned(number) => source.define(name, number),
                Define::Double(number) => source.define(name, number),
                Define::Single((number,)) => source.define(name, number),
                Define::Text(text) => source.define(name, text),
            };
        }
        for (name, text) in headers {
            source = source.header(name, text);
        }
        source = match options {
            Options::Line(line) => source.options(line),
            Options::Words(words) => words.into_iter().fold(source, Inner::option),
        };
        source = name.into_iter().fold(source, Inner::named);
        source = include_dirs.into_iter().fold(source, Inner::include_dir);
        source = wave_size.into_iter().fold(source, Inner::wave_size);
        source = (name_expressions.into_iter()).fold(source, Inner::name_expression);
        Ok(Self(source.math(by_name("math", math, MATHS).raise(py)?)))
    }
}

/// One form of a program. It needs no interpreter, so a thread that outlives its call can keep it.
#[derive(FromPyObject)]
pub enum Code {
    Source(Py<Source>),
    Bytes(PyBackedBytes),
    File(PathBuf),
}

impl Code {
    pub fn borrow(&self) -> anyroc::Code<'_> {
        match self {
            Self::Source(source) => (&source.get().0).into(),
            Self::Bytes(bytes) => anyroc::Code::bytes(bytes),
            Self::File(path) => anyroc::Code::file(path),
        }
    }
}

#[pyclass(frozen, module = "anyroc._native")]
pub struct Program(pub anyroc::Program);

#[pymethods]
impl Program {
    fn log(&self) -> &str {
        self.0.log()
    }

    fn was_cached(&self) -> bool {
        self.0.was_cached()
    }

    fn binary(&self) -> Option<&[u8]> {
        self.0.binary()
    }

    fn compiler(&self) -> Option<String> {
        self.0.compiler()
    }

    fn kernel_names(&self) -> Vec<String> {
        self.0.kernel_names().to_vec()
    }

    fn kernel(&self, py: Python<'_>, name: &str) -> PyResult<Kernel> {
        detached(py, || self.0.kernel(name)).map(Kernel::from)
    }

    fn variable(&self, py: Python<'_>, name: &str) -> PyResult<Buffer> {
        detached(py, || self.0.global(name)).map(Buffer)
    }
}
