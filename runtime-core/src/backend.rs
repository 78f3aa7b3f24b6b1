//! A way to reach devices.

use crate::device::Device;
use crate::device_info::{DeviceInfo, Feature};
use crate::error::Result;
use crate::settings::Settings;

/// A way to reach devices, such as HIP. Making one must load nothing.
///
/// # Safety
/// The facade's safe functions rely on this trait and on those that it leads to behaving as their
/// docs say: above all, an [`Event`](crate::Event) is done only when the device has finished all
/// earlier work of its queue, and a read writes every byte of its destination.
pub unsafe trait Backend: Send + Sync {
    /// The name by which the configuration chooses it, in lower case.
    fn name(&self) -> &str;

    /// `false` if none of its devices can have `feature`, so that probing need not load it.
    fn may_have(&self, feature: Feature) -> bool {
        let _ = feature;
        true
    }

    /// Loads what it needs and lists its devices, in the same order on every call and thread.
    /// Having none is an error that says why.
    fn devices(&self, settings: &Settings) -> Result<Vec<DeviceInfo>>;

    /// Opens the device at `index` of [`devices`](Self::devices).
    ///
    /// # Safety
    /// The caller keeps the facade's side of the bargain, for the device and all that comes of it:
    /// - it drops memory, a program, a recording or a queue only once the device has finished with
    ///   it; a sub-range before its block; a kernel or a global before its program; the device last;
    /// - it passes a method only objects of the same device, and values that the method's doc allows.
    unsafe fn open(&self, index: usize, settings: &Settings) -> Result<Box<dyn Device>>;
}
