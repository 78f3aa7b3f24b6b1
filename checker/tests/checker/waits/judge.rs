//! A second opinion on waits, which shares no code with the checker or with the emulator's decoder.
//!
//! It takes each instruction's meaning from the text of LLVM's disassembler, and replays a recorded run
//! on a machine that completes every access as late as the waits allow.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::process::Command;

use anyroc_emulator::{
    AccessKind, GroupObserver, Listing, MemoryAccess, Observer, Segment, WaveView,
};
use anyroc_test_support::succeed_within;

use crate::tools::Target;

/// A register file's letter, and a number.
type Register = (char, u32);

pub struct Line {
    pub text: String,
    /// Each counter that it waits for, by its name in the assembler, with the count.
    pub waits: Vec<(&'static str, usize)>,
    named: Vec<Register>,
    /// Those of its first operand.
    first: Vec<Register>,
}

fn registers(text: &str) -> Vec<Register> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"[:_".contains(c));
    let parse = |word: &str| {
        let word = match word {
            "vcc" => "s[106:107",
            "vcc_lo" => "s106",
            "vcc_hi" => "s107",
            other => other,
        };
        let file = word.chars().next().filter(|file| "sva".contains(*file))?;
        let numbers = word[1..].trim_start_matches('[');
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        Some((first.parse().ok()?..=last.parse().ok()?).map(move |number| (file, number)))
    };
    words.filter_map(parse).flatten().collect()
}

fn waits(text: &str) -> Vec<(&'static str, usize)> {
    let immediate = || usize::from_str_radix(text.rsplit_once("0x").unwrap().1, 16).unwrap();
    let count = |name| {
        let digits = text.split_once(&format!("{name}("))?.1.split_once(')')?.0;
        Some((name, digits.parse().unwrap()))
    };
    match text.split(' ').next().unwrap() {
        "s_waitcnt" => ["vmcnt", "lgkmcnt"].into_iter().filter_map(count).collect(),
        "s_waitcnt_vscnt" | "s_wait_storecnt" => vec![("vscnt", immediate())],
        "s_wait_loadcnt" => vec![("vmcnt", immediate())],
        "s_wait_dscnt" => vec![("lgkmcnt", immediate())],
        "s_wait_kmcnt" => vec![("kmcnt", immediate())],
        "s_wait_loadcnt_dscnt" => vec![("vmcnt", immediate() >> 8), ("lgkmcnt", immediate() & 63)],
        "s_wait_storecnt_dscnt" => vec![("vscnt", immediate() >> 8), ("lgkmcnt", immediate() & 63)],
        _ => Vec::new(),
    }
}

/// The instructions of a code object that is loaded at `base`, by their addresses.
pub fn disassemble(object: &[u8], base: u64) -> HashMap<u64, Line> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, object).unwrap();
    let listing = succeed_within(
        60,
        Command::new("llvm-objdump-19").arg("-d").arg(file.path()),
    );
    let parse = |line: &str| {
        let (text, comment) = line.split_once("// ")?;
        let address = u64::from_str_radix(comment.split_once(':')?.0, 16).ok()?;
        let line = Line {
            text: text.trim().into(),
            waits: waits(text.trim()),
            named: registers(text),
            first: registers(text.split(',').next()?),
        };
        Some((base + address, line))
    };
    listing.lines().filter_map(parse).collect()
}

/// One instruction, as one wave ran it.
#[derive(Default)]
pub struct Event {
    pub pc: u64,
    exec: u64,
    /// The lanes that reached LDS, and those that reached other memory.
    lanes: [u64; 2],
    /// The bytes that other waves can reach too, each with whether it is in LDS.
    bytes: Vec<(bool, u64)>,
    kind: Option<AccessKind>,
}

/// The events of each wave of one group.
#[derive(Default)]
pub struct Trace(pub RefCell<Vec<Vec<Event>>>);

impl Observer for Trace {
    fn begin_group(
        &self,
        _: [u32; 3],
        size: [u32; 3],
        lanes: usize,
    ) -> Box<dyn GroupObserver + '_> {
        let waves = (size.iter().product::<u32>() as usize).div_ceil(lanes);
        let before = self.0.replace((0..waves).map(|_| Vec::new()).collect());
        assert!(before.is_empty(), "the judge takes one group");
        Box::new(self)
    }
}

impl GroupObserver for &Trace {
    fn instruction(&mut self, wave: WaveView<'_>, _: &Listing) {
        self.0.borrow_mut()[wave.index()].push(Event {
            pc: wave.pc(),
            exec: wave.exec(),
            ..Event::default()
        });
    }

    fn access(&mut self, wave: WaveView<'_>, access: &MemoryAccess<'_>) {
        let mut waves = self.0.borrow_mut();
        let event = waves[wave.index()].last_mut().unwrap();
        let is_lds = access.segment == Segment::Group;
        event.lanes[usize::from(!is_lds)] |= access.lanes;
        event.kind = Some(access.kind);
        // Before RDNA, the waves of a group use global memory through one cache, in order.
        if is_lds || (access.segment == Segment::Global && wave.lanes() == 32) {
            let lanes = (0..access.addresses.len()).filter(|lane| access.lanes >> lane & 1 != 0);
            let starts = lanes.map(|lane| access.addresses[lane]);
            let bytes = starts.flat_map(|start| start..start + u64::from(access.size));
            event.bytes.extend(bytes.map(|byte| (is_lds, byte)));
        }
    }
}

