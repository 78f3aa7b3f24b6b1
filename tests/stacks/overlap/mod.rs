//! What lets work overlap, tested through the backends' own traits. That allows graphs with missing
//! edges, and shows a direct path that the facade would hide by falling back to a slower one.

mod capture;
mod graphs;
mod lending;
mod peers;
mod rig;

use std::path::Path;

use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Sim, Stack, read_log};

use crate::fresh::fresh_case;
use crate::opencl::pocl_is_installed;

pub fn trials() -> Vec<Trial> {
    let groups = [
        capture::trials(),
        graphs::trials(),
        lending::trials(),
        peers::trials(),
    ];
    groups.into_iter().flatten().collect()
}

/// `body`, given the backend's name, as a case on `sim`.
fn on_sim(name: &str, backend: &'static str, sim: Sim, body: fn(&str)) -> Trial {
    let name = format!("overlap::{name}::{backend}-{sim}");
    sim.case(name, &[], 120, move || body(backend))
}

/// `body` as a case on `emu`, or on PoCL.
fn on_host(name: &str, backend: &'static str, body: fn(&str)) -> Trial {
    let need = match backend {
        "emu" => Stack::V5_2.need(),
        _ => pocl_is_installed(),
    };
    let name = format!("overlap::{name}::{backend}");
    fresh_case(&name, &[need], &[], move || body(backend), |_| ())
}

/// `sim` with a packet log of its own, which [`log`] reads.
fn logged(sim: Sim, name: &str) -> Sim {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("overlap-{name}-{sim}.log"));
    sim.options([Path::new("--log"), &file])
}

fn log() -> Vec<serde_json::Value> {
    read_log(std::env::var_os("ANYROC_SIM_LOG").unwrap())
}
