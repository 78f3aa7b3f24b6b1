//! Setting a configuration's keys in code.

use std::num::NonZero;
use std::path::PathBuf;

use anyroc_core::Result;

use super::choice::DeviceChoice;
use super::file::Config;
use super::keys::Names;

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($value:ident: $type:ty) => $first:ident $(.$rest:ident)? = $stored:expr;)*) => {
        /// Each of these sets the key of the configuration file that it names.
        ///
        /// ```
        /// use anyroc::{Config, Selector};
        ///
        /// let config = Config::default().backends(["emu"]).emu_target("gfx942").pool_limit_mib(64);
        /// let device = Selector::new().config(config).open()?;
        /// # Ok::<(), anyroc::Error>(())
        /// ```
        impl Config {$(
            #[doc = concat!("Sets `", stringify!($first), $(".", stringify!($rest),)? "`:")]
            $(#[$doc])*
            #[must_use]
            pub fn $name(mut self, $value: $type) -> Self {
                self.keys.$first$(.$rest)? = Some($stored);
                self
            }
        )*}
    };
}

fn list(names: impl IntoIterator<Item = impl Into<String>>) -> Names {
    Names::Many(names.into_iter().map(Into::into).collect())
}

setters! {
    /// the backends to try, in order. An unknown name is an error when a device is opened.
    backends(names: impl IntoIterator<Item = impl Into<String>>) => backend = list(names);
    /// which of the backend's devices to open.
    device(choice: impl Into<DeviceChoice>) => device = choice.into();
    /// whether probing may end at the emulator.
    allow_emulator(allow: bool) => allow_emulator = allow;
    /// the only ROCm installation to use.
    rocm_path(folder: impl Into<PathBuf>) => rocm_path = folder.into();
    /// the bytes of stack for each work-item of a kernel that recurses.
    stack_size(bytes: u32) => stack_size = bytes;
    /// the HIP library, or its folder.
    hip_library(path: impl Into<PathBuf>) => hip.library = path.into();
    /// whether batches may be replayed as HIP's graphs.
    hip_graphs(allow: bool) => hip.graphs = allow;
    /// the HSA library, or its folder.
    hsa_library(path: impl Into<PathBuf>) => hsa.library = path.into();
    /// the processor that the emulator plays, such as `gfx942`.
    emu_target(processor: impl Into<String>) => emu.target = processor.into();
    /// how many instructions one wavefront may run before the emulator stops the launch.
    emu_instruction_limit(count: u64) => emu.instruction_limit = count;
    /// whether kernels run on the emulator under the checker, as with [`Selector::check`](crate::Selector::check).
    emu_check(check: bool) => emu.check = check;
    /// whether the checker also reports launches that another backend would refuse.
    emu_check_portability(check: bool) => emu.check_portability = check;
    /// the time after which a compile is stopped.
    compiler_time_limit_seconds(seconds: NonZero<u32>) => compiler.time_limit_seconds = seconds;
    /// whether compiler libraries are loaded into this process, and not into a child.
    compiler_in_process(in_process: bool) => compiler.in_process = in_process;
    /// whether each compile's folder is left in place.
    compiler_keep_temporaries(keep: bool) => compiler.keep_temporaries = keep;
    /// the only clang to use.
    compiler_clang(program: impl Into<PathBuf>) => compiler.clang = program.into();
    /// the only NVRTC to use.
    compiler_nvrtc(library: impl Into<PathBuf>) => compiler.nvrtc = library.into();
    /// whether compiled code is cached on disk as well as in memory.
    cache_enabled(enabled: bool) => cache.enabled = enabled;
    /// the folder where compiled code is kept.
    cache_dir(folder: impl Into<PathBuf>) => cache.dir = folder.into();
    /// the most that the cache's folder holds.
    cache_limit_mib(mib: u64) => cache.limit_mib = mib;
    /// the most freed memory that a device keeps for reuse. 0 turns the pool off.
    pool_limit_mib(mib: u64) => pool.limit_mib = mib;
    /// the threads for a large copy. 0 leaves all copies to the driver.
    transfer_threads(count: u8) => transfer.threads = count;
    /// the size of each copying thread's two pinned blocks.
    transfer_block_kib(kib: NonZero<u32>) => transfer.block_kib = kib;
    /// the shortest copy that uses those threads.
    transfer_threshold_kib(kib: u32) => transfer.threshold_kib = kib;
    /// whether a kernel library describes each launch on standard error.
    library_debug(debug: bool) => library.debug = debug;
    /// whether a kernel library checks everything and launches nothing.
    library_dry_run(dry_run: bool) => library.dry_run = dry_run;
}

impl Config {
    /// Sets `wave_size`: the wave size for which sources are compiled, on devices that have a choice.
    ///
    /// # Errors
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) unless it is 32 or 64.
    pub fn wave_size(self, lanes: u32) -> Result<Self> {
        Ok(Self::from_toml(&format!("wave_size = {lanes}"))?.or(self))
    }

    /// Sets `hsa.queue_size`: the number of packets in a queue's ring.
    ///
    /// # Errors
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) unless it is a power of two.
    pub fn hsa_queue_size(self, packets: u32) -> Result<Self> {
        Ok(Self::from_toml(&format!("hsa.queue_size = {packets}"))?.or(self))
    }

    /// Sets `compiler.providers`: the compilers to try, in order, such as `["comgr", "clang"]`.
    ///
    /// # Errors
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) for an unknown name.
    pub fn compiler_providers(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        self.keys.compiler.providers = Some(list(names));
        self.compiler_settings().map(|_| self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_and_text_make_the_same_configuration() -> Result<()> {
        let in_code = Config::default()
            .backends(["hsa", "emu"])
            .device("gpu")
            .cache_dir("/c")
            .pool_limit_mib(5);
        let in_code = in_code
            .hsa_queue_size(8)?
            .hsa_queue_size(64)?
            .compiler_providers(["clang"])?;
        let text = "backend = ['hsa', 'emu']\ndevice = 'gpu'\ncache.dir = '/c'\npool.limit_mib = 5\n\
            hsa.queue_size = 64\ncompiler.providers = ['clang']";
        assert_eq!(
            format!("{in_code:?}"),
            format!("{:?}", Config::from_toml(text)?)
        );
        assert!(Config::default().hsa_queue_size(100).is_err());
        assert!(Config::default().compiler_providers(["gcc"]).is_err());
        Ok(())
    }
}
