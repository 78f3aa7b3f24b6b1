use std::fmt;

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
}

impl ForeignFormat {
    pub(crate) fn detect(start: &[u8]) -> Option<Self> {
        match start.first_chunk()? {
            b"BC\xc0\xde" | b"\xde\xc0\x17\x0b" => Some(Self::Bitcode),
            b"\x03\x02\x23\x07" | b"\x07\x23\x02\x03" => Some(Self::SpirV),
            b"KPAK" => Some(Self::Kpack),
            _ => None,
        }
    }

    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::Bitcode => "link it, or compile without -fgpu-rdc and -emit-llvm",
            Self::SpirV => "compile with --offload-arch set to a gfx processor",
            Self::Kpack => "take the code object out of the .kpack archive with ROCm's tools",
        }
    }
}

impl fmt::Display for ForeignFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bitcode => "LLVM bitcode",
            Self::SpirV => "SPIR-V",
            Self::Kpack => "kpack-packaged code",
        })
    }
}
