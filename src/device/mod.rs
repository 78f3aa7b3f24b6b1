//! An open device.

mod context;

use std::fmt;
use std::sync::Arc;

use anyroc_compiler::Compiler;
pub(crate) use context::{Context, Leftover};

use crate::backend::Backend;
use crate::memory::Pool;
use crate::order::{Lanes, Retired};
use crate::queue::Staging;
use crate::{Config, DeviceInfo, Result};

/// An open GPU or CPU, from [`open`](crate::open) or a [`Selector`](crate::Selector).
///
/// Clones are the same device. Opening the same hardware twice gives two devices, whose buffers
/// and kernels do not mix.
#[derive(Clone)]
pub struct Device(Arc<context::Shared>);

impl Device {
    pub(crate) fn open(backend: &dyn Backend, index: usize, config: &Config) -> Result<Self> {
        let _span = tracing::info_span!("open", backend = backend.name(), index).entered();
        context::close_idle_orphans();
        // SAFETY: `Context` and its `Retired` release everything in the promised order.
        let device = unsafe { backend.open(index, &config.backend_settings(backend.name()))? };
        let info = device.info().clone();
        Ok(Self(Arc::new(context::Shared::new(Context {
            retired: Retired::new(),
            staging: Staging::new(&info, &config.keys.transfer),
            pool: Pool::new(&info, config.keys.pool.limit_mib),
            lanes: Lanes::default(),
            backend: device,
            compiler: Compiler::new(config.compiler_settings()?),
            library: config.keys.library.clone(),
            info,
            backend_name: backend.name().to_owned(),
            index,
        }))))
    }

    #[inline]
    pub(crate) fn context(&self) -> &Context {
        &self.0
    }

    /// Its name, limits and abilities.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// The name of its backend: `hip`, `hsa`, `opencl`, `emu`, or that of a registered one.
    pub fn backend(&self) -> &str {
        &self.0.backend_name
    }

    /// Its place among the devices of its backend.
    pub fn index(&self) -> usize {
        self.0.index
    }

    /// Bytes of memory that are free now, if the driver tells. What the pool holds counts as used.
    pub fn free_memory(&self) -> Result<Option<u64>> {
        self.0.lanes.watch(self.0.backend.free_memory())
    }

    /// Waits for the work of all its queues.
    pub fn finish(&self) -> Result<()> {
        self.0.lanes.finish()?;
        self.0.release(true);
        Ok(())
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

/// As in `AMD Instinct MI300X (hip 0)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} ({} {})",
            self.info().name,
            self.backend(),
            self.index()
        )
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
