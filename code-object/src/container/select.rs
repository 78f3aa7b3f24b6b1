//! Picks the best entry of each bundle for a device.

use std::collections::HashSet;

use super::{Bundle, Container, Entry, Payload};
use crate::{CodeObject, Error, Miss, NoFit, Offer, Result, TargetId};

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
            // Every processor so far has belonged to its generic target since generic version 1.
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
    ///
    /// # Errors
    /// [`Error::NoFit`] if nothing suits the device. [`Error::Io`](crate::Error::Io) if the file cannot
    /// be read. [`Error::Malformed`](crate::Error::Malformed) if the bytes are damaged, and
    /// [`Error::Limit`](crate::Error::Limit) if they ask for more than the reader allows.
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
    ///
    /// # Errors
    /// Those of [`find`](Self::find) and of [`Entry::load`].
    pub fn select(&self, device: &TargetId, max_version: u32) -> Result<Vec<CodeObject>> {
        self.find(device, max_version)?
            .iter()
            .map(Entry::load)
            .collect()
    }
}
