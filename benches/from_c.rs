//! The launches of `dispatch.c`, which `scripts/bench dispatch` builds against the installed C library.

use std::ffi::{CStr, c_char, c_void};

use libloading::Library;

type Open = unsafe extern "C" fn(*const c_char, *const u8, usize, *mut c_void) -> *mut c_void;
type Call = unsafe extern "C" fn(*mut c_void);

pub struct FromC {
    state: *mut c_void,
    launch: Call,
    finish: Call,
}

impl FromC {
    /// It works in `hip_stream`, unless that is null.
    pub fn new(backend: &CStr, object: &[u8], hip_stream: *mut c_void) -> Self {
        let path = std::env::var_os("ANYROC_BENCH_C").expect("the script built dispatch.c");
        // SAFETY: the types are those of dispatch.c, which stays loaded.
        unsafe {
            let library = Box::leak(Box::new(Library::new(path).unwrap()));
            let open = library.get::<Open>("from_c_open").unwrap();
            Self {
                state: open(backend.as_ptr(), object.as_ptr(), object.len(), hip_stream),
                launch: *library.get("from_c_launch").unwrap(),
                finish: *library.get("from_c_finish").unwrap(),
            }
        }
    }

    pub fn launch(&self) {
        // SAFETY: the state is never freed.
        unsafe { (self.launch)(self.state) }
    }

    pub fn finish(&self) {
        // SAFETY: as above.
        unsafe { (self.finish)(self.state) }
    }
}
