//! `anyroc sim` where the simulated driver cannot be built.

use super::Args;

pub fn run(args: Args) -> anyhow::Result<()> {
    anyhow::bail!(
        "cannot run {:?}: `anyroc sim` is unsupported here, since it needs x86-64 Linux and a build that links glibc dynamically. The `emu` backend works everywhere",
        args.command[0]
    )
}
