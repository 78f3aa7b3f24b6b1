//! What a program and its kernels and globals share, and its release.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyroc_core as backend;

use crate::device::{DeferredRelease, Device};
use crate::launch::Signature;

/// The backend's objects of a program: one part for each code object.
pub(super) struct Module {
    pub kernels: Mutex<HashMap<String, Arc<Signature>>>,
    pub parts: Vec<Box<dyn backend::Program>>,
    pub device: Device,
}

impl Drop for Module {
    fn drop(&mut self) {
        let kernels_then_parts = (
            std::mem::take(&mut self.kernels),
            std::mem::take(&mut self.parts),
        );
        self.device
            .context()
            .retire(DeferredRelease::Other(Box::new(kernels_then_parts)));
    }
}
