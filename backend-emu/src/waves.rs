//! Says where the waves of a kernel were when it was stopped.

use anyroc_emulator::{Fault, UnfinishedWaves};

use crate::context::Context;

/// The most places that are shown.
const MOST_PLACES: usize = 12;

/// A line for each place, each after a line break. Waves on one line of the source are counted together.
pub(crate) fn places(fault: &Fault, context: &Context) -> String {
    let mut places: Vec<(String, String, UnfinishedWaves)> = Vec::new();
    for waves in fault.unfinished_waves() {
        let site = context.debug_info.site(waves.first.pc);
        let lines = site
            .lines
            .iter()
            .map(|at| format!("{}:{}", at.file, at.line));
        let (place, text) = match site.lines.first() {
            Some(at) => (Vec::from_iter(lines).join(", called at "), at.text.clone()),
            None => (
                format!("instruction {:#x}", site.instruction.unwrap_or(0)),
                None,
            ),
        };
        let is_same = |it: &&mut (String, String, UnfinishedWaves)| {
            it.0 == place && it.2.at_barrier == waves.at_barrier
        };
        match places.iter_mut().find(is_same) {
            Some((.., first)) => first.count += waves.count,
            None => places.push((place, text.unwrap_or_default(), *waves)),
        }
    }
    places.sort_by_key(|(.., waves)| std::cmp::Reverse(waves.count));
    let mut shown = String::new();
    for (place, text, waves) in places.iter().take(MOST_PLACES) {
        let (count, [x, y, z]) = (waves.count, waves.first.global_id);
        let noun = if count == 1 { "wave" } else { "waves" };
        let state = if waves.at_barrier {
            "at a barrier"
        } else {
            "running"
        };
        shown += &format!(
            "\n{place}: {count} {noun} {state}, such as that of work-item ({x}, {y}, {z})"
        );
        if !text.is_empty() {
            shown += &format!(
                "\n      | {}",
                String::from_iter(text.trim().chars().take(160))
            );
        }
    }
    if places.len() > MOST_PLACES {
        shown += &format!(
            "\nOther waves are in {} more places.",
            places.len() - MOST_PLACES
        );
    }
    shown
}
