//! What all who open one AMD GPU share. It lives as long as the process, as HIP's own state does.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::{Arc, Mutex};

use anyroc_core::{Error, ErrorKind, Memory, Result};
use anyroc_support::amdgpu::ScratchBudget;
use anyroc_support::lock;

use crate::bounce::BounceBuffers;
use crate::context::Context;
use crate::memory::HipMemory;
use crate::stream::Stream;
use crate::sys::Api;
use crate::{exit_gate, room};

/// HIP copies a few bytes with a kernel or with the CPU, and this many with a DMA engine.
const ENGINE_COPY: usize = 256 << 10;

pub struct Shared {
    pub bounce_buffers: BounceBuffers,
    pub scratch: ScratchBudget,
    /// The target of the first copies. It is kept because freeing it would wait for every stream.
    first_target: HipMemory,
}

impl Shared {
    /// The shared state of this device. The first call makes it.
    pub fn of(context: Context) -> Result<&'static Self> {
        static ALL: Mutex<Vec<(&Api, c_int, &Shared)>> = Mutex::new(Vec::new());
        let mut all = lock(&ALL);
        let known = all
            .iter()
            .find(|(api, ordinal, _)| ptr::eq(*api, context.api) && *ordinal == context.ordinal);
        if let Some((.., shared)) = known {
            return Ok(shared);
        }
        context.require_room(2 * room::FOR_ONE_CALL)?;
        let shared = Self {
            bounce_buffers: BounceBuffers::default(),
            scratch: ScratchBudget::default(),
            first_target: HipMemory::on_device(context, 2 * ENGINE_COPY)?,
        };
        shared.start_copy_engines(context)?;
        exit_gate::close_at_exit();
        let shared = &*Box::leak(Box::new(shared));
        all.push((context.api, context.ordinal, shared));
        Ok(shared)
    }

    /// ROCr sets up each copy engine on its first use, and HIP silently drops the copy if there is
    /// no memory for that. So the first copies are made here, where they can be checked.
    fn start_copy_engines(&self, context: Context) -> Result<()> {
        let (stream, address) = (
            Arc::new(Stream::create(context)?),
            self.first_target.handle(),
        );
        for (size, byte) in [(64, 0x5a), (ENGINE_COPY, 0xa5)] {
            let mut arrived = vec![MaybeUninit::uninit(); size];
            // SAFETY: the target has twice this many bytes, and the read initialises all of `arrived`.
            let is_right = unsafe {
                self.bounce_buffers
                    .write(&stream, address, &vec![byte; size])?;
                // This clears the bounce buffer, from which a dropped read would return what was sent.
                self.bounce_buffers
                    .write(&stream, address + size as u64, &vec![0; size])?;
                self.bounce_buffers.read(&stream, &mut arrived, address)?;
                arrived.iter().all(|found| found.assume_init() == byte)
            };
            if !is_right {
                let message = "HIP dropped a copy to the device, as it does when it has no memory to start a copy engine";
                return Err(Error::new(ErrorKind::OutOfMemory, message));
            }
        }
        Ok(())
    }
}
