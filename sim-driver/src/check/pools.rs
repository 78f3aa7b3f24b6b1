//! Makes each block of HIP's stream-ordered pools a block of ROCr's.
//!
//! A pool keeps what is freed, and hands it out again for any request that is nearly as large. ROCr
//! would see neither the end of the first life nor the size of the second. So under `--check` a
//! free waits for its stream, and the pool is then emptied.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_void};
use std::ptr::NonNull;
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use anyroc_support::lock;

use crate::driver::Driver;
use crate::process::{self, HIP};

type Status = c_int;
const SUCCESS: Status = 0;
const NOT_SUPPORTED: Status = 801;

/// The pool of each block that came from one.
static POOLS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());

/// Calls HIP's own definition of a function.
macro_rules! hip {
    ($name:literal($($argument:expr => $type:ty),*)) => {{
        static ADDRESS: OnceLock<Option<usize>> = OnceLock::new();
        match *ADDRESS.get_or_init(|| find($name)) {
            // SAFETY: the signature is HIP's, and the arguments are our caller's or our own.
            Some(address) => unsafe {
                std::mem::transmute::<usize, extern "C" fn($($type),*) -> Status>(address)($($argument),*)
            },
            None => NOT_SUPPORTED,
        }
    }};
}

fn find(name: &CStr) -> Option<usize> {
    // SAFETY: the name is a C string.
    let next = NonNull::<c_void>::new(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) });
    let address = next.or_else(|| process::symbol_in(HIP, name))?;
    Some(address.as_ptr() as usize)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipMallocAsync(address: *mut u64, size: usize, stream: u64) -> Status {
    let status = hip!(c"hipMallocAsync"(address => *mut u64, size => usize, stream => u64));
    if status == SUCCESS && is_checked(stream) {
        let (mut device, mut pool) = (0, 0);
        hip!(c"hipGetDevice"(&mut device => &mut c_int));
        hip!(c"hipDeviceGetMemPool"(&mut pool => &mut u64, device => c_int));
        // SAFETY: HIP has just stored the address there.
        lock(&POOLS).insert(unsafe { address.read_unaligned() }, pool);
    }
    status
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipMallocFromPoolAsync(
    address: *mut u64,
    size: usize,
    pool: u64,
    stream: u64,
) -> Status {
    let status = hip!(c"hipMallocFromPoolAsync"(address => *mut u64, size => usize, pool => u64, stream => u64));
    if status == SUCCESS && is_checked(stream) {
        // SAFETY: HIP has just stored the address there.
        lock(&POOLS).insert(unsafe { address.read_unaligned() }, pool);
    }
    status
}

#[unsafe(no_mangle)]
extern "C" fn hipFreeAsync(address: u64, stream: u64) -> Status {
    let pool = lock(&POOLS).remove(&address).filter(|_| is_checked(stream));
    let status = hip!(c"hipFreeAsync"(address => u64, stream => u64));
    if let (SUCCESS, Some(pool)) = (status, pool) {
        hip!(c"hipStreamSynchronize"(stream => u64));
        release(address, pool);
    }
    status
}

#[unsafe(no_mangle)]
extern "C" fn hipFree(address: u64) -> Status {
    let pool = lock(&POOLS).remove(&address);
    let status = hip!(c"hipFree"(address => u64));
    if let (SUCCESS, Some(pool)) = (status, pool) {
        release(address, pool);
    }
    status
}

#[unsafe(no_mangle)]
extern "C" fn hipMemPoolDestroy(pool: u64) -> Status {
    lock(&POOLS).retain(|_, owner| *owner != pool);
    hip!(c"hipMemPoolDestroy"(pool => u64))
}

/// A pool keeps a block until HIP's own thread has seen that its last use is over, which can be a
/// moment after the stream has finished.
fn release(address: u64, pool: u64) {
    const MOST_TRIES: usize = 1000;
    let check = Driver::started().and_then(|driver| driver.machine.check.as_ref());
    for _ in 0..MOST_TRIES {
        hip!(c"hipMemPoolTrimTo"(pool => u64, 0 => usize));
        if check.and_then(|check| check.block_at(address)).is_none() {
            return;
        }
        thread::sleep(Duration::from_millis(1));
    }
}

/// A stream that is being captured allocates nothing yet, and may not be waited for.
fn is_checked(stream: u64) -> bool {
    let mut capture: c_int = 0;
    Driver::started().is_some_and(|driver| driver.machine.check.is_some())
        && hip!(c"hipStreamIsCapturing"(stream => u64, &mut capture => &mut c_int)) == SUCCESS
        && capture == 0
}
