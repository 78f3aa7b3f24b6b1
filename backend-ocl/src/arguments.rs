//! Sets a kernel's arguments, skipping those that the driver already has.

use std::ffi::c_void;
use std::ptr::null;

use anyroc_core::{Error, ErrorKind, Launch, Param, ParamKind, Result, SlotKind};
use opencl3::error_codes::{CL_INVALID_ARG_SIZE, CL_INVALID_ARG_VALUE, CL_INVALID_MEM_OBJECT};
use opencl3::types::{cl_kernel, cl_mem};

use crate::context::Context;
use crate::sys::call;

/// An argument, in the terms in which the driver takes it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Argument {
    /// The argument has not been set, or is too long to remember.
    Unknown,
    Value {
        bits: u64,
        size: u32,
    },
    /// A handle means the same buffer only within one [`Context::handle_epoch`].
    Buffer {
        handle: u64,
        epoch: u64,
    },
    /// Drivers look up the buffer behind an address when it is set.
    Address {
        address: u64,
        epoch: u64,
    },
    GroupMemory {
        size: u32,
    },
}

struct Parameter {
    takes_buffer: bool,
    current: Argument,
}

/// What the driver holds for each parameter of one kernel.
pub(crate) struct Arguments(Box<[Parameter]>);

pub(crate) struct Refusal {
    pub(crate) index: usize,
    pub(crate) cause: Error,
}

impl Arguments {
    pub(crate) fn new(params: &[Param]) -> Self {
        let unset = |param: &Param| Parameter {
            takes_buffer: param.kind == ParamKind::Buffer,
            current: Argument::Unknown,
        };
        Self(params.iter().map(unset).collect())
    }

    /// # Safety
    /// `kernel` is the one that this describes, nothing else uses it meanwhile, and the handles in
    /// the launch are of live buffers.
    #[inline]
    pub(crate) unsafe fn set(
        &mut self,
        context: &Context,
        kernel: cl_kernel,
        launch: &Launch<'_>,
    ) -> Result<(), Refusal> {
        let epoch = context.handle_epoch();
        for (index, (parameter, slot)) in self.0.iter_mut().zip(launch.slots).enumerate() {
            let bytes = &launch.block[slot.offset as usize..][..slot.size as usize];
            let wanted = match (slot.kind, as_number(bytes)) {
                (SlotKind::GroupMemory(size), _) => Argument::GroupMemory { size },
                (SlotKind::Memory, Some(handle)) => Argument::Buffer { handle, epoch },
                (_, Some(0)) if parameter.takes_buffer => Argument::Buffer { handle: 0, epoch },
                (_, Some(address)) if parameter.takes_buffer => {
                    Argument::Address { address, epoch }
                }
                (_, Some(bits)) => Argument::Value {
                    bits,
                    size: slot.size,
                },
                (_, None) => Argument::Unknown,
            };
            if wanted != parameter.current || wanted == Argument::Unknown {
                parameter.current = Argument::Unknown;
                // SAFETY: the caller's terms are the same.
                unsafe { send(context, kernel, index as u32, wanted, bytes) }
                    .map_err(|cause| Refusal { index, cause })?;
                parameter.current = wanted;
            }
        }
        Ok(())
    }
}

#[inline]
fn as_number(bytes: &[u8]) -> Option<u64> {
    match bytes.len() {
        8 => bytes.try_into().ok().map(u64::from_ne_bytes),
        4 => bytes
            .try_into()
            .ok()
            .map(|bytes| u32::from_ne_bytes(bytes).into()),
        1 | 2 => Some(
            bytes
                .iter()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        ),
        _ => None,
    }
}

/// # Safety
/// As for [`Arguments::set`], and `bytes` are those of `argument`.
#[inline]
unsafe fn send(
    context: &Context,
    kernel: cl_kernel,
    index: u32,
    argument: Argument,
    bytes: &[u8],
) -> Result<()> {
    // SAFETY: each pointer leads to as many bytes as the size says, and the driver copies them.
    let status = unsafe {
        match argument {
            Argument::Buffer { handle, .. } => {
                let buffer = handle as cl_mem;
                call!(clSetKernelArg(
                    kernel,
                    index,
                    size_of::<cl_mem>(),
                    (&raw const buffer).cast()
                ))
            }
            Argument::Address { address, .. } => {
                context.driver.require_fixed_addresses()?;
                call!(clSetKernelArgSVMPointer(
                    kernel,
                    index,
                    address as *const c_void
                ))
            }
            // OpenCL refuses an area of no bytes.
            Argument::GroupMemory { size } => {
                call!(clSetKernelArg(kernel, index, size.max(1) as usize, null()))
            }
            Argument::Value { .. } | Argument::Unknown => {
                call!(clSetKernelArg(
                    kernel,
                    index,
                    bytes.len(),
                    bytes.as_ptr().cast()
                ))
            }
        }
    };
    match status.code {
        CL_INVALID_ARG_SIZE | CL_INVALID_ARG_VALUE | CL_INVALID_MEM_OBJECT => {
            Err(status.error_of(ErrorKind::InvalidLaunch))
        }
        _ => status.check(),
    }
}
