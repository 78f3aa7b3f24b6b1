//! Stands in for the hiprtc of ROCm 5.
//!
//! It links the 32-lane device library into 64-lane code, so that votes, lane numbers and `printf`
//! go wrong, and it takes no option that reaches that step. All that it adds to comgr is a header,
//! so comgr is given the header directly.

use super::job::{Job, Stage};
use std::fs;
use std::path::Path;

/// A line that only the header has.
const LANDMARK: &[u8] = b"#define launch_bounds_impl0";

/// Whether the hiprtc that goes with this comgr may link the wrong library. That of ROCm 5.7 is
/// right for each processor's default wave size, but cannot read back its own unoptimised bitcode if
/// that has a vote.
pub fn gets_wrong(comgr: (usize, usize), job: &Job) -> bool {
    let has = |wanted| job.options.iter().any(|option| option == wanted);
    let is_unusual =
        has("-mwavefrontsize64") && job.defaults_to_wave32 || has("-disable-llvm-passes");
    comgr < (2, 6) || comgr == (2, 6) && is_unusual
}

pub struct EarlyHiprtc {
    header: Vec<u8>,
    /// HIP's major, minor and patch numbers.
    version: [u32; 3],
}

impl EarlyHiprtc {
    /// The header is a C string in hiprtc's library, or in one beside it.
    pub fn find(library: &Path) -> Result<Self, String> {
        let real = library.canonicalize().unwrap_or_else(|_| library.into());
        let header = [&real, &real.with_file_name("libhiprtc-builtins.so.5")]
            .into_iter()
            .find_map(|file| header_in(&fs::read(file).ok()?))
            .ok_or("this hiprtc gets 64-lane code wrong, and comgr cannot do its work without the header in libhiprtc-builtins.so.5")?;
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        let mut numbers = name.split(['.', '-']).filter_map(|part| part.parse().ok());
        let version = [5, 0, 0].map(|unknown| numbers.next().unwrap_or(unknown));
        Ok(Self { header, version })
    }

    /// The job for comgr, with the options that hiprtc would add. The header is put in `folder`.
    pub fn job_for_comgr(&self, job: &Job, folder: &Path) -> Result<Job, String> {
        let header = folder.join("hiprtc_runtime.h");
        fs::write(&header, &self.header)
            .map_err(|error| format!("cannot write {header:?}: {error}"))?;
        let [major, minor, patch] = self.version;
        let mut options = vec![
            format!("-DHIP_VERSION_MAJOR={major}"),
            format!("-DHIP_VERSION_MINOR={minor}"),
            format!("-DHIP_VERSION_PATCH={patch}"),
            format!("--hip-version={major}.{minor}.{patch}"),
        ];
        options.extend(["-D__HIPCC_RTC__", "-mcumode", "-include"].map(String::from));
        options.push(header.to_string_lossy().into_owned());
        options.extend(job.options.iter().cloned());
        options.extend((job.stage == Stage::Bitcode).then(|| "-fgpu-rdc".into()));
        Ok(Job {
            options,
            ..job.clone()
        })
    }
}

fn header_in(library: &[u8]) -> Option<Vec<u8>> {
    let landmark = position(library, LANDMARK)?;
    let start = library[..landmark].iter().rposition(|&byte| byte == 0)? + 1;
    let end = landmark + position(&library[landmark..], b"\0")?;
    let text = &library[start..end];
    // No NUL parts it from the data on either side. It opens with a directive, and ends with a line.
    let openings: [&[u8]; 2] = [b"#pragma ", b"# 1 \""];
    let first = openings
        .into_iter()
        .filter_map(|opening| position(text, opening))
        .min()?;
    let last = text.iter().rposition(|&byte| byte == b'\n')?;
    text.get(first..=last).map(Vec::from)
}

/// The worker is built without optimisation, and the library has many megabytes.
#[cfg(unix)]
fn position(bytes: &[u8], part: &[u8]) -> Option<usize> {
    use std::ffi::c_void;
    unsafe extern "C" {
        fn memmem(bytes: *const c_void, _: usize, part: *const c_void, _: usize) -> *mut c_void;
    }
    let (start, wanted) = (bytes.as_ptr().cast(), part.as_ptr().cast());
    // SAFETY: both pointers and lengths are those of slices.
    let found = unsafe { memmem(start, bytes.len(), wanted, part.len()) };
    (!found.is_null()).then(|| found.addr() - start.addr())
}

#[cfg(not(unix))]
fn position(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part)
}