struct Flight<'a> {
    counter: &'static str,
    keeps_order: bool,
    results: &'a [Register],
    lanes: u64,
    event: &'a Event,
}

/// The accesses that an instruction starts.
fn flights<'a>(line: &'a Line, event: &'a Event, generation: u32) -> Vec<Flight<'a>> {
    let name = line.text.split(' ').next().unwrap();
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let asks_for_old = [" glc", " sc0", "ATOMIC_RETURN"]
        .iter()
        .any(|x| line.text.contains(x));
    let returns =
        has(&["load", "read", "rtn", "permute", "swizzle"]) || has(&["atomic"]) && asks_for_old;
    let results = if returns { &line.first[..] } else { &[] };
    let vector = if returns || has(&["_inv"]) || generation == 9 {
        "vmcnt"
    } else {
        "vscnt"
    };
    let flight = |counter, keeps_order, lanes| Flight {
        counter,
        keeps_order,
        results,
        lanes,
        event,
    };
    let [in_lds, outside] = event.lanes;
    match name.split('_').next().unwrap() {
        "s" if has(&["s_load", "s_buffer_load"]) => {
            vec![flight(
                if generation == 12 { "kmcnt" } else { "lgkmcnt" },
                false,
                !0,
            )]
        }
        "ds" => vec![flight("lgkmcnt", true, event.exec)],
        "global" | "buffer" | "scratch" => vec![flight(vector, true, event.exec)],
        "flat" => vec![
            flight(vector, generation > 9 || in_lds == 0, outside),
            flight("lgkmcnt", generation > 9 || outside == 0, in_lds),
        ],
        _ => Vec::new(),
    }
}

/// Completes what must be complete if no more than `count` accesses of `counter` are left.
fn complete(flying: &mut Vec<Flight<'_>>, counter: &str, count: usize) {
    let is_ordered = |flight: &&Flight<'_>| flight.counter == counter && flight.keeps_order;
    let mut left = flying.iter().filter(is_ordered).count();
    flying.retain(|flight| {
        let stays =
            flight.counter != counter || count > 0 && (!flight.keeps_order || left <= count);
        left -= usize::from(is_ordered(&flight));
        stays
    });
}

/// Why the run could give other results on hardware, if the instruction at `changed.0` waited for
/// `changed.1` instead.
pub fn hazard(
    target: Target,
    lines: &HashMap<u64, Line>,
    trace: &[Vec<Event>],
    changed: (u64, &[(&'static str, usize)]),
) -> Option<String> {
    let generation = target.processor.facts().version.major;
    // Each access that was under way at a barrier, with its wave and the barrier's number.
    let mut late = Vec::new();
    for (wave, events) in trace.iter().enumerate() {
        let (mut flying, mut barriers) = (Vec::<Flight<'_>>::new(), 0);
        for event in events {
            let line = &lines[&event.pc];
            let waits = if event.pc == changed.0 {
                changed.1
            } else {
                &line.waits
            };
            waits
                .iter()
                .for_each(|(counter, count)| complete(&mut flying, counter, *count));
            if line.text == "s_barrier" || line.text.starts_with("s_barrier_signal") {
                barriers += 1;
                late.extend(flying.iter().map(|flight| (wave, barriers, flight.event)));
            }
            let started = flights(line, event, generation);
            let ignores_exec = line.text.starts_with("s_") || line.text.contains("lane_b32");
            let lanes = if ignores_exec { !0 } else { event.exec };
            for flight in flying.iter().filter(|flight| flight.lanes & lanes != 0) {
                let lands_later = |new: &Flight<'_>| {
                    (new.counter == flight.counter && new.keeps_order && flight.keeps_order)
                        && (generation < 12 || new.counter != "vmcnt")
                };
                let new = started.iter().find(|new| lands_later(new));
                let touched = &line.named[new.map_or(0, |new| new.results.len())..];
                if touched
                    .iter()
                    .any(|register| flight.results.contains(register))
                {
                    return Some(format!(
                        "`{}` comes before `{}`",
                        line.text, lines[&flight.event.pc].text
                    ));
                }
            }
            for flight in started {
                let counter = flight.counter;
                flying.push(flight);
                complete(
                    &mut flying,
                    counter,
                    if (counter, generation) == ("lgkmcnt", 9) {
                        15
                    } else {
                        63
                    },
                );
            }
        }
    }
    for (owner, barrier, early) in late
        .into_iter()
        .filter(|(.., event)| !event.bytes.is_empty())
    {
        let bytes: HashSet<_> = early.bytes.iter().collect();
        let is_barrier = |event: &Event| {
            ["s_barrier", "s_barrier_wait 0xffff"].contains(&&*lines[&event.pc].text)
        };
        let others = trace.iter().enumerate().filter(|(wave, _)| *wave != owner);
        let after = others.filter_map(|(_, events)| events.split(is_barrier).nth(barrier));
        let conflicts = |event: &&Event| {
            let commute = early.kind == event.kind && early.kind != Some(AccessKind::Store);
            !commute && event.bytes.iter().any(|byte| bytes.contains(byte))
        };
        if let Some(event) = after.flatten().find(conflicts) {
            let [first, second] = [event, early].map(|event| &lines[&event.pc].text);
            return Some(format!("another wave's `{first}` comes before `{second}`"));
        }
    }
    None
}
