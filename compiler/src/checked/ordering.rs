//! The marks of instructions that order memory. Machine code often has nothing to show for them.

use super::instruction::has_narrow_scope;
use super::mark::Mark;
use super::module::BARRIERS;

/// The mark that goes before the instruction on `line`.
pub(super) fn mark(line: &str, callee: Option<&str>, is_opencl: bool) -> Option<Mark> {
    if callee.is_some_and(|callee| BARRIERS.contains(&callee)) {
        return Some(Mark::new("barrier").flag("opencl", is_opencl));
    }
    (callee.and_then(|callee| barrier_flags(line, callee)))
        .or_else(|| release(line))
        .or_else(|| is_meeting_of_lanes(line, callee).then(|| Mark::new("meeting")))
}

/// A barrier of OpenCL C orders only the memories that its flags name.
fn barrier_flags(line: &str, callee: &str) -> Option<Mark> {
    if !(callee == "@_Z7barrierj" || callee.starts_with("@_Z18work_group_barrierj")) {
        return None;
    }
    let first = line.split_once(callee)?.1.split([',', ')']).next()?;
    let flags: u32 = first.rsplit(' ').next()?.parse().ok()?;
    let mark = Mark::new("flags").flag("local", flags & 1 != 0);
    Some(mark.flag("global", flags & 2 != 0))
}

/// Whether the lanes of a wave may count on each other's earlier accesses after this instruction.
fn is_meeting_of_lanes(line: &str, callee: Option<&str>) -> bool {
    const WORDS: [&str; 8] = [
        "wave.barrier",
        "perm",
        "swizzle",
        "lane",
        "dpp",
        "ballot",
        "icmp",
        "fcmp",
    ];
    let intrinsic = callee.and_then(|callee| callee.strip_prefix("@llvm.amdgcn."));
    intrinsic.is_some_and(|name| WORDS.iter().any(|word| name.contains(word)))
        || line.trim_start().starts_with("fence ")
        || line.contains(" asm sideeffect ")
}

/// A fence or an atomic that releases earlier accesses to other waves.
fn release(line: &str) -> Option<Mark> {
    let has = |any: &[&str]| line.split([' ', ',']).any(|word| any.contains(&word));
    let is_for = |scope: &str| line.contains(&format!("syncscope(\"{scope}"));
    let releases = has(&["release", "acq_rel", "seq_cst"])
        && has(&["fence", "atomic", "atomicrmw", "cmpxchg"])
        && !(is_for("wavefront") || is_for("singlethread"));
    releases.then(|| Mark::new("release").flag("device", !has_narrow_scope(line)))
}
