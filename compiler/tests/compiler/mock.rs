//! A clang whose runs can be counted and held.

use crate::{assert_mentions, child};
use anyroc_compiler::{Compiled, Compiler, Provider, Result, Settings, Source, Stage};
use anyroc_test_support::succeed_within;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};
use tempfile::TempDir;

/// A folder with the mock clang and a cache.
pub struct Mock(pub TempDir);

fn mock_settings(folder: &Path) -> Settings {
    Settings::default()
        .providers([Provider::Clang])
        .clang(folder.join("clang"))
        .cache_dir(folder.join("cache"))
}

pub fn compile(compiler: &Compiler, source: &Source) -> Result<Compiled> {
    compiler.compile_to(source, &"gfx900".parse()?, Stage::Assembly)
}

pub fn compile_with_mock(folder: &str) {
    let compiled = compile(
        &Compiler::new(mock_settings(folder.as_ref())),
        &Source::opencl("shared"),
    )
    .unwrap();
    assert_mentions(String::from_utf8_lossy(compiled.bytes()), &["shared"]);
}

pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "waited a minute until {what}"
        );
        thread::sleep(Duration::from_millis(10));
    }
}

impl Mock {
    pub fn new() -> Self {
        let mock = Self(tempfile::tempdir().unwrap());
        // By another process, since a file that this one has had open for writing may refuse to run.
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compiler/mock-clang");
        succeed_within(60, Command::new("cp").arg(script).arg(mock.path("clang")));
        mock
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn settings(&self) -> Settings {
        mock_settings(self.0.path())
    }

    /// Compiles with nothing in memory, as a new process would.
    pub fn hits(&self, source: &Source) -> bool {
        compile(&Compiler::new(self.settings()), source)
            .unwrap()
            .was_cached()
    }

    #[track_caller]
    pub fn assert_misses_once(&self, source: &Source) {
        assert_eq!(
            [self.hits(source), self.hits(source)],
            [false, true],
            "{source:?}"
        );
    }

    pub fn runs(&self) -> usize {
        fs::read_to_string(self.path("runs"))
            .unwrap_or_default()
            .lines()
            .count()
    }

    pub fn entries(&self) -> Vec<PathBuf> {
        let shards = fs::read_dir(self.path("cache"))
            .unwrap()
            .map(|shard| shard.unwrap().path());
        let files = shards
            .filter_map(|shard| fs::read_dir(shard).ok())
            .flatten()
            .map(|file| file.unwrap().path());
        files
            .filter(|path| path.extension().is_some_and(|kind| kind == "entry"))
            .collect()
    }

    pub fn child(&self) -> std::process::Child {
        let mut command = child::command("compile-with-mock");
        command
            .arg(self.0.path())
            .env("TMPDIR", self.0.path())
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    }
}
