//! Chooses the next packet of a compute queue.
//!
//! Hardware starts a kernel that lacks the barrier bit while earlier ones still run, so it may finish
//! first. The simulated device runs one at a time, and shuffles such kernels instead. A missing
//! barrier then changes the result, as it could on hardware.

use std::collections::VecDeque;

use crate::fetched::Fetched;
use crate::packet::Body;

/// The most kernels that count as running together.
const WINDOW: usize = 32;

/// Takes the oldest packet, or a kernel that could overtake it.
pub fn take_next(packets: &mut VecDeque<Fetched>) -> Option<Fetched> {
    let oldest = packets.front()?;
    let overtakers = match oldest.packet.body {
        Body::Dispatch(_) => (packets.iter().take(WINDOW).skip(1))
            .take_while(|fetched| may_overtake(fetched))
            .count(),
        _ => 0,
    };
    let seed = oldest.index * WINDOW as u64 + overtakers as u64;
    packets.remove(fastrand::Rng::with_seed(seed).usize(..=overtakers))
}

/// ROCr sizes scratch by the packet at the read index, so a kernel that has scratch keeps its turn.
fn may_overtake(Fetched { packet, .. }: &Fetched) -> bool {
    !packet.barrier && matches!(&packet.body, Body::Dispatch(launch) if launch.private_segment == 0)
}
