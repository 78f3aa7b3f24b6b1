//! Splits a sum of squares over the ranks of an MPI job, each on its own GPU, and checks it.
//!
//!     cargo build --release --example mpi_sum
//!     mpirun -n 4 target/release/examples/mpi_sum
//!
//! Open MPI is loaded at run time, so building needs no MPI. A real application would use the `mpi`
//! crate; anyroc's part is only `device("local-rank")`, and a cache that the ranks share.

use std::error::Error;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use anyroc::{Grid, Selector, Source};

const TERMS_PER_RANK: u64 = 100_000;
const SQUARES: &str = "
KERNEL void squares(GLOBAL uint64_t *out, uint64_t first, uint64_t count) {
    uint64_t i = get_global_id(0);
    if (i < count) out[i] = (first + i) * (first + i);
}";

fn main() -> Result<(), Box<dyn Error>> {
    let mpi = Mpi::start()?;
    let (rank, ranks) = (mpi.ask("MPI_Comm_rank")?, mpi.ask("MPI_Comm_size")?);

    let device = Selector::new()
        .device("local-rank")
        .allow_emulator(true)
        .open()?;
    // In one write, or the ranks' lines would run into each other.
    let line = format!("rank {rank} runs on {device}\n");
    eprint!("{line}");
    let (program, queue) = (device.compile(Source::portable(SQUARES))?, device.queue()?);
    let squares = queue.zeros::<u64>(TERMS_PER_RANK as usize)?;
    let args = (&squares, rank * TERMS_PER_RANK, TERMS_PER_RANK);
    // SAFETY: the kernel stays inside its buffer.
    unsafe {
        queue.launch(
            &program.kernel("squares")?,
            Grid::cover(TERMS_PER_RANK, 64),
            args,
        )?
    };

    let sum = mpi.sum(queue.download(&squares)?.iter().sum())?;
    let compiles = mpi.sum(u64::from(!program.was_cached()))?;
    mpi.finish()?;
    let terms = u128::from(ranks * TERMS_PER_RANK);
    let expected = ((terms - 1) * terms * (2 * terms - 1) / 6) as u64;
    if sum != expected {
        return Err(format!("the sum is {sum}, but should be {expected}").into());
    }
    if rank == 0 {
        println!("the sum over {ranks} ranks is right: {sum}; compiled by {compiles} of them");
    }
    Ok(())
}

/// The few calls of Open MPI that this needs. A failed call ends the job, as is MPI's default.
struct Mpi(std::mem::ManuallyDrop<libloading::Library>);

type Handle = *mut c_void;

impl Mpi {
    fn start() -> Result<Self, Box<dyn Error>> {
        // SAFETY: this is Open MPI, whose `MPI_Init` takes two pointers that may be null.
        unsafe {
            let library = libloading::Library::new("libmpi.so.40")
                .map_err(|_| "Open MPI (libmpi.so.40) is not installed")?;
            library.get::<unsafe extern "C" fn(Handle, Handle) -> c_int>("MPI_Init")?(
                null_mut(),
                null_mut(),
            );
            Ok(Self(std::mem::ManuallyDrop::new(library)))
        }
    }

    /// In Open MPI a predefined handle is the address of a global.
    fn handle(&self, name: &str) -> Result<Handle, libloading::Error> {
        // SAFETY: only the address is taken.
        unsafe { self.0.get::<Handle>(name).map(|symbol| *symbol) }
    }

    fn ask(&self, function: &str) -> Result<u64, libloading::Error> {
        let mut answer = 0;
        // SAFETY: both functions that are asked take a communicator and write an `int`.
        unsafe {
            self.0
                .get::<unsafe extern "C" fn(Handle, *mut c_int) -> c_int>(function)?(
                self.handle("ompi_mpi_comm_world")?,
                &mut answer,
            )
        };
        Ok(answer as u64)
    }

    fn sum(&self, part: u64) -> Result<u64, libloading::Error> {
        type Allreduce =
            unsafe extern "C" fn(*const u64, *mut u64, c_int, Handle, Handle, Handle) -> c_int;
        let (kind, add, world) = (
            self.handle("ompi_mpi_uint64_t")?,
            self.handle("ompi_mpi_op_sum")?,
            self.handle("ompi_mpi_comm_world")?,
        );
        let mut total = 0;
        // SAFETY: it reads and writes one `u64`.
        unsafe {
            self.0.get::<Allreduce>("MPI_Allreduce")?(&part, &mut total, 1, kind, add, world)
        };
        Ok(total)
    }

    fn finish(self) -> Result<(), libloading::Error> {
        // SAFETY: it takes nothing, and is the last call.
        unsafe {
            self.0
                .get::<unsafe extern "C" fn() -> c_int>("MPI_Finalize")?()
        };
        Ok(())
    }
}
