//! The explanation when a file has nothing for a device.

use std::fmt;

use crate::{ForeignFormat, Mismatch, TargetId};

/// Why an object in a file cannot be used on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Miss {
    /// It was built for another target.
    Target(Mismatch),
    /// Its code object version is newer than the runtime loads.
    VersionTooNew,
    /// It is v1, which has no metadata to launch kernels by.
    VersionTooOld,
    /// It is generic, but states no generic version, or one from before the device joined the family.
    GenericVersion,
    /// It has not been linked.
    NotLinked,
    /// It is not machine code.
    Foreign(ForeignFormat),
}

/// Something that a file holds, and why it does not suit the device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub(crate) target: Option<TargetId>,
    pub(crate) version: Option<u32>,
    pub(crate) miss: Miss,
}

impl Offer {
    /// What it was built for; `None` for code that names no processor.
    pub fn target(&self) -> Option<&TargetId> {
        self.target.as_ref()
    }

    /// Its code object version; `None` if it is not a code object.
    pub fn version(&self) -> Option<u32> {
        self.version
    }

    /// Why it does not suit.
    pub fn miss(&self) -> Miss {
        self.miss
    }
}

/// The error when a file has no code that a device can run. Its `Display` gives the whole
/// explanation, with the fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoFit {
    pub(crate) device: TargetId,
    pub(crate) max_version: u32,
    pub(crate) offers: Vec<Offer>,
}

impl NoFit {
    /// The device.
    pub fn device(&self) -> &TargetId {
        &self.device
    }

    /// What the file holds, in file order, each target and version once.
    #[doc(hidden)]
    pub fn offers(&self) -> &[Offer] {
        &self.offers
    }

    fn reason(&self, offer: &Offer) -> String {
        let needs = |feature: &str, wanted: fn(&TargetId) -> Option<bool>| {
            let word = |target| match wanted(target) {
                Some(true) => "on",
                Some(false) => "off",
                None => "unsupported",
            };
            format!(
                "needs {feature} {}, and on the device it is {}",
                offer.target().map_or("", word),
                word(&self.device)
            )
        };
        match offer.miss {
            Miss::Target(Mismatch::Processor)
                if offer.target().is_some_and(TargetId::is_generic) =>
            {
                format!("this family does not include {}", self.device.processor())
            }
            Miss::Target(Mismatch::Processor) => "another processor".into(),
            Miss::Target(Mismatch::Xnack) => needs("xnack", TargetId::xnack),
            Miss::Target(Mismatch::Sramecc) => needs("sramecc", TargetId::sramecc),
            Miss::VersionTooNew => {
                format!("the runtime loads code objects up to v{}", self.max_version)
            }
            Miss::VersionTooOld => "v1 has no kernel metadata".into(),
            Miss::GenericVersion => {
                "its generic version is 0, and the device needs 1 or later".into()
            }
            Miss::NotLinked => "not linked; link it with ld.lld -shared".into(),
            Miss::Foreign(format) => format!("{format}, not machine code"),
        }
    }
}

impl fmt::Display for NoFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 64;
        writeln!(f, "no code object for {}; the file has:", self.device)?;
        if self.offers.is_empty() {
            writeln!(f, "  a bundle with no code objects")?;
        }
        for offer in self.offers.iter().take(SHOWN) {
            let target = offer
                .target()
                .map_or("any processor".into(), TargetId::to_string);
            let version = offer
                .version
                .map(|version| format!(" (v{version})"))
                .unwrap_or_default();
            writeln!(f, "  {target}{version}: {}", self.reason(offer))?;
        }
        if self.offers.len() > SHOWN {
            writeln!(f, "  and {} more", self.offers.len() - SHOWN)?;
        }
        // With no feature stated, the object runs whichever way the device is set.
        write!(
            f,
            "to fix this, compile with --offload-arch={}",
            self.device.processor()
        )?;
        if self
            .offers
            .iter()
            .any(|offer| offer.version > Some(self.max_version))
        {
            write!(f, " -mcode-object-version={}", self.max_version)?;
        }
        Ok(())
    }
}
