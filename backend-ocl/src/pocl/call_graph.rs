//! Who calls whom in a program of PoCL's, and how much private memory each function declares.
//!
//! PoCL's binaries hold the program as LLVM bitcode. We read it with the LLVM that PoCL has loaded,
//! in a context of our own.

use std::collections::HashMap;
use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;
use std::{iter, ptr, slice};

use super::LIBRARY;
use crate::os;

/// One of LLVM's objects.
type Object = *mut c_void;

anyroc_support::function_table! {
    struct Llvm {
        required {
            fn LLVMContextCreate() -> Object;
            fn LLVMContextSetDiagnosticHandler(context: Object, handler: extern "C" fn(Object, Object), data: Object);
            fn LLVMContextDispose(context: Object);
            fn LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes: *const u8, size: usize, name: *const c_char) -> Object;
            fn LLVMDisposeMemoryBuffer(buffer: Object);
            fn LLVMParseBitcodeInContext(context: Object, buffer: Object, module: *mut Object, message: *mut *mut c_char) -> c_int;
            fn LLVMGetModuleDataLayout(module: Object) -> Object;
            fn LLVMGetFirstFunction(module: Object) -> Object;
            fn LLVMGetNextFunction(function: Object) -> Object;
            fn LLVMGetFunctionCallConv(function: Object) -> c_uint;
            fn LLVMGetValueName2(value: Object, size: *mut usize) -> *const u8;
            fn LLVMGetFirstBasicBlock(function: Object) -> Object;
            fn LLVMGetNextBasicBlock(block: Object) -> Object;
            fn LLVMGetFirstInstruction(block: Object) -> Object;
            fn LLVMGetNextInstruction(instruction: Object) -> Object;
            fn LLVMIsACallInst(value: Object) -> Object;
            fn LLVMGetCalledValue(call: Object) -> Object;
            fn LLVMIsAAllocaInst(value: Object) -> Object;
            fn LLVMGetAllocatedType(alloca: Object) -> Object;
            fn LLVMABISizeOfType(layout: Object, of: Object) -> u64;
        }
    }
}

/// This is `None` if PoCL has LLVM linked into it and hidden.
static LLVM: LazyLock<Option<Llvm>> = LazyLock::new(|| {
    let find = |_: &str, symbol: &str| {
        let symbol = CString::new(symbol).map_err(drop)?;
        os::find_symbol(LIBRARY, &symbol).ok_or(())
    };
    // SAFETY: these are the signatures of LLVM's C interface, and PoCL keeps it loaded.
    unsafe { Llvm::load(&find) }.ok()
});

/// The functions of one program.
pub(crate) struct CallGraph(Vec<Function>);

struct Function {
    name: String,
    is_kernel: bool,
    frame_bytes: u64,
    /// An index for each call.
    callees: Vec<usize>,
}

/// How far a search has got with a function.
#[derive(Clone, Copy)]
enum Visit {
    Begun,
    Ended { private_bytes: u64 },
}

impl CallGraph {
    /// Whether [`of`](Self::of) can work with this PoCL.
    pub(crate) fn is_available() -> bool {
        LLVM.is_some()
    }

    /// Reads a binary that PoCL has made or accepted.
    pub(crate) fn of(binary: &[u8]) -> Option<Self> {
        // By default LLVM prints its warnings, and exits on an error.
        extern "C" fn ignore(_diagnostic: Object, _data: Object) {}
        let (llvm, bitcode) = (LLVM.as_ref()?, bitcode_in(binary)?);
        // SAFETY: each object is used while its context lives, which also frees the module.
        unsafe {
            let context = (llvm.LLVMContextCreate)();
            (llvm.LLVMContextSetDiagnosticHandler)(context, ignore, ptr::null_mut());
            let buffer = (llvm.LLVMCreateMemoryBufferWithMemoryRangeCopy)(
                bitcode.as_ptr(),
                bitcode.len(),
                c"".as_ptr(),
            );
            let mut module = ptr::null_mut();
            let failed =
                (llvm.LLVMParseBitcodeInContext)(context, buffer, &mut module, ptr::null_mut());
            let graph = (failed == 0).then(|| Self(llvm.functions_of(module)));
            (llvm.LLVMDisposeMemoryBuffer)(buffer);
            (llvm.LLVMContextDispose)(context);
            graph
        }
    }

