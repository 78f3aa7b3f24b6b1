//! The device's own copy of a packet. Comparing memory with it shows whether the host changed the
//! packet too early.

use std::sync::Arc;

use crate::kernel::{Descriptor, Name};
use crate::packet::Packet;

pub struct Fetched {
    pub index: u64,
    pub packet: Packet,
    /// For a dispatch.
    pub prepared: Option<Prepared>,
}

/// A dispatch's kernel and arguments as they were when the device first saw its packet.
pub struct Prepared {
    pub name: Arc<Name>,
    pub arguments: Vec<u8>,
    pub descriptor: Descriptor,
}
