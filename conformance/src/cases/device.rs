//! What a device says of itself, and its life in a process.

use std::cell::RefCell;

use anyroc::{Batch, Buffer, Device, DeviceKind, Event, Feature, Kernel, Language, Program, Queue};

use crate::{Case, Check, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(describes_itself).quick(),
        case!(free_memory_is_within_the_total),
        case!(opens_and_closes_a_hundred_times),
        case!(exits_with_a_buffer_alive),
    ]
}

const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Device, Queue, Program, Kernel, Buffer<u8>, Event)>();
    const fn moves_between_threads<T: Send>() {}
    moves_between_threads::<Batch>();
};

fn describes_itself(subject: &Subject) -> Check {
    let info = subject.device().info();
    let is_pci_address = |address: &str| address.split([':', '.']).map(str::len).eq([4, 2, 2, 1]);
    let rules = [
        (
            "name",
            !info.name.is_empty() && info.name == info.name.trim() && !info.name.contains('\0'),
        ),
        ("formats", info.has(Feature::Language(Language::Portable))),
        (
            "target",
            info.target
                .as_ref()
                .is_some_and(|target| target.starts_with("gfx"))
                || !info.has(Feature::CodeObjects),
        ),
        (
            "pci_address",
            info.pci_address.as_deref().is_none_or(is_pci_address),
        ),
        ("uuid", info.uuid != Some([0; 16])),
        ("driver_version", info.driver_version.as_deref() != Some("")),
        ("compute_units", info.compute_units >= 1),
        (
            "wave_size",
            info.wave_size.map_or(
                info.kind == DeviceKind::Cpu || info.target.is_none(),
                u32::is_power_of_two,
            ),
        ),
        (
            "max_allocation",
            (1 << 27..=info.total_memory).contains(&info.max_allocation),
        ),
        ("max_group_size", info.max_group_size >= 256),
        (
            "max_group_dims",
            info.max_group_dims
                .iter()
                .all(|side| (1..=info.max_group_size).contains(side)),
        ),
        (
            "max_groups",
            info.max_groups.iter().all(|&count| count >= 65535),
        ),
        ("max_group_memory", info.max_group_memory >= 16 << 10),
        (
            "sub_range_alignment",
            info.sub_range_alignment.is_power_of_two(),
        ),
        ("max_fill_pattern", info.max_fill_pattern.is_power_of_two()),
        (
            "extensions",
            info.extensions
                .iter()
                .all(|name| !name.is_empty() && !name.contains([' ', '\0'])),
        ),
    ];
    let broken: Vec<_> = rules
        .iter()
        .filter(|(_, holds)| !holds)
        .map(|(field, _)| field)
        .collect();
    assert!(broken.is_empty(), "{broken:?} cannot be right in {info:#?}");
    Ok(())
}

fn free_memory_is_within_the_total(subject: &Subject) -> Check {
    let free = subject
        .device()
        .free_memory()?
        .ok_or(crate::Stop::skip("the driver does not tell"))?;
    let total = subject.device().info().total_memory;
    assert!(
        (1..=total).contains(&free),
        "{free} of {total} bytes are free"
    );
    Ok(())
}

fn opens_and_closes_a_hundred_times(subject: &Subject) -> Check {
    for round in 0..100u32 {
        let device = subject.open_again()?;
        assert_eq!(device.info(), subject.device().info());
        // A context with a queue can take a GPU's driver a fifth of a second.
        if round.is_multiple_of(20) {
            let queue = device.queue()?;
            assert_eq!(queue.download(&queue.upload(&[round])?)?, [round]);
        }
    }
    Ok(())
}

/// What counts is the exit status, which [`Worker::finish`](crate::Worker::finish) checks.
fn exits_with_a_buffer_alive(subject: &Subject) -> Check {
    thread_local! {
        static KEPT: RefCell<Option<(Queue, Buffer<u32>)>> = const { RefCell::new(None) };
    }
    let queue = subject.open_again()?.queue()?;
    let buffer = queue.upload(&[7])?;
    assert_eq!(queue.download(&buffer)?, [7]);
    queue.fill(&buffer, 8)?;
    KEPT.set(Some((queue, buffer)));
    Ok(())
}
