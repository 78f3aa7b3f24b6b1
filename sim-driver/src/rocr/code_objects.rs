//! Notes each code object that ROCr loads. The image on the device has no debug information.

use std::ffi::{c_char, c_void};
use std::{mem, slice};

use super::{SUCCESS, Status, hooks, machine};
use crate::process::{self, ROCR};

hooks! {
    fn hsa_executable_load_agent_code_object(
        executable: u64, agent: u64, reader: u64, options: *const c_char, loaded: *mut u64,
    ) |next| {
        let mut own = 0;
        let loaded = if loaded.is_null() { &raw mut own } else { loaded };
        let status = next(executable, agent, reader, options, loaded);
        if status == SUCCESS {
            // SAFETY: ROCr has just stored the handle there.
            note(executable, unsafe { loaded.read_unaligned() });
        }
        status
    }

    fn hsa_executable_destroy(executable: u64) |next| {
        machine().code.unload(|owner| owner == executable);
        next(executable)
    }
}

/// `hsa_ven_amd_loader_loaded_code_object_get_info`, for attributes of 64 bits.
type GetInfo = extern "C" fn(loaded: u64, attribute: u32, value: &mut u64) -> Status;

/// `hsa_ven_amd_loader_1_01_pfn_t`.
#[repr(C)]
#[derive(Default)]
struct Loader {
    others: [usize; 4],
    get_info: Option<GetInfo>,
}

fn note(executable: u64, loaded: u64) -> Option<()> {
    const LOADER_EXTENSION: u16 = 0x201;
    const FILE_ADDRESS: u32 = 5;
    const FILE_SIZE: u32 = 6;
    const ADDRESS_OF_ZERO: u32 = 8;
    type GetTable = extern "C" fn(extension: u16, major: u16, size: usize, &mut Loader) -> Status;

    let get_table = process::symbol_in(ROCR, c"hsa_system_get_major_extension_table")?;
    // SAFETY: that is its signature.
    let get_table = unsafe { mem::transmute::<*mut c_void, GetTable>(get_table.as_ptr()) };
    let mut loader = Loader::default();
    get_table(LOADER_EXTENSION, 1, size_of::<Loader>(), &mut loader);
    let info = |attribute| {
        let mut value = 0;
        (loader.get_info?(loaded, attribute, &mut value) == SUCCESS).then_some(value)
    };
    // SAFETY: the file belongs to the reader, which our caller keeps until the load returns.
    let file = unsafe { slice::from_raw_parts(info(FILE_ADDRESS)? as _, info(FILE_SIZE)? as _) };
    machine()
        .code
        .load(executable, info(ADDRESS_OF_ZERO)?, file);
    Some(())
}
