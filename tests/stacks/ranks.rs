//! `device = "local-rank"`, under each launcher's variables and under a real `mpirun`.

use std::env;

use anyroc::{ErrorKind, Selector};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, case, output_within};

pub fn trials() -> Vec<Trial> {
    let two_gpus = Sim::new(Stack::V5_2).options(["--gpus", "2"]);
    vec![
        two_gpus.case(
            "ranks::each_launcher_picks_a_gpu",
            &[],
            60,
            each_launcher_picks_a_gpu,
        ),
        case(
            "ranks::four_ranks_compile_once",
            &[Stack::V5_2.need(), Need::tool("mpirun")],
            move || four_ranks_compile_once(&two_gpus),
        ),
    ]
}

fn each_launcher_picks_a_gpu() {
    let open = || {
        Selector::new()
            .backend("hsa")
            .device("local-rank")
            .open()
            .map(|device| device.index())
    };
    assert_eq!(open().unwrap(), 0);
    // From the outermost launcher in, each overriding those before.
    let launchers = [
        ("SLURM_LOCALID", "1"),
        ("MPI_LOCALRANKID", "2"),
        ("OMPI_COMM_WORLD_LOCAL_RANK", "3"),
        ("LOCAL_RANK", "0"),
        ("LOCAL_RANK", "x"),
    ];
    let picked = launchers.map(|(name, rank)| {
        // SAFETY: this case has the process to itself, and ROCr's threads are asleep.
        unsafe { env::set_var(name, rank) };
        open().map_err(|error| error.kind())
    });
    assert_eq!(picked, [Ok(1), Ok(0), Ok(1), Ok(0), Err(ErrorKind::Config)]);
}

fn four_ranks_compile_once(sim: &Sim) {
    let example = env::current_exe()
        .unwrap()
        .parent()
        .unwrap()
        .with_file_name("examples")
        .join("mpi_sum");
    assert!(example.exists(), "run `cargo build --examples` first");
    let cache = tempfile::tempdir().unwrap();
    let ranks = sim.command(example);
    let mut mpirun = std::process::Command::new("mpirun");
    mpirun.args("--allow-run-as-root --oversubscribe --bind-to none -n 4 --mca btl self,vader --mca oob_tcp_if_include lo --mca plm isolated".split(' '));
    mpirun.arg(ranks.get_program()).args(ranks.get_args());
    mpirun.envs(
        ranks
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let output = output_within(
        240,
        mpirun
            .env("ANYROC_CACHE_DIR", cache.path())
            .env("ANYROC_BACKEND", "hsa"),
    );
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{stdout}\n{stderr}");
    assert_eq!(
        stdout,
        "the sum over 4 ranks is right: 21333253333400000; compiled by 1 of them\n"
    );
    for rank in 0..4 {
        let placed = format!(
            "rank {rank} runs on anyroc simulated GPU (hsa {})",
            rank % 2
        );
        assert!(stderr.contains(&placed), "{stderr}");
    }
}
