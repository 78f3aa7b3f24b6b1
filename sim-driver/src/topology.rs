//! The tree that the kernel driver shows in sysfs: node 0 is the host, and each GPU is a node after it.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, io, process, thread};

use crate::settings::Settings;

pub const FIRST_RENDER_MINOR: usize = 128;
/// The file in the tree that stands for the state of the kernel's module.
pub const MODULE_STATE: &str = "initstate";
const FIRST_GPU_ID: u32 = 4242;

const CAPABILITY_64_BIT_DOORBELLS: u64 = 2 << 12;
const CAPABILITY_SRAM_ECC: u64 = 1 << 26;
const HEAP_HOST: u64 = 0;
const HEAP_DEVICE_PUBLIC: u64 = 1;
const HEAP_DEVICE_PRIVATE: u64 = 2;
const LINK_PCIE: u64 = 2;
const LINK_NO_ATOMICS: u64 = 0b1100;

/// The name that a GPU has in ioctls.
pub fn gpu_id(gpu: usize) -> u32 {
    FIRST_GPU_ID + gpu as u32
}

pub fn gpu_index(id: u32, gpus: usize) -> Option<usize> {
    (0..gpus).find(|&gpu| gpu_id(gpu) == id)
}

/// The tree's folder, which the first process of a run writes for all of them.
pub fn create(settings: &Settings) -> io::Result<PathBuf> {
    let name = format!(
        "topology-{}-{}",
        settings.card.processor.name(),
        settings.gpus
    );
    let root = settings.folder.join(name);
    if !root.exists() {
        let draft = root.with_extension(process::id().to_string());
        write_host(&draft, settings)?;
        for gpu in 0..settings.gpus {
            write_gpu(&draft.join(format!("nodes/{}", gpu + 1)), settings, gpu)?;
        }
        fs::rename(&draft, &root)
            .or_else(|error| if root.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(root)
}

fn write_host(root: &Path, settings: &Settings) -> io::Result<()> {
    let node = root.join("nodes/0");
    // ROCm infers a large BAR from a link that leads from the host to the GPU.
    let links = if settings.card.large_bar {
        settings.gpus as u64
    } else {
        0
    };
    write_properties(
        &node,
        &[
            (
                "cpu_cores_count",
                thread::available_parallelism()?.get() as u64,
            ),
            ("simd_count", 0),
            ("mem_banks_count", 1),
            ("caches_count", 0),
            ("io_links_count", links),
            ("cpu_core_id_base", 0),
            ("max_engine_clk_ccompute", 3000),
        ],
    )?;
    write_memory_bank(&node, HEAP_HOST, 16 << 30)?;
    for link in 0..links {
        write_link(
            &node.join(format!("io_links/{link}")),
            0,
            link + 1,
            settings,
        )?;
    }
    fs::write(node.join("gpu_id"), "0\n")?;
    fs::write(root.join(MODULE_STATE), "live\n")?;
    fs::write(root.join("generation_id"), "1\n")?;
    fs::write(
        root.join("system_properties"),
        "platform_oem 0\nplatform_id 0\nplatform_rev 0\n",
    )
}

fn write_gpu(node: &Path, settings: &Settings, gpu: usize) -> io::Result<()> {
    let (card, index) = (&settings.card, gpu as u64);
    let first_simd = 0x8000_1000 + index * 0x1000;
    let facts = card.processor.facts();
    let (version, generation) = (facts.version, card.generation);
    let simds_per_unit = facts.family.simds_per_compute_unit.into();
    let target_version = version.major * 10_000 + version.minor * 100 + version.stepping;
    let sram_ecc = if facts.has_sramecc {
        CAPABILITY_SRAM_ECC
    } else {
        0
    };
    write_properties(
        node,
        &[
            ("cpu_cores_count", 0),
            ("simd_count", card.compute_units * simds_per_unit),
            ("mem_banks_count", 1),
            ("caches_count", 2),
            ("io_links_count", 1),
            ("cpu_core_id_base", 0),
            ("simd_id_base", first_simd),
            ("max_waves_per_simd", facts.family.max_waves_per_simd.into()),
            ("lds_size_in_kb", (facts.family.max_lds_bytes >> 10).into()),
            ("gds_size_in_kb", 0),
            ("num_gws", 0),
            ("wave_front_size", facts.family.default_wave_size().into()),
            ("array_count", card.arrays()),
            ("simd_arrays_per_engine", generation.arrays_per_engine),
            ("cu_per_simd_array", card.compute_units / card.arrays()),
            ("simd_per_cu", simds_per_unit),
            ("max_slots_scratch_cu", 32),
            ("gfx_target_version", target_version.into()),
            ("vendor_id", 0x1002),
            ("device_id", card.device_id.into()),
            ("location_id", (3 + index) << 8),
            ("domain", 0),
            ("drm_render_minor", (FIRST_RENDER_MINOR + gpu) as u64),
            ("hive_id", 0),
            ("num_sdma_engines", 2),
            ("num_sdma_xgmi_engines", 0),
            ("num_sdma_queues_per_engine", 2),
            ("num_cp_queues", generation.hardware_queues),
            ("max_engine_clk_fcompute", 1500),
            ("max_engine_clk_ccompute", 3000),
            ("local_mem_size", 0),
            ("fw_version", card.firmware),
            ("capability", CAPABILITY_64_BIT_DOORBELLS | sram_ecc),
            ("debug_prop", 0),
            ("sdma_fw_version", 434),
            ("unique_id", 0x5100_0000_0000_0001 + index),
            ("num_xcc", card.compute_dies),
        ],
    )?;
    let heap = if card.large_bar {
        HEAP_DEVICE_PUBLIC
    } else {
        HEAP_DEVICE_PRIVATE
    };
    write_memory_bank(node, heap, card.memory)?;
    write_link(&node.join("io_links/0"), index + 1, 0, settings)?;
    for (level, kibibytes) in [(1, 16), (2, 4096)] {
        write_properties(
            &node.join(format!("caches/{}", level - 1)),
            &[
                ("processor_id_low", first_simd),
                ("level", level),
                ("size", kibibytes),
                ("cache_line_size", generation.cache_line),
                ("type", 9),
            ],
        )?;
    }
    fs::write(node.join("gpu_id"), format!("{}\n", gpu_id(gpu)))
}

fn write_memory_bank(node: &Path, heap: u64, bytes: u64) -> io::Result<()> {
    let bank = [
        ("heap_type", heap),
        ("size_in_bytes", bytes),
        ("flags", 0),
        ("width", 2048),
        ("mem_clk_max", 945),
    ];
    write_properties(&node.join("mem_banks/0"), &bank)
}

fn write_link(folder: &Path, from: u64, to: u64, settings: &Settings) -> io::Result<()> {
    let atomics = if settings.pcie_atomics {
        0
    } else {
        LINK_NO_ATOMICS
    };
    let flags = atomics | if from == 0 { 3 } else { 1 };
    let link = [
        ("type", LINK_PCIE),
        ("node_from", from),
        ("node_to", to),
        ("weight", 20),
        ("flags", flags),
    ];
    write_properties(folder, &link)
}

fn write_properties(folder: &Path, properties: &[(&str, u64)]) -> io::Result<()> {
    let mut text = String::new();
    for (name, value) in properties {
        let _ = writeln!(text, "{name} {value}");
    }
    fs::create_dir_all(folder)?;
    fs::write(folder.join("properties"), text)
}
