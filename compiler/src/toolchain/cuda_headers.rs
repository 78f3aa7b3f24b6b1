//! CUDA's headers for half types and cooperative groups, which NVRTC has to be given.

use crate::ToolchainInfo;
use std::env;
use std::path::{Path, PathBuf};

/// The first NVRTC that carries them.
const BUNDLING_VERSION: (u32, u32) = (13, 3);

#[derive(Clone)]
pub(crate) enum CudaHeaders {
    In(Vec<PathBuf>),
    /// NVRTC unpacks its own copy, which takes a fifth of a second in each new worker.
    Bundled,
}

impl CudaHeaders {
    /// Those of the same installation come first, since another version's may not compile.
    pub(crate) fn find(nvrtc: &ToolchainInfo) -> Option<Self> {
        let real = nvrtc.path.canonicalize().ok()?;
        let own = [&nvrtc.path, &real].into_iter().find_map(|library| {
            let root = library.parent()?.parent()?;
            // Up to CUDA 12, each wheel has a folder of its own.
            let wheels =
                ["cuda_runtime", "cuda_cccl", "cuda_nvcc"].map(|name| root.with_file_name(name));
            in_roots(&[root.into()]).or_else(|| in_roots(&wheels))
        });
        let is_whole = |folders: &Vec<PathBuf>| has(folders, "cuda/std/type_traits");
        if nvrtc.release() >= BUNDLING_VERSION && !own.as_ref().is_some_and(is_whole) {
            return Some(Self::Bundled);
        }
        let named = ["CUDA_PATH", "CUDA_HOME"]
            .into_iter()
            .filter_map(env::var_os);
        let mut roots = named.map(PathBuf::from).chain([
            "/usr/local/cuda".into(),
            "/opt/cuda".into(),
            "/usr".into(),
        ]);
        own.or_else(|| roots.find_map(|root| in_roots(&[root])))
            .map(Self::In)
    }
}

fn in_roots(roots: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let below = |root: &PathBuf| [root.join("include"), root.join("include/cccl")];
    let folders: Vec<_> = roots
        .iter()
        .flat_map(below)
        .filter(|folder| folder.is_dir())
        .collect();
    has(&folders, "cuda_fp16.h").then_some(folders)
}

fn has(folders: &[PathBuf], header: impl AsRef<Path>) -> bool {
    folders.iter().any(|folder| folder.join(&header).is_file())
}
