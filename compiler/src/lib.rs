//! Turns kernel source into a binary for a GPU, with or without one in the machine.
//!
//! - **Any installed compiler will do.** hiprtc, comgr, clang and NVRTC are found by probing, and
//!   the first that suits the language, the target and the code object version is used.
//! - **A compile cannot end the application.** Vendor libraries run in a worker process, which is
//!   embedded in this crate and started from memory.
//! - **A cache hit loads no compiler.** The key names the compiler by its build ID, and covers
//!   every header that the source can reach.
//!
//! An application needs only `anyroc`, whose `Device::compile` calls this crate. Use it directly to
//! compile with no device, or with [`Prebuild`] in `build.rs`.
//!
//! ```
//! use anyroc_compiler::{CodeObject, Compiler, ErrorKind, Settings, Source};
//!
//! let compiler = Compiler::new(Settings::default().without_disk_cache());
//! let source = Source::opencl("kernel void fill(global int *x) { *x = VALUE; }").define("VALUE", 7);
//! match compiler.compile(&source, &"gfx90a:xnack-".parse()?) {
//!     Ok(compiled) => assert!(CodeObject::parse(compiled.bytes())?.kernel("fill").is_some()),
//!     Err(error) if error.kind() == ErrorKind::NoCompiler => eprintln!("{error}"),
//!     Err(error) => return Err(error),
//! }
//! # Ok::<(), anyroc_compiler::Error>(())
//! ```

mod cache;
mod checked;
mod compiled;
mod compiler;
mod declarations;
mod define;
mod diagnosis;
mod directives;
mod disassembly;
mod driver;
mod fallback;
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "there is no worker")
)]
mod hosted;
mod includes;
mod math;
mod names;
mod options;
mod plan;
mod portable;
mod prebuild;
mod preprocessor;
mod select;
mod settings;
mod source;
mod staging;
mod supplied;
mod system_headers;
mod target;
mod temporary;
mod text;
mod toolchain;
mod unit;
mod verdict;
mod wave_size;

pub use anyroc_code_object::{CodeObject, TargetId};
pub use anyroc_core::{Error, ErrorKind, Language, Result};
pub use cache::CacheUsage;
#[doc(hidden)]
pub use checked::Insight;
pub use compiled::Compiled;
pub use compiler::Compiler;
#[doc(hidden)]
pub use declarations::Parameter;
pub use define::DefineValue;
pub use hosted::Stage;
pub use math::Math;
#[doc(hidden)]
pub use portable::KERNEL_PREFIX;
pub use prebuild::Prebuild;
pub use settings::{Provider, Settings};
pub use source::{PORTABLE_HEADER, Source};
pub use target::Target;
pub use toolchain::ToolchainInfo;

// A private field must not cost a public type these traits.
const _: () = {
    const fn is_shareable<T: Send + Sync + std::fmt::Debug>() {}
    is_shareable::<(Compiler, Compiled, Prebuild, Settings, Source, Target)>();
    is_shareable::<(CacheUsage, CodeObject, Error, TargetId, ToolchainInfo)>();
};
