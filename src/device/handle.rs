//! The handle to an open device.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use anyroc_compiler::Compiler;
use anyroc_core::{self as backend, Backend, DeviceInfo, Error, ErrorKind, Observed, Result};

use super::bounce::BouncePool;
use super::context::{Context, Shared, close_idle_orphans};
use super::helpers::Helpers;
use super::pool::{Pool, PoolStats};
use super::shortage;
use super::staging::StagingPool;
use crate::config::Config;
use crate::order::{Retired, Table, Timelines};
use crate::refusal::invalid_argument;

/// An open GPU or CPU, from [`open`](crate::open) or a [`Selector`](crate::Selector).
///
/// Clones are the same device. Opening the same hardware twice gives two devices, whose buffers
/// and kernels do not mix.
///
/// ```
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// let info = device.info();
/// println!("{device} has {} compute units and {} MiB", info.compute_units, info.total_memory >> 20);
/// assert_eq!(device.queue()?.device(), &device);
/// # Ok::<(), anyroc::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Arc<Shared>);

impl Device {
    pub(crate) fn open(
        backend: &dyn Backend,
        index: usize,
        config: &Config,
        is_last_resort: bool,
    ) -> Result<Self> {
        let _span = tracing::info_span!("open", backend = backend.name(), index).entered();
        close_idle_orphans();
        let settings = config.backend_settings(backend.name());
        // SAFETY: `Context` and its `Retired` release everything in the promised order.
        let open = || unsafe { backend.open(index, &settings) };
        let device = open().or_else(|error| {
            if error.kind() != ErrorKind::OutOfMemory {
                return Err(error);
            }
            shortage::trim_pools(|_| true);
            open()
        })?;
        let (limits, checks) = (config.describe(device.info().clone()), device.checks());
        let info = match checks {
            Some(_) => config.narrow(limits.clone()),
            None => limits.clone(),
        };
        let device = Arc::<dyn backend::Device>::from(device);
        let shared = Arc::new(Shared::new(Context {
            retired: Retired::new(),
            staging: StagingPool::new(&info, &config.keys.transfer),
            pool: Pool::new(&info, config.keys.pool.limit_mib),
            bounce: BouncePool::new(),
            helpers: Helpers::new(),
            timelines: Timelines::new(Table::of_this_process(), device.clone()),
            backend: device,
            checks,
            compiler: Compiler::new(config.compiler_settings()?),
            library: config.keys.library.clone(),
            info,
            limits,
            backend_name: backend.name().to_owned(),
            index,
            is_last_resort,
        }));
        shortage::register(&shared);
        Ok(Self(shared))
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

    /// Whether it is the emulator, taken because nothing else fitted and
    /// [that was allowed](crate::Selector::allow_emulator). A program should tell its user.
    pub fn is_last_resort(&self) -> bool {
        self.0.is_last_resort
    }

    /// Whether its kernels run under the [checker](crate::Selector::check).
    #[inline]
    pub fn is_checked(&self) -> bool {
        self.0.checks.is_some()
    }

    /// Stops the emulator's kernels. Waits then fail with an error that says where their waves were.
    /// Returns `false` on any other backend.
    #[doc(hidden)]
    pub fn interrupt(&self) -> bool {
        !self.0.timelines.is_inherited() && self.0.backend.interrupt()
    }

    /// Bytes of memory that are free now, if the driver tells. What the pool holds counts as used.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, and
    /// [`Vendor`](crate::ErrorKind::Vendor) if the driver refuses the call.
    pub fn free_memory(&self) -> Result<Option<u64>> {
        self.0.timelines.check_process()?;
        self.0.timelines.watch(self.0.backend.free_memory())
    }

    /// Waits for the work of all its queues, and for other devices' copies from its buffers.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn finish(&self) -> Result<()> {
        self.0.timelines.finish()?;
        self.0.release(true);
        self.0.report(Observed::Device)
    }

    /// What its pool of memory holds.
    pub fn pool_stats(&self) -> PoolStats {
        if self.0.timelines.is_inherited() {
            return PoolStats::default();
        }
        self.0.pool.stats()
    }

    /// Waits for the work of all queues, and gives the memory that no buffer holds back to the driver.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn trim_pool(&self) -> Result<()> {
        self.0.trim()
    }

    /// Refuses `what`, such as "a buffer", unless its `owner` is this device.
    #[inline]
    pub(crate) fn check_owns(&self, what: &str, owner: &Self) -> Result<()> {
        if owner == self {
            return Ok(());
        }
        Err(self.refuse_foreign(what, owner))
    }

    #[cold]
    fn refuse_foreign(&self, what: &str, owner: &Self) -> Error {
        let is_twin = (owner.backend(), owner.index()) == (self.backend(), self.index());
        let cure = if is_twin {
            "; it was opened twice, so clone the first Device instead"
        } else {
            ""
        };
        invalid_argument(format!(
            "expected {what} of {self}, but it belongs to another device, {owner}{cure}"
        ))
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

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
