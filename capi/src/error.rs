//! What a failure has to say, and the checker's findings.

use std::ffi::c_char;
use std::sync::Arc;

use anyroc::{Finding, Result, SourceLine};

use crate::boundary::{
    Failure, NewHandle, OutStruct, borrow, call, nth, release, with_last_failure,
};
use crate::status::anyroc_status;

/// A failure with all its details, from anyroc_last_error. It can be kept, and passed to other threads.
pub struct anyroc_error(Arc<Failure>);

/// The details of a failure.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_error_info {
    /// The size of this struct.
    pub struct_size: usize,
    /// What the call returned.
    pub status: anyroc_status,
    /// Whether `vendor_code` is set.
    pub has_vendor_code: u32,
    /// The status that the vendor's library returned, such as a hipError_t.
    pub vendor_code: i64,
    /// What was expected, what was found and what to do.
    pub message: *const c_char,
    /// The compiler's whole output, or NULL if the failure is not a compiler's.
    pub log: *const c_char,
    /// How many bugs the checker found.
    pub finding_count: usize,
}

/// A bug that the checker found in a kernel.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_finding {
    /// The size of this struct.
    pub struct_size: usize,
    /// Its kind as reports name it, such as "race", "out-of-bounds" or "uninitialised".
    pub kind: *const c_char,
    /// What is wrong, in one line.
    pub message: *const c_char,
    /// All of it as text, in the manner of a compiler's message.
    pub report: *const c_char,
    /// The name or the number of the argument whose memory is concerned, or NULL.
    pub argument: *const c_char,
    /// How often it happened at these places.
    pub count: u64,
    /// How many places it has. The first is where it happened, and the others are related to it.
    pub site_count: usize,
}

/// One place of a finding, such as one side of a race. A number that is not known is -1.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_site {
    /// The size of this struct.
    pub struct_size: usize,
    /// What happened here, such as "write of 4 bytes".
    pub action: *const c_char,
    /// The kernel's demangled name, or NULL for a copy or a fill.
    pub kernel: *const c_char,
    /// The source file, or NULL without debug information.
    pub file: *const c_char,
    /// The function that holds the line, or NULL.
    pub function: *const c_char,
    /// The text of the line, or NULL.
    pub text: *const c_char,
    /// The line, counted from 1.
    pub line: i64,
    /// The column, counted from 1 in bytes.
    pub column: i64,
    /// The step of the batch, counted from 0 in the order of recording.
    pub step: i64,
    /// The instruction's address in the code object.
    pub instruction: i64,
    /// The work-item's global ID.
    pub work_item: [i64; 3],
    /// The ID of its group.
    pub group: [i64; 3],
}

/// The message of the last call that failed on this thread, or "" if none has. It is never NULL, and
/// stays valid until another call fails on this thread. A thread that is exiting keeps no message.
#[unsafe(no_mangle)]
pub extern "C" fn anyroc_last_error_message() -> *const c_char {
    with_last_failure(|failure| failure.texts.keep(&failure.error.to_string()))
        .unwrap_or(c"".as_ptr())
}

/// Gives the last failure on this thread, or NULL if there has been none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_last_error(error: *mut *mut anyroc_error) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(error, "error")?;
        with_last_failure(Arc::clone).map_or(Ok(()), |last| out.give(anyroc_error(last)))
    })
}

/// Releases a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_error_release(error: *mut anyroc_error) -> anyroc_status {
    release(error, "error")
}

/// Describes a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_error_get_info(
    error: *const anyroc_error,
    info: *mut anyroc_error_info,
) -> anyroc_status {
    call(|| {
        let out = OutStruct::at(info, "info")?;
        let Failure {
            status,
            error,
            texts,
        } = &*borrow(error, "error")?.0;
        out.give(anyroc_error_info {
            struct_size: 0,
            status: *status,
            has_vendor_code: error.vendor_code().is_some().into(),
            vendor_code: error.vendor_code().unwrap_or(0),
            message: texts.keep(&error.to_string()),
            log: texts.keep_some(error.log()),
            finding_count: error.findings().len(),
        })
    })
}

impl anyroc_error {
    fn finding(&self, index: usize) -> Result<&Finding> {
        nth(self.0.error.findings(), index, "findings")
    }
}

/// Describes the finding at `index`, which is below the failure's `finding_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_error_get_finding(
    error: *const anyroc_error,
    index: usize,
    finding: *mut anyroc_finding,
) -> anyroc_status {
    call(|| {
        let (out, error) = (OutStruct::at(finding, "finding")?, borrow(error, "error")?);
        let (finding, texts) = (error.finding(index)?, &error.0.texts);
        out.give(anyroc_finding {
            struct_size: 0,
            kind: texts.keep(finding.kind.name()),
            message: texts.keep(&finding.message),
            report: texts.keep(&finding.to_string()),
            argument: texts.keep_some(finding.argument.as_ref()),
            count: finding.count,
            site_count: finding.sites.len(),
        })
    })
}

/// Describes the place at `index`, which is below the `site_count` of that finding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_error_get_site(
    error: *const anyroc_error,
    finding_index: usize,
    index: usize,
    site: *mut anyroc_site,
) -> anyroc_status {
    call(|| {
        let (out, error) = (OutStruct::at(site, "site")?, borrow(error, "error")?);
        let site = nth(&error.finding(finding_index)?.sites, index, "sites")?;
        let (at, texts): (Option<&SourceLine>, _) = (site.lines.first(), &error.0.texts);
        let id = |id: Option<[u32; 3]>| id.map_or([-1; 3], |id| id.map(i64::from));
        out.give(anyroc_site {
            struct_size: 0,
            action: texts.keep(&site.action),
            kernel: texts.keep_some(site.kernel.as_ref()),
            file: texts.keep_some(at.map(|at| &at.file)),
            function: texts.keep_some(at.and_then(|at| at.function.as_ref())),
            text: texts.keep_some(at.and_then(|at| at.text.as_ref())),
            line: at.map_or(-1, |at| at.line.into()),
            column: at.and_then(|at| at.column).map_or(-1, i64::from),
            step: site.step.map_or(-1, |step| step as i64),
            instruction: site.instruction.map_or(-1, u64::cast_signed),
            work_item: id(site.work_item),
            group: id(site.group),
        })
    })
}
