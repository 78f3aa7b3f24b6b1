//! A code object, loaded by ROCr as an executable.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::ptr;
use std::sync::{Arc, Mutex};

use anyroc_code_object::{CodeObject, HiddenKind, KernelInfo, KernelKind};
use anyroc_core::{Error, ErrorKind, Kernel, Launch, Memory, Ownership, Program, Queue, Result};
use anyroc_support::amdgpu;
use anyroc_support::lock;
use anyroc_support::printf::Formats;

use crate::context::Context;
use crate::hostcall::HostServices;
use crate::kernel::{HsaKernel, Loaded};
use crate::memory::HsaMemory;
use crate::queue::HsaQueue;
use crate::status::call;
use crate::sys;

pub struct HsaProgram {
    context: Arc<Context>,
    /// Debuggers read these bytes for as long as the executable lives.
    object: CodeObject,
    formats: Option<Arc<Formats>>,
    /// ROCr's handles. Each is 0 until it has been made.
    reader: u64,
    executable: u64,
    initialized: bool,
    /// The code addresses whose names it has registered for reports of a fault. The program
    /// unregisters them, and not each kernel, because a launch may outlive its kernel.
    registered: Mutex<BTreeSet<u64>>,
}

impl HsaProgram {
    /// # Safety
    /// Any init and fini kernels of `object` are sound to run.
    pub unsafe fn load(context: Arc<Context>, object: &CodeObject) -> Result<Self> {
        // ROCr would also refuse an object with an undefined symbol, but this error names the
        // symbol.
        object.relocations()?;
        // A ROCr that was built with assertions aborts if it finds no memory for the code.
        let room = context.gpu.require_room(object.image_size());
        room.map_err(|error| error.context("cannot load the code"))?;
        let mut program = Self {
            context,
            object: object.clone(),
            formats: Formats::of(object).map(Arc::new),
            reader: 0,
            executable: 0,
            initialized: false,
            registered: Mutex::default(),
        };
        program
            .make_executable()
            .map_err(|error| explain_refusal(error, object))?;
        // SAFETY: the caller's terms.
        unsafe { program.run_all(KernelKind::Init) }?;
        program.initialized = true;
        Ok(program)
    }

    fn make_executable(&mut self) -> Result<()> {
        let (api, agent, bytes) = (
            self.context.gpu.api,
            &self.context.gpu.agent,
            self.object.bytes(),
        );
        let no_options = ptr::null();
        // SAFETY: the bytes outlive the reader, and each handle is used only once it has been made.
        unsafe {
            call!(
                api,
                hsa_code_object_reader_create_from_memory(
                    bytes.as_ptr(),
                    bytes.len(),
                    &mut self.reader
                )
            )?;
            call!(
                api,
                hsa_executable_create_alt(
                    agent.profile,
                    sys::ROUNDING_DEFAULT,
                    no_options,
                    &mut self.executable
                )
            )?;
            call!(
                api,
                hsa_executable_load_agent_code_object(
                    self.executable,
                    agent.handle,
                    self.reader,
                    no_options,
                    ptr::null_mut()
                )
            )?;
            call!(api, hsa_executable_freeze(self.executable, no_options))
        }
    }

    fn symbol(&self, name: &str) -> Option<u64> {
        let (gpu, name, mut symbol) = (self.context.gpu, CString::new(name).ok()?, 0);
        let find = gpu.api.hsa_executable_get_symbol_by_name;
        // SAFETY: the executable is alive, and the name is a C string.
        let status = unsafe {
            find(
                self.executable,
                name.as_ptr(),
                &gpu.agent.handle,
                &mut symbol,
            )
        };
        (status == sys::SUCCESS).then_some(symbol)
    }

    fn set_up(&self, info: &KernelInfo) -> Result<HsaKernel> {
        let Context {
            gpu,
            stack_size,
            ref hostcall,
            ..
        } = *self.context;
        let symbol = self
            .symbol(info.symbol())
            .filter(|_| info.descriptor().is_some())
            .ok_or_else(|| {
                let message = format!(
                    "the code object lists kernel {:?}, but does not define {:?}",
                    info.name(),
                    info.symbol()
                );
                Error::new(ErrorKind::InvalidBinary, message)
            })?;
        self.check_hostcalls(info)?;
        let calls_the_host = amdgpu::declares(info, HiddenKind::HostcallBuffer)
            || amdgpu::declares(info, HiddenKind::Heap);
        let code_address = gpu.api.symbol_info(symbol, sys::SYMBOL_KERNEL_OBJECT)?;
        let loaded = Loaded {
            code_address,
            services: if calls_the_host {
                hostcall.services(gpu)?
            } else {
                HostServices::default()
            },
            formats: self.formats.clone(),
        };
        let kernel = HsaKernel::new(info, loaded, &gpu.agent.limits, stack_size)?;
        lock(&self.registered).insert(code_address);
        gpu.health.register_kernel(code_address, info.demangled());
        Ok(kernel)
    }

