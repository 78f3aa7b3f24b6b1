//! Disassembly through comgr, an instruction at a time: its whole-file action is gone in ROCm 7.

use super::ffi::{Lookup, Owned, check, isa_name, with_prefix};
use super::job::{Job, Reply};
use super::wire::Reader;
use anyroc_support::function_table;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::Write;

type ReadMemory = unsafe extern "C" fn(u64, *mut u8, u64, *mut c_void) -> u64;
type PrintInstruction = unsafe extern "C" fn(*const c_char, *mut c_void);
type PrintAddress = unsafe extern "C" fn(u64, *mut c_void);

function_table! {
    struct Functions {
        required {
            fn create(*const c_char, ReadMemory, PrintInstruction, PrintAddress, *mut u64) -> c_int = "create_disassembly_info";
            fn destroy(u64) -> c_int = "destroy_disassembly_info";
            fn decode(u64, u64, *mut c_void, *mut u64) -> c_int = "disassemble_instruction";
        }
    }
}

/// What the callbacks see of one instruction.
struct Cursor<'a> {
    address: u64,
    code: &'a [u8],
    text: String,
}

unsafe extern "C" fn read_memory(from: u64, to: *mut u8, size: u64, cursor: *mut c_void) -> u64 {
    // SAFETY: `run` passes a cursor that nothing else uses during the call.
    let cursor = unsafe { &*cursor.cast::<Cursor>() };
    let rest = cursor
        .code
        .get(from.wrapping_sub(cursor.address) as usize..)
        .unwrap_or_default();
    let count = rest.len().min(size as usize);
    // SAFETY: comgr's buffer holds `size` bytes.
    unsafe { to.copy_from_nonoverlapping(rest.as_ptr(), count) };
    count as u64
}

unsafe extern "C" fn print_instruction(text: *const c_char, cursor: *mut c_void) {
    // SAFETY: comgr passes a C string, and the cursor is as in `read_memory`.
    let (text, cursor) = unsafe { (CStr::from_ptr(text), &mut *cursor.cast::<Cursor>()) };
    cursor.text = text.to_string_lossy().trim().to_owned();
}

unsafe extern "C" fn ignore_address(_: u64, _: *mut c_void) {}

pub struct Disassembler(Functions);

impl Disassembler {
    /// # Safety
    /// `lookup` searches a comgr library that stays loaded.
    pub unsafe fn bind(lookup: Lookup) -> Result<Self, String> {
        // SAFETY: the table follows amd_comgr.h.
        unsafe { Functions::load(&with_prefix("amd_comgr_", lookup)).map(Self) }
    }

    /// Writes lines of `instruction // address: words`, as llvm-objdump does.
    pub fn run(&self, job: &Job, reply: &mut Reply) -> Result<(), String> {
        let (isa, mut handle) = (isa_name(&job.target)?, 0);
        // SAFETY: the callbacks have the signatures that comgr declares.
        check("create_disassembly_info", unsafe {
            (self.0.create)(
                isa.as_ptr(),
                read_memory,
                print_instruction,
                ignore_address,
                &mut handle,
            )
        })?;
        let info = Owned(handle, self.0.destroy);
        for input in &job.inputs {
            let mut reader = Reader(input);
            let address = reader.number().ok_or("machine code without an address")?;
            let mut cursor = Cursor {
                address,
                code: reader.0,
                text: String::new(),
            };
            while let Some(&word) = cursor.code.first_chunk() {
                let mut size = 0;
                // SAFETY: the handle is live, and the cursor outlives the call.
                let status = unsafe {
                    (self.0.decode)(info.0, cursor.address, (&raw mut cursor).cast(), &mut size)
                };
                if status != 0 || size == 0 || size > cursor.code.len() as u64 {
                    (cursor.text, size) = (format!(".long {:#010x}", u32::from_le_bytes(word)), 4);
                }
                let (encoding, rest) = cursor.code.split_at(size as usize);
                let _ = write!(
                    reply.bytes,
                    "\t{:<58} // {:012X}:",
                    cursor.text, cursor.address
                );
                for &word in encoding.as_chunks().0 {
                    let _ = write!(reply.bytes, " {:08X}", u32::from_le_bytes(word));
                }
                reply.bytes.push(b'\n');
                (cursor.address, cursor.code) = (cursor.address.wrapping_add(size), rest);
            }
        }
        Ok(())
    }
}
