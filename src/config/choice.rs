//! Which of a backend's devices is wanted.

use std::fmt;

use anyroc_core::{DeviceInfo, DeviceKind, Error, ErrorKind, Result};

use super::environment::variable;

/// Where launchers put a process's rank on its node: torchrun, Open MPI, MPICH and its relatives,
/// Slurm. The innermost launcher comes first, since the others can start it.
const RANK_VARIABLES: [&str; 6] = [
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
];

/// Which device to open. It converts from an index, and from text as the configuration has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// The device at this place in the chosen backend's list.
    Index(usize),
    /// The first of this kind: `"gpu"` or `"cpu"`.
    Kind(DeviceKind),
    /// The first with this in its name or its target, in any letter case.
    Name(String),
    /// `"local-rank"`: the process's rank on its node, modulo the number of devices.
    LocalRank,
}

impl DeviceChoice {
    pub(crate) fn admits(&self, device: &DeviceInfo) -> bool {
        match self {
            Self::Index(_) | Self::LocalRank => true,
            Self::Kind(kind) => device.kind == *kind,
            Self::Name(part) => {
                let mut texts = std::iter::once(&device.name).chain(&device.target);
                texts.any(|text| text.to_lowercase().contains(&part.to_lowercase()))
            }
        }
    }
}

/// The rank that a launcher gave this process on its node; 0 without one.
pub(crate) fn local_rank() -> Result<usize> {
    let Some((name, text)) = RANK_VARIABLES
        .into_iter()
        .find_map(|name| Some((name, variable(name)?)))
    else {
        return Ok(0);
    };
    text.trim().parse().map_err(|_| {
        Error::new(
            ErrorKind::Config,
            format!("{name} should be a number, but is {text:?}"),
        )
    })
}

impl From<usize> for DeviceChoice {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl From<DeviceKind> for DeviceChoice {
    fn from(kind: DeviceKind) -> Self {
        Self::Kind(kind)
    }
}

impl From<&str> for DeviceChoice {
    fn from(text: &str) -> Self {
        let text = text.trim();
        match text.to_lowercase().as_str() {
            "gpu" => Self::Kind(DeviceKind::Gpu),
            "cpu" => Self::Kind(DeviceKind::Cpu),
            "local-rank" | "local_rank" => Self::LocalRank,
            _ => text
                .parse()
                .map_or_else(|_| Self::Name(text.to_owned()), Self::Index),
        }
    }
}

impl From<String> for DeviceChoice {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "{index}"),
            Self::Kind(DeviceKind::Cpu) => f.write_str("cpu"),
            Self::Kind(_) => f.write_str("gpu"),
            Self::Name(part) => f.write_str(part),
            Self::LocalRank => f.write_str("local-rank"),
        }
    }
}
