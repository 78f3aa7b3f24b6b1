//! Picks the best entry of each bundle for a device, and explains when there is none.

use std::collections::HashSet;
use std::fmt;

use super::{Bundle, Container, Entry, Payload};
use crate::{CodeObject, Error, ForeignFormat, Mismatch, Result, TargetId};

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
    target: Option<TargetId>,
    version: Option<u32>,
    miss: Miss,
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

/// A file has nothing for a device. It displays as the whole explanation, with the fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoFit {
    device: TargetId,
    max_version: u32,
    offers: Vec<Offer>,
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

/// What is being looked for.
#[derive(Clone, Copy)]
struct Wanted<'d> {
    device: &'d TargetId,
    max_version: u32,
}

/// Greater is better: the exact processor, then more features confirmed, then the newer version.
type Rank = ((bool, i8), u32);

impl Wanted<'_> {
    /// `None` for an entry that holds no device code.
    fn judge(self, entry: &Entry) -> Result<Option<Result<Rank, Offer>>> {
        let (target, version, header) = match entry.payload()? {
            Payload::Object {
                target,
                version,
                header,
            } => (target, version, header),
            Payload::Foreign(format) => {
                return Ok(Some(Err(Offer {
                    target: entry.target_hint(),
                    version: None,
                    miss: Miss::Foreign(format),
                })));
            }
            Payload::Other => return Ok(None),
        };
        let miss = match target.mismatch(self.device) {
            Some(mismatch) => Miss::Target(mismatch),
            None if version > self.max_version => Miss::VersionTooNew,
            None if version < 2 => Miss::VersionTooOld,
            // Every member so far has been in its family since version 1.
            None if target.is_generic() && header.generic_version() < 1 => Miss::GenericVersion,
            None if !header.is_linked() => Miss::NotLinked,
            None => return Ok(Some(Ok((target.fitness(self.device), version)))),
        };
        Ok(Some(Err(Offer {
            target: Some(target),
            version: Some(version),
            miss,
        })))
    }

    /// Reads the headers of the entries whose ID allows a fit. Only if none of those fits are the
    /// others read, since an ID can be wrong.
    fn best<'b, 'a>(
        self,
        bundle: &'b Bundle<'a>,
        mut missed: impl FnMut(Offer),
    ) -> Result<Option<&'b Entry<'a>>> {
        let promising = |entry: &&Entry| {
            entry
                .target_hint()
                .is_none_or(|hint| hint.runs_on(self.device))
        };
        let mut best: Option<(Rank, &Entry)> = None;
        for entry in bundle.entries().iter().filter(promising) {
            if let Some(Ok(rank)) = self.judge(entry)? {
                best = best
                    .filter(|(held, _)| *held >= rank)
                    .or(Some((rank, entry)));
            }
        }
        if best.is_none() {
            for entry in bundle.entries() {
                match self.judge(entry)? {
                    Some(Ok(rank)) => {
                        best = best
                            .filter(|(held, _)| *held >= rank)
                            .or(Some((rank, entry)))
                    }
                    Some(Err(offer)) => missed(offer),
                    None => {}
                }
            }
        }
        Ok(best.map(|(_, entry)| entry))
    }
}

impl<'a> Container<'a> {
    /// The best entry of each bundle that has one for `device`, in file order, still unread.
    ///
    /// `max_version` is the newest code object version that the runtime loads. The exact processor
    /// goes before a generic one, then more features stated, then the newer version. If no bundle
    /// has an entry that fits, the error is [`Error::NoFit`].
    pub fn find(&self, device: &TargetId, max_version: u32) -> Result<Vec<Entry<'a>>> {
        let wanted = Wanted {
            device,
            max_version,
        };
        let (mut found, mut offers, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for bundle in self.bundles() {
            let bundle = bundle?;
            let missed = |offer: Offer| {
                if seen.insert((offer.target.clone(), offer.version)) {
                    offers.push(offer);
                }
            };
            if let Some(entry) = wanted.best(&bundle, missed)? {
                found.push(entry.detached()?);
            }
        }
        if !found.is_empty() {
            return Ok(found);
        }
        Err(match offers.first().map(Offer::miss) {
            Some(Miss::Foreign(format)) if offers.iter().all(|offer| offer.version.is_none()) => {
                Error::Unsupported(format)
            }
            _ => Error::NoFit(Box::new(NoFit {
                device: device.clone(),
                max_version,
                offers,
            })),
        })
    }

    /// Reads and parses the entries that [`find`](Self::find) gives: at least one.
    pub fn select(&self, device: &TargetId, max_version: u32) -> Result<Vec<CodeObject>> {
        self.find(device, max_version)?
            .iter()
            .map(Entry::load)
            .collect()
    }
}
