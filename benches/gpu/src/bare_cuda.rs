//! The baselines of launches and copies, as calls of the CUDA driver in the context that is current.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "plain driver calls on handles that are made here"
)]

use std::ptr::null_mut;

use crate::copies::BareBuffer;
use crate::cuda::{Driver, Handle, address, check, driver};
use crate::launches::{GROUP, assert_counts, scalars, swapped};

/// A stream, the kernel and two buffers. They last as long as the context.
pub struct BareCuda {
    driver: &'static Driver,
    stream: Handle,
    function: Handle,
    buffers: [u64; 2],
}

impl BareCuda {
    /// The first buffer has `size` bytes. Both start with `GROUP` zeros.
    pub fn new(cubin: &[u8], size: usize) -> Self {
        const NON_BLOCKING: u32 = 1;
        let driver = driver();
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
        self.launch_on(self.stream, launches);
    }

    pub fn launch_on(&self, stream: Handle, launches: u32) {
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
                    stream,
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
