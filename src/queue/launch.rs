//! Launching a kernel.

use anyroc_core::{Launch, Queue as _, Result};
use tracing::level_filters::LevelFilter;

use super::handle::Queue;
use crate::check::announce;
use crate::launch::{
    Arguments, CheckedLaunch, Grid, Signature, StackBlock, UsesOf, Usual, UsualUses,
};
use crate::locks::lock;
use crate::memory::View;
use crate::order::{AnyQueue, Uses};
use crate::program::Kernel;

impl Queue {
    /// Checks `grid` and `args` against the kernel and starts it. It makes no heap allocation,
    /// except under the [checker](crate::Selector::check).
    ///
    /// ```
    /// # let device = anyroc::Selector::new().backend("emu").open()?;
    /// # let queue = device.queue()?;
    /// # const PREBUILT: &[u8] = include_bytes!("../../examples/kernels/prebuilt/saxpy-v4.hipfb");
    /// # let saxpy = device.load(PREBUILT)?.kernel("saxpy")?;
    /// use anyroc::{ErrorKind, Grid};
    ///
    /// // KERNEL void saxpy(float a, GLOBAL const float *x, GLOBAL float *y, uint32_t n)
    /// let (x, y) = (queue.upload(&[1.0f32; 100])?, queue.upload(&[2.0f32; 100])?);
    /// // SAFETY: the kernel stays inside its two buffers of 100 elements.
    /// unsafe { queue.launch(&saxpy, Grid::cover(100, 64), (3.0f32, &x, &y, 100u32))? };
    /// assert_eq!(queue.download(&y)?, [5.0; 100]);
    ///
    /// // SAFETY: as above.
    /// let refused = unsafe { queue.launch(&saxpy, Grid::cover(100, 64), (3.0f64, &x, &y, 100u32)) };
    /// assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidLaunch);
    /// # Ok::<(), anyroc::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidLaunch`](crate::ErrorKind::InvalidLaunch) if the grid or the arguments do not suit the
    /// kernel, or if the kernel or a buffer belongs to another device. Nothing has been launched then.
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the host is [using](crate::HostWrite) a buffer.
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the driver has no room for the kernel's scratch
    /// memory, and [`DeviceLost`](crate::ErrorKind::DeviceLost) if earlier work has faulted. A fault of
    /// this kernel is reported by a later call.
    ///
    /// # Safety
    /// With these arguments and this grid, the kernel
    /// - stays inside its buffers and its group memory;
    /// - reaches no other buffer, unless [`Reaching`](crate::Reaching) names it;
    /// - writes to no buffer that is given as [read-only](crate::Buffer::read_only);
    /// - reads no uninitialised memory, and writes no uninitialised values over initialised ones;
    /// - has no data race between its work-items, and none with other queues over device globals.
    ///
    /// On a CPU device a stray access lands in this process, and on a GPU it can end it.
    #[inline]
    pub unsafe fn launch(&self, kernel: &Kernel, grid: Grid, args: impl Arguments) -> Result<()> {
        let (device, mut block) = (self.device(), StackBlock::new());
        let signature = kernel.signature_on(device)?;
        let is_traced = LevelFilter::current() == LevelFilter::TRACE;
        if !is_traced
            && let Some(launch) = block.launch(signature, device, &grid, &args)
            // SAFETY: the caller's terms.
            && unsafe { self.try_start(signature, &launch, &UsesOf(signature, &args)) }?
        {
            return Ok(());
        }
        // SAFETY: as above.
        unsafe { self.launch_from_heap(signature, grid, args) }
    }

