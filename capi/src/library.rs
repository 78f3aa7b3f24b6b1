//! Kernel libraries.

use std::ffi::{c_char, c_void};

use anyroc::{Invocation, Library, Result};

use crate::boundary::{
    NewHandle, Out, OutStruct, Texts, UserData, borrow, borrow_all, call, optional_text, path,
    read_struct, release, text,
};
use crate::code::anyroc_code;
use crate::event::anyroc_event;
use crate::invocation::anyroc_invocation;
use crate::kernel::anyroc_kernel;
use crate::program::anyroc_program;
use crate::queue::anyroc_queue;
use crate::status::anyroc_status;

/// A set of modules on one device, whose kernels are launched by name, as Tensile launches rocBLAS's.
/// Each handle launches on one queue.
pub struct anyroc_library {
    inner: Library,
    texts: Texts,
}

impl From<Library> for anyroc_library {
    fn from(inner: Library) -> Self {
        let texts = Texts::default();
        Self { inner, texts }
    }
}

/// Given the description of a launch before it starts, on the thread that launches. It must not call
/// anyroc. The text is valid until it returns.
pub type anyroc_debug_callback =
    Option<unsafe extern "C" fn(user_data: *mut c_void, text: *const c_char)>;

/// How a library behaves. Any field may be left at 0 or NULL.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_library_options {
    /// The size of this struct.
    pub struct_size: usize,
    /// What messages call it.
    pub name: *const c_char,
    /// Gets a description of each launch, with its arguments decoded. Without it,
    /// ANYROC_LIBRARY_DEBUG=1 sends those to standard error.
    pub debug: anyroc_debug_callback,
    /// What `debug` is given.
    pub user_data: *mut c_void,
    /// Whether launches load and check everything and start nothing, as with ANYROC_LIBRARY_DRY_RUN=1.
    pub dry_run: u64,
}

/// The state of a library.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_library_info {
    /// The size of this struct.
    pub struct_size: usize,
    /// What messages call it.
    pub name: *const c_char,
    /// Its modules, as text for people.
    pub summary: *const c_char,
    /// The code that does not fit the device, each with the reason, as text for people.
    pub passed_over: *const c_char,
    /// Whether its launches start nothing.
    pub is_dry_run: u64,
}

/// Creates an empty library that launches on `queue`. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_library_create(
    queue: *mut anyroc_queue,
    options: *const anyroc_library_options,
    library: *mut *mut anyroc_library,
) -> anyroc_status {
    const UNNAMED: &str = "library";
    call(|| {
        let out = NewHandle::at(library, "library")?;
        let queue = &borrow(queue, "queue")?.0;
        if options.is_null() {
            return out.give(Library::new(UNNAMED, queue)?.into());
        }
        let options = read_struct(options, "options")?;
        let name = optional_text(options.name, "name")?;
        let mut library = Library::new(name.unwrap_or(UNNAMED), queue)?;
        if let Some(debug) = options.debug {
            let user_data = UserData::new(options.user_data);
            library =
                library.debug(move |text| debug(user_data.get(), Texts::default().keep(text)));
        }
        if options.dry_run != 0 {
            library = library.dry_run(true);
        }
        out.give(library.into())
    })
}

/// Gives a handle to the same modules that launches on another queue of their device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_library_on(
    library: *const anyroc_library,
    queue: *mut anyroc_queue,
    other: *mut *mut anyroc_library,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(other, "other")?;
        let library = &borrow(library, "library")?.inner;
        out.give(library.on(&borrow(queue, "queue")?.0)?.into())
    })
}

/// Releases a handle to a library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_library_release(library: *mut anyroc_library) -> anyroc_status {
    release(library, "library")
}

/// Describes a library as it is now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_library_get_info(
    library: *const anyroc_library,
    info: *mut anyroc_library_info,
) -> anyroc_status {
    call(|| {
        let out = OutStruct::at(info, "info")?;
        let anyroc_library { inner, texts } = borrow(library, "library")?;
        let misfits = inner.passed_over().into_iter();
        let lines = misfits.map(|misfit| format!("{}: {}\n", misfit.module, misfit.reason));
        out.give(anyroc_library_info {
            struct_size: 0,
            name: texts.keep(inner.name()),
            summary: texts.keep(&inner.to_string()),
            passed_over: texts.keep(&lines.collect::<String>()),
            is_dry_run: inner.is_dry_run().into(),
        })
    })
}

