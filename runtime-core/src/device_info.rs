//! What a device is and what it can do.

use std::fmt;

/// The language of a kernel source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// Both OpenCL C and HIP C++, through the header `anyroc.h`. Runs everywhere.
    Portable,
    /// OpenCL C.
    OpenCl,
    /// HIP C++, or CUDA C++ on NVIDIA.
    Hip,
    /// AMDGPU assembly.
    Assembly,
    /// LLVM IR for AMDGPU.
    LlvmIr,
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Portable => "portable source",
            Self::OpenCl => "OpenCL C",
            Self::Hip => "HIP C++",
            Self::Assembly => "AMDGPU assembly",
            Self::LlvmIr => "LLVM IR",
        })
    }
}

/// What runs the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU or another accelerator.
    Gpu,
    /// The host's processor, natively or by emulation.
    Cpu,
}

/// Something that a caller can require of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// Is of this kind.
    Kind(DeviceKind),
    /// Runs sources in this language.
    Language(Language),
    /// Loads AMD code objects.
    CodeObjects,
    /// Computes with 16-bit floats.
    F16,
    /// Computes with 64-bit floats.
    F64,
    /// Shares device pointers and streams with HIP code (CUDA code on NVIDIA).
    HipInterop,
    /// Shares buffers and command queues with OpenCL code.
    OpenClInterop,
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kind(DeviceKind::Gpu) => "a GPU",
            Self::Kind(DeviceKind::Cpu) => "a CPU",
            Self::Language(language) => return language.fmt(f),
            Self::CodeObjects => "AMD code objects",
            Self::F16 => "f16",
            Self::F64 => "f64",
            Self::HipInterop => "HIP interop",
            Self::OpenClInterop => "OpenCL interop",
        })
    }
}

/// A form of code that a device takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CodeFormat {
    /// AMD code objects that fit [`DeviceInfo::target`], up to this version.
    AmdGpu {
        /// The highest code object version that the installed runtime loads.
        max_version: u32,
    },
    /// Cubin and PTX.
    Cuda {
        /// The compute capability, as in `sm_90`.
        sm: u32,
    },
    /// OpenCL C, through [`Device::build`](crate::Device::build), and the binaries that it returns.
    OpenCl,
}

/// The description of a device. What a backend cannot tell is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The product name.
    pub name: String,
    /// GPU or CPU.
    pub kind: DeviceKind,
    /// The full AMD target ID (`gfx90a:sramecc+:xnack-`) or NVIDIA architecture (`sm_90`).
    pub target: Option<String>,
    /// The forms of code that it takes.
    pub formats: Vec<CodeFormat>,
    /// The PCI address, as in `0000:03:00.0`.
    pub pci_address: Option<String>,
    /// The vendor's unique ID.
    pub uuid: Option<[u8; 16]>,
    /// The version of the vendor's runtime or driver.
    pub driver_version: Option<String>,
    /// The parts of the device that each hold whole groups: compute units, multiprocessors or cores.
    /// On RDNA such a part is a pair of compute units (a WGP), so this is half the advertised number.
    pub compute_units: u32,
    /// Work-items that run in lockstep, in a kernel that is compiled for this device and names no
    /// wave size. A prebuilt kernel can have another, which its properties tell.
    pub wave_size: Option<u32>,
    /// Bytes of device memory.
    pub total_memory: u64,
    /// Bytes in the largest single allocation.
    pub max_allocation: u64,
    /// Work-items in the largest group.
    pub max_group_size: u32,
    /// The largest extent of a group in each dimension.
    pub max_group_dims: [u32; 3],
    /// The most groups in each dimension. Work-items must also stay below 2<sup>32</sup> in each.
    pub max_groups: [u32; 3],
    /// Bytes of group memory (LDS, shared memory) that a group can have.
    pub max_group_memory: u32,
    /// A sub-range that is a kernel's argument must start at a multiple of this many bytes.
    pub sub_range_alignment: usize,
    /// The longest pattern that the backend fills with. A power of two; longer ones are composed.
    pub max_fill_pattern: usize,
    /// Whether device memory is the host's own, so that staging a copy gains nothing.
    pub shares_host_memory: bool,
    /// Whether every access is checked against its allocation, so that sizes must not be rounded up.
    pub checks_bounds: bool,
    /// The optional abilities that do not follow from the other fields: floats and interop.
    pub features: Vec<Feature>,
    /// The vendor's extension names.
    pub extensions: Vec<String>,
}

impl DeviceInfo {
    /// A description with the weakest limits, for a backend to fill in.
    pub fn new(name: impl Into<String>, kind: DeviceKind) -> Self {
        Self {
            name: name.into(),
            kind,
            target: None,
            formats: Vec::new(),
            pci_address: None,
            uuid: None,
            driver_version: None,
            compute_units: 1,
            wave_size: None,
            total_memory: 0,
            max_allocation: 0,
            max_group_size: 1,
            max_group_dims: [1; 3],
            max_groups: [u32::MAX; 3],
            max_group_memory: 0,
            sub_range_alignment: 1,
            max_fill_pattern: 4,
            shares_host_memory: false,
            checks_bounds: false,
            features: Vec::new(),
            extensions: Vec::new(),
        }
    }

    /// Whether the device has `feature`.
    pub fn has(&self, feature: Feature) -> bool {
        match feature {
            Feature::Kind(kind) => self.kind == kind,
            Feature::CodeObjects => self.max_code_object_version().is_some(),
            Feature::Language(language) => self.formats.iter().any(|format| match format {
                CodeFormat::AmdGpu { .. } => true,
                CodeFormat::Cuda { .. } => matches!(language, Language::Portable | Language::Hip),
                CodeFormat::OpenCl => matches!(language, Language::Portable | Language::OpenCl),
            }),
            other => self.features.contains(&other),
        }
    }

    /// The highest version of AMD code object that the device loads, if it loads any.
    pub fn max_code_object_version(&self) -> Option<u32> {
        self.formats.iter().find_map(|format| match format {
            CodeFormat::AmdGpu { max_version } => Some(*max_version),
            _ => None,
        })
    }
}