    /// The names of a kernel that reaches a recursive function, and of that function.
    pub(crate) fn recursion(&self) -> Option<(&str, &str)> {
        let mut visits = HashMap::new();
        let mut kernels = self.0.iter().enumerate().filter(|(_, one)| one.is_kernel);
        kernels.find_map(|(index, kernel)| {
            let recursive = self.visit(index, &mut visits).err()?;
            Some((&*kernel.name, &*self.0[recursive].name))
        })
    }

    /// The private memory of one work-item, with that of the functions that the kernel calls.
    pub(crate) fn private_bytes(&self, kernel: &str) -> Option<u64> {
        let index = self.0.iter().position(|one| one.name == kernel)?;
        self.visit(index, &mut HashMap::new()).ok()
    }

    /// Returns the private bytes of a function and its callees, or else the index of a recursive one.
    fn visit(&self, index: usize, visits: &mut HashMap<usize, Visit>) -> Result<u64, usize> {
        /// PoCL may inline each call, and give each its own copy of the callee's arrays. Smaller
        /// frames are those of helpers such as `printf`, which share one place.
        const LARGE_FRAME: u64 = 4096;
        match visits.get(&index) {
            Some(Visit::Begun) => return Err(index),
            Some(&Visit::Ended { private_bytes }) => return Ok(private_bytes),
            None => visits.insert(index, Visit::Begun),
        };
        let (mut own, mut shared) = (self.0[index].frame_bytes, 0);
        for &callee in &self.0[index].callees {
            match self.visit(callee, visits)? {
                bytes @ LARGE_FRAME.. => own = own.saturating_add(bytes),
                bytes => shared = bytes.max(shared),
            }
        }
        let private_bytes = own.saturating_add(shared);
        visits.insert(index, Visit::Ended { private_bytes });
        Ok(private_bytes)
    }
}

impl Llvm {
    /// # Safety
    /// `module` is a live module.
    unsafe fn functions_of(&self, module: Object) -> Vec<Function> {
        const SPIR_KERNEL: c_uint = 76;
        let list = |first: Object, next: unsafe extern "C" fn(Object) -> Object| {
            let present = |item: Object| Some(item).filter(|item| !item.is_null());
            // SAFETY: `next` suits the kind of object in the list.
            iter::successors(present(first), move |&item| present(unsafe { next(item) }))
        };
        // SAFETY: each function gets the kind of object that it takes, from this module.
        unsafe {
            let layout = (self.LLVMGetModuleDataLayout)(module);
            let all: Vec<_> = list(
                (self.LLVMGetFirstFunction)(module),
                self.LLVMGetNextFunction,
            )
            .collect();
            let indices: HashMap<_, _> = all.iter().copied().zip(0..).collect();
            let describe = |&object: &Object| {
                let mut size = 0;
                let name = (self.LLVMGetValueName2)(object, &mut size);
                let name = if size == 0 {
                    &[]
                } else {
                    slice::from_raw_parts(name, size)
                };
                let mut function = Function {
                    name: String::from_utf8_lossy(name).into(),
                    is_kernel: (self.LLVMGetFunctionCallConv)(object) == SPIR_KERNEL,
                    frame_bytes: 0,
                    callees: Vec::new(),
                };
                let blocks = list(
                    (self.LLVMGetFirstBasicBlock)(object),
                    self.LLVMGetNextBasicBlock,
                );
                for instruction in blocks.flat_map(|block| {
                    list(
                        (self.LLVMGetFirstInstruction)(block),
                        self.LLVMGetNextInstruction,
                    )
                }) {
                    if !(self.LLVMIsACallInst)(instruction).is_null() {
                        let callee = (self.LLVMGetCalledValue)(instruction);
                        function.callees.extend(indices.get(&callee));
                    } else if !(self.LLVMIsAAllocaInst)(instruction).is_null() {
                        let allocated = (self.LLVMGetAllocatedType)(instruction);
                        let bytes = (self.LLVMABISizeOfType)(layout, allocated);
                        function.frame_bytes = function.frame_bytes.saturating_add(bytes);
                    }
                }
                function
            };
            all.iter().map(describe).collect()
        }
    }
}

/// A binary stores each file as its name, its length in 4 bytes, and its contents.
fn bitcode_in(binary: &[u8]) -> Option<&[u8]> {
    const NAME: &[u8] = b"/program.bc";
    let start = binary.windows(NAME.len()).position(|name| name == NAME)?;
    let (length, rest) = binary[start + NAME.len()..].split_first_chunk()?;
    rest.get(..u32::from_le_bytes(*length) as usize)
}