    /// Tries the quickest way to [`launch`](Self::launch) `count` arguments of a binding, and says
    /// whether it has launched them. If not, `launch` decides. `argument_at` gets indices below `count`,
    /// in order, until it gives `None`.
    ///
    /// # Errors
    /// Those of `launch` that are no refusals of the kernel, the grid or the arguments.
    ///
    /// # Safety
    /// As for `launch`.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn launch_usual<'a>(
        &self,
        kernel: &Kernel,
        grid: Grid,
        count: usize,
        argument_at: impl Fn(usize) -> Option<Usual<'a>>,
    ) -> Result<bool> {
        let (device, signature) = (self.device(), kernel.signature());
        let (mut block, mut uses) = (StackBlock::new(), UsualUses::new());
        if kernel.device() == device
            && count == signature.param_count()
            && LevelFilter::current() != LevelFilter::TRACE
            && let Some(launch) =
                block.usual_launch(signature, device, &grid, argument_at, &mut uses)
        {
            // SAFETY: the caller's terms.
            return unsafe { self.try_start(signature, &launch, &uses) };
        }
        Ok(false)
    }

    /// Returns `false` if it has made room after a lack of memory, so that another try may succeed.
    ///
    /// # Safety
    /// As for [`launch_checked`](Self::launch_checked).
    #[inline(always)]
    unsafe fn try_start(
        &self,
        signature: &Signature,
        launch: &Launch<'_>,
        uses: &impl Uses,
    ) -> Result<bool> {
        let started = match self.begin(uses) {
            // SAFETY: the caller's terms.
            Ok(mut submission) => unsafe { self.start(submission.queue()?, signature, launch) },
            Err(error) => Err(error),
        };
        match started {
            Ok(()) => Ok(true),
            Err(error) => self.device().context().make_room(error).map(|()| false),
        }
    }

    /// # Safety
    /// As for [`launch`](Self::launch), and the kernel belongs to this device.
    #[inline(never)]
    unsafe fn launch_from_heap(
        &self,
        signature: &Signature,
        grid: Grid,
        args: impl Arguments,
    ) -> Result<()> {
        self.timelines().check_process()?;
        let mut packed = lock(self.scratch());
        packed.fill(signature, self.device(), &grid, &args)?;
        // SAFETY: the caller's terms, and packing has checked the launch.
        unsafe { self.launch_packed(signature, &packed, &UsesOf(signature, &args)) }
    }

    /// # Safety
    /// `packed` is a launch of this kernel on this device, `uses` are its buffers, and the kernel
    /// is sound to run.
    #[inline]
    pub(crate) unsafe fn launch_packed(
        &self,
        signature: &Signature,
        packed: &CheckedLaunch,
        uses: &impl Uses<Range = View>,
    ) -> Result<()> {
        // SAFETY: the caller's terms.
        unsafe { self.launch_checked(signature, packed.launch(signature).as_ref(), uses) }
    }

    /// # Safety
    /// As for [`launch_packed`](Self::launch_packed). `None` stands for an empty grid.
    #[inline]
    pub(crate) unsafe fn launch_checked(
        &self,
        signature: &Signature,
        launch: Option<&Launch<'_>>,
        uses: &impl Uses<Range = View>,
    ) -> Result<()> {
        let _span = tracing::trace_span!("launch", kernel = signature.name.as_str()).entered();
        self.device().context().with_room(|| {
            let mut submission = self.begin(uses)?;
            let (Some(launch), queue) = (launch, submission.queue()?) else {
                return Ok(());
            };
            if self.device().is_checked() {
                announce(queue, self.device(), uses, Some((signature, launch)), None);
            }
            // SAFETY: the caller's terms.
            unsafe { self.start(queue, signature, launch) }
        })
    }

    /// # Safety
    /// `launch` is checked, its hazards are resolved, and its kernel is sound to run.
    #[inline(always)]
    unsafe fn start(
        &self,
        queue: &mut AnyQueue,
        signature: &Signature,
        launch: &Launch<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's terms, and what the launch names is released only after it.
        let launched = unsafe { queue.launch(launch) };
        self.timelines().watch(launched).map_err(|error| {
            error.context(format_args!("cannot launch kernel {:?}", signature.name))
        })
    }
}
