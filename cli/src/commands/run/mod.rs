mod argument;
mod bind;
mod check;
mod element;
mod interrupt;
mod load;
mod npy;
mod variable;

use std::collections::VecDeque;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::bail;
use anyroc::{ArgList, Config, Grid, Kernel, Queue, Selector, Trace};
use argument::Argument;
use bind::Bound;
use check::CheckArgs;
use interrupt::interruptible;
use variable::Variable;

use crate::output::{Output, diagnose, escape};
use crate::output_files::{self, Staged};
use crate::selection::SelectionArgs;
use crate::source::SourceArgs;
use crate::usage::UsageError;

const ARGUMENT_HELP: &str = "\
Each ARG is one of:
  f32:2.5                 a scalar: i8 to i64, u8 to u64, f16, f32 or f64
  in:x.npy                a buffer with the array's elements, in C order
  out:f32:1024:y.npy      a zeroed buffer, saved afterwards; 32x32 in place of 1024 gives a shape
  inout:y.npy,result.npy  read from the first file, saved to the second with the same shape
  local:4096              bytes of group memory, for an OpenCL local pointer
  bytes:0000803f          a struct or vector by value, in hex
  null                    a null pointer

Example:
  anyroc run saxpy.cl saxpy --global 1024 f32:2 in:x.npy inout:y.npy,result.npy u32:1024";

/// Run one kernel on arrays from .npy files
#[derive(clap::Args)]
#[command(after_help = ARGUMENT_HELP)]
pub struct Args {
    /// A source (.cl, .hip, .cpp, .cu, .s, .ll, .bc), or a binary
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    /// The kernel's plain or demangled name
    kernel: String,
    /// The kernel's arguments, in order
    #[arg(value_name = "ARG")]
    arguments: Vec<Argument>,
    /// Work-items in each dimension
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    global: Sizes,
    /// Work-items of a group, which must divide --global [default: a size that does]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    local: Option<Sizes>,
    /// Dynamic group memory of each group, for HIP's extern __shared__
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    lds: usize,
    /// Set a __constant__ or __device__ variable from an .npy file of its size, before the launch
    #[arg(long = "set", value_name = "NAME=FILE")]
    variables: Vec<Variable>,
    /// Launch this many times on the same buffers, and print the device's times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Compile, check and describe the launch, but run nothing and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Write the host's and the device's times to a file that Perfetto opens
    #[arg(long, value_name = "OUT.json", value_hint = clap::ValueHint::FilePath, conflicts_with = "dry_run")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    checking: CheckArgs,
    #[command(flatten)]
    source_flags: SourceArgs,
    #[command(flatten)]
    selection: SelectionArgs,
}

#[derive(Clone)]
struct Sizes(Vec<u64>);

fn sizes(text: &str) -> Result<Sizes, &'static str> {
    let sizes = text
        .split(',')
        .map(|size| size.trim().parse().ok())
        .collect::<Option<Vec<_>>>();
    sizes
        .filter(|sizes| sizes.len() <= 3)
        .map(Sizes)
        .ok_or("expected one to three whole numbers, such as 1024 or 640,480")
}

impl Args {
    fn selector(&self, config: Config) -> anyroc::Result<Selector> {
        Ok(self.checking.select(self.selection.selector()?, config))
    }

    fn grid(&self) -> Result<Grid, UsageError> {
        let global = &self.global.0;
        let Some(Sizes(local)) = &self.local else {
            return Ok(match global[..] {
                [x, y, z] => Grid::exact([x, y, z]),
                [x, y] => Grid::exact([x, y]),
                _ => Grid::exact(global[0]),
            });
        };
        let padded = |sizes: &[u64]| {
            std::array::from_fn::<_, 3, _>(|axis| sizes.get(axis).copied().unwrap_or(1))
        };
        let ([x, y, z], [a, b, c]) = (padded(global), padded(local));
        for (name, items, group) in [('x', x, a), ('y', y, b), ('z', z, c)] {
            if items.checked_rem(group) != Some(0) {
                return Err(UsageError(format!(
                    "--global counts work-items and must be a multiple of --local, but in {name} they are {items} and {group}"
                )));
            }
        }
        Ok(match global.len() {
            1 => Grid::cover(x, a),
            2 => Grid::cover([x, y], [a, b]),
            _ => Grid::cover([x, y, z], [a, b, c]),
        })
    }
}

