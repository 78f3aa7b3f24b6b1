//! Each strict check, provoked.

use std::thread;
use std::time::Duration;

use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Driver, Sim, Stack, VIOLATION};
use libloading::Library;

use crate::hsa::{BARRIER_AND, DISPATCH, Gpu, Packet, Page, call, get, hsa, out};
use crate::{SECONDS, clang};

const UNMAPPED: u64 = 0x10_0000;

/// A name, a part of the report, and the mistake.
type Mistake<F> = (&'static str, &'static str, F);

const PACKETS: &[Mistake<fn(&mut Packet)>] = &[
    ("too_many_groups", "groups is too large", |packet| {
        (packet.dimensions, packet.grid) = (3, [u32::MAX; 3])
    }),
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

const SEQUENCES: &[Mistake<fn(&Gpu)>] = &[
    ("not_a_descriptor", "is no kernel descriptor", |gpu| {
        let kernel = gpu.page();
        kernel.set(2, -1);
        gpu.submit(Packet {
            kernel: kernel.0,
            ..store(gpu)
        });
    }),
    ("barrier_condition", "unknown barrier condition", |gpu| {
        gpu.submit(bytemuck::cast([0x0002_0000_u64, 0, 0, 0, 4, 0, 0, 0]));
    }),
    (
        "pm4_command",
        "the PM4 command 0x15, which is not simulated",
        |gpu| {
            let commands = gpu.page();
            commands.set(0, 0xc000_1500_u32 as i32);
            gpu.submit(bytemuck::cast([0x0001_0000, commands.0, 2, 0, 0, 0, 0, 0]));
        },
    ),
    ("sdma_command", "malformed SDMA command 0x000000ee", |gpu| {
        submit_to_sdma(gpu, &[0xee])
    }),
    (
        "truncated_sdma_command",
        "malformed SDMA command 0x00000001",
        |gpu| submit_to_sdma(gpu, &[1, 0]),
    ),
    (
        "misaligned_fence",
        "an SDMA fence at 0x2 is not aligned",
        |gpu| submit_to_sdma(gpu, &[5, 2, 0, 0]),
    ),
    (
        "stray_fill",
        "the destination of a fill at 0x100000",
        |gpu| {
            submit_to_sdma(gpu, &[11 | 2 << 30, UNMAPPED as i32, 0, 0, 0]);
        },
    ),
    ("read_only_memory", "is read-only", |gpu| {
        const READ_ONLY_HOST_MEMORY: u64 = 1 | 1 << 3 | 1 << 6;
        let mut address = 0_u64;
        thunk(
            "hsaKmtAllocMemory",
            &[0, 4096, READ_ONLY_HOST_MEMORY, out(&mut address)],
        );
        thunk("hsaKmtMapMemoryToGPU", &[address, 4096, 0]);
        submit_to_sdma(gpu, &[5, address as i32, (address >> 32) as i32, 0]);
    }),
    (
        "stray_copy_kernel",
        "stray address: ROCr's copy or fill kernel",
        |gpu| {
            let buffer = get("amd_memory_pool_allocate", &[gpu.device_pool, 4096, 0]);
            gpu.copy((buffer, gpu.agent), (UNMAPPED, gpu.host), 4096, &[]);
        },
    ),
    (
        "too_little_lds",
        "0 bytes of LDS, but kernel use_lds needs 256",
        |gpu| {
            gpu.submit(Packet {
                group_segment: 0,
                ..gpu.packet("use_lds", gpu.page().0, 0)
            });
        },
    ),
    (
        "too_little_scratch",
        "0 bytes of scratch, but kernel use_scratch needs",
        |gpu| {
            gpu.submit(Packet {
                private_segment: 0,
                ..gpu.packet("use_scratch", gpu.page().0, 0)
            });
        },
    ),
    (
        "doorbell_past_the_write_index",
        "the doorbell was rung for packet 1",
        |gpu| {
            let (index, _) = gpu.publish(store(gpu));
            gpu.ring_doorbell(index + 1);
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
        |gpu| {
            // That byte is part of a random address, so no constant is sure to differ from it.
            while_running(gpu, "hold", |packet| {
                let arguments = Page(packet.kernarg);
                arguments.set(1, !arguments.get(1));
            })
        },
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
            let (_, flags, _) = gpu.start_holding("hold");
            hsa("amd_memory_pool_free", &[flags.0]);
        },
    ),
    (
        "code_replaced_while_queued",
        "was replaced before it had finished",
        |gpu| {
            let descriptor = gpu.page();
            Driver::find().unwrap().pause();
            gpu.submit(Packet {
                kernel: descriptor.0,
                ..store(gpu)
            });
            Driver::find().unwrap().pause();
            descriptor.set(4, 256);
            Driver::find().unwrap().resume();
        },
    ),
    (
        "stray_copy",
        "the source of a copy at 0x100000 is not mapped",
        |gpu| {
            submit_to_sdma(gpu, &[1, 3, 0, UNMAPPED as i32, 0, 0, 0]);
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
            });
        },
    ),
];

fn store(gpu: &Gpu) -> Packet {
    gpu.packet("store", gpu.page().0, 1)
}

/// Calls the library below ROCr.
fn thunk(name: &str, arguments: &[u64]) {
    // SAFETY: ROCr has loaded it already.
    let library = unsafe { Library::new("libhsakmt.so.1") }.unwrap();
    assert_eq!(call(&library, name, arguments) as u32, 0, "{name}");
}

fn submit_to_sdma(gpu: &Gpu, dwords: &[i32]) {
    const SDMA: u64 = 2;
    let ring = gpu.page();
    dwords
        .iter()
        .enumerate()
        .for_each(|(index, &dword)| ring.set(index, dword));
    let mut resource = [0_u64; 8];
    thunk(
        "hsaKmtCreateQueue",
        &[1, SDMA, 100, 0, ring.0, 4096, 0, out(&mut resource)],
    );
    // SAFETY: the second word of an `HsaQueueResource` points to its doorbell.
    unsafe { (resource[1] as *mut u64).write_volatile(4 * dwords.len() as u64) };
}

fn while_queued(gpu: &Gpu, mistake: impl FnOnce(Packet)) {
    let (driver, packet) = (Driver::find().unwrap(), store(gpu));
    driver.pause();
    gpu.submit(packet);
    driver.pause();
    mistake(packet);
    driver.resume();
}

fn while_running(gpu: &Gpu, kernel: &str, mistake: impl FnOnce(Packet)) {
    let (packet, flags, _) = gpu.start_holding(kernel);
    mistake(packet);
    flags.set(1, 1);
}

fn provoke(name: &str, report: &'static str, mistake: impl FnOnce(&Gpu) + Send + 'static) -> Trial {
    let body = || {
        // SAFETY: the only other thread is waiting for this one.
        unsafe { std::env::set_var("HSA_ENABLE_SDMA", "0") };
        mistake(&Gpu::open(0));
        // The driver ends the process long before this is over.
        thread::sleep(Duration::from_secs(SECONDS / 2));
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
            gpu.submit(packet);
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
