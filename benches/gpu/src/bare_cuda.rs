//! The CUDA driver with nothing in between, in the context that is current.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "plain driver calls on handles that are made here"
)]

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

use anyroc_core::Settings;
use anyroc_support::library::{Library, LibrarySpec};

use crate::copies::BareBuffer;
use crate::launches::{GROUP, assert_counts, scalars, swapped};

type Handle = *mut c_void;

anyroc_support::function_table! {
    struct Driver {
        required {
            fn cuStreamCreate(stream: *mut Handle, flags: u32) -> i32;
            fn cuStreamSynchronize(stream: Handle) -> i32;
            fn cuMemAlloc_v2(address: *mut u64, size: usize) -> i32;
            fn cuMemHostAlloc(start: *mut *mut u8, size: usize, flags: u32) -> i32;
            fn cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, size: usize, stream: Handle) -> i32;
            fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, size: usize) -> i32;
            fn cuModuleLoadData(module: *mut Handle, image: *const u8) -> i32;
            fn cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) -> i32;
            fn cuLaunchKernel(
                function: Handle, groups_x: u32, groups_y: u32, groups_z: u32, x: u32, y: u32, z: u32,
                shared: u32, stream: Handle, arguments: *const *const c_void, extra: Handle,
            ) -> i32;
            fn cuStreamBeginCapture_v2(stream: Handle, mode: u32) -> i32;
            fn cuStreamEndCapture(stream: Handle, graph: *mut Handle) -> i32;
            fn cuGraphInstantiateWithFlags(executable: *mut Handle, graph: Handle, flags: u64) -> i32;
            fn cuGraphLaunch(executable: Handle, stream: Handle) -> i32;
        }
        optional {}
    }
}

#[track_caller]
fn check(status: i32) {
    assert_eq!(status, 0, "a CUDA call failed");
}

/// A stream, the kernel and two buffers. They last as long as the context.
pub struct BareCuda {
    driver: Driver,
    stream: Handle,
    function: Handle,
    buffers: [u64; 2],
}

impl BareCuda {
    /// The first buffer has `size` bytes. Both start with `GROUP` zeros.
    pub fn new(cubin: &[u8], size: usize) -> Self {
        const NON_BLOCKING: u32 = 1;
        let spec = LibrarySpec {
            title: "CUDA",
            linux_names: &["libcuda.so.1"],
            windows_names: &[],
            in_rocm: false,
            cure: "",
        };
        let driver =
            unsafe { Driver::load(&Library::load(&spec, &Settings::default()).unwrap()) }.unwrap();
        let (mut stream, mut module, mut function, mut buffers) =
            (null_mut(), null_mut(), null_mut(), [0; 2]);
        let zeros = [0; GROUP as usize * 4];
        unsafe {
            check((driver.cuStreamCreate)(&mut stream, NON_BLOCKING));
            check((driver.cuModuleLoadData)(&mut module, cubin.as_ptr()));
            check((driver.cuModuleGetFunction)(
                &mut function,
                module,
                c"bump".as_ptr(),
            ));
            for (buffer, size) in buffers.iter_mut().zip([size, 0]) {
                check((driver.cuMemAlloc_v2)(buffer, size.max(zeros.len())));
                check((driver.cuMemcpyHtoDAsync_v2)(
                    *buffer,
                    zeros.as_ptr(),
                    zeros.len(),
                    stream,
                ));
            }
        }
        Self {
            driver,
            stream,
            function,
            buffers,
        }
    }

    pub fn launch(&self, launches: u32) {
        for turn in 0..launches {
            let ([counts, unused], [a, b, n]) = (swapped(&self.buffers, turn), scalars(turn));
            let arguments = [
                address(counts),
                address(unused),
                address(&a),
                address(&b),
                address(&n),
            ];
            let launch = self.driver.cuLaunchKernel;
            check(unsafe {
                launch(
                    self.function,
                    1,
                    1,
                    1,
                    GROUP,
                    1,
                    1,
                    0,
                    self.stream,
                    arguments.as_ptr(),
                    null_mut(),
                )
            });
        }
    }

    /// Captures `launches` as a graph, and gives what starts it.
    pub fn graph(&self, launches: u32) -> impl Fn() {
        let (mut graph, mut executable) = (null_mut(), null_mut());
        check(unsafe { (self.driver.cuStreamBeginCapture_v2)(self.stream, 0) });
        self.launch(launches);
        check(unsafe { (self.driver.cuStreamEndCapture)(self.stream, &mut graph) });
        check(unsafe { (self.driver.cuGraphInstantiateWithFlags)(&mut executable, graph, 0) });
        move || check(unsafe { (self.driver.cuGraphLaunch)(executable, self.stream) })
    }

    pub fn pinned(&self, size: usize) -> &'static mut [u8] {
        let mut start = null_mut();
        unsafe {
            check((self.driver.cuMemHostAlloc)(&mut start, size, 0));
            start.write_bytes(0, size);
            std::slice::from_raw_parts_mut(start, size)
        }
    }

    pub fn assert_counts(&self, launches: usize) {
        let download = |buffer| {
            let mut counts = vec![0u32; GROUP as usize];
            check(unsafe {
                (self.driver.cuMemcpyDtoH_v2)(
                    counts.as_mut_ptr().cast(),
                    buffer,
                    size_of_val(&*counts),
                )
            });
            counts
        };
        assert_counts(self.buffers.map(download), launches);
    }
}

fn address<T>(value: &T) -> *const c_void {
    std::ptr::from_ref(value).cast()
}

impl BareBuffer for BareCuda {
    const WRITE: &str = "cuMemcpyHtoDAsync";
    const READ: &str = "cuMemcpyDtoH";

    fn write(&self, from: &[u8]) {
        check(unsafe {
            (self.driver.cuMemcpyHtoDAsync_v2)(
                self.buffers[0],
                from.as_ptr(),
                from.len(),
                self.stream,
            )
        });
    }

    fn read(&self, to: &mut [u8]) {
        check(unsafe { (self.driver.cuMemcpyDtoH_v2)(to.as_mut_ptr(), self.buffers[0], to.len()) });
    }

    fn finish(&self) {
        check(unsafe { (self.driver.cuStreamSynchronize)(self.stream) });
    }
}
