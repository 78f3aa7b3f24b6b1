//! What ROCr tells about a GPU and the memory that it can reach.

use anyroc_core::{DeviceInfo, Error, ErrorKind, Result};
use anyroc_support::amdgpu::ScratchSlots;

use crate::describe::{describe, target};
use crate::quirks::Quirks;
use crate::sys::{self, Api};

/// The facts about one GPU, which never change.
pub struct Agent {
    pub handle: sys::Agent,
    /// The CPU whose memory is nearest to the GPU.
    pub cpu: sys::Agent,
    pub profile: u32,
    pub info: DeviceInfo,
    pub quirks: Quirks,
    pub limits: Limits,
    pub scratch_slots: ScratchSlots,
    pub pools: Pools,
    /// The fewest and the most packets in a ring.
    pub ring_sizes: (u32, u32),
    /// Whether kernels can use atomics on host memory, which some PCIe paths do not carry.
    pub has_host_atomics: bool,
}

/// The properties of a GPU that are needed to set up a kernel.
pub struct Limits {
    /// Such as `gfx90a`.
    pub processor: String,
    pub cache_line: u32,
    /// The most waves that the whole GPU holds at once.
    pub waves: u32,
}

pub struct Pools {
    /// The GPU's own memory. It is coarse-grained, so the host sees writes to it only after a fence
    /// at system scope.
    pub device: sys::Pool,
    /// Coarse-grained host memory, on which the GPU does atomics itself. If the machine has none,
    /// as on the oldest APUs, this is `coherent_host`.
    pub host: sys::Pool,
    /// Fine-grained host memory, which the host and a running kernel can share. Atomics on it cross
    /// the link, and PCIe carries only add, swap and compare-and-swap, or none at all.
    pub coherent_host: sys::Pool,
    /// The kernarg pool, which is host memory that the GPU does not cache.
    pub arguments: sys::Pool,
}

/// The GPUs, in ROCr's order.
pub fn gpus(api: &Api) -> Result<Vec<Agent>> {
    let agents = api.agents()?;
    let of_type = |wanted| {
        let has_type =
            move |agent: &u64| api.agent_info(*agent, sys::AGENT_DEVICE_TYPE).ok() == Some(wanted);
        agents.iter().copied().filter(has_type)
    };
    let cpus: Vec<_> = of_type(sys::DEVICE_TYPE_CPU).collect();
    of_type(sys::DEVICE_TYPE_GPU)
        .map(|gpu| Agent::new(api, gpu, &cpus))
        .collect()
}

impl Agent {
    fn new(api: &Api, handle: sys::Agent, cpus: &[sys::Agent]) -> Result<Self> {
        let missing = |what| {
            Error::new(
                ErrorKind::NoDevice,
                format!("ROCr reports no {what} for a GPU"),
            )
        };
        // The other CPUs serve as a fallback, because the nearest NUMA node may have no memory, and
        // older releases cannot name it.
        let nearest = api
            .agent_info(handle, sys::AGENT_NEAREST_CPU)
            .ok()
            .filter(|cpu| cpus.contains(cpu));
        let (cpu, arguments) = (nearest.iter().chain(cpus))
            .find_map(|&cpu| {
                Some((
                    cpu,
                    global_pool(api, cpu, |flags| flags & sys::POOL_KERNARG != 0)?,
                ))
            })
            .ok_or_else(|| missing("host memory"))?;
        let coherent_host =
            global_pool(api, cpu, |flags| flags == sys::POOL_FINE_GRAINED).unwrap_or(arguments);
        let host = global_pool(api, cpu, |flags| flags == sys::POOL_COARSE_GRAINED)
            .unwrap_or(coherent_host);
        let own = global_pool(api, handle, |flags| flags == sys::POOL_COARSE_GRAINED);
        let pools = Pools {
            device: own.unwrap_or(host),
            host,
            coherent_host,
            arguments,
        };
        let group_pool = pools_of(api, handle, sys::SEGMENT_GROUP)
            .next()
            .ok_or_else(|| missing("group memory"))?;

        // The processor's own ISA comes before any generic one.
        let isa = *api
            .isas(handle)?
            .first()
            .ok_or_else(|| missing("instruction set"))?;
        let target = target(api, isa)?;
        let limits = Limits {
            processor: target.processor().to_owned(),
            cache_line: api.agent_info(handle, sys::AGENT_CACHE_LINE)?,
            waves: api.agent_info(handle, sys::AGENT_WAVES_PER_UNIT)?
                * api.agent_info(handle, sys::AGENT_COMPUTE_UNITS)?,
        };
        let quirks = Quirks::of(api);
        let mut info = describe(api, quirks, handle, &target, pools.device)?;
        info.max_group_memory = api.pool_info(group_pool, sys::POOL_SIZE)? as u32;
        // Old APUs have no pool of their own. Newer ones have one, which is taken from the host's memory.
        let properties = api.agent_info(handle, sys::AGENT_MEMORY_PROPERTIES);
        info.shares_host_memory = own.is_none()
            || properties.is_ok_and(|bits| bits[0] & sys::MEMORY_PROPERTY_IS_APU != 0);
        Ok(Self {
            handle,
            cpu,
            profile: api.agent_info(handle, sys::AGENT_PROFILE)?,
            scratch_slots: ScratchSlots::of(&info),
            info,
            quirks,
            limits,
            ring_sizes: (
                api.agent_info(handle, sys::AGENT_QUEUE_MIN_SIZE)?,
                api.agent_info(handle, sys::AGENT_QUEUE_MAX_SIZE)?,
            ),
            has_host_atomics: api
                .links(handle, coherent_host)?
                .iter()
                .all(|link| link.atomics_64 != 0),
            pools,
        })
    }
}

fn pools_of(api: &Api, agent: sys::Agent, segment: u32) -> impl Iterator<Item = sys::Pool> {
    let pools = api.pools(agent).unwrap_or_default().into_iter();
    pools.filter(move |&pool| {
        api.pool_info(pool, sys::POOL_SEGMENT).ok() == Some(segment)
            && api
                .pool_info(pool, sys::POOL_SIZE)
                .is_ok_and(|size| size > 0)
    })
}

fn global_pool(api: &Api, agent: sys::Agent, accept: fn(u32) -> bool) -> Option<sys::Pool> {
    pools_of(api, agent, sys::SEGMENT_GLOBAL)
        .find(|&pool| api.pool_info(pool, sys::POOL_FLAGS).is_ok_and(accept))
}
