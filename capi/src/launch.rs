//! Grids, and launching a kernel.

use std::mem::MaybeUninit;

use anyroc::dynamic::Sizing;
use anyroc::{Error, Grid, Kernel, Queue, Result};

use self::anyroc_grid_kind::*;
use crate::argument::{CheckedArgs, anyroc_arg, usual};
use crate::boundary::{
    Numbered, borrow, call, is_handle, numbered, of_this_release, peek, read_struct, refuse,
};
use crate::kernel::anyroc_kernel;
use crate::queue::anyroc_queue;
use crate::status::anyroc_status;

/// What the `count` of an anyroc_grid means.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum anyroc_grid_kind {
    /// So many groups of `group_size`, as in HIP.
    ANYROC_GRID_GROUPS,
    /// So many work-items, rounded up to whole groups of `group_size`. The kernel checks its index.
    ANYROC_GRID_COVER,
    /// Exactly so many work-items, in groups of a size that anyroc chooses. A count with no good
    /// divisor, such as a prime, gets small groups and runs slowly.
    ANYROC_GRID_EXACT,
}
numbered!(anyroc_grid_kind, ANYROC_GRID_EXACT);

/// How many work-items a launch has, and how they form groups. Make it with anyroc_grid_cover or
/// another of the functions at the end of this header. A grid with no work-items launches nothing.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_grid {
    /// The size of this struct.
    pub struct_size: usize,
    /// What `count` means.
    pub kind: MaybeUninit<anyroc_grid_kind>,
    /// The number of dimensions, from 1 to 3. Beyond it, both arrays hold 0 or 1.
    pub rank: u32,
    /// The groups or the work-items in each dimension.
    pub count: [u64; 3],
    /// The work-items of a group in each dimension. An exact grid has none.
    pub group_size: [u64; 3],
    /// The bytes of dynamic group memory for each group, which HIP calls `extern __shared__`.
    pub group_memory: usize,
}

impl anyroc_grid {
    #[inline(always)]
    unsafe fn to_grid(self) -> Result<Grid> {
        let sizing = match Numbered::check(self.kind, "kind")? {
            ANYROC_GRID_GROUPS => Sizing::Groups,
            ANYROC_GRID_COVER => Sizing::Cover,
            ANYROC_GRID_EXACT => Sizing::Exact,
        };
        let ([x, mut y, mut z], [width, mut height, mut depth]) = (self.count, self.group_size);
        match self.rank {
            1 if y | z | height | depth <= 1 => (y, z, height, depth) = (1, 1, 1, 1),
            2 if z | depth <= 1 => (z, depth) = (1, 1),
            3 => {}
            rank => return Err(refuse_rank(rank)),
        }
        let grid = Grid::of_rank(self.rank as u8, sizing, [x, y, z], [width, height, depth]);
        Ok(grid.group_memory(self.group_memory))
    }
}

#[cold]
fn refuse_rank(rank: u32) -> Error {
    refuse(format!(
        "expected the `rank` of the grid to be the number of dimensions that it uses, from 1 to 3, but it is {rank}"
    ))
}

pub(crate) unsafe fn grid_of(given: *const anyroc_grid) -> Result<Grid> {
    read_struct(given, "grid")?.to_grid()
}

/// Checks a grid and `arg_count` arguments against a kernel, and starts it. It returns
/// ANYROC_ERROR_INVALID_LAUNCH if their number, a size or a type does not suit. A fault of the kernel
/// is reported by a later call.
///
/// What the kernel does cannot be checked here. It must stay inside its buffers, reach no others
/// unless anyroc_arg_reached names them, write to none that is read-only, and have no data race.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_launch(
    queue: *mut anyroc_queue,
    kernel: *const anyroc_kernel,
    grid: *const anyroc_grid,
    args: *const anyroc_arg,
    arg_count: usize,
) -> anyroc_status {
    call(|| {
        let is_usable = |address: usize| address != 0 && address.is_multiple_of(size_of::<usize>());
        if is_handle(queue)
            && is_handle(kernel)
            && is_usable(grid.addr())
            && is_usable(args.addr())
            && let Some(grid) = of_this_release(grid)
        {
            let (queue, kernel) = (&peek(queue).0, &peek(kernel).inner);
            // The same twice, so that the compiler drops two axes from the checks of the first.
            let is_launched = match grid.rank {
                1 => launch_usual(
                    queue,
                    kernel,
                    anyroc_grid { rank: 1, ..*grid },
                    args,
                    arg_count,
                ),
                _ => launch_usual_of_any_rank(queue, kernel, grid, args, arg_count),
            };
            if is_launched? {
                return Ok(());
            }
        }
        launch_any(queue, kernel, grid, args, arg_count)
    })
}

#[inline(always)]
unsafe fn launch_usual(
    queue: &Queue,
    kernel: &Kernel,
    grid: anyroc_grid,
    args: *const anyroc_arg,
    arg_count: usize,
) -> Result<bool> {
    queue.launch_usual(
        kernel,
        grid.to_grid()?,
        arg_count,
        #[inline(always)]
        |index| usual(args.add(index)),
    )
}

#[inline(never)]
unsafe fn launch_usual_of_any_rank(
    queue: &Queue,
    kernel: &Kernel,
    grid: &anyroc_grid,
    args: *const anyroc_arg,
    arg_count: usize,
) -> Result<bool> {
    launch_usual(queue, kernel, *grid, args, arg_count)
}

/// For the other kinds of argument, for structs of another release, and for the words of a refusal.
#[cold]
#[inline(never)]
unsafe fn launch_any(
    queue: *mut anyroc_queue,
    kernel: *const anyroc_kernel,
    grid: *const anyroc_grid,
    args: *const anyroc_arg,
    arg_count: usize,
) -> Result<()> {
    let (queue, kernel) = (&borrow(queue, "queue")?.0, &borrow(kernel, "kernel")?.inner);
    let (grid, args) = (grid_of(grid)?, CheckedArgs::of(args, arg_count)?);
    queue.launch(kernel, grid, args.get())
}
