//! The few ioctls that libdrm makes on a render node. Layouts: Linux's `drm.h` and `amdgpu_drm.h`.

use std::ffi::{c_char, c_void};

use crate::clock::GPU_CLOCK_KHZ;
use crate::driver::Driver;
use crate::errno::Errno;
use crate::fields::Fields;
use crate::kfd::caller_bytes;
use crate::memory::ADDRESS_LIMIT;

const VERSION: u8 = 0x00;
const GET_CLIENT: u8 = 0x05;
const AMDGPU_INFO: u8 = 0x45;

const INFO_ACCEL_WORKING: u32 = 0x00;
const INFO_DEVICE: u32 = 0x16;

/// # Safety
///
/// The pointers in `fields` must be valid as the ioctl `number` requires.
pub unsafe fn ioctl(driver: &Driver, number: u8, fields: &mut [u8]) -> Result<(), Errno> {
    match number {
        VERSION => {
            fields.set_u32(0, 3);
            fields.set_u32(4, 57);
            fields.set_u32(8, 0);
            for (at, text) in [(16, "amdgpu"), (32, "20150101"), (48, "AMD GPU")] {
                let room = text.len().min(fields.u64_at(at) as usize);
                // SAFETY: each length is followed by a buffer of that length.
                unsafe { caller_bytes(fields.u64_at(at + 8), room) }?
                    .copy_from_slice(&text.as_bytes()[..room]);
                fields.set_u64(at, text.len() as u64);
            }
        }
        GET_CLIENT => fields.set_u32(4, 1), // authenticated
        AMDGPU_INFO => {
            // SAFETY: the argument starts with a buffer and its length.
            let reply = unsafe { caller_bytes(fields.u64_at(0), fields.u32_at(8) as usize) }?;
            let known = info(driver, fields.u32_at(12));
            let shared = known.len().min(reply.len());
            reply.fill(0);
            reply[..shared].copy_from_slice(&known[..shared]);
        }
        _ => return Err(Errno(libc::EINVAL)),
    }
    Ok(())
}

fn info(driver: &Driver, query: u32) -> [u8; 168] {
    let mut reply = [0; _];
    match query {
        INFO_ACCEL_WORKING => reply.set_u32(0, 1),
        INFO_DEVICE => {
            let card = &driver.machine.settings.card;
            reply.set_u32(0, card.device_id);
            reply.set_u32(16, card.generation.drm_family);
            reply.set_u32(20, (card.engines / card.compute_dies) as u32);
            reply.set_u32(24, card.generation.arrays_per_engine as u32);
            reply.set_u32(28, GPU_CLOCK_KHZ);
            reply.set_u64(136, driver.machine.settings.apu.into()); // flags, of which bit 0 is FUSION
            reply.set_u64(144, 0x20_0000); // lowest address
            reply.set_u64(152, ADDRESS_LIMIT);
            reply.set_u32(160, 4096); // alignment of addresses
        }
        _ => {}
    }
    reply
}

/// Stands in for libdrm's function, so that no report can be taken for one from a real card.
#[unsafe(no_mangle)]
extern "C" fn amdgpu_get_marketing_name(_device: *const c_void) -> *const c_char {
    c"anyroc simulated GPU".as_ptr()
}
