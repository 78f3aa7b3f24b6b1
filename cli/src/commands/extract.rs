use std::collections::HashMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use anyroc_code_object::TargetId;

use crate::binary::BinaryArgs;
use crate::output::{Output, escape};

/// Write each code object in a binary to a file of its own
///
/// Files are named BUNDLE-TARGET.co, such as 000-gfx90a_xnack-.co, and their paths are printed.
/// A file that is already there with other contents is never replaced.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    binary: BinaryArgs,
    /// The folder to write to; it is created if need be
    #[arg(short, long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    output: PathBuf,
}

pub fn run(args: Args, out: &mut Output) -> anyhow::Result<()> {
    let mut uses = HashMap::new();
    args.binary.for_each_object(|found| {
        let object = found.entry.load()?;
        let stem = file_stem(found.bundle, &found.target);
        // A bundle can hold one target twice, in different versions.
        let name = match uses
            .entry(stem.clone())
            .and_modify(|uses| *uses += 1)
            .or_insert(1)
        {
            1 => format!("{stem}.co"),
            repeat => format!("{stem}.{repeat}.co"),
        };
        let path = args.output.join(name);
        fs::create_dir_all(&args.output)
            .with_context(|| format!("cannot create {}", args.output.display()))?;
        write_new(&path, object.bytes())
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(writeln!(out, "{}", escape(&path.to_string_lossy()))?)
    })?;
    Ok(())
}

/// A target ID holds only letters, digits, `-`, `+` and `:`, so no text from the file steers the path.
fn file_stem(bundle: usize, target: &TargetId) -> String {
    format!("{bundle:03}-{}", target.to_string().replace(':', "_"))
}

/// Never replaces a file or writes through a link, and leaves no half-written file behind.
fn write_new(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    match fs::File::create_new(path) {
        Ok(mut file) => Ok(file
            .write_all(bytes)
            .inspect_err(|_| drop(fs::remove_file(path)))?),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let existing = fs::symlink_metadata(path)?;
            if !existing.is_file()
                || existing.len() != bytes.len() as u64
                || fs::read(path)? != bytes
            {
                bail!("it exists and is different; remove it, or choose another folder");
            }
            Ok(())
        }
        Err(error) => Err(error.into()),
    }
}
