//! A kernel. All that can be computed ahead is, so that a launch only has to store values.

use std::sync::Arc;

use anyroc_code_object::{ArgLayout, HiddenKind, KernelInfo};
use anyroc_core::{Error, ErrorKind, Kernel, KernelProperties, Result};
use anyroc_support::Shape;
use anyroc_support::amdgpu::{Occupancy, Segments};
use anyroc_support::printf::Formats;

use crate::agent::Limits;
use crate::hostcall::HostServices;
use crate::packet::Packet;

/// The largest block of arguments, hidden ones included.
pub const MAX_ARGUMENT_BYTES: usize = 64 << 10;
/// A block of arguments can be aligned to a page at most, since the memory that holds it is.
const MAX_ARGUMENT_ALIGN: usize = 4096;
/// The least alignment that ROCm itself uses. With it, no two blocks share a line of the GPU's
/// caches.
const MIN_ARGUMENT_ALIGN: usize = 128;

/// The hidden arguments that depend on the queue.
#[derive(Clone, Copy, Default)]
pub struct QueueValues {
    pub address: u64,
    pub group_aperture_high: u32,
    pub private_aperture_high: u32,
}

/// What loading adds to a kernel's metadata.
pub struct Loaded {
    pub code_address: u64,
    pub services: HostServices,
    pub formats: Option<Arc<Formats>>,
}

/// All that it takes to launch a kernel.
#[derive(Clone)]
pub struct Entry {
    layout: ArgLayout,
    align: usize,
    code_address: u64,
    segments: Segments,
    services: HostServices,
    /// The table of formats, if the kernel prints through a buffer.
    pub formats: Option<Arc<Formats>>,
}

impl Entry {
    /// The size and the alignment of its block of arguments.
    #[inline]
    pub fn block(&self) -> (usize, usize) {
        (self.layout.size(), self.align)
    }

    /// Bytes of scratch and stack for each work-item.
    #[inline]
    pub fn scratch(&self) -> u32 {
        self.segments.private_bytes
    }

    /// Whether its arguments differ from queue to queue.
    pub fn names_its_queue(&self) -> bool {
        [
            HiddenKind::QueuePtr,
            HiddenKind::SharedBase,
            HiddenKind::PrivateBase,
        ]
        .into_iter()
        .any(|kind| self.layout.declares(kind))
    }

    /// Fills `block`, whose address is the same on the device, and returns the packet that names it.
    #[inline]
    pub fn encode(
        &self,
        block: &mut [u8],
        shape: Shape,
        visible: &[u8],
        queue: &QueueValues,
        printf_buffer: u64,
    ) -> Packet {
        block[..visible.len()].copy_from_slice(visible);
        let mut hidden = shape.hidden_values();
        hidden.printf_buffer = printf_buffer;
        hidden.hostcall_buffer = self.services.hostcall_buffer;
        hidden.heap = self.services.heap_table;
        hidden.queue = queue.address;
        hidden.shared_base = queue.group_aperture_high;
        hidden.private_base = queue.private_aperture_high;
        self.layout.write_hidden(block, &hidden);
        let arguments = block.as_ptr().addr() as u64;
        Packet::dispatch(shape, self.segments, self.code_address, arguments)
    }
}

pub struct HsaKernel {
    pub entry: Entry,
    properties: KernelProperties,
    occupancy: Option<Occupancy>,
}

