//! The queues of the built-in backends as one enum, so that a launch is a direct call.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use anyroc_core::{
    Announcement, Captured, Command, Error, Event, HostAccess, Launch, Memory, Pitched, Queue,
    RawHandle, Recording, Region, Result,
};

macro_rules! declare_enum {
    ($queue_trait:item) => {
        // `enum_dispatch` reads this copy; the impls that it writes bind to the real trait.
        #[allow(dead_code, clippy::missing_safety_doc)]
        mod shadow {
            use super::{
                Announcement, Any, Arc, Captured, Error, Event, HostAccess, Launch, MaybeUninit, Memory, NonNull, Pitched, RawHandle,
                Recording, Region, Result,
            };
            #[enum_dispatch::enum_dispatch]
            $queue_trait
        }

        #[enum_dispatch::enum_dispatch(Queue)]
        #[allow(clippy::large_enum_variant, reason = "a queue stays in its timeline")]
        pub(crate) enum AnyQueue {
            #[cfg(feature = "hip")]
            Hip(anyroc_hip::HipQueue),
            #[cfg(feature = "hsa")]
            Hsa(anyroc_hsa::HsaQueue),
            #[cfg(feature = "opencl")]
            OpenCl(anyroc_ocl::OclQueue),
            #[cfg(feature = "emu")]
            Emu(anyroc_emu::EmuQueue),
            Other(Box<dyn Queue>),
        }
    };
}
anyroc_core::with_queue_trait!(declare_enum);

impl AnyQueue {
    pub fn new(queue: Box<dyn Queue>) -> Self {
        let unboxers: &[Unboxer] = &[
            #[cfg(feature = "hip")]
            unbox::<anyroc_hip::HipQueue>,
            #[cfg(feature = "hsa")]
            unbox::<anyroc_hsa::HsaQueue>,
            #[cfg(feature = "opencl")]
            unbox::<anyroc_ocl::OclQueue>,
            #[cfg(feature = "emu")]
            unbox::<anyroc_emu::EmuQueue>,
            unbox::<Box<dyn Queue>>,
        ];
        unboxers
            .iter()
            .fold(Self::Other(queue), |queue, unbox| unbox(queue))
    }

    /// Starts one command.
    ///
    /// # Safety
    /// The command meets the safety requirements of the `Queue` method with the same name.
    pub unsafe fn run(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the caller's terms.
        unsafe {
            match *command {
                Command::Launch(ref launch) => self.launch(launch),
                Command::Copy { to, from, size } => self.copy(to, from, size),
                Command::Captured(work) => self.run_captured(work),
                Command::Fill { to, size, pattern } => self.fill(to, size, pattern),
                _ => Err(Error::unsupported("this command")),
            }
        }
    }
}

type Unboxer = fn(AnyQueue) -> AnyQueue;

/// Moves a boxed `T` into its own variant.
fn unbox<T: Any + Into<AnyQueue>>(queue: AnyQueue) -> AnyQueue {
    match queue {
        AnyQueue::Other(boxed) if (&*boxed as &dyn Any).is::<T>() => {
            let boxed: Box<dyn Any> = boxed;
            (*boxed.downcast::<T>().expect("the type was just checked")).into()
        }
        other => other,
    }
}