    /// Refuses a kernel that is sure to call the host and could not be answered.
    fn check_hostcalls(&self, info: &KernelInfo) -> Result<()> {
        const ASSERT_MESSAGE: &[u8] = b"Device-side assertion";
        let gpu = self.context.gpu;
        amdgpu::check_hostcall_protocol(&self.object, info)?;
        if gpu.agent.has_host_atomics || !amdgpu::declares(info, HiddenKind::HostcallBuffer) {
            return Ok(());
        }
        // A kernel that LLVM has not analysed declares every hidden argument, and an assert calls the
        // host only when it fails. Such kernels run, and the fault that a call causes is explained.
        let mut pieces = self.object.bytes().windows(ASSERT_MESSAGE.len());
        let refusal = amdgpu::no_host_atomics();
        if amdgpu::declares(info, HiddenKind::MultigridSync)
            || pieces.any(|piece| piece == ASSERT_MESSAGE)
        {
            gpu.health.note_last_words(refusal.to_string());
            return Ok(());
        }
        Err(refusal)
    }

    /// Runs each kernel of this kind as one work-item, and waits for it.
    ///
    /// # Safety
    /// Those kernels are sound to run.
    unsafe fn run_all(&self, kind: KernelKind) -> Result<()> {
        let gpu = self.context.gpu;
        for info in amdgpu::kernels_of_kind(&self.object, kind) {
            let kernel = self.set_up(info)?;
            let zeros = vec![0; kernel.entry.block().0];
            let mut launch = Launch::new(&kernel);
            launch.block = &zeros;
            let mut queue = HsaQueue::new(gpu, self.context.ring_size)?;
            // SAFETY: the caller's terms, and the queue waits for the kernel if it is dropped early.
            unsafe { queue.launch(&launch) }?;
            queue.event(false)?.wait()?;
        }
        Ok(())
    }
}

fn explain_refusal(error: Error, object: &CodeObject) -> Error {
    const SECTION_COUNT: std::ops::Range<usize> = 60..62;
    let hint = if object.bytes().get(SECTION_COUNT) == Some(&[0, 0]) {
        " that has been stripped of its section headers"
    } else if object.target().is_generic() && error.kind() == ErrorKind::NoCodeForDevice {
        " (generic targets need a newer ROCm)"
    } else {
        ""
    };
    error.context(format_args!(
        "ROCr cannot load a v{} code object for {}{hint}",
        object.version(),
        object.target()
    ))
}

// SAFETY: see `Hsa`.
unsafe impl Program for HsaProgram {
    fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(amdgpu::kernel_names(&self.object))
    }

    fn kernel(&self, name: &str) -> Result<Box<dyn Kernel>> {
        self.context.gpu.health.check()?;
        Ok(Box::new(self.set_up(amdgpu::kernel(&self.object, name)?)?))
    }

    fn global(&self, name: &str) -> Result<Option<(Box<dyn Memory>, usize)>> {
        let gpu = self.context.gpu;
        let Some(symbol) = self.symbol(name) else {
            return Ok(None);
        };
        if gpu.api.symbol_info(symbol, sys::SYMBOL_KIND)? != sys::SYMBOL_KIND_VARIABLE {
            return Ok(None);
        }
        let address = gpu.api.symbol_info(symbol, sys::SYMBOL_VARIABLE_ADDRESS)?;
        let size = gpu.api.symbol_info(symbol, sys::SYMBOL_VARIABLE_SIZE)?;
        // SAFETY: the variable lies in the executable's memory on this GPU.
        Ok(Some((
            Box::new(unsafe { HsaMemory::import(gpu, address, Ownership::Borrowed) }),
            size as usize,
        )))
    }
}

impl Drop for HsaProgram {
    fn drop(&mut self) {
        let gpu = self.context.gpu;
        if self.initialized && !gpu.health.is_lost() {
            // SAFETY: the terms of `load`. A fault in one shows in the next call on the device.
            let _ = unsafe { self.run_all(KernelKind::Fini) };
        }
        gpu.health.unregister_kernels(&lock(&self.registered));
        if gpu.health.is_lost() {
            // Its code may still be running, so the executable stays, and with it the bytes it came from.
            return std::mem::forget(self.object.clone());
        }
        for (handle, destroy) in [
            (self.executable, gpu.api.hsa_executable_destroy),
            (self.reader, gpu.api.hsa_code_object_reader_destroy),
        ] {
            if handle != 0 {
                // SAFETY: the handle is ours, and the device has finished with the code.
                unsafe { destroy(handle) };
            }
        }
    }
}
