//! The ioctls of `/dev/kfd`. Layouts: Linux's `kfd_ioctl.h`.
//!
//! Requests are told apart by number alone, because their sizes grow between ROCm releases.

use std::slice;
use std::time::Duration;

use anyroc_emulator::{PRIVATE_APERTURE, SHARED_APERTURE};

use crate::clock::{gpu_clock, host_clock};
use crate::driver::Driver;
use crate::errno::Errno;
use crate::events::Wait;
use crate::fields::Fields;
use crate::memory::{ADDRESS_LIMIT, Request, doorbell_offset};
use crate::queue::Ring;
use crate::topology::gpu_id;
use crate::{aql, preflight, sdma};

const GET_VERSION: u8 = 0x01;
const CREATE_QUEUE: u8 = 0x02;
const DESTROY_QUEUE: u8 = 0x03;
const SET_MEMORY_POLICY: u8 = 0x04;
const GET_CLOCK_COUNTERS: u8 = 0x05;
const UPDATE_QUEUE: u8 = 0x07;
const CREATE_EVENT: u8 = 0x08;
const DESTROY_EVENT: u8 = 0x09;
const SET_EVENT: u8 = 0x0a;
const RESET_EVENT: u8 = 0x0b;
const WAIT_EVENTS: u8 = 0x0c;
const SET_SCRATCH_BACKING_VA: u8 = 0x11;
const GET_TILE_CONFIG: u8 = 0x12;
const SET_TRAP_HANDLER: u8 = 0x13;
const GET_PROCESS_APERTURES: u8 = 0x14;
const ACQUIRE_VM: u8 = 0x15;
const ALLOC_MEMORY: u8 = 0x16;
const FREE_MEMORY: u8 = 0x17;
const MAP_MEMORY: u8 = 0x18;
const UNMAP_MEMORY: u8 = 0x19;
const SET_CU_MASK: u8 = 0x1a;
const SET_XNACK_MODE: u8 = 0x21;
const AVAILABLE_MEMORY: u8 = 0x23;

/// An array in the caller's memory that an ioctl's argument points to.
///
/// # Safety
///
/// `address` must be null, or valid for `len` bytes until the ioctl returns.
pub unsafe fn caller_bytes<'a>(address: u64, len: usize) -> Result<&'a mut [u8], Errno> {
    match (address, len) {
        (_, 0) => Ok(&mut []),
        (0, _) => Err(Errno(libc::EFAULT)),
        // SAFETY: passed on to our caller.
        _ => Ok(unsafe { slice::from_raw_parts_mut(address as *mut u8, len) }),
    }
}

