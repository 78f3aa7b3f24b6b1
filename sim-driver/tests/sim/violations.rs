//! Each strict check, provoked.

use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Driver, Sim, Stack, VIOLATION};

use crate::hsa::{BARRIER_AND, DISPATCH, Gpu, Packet, Page, Signal, get, hsa, linger};
use crate::{SECONDS, clang};

const UNMAPPED: u64 = 0x10_0000;

/// A name, a part of the report, and the mistake.
type Mistake<F> = (&'static str, &'static str, F);

const PACKETS: &[Mistake<fn(&mut Packet)>] = &[
    ("packet_type", "no packet of type 4", |packet| {
        packet.header = 0x1504
    }),
    (
        "zeroed_packet",
        "unknown vendor packet format 0",
        |packet| *packet = Packet::default(),
    ),
    ("reserved_header_bits", "reserved bits", |packet| {
        packet.header |= 0x8000
    }),
    ("fence_scope", "unknown fence scope", |packet| {
        packet.header = DISPATCH | 3 << 9
    }),
    ("no_dimensions", "not 1, 2 or 3 dimensions", |packet| {
        packet.dimensions = 0
    }),
    ("unused_dimension", "the other sizes must be 1", |packet| {
        packet.grid[1] = 2
    }),
    ("reserved_field", "reserved field", |packet| {
        packet.reserved = 1
    }),
    ("empty_group", "1 to 1024 work-items", |packet| {
        packet.group[0] = 0
    }),
    ("large_group", "1 to 1024 work-items", |packet| {
        packet.group[0] = 1025
    }),
    ("empty_grid", "is empty", |packet| packet.grid[0] = 0),
    ("too_much_lds", "65537 bytes of LDS", |packet| {
        packet.group_segment = 65537
    }),
    ("too_much_scratch", "131072 bytes of scratch", |packet| {
        packet.private_segment = 131_072
    }),
    ("misaligned_kernel", "not aligned to 64", |packet| {
        packet.kernel += 4
    }),
    ("misaligned_arguments", "not aligned to 16", |packet| {
        packet.kernarg += 8
    }),
    ("stale_barrier", "a barrier's reserved fields", |packet| {
        packet.header = BARRIER_AND
    }),
    (
        "stray_kernel",
        "a kernel descriptor at 0x100000 is not mapped",
        |packet| packet.kernel = UNMAPPED,
    ),
    (
        "stray_arguments",
        "kernel arguments at 0x100000 is not mapped",
        |packet| packet.kernarg = UNMAPPED,
    ),
    (
        "stray_completion",
        "a completion signal at 0x100000 is not mapped",
        |packet| packet.completion = UNMAPPED,
    ),
    ("not_a_signal", "is not a signal", |packet| {
        packet.completion = packet.kernarg + 64
    }),
    (
        "stray_dependency",
        "a barrier's signal at 0x100000",
        |packet| *packet = Packet::barrier(BARRIER_AND, [UNMAPPED, 0]),
    ),
];

