//! Calls into the raw table, and ownership of OpenCL's handles.

use std::ffi::c_void;

/// Calls a function of the table. It returns the `Status`, and has to stand in an `unsafe` block.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::status::Status::new(
            stringify!($function),
            $crate::sys::table().and_then(|table| table.$function($($argument),*)),
        )
    };
}

/// Calls a function that returns an object, and takes the place for its status last.
macro_rules! create {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut code = 0;
        let object = $crate::sys::table().and_then(|table| table.$function($($argument,)* &raw mut code));
        $crate::status::Status::new(stringify!($function), object.map(|_| code))
            .check()
            .map(|()| object.unwrap_or_default())
    }};
}
pub(crate) use {call, create};

/// The loader's functions.
///
/// # Safety
/// The table declares them safe, but each must be called as the OpenCL specification says.
#[inline]
pub(crate) unsafe fn table() -> Option<&'static cl3::OpenClRuntime> {
    cl3::load_library().as_ref().ok()
}

/// Declares the owner of one reference to an OpenCL object.
macro_rules! owners {
    ($($name:ident: $release:ident;)*) => {$(
        pub(crate) struct $name(*mut c_void);

        // SAFETY: OpenCL's calls are thread-safe, but for setting a kernel's arguments, which
        // happens under a lock.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl $name {
            /// # Safety
            /// The caller gives up a reference to a live object of this type.
            pub(crate) unsafe fn adopt(handle: *mut c_void) -> Self {
                Self(handle)
            }

            #[inline]
            pub(crate) fn get(&self) -> *mut c_void {
                self.0
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: the reference is ours. A release fails only on a lost device.
                let _ = unsafe { call!($release(self.0)) };
            }
        }
    )*};
}

owners! {
    ContextHandle: clReleaseContext;
    QueueHandle: clReleaseCommandQueue;
    MemoryHandle: clReleaseMemObject;
    ProgramHandle: clReleaseProgram;
    KernelHandle: clReleaseKernel;
    EventHandle: clReleaseEvent;
}