/// Loads a source, a file or a binary now. Code for other devices is passed over, which is no
/// failure, and `fits` then says false. `fits` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_library_add(
    library: *mut anyroc_library,
    code: *const anyroc_code,
    fits: *mut bool,
) -> anyroc_status {
    call(|| {
        let library = &borrow(library, "library")?.inner;
        let is_added = library.add(read_struct(code, "code")?.to_code()?)?;
        Out::optional(fits).map_or(Ok(()), |out| out.give(is_added))
    })
}

/// Adds a program that is already loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_library_add_program(
    library: *mut anyroc_library,
    program: *const anyroc_program,
) -> anyroc_status {
    call(|| {
        let library = &borrow(library, "library")?.inner;
        library.add_program(borrow(program, "program")?.inner.clone())
    })
}

/// Notes the .co, .hsaco and .hipfb files of a folder, to be loaded when a kernel of theirs is needed.
/// Those whose names end in another target are passed over, and `count` says how many are left.
/// `count` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_library_add_folder(
    library: *mut anyroc_library,
    folder: *const c_char,
    count: *mut usize,
) -> anyroc_status {
    call(|| {
        let library = &borrow(library, "library")?.inner;
        let fitting = library.add_folder(path(folder, "folder")?)?;
        Out::optional(count).map_or(Ok(()), |out| out.give(fitting))
    })
}

/// Gives the program of the file with this name, loading it if need be. The name has no folder, and
/// may leave out "-xnack-" or "-xnack+".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_library_get_module(
    library: *const anyroc_library,
    file: *const c_char,
    program: *mut *mut anyroc_program,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(program, "program")?;
        let library = &borrow(library, "library")?.inner;
        out.give(library.module(text(file, "file")?)?.into())
    })
}

/// Finds a kernel in the first module that has it, loading that if need be. The library remembers the
/// answer, so this also warms a kernel up ahead of its first launch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_library_get_kernel(
    library: *const anyroc_library,
    name: *const c_char,
    kernel: *mut *mut anyroc_kernel,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(kernel, "kernel")?;
        let library = &borrow(library, "library")?.inner;
        out.give(library.kernel(text(name, "name")?)?.into())
    })
}

/// Finds the kernel of an invocation, checks the launch and starts it, on the terms of
/// anyroc_queue_launch. Launching the same invocation again skips the first two.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_library_launch(
    library: *mut anyroc_library,
    invocation: *const anyroc_invocation,
) -> anyroc_status {
    call(|| {
        let library = &borrow(library, "library")?.inner;
        borrow(invocation, "invocation")?.with(|invocation| library.launch(invocation))
    })
}

unsafe fn copies_of(first: *const *mut anyroc_invocation, count: usize) -> Result<Vec<Invocation>> {
    let handles = borrow_all(first, count, "invocations")?.into_iter();
    handles.map(anyroc_invocation::copy).collect()
}

/// Checks all the invocations, and only then starts them, in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_library_launch_all(
    library: *mut anyroc_library,
    invocations: *const *mut anyroc_invocation,
    count: usize,
) -> anyroc_status {
    call(|| {
        let library = &borrow(library, "library")?.inner;
        library.launch_all(&copies_of(invocations, count)?)
    })
}

/// As anyroc_library_launch_all, and gives the timestamps before and after the launches.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_library_launch_timed(
    library: *mut anyroc_library,
    invocations: *const *mut anyroc_invocation,
    count: usize,
    start: *mut *mut anyroc_event,
    end: *mut *mut anyroc_event,
) -> anyroc_status {
    call(|| {
        let outs = (NewHandle::at(start, "start"), NewHandle::at(end, "end"));
        let (start, end, library) = (outs.0?, outs.1?, &borrow(library, "library")?.inner);
        let timing = library.launch_timed(&copies_of(invocations, count)?)?;
        start.give(anyroc_event(timing.start().clone()))?;
        end.give(anyroc_event(timing.end().clone()))
    })
}
