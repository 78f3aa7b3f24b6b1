//! The entry point, which spreads a dispatch over threads.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, Scope};

use anyroc_support::{lock, with_default_float_mode};

use crate::job::Job;
use crate::launch::Launch;
use crate::memory::spaces::Global;
use crate::worker::{Demand, Worker};
use crate::{AddressSpace, Controls, Dispatch, Fault, Observer, Processor};

/// The most groups that can wait for each other.
pub const RESIDENT_GROUPS: usize = 128;

/// How many workers are kept between dispatches, beyond one for each thread.
const SPARE_WORKERS: usize = 8;

/// One emulated GPU. It may run dispatches from several threads at once.
///
/// ```
/// use std::sync::atomic::{AtomicU32, Ordering};
///
/// use anyroc_emulator::{AddressSpace, Controls, Dispatch, Emulator, Processor, Region};
///
/// /// One block of memory at device address 0x1000.
/// struct Memory([AtomicU32; 32]);
///
/// // SAFETY: the block holds only atomics, and outlives every dispatch that borrows it.
/// unsafe impl AddressSpace for Memory {
///     fn region(&self, _address: u64) -> Option<Region> {
///         Some(Region::new(0x1000, 128, self.0.as_ptr().cast_mut().cast(), true))
///     }
/// }
///
/// let mut words = [0; 32];
/// words[4] = 64; // The descriptor: the code follows it,
/// words[13] = 2 << 1; // and starts with two scalar registers,
/// words[14] = 1 << 3; // which point to the arguments.
/// words[16..20].copy_from_slice(&[
///     0x7e02_0280, // v_mov_b32 v1, 0
///     0xdd08_8000, 0x0000_0001, // global_atomic_add v1, v0, s[0:1]
///     0xbf81_0000, // s_endpgm
/// ]);
/// let memory = Memory(words.map(AtomicU32::new));
///
/// let dispatch = Dispatch::new(0x1000, 0x1000 + 4 * 31, [100, 1, 1], [100, 1, 1]);
/// Emulator::new(Processor::GFX900).run(&memory, &dispatch, &Controls::default())?;
/// assert_eq!(memory.0[31].load(Ordering::Relaxed), (0..100).sum());
/// # Ok::<(), anyroc_emulator::Fault>(())
/// ```
pub struct Emulator {
    processor: Processor,
    threads: NonZeroUsize,
    resident_groups: usize,
    /// Counts the calls of [`Self::invalidate_code`].
    generation: AtomicU64,
    #[expect(
        clippy::vec_box,
        reason = "a worker is large, and leaves the list for every dispatch"
    )]
    idle_workers: Mutex<Vec<Box<Worker>>>,
}

impl fmt::Debug for Emulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Emulator")
            .field("processor", &self.processor)
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}

impl Emulator {
    /// An emulator that runs large dispatches on all cores.
    pub fn new(processor: Processor) -> Self {
        let threads = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Self {
            processor,
            threads,
            resident_groups: RESIDENT_GROUPS,
            generation: 0.into(),
            idle_workers: Mutex::default(),
        }
    }

    /// Spreads a dispatch over this many threads, the caller's among them.
    ///
    /// More start only while groups seem to wait for others that have not begun.
    #[must_use]
    pub fn with_threads(mut self, threads: NonZeroUsize) -> Self {
        self.threads = threads;
        self
    }

    /// Lets this many groups wait for each other, if that is more than [`RESIDENT_GROUPS`].
    #[must_use]
    pub fn with_resident_groups(mut self, groups: usize) -> Self {
        self.resident_groups = groups.max(RESIDENT_GROUPS);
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

    /// Runs a dispatch to its end. The floating-point mode of the calling thread has no effect on it.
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
        let launch = self.launch(memory, dispatch)?;
        let job = Job::new(&launch, memory, controls);
        thread::scope(|scope| self.work(&job, false, scope));
        job.finish()
    }

    /// Runs a dispatch on this thread alone, and shows `observer` each instruction and each access.
    ///
    /// The order is the same on every run. A group runs to its end, unless it seems to wait for another.
    ///
    /// # Errors
    ///
    /// As for [`Self::run`].
    pub fn observe(
        &self,
        memory: &dyn AddressSpace,
        dispatch: &Dispatch,
        controls: &Controls<'_>,
        observer: &dyn Observer,
    ) -> Result<(), Fault> {
        let launch = self.launch(memory, dispatch)?;
        let job = Job::new(&launch, memory, controls);
        self.with_worker(|worker| worker.take_turns(&job, self.resident_groups, observer));
        job.finish()
    }

    fn launch(&self, memory: &dyn AddressSpace, dispatch: &Dispatch) -> Result<Launch, Fault> {
        Launch::new(self.processor, dispatch, &mut Global::new(memory))
            .map_err(|kind| Fault::new(kind, None))
    }

    fn work<'scope>(
        &'scope self,
        job: &'scope Job<'_>,
        is_extra: bool,
        scope: &'scope Scope<'scope, '_>,
    ) {
        self.with_worker(|worker| {
            worker.work(job, is_extra, &|demand| self.recruit(demand, job, scope));
            job.dismiss_thread();
        });
    }

    fn with_worker(&self, work: impl FnOnce(&mut Worker)) {
        let idle = lock(&self.idle_workers).pop();
        let mut worker = idle.unwrap_or_default();
        let generation = self.generation.load(Ordering::Acquire);
        if worker.generation != generation {
            (worker.code, worker.generation) = (Default::default(), generation);
        }
        with_default_float_mode(|| work(&mut worker));
        let mut idle = lock(&self.idle_workers);
        if idle.len() < self.threads.get().saturating_add(SPARE_WORKERS) {
            idle.push(worker);
        }
    }

    fn recruit<'scope>(
        &'scope self,
        demand: Demand,
        job: &'scope Job<'_>,
        scope: &'scope Scope<'scope, '_>,
    ) {
        let (wanted, most) = match demand {
            Demand::LongDispatch => (job.waiting_groups(), self.threads.get()),
            Demand::WaitingGroup => (job.waiting_groups().min(1), self.resident_groups),
        };
        for _ in (0..wanted).take_while(|_| job.admit_thread(most)) {
            let is_extra = job.threads() > self.threads.get();
            let helper = thread::Builder::new().name("anyroc-emulator".into());
            // If the system refuses a thread, those that exist do its share.
            drop(helper.spawn_scoped(scope, move || self.work(job, is_extra, scope)));
        }
    }
}
