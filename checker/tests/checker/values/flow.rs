//! The bits that the checker takes for undefined, against those that change when garbage does.
//!
//! Each snippet computes `v20` from `v[10:17]`, some of whose bits come from a buffer that nothing has
//! written. Runs with different bytes in that buffer show which bits of the result depend on it. The
//! kernel then branches on chosen bits of the result, so a finding's count says in how many lanes those
//! were undefined.

use anyroc_checker::Contents;
use anyroc_core::FindingKind;
use anyroc_test_support::Trial;
use fastrand::Rng;

use crate::gpu::{Gpu, Module};
use crate::tools::{GENERATIONS, Target, on_each};

const SNIPPETS: &str = include_str!("../kernels/flow.txt");
const INPUTS: usize = 8;

const FOR_EACH_LANE: &str = "s_mov_b32 s40, 0; 2:; v_readlane_b32 s30, v10, s40; \
    v_readlane_b32 s31, v11, s40; v_readlane_b32 s32, v12, s40; v_readlane_b32 s33, v13, s40;";
const NEXT_LANE: &str = "; s_mov_b32 m0, s40; v_writelane_b32 v20, s34, m0; s_add_u32 s40, s40, 1; \
    s_cmp_lt_u32 s40, 32; s_cbranch_scc1 2b";

pub fn cases() -> Vec<Trial> {
    on_each("values::flow", GENERATIONS, check)
}

struct Snippet<'a> {
    /// The checker may take all of a field of this many bits for undefined, if one of them is.
    grain: u32,
    code: &'a str,
}

fn snippets(target: Target) -> Vec<Snippet<'static>> {
    let (mut applies, mut snippets) = (false, Vec::new());
    for line in SNIPPETS
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(names) = line.strip_prefix("on ") {
            applies = names
                .split(' ')
                .any(|name| target.processor.name().starts_with(name));
        } else if applies {
            let (grain, code) = line.trim_start().split_once(' ').unwrap();
            let grain = grain.parse().unwrap();
            snippets.push(Snippet { grain, code });
        }
    }
    snippets
}

/// The arguments are the values, the masks of their undefined bits, the garbage, the results, the bits
/// to branch on, and the snippet's number.
fn program(target: Target, snippets: &[Snippet<'_>]) -> String {
    let mut code = "s_load_dwordx8 s[4:11], s[0:1], 0; s_load_dwordx4 s[12:15], s[0:1], 32; \
        v_lshlrev_b32 v1, 2, v0; v_mov_b32 v20, 0; s_mov_b32 s16, 0x9e3779b1; v_mul_lo_u32 v5, v0, s16; \
        s_waitcnt lgkmcnt(0);"
        .to_owned();
    for (register, offset) in (10..).zip((0..INPUTS).map(|input| 256 * input)) {
        code += &format!(
            "global_load_dword v2, v1, s[4:5] offset:{offset}; global_load_dword v3, v1, s[6:7] offset:{offset}; \
             global_load_dword v4, v1, s[8:9] offset:{offset}; s_waitcnt vmcnt(0); v_bfi_b32 v{register}, v3, v4, v2;"
        );
    }
    for (index, snippet) in snippets.iter().enumerate() {
        let body = (snippet.code.replace("LANES{", FOR_EACH_LANE)).replace('}', NEXT_LANE);
        code += &format!("s_cmp_lg_u32 s14, {index}; s_cbranch_scc1 1f; {body}; 1:;");
    }
    code += "s_waitcnt lgkmcnt(0); global_load_dword v2, v1, s[12:13]; s_waitcnt vmcnt(0); v_and_b32 v2, v2, v20; \
        v_cmp_ne_u32 VCC, 0, v2; s_and_saveexec_MASK SAVED, VCC; s_mov_MASK exec_LOW, SAVED; \
        s_cmp_eq_u64 s[10:11], 0; s_cbranch_scc1 1f; global_store_dword v1, v20, s[10:11]; 1:";
    let names = match target.lanes {
        64 => ["vcc", "b64", "s[20:21]", ""],
        _ => ["vcc_lo", "b32", "s20", "_lo"],
    };
    let keys = ["VCC", "MASK", "SAVED", "_LOW"];
    (keys.iter().zip(names)).fold(code, |code, (key, name)| code.replace(key, name))
}

struct Trials<'a> {
    gpu: Gpu,
    module: &'a Module,
    lanes: usize,
    /// Those of the kernel.
    arguments: [u64; 6],
}