pub fn run(args: Args, out: &mut Output) -> anyhow::Result<()> {
    let grid = args.grid()?.group_memory(args.lds);
    let inputs = args
        .arguments
        .iter()
        .filter_map(Argument::input)
        .chain([&args.file])
        .chain(args.variables.iter().map(|variable| &variable.from))
        .chain(&args.selection.config.config_file);
    let arrays = args.arguments.iter().filter_map(Argument::output);
    let outputs = arrays.chain(&args.trace);
    output_files::check(inputs, outputs.clone())?;
    let trace = args.trace.as_ref().map(|_| Trace::start()).transpose()?;
    args.checking.redirect_printf();
    let (program, kernel) = load::load(&args)?;
    args.checking.suits(kernel.device())?;
    output_files::check(program.included_files(), outputs)?;
    let queue = kernel.device().queue()?;
    let mut bound = Bound::new(&queue, &kernel, &args.arguments)?;
    for variable in &args.variables {
        bound.descriptions.push(variable.set(&program, &queue)?);
    }
    let title = format!(
        "{} on {}",
        escape(&args.kernel),
        escape(&kernel.device().to_string())
    );
    if args.dry_run {
        // Recording makes every check that launching does.
        kernel.device().batch().launch(&kernel, grid, &bound.list)?;
        writeln!(out, "{title}: checked, not run")?;
        return Ok(bound
            .descriptions
            .iter()
            .try_for_each(|line| writeln!(out, "  {}", escape(line)))?);
    }
    let track = trace.as_ref().map(|trace| (trace, args.kernel.as_str()));
    let work = || launch(&queue, &kernel, grid, &bound.list, args.repeat, track);
    let outcome = interruptible(kernel.device(), work)?;
    let mut times = args.checking.report(outcome, &kernel, &title, out)?;
    let stage = |(path, layout, buffer): &(&Path, _, _)| {
        let data: Vec<u8> = queue.download(buffer)?;
        Staged::write(path, |file| {
            npy::write(&mut *file, layout, &data)?;
            // Some file systems report a full disk only now.
            Ok(file.sync_data()?)
        })
    };
    let mut staged = bound
        .outputs
        .iter()
        .map(stage)
        .collect::<anyhow::Result<Vec<_>>>()?;
    if let Some((path, trace)) = args.trace.as_ref().zip(trace) {
        staged.push(Staged::write(path, |file| {
            let left_out = trace.finish(file)?;
            if left_out > 0 {
                diagnose(&format!(
                    "note: the trace is full, and leaves out its last {left_out} slices"
                ));
            }
            Ok(())
        })?);
    }
    staged.into_iter().try_for_each(Staged::commit)?;
    if kernel.device().is_checked() {
        return args.checking.report_none(&kernel, &title, out);
    }
    times.sort();
    match times[..] {
        [only] => writeln!(out, "{title}: {only:.1?}")?,
        [least, .., most] => writeln!(
            out,
            "{title}: {} launches, median {:.1?}, least {least:.1?}, most {most:.1?}",
            times.len(),
            times[times.len() / 2]
        )?,
        [] => bail!("nothing was launched"),
    }
    Ok(())
}

/// Gives the device's time for each launch.
fn launch(
    queue: &Queue,
    kernel: &Kernel,
    grid: Grid,
    list: &ArgList,
    repeat: u32,
    track: Option<(&Trace, &str)>,
) -> anyroc::Result<Vec<Duration>> {
    /// Enough to keep the device busy, while events stay few.
    const IN_FLIGHT: usize = 64;
    let (mut pending, mut times) = (VecDeque::new(), Vec::new());
    for left in (0..repeat).rev() {
        let start = queue.timestamp()?;
        // SAFETY: the user vouches for the kernel and its grid by asking to run them.
        unsafe { queue.launch(kernel, grid, list) }?;
        pending.push_back((start, queue.timestamp()?));
        // The first launch that has a finding is the last.
        let due = if left == 0 || queue.device().is_checked() {
            pending.len()
        } else {
            pending.len().saturating_sub(IN_FLIGHT)
        };
        for (start, end) in pending.drain(..due) {
            times.push(end.elapsed_since(&start)?);
            if let Some((trace, name)) = track {
                trace.add_device_time(name, &start, &end)?;
            }
        }
    }
    queue.finish().map(|()| times)
}
