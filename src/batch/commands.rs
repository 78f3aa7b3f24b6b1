//! One interface to launching and recording.

use crate::{Arguments, Batch, Buffer, Grid, Kernel, Pod, Queue, Result};

/// Where work can go: to a `&`[`Queue`], which starts it, or a `&mut `[`Batch`], which records it.
///
/// ```no_run
/// # use anyroc::{Buffer, Commands, Grid, Kernel, Result};
/// fn relax(mut to: impl Commands, kernel: &Kernel, field: &Buffer<f32>) -> Result<()> {
///     to.fill(field, 0.0)?;
///     // SAFETY: each work-item touches its own element.
///     unsafe { to.launch(kernel, Grid::exact(field.len()), (field,)) }
/// }
/// ```
pub trait Commands: sealed::Sealed {
    /// As [`Queue::launch`].
    ///
    /// # Safety
    /// That of [`Queue::launch`].
    unsafe fn launch(&mut self, kernel: &Kernel, grid: Grid, args: impl Arguments) -> Result<()>;

    /// As [`Queue::copy`].
    fn copy<T: Pod>(&mut self, to: &Buffer<T>, from: &Buffer<T>) -> Result<()>;

    /// As [`Queue::fill`].
    fn fill<T: Pod>(&mut self, buffer: &Buffer<T>, value: T) -> Result<()>;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for &crate::Queue {}
    impl Sealed for &mut crate::Batch {}
}

macro_rules! forward {
    ($reference:ty => $owner:ty) => {
        impl Commands for $reference {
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
forward!(&Queue => Queue);
forward!(&mut Batch => Batch);
