use std::fmt;

const EM_CUDA: [u8; 2] = 190u16.to_le_bytes();

/// Device code in a form that no AMD loader takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ForeignFormat {
    /// LLVM bitcode, as `-fgpu-rdc` and `-emit-llvm` write.
    Bitcode,
    /// SPIR-V, as `--offload-arch=amdgcnspirv` writes.
    SpirV,
    /// A kpack archive, or a host file whose device code was moved into one.
    Kpack,
    /// NVIDIA's machine code.
    Cubin,
    /// NVIDIA's assembly text.
    Ptx,
    /// NVIDIA's container of cubins and PTX.
    Fatbin,
    /// A host library, program or object with fatbins in it.
    CudaHostFile,
    /// What PoCL builds, or what anyroc keeps of another OpenCL driver's build.
    OpenClBinary,
}

impl ForeignFormat {
    /// The bytes that [`detect_by_text`](Self::detect_by_text) looks at.
    pub(crate) const TEXT_BYTES: u64 = 64 << 10;

    pub(crate) fn detect(start: &[u8]) -> Option<Self> {
        match start.first_chunk()? {
            b"BC\xc0\xde" | b"\xde\xc0\x17\x0b" => Some(Self::Bitcode),
            b"\x03\x02\x23\x07" | b"\x07\x23\x02\x03" => Some(Self::SpirV),
            b"KPAK" => Some(Self::Kpack),
            b"\x50\xed\x55\xba" => Some(Self::Fatbin),
            b"\x7fELF" if start.get(18..20) == Some(&EM_CUDA) => Some(Self::Cubin),
            _ => None,
        }
    }

    /// For a file in which no AMD code was found, since other files can start like these.
    pub(crate) fn detect_by_text(start: &[u8]) -> Option<Self> {
        if start.starts_with(b"poclbin") || start.starts_with(b"anyroc type sizes") {
            return Some(Self::OpenClBinary);
        }
        // PTX opens with this directive, after any comments.
        let text = String::from_utf8_lossy(start);
        let mut rest = text.trim_start_matches('\u{feff}').trim_start();
        while let Some(end) = [("//", "\n"), ("/*", "*/")]
            .into_iter()
            .find_map(|(opening, end)| rest.starts_with(opening).then_some(end))
        {
            rest = rest.split_once(end)?.1.trim_start();
        }
        rest.starts_with(".version").then_some(Self::Ptx)
    }

    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::Bitcode => "link it, or compile without -fgpu-rdc and -emit-llvm",
            Self::SpirV => "compile with --offload-arch set to a gfx processor",
            Self::Kpack => "take the code object out of the .kpack archive with ROCm's tools",
            Self::Ptx => "it is text, and runs only on NVIDIA's GPUs",
            Self::Cubin | Self::Fatbin | Self::CudaHostFile => "NVIDIA's cuobjdump reads it",
            Self::OpenClBinary => "only the driver that built it can read it",
        }
    }
}

impl fmt::Display for ForeignFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bitcode => "LLVM bitcode",
            Self::SpirV => "SPIR-V",
            Self::Kpack => "kpack-packaged code",
            Self::Cubin => "an NVIDIA cubin",
            Self::Ptx => "NVIDIA PTX",
            Self::Fatbin => "an NVIDIA fatbin",
            Self::CudaHostFile => "a host file with NVIDIA fatbins",
            Self::OpenClBinary => "an OpenCL driver's binary",
        })
    }
}
