//! What an observer is shown.

use std::sync::Mutex;

use anyroc_emulator::{
    Controls, Counter, GroupObserver, Listing, MemoryAccess, Observer, Processor, Synchronisation,
    WaveView,
};
use anyroc_test_support::{Trial, case};

use crate::gpu::Gpu;
use crate::rdna::launch;
use crate::target::Target;
use crate::tools::assembler_needs;

/// Each instruction, and then what is noted for it.
type Script = &'static [(&'static str, &'static str)];

#[rustfmt::skip]
const GFX942: Script = &[
    ("s_load_dword s2, s[0:1], 8", "[Lds]; scalar Load Global Wave 4 at 8"),
    ("v_lshlrev_b32 v1, 2, v0", ""),
    ("s_nop 0", ""),
    ("global_load_dword v2, v1, s[0:1] offset:16 sc1", "[Load]; Load Global Device 4 at 16 20"),
    ("s_waitcnt vmcnt(17) lgkmcnt(2)", "wait [Some(17), None, Some(2), None]"),
    ("ds_write2_b32 v1, v2, v2 offset1:8", "[Lds]; Store Group Wave 4 at 0 4; Store Group Wave 4 at 32 36"),
    ("buffer_wbl2 sc0 sc1", "Cache { writes_back: true, invalidates: false, scope: System }"),
    ("s_barrier", "Barrier { signals: true, waits: true }"),
    ("global_atomic_swap v2, v1, v2, s[0:1] sc0", "[Load]; Atomic { operation: Swap, returns: true } Global Device 4 at 0 4"),
    ("scratch_store_short off, v2, off offset:2", "[Load]; Store Private Wave 2 at 2 2"),
];

#[rustfmt::skip]
const GFX1100: Script = &[
    ("v_lshlrev_b32 v1, 3, v0", ""),
    ("global_store_b64 v1, v[2:3], s[0:1]", "[Store]; Store Global Wave 8 at 0 8"),
    ("s_waitcnt vmcnt(33) lgkmcnt(5)", "wait [Some(33), None, Some(5), None]"),
    ("s_waitcnt_vscnt null, 1", "wait [None, Some(1), None, None]"),
    ("global_load_u8 v2, v1, s[0:1] glc", "[Load]; Load Global System 1 at 0 8"),
    ("buffer_gl0_inv", "Cache { writes_back: false, invalidates: true, scope: Group }"),
];

#[rustfmt::skip]
const GFX1201: Script = &[
    ("s_load_b64 s[2:3], s[0:1], 0", "[Scalar]; scalar Load Global Wave 8 at 0"),
    ("s_wait_kmcnt 0", "wait [None, None, None, Some(0)]"),
    ("s_mov_b64 s[2:3], src_shared_base", ""),
    ("v_dual_mov_b32 v2, 12 :: v_dual_mov_b32 v3, s3", ""),
    ("flat_atomic_add_u32 v[2:3], v0 scope:SCOPE_DEV", "[Store, Lds]; Atomic { operation: Add, returns: false } Group Device 4 at 12 12"),
    ("s_wait_storecnt_dscnt 0x203", "wait [None, Some(2), Some(3), None]"),
    ("s_barrier_signal -1", "Barrier { signals: true, waits: false }"),
    ("s_barrier_wait -1", "Barrier { signals: false, waits: true }"),
    ("global_inv scope:SCOPE_SE", "Cache { writes_back: false, invalidates: true, scope: Group }"),
];

pub fn cases() -> Vec<Trial> {
    let make = |(processor, script)| {
        let target = Target::usual(processor);
        case(
            format!("observer::{target}"),
            &assembler_needs(),
            move || check(target, script),
        )
    };
    [
        (Processor::GFX942, GFX942),
        (Processor::GFX1100, GFX1100),
        (Processor::GFX1201, GFX1201),
    ]
    .map(make)
    .into()
}

/// For each instruction, its address, its listing and the notes on it.
#[derive(Default)]
struct Log(Mutex<Vec<(u64, Listing, Vec<String>)>>);

impl Observer for Log {
    fn begin_group(&self, id: [u32; 3], size: [u32; 3], _: usize) -> Box<dyn GroupObserver + '_> {
        assert_eq!((id, size), ([0; 3], [2, 1, 1]));
        Box::new(self)
    }
}

impl GroupObserver for &Log {
    fn instruction(&mut self, wave: WaveView<'_>, listing: &Listing) {
        assert_eq!(
            (wave.index(), wave.exec(), &wave.vector(0)[..2]),
            (0, 3, &[0, 1][..])
        );
        let counters = [Counter::Load, Counter::Store, Counter::Lds, Counter::Scalar];
        let note = match listing.synchronisation {
            Some(Synchronisation::Wait(wait)) => {
                format!("wait {:?}", counters.map(|counter| wait.count(counter)))
            }
            Some(other) => format!("{other:?}"),
            None if listing.counters.is_empty() => String::new(),
            None => format!("{:?}", listing.counters),
        };
        self.0
            .lock()
            .unwrap()
            .push((wave.pc(), listing.clone(), vec![note]));
    }

    fn access(&mut self, wave: WaveView<'_>, access: &MemoryAccess<'_>) {
        let MemoryAccess {
            kind,
            segment,
            scope,
            size,
            ..
        } = access;
        let unit = if access.is_scalar { "scalar " } else { "" };
        let lanes = access
            .addresses
            .iter()
            .enumerate()
            .filter(|(lane, _)| access.lanes >> lane & 1 != 0);
        // The lower half of a global address is the offset into its buffer.
        let places: Vec<_> = lanes
            .map(|(_, address)| (*address as u32).to_string())
            .collect();
        let mut log = self.0.lock().unwrap();
        let (pc, _, notes) = log.last_mut().unwrap();
        assert_eq!(wave.pc(), *pc);
        notes.push(format!(
            "{unit}{kind:?} {segment:?} {scope:?} {size} at {}",
            places.join(" ")
        ));
    }
}

fn check(target: Target, script: Script) {
    let mut gpu = Gpu::new(target.processor);
    let source: String = script.iter().map(|(code, _)| format!("{code};")).collect();
    let buffer = gpu.upload(&[0u32; 8]);
    let (dispatch, mut pc) = launch(&mut gpu, target, &(source + "s_endpgm"), buffer, 2);
    let (dispatch, log) = (
        dispatch.group_segment_size(64).private_segment_size(4),
        Log::default(),
    );
    // Code that was decoded without the observer is not used with it, nor the other way round.
    gpu.run(&dispatch).unwrap();
    (gpu.emulator
        .observe(&gpu, &dispatch, &Controls::default(), &log))
    .unwrap();
    gpu.run(&dispatch).unwrap();

    let log = log.0.into_inner().unwrap();
    assert_eq!(log.len(), script.len() + 1);
    for ((address, listing, notes), (code, expected)) in log.iter().zip(script) {
        assert!(
            code.starts_with(listing.name.split(' ').next().unwrap()),
            "{code}: {listing:?}"
        );
        assert_eq!(
            (*address, notes.join("; ").as_str()),
            (pc, *expected),
            "{code}"
        );
        pc += listing.size as u64;
    }
}
