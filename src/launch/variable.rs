//! An argument that many recorded steps share.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::arg_list::ArgList;
use super::args::{Argument, RawArgument};
use crate::identity::identify_by;

/// An argument that [`Batch::set`](crate::Batch::set) can change in all the steps that were given it.
///
/// It has a first value, which can be any argument, a buffer too. A launch on a queue gets that value,
/// and so does a batch until it sets another. Code that is written over [`Commands`](crate::Commands)
/// therefore need not know whether it is being recorded. Clones are the same variable.
///
/// ```
/// use anyroc::{Buffer, Commands, Grid, Kernel, Result, Variable};
///
/// fn add_twice(mut to: impl Commands, saxpy: &Kernel, a: &Variable, x: &Buffer<f32>, y: &Buffer<f32>) -> Result<()> {
///     // SAFETY: the kernel stays inside its two buffers of 64 elements.
///     (0..2).try_for_each(|_| unsafe { to.launch(saxpy, Grid::exact(64), (a, x, y, 64u32)) })
/// }
///
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// # let queue = device.queue()?;
/// # const PREBUILT: &[u8] = include_bytes!("../../examples/kernels/prebuilt/saxpy-v4.hipfb");
/// # let saxpy = device.load(PREBUILT)?.kernel("saxpy")?;
/// let (x, y) = (queue.upload(&[1.0f32; 64])?, queue.zeros::<f32>(64)?);
/// let (mut batch, a) = (device.batch(), Variable::new(0.0f32));
/// add_twice(&mut batch, &saxpy, &a, &x, &y)?;
/// for value in [1.0f32, 10.0] {
///     batch.set(&a, value)?;
///     // SAFETY: as above.
///     unsafe { queue.replay(&mut batch)? };
/// }
/// assert_eq!(queue.download(&y)?, [22.0; 64]);
/// # Ok::<(), anyroc::Error>(())
/// ```
#[derive(Clone)]
pub struct Variable {
    pub(crate) id: u64,
    first_value: Arc<ArgList>,
}

impl Variable {
    /// A new variable with this first value.
    pub fn new(value: impl Argument) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            first_value: Arc::new(ArgList::of(&(value.to_raw(),))),
        }
    }
}

impl Argument for Variable {
    #[inline]
    fn to_raw(&self) -> RawArgument<'_> {
        self.first_value.get(0).unwrap_or(RawArgument::Null)
    }

    #[inline]
    fn variable(&self) -> Option<u64> {
        Some(self.id)
    }
}

identify_by!(Variable, |variable| variable.id);

impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Variable({})", self.id)
    }
}