/// # Safety
///
/// The pointers in `fields` must be valid as the ioctl `number` requires.
pub unsafe fn ioctl(driver: &'static Driver, number: u8, fields: &mut [u8]) -> Result<(), Errno> {
    let array = |address_at, count_at, item: usize| {
        // SAFETY: each use below names a pointer and its count in that ioctl's layout.
        unsafe {
            caller_bytes(
                fields.u64_at(address_at),
                fields.u32_at(count_at) as usize * item,
            )
        }
    };
    match number {
        GET_VERSION => {
            preflight::admit(driver.machine.settings.card.processor);
            fields.set_u32(0, 1);
            fields.set_u32(4, 14);
        }
        GET_CLOCK_COUNTERS => {
            fields.set_u64(0, gpu_clock());
            fields.set_u64(8, host_clock(libc::CLOCK_MONOTONIC_RAW));
            fields.set_u64(16, host_clock(libc::CLOCK_BOOTTIME));
            fields.set_u64(24, 1_000_000_000);
        }
        GET_TILE_CONFIG => {
            fields.set_u32(16, 0); // tile modes
            fields.set_u32(20, 0); // macro tile modes
            fields.set_u32(28, 0x2a11_4042); // GB_ADDR_CONFIG
        }
        GET_PROCESS_APERTURES => {
            write_apertures(array(0, 8, APERTURES_SIZE)?, driver.machine.settings.gpus);
            fields.set_u32(8, driver.machine.settings.gpus as u32);
        }
        SET_XNACK_MODE if fields.u32_at(0) as i32 > 0 => return Err(Errno(libc::EPERM)),
        SET_XNACK_MODE => fields.set_u32(0, 0),
        SET_MEMORY_POLICY
        | SET_SCRATCH_BACKING_VA
        | SET_TRAP_HANDLER
        | ACQUIRE_VM
        | SET_CU_MASK => {}

        ALLOC_MEMORY => {
            let (handle, offset) = driver.machine.memory.allocate(Request {
                address: fields.u64_at(0),
                size: fields.u64_at(8),
                host_address: fields.u64_at(24),
                gpu: driver.gpu_index(fields.u32_at(32))?,
                flags: fields.u32_at(36),
            })?;
            fields.set_u64(16, handle);
            fields.set_u64(24, offset);
        }
        FREE_MEMORY => {
            if driver.machine.memory.free(fields.u64_at(0))?.held_code() {
                driver.machine.forget_code();
            }
        }
        MAP_MEMORY | UNMAP_MEMORY => {
            for id in array(8, 16, 4)?.chunks_exact(4) {
                let gpu = driver.gpu_index(id.u32_at(0))?;
                driver
                    .machine
                    .memory
                    .set_mapped(fields.u64_at(0), gpu, number == MAP_MEMORY)?;
            }
            fields.set_u32(20, fields.u32_at(16));
        }
        AVAILABLE_MEMORY => {
            let (machine, gpu) = (driver.machine, driver.gpu_index(fields.u32_at(8))?);
            // An APU's driver also counts system memory that the GPU could borrow.
            let borrowed = u64::from(machine.settings.apu) * machine.settings.card.memory;
            fields.set_u64(0, machine.memory.available(gpu) + borrowed);
        }

        CREATE_QUEUE => create_queue(driver, fields)?,
        DESTROY_QUEUE => driver.scheduler.destroy(fields.u32_at(0))?,
        UPDATE_QUEUE => driver
            .scheduler
            .set_suspended(fields.u32_at(8), fields.u32_at(16) & 0xff == 0)?,

        CREATE_EVENT => {
            let id = driver
                .machine
                .events
                .create(fields.u32_at(12), fields.u32_at(16) != 0)?;
            // Signals get no mailbox unless the offset of the event page is other than zero.
            fields.set_u64(0, 1 << 62);
            for trigger_id_and_slot in [8, 24, 28] {
                fields.set_u32(trigger_id_and_slot, id);
            }
        }
        DESTROY_EVENT => driver.machine.events.destroy(fields.u32_at(0))?,
        SET_EVENT => driver.machine.events.set(fields.u32_at(0))?,
        RESET_EVENT => driver.machine.events.reset(fields.u32_at(0))?,
        WAIT_EVENTS => {
            // A host that goes to sleep has probably just rung a doorbell.
            driver.scheduler.poll();
            let milliseconds = Some(fields.u32_at(16)).filter(|&limit| limit != u32::MAX);
            let timeout = milliseconds.map(|limit| Duration::from_millis(limit.into()));
            let done = driver.machine.events.wait(
                array(0, 8, Wait::SIZE)?,
                fields.u32_at(12) != 0,
                timeout,
            )?;
            fields.set_u32(20, (!done).into());
        }
        _ => return Err(Errno(libc::EINVAL)),
    }
    Ok(())
}

const APERTURES_SIZE: usize = 56;

fn write_apertures(records: &mut [u8], gpus: usize) {
    for (gpu, record) in records
        .chunks_exact_mut(APERTURES_SIZE)
        .take(gpus)
        .enumerate()
    {
        for (at, base) in [(0, SHARED_APERTURE), (16, PRIVATE_APERTURE)] {
            record.set_u64(at, base);
            record.set_u64(at + 8, base + u64::from(u32::MAX));
        }
        record.set_u64(32, 0x1_0000);
        record.set_u64(40, ADDRESS_LIMIT - 1);
        record.set_u32(48, gpu_id(gpu));
    }
}

fn create_queue(driver: &'static Driver, fields: &mut [u8]) -> Result<(), Errno> {
    let engine = match fields.u32_at(40) {
        1 => sdma::ENGINE,
        2 => aql::ENGINE,
        _ => return Err(Errno(libc::ENOTSUP)),
    };
    let ring = Ring {
        base: fields.u64_at(0),
        write_index: fields.u64_at(8),
        read_index: fields.u64_at(16),
        bytes: fields.u32_at(32).into(),
    };
    if !ring.bytes.is_power_of_two() || ring.bytes < 64 {
        return Err(Errno(libc::EINVAL));
    }
    let gpu = driver.gpu_index(fields.u32_at(36))?;
    let id = driver.scheduler.create(gpu, engine, ring)?;
    fields.set_u64(24, doorbell_offset(gpu) + 8 * u64::from(id));
    fields.set_u32(52, id);
    Ok(())
}
