//! One interface to launching and recording.

use anyroc_core::Result;
use bytemuck::Pod;

use super::handle::Batch;
use crate::device::Device;
use crate::launch::{Arguments, Grid};
use crate::memory::Buffer;
use crate::program::Kernel;
use crate::queue::Queue;

/// Where work can go: to a `&`[`Queue`], which starts it, or a `&mut `[`Batch`], which records it.
/// To use one several times, pass it on by `&mut`.
///
/// ```
/// use anyroc::{Buffer, Commands, Result};
///
/// fn reset(mut to: impl Commands, old: &Buffer<f32>, new: &Buffer<f32>) -> Result<()> {
///     to.copy(old, new)?;
///     to.fill(new, 0.0)
/// }
///
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// let (queue, mut batch) = (device.queue()?, device.batch());
/// let (old, new) = (queue.zeros(2)?, queue.upload(&[1.0, 2.0])?);
/// reset(&mut batch, &old, &new)?; // for later
/// reset(&queue, &old, &new)?; // now
/// assert_eq!(queue.download(&old)?, [1.0, 2.0]);
/// # Ok::<(), anyroc::Error>(())
/// ```
pub trait Commands: sealed::Sealed {
    /// The device that does the work.
    fn device(&self) -> &Device;

    /// As [`Queue::launch`].
    ///
    /// # Errors
    /// Those of [`Queue::launch`].
    ///
    /// # Safety
    /// That of [`Queue::launch`].
    unsafe fn launch(&mut self, kernel: &Kernel, grid: Grid, args: impl Arguments) -> Result<()>;

    /// As [`Queue::copy`].
    ///
    /// # Errors
    /// Those of [`Queue::copy`] or [`Batch::copy`].
    fn copy<T: Pod>(&mut self, to: &Buffer<T>, from: &Buffer<T>) -> Result<()>;

    /// As [`Queue::fill`].
    ///
    /// # Errors
    /// Those of [`Queue::fill`].
    fn fill<T: Pod>(&mut self, buffer: &Buffer<T>, value: T) -> Result<()>;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for &super::Queue {}
    impl Sealed for super::Batch {}
    impl<C: Sealed> Sealed for &mut C {}
}

macro_rules! forward {
    (<$($generic:ident)?> $target:ty => $owner:ty) => {
        impl$(<$generic: Commands>)? Commands for $target {
            fn device(&self) -> &Device {
                <$owner>::device(self)
            }

            #[inline]
            #[allow(unused_unsafe, reason = "recording is safe")]
            unsafe fn launch(
                &mut self,
                kernel: &Kernel,
                grid: Grid,
                args: impl Arguments,
            ) -> Result<()> {
                // SAFETY: the caller's terms.
                unsafe { <$owner>::launch(self, kernel, grid, args) }.map(drop)
            }

            fn copy<T: Pod>(&mut self, to: &Buffer<T>, from: &Buffer<T>) -> Result<()> {
                <$owner>::copy(self, to, from)
            }

            fn fill<T: Pod>(&mut self, buffer: &Buffer<T>, value: T) -> Result<()> {
                <$owner>::fill(self, buffer, value)
            }
        }
    };
}
forward!(<> &Queue => Queue);
forward!(<> Batch => Batch);
forward!(<C> &mut C => C);
