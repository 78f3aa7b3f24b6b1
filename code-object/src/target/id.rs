//! A target ID, and the devices that it suits.

use std::fmt;

use crate::{Family, Processor, Version};

/// A processor and the state of its features, such as `gfx90a:sramecc+:xnack-`.
///
/// Parsing accepts every spelling that toolchains have used: the one above, the same with a triple
/// or a bundle entry's kind in front, `gfx906+xnack+sram-ecc`, and `AMD:AMDGPU:8:0:3`. A processor
/// newer than this crate is accepted too. Call [`check_known`](Self::check_known) to catch typing
/// mistakes.
///
/// ```
/// use anyroc_code_object::TargetId;
///
/// let device: TargetId = "amdgcn-amd-amdhsa--gfx906:sramecc+:xnack-".parse()?;
/// assert_eq!((device.processor(), device.xnack()), ("gfx906", Some(false)));
/// assert!("gfx9-generic".parse::<TargetId>()?.runs_on(&device));
/// assert!(!"gfx906:xnack+".parse::<TargetId>()?.runs_on(&device));
/// # Ok::<(), anyroc_code_object::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TargetId {
    pub(super) processor: String,
    pub(super) sramecc: Option<bool>,
    pub(super) xnack: Option<bool>,
}

/// Why an object does not run on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mismatch {
    /// It is for another processor, or for a generic target that leaves the device out.
    Processor,
    /// It needs xnack the other way round.
    Xnack,
    /// It needs sramecc the other way round.
    Sramecc,
}

impl TargetId {
    pub(crate) fn new(
        processor: impl Into<String>,
        sramecc: Option<bool>,
        xnack: Option<bool>,
    ) -> Self {
        Self {
            processor: processor.into(),
            sramecc,
            xnack,
        }
    }

    /// Builds an ID from a format that has one bit for each feature. A clear bit means off if the
    /// processor has that feature, and nothing otherwise.
    pub(crate) fn from_bits(processor: &str, sramecc: bool, xnack: bool) -> Self {
        let known = Processor::by_name(processor);
        let state = |on: bool, has: fn(&Processor) -> bool| known.map_or(on, has).then_some(on);
        Self::new(
            processor,
            state(sramecc, |known| known.has_sramecc),
            state(xnack, |known| known.has_xnack),
        )
    }

    /// The processor alone: `gfx90a`, `gfx11-generic`.
    pub fn processor(&self) -> &str {
        &self.processor
    }

    /// Whether xnack is on; `None` if the ID does not say.
    pub fn xnack(&self) -> Option<bool> {
        self.xnack
    }

    /// Whether sramecc is on; `None` if the ID does not say.
    pub fn sramecc(&self) -> Option<bool> {
        self.sramecc
    }

    /// Whether this names a family, such as `gfx9-generic`.
    pub fn is_generic(&self) -> bool {
        self.processor.ends_with("-generic")
    }

    /// The generic target whose code this processor runs.
    pub fn generic(&self) -> Option<&'static str> {
        self.known()?.generic
    }

    /// Whether the processor is one of [`known_processors`](Self::known_processors).
    pub fn is_known(&self) -> bool {
        self.known().is_some()
    }

    /// Every processor and generic target that this crate knows.
    pub fn known_processors() -> impl Iterator<Item = &'static str> {
        Processor::ALL.iter().map(|processor| processor.name)
    }

    /// Whether code built for this target runs on `device`.
    ///
    /// If the device has a feature but its ID does not give the state, either state is accepted:
    /// `gfx90a:xnack+` and `gfx90a:xnack-` both run on plain `gfx90a`.
    pub fn runs_on(&self, device: &TargetId) -> bool {
        self.mismatch(device).is_none()
    }

    /// Why code built for this target does not run on `device`, if it does not.
    #[doc(hidden)]
    pub fn mismatch(&self, device: &TargetId) -> Option<Mismatch> {
        let clashes =
            |wanted: Option<bool>, actual: Option<bool>, has: fn(&Processor) -> bool| match (
                wanted, actual,
            ) {
                (Some(wanted), Some(actual)) => wanted != actual,
                (Some(true), None) => device.known().is_some_and(|known| !has(known)),
                _ => false,
            };
        if self.processor != device.processor && device.generic() != Some(self.processor()) {
            Some(Mismatch::Processor)
        } else if clashes(self.xnack, device.xnack, |known| known.has_xnack) {
            Some(Mismatch::Xnack)
        } else if clashes(self.sramecc, device.sramecc, |known| known.has_sramecc) {
            Some(Mismatch::Sramecc)
        } else {
            None
        }
    }

    /// Orders the targets that run on `device`: the greatest is the best.
    pub(crate) fn fitness(&self, device: &TargetId) -> (bool, i8) {
        // A feature that the object states raises its score if the device's ID confirms it, and
        // lowers the score if the ID is silent.
        let score = |wanted: Option<bool>, actual: Option<bool>| match (wanted, actual) {
            (None, _) => 0,
            (Some(_), Some(_)) => 1,
            (Some(false), None) => -1,
            (Some(true), None) => -2,
        };
        (
            self.processor == device.processor,
            score(self.xnack, device.xnack) + score(self.sramecc, device.sramecc),
        )
    }

    /// The processor's row of the table, if it has one.
    #[doc(hidden)]
    pub fn known(&self) -> Option<&'static Processor> {
        Processor::by_name(&self.processor)
    }

    /// The ISA version, which even a processor newer than this crate has in its name.
    #[doc(hidden)]
    pub fn version(&self) -> Option<Version> {
        self.known()
            .map(|known| known.version)
            .or_else(|| Version::from_name(&self.processor))
    }

    /// The processor's family. One that is newer than this crate is taken to be like the nearest
    /// older processor of the table.
    #[doc(hidden)]
    pub fn family(&self) -> Option<&'static Family> {
        let nearest = || {
            let version = self.version()?;
            Processor::ALL
                .iter()
                .filter(|known| known.version <= version)
                .max_by_key(|known| known.version)
        };
        Some(self.known().or_else(nearest)?.family)
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.processor.clone();
        for (name, state) in [(":sramecc", self.sramecc), (":xnack", self.xnack)] {
            if let Some(on) = state {
                text.extend([name, if on { "+" } else { "-" }]);
            }
        }
        f.pad(&text)
    }
}

impl fmt::Debug for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TargetId({self})")
    }
}