const SEQUENCES: &[Mistake<fn(&Gpu) -> Signal>] = &[
    (
        "too_little_lds",
        "0 bytes of LDS, but kernel use_lds needs 256",
        |gpu| {
            gpu.submit(Packet {
                group_segment: 0,
                ..gpu.packet("use_lds", gpu.page().0, 0)
            })
        },
    ),
    (
        "too_little_scratch",
        "0 bytes of scratch, but kernel use_scratch needs",
        |gpu| {
            gpu.submit(Packet {
                private_segment: 0,
                ..gpu.packet("use_scratch", gpu.page().0, 0)
            })
        },
    ),
    (
        "doorbell_past_the_write_index",
        "the doorbell was rung for packet 1",
        |gpu| {
            let (index, done) = gpu.publish(store(gpu));
            gpu.ring_doorbell(index + 1);
            done
        },
    ),
    (
        "arguments_changed_while_queued",
        "the arguments of kernel store changed at byte 8",
        |gpu| while_queued(gpu, |packet| Page(packet.kernarg).set(2, 2)),
    ),
    (
        "packet_changed_while_queued",
        "overwritten before the device had read it",
        |gpu| while_queued(gpu, |_| gpu.write_slot(0, store(gpu))),
    ),
    (
        "arguments_freed_while_queued",
        "stray address: a block of kernel arguments",
        |gpu| while_queued(gpu, |packet| hsa("amd_memory_pool_free", &[packet.kernarg])),
    ),
    (
        "arguments_changed_while_running",
        "the arguments of kernel hold changed at byte 4",
        |gpu| while_running(gpu, "hold", |packet| Page(packet.kernarg).set(1, -1)),
    ),
    (
        "packet_changed_while_running",
        "before kernel hold_then_read_packet, which reads it",
        |gpu| {
            while_running(gpu, "hold_then_read_packet", |_| {
                gpu.write_slot(0, store(gpu))
            })
        },
    ),
    (
        "memory_freed_while_running",
        "unmapped while a running kernel was using them",
        |gpu| {
            let (_, flags, done) = gpu.start_holding("hold");
            hsa("amd_memory_pool_free", &[flags.0]);
            done
        },
    ),
    (
        "code_replaced_while_queued",
        "was replaced before it had finished",
        |gpu| {
            let descriptor = gpu.page();
            Driver::find().unwrap().pause();
            let done = gpu.submit(Packet {
                kernel: descriptor.0,
                ..store(gpu)
            });
            Driver::find().unwrap().pause();
            descriptor.set(4, 256);
            Driver::find().unwrap().resume();
            done
        },
    ),
    (
        "stray_copy",
        "the source of a copy at 0x100000 is not mapped",
        |gpu| {
            let buffer = get("amd_memory_pool_allocate", &[gpu.device_pool, 4096, 0]);
            gpu.copy((buffer, gpu.agent), (UNMAPPED, gpu.host), 4096, &[])
        },
    ),
    (
        "arguments_of_the_other_gpu",
        "is not mapped on GPU 0",
        |gpu| {
            gpu.submit(Packet {
                kernarg: get(
                    "amd_memory_pool_allocate",
                    &[Gpu::open(1).device_pool, 4096, 0],
                ),
                ..store(gpu)
            })
        },
    ),
];

fn store(gpu: &Gpu) -> Packet {
    gpu.packet("store", gpu.page().0, 1)
}

fn while_queued(gpu: &Gpu, mistake: impl FnOnce(Packet)) -> Signal {
    let (driver, packet) = (Driver::find().unwrap(), store(gpu));
    driver.pause();
    let done = gpu.submit(packet);
    driver.pause();
    mistake(packet);
    driver.resume();
    done
}

fn while_running(gpu: &Gpu, kernel: &str, mistake: impl FnOnce(Packet)) -> Signal {
    let (packet, flags, done) = gpu.start_holding(kernel);
    mistake(packet);
    flags.set(1, 1);
    done
}

fn provoke(
    name: &str,
    report: &'static str,
    mistake: impl FnOnce(&Gpu) -> Signal + Send + 'static,
) -> Trial {
    let body = || {
        mistake(&Gpu::open(0)).wait();
        linger();
    };
    let sim = Sim::new(Stack::V5_2).options(["--gpus", "2"]);
    sim.checked_case(
        format!("violations::{name}"),
        &clang(),
        SECONDS,
        body,
        move |output| {
            let stderr = String::from_utf8_lossy(&output.stderr);
            assert_eq!(output.status.code(), Some(VIOLATION), "{stderr}");
            assert!(
                stderr.contains("anyroc-sim: violation: ") && stderr.contains(report),
                "{stderr}"
            );
        },
    )
}

pub fn cases() -> Vec<Trial> {
    let packets = PACKETS.iter().map(|&(name, report, spoil)| {
        provoke(name, report, move |gpu| {
            let mut packet = store(gpu);
            spoil(&mut packet);
            gpu.submit(packet)
        })
    });
    packets
        .chain(
            SEQUENCES
                .iter()
                .map(|&(name, report, mistake)| provoke(name, report, mistake)),
        )
        .collect()
}
