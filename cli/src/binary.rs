//! The `FILE [--target ID]` of the commands that read binaries.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use anyroc_code_object::{
    Bundle, BundleFormat, Container, Entry, Error, ForeignFormat, Payload, TargetId,
};
use memmap2::Mmap;

use crate::usage::UsageError;

/// The most that is read from a pipe, which cannot be mapped and may never end.
const PIPE_LIMIT: u64 = 1 << 30;

#[derive(clap::Args)]
pub struct BinaryArgs {
    /// A code object, an offload bundle, or a library or program with device code in it
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub file: PathBuf,
    /// Keep only the objects that run on this target, such as gfx1100 or gfx90a:xnack-
    #[arg(long, value_name = "ID")]
    pub target: Option<TargetId>,
}

/// A code object in a file, not yet read.
pub struct Found {
    /// Which of the file's bundles it is in, from 0.
    pub bundle: usize,
    pub format: BundleFormat,
    pub entry: Entry<'static>,
    pub target: TargetId,
}

/// What a walk over a file saw besides the objects.
pub struct Walked {
    pub bundles: usize,
    /// The ID and format of each entry that is not machine code.
    pub foreign: Vec<(String, ForeignFormat)>,
}

impl BinaryArgs {
    /// Calls `visit` with each object that `--target` keeps, in file order. It is an error if
    /// there is none.
    pub fn for_each_object(
        &self,
        visit: impl FnMut(Found) -> anyhow::Result<()>,
    ) -> anyhow::Result<Walked> {
        let walk = || self.walk(&open(&self.file)?, visit);
        walk().with_context(|| self.file.display().to_string())
    }

    fn walk(
        &self,
        container: &Container<'static>,
        mut visit: impl FnMut(Found) -> anyhow::Result<()>,
    ) -> anyhow::Result<Walked> {
        let wanted = |target: &TargetId| {
            self.target
                .as_ref()
                .is_none_or(|device| target.runs_on(device))
        };
        let mut walked = Walked {
            bundles: container.bundles().len(),
            foreign: Vec::new(),
        };
        let mut found_any = false;
        for (index, bundle) in container.bundles().enumerate() {
            let bundle = bundle?;
            for (entry, payload) in candidates(&bundle, wanted)? {
                match payload {
                    Payload::Object { target, .. } if wanted(&target) => {
                        found_any = true;
                        visit(Found {
                            bundle: index,
                            format: bundle.format(),
                            entry: entry.clone(),
                            target,
                        })?;
                    }
                    Payload::Foreign(format) => walked.foreign.push((entry.id().into(), format)),
                    _ => {}
                }
            }
        }
        if found_any {
            return Ok(walked);
        }
        if let Some(device) = &self.target {
            // Checked only now, since a file may hold a processor that is newer than this program.
            device
                .check_known()
                .map_err(|error| UsageError(error.to_string()))?;
            container.find(device, u32::MAX)?;
        }
        Err(walked
            .foreign
            .first()
            .map_or(Error::NoDeviceCode, |&(_, format)| {
                Error::Unsupported(format)
            })
            .into())
    }
}

/// The entries whose ID allows a wanted target, so that the others' pages are left alone. An ID
/// can be wrong, so if none of those is wanted after all, every entry.
fn candidates<'b>(
    bundle: &'b Bundle<'static>,
    wanted: impl Fn(&TargetId) -> bool,
) -> Result<Vec<(&'b Entry<'static>, Payload)>, Error> {
    let look = |entry: &'b Entry<'static>| entry.payload().map(|payload| (entry, payload));
    let promising = bundle
        .entries()
        .iter()
        .filter(|entry| entry.target_hint().is_none_or(|hint| wanted(&hint)));
    let promising: Vec<_> = promising.map(look).collect::<Result<_, _>>()?;
    if promising
        .iter()
        .any(|(_, payload)| matches!(payload, Payload::Object { target, .. } if wanted(target)))
    {
        return Ok(promising);
    }
    bundle.entries().iter().map(look).collect()
}

/// Maps the file, so that only the pages that are looked at are read.
pub fn open(path: &Path) -> anyhow::Result<Container<'static>> {
    let file = File::open(path)?;
    if file.metadata()?.is_file() {
        // SAFETY: the mapping is only read. If another process shortens the file meanwhile, this
        // one ends with SIGBUS, as linkers and debuggers do.
        return Ok(Container::from_owner(unsafe { Mmap::map(&file) }?)?);
    }
    let mut bytes = Vec::new();
    if file.take(PIPE_LIMIT + 1).read_to_end(&mut bytes)? as u64 > PIPE_LIMIT {
        bail!("more than 1 GiB came through the pipe; save it to a file first");
    }
    Ok(Container::from_owner(bytes)?)
}
