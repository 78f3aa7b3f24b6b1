//! The real compilers, each pinned by its settings.

use anyroc_compiler::{Compiler, Language, Provider, Settings, Target};
use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Need, Trial, case, downloads};
use std::sync::LazyLock;

pub const SMALL_OPENCL: &str = "kernel void k(global int *x) { x[get_global_id(0)] = 1; }";
pub const SMALL_HIP: &str = "extern \"C\" __global__ void k(int *x) { x[threadIdx.x] = 1; }";

pub struct Toolchain {
    pub name: &'static str,
    pub settings: Settings,
    pub compiler: Compiler,
    pub target: Target,
    pub needs: Vec<Need>,
    languages: &'static [Language],
}

pub fn settings(stack: Stack, provider: Provider) -> Settings {
    let root = if stack == Stack::V5_2 {
        "/usr".into()
    } else {
        stack.libraries().with_file_name("")
    };
    Settings::default()
        .without_disk_cache()
        .rocm_path(root)
        .providers([provider])
}

static ALL: LazyLock<Vec<Toolchain>> = LazyLock::new(|| {
    use Language::*;
    use Provider::*;
    use Stack::*;
    let new = |name, settings: Settings, target: &str, needs, languages| {
        let (compiler, target) = (Compiler::new(settings.clone()), target.parse().unwrap());
        Toolchain {
            name,
            settings,
            compiler,
            target,
            needs,
            languages,
        }
    };
    let library = |name, stack: Stack, provider, target, languages| {
        new(
            name,
            settings(stack, provider),
            target,
            vec![stack.need()],
            languages,
        )
    };
    let clang = |name, stack: Stack, target, languages| {
        new(
            name,
            settings(stack, Clang).clang(name),
            target,
            vec![stack.need(), Need::tool(name)],
            languages,
        )
    };
    let nvrtc = Settings::default()
        .without_disk_cache()
        .nvrtc(downloads().join("files/nvidia-cuda-nvrtc"));
    vec![
        library(
            "comgr-5.2",
            V5_2,
            Comgr,
            "gfx900:xnack-",
            &[Portable, OpenCl, Assembly, LlvmIr],
        ),
        library("comgr-6.3", V6_3, Comgr, "gfx942", &[Assembly, LlvmIr]),
        library(
            "hiprtc-5.2",
            V5_2,
            Hiprtc,
            "gfx900:xnack-",
            &[Portable, Hip],
        ),
        library(
            "hiprtc-6.3",
            V6_3,
            Hiprtc,
            "gfx942:sramecc+:xnack-",
            &[Portable, Hip],
        ),
        clang(
            "clang-15",
            V5_2,
            "gfx90a:xnack+",
            &[Portable, OpenCl, Hip, Assembly, LlvmIr],
        ),
        clang(
            "clang-19",
            V6_3,
            "gfx942",
            &[Portable, OpenCl, Assembly, LlvmIr],
        ),
        new(
            "nvrtc",
            nvrtc,
            "sm_90",
            vec![Need::file("nvidia-cuda-nvrtc")],
            &[Portable, Hip],
        ),
    ]
});

pub fn named(name: &str) -> &'static Toolchain {
    ALL.iter().find(|toolchain| toolchain.name == name).unwrap()
}

/// A case for each toolchain that takes `language`.
pub fn for_each(language: Language, name: &str, body: fn(&Toolchain)) -> Vec<Trial> {
    let able = ALL
        .iter()
        .filter(|toolchain| toolchain.languages.contains(&language));
    able.map(|one| {
        case(format!("{name}::{}", one.name), &one.needs, move || {
            body(one)
        })
    })
    .collect()
}

pub fn for_these(names: &[&str], name: &str, body: fn(&Toolchain)) -> Vec<Trial> {
    let these = names.iter().map(|name| named(name));
    these
        .map(|one| {
            case(format!("{name}::{}", one.name), &one.needs, move || {
                body(one)
            })
        })
        .collect()
}
