//! The device under test, with what its cases share.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyroc::{Device, ErrorKind, Feature, Kernel, Language, Program, Queue, Selector, Source};
use anyroc_support::amdgpu::family_of;

use crate::kernels::{self, Stepper};
use crate::{Check, Need, Outcome, Stop, allocator};

/// An open device to run cases on. It loads the suite's kernels once.
#[derive(Debug)]
pub struct Subject {
    selector: Selector,
    device: Device,
    common: OnceLock<Check<Program>>,
    cpp: OnceLock<Check<Program>>,
    rounds: OnceLock<Check<u32>>,
}

impl Subject {
    /// Opens the device that `selector` picks. Some cases open it again.
    ///
    /// # Errors
    /// Those of [`Selector::open`].
    pub fn open(selector: Selector) -> anyroc::Result<Self> {
        let (common, cpp, rounds) = Default::default();
        Ok(Self {
            device: selector.open()?,
            selector,
            common,
            cpp,
            rounds,
        })
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    pub(crate) fn open_again(&self) -> Check<Device> {
        Ok(self.selector.open()?)
    }

    /// The same device again, with `config` in place of the user's file.
    pub(crate) fn open_with(&self, config: &str) -> Check<Device> {
        let (backend, target) = (self.device.backend(), self.device.info().target.as_deref());
        let processor = target
            .and_then(|target| target.split(':').next())
            .filter(|_| backend == "emu");
        let played = processor
            .map(|name| format!("emu.target = '{name}'\n"))
            .unwrap_or_default();
        let selector = Selector::new().backend(backend).device(self.device.index());
        let mut config = anyroc::Config::from_toml(&(played + config))?;
        if let Some(lanes @ (32 | 64)) = self.device.info().wave_size {
            config = config.wave_size(lanes)?;
        }
        Ok(selector.config(config).open()?)
    }

    pub(crate) fn queue(&self) -> Check<Queue> {
        Ok(self.device.queue()?)
    }

    pub(crate) fn provide(&self, need: Need) -> Check {
        let absence = match need {
            Need::Feature(feature) if self.device.info().has(feature) => return Ok(()),
            Need::Feature(Feature::Language(language)) => {
                format!("the device does not run {language}")
            }
            Need::Feature(Feature::CodeObjects) => {
                "the device does not load AMD code objects".into()
            }
            Need::Feature(feature) => format!("the device lacks {feature:?}"),
            Need::CountingAllocator if allocator::is_installed() => return Ok(()),
            Need::CountingAllocator => "the program does not count allocations".into(),
            Need::Compiler(language) => {
                self.provide(Need::Feature(Feature::Language(language)))?;
                return unless_no_compiler(self.device.compile(kernels::answer_source(language)))
                    .map(drop);
            }
        };
        Err(Stop::skip(absence))
    }

    /// A new copy of `common.cl` on `device`.
    pub(crate) fn load_common(device: &Device) -> Check<Program> {
        let bundles = [kernels::COMMON[0].1, kernels::COMMON_WAVE64];
        load(device, bundles, kernels::common_source())
    }

    pub(crate) fn common(&self) -> Check<Program> {
        self.common
            .get_or_init(|| Self::load_common(&self.device))
            .clone()
    }

    /// A new copy of `cpp.hip`.
    pub(crate) fn load_cpp(&self) -> Check<Program> {
        self.provide(Need::Feature(Feature::Language(Language::Hip)))?;
        // Only from version 5 on does the runtime have to find the size of the stack.
        let newest = self
            .device
            .info()
            .max_code_object_version()
            .is_some_and(|version| version >= 5);
        load(
            &self.device,
            [kernels::CPP[usize::from(newest)].1, kernels::CPP_WAVE64],
            kernels::cpp_source(),
        )
    }

    pub(crate) fn cpp(&self) -> Check<Program> {
        self.cpp.get_or_init(|| self.load_cpp()).clone()
    }

    pub(crate) fn kernel(&self, name: &str) -> Check<Kernel> {
        Ok(self.common()?.kernel(name)?)
    }

    /// A kernel that `common.cl` has only as OpenCL C, or only with an optional feature.
    pub(crate) fn optional_kernel(&self, name: &str) -> Check<Kernel> {
        match self.common()?.kernel(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Stop::skip(format!(
                "the device's language cannot express {name}"
            ))),
            kernel => Ok(kernel?),
        }
    }

