//! The CUDA driver with nothing in between. What is made here lasts as long as the process.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "plain driver calls on handles that are made here"
)]

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{self, null_mut};
use std::sync::LazyLock;

use anyroc::{Device, RawHandle};
use anyroc_core::Settings;
use anyroc_support::library::{Library, LibrarySpec};

pub type Handle = *mut c_void;

/// `CUDA_KERNEL_NODE_PARAMS_v1`, which the driver's unversioned functions take.
#[repr(C)]
pub struct KernelNode {
    function: Handle,
    groups: [u32; 3],
    group_size: [u32; 3],
    shared: u32,
    arguments: *const *const c_void,
    extra: Handle,
}

anyroc_support::function_table! {
    pub struct Driver {
        required {
            fn cuCtxSetCurrent(context: Handle) -> i32;
            fn cuStreamCreate(stream: *mut Handle, flags: u32) -> i32;
            fn cuStreamSynchronize(stream: Handle) -> i32;
            fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> i32;
            fn cuEventCreate(event: *mut Handle, flags: u32) -> i32;
            fn cuEventRecord(event: Handle, stream: Handle) -> i32;
            fn cuEventSynchronize(event: Handle) -> i32;
            fn cuMemAlloc_v2(address: *mut u64, size: usize) -> i32;
            fn cuMemHostAlloc(start: *mut *mut u8, size: usize, flags: u32) -> i32;
            fn cuMemsetD32Async(to: u64, value: u32, count: usize, stream: Handle) -> i32;
            fn cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, size: usize, stream: Handle) -> i32;
            fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, size: usize, stream: Handle) -> i32;
            fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, size: usize) -> i32;
            fn cuModuleLoadData(module: *mut Handle, image: *const u8) -> i32;
            fn cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) -> i32;
            fn cuLaunchKernel(
                function: Handle, groups_x: u32, groups_y: u32, groups_z: u32, x: u32, y: u32, z: u32,
                shared: u32, stream: Handle, arguments: *const *const c_void, extra: Handle,
            ) -> i32;
            fn cuStreamBeginCapture_v2(stream: Handle, mode: u32) -> i32;
            fn cuStreamEndCapture(stream: Handle, graph: *mut Handle) -> i32;
            fn cuGraphCreate(graph: *mut Handle, flags: u32) -> i32;
            fn cuGraphAddKernelNode(added: *mut Handle, graph: Handle, after: *const Handle, count: usize, node: *const KernelNode) -> i32;
            fn cuGraphExecKernelNodeSetParams(executable: Handle, which: Handle, node: *const KernelNode) -> i32;
            fn cuGraphInstantiateWithFlags(executable: *mut Handle, graph: Handle, flags: u64) -> i32;
            fn cuGraphLaunch(executable: Handle, stream: Handle) -> i32;
        }
        optional {}
    }
}

pub fn driver() -> &'static Driver {
    static DRIVER: LazyLock<Driver> = LazyLock::new(|| {
        let spec = LibrarySpec {
            title: "CUDA",
            linux_names: &["libcuda.so.1"],
            windows_names: &[],
            in_rocm: false,
            cure: "",
        };
        unsafe { Driver::load(&Library::load(&spec, &Settings::default()).unwrap()) }.unwrap()
    });
    &DRIVER
}

#[track_caller]
pub fn check(status: i32) {
    assert_eq!(status, 0, "a CUDA call failed");
}

/// The handle that `make` writes.
#[track_caller]
fn made(make: impl FnOnce(*mut Handle) -> i32) -> Handle {
    let mut handle = null_mut();
    check(make(&mut handle));
    handle
}

pub fn address<T>(value: &T) -> *const c_void {
    ptr::from_ref(value).cast()
}

/// Makes the device's context current on this thread.
pub fn enter(device: &Device) {
    let Some(RawHandle::CudaContext(context)) = (unsafe { device.raw() }) else {
        panic!("{device} is no device of CUDA");
    };
    check(unsafe { (driver().cuCtxSetCurrent)(context) });
}

/// A kernel, and the one-dimensional grid on which it runs.
pub struct Function {
    handle: Handle,
    groups: u32,
    group_size: u32,
}

pub struct Stream(Handle);
pub struct Event(Handle);

// The driver takes its handles on any thread.
unsafe impl Sync for Function {}
unsafe impl Sync for Stream {}

impl Function {
    pub fn new(cubin: &[u8], name: &CStr, groups: u32, group_size: u32) -> Self {
        let module = made(|out| unsafe { (driver().cuModuleLoadData)(out, cubin.as_ptr()) });
        let handle =
            made(|out| unsafe { (driver().cuModuleGetFunction)(out, module, name.as_ptr()) });
        Self {
            handle,
            groups,
            group_size,
        }
    }

