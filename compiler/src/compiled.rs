//! The result of a compile.

use crate::ToolchainInfo;
use crate::cache::{Entry, Key};
use crate::hosted::Reply;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A compiler's output. Cheap to clone.
#[derive(Clone)]
pub struct Compiled {
    reply: Arc<Reply>,
    was_cached: bool,
    compiler: Option<Arc<ToolchainInfo>>,
    name_expressions: Vec<String>,
    pub(crate) key: Option<Key>,
    pub(crate) files: Vec<PathBuf>,
}

impl Compiled {
    pub(crate) fn new(
        entry: Entry,
        name_expressions: Vec<String>,
        mut files: Vec<PathBuf>,
    ) -> Self {
        let Entry {
            key,
            reply,
            was_cached,
        } = entry;
        files.extend(
            reply
                .reads
                .iter()
                .filter_map(|file| Path::new(file).canonicalize().ok()),
        );
        Self {
            reply,
            was_cached,
            compiler: None,
            name_expressions,
            key,
            files,
        }
    }

    pub(crate) fn made_by(mut self, compiler: &ToolchainInfo) -> Self {
        self.compiler = Some(Arc::new(compiler.clone()));
        self
    }

    /// The compiler that made it, or `None` if that was an OpenCL driver.
    pub fn compiler(&self) -> Option<&ToolchainInfo> {
        self.compiler.as_deref()
    }

    /// The binary, or the bitcode or text of an earlier [`Stage`](crate::Stage).
    pub fn bytes(&self) -> &[u8] {
        &self.reply.bytes
    }

    /// The compiler's warnings. They are cached with the binary.
    pub fn log(&self) -> &str {
        &self.reply.log
    }

    /// The files that the source includes, in any branch of any `#if`, and those that the compiler
    /// read besides.
    pub fn included_files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Whether it came from the cache.
    pub fn was_cached(&self) -> bool {
        self.was_cached
    }

    /// The symbol in the binary for one of the source's name expressions.
    pub fn lowered_name(&self, expression: &str) -> Option<&str> {
        self.lowered_names()
            .find(|(known, _)| *known == expression)
            .map(|(_, name)| name)
    }

    /// Each name expression, with its symbol in the binary.
    pub fn lowered_names(&self) -> impl Iterator<Item = (&str, &str)> {
        let expressions = self.name_expressions.iter().map(String::as_str);
        expressions.zip(self.reply.names.iter().map(String::as_str))
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Compiled");
        fields
            .field("size", &self.bytes().len())
            .field("log", &self.log());
        fields
            .field("was_cached", &self.was_cached)
            .finish_non_exhaustive()
    }
}