    /// A bundle's program, unless the bundle has nothing for this device.
    pub(crate) fn load_prebuilt(&self, bundle: &[u8]) -> Check<Program> {
        unless_other_target(self.device.load(bundle))
    }

    pub(crate) fn stepper(&self) -> Check<Stepper> {
        self.stepper_of(&self.common()?)
    }

    pub(crate) fn stepper_of(&self, program: &Program) -> Check<Stepper> {
        let rounds = self.rounds.get_or_init(|| self.find_rounds()).clone()?;
        stepper(program, rounds)
    }

    /// The device again, with an ordered queue and one that waits for nothing unless told to.
    ///
    /// # Safety
    /// As for [`Device::unordered_queue`].
    pub(crate) unsafe fn mixed_queues(&self) -> Check<(Queue, Queue, Stepper)> {
        let device = self.open_again()?;
        let stepper = self.stepper_of(&Self::load_common(&device)?)?;
        // SAFETY: the caller's terms are the same.
        Ok((
            device.queue()?,
            unsafe { device.unordered_queue() }?,
            stepper,
        ))
    }

    /// Devices differ a thousandfold in speed, so the delay is measured.
    fn find_rounds(&self) -> Check<u32> {
        const DELAY: Duration = Duration::from_millis(20);
        let (queue, mut stepper) = (self.queue()?, stepper(&self.common()?, 1 << 10)?);
        let data = queue.zeros(Stepper::LEN)?;
        // The least of several counts, since a launch can be held up, above all the first.
        let mut slow_runs = 0;
        while slow_runs < 5 && stepper.rounds < 1 << 26 {
            let start = Instant::now();
            stepper.slow_step(&queue, &data, &data, 0)?;
            queue.finish()?;
            slow_runs += 1;
            if start.elapsed() < DELAY {
                (slow_runs, stepper.rounds) = (0, stepper.rounds * 2);
            }
        }
        Ok(stepper.rounds)
    }
}

fn stepper(program: &Program, rounds: u32) -> Check<Stepper> {
    Ok(Stepper {
        advance: program.kernel("advance")?,
        advance_late: program.kernel("advance_late")?,
        rounds,
    })
}

/// The wave sizes that a device runs, its processor's default first.
pub(crate) fn wave_sizes(device: &Device) -> Vec<u32> {
    let info = device.info();
    let target = info.max_code_object_version().and(info.target.as_deref());
    match target.and_then(family_of) {
        Some(family) => family.wave_sizes.to_vec(),
        None => info.wave_size.into_iter().collect(),
    }
}

/// The second bundle is for a device that has been set to RDNA's other wave size.
fn load(device: &Device, [usual, wave64]: [&[u8]; 2], source: Source) -> Check<Program> {
    let is_usual = device.info().wave_size == wave_sizes(device).first().copied();
    let bundle = if is_usual { usual } else { wave64 };
    match device.load(bundle) {
        Err(error) if error.kind() == ErrorKind::NoCodeForDevice => {
            unless_no_compiler(device.compile(source))
        }
        loaded => Ok(loaded?),
    }
}

#[track_caller]
pub(crate) fn unless_no_compiler(compiled: anyroc::Result<Program>) -> Check<Program> {
    match compiled {
        Err(error) if error.kind() == ErrorKind::NoCompiler => {
            Err(Stop(Outcome::NoCompiler(error.to_string())))
        }
        other => Ok(other?),
    }
}

#[track_caller]
pub(crate) fn unless_other_target(loaded: anyroc::Result<Program>) -> Check<Program> {
    match loaded {
        Err(error) if error.kind() == ErrorKind::NoCodeForDevice => {
            Err(Stop::skip("the device takes none of the prebuilt code"))
        }
        other => Ok(other?),
    }
}
