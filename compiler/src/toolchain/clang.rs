//! clang and its sibling tools, run as child processes with no shell.

use super::subprocess;
use crate::hosted::{Input, Job, Outcome, Reply, Stage, reads};
use crate::temporary::{kept_note, temporary_folder};
use crate::{Error, Result, Settings};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const TRIPLE: &str = "--target=amdgcn-amd-amdhsa";

pub(crate) struct Clang(pub(super) PathBuf);

impl Clang {
    /// The folder above the real `bin`.
    pub(super) fn prefix(&self) -> PathBuf {
        let real = self.0.canonicalize().unwrap_or_else(|_| self.0.clone());
        real.ancestors().nth(2).unwrap_or(&real).to_owned()
    }

    /// An LLVM tool of the same version.
    pub(crate) fn tool(&self, name: &str) -> Option<PathBuf> {
        let suffix = self
            .0
            .file_name()?
            .to_str()?
            .strip_prefix("clang")
            .unwrap_or_default();
        let own = self
            .prefix()
            .join("bin")
            .join(format!("{name}{}", env::consts::EXE_SUFFIX));
        [own, self.0.with_file_name(format!("{name}{suffix}"))]
            .into_iter()
            .find(|path| path.is_file())
    }

    pub(super) fn run(&self, job: &Job, settings: &Settings) -> Result<Reply> {
        if job.input == Input::Nothing {
            return self.describe(settings);
        }
        let temporary = temporary_folder(&env::temp_dir(), settings.keep_temporaries)?;
        let folder = temporary.path();
        let mut inputs = Vec::new();
        for (index, content) in job.inputs.iter().enumerate() {
            let path = folder.join(job.input.file_name(index, content));
            fs::write(&path, content).map_err(|error| Error::file("write", &path, error))?;
            inputs.push(path);
        }
        let mut reply = if job.input == Input::MachineCode {
            let mut objdump = Command::new(self.tool("llvm-objdump").unwrap_or_default());
            objdump
                .args(["--disassemble", "--disassemble-zeroes"])
                .args(&job.options)
                .args(inputs);
            let mut reply = subprocess::run(objdump, settings)?;
            if reply.outcome == Outcome::Done {
                reply.bytes = std::mem::take(&mut reply.log).into();
            }
            reply
        } else {
            self.compile(job, inputs, folder, settings)?
        };
        if settings.keep_temporaries {
            reply.log += &kept_note(folder);
        }
        Ok(reply)
    }

    fn describe(&self, settings: &Settings) -> Result<Reply> {
        let mut command = Command::new(&self.0);
        command.args([TRIPLE, "-nogpulib", "-print-supported-cpus"]);
        let mut reply = subprocess::run(command, settings)?;
        if reply.outcome == Outcome::Done {
            let words = || reply.log.split_whitespace();
            reply.names = words()
                .filter(|word| word.starts_with("gfx"))
                .map(String::from)
                .collect();
            reply.log = words()
                .skip_while(|word| *word != "version")
                .nth(1)
                .unwrap_or_default()
                .into();
        }
        Ok(reply)
    }

    fn compile(
        &self,
        job: &Job,
        mut inputs: Vec<PathBuf>,
        folder: &Path,
        settings: &Settings,
    ) -> Result<Reply> {
        if inputs.len() > 1 {
            let linked = folder.join("linked.bc");
            let mut link = Command::new(self.tool("llvm-link").unwrap_or_default());
            link.args(&inputs).arg("-o").arg(&linked);
            let reply = subprocess::run(link, settings)?;
            if reply.outcome != Outcome::Done {
                return Ok(reply);
            }
            inputs = vec![linked];
        }
        let output = folder.join("output");
        let mut command = Command::new(&self.0);
        command
            .args(mode(job))
            .arg("-fno-crash-diagnostics")
            .args(&job.options);
        if matches!(job.input, Input::OpenCl | Input::Hip) {
            command.args(reads::options(folder));
        }
        command
            .args(inputs)
            .arg("-o")
            .arg(&output)
            .env("TMPDIR", folder);
        if job.input == Input::Assembly && !job.folder.is_empty() {
            command.current_dir(&job.folder);
        }
        if settings.keep_temporaries {
            let _ = fs::write(folder.join("command"), format!("{command:?}\n"));
        }
        let mut reply = subprocess::run(command, settings)?;
        reply.reads = reads::take(folder);
        match fs::read(&output) {
            _ if reply.outcome != Outcome::Done => {}
            Ok(bytes) => reply.bytes = bytes,
            Err(error) => reply.fail(&format!("clang wrote no output: {error}")),
        }
        Ok(reply)
    }
}

fn mode(job: &Job) -> Vec<String> {
    let (target, language): (_, &[&str]) = match job.input {
        Input::Hip => (
            "--offload-arch",
            &["-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output"],
        ),
        Input::OpenCl => ("-mcpu", &[TRIPLE, "-x", "cl"]),
        _ => ("-mcpu", &[TRIPLE, "-nogpulib"]),
    };
    let stop: &[&str] = match job.stage {
        // Without this, HIP drops the functions that only another unit calls.
        Stage::Bitcode if job.input == Input::Hip => &["-fgpu-rdc", "-emit-llvm", "-c"],
        Stage::Bitcode => &["-emit-llvm", "-c"],
        Stage::Assembly => &["-S"],
        Stage::Binary => &[],
    };
    let flags = language.iter().chain(stop).map(ToString::to_string);
    flags.chain([format!("{target}={}", job.target)]).collect()
}
