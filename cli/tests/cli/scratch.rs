//! A folder to run `anyroc` in.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyroc::{Pod, bytemuck};
use anyroc_test_support::{output_within, workspace};
use tempfile::TempDir;

pub const ANYROC: &str = env!("CARGO_BIN_EXE_anyroc");

/// It starts with the conformance suite's bundles, as `common.hipfb` and `cpp.hipfb`.
pub struct Scratch(TempDir);

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self(
            tempfile::Builder::new()
                .prefix("my files ")
                .tempdir()
                .unwrap(),
        );
        for name in ["common", "cpp"] {
            let bundle = workspace().join(format!("conformance/kernels/prebuilt/{name}-v4.hipfb"));
            fs::copy(bundle, scratch.path(&format!("{name}.hipfb"))).unwrap();
        }
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn contents(&self) -> BTreeSet<(PathBuf, Option<Vec<u8>>)> {
        let paths = fs::read_dir(self.0.path())
            .unwrap()
            .map(|entry| entry.unwrap().path());
        paths
            .map(|path| (path.clone(), fs::read(path).ok()))
            .collect()
    }

    /// `anyroc` with the words of `line`, and none of the developer's own selection.
    pub fn command(&self, line: &str) -> Command {
        self.prepare(Command::new(ANYROC), line)
    }

    pub fn prepare(&self, mut command: Command, line: &str) -> Command {
        command
            .current_dir(self.0.path())
            .args(line.split_whitespace())
            .env("XDG_CONFIG_HOME", self.0.path());
        for name in [
            "ANYROC_BACKEND",
            "ANYROC_DEVICE",
            "ANYROC_CONFIG",
            "ANYROC_CHECK",
        ] {
            command.env_remove(name);
        }
        command
    }

    /// Hides every vendor's library, as on a machine that has only Rust.
    pub fn bare_command(&self, line: &str) -> Command {
        let mut command = self.command(line);
        self.write(
            "anyroc/config.toml",
            "hip.library = 'absent'\nhsa.library = 'absent'",
        );
        command
            .env("OCL_ICD_VENDORS", self.path("anyroc"))
            .env_remove("OCL_ICD_FILENAMES");
        command
    }

    #[track_caller]
    pub fn succeeds(&self, line: &str) -> Printed {
        exits_with(0, &mut self.command(line))
    }

    /// It also has to leave the folder as it was.
    #[track_caller]
    pub fn fails(&self, status: i32, line: &str, words: &[&str]) {
        let before = self.contents();
        assert_has(&exits_with(status, &mut self.command(line)).stderr, words);
        assert!(self.contents() == before, "{line} changed the folder");
    }
}

#[track_caller]
pub fn exits_with(status: i32, command: &mut Command) -> Printed {
    let output = output_within(300, command);
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(
        output.status.code(),
        Some(status),
        "{command:?}\n{stdout}\n{stderr}"
    );
    Printed { stdout, stderr }
}

#[track_caller]
pub fn assert_has(text: &str, words: &[&str]) {
    assert!(
        words.iter().all(|word| text.contains(word)),
        "expected {words:?} in: {text}"
    );
}

/// A `.npy` file with a header of 128 bytes, as NumPy writes it.
pub fn npy_in_order<T: Pod>(descr: &str, fortran: &str, shape: &str, elements: &[T]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}");
    [
        b"\x93NUMPY\x01\x00\x76\x00",
        format!("{header:117}\n").as_bytes(),
        bytemuck::cast_slice(elements),
    ]
    .concat()
}

pub fn npy<T: Pod>(descr: &str, shape: &str, elements: &[T]) -> Vec<u8> {
    npy_in_order(descr, "False", shape, elements)
}
