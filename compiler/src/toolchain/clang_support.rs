//! What clang needs from ROCm: the device libraries, and HIP's headers.

use super::identity::add_stamp;
use crate::cache::KeyBuilder;
use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

const LIBRARY_FOLDERS: [&str; 5] = [
    "amdgcn/bitcode",
    "lib/amdgcn/bitcode",
    "lib64/amdgcn/bitcode",
    "lib/x86_64-linux-gnu/amdgcn/bitcode",
    "lib/aarch64-linux-gnu/amdgcn/bitcode",
];

#[derive(Default)]
pub(crate) struct Support {
    pub(crate) libraries: Option<PathBuf>,
    /// Whether an older LLVM wrote the libraries. clang reads them, but nobody tested that pair.
    pub(crate) libraries_are_older: bool,
    pub(crate) hip_root: Option<PathBuf>,
}

impl Support {
    /// `prefix` holds clang's own `bin` and `lib`; `roots` are the ROCm installations to search.
    pub(super) fn find(
        prefix: &Path,
        llvm: u32,
        roots: &[PathBuf],
        processor: &str,
        version: u32,
    ) -> Self {
        let named = env::var_os("HIP_DEVICE_LIB_PATH").map(PathBuf::from);
        let resources = prefix
            .join("lib/clang")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let bases = resources
            .map(|entry| entry.path())
            .chain(roots.iter().cloned());
        let folders = bases.flat_map(|base| LIBRARY_FOLDERS.map(|folder| base.join(folder)));
        let isa = format!(
            "oclc_isa_version_{}.bc",
            processor.trim_start_matches("gfx")
        );
        let abi = format!("oclc_abi_version_{version}00.bc");
        let usable = |folder: PathBuf| {
            let writer = llvm_version(&folder.join(&isa))?;
            (writer <= llvm && (version <= 4 || folder.join(&abi).is_file()))
                .then_some((folder, writer))
        };
        let found = named.into_iter().chain(folders).find_map(usable);
        Self {
            libraries_are_older: found.as_ref().is_some_and(|(_, writer)| *writer < llvm),
            libraries: found.map(|(folder, _)| folder),
            hip_root: roots
                .iter()
                .find(|root| root.join("include/hip/hip_runtime.h").is_file())
                .cloned(),
        }
    }

    pub(crate) fn add_identity(&self, key: &mut KeyBuilder) {
        for library in ["ocml.bc", "ockl.bc", "opencl.bc"] {
            self.libraries
                .iter()
                .for_each(|folder| add_stamp(key, &folder.join(library)));
        }
        self.hip_root
            .iter()
            .for_each(|root| add_stamp(key, &root.join("include/hip/hip_version.h")));
    }

    pub(crate) fn options(&self, is_hip: bool) -> Vec<String> {
        let mut options = vec![match &self.libraries {
            Some(folder) => format!("--rocm-device-lib-path={}", folder.display()),
            None => "-nogpulib".into(),
        }];
        match &self.hip_root {
            _ if !is_hip => {}
            // As with hiprtc, a source need not include the runtime's header.
            Some(root) => {
                options.push(format!("--rocm-path={}", root.display()));
                // clang searches there last, after the headers of any HIP that the system has.
                if root != Path::new("/usr") {
                    options.push(format!("-isystem{}", root.join("include").display()));
                }
                options.extend(["-include", "hip/hip_runtime.h"].map(String::from));
            }
            None => options.push("-nogpuinc".into()),
        }
        options
    }
}

/// The major version of the LLVM that wrote a bitcode file.
///
/// The file opens with a name such as `LLVM15.0.6`, in six bits a character and not on a byte.
fn llvm_version(bitcode: &Path) -> Option<u32> {
    const ALPHABET: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    let mut start = [0; 48];
    File::open(bitcode)
        .and_then(|mut file| file.read_exact(&mut start))
        .ok()?;
    (0..40 * 8).find_map(|bit| {
        let bits = u64::from_le_bytes(*start[bit / 8..].first_chunk()?) >> (bit % 8);
        let name = [0, 1, 2, 3, 4, 5].map(|index| ALPHABET[(bits >> (6 * index)) as usize % 64]);
        str::from_utf8(name.strip_prefix(b"LLVM")?)
            .ok()?
            .parse()
            .ok()
    })
}
