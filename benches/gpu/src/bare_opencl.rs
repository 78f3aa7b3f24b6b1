//! OpenCL with nothing in between: a plain in-order queue, and no events.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "plain driver calls on handles that are made here"
)]

use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};

use anyroc::{Device, RawHandle};
use anyroc_core::Settings;
use anyroc_support::library::{Library, LibrarySpec};

use crate::copies::BareBuffer;
use crate::launches::{GROUP, SOURCE, assert_counts, scalars, swapped};

type Handle = *mut c_void;

anyroc_support::function_table! {
    struct Driver {
        required {
            fn clGetContextInfo(context: Handle, what: u32, size: usize, value: *mut Handle, found: Handle) -> i32;
            fn clCreateCommandQueue(context: Handle, device: Handle, properties: u64, status: Handle) -> Handle;
            fn clCreateBuffer(context: Handle, flags: u64, size: usize, host: Handle, status: Handle) -> Handle;
            fn clCreateProgramWithSource(context: Handle, count: u32, texts: *const *const u8, sizes: *const usize, status: Handle) -> Handle;
            fn clBuildProgram(program: Handle, count: u32, devices: Handle, options: *const c_char, notify: Handle, data: Handle) -> i32;
            fn clCreateKernel(program: Handle, name: *const c_char, status: Handle) -> Handle;
            fn clSetKernelArg(kernel: Handle, index: u32, size: usize, value: *const c_void) -> i32;
            fn clEnqueueNDRangeKernel(
                queue: Handle, kernel: Handle, rank: u32, offset: *const usize, items: *const usize, group: *const usize,
                waits: u32, wait_list: Handle, event: Handle,
            ) -> i32;
            fn clEnqueueWriteBuffer(
                queue: Handle, buffer: Handle, blocking: u32, offset: usize, size: usize, from: *const u8,
                waits: u32, wait_list: Handle, event: Handle,
            ) -> i32;
            fn clEnqueueReadBuffer(
                queue: Handle, buffer: Handle, blocking: u32, offset: usize, size: usize, to: *mut u8,
                waits: u32, wait_list: Handle, event: Handle,
            ) -> i32;
            fn clFinish(queue: Handle) -> i32;
        }
        optional {}
    }
}

const NONE: Handle = null_mut();

#[track_caller]
fn check(status: i32) {
    assert_eq!(status, 0, "an OpenCL call failed");
}

/// A queue, the kernel and two buffers, in the context of one of our devices.
pub struct BareOpenCl {
    driver: Driver,
    queue: Handle,
    kernel: Handle,
    buffers: [Handle; 2],
}

impl BareOpenCl {
    /// The first buffer has `size` bytes. Both start with `GROUP` zeros.
    pub fn new(ours: &Device, size: usize) -> Self {
        const CONTEXT_DEVICES: u32 = 0x1081;
        const READ_WRITE: u64 = 1;
        let spec = LibrarySpec {
            title: "OpenCL",
            linux_names: &["libOpenCL.so.1"],
            windows_names: &[],
            in_rocm: false,
            cure: "",
        };
        let zeros = [0; GROUP as usize * 4];
        let bare = unsafe {
            let driver =
                Driver::load(&Library::load(&spec, &Settings::default()).unwrap()).unwrap();
            let Some(RawHandle::ClContext(context)) = ours.raw() else {
                panic!("{ours} has no OpenCL context")
            };
            let mut device = NONE;
            check((driver.clGetContextInfo)(
                context,
                CONTEXT_DEVICES,
                size_of::<Handle>(),
                &mut device,
                NONE,
            ));
            let program = (driver.clCreateProgramWithSource)(
                context,
                1,
                &SOURCE.as_ptr(),
                &SOURCE.len(),
                NONE,
            );
            check((driver.clBuildProgram)(
                program,
                0,
                NONE,
                c"".as_ptr(),
                NONE,
                NONE,
            ));
            Self {
                queue: (driver.clCreateCommandQueue)(context, device, 0, NONE),
                kernel: (driver.clCreateKernel)(program, c"bump".as_ptr(), NONE),
                buffers: [size, 0].map(|size| {
                    (driver.clCreateBuffer)(context, READ_WRITE, size.max(zeros.len()), NONE, NONE)
                }),
                driver,
            }
        };
        bare.buffers
            .iter()
            .for_each(|&buffer| bare.write_to(buffer, &zeros));
        bare
    }

    pub fn launch(&self, launches: u32) {
        let group = GROUP as usize;
        for turn in 0..launches {
            let ([counts, unused], [a, b, n]) = (swapped(&self.buffers, turn), scalars(turn));
            self.set(0, counts);
            self.set(1, unused);
            self.set(2, &a);
            self.set(3, &b);
            self.set(4, &n);
            check(unsafe {
                (self.driver.clEnqueueNDRangeKernel)(
                    self.queue,
                    self.kernel,
                    1,
                    null(),
                    &group,
                    &group,
                    0,
                    NONE,
                    NONE,
                )
            });
        }
    }

    pub fn assert_counts(&self, launches: usize) {
        let download = |buffer| {
            let mut counts = vec![0u32; GROUP as usize];
            self.read_from(anyroc::bytemuck::cast_slice_mut(&mut counts), buffer);
            counts
        };
        assert_counts(self.buffers.map(download), launches);
    }

    fn set<T>(&self, index: u32, value: &T) {
        check(unsafe {
            (self.driver.clSetKernelArg)(
                self.kernel,
                index,
                size_of::<T>(),
                std::ptr::from_ref(value).cast(),
            )
        });
    }

    fn write_to(&self, to: Handle, from: &[u8]) {
        check(unsafe {
            (self.driver.clEnqueueWriteBuffer)(
                self.queue,
                to,
                1,
                0,
                from.len(),
                from.as_ptr(),
                0,
                NONE,
                NONE,
            )
        });
    }

    fn read_from(&self, to: &mut [u8], from: Handle) {
        check(unsafe {
            (self.driver.clEnqueueReadBuffer)(
                self.queue,
                from,
                1,
                0,
                to.len(),
                to.as_mut_ptr(),
                0,
                NONE,
                NONE,
            )
        });
    }
}

impl BareBuffer for BareOpenCl {
    const WRITE: &str = "clEnqueueWriteBuffer";
    const READ: &str = "clEnqueueReadBuffer";

    fn write(&self, from: &[u8]) {
        self.write_to(self.buffers[0], from);
    }

    fn read(&self, to: &mut [u8]) {
        self.read_from(to, self.buffers[0]);
    }

    fn finish(&self) {
        check(unsafe { (self.driver.clFinish)(self.queue) });
    }
}