impl HsaKernel {
    pub fn new(
        info: &KernelInfo,
        loaded: Loaded,
        limits: &Limits,
        stack_size: u32,
    ) -> Result<Self> {
        let layout = ArgLayout::new(info);
        let line = (limits.cache_line as usize).next_power_of_two();
        let align = layout.align().max(MIN_ARGUMENT_ALIGN).max(line);
        let segments = Segments::of(info, stack_size);
        segments.check_scratch(info)?;
        for (needed, limit, what) in [
            (layout.size(), MAX_ARGUMENT_BYTES, "of arguments"),
            (align, MAX_ARGUMENT_ALIGN, "of alignment for its arguments"),
        ] {
            if needed > limit {
                let message = format!(
                    "kernel {:?} needs {needed} bytes {what}, and the limit is {limit}",
                    info.demangled()
                );
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
        let entry = Entry {
            align,
            code_address: loaded.code_address,
            segments,
            services: loaded.services,
            formats: loaded
                .formats
                .filter(|_| layout.declares(HiddenKind::PrintfBuffer)),
            layout,
        };
        Ok(Self {
            entry,
            properties: KernelProperties::from(info),
            occupancy: Occupancy::of(&limits.processor, info),
        })
    }
}

// SAFETY: see `Hsa`.
unsafe impl Kernel for HsaKernel {
    fn properties(&self) -> &KernelProperties {
        &self.properties
    }

    fn occupancy(&self, group_size: u32, dynamic_group_memory: u32) -> Result<Option<u32>> {
        Ok((self.occupancy).map(|room| room.groups(group_size, dynamic_group_memory)))
    }
}

#[cfg(test)]
mod tests {
    use anyroc_code_object::CodeObject;

    use super::*;

    fn wave32_kernel(name: &str, stack_size: u32) -> Result<HsaKernel> {
        let object = CodeObject::parse(include_bytes!("../fixtures/wave32.co")).unwrap();
        let limits = Limits {
            processor: "gfx1100".into(),
            cache_line: 256,
            waves: 96 * 32,
        };
        let loaded = Loaded {
            code_address: 0x7000_0040,
            services: HostServices::default(),
            formats: None,
        };
        HsaKernel::new(object.kernel(name).unwrap(), loaded, &limits, stack_size)
    }

    fn encode(kernel: &HsaKernel, visible: &[u8]) -> (Packet, Vec<u8>) {
        let shape = Shape {
            groups: [3, 2, 1],
            group_size: [32, 5, 1],
            rank: 2,
            dynamic_group_memory: 640,
        };
        let mut block = vec![0xff; kernel.entry.block().0];
        (
            kernel
                .entry
                .encode(&mut block, shape, visible, &QueueValues::default(), 0),
            block,
        )
    }

    #[test]
    fn the_wave_size_is_the_kernels_own() {
        let kernel = wave32_kernel("tiled", 1024).unwrap();
        assert_eq!(
            (
                kernel.properties.wave_size,
                kernel.properties.max_group_size
            ),
            (Some(32), 1024)
        );
        assert_eq!(kernel.occupancy(256, 0).unwrap(), Some(8));
        assert_eq!(kernel.occupancy(32, 32 << 10).unwrap(), Some(3));
    }

    #[test]
    fn a_launch_fills_the_packet_and_every_hidden_argument() {
        let kernel = wave32_kernel("tiled", 1024).unwrap();
        assert_eq!(
            kernel.entry.block(),
            (16 + 256, 256),
            "aligned to the cache line"
        );
        let (packet, block) = encode(&kernel, &[7; 12]);
        let arguments = block.as_ptr().addr() as u64;
        let sizes = [
            0x0005_0020_0002_0902,
            96 << 32 | 1,
            1 << 32 | 10,
            (100 + 640) << 32,
        ];
        assert_eq!(
            packet.0,
            *[sizes, [0x7000_0040, arguments, 0, 0]].as_flattened()
        );

        let mut expected = vec![0; block.len()];
        expected[..12].fill(7);
        for (offset, value) in [
            (0, 3),
            (4, 2),
            (8, 1),
            (12, 32),
            (14, 5),
            (16, 1),
            (64, 2),
            (120, 0x80),
            (121, 2),
        ] {
            expected[16 + offset] = value;
        }
        assert_eq!(block, expected);
    }

    #[test]
    fn a_dynamic_stack_can_be_twice_that_of_wave64() {
        let scratch = |stack_size| {
            wave32_kernel("recursive", stack_size).map(|kernel| encode(&kernel, &[]).0.0[3] as u32)
        };
        // The stack comes on top of a frame of 32 bytes.
        assert_eq!(scratch(1024).unwrap(), 1056);
        assert_eq!(scratch(262_080).unwrap(), 262_112);
        assert!(
            scratch(262_081)
                .unwrap_err()
                .to_string()
                .contains("the limit is 262112")
        );
    }
}