    fn node(&self, arguments: &[*const c_void]) -> KernelNode {
        KernelNode {
            function: self.handle,
            groups: [self.groups, 1, 1],
            group_size: [self.group_size, 1, 1],
            shared: 0,
            arguments: arguments.as_ptr(),
            extra: null_mut(),
        }
    }
}

impl Stream {
    pub fn new() -> Self {
        const NON_BLOCKING: u32 = 1;
        Self(made(|out| unsafe {
            (driver().cuStreamCreate)(out, NON_BLOCKING)
        }))
    }

    /// The address of `len` new words that hold `value`.
    pub fn filled(&self, len: usize, value: u32) -> u64 {
        let mut address = 0;
        check(unsafe { (driver().cuMemAlloc_v2)(&mut address, 4 * len) });
        check(unsafe { (driver().cuMemsetD32Async)(address, value, len, self.0) });
        self.finish();
        address
    }

    pub fn launch(&self, function: &Function, arguments: &[*const c_void]) {
        let (launch, arguments) = (driver().cuLaunchKernel, arguments.as_ptr());
        let Function {
            handle,
            groups,
            group_size,
        } = *function;
        check(unsafe {
            launch(
                handle,
                groups,
                1,
                1,
                group_size,
                1,
                1,
                0,
                self.0,
                arguments,
                null_mut(),
            )
        });
    }

    pub fn upload(&self, to: u64, from: &Pinned) {
        check(unsafe { (driver().cuMemcpyHtoDAsync_v2)(to, from.start, from.size, self.0) });
    }

    pub fn download(&self, to: &Pinned, from: u64) {
        check(unsafe { (driver().cuMemcpyDtoHAsync_v2)(to.start, from, to.size, self.0) });
    }

    /// Waits for the stream, and reads one word.
    pub fn word_at(&self, address: u64) -> u32 {
        let mut word = 0u32;
        self.finish();
        check(unsafe { (driver().cuMemcpyDtoH_v2)((&raw mut word).cast(), address, 4) });
        word
    }

    pub fn record(&self, event: &Event) {
        check(unsafe { (driver().cuEventRecord)(event.0, self.0) });
    }

    pub fn wait_for(&self, event: &Event) {
        check(unsafe { (driver().cuStreamWaitEvent)(self.0, event.0, 0) });
    }

    pub fn finish(&self) {
        check(unsafe { (driver().cuStreamSynchronize)(self.0) });
    }
}

impl Event {
    pub fn new() -> Self {
        const DISABLE_TIMING: u32 = 2;
        Self(made(|out| unsafe {
            (driver().cuEventCreate)(out, DISABLE_TIMING)
        }))
    }

    pub fn wait(&self) {
        check(unsafe { (driver().cuEventSynchronize)(self.0) });
    }
}

pub struct Pinned {
    start: *mut u8,
    size: usize,
}

impl Pinned {
    pub fn filled(len: usize, value: u32) -> Self {
        let (mut start, size) = (null_mut(), 4 * len);
        check(unsafe { (driver().cuMemHostAlloc)(&mut start, size, 0) });
        unsafe { std::slice::from_raw_parts_mut(start.cast(), len) }.fill(value);
        Self { start, size }
    }

    /// No copy into it may be running.
    pub fn last_word(&self) -> u32 {
        unsafe { self.start.add(self.size - 4).cast::<u32>().read() }
    }
}

/// A graph that is built node by node.
pub struct Graph {
    graph: Handle,
    nodes: Vec<Handle>,
    executable: Handle,
}

impl Graph {
    pub fn new() -> Self {
        Self {
            graph: made(|out| unsafe { (driver().cuGraphCreate)(out, 0) }),
            nodes: Vec::new(),
            executable: null_mut(),
        }
    }

    /// Adds a node that follows those with the numbers `after`.
    pub fn add(&mut self, function: &Function, arguments: &[*const c_void], after: &[usize]) {
        let after: Vec<_> = after.iter().map(|&number| self.nodes[number]).collect();
        let list = if after.is_empty() {
            ptr::null()
        } else {
            after.as_ptr()
        };
        let (add, node) = (driver().cuGraphAddKernelNode, function.node(arguments));
        self.nodes.push(made(|out| unsafe {
            add(out, self.graph, list, after.len(), &node)
        }));
    }

    pub fn instantiate(&mut self) {
        self.executable =
            made(|out| unsafe { (driver().cuGraphInstantiateWithFlags)(out, self.graph, 0) });
    }

    pub fn update(&self, number: usize, function: &Function, arguments: &[*const c_void]) {
        let (set, node) = (
            driver().cuGraphExecKernelNodeSetParams,
            function.node(arguments),
        );
        check(unsafe { set(self.executable, self.nodes[number], &node) });
    }

    pub fn launch(&self, stream: &Stream) {
        check(unsafe { (driver().cuGraphLaunch)(self.executable, stream.0) });
    }
}
