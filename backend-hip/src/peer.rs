//! Access from one GPU to the memory of another.

use std::ptr;

use anyroc_core::{ErrorKind, Result};

use crate::context::Context;
use crate::sys::{self, Platform};

impl Context {
    /// Lets this device and `peer` reach each other's memory, and returns whether they can. Both
    /// directions are needed, since the driver may give a copy to the engines of either.
    pub fn connect(&self, peer: &Context) -> Result<bool> {
        if !ptr::eq(self.api, peer.api) {
            return Ok(false);
        }
        Ok(self.ordinal == peer.ordinal
            || self.can_reach(peer)?
                && peer.can_reach(self)?
                && self.enable_access(peer)?
                && peer.enable_access(self)?)
    }

    fn can_reach(&self, peer: &Context) -> Result<bool> {
        let (own, other) = (
            self.api.device(self.ordinal)?,
            self.api.device(peer.ordinal)?,
        );
        let mut answer = 0;
        // SAFETY: it writes one integer.
        self.call("ask about another GPU", |hip| unsafe {
            (hip.hipDeviceCanAccessPeer)(&mut answer, own, other)
        })?;
        Ok(answer != 0)
    }

    fn enable_access(&self, peer: &Context) -> Result<bool> {
        // SAFETY: the peer is a device of the same library.
        let status = self.status(|_| unsafe {
            match &self.api.platform {
                Platform::Amd(hip, _) => (hip.hipDeviceEnablePeerAccess)(peer.ordinal, 0),
                Platform::Nvidia(cuda) => (cuda.cuCtxEnablePeerAccess)(peer.primary, 0),
            }
        })?;
        // A GPU may have only so many peers. Past them, copies still work through the host.
        match self.api.check(status, "reach another GPU") {
            Err(error) if error.kind() == ErrorKind::DeviceLost => Err(error),
            _ => Ok(matches!(status, sys::SUCCESS | sys::PEER_ALREADY_ENABLED)),
        }
    }
}
