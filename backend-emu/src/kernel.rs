//! A kernel of a loaded program.

use std::sync::Arc;

use anyroc_code_object::{ArgLayout, KernelInfo};
use anyroc_core::{Error, ErrorKind, Kernel, KernelProperties, Result};
use anyroc_emulator::MAX_PRIVATE_SEGMENT;
use anyroc_support::amdgpu::{Occupancy, Segments};
use anyroc_support::printf::Formats;

/// The most bytes of visible and hidden arguments.
pub(crate) const MAX_ARGUMENT_BYTES: usize = 128 << 10;

/// All that running a kernel takes.
pub(crate) struct Code {
    pub(crate) metadata: KernelInfo,
    pub(crate) layout: ArgLayout,
    pub(crate) image_address: u64,
    pub(crate) descriptor_address: u64,
    pub(crate) segments: Segments,
    pub(crate) formats: Option<Arc<Formats>>,
}

impl Code {
    pub(crate) fn new(
        kernel: &KernelInfo,
        image_address: u64,
        formats: Option<Arc<Formats>>,
        stack_size: u32,
    ) -> Result<Self> {
        let refuse = |kind, problem: String| {
            Err(Error::new(
                kind,
                format!("kernel {:?} {problem}", kernel.name()),
            ))
        };
        let Some(offset) = kernel.descriptor_address() else {
            return refuse(
                ErrorKind::InvalidBinary,
                format!("has no descriptor {:?}", kernel.symbol()),
            );
        };
        let layout = ArgLayout::new(kernel);
        let segments = Segments::of(kernel, stack_size);
        for (what, bytes, limit) in [
            ("arguments", layout.size(), MAX_ARGUMENT_BYTES),
            (
                "scratch memory",
                segments.private_bytes as usize,
                MAX_PRIVATE_SEGMENT as usize,
            ),
        ] {
            if bytes > limit {
                let problem =
                    format!("needs {bytes} bytes of {what}, over the emulator's limit of {limit}");
                return refuse(ErrorKind::Unsupported, problem);
            }
        }
        Ok(Self {
            metadata: kernel.clone(),
            layout,
            image_address,
            descriptor_address: image_address.wrapping_add(offset),
            segments,
            formats,
        })
    }
}

pub(crate) struct EmuKernel {
    pub(crate) code: Arc<Code>,
    properties: KernelProperties,
    occupancy: Option<Occupancy>,
}

impl EmuKernel {
    pub(crate) fn new(code: Code, target: Option<&str>) -> Self {
        let properties = KernelProperties::from(&code.metadata);
        Self {
            occupancy: target.and_then(|target| Occupancy::of(target, &code.metadata)),
            code: Arc::new(code),
            properties,
        }
    }
}

// SAFETY: nothing in it ever changes.
unsafe impl Kernel for EmuKernel {
    fn properties(&self) -> &KernelProperties {
        &self.properties
    }

    fn occupancy(&self, group_size: u32, dynamic_group_memory: u32) -> Result<Option<u32>> {
        Ok((self.occupancy).map(|room| room.groups(group_size, dynamic_group_memory)))
    }
}
