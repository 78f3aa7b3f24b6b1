//! The entry point, which spreads a dispatch over threads.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::thread;

use crate::code::Code;
use crate::launch::Launch;
use crate::memory::spaces::Global;
use crate::worker::{Job, Worker};
use crate::{AddressSpace, Controls, Dispatch, Fault, Processor};

/// A dispatch runs on the caller's thread alone for this many instructions, which take several
/// times as long as starting a thread.
const SOLO_INSTRUCTIONS: u64 = 8192;

/// One emulated GPU. It may run dispatches from several threads at once.
pub struct Emulator {
    processor: Processor,
    threads: NonZeroUsize,
    /// Counts the calls of [`Self::invalidate_code`].
    generation: AtomicU64,
    #[expect(
        clippy::vec_box,
        reason = "a worker is large, and leaves the list for every dispatch"
    )]
    idle_workers: Mutex<Vec<Box<Worker>>>,
}

impl Emulator {
    /// An emulator that runs large dispatches on all cores.
    pub fn new(processor: Processor) -> Self {
        let threads = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Self {
            processor,
            threads,
            generation: 0.into(),
            idle_workers: Mutex::default(),
        }
    }

    /// Runs at most this many groups of a dispatch at once, each on a thread of its own.
    #[must_use]
    pub fn with_threads(mut self, threads: NonZeroUsize) -> Self {
        self.threads = threads;
        self
    }

    /// The processor that it emulates.
    pub fn processor(&self) -> Processor {
        self.processor
    }

    /// Makes later dispatches decode their code anew. Call it when memory that held code is rewritten.
    pub fn invalidate_code(&self) {
        self.generation.fetch_add(1, Ordering::Release);
    }

    /// Runs a dispatch to its end.
    ///
    /// # Errors
    ///
    /// After a fault the other groups stop too, and memory keeps what was written until then.
    pub fn run(
        &self,
        memory: &dyn AddressSpace,
        dispatch: &Dispatch,
        controls: &Controls<'_>,
    ) -> Result<(), Fault> {
        let launch =
            Launch::new(self.processor, dispatch, &mut Global::new(memory)).map_err(|kind| {
                Fault {
                    kind,
                    location: None,
                }
            })?;
        let job = Job::new(&launch, memory, controls);
        if launch.group_count <= 1 {
            self.work(&job, &mut |_| {});
            return job.finish();
        }
        thread::scope(|scope| {
            let mut executed = 0;
            self.work(&job, &mut |instructions| {
                if executed < SOLO_INSTRUCTIONS && executed + instructions >= SOLO_INSTRUCTIONS {
                    for _ in 0..job.waiting_groups().min(self.threads.get() as u64 - 1) {
                        let helper = thread::Builder::new().name("anyroc-emulator".into());
                        // If the system refuses a thread, those that exist do its share.
                        drop(helper.spawn_scoped(scope, || self.work(&job, &mut |_| {})));
                    }
                }
                executed += instructions;
            });
        });
        job.finish()
    }

    fn work(&self, job: &Job<'_>, progress: &mut dyn FnMut(u64)) {
        let idle = self.idle_workers().pop();
        let mut worker = idle.unwrap_or_default();
        let generation = self.generation.load(Ordering::Acquire);
        if worker.generation != generation {
            (worker.code, worker.generation) = (Code::default(), generation);
        }
        worker.work(job, progress);
        self.idle_workers().push(worker);
    }

    #[expect(clippy::vec_box, reason = "the type of the field")]
    fn idle_workers(&self) -> MutexGuard<'_, Vec<Box<Worker>>> {
        self.idle_workers
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}
