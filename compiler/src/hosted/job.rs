//! What a toolchain is asked to do, and what it answers.

use super::wire::{Reader, Writer};

/// The stem of the file name under which a compiler sees the source.
pub const INPUT_STEM: &str = "anyroc-input";
/// An option of NVRTC. The host adds the folder to unpack the headers in.
pub const USE_BUNDLED_HEADERS: &str = "--use-bundled-headers";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// No input: report the version as the log, and the known targets as names.
    Nothing,
    OpenCl,
    Hip,
    Assembly,
    /// Text, or bitcode. Several inputs are linked.
    LlvmIr,
    /// Machine code to disassemble. Each input starts with its address, as a wire number.
    MachineCode,
}

impl Input {
    const ALL: [Self; 6] = [
        Self::Nothing,
        Self::OpenCl,
        Self::Hip,
        Self::Assembly,
        Self::LlvmIr,
        Self::MachineCode,
    ];

    pub fn file_name(self, index: usize, content: &[u8]) -> String {
        let extension = match self {
            Self::OpenCl => "cl",
            Self::Hip => "hip",
            Self::Assembly => "s",
            Self::LlvmIr if is_bitcode(content) => "bc",
            _ => "ll",
        };
        format!("{INPUT_STEM}{index}.{extension}")
    }
}

pub fn is_bitcode(content: &[u8]) -> bool {
    content.starts_with(b"BC\xc0\xde")
}

/// Where a compile stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// LLVM bitcode, with the device library functions that it calls. AMD only.
    Bitcode,
    /// AMDGPU assembly text, or PTX on NVIDIA.
    Assembly,
    /// What a device loads: a code object, or a cubin on NVIDIA.
    #[default]
    Binary,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub input: Input,
    pub stage: Stage,
    /// A target ID, `sm_NN` or `compute_NN`.
    pub target: String,
    /// Whether the target's waves have 32 lanes unless an option asks for 64.
    pub defaults_to_wave32: bool,
    pub inputs: Vec<Vec<u8>>,
    pub options: Vec<String>,
    /// For NVRTC, which alone lowers them itself.
    pub name_expressions: Vec<String>,
    /// Whether the source may call OpenCL's `printf`, which compilers lose unless told.
    pub calls_printf: bool,
    /// The working folder: the application's, or its place among cleaned copies.
    pub folder: String,
}

impl Job {
    pub fn new(input: Input, stage: Stage, target: String) -> Self {
        let folder = std::env::current_dir()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let (inputs, options, name_expressions) = Default::default();
        Self {
            input,
            stage,
            target,
            defaults_to_wave32: false,
            inputs,
            options,
            name_expressions,
            calls_printf: false,
            folder,
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut writer = Writer::default();
        writer
            .number(self.input as u64)
            .number(self.stage as u64)
            .bytes(&self.target)
            .number(self.defaults_to_wave32.into());
        writer
            .list(&self.inputs)
            .list(&self.options)
            .list(&self.name_expressions);
        writer.number(self.calls_printf.into()).bytes(&self.folder);
        writer.0
    }

    #[allow(dead_code, reason = "the worker's half of the protocol")]
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        Some(Self {
            input: reader.one_of(&Input::ALL)?,
            stage: reader.one_of(&[Stage::Bitcode, Stage::Assembly, Stage::Binary])?,
            target: reader.text()?,
            defaults_to_wave32: reader.number()? != 0,
            inputs: reader.list(|reader| reader.bytes().map(Vec::from))?,
            options: reader.list(Reader::text)?,
            name_expressions: reader.list(Reader::text)?,
            calls_printf: reader.number()? != 0,
            folder: reader.text()?,
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Done,
    /// The compiler refused the input, or crashed on it. The log says why.
    Failed,
    /// The compiler could not start, so another may be tried. The log says why.
    Unavailable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub outcome: Outcome,
    pub bytes: Vec<u8>,
    pub log: String,
    pub names: Vec<String>,
    /// Files on which the result depends, as the compiler named them.
    pub reads: Vec<String>,
    /// What those files held. The cache fills it in.
    pub digest_of_reads: Vec<u8>,
}

impl Reply {
    pub fn failed(log: String) -> Self {
        Self {
            outcome: Outcome::Failed,
            log,
            ..Self::default()
        }
    }

    pub fn unavailable(log: String) -> Self {
        Self {
            outcome: Outcome::Unavailable,
            log,
            ..Self::default()
        }
    }

    /// comgr's precompiled header refers to `opencl-c-base.h` where it was on the build machine,
    /// and neither Debian's nor conda's package brings that file.
    pub fn lacks_opencl_header(&self) -> bool {
        let is_the_complaint = |line: &str| {
            line.starts_with("fatal error: malformed or corrupted") && line.contains("opencl-c")
        };
        self.log.lines().any(is_the_complaint)
    }

    /// Marks the reply as failed, with `reason` as the last line of its log.
    pub fn fail(&mut self, reason: &str) {
        self.outcome = Outcome::Failed;
        self.log.truncate(self.log.trim_end().len());
        if !self.log.is_empty() {
            self.log.push('\n');
        }
        self.log.push_str(reason);
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut writer = Writer::default();
        writer
            .number(self.outcome as u64)
            .bytes(&self.bytes)
            .bytes(&self.log)
            .list(&self.names);
        writer.list(&self.reads).bytes(&self.digest_of_reads);
        writer.0
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        Some(Self {
            outcome: reader.one_of(&[Outcome::Done, Outcome::Failed, Outcome::Unavailable])?,
            bytes: reader.bytes()?.to_vec(),
            log: reader.text()?,
            names: reader.list(Reader::text)?,
            reads: reader.list(Reader::text)?,
            digest_of_reads: reader.bytes()?.to_vec(),
        })
    }
}
