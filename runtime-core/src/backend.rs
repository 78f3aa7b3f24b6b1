//! A way to reach devices.

use crate::device::Device;
use crate::device_info::{DeviceInfo, Feature};
use crate::error::Result;
use crate::settings::Settings;

/// A way to reach devices, such as HIP. Making one must load nothing.
///
/// # Safety
/// The facade's safe functions rely on these invariants:
/// - [`open`](Self::open) returns the device that [`devices`](Self::devices) describes at that index.
/// - Both methods are sound when several threads call them at once, and a device that is opened
///   twice gives two objects, either of which may be dropped while the other is in use.
/// - A library that it loads stays loaded for as long as any object that came from it.
pub unsafe trait Backend: Send + Sync {
    /// The name by which the configuration chooses it, in lower case.
    fn name(&self) -> &str;

    /// Returns `false` if none of its devices can have `feature`, so that probing need not load it.
    fn may_have(&self, feature: Feature) -> bool {
        let _ = feature;
        true
    }

    /// Loads what it needs and lists its devices, in the same order on every call and thread.
    /// If it has no device, it returns an error that says why.
    ///
    /// # Errors
    /// [`NotInstalled`](crate::ErrorKind::NotInstalled),
    /// [`MissingSymbol`](crate::ErrorKind::MissingSymbol) or
    /// [`LibraryConflict`](crate::ErrorKind::LibraryConflict) if the vendor's library cannot be used,
    /// and [`NoDevice`](crate::ErrorKind::NoDevice) or [`NoPermission`](crate::ErrorKind::NoPermission)
    /// if it reaches no device.
    fn devices(&self, settings: &Settings) -> Result<Vec<DeviceInfo>>;

    /// Opens the device at `index` of [`devices`](Self::devices).
    ///
    /// # Errors
    /// [`NoDevice`](crate::ErrorKind::NoDevice) if there is no device at `index`, or the driver's
    /// failure.
    ///
    /// # Safety
    /// The caller follows these rules for the device and for every object that is made from it:
    /// - it drops memory, a program, a recording or a queue only once the device has finished with
    ///   it; a sub-range before its block; a kernel or a global before its program; the device last;
    /// - it passes a method only objects of the same device, and values that the method's doc allows.
    unsafe fn open(&self, index: usize, settings: &Settings) -> Result<Box<dyn Device>>;
}