impl Trials<'_> {
    /// The bits of each lane's result that depend on the garbage.
    fn varying(&mut self, random: &mut Rng) -> Vec<u32> {
        let (mut first, mut varying) = (None, vec![0; self.lanes]);
        for round in 0..48 {
            // The extremes of the first four inputs come first, since only they show the longest carries.
            let word = |index: usize| match round {
                ..16 => (round >> (index / 64 % 4) & 1u32).wrapping_neg(),
                _ => random.u32(..),
            };
            let garbage: Vec<_> = (0..64 * INPUTS).map(word).collect();
            let mut arguments = self.arguments;
            arguments[2..5].copy_from_slice(&[
                self.gpu.map(bytemuck::cast_slice(&garbage), 0),
                self.gpu.zeros(64),
                self.gpu.zeros(64),
            ]);
            let shape = ([self.lanes as u32, 1, 1], [self.lanes as u16, 1, 1]);
            let prepared = self.gpu.prepare(self.module, "kernel", shape, &arguments);
            (self
                .gpu
                .emulator
                .run(&self.gpu, &prepared.dispatch, &Default::default()))
            .unwrap();
            let results = self.gpu.download::<u32>(arguments[3]);
            let first = first.get_or_insert_with(|| results.clone());
            (0..self.lanes).for_each(|lane| varying[lane] |= results[lane] ^ first[lane]);
        }
        varying
    }

    /// In how many lanes some of `bits` are taken for undefined.
    fn undefined_lanes(&mut self, bits: &[u32]) -> u64 {
        self.arguments[4] = self.gpu.upload(bits);
        let shape = (self.lanes as u32, self.lanes as u16);
        let findings = self
            .gpu
            .launch(self.module, "kernel", shape, &self.arguments);
        assert!(
            findings
                .iter()
                .all(|x| x.kind == FindingKind::Uninitialised),
            "{findings:?}"
        );
        findings.iter().map(|finding| finding.count).sum()
    }
}

fn widened(bits: u32, grain: u32) -> u32 {
    let fields = (0..32)
        .step_by(grain as usize)
        .map(|start| u32::MAX >> (32 - grain) << start);
    fields.filter(|field| field & bits != 0).sum()
}

fn check(target: Target) {
    let (snippets, mut gpu) = (snippets(target), Gpu::new(target));
    let module = gpu.load(target.assembly(&program(target, &snippets)));
    let garbage = gpu.map(&[0x5a; 256 * INPUTS], 0);
    (gpu.checker).allocated(garbage..garbage + 256 * INPUTS as u64, Contents::Undefined);
    let mut trials = Trials {
        gpu,
        module: &module,
        lanes: target.lanes as usize,
        arguments: [0, 0, garbage, 0, 0, 0],
    };
    let mut failures = Vec::new();
    for (index, Snippet { grain, code }) in snippets.iter().enumerate() {
        let (mut random, mut has_varied) = (Rng::with_seed(index as u64), false);
        // A product spreads each undefined element far, so it needs few of them.
        let rarities: &[u32] = if code.contains("_16x16x") || code.contains("_4x4x") {
            &[60, 100]
        } else {
            &[2, 3]
        };
        for &rarity in rarities {
            // As halves or as a whole, these are ordinary floats.
            let values = [(); 64 * INPUTS].map(|()| random.u32(..) & 0x03ff_03ff | 0x3c00_3c00);
            let masks = [(); 64 * INPUTS].map(|()| match random.u32(..rarity) {
                0 => [0xff, 0xff00, 0xffff, 0xffff_0000, !0][random.usize(..5)],
                _ => 0u32,
            });
            trials.arguments[..2].copy_from_slice(&[values, masks].map(|x| trials.gpu.upload(&x)));
            trials.arguments[5] = index as u64;
            let varying = trials.varying(&mut random);
            has_varied |= varying.iter().any(|bits| *bits != 0);

            let steady: Vec<_> = varying.iter().map(|bits| !widened(*bits, *grain)).collect();
            if trials.undefined_lanes(&steady) != 0 {
                failures.push(format!("bits that never change are undefined: {code}"));
            }
            let is_missed = |bit: u32| {
                let bits: Vec<_> = varying.iter().map(|bits| bits & 1u32 << bit).collect();
                let lanes = bits.iter().filter(|bits| **bits != 0).count() as u64;
                lanes != 0 && trials.undefined_lanes(&bits) != lanes
            };
            if (0..32).any(is_missed) {
                failures.push(format!("bits that change are defined: {code}"));
            }
        }
        if !has_varied {
            failures.push(format!("the garbage never showed: {code}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
