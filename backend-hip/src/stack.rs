//! The device's limit on each work-item's stack, which all code in the process shares.

use anyroc_core::{ErrorKind, Result};

use crate::context::Context;
use crate::sys;

impl Context {
    /// The limit in bytes, or `None` on early HIP, which does not know it.
    pub fn stack_limit(&self) -> Result<Option<u32>> {
        let mut bytes = 0;
        // SAFETY: it writes one integer.
        let status = self
            .status(|hip| unsafe { (hip.hipDeviceGetLimit)(&mut bytes, sys::LIMIT_STACK_SIZE) })?;
        if status != sys::SUCCESS {
            self.api.clear_last_error();
            return Ok(None);
        }
        Ok(bytes.try_into().ok())
    }

    /// Makes the limit at least `bytes`. It is never lowered, since other code may rely on it.
    pub fn raise_stack_limit(&self, bytes: u32) -> Result<()> {
        let Some(set_limit) = self.api.set_limit() else {
            return Ok(());
        };
        if self.stack_limit()?.is_none_or(|limit| limit >= bytes) {
            return Ok(());
        }
        // SAFETY: it takes integers.
        match self.status(|_| unsafe { set_limit(sys::LIMIT_STACK_SIZE, bytes as usize) })? {
            sys::SUCCESS => Ok(()),
            status => {
                let action = format!("give each work-item the configured stack of {bytes} bytes");
                Err(self.api.error(status, ErrorKind::Config, &action))
            }
        }
    }
}
