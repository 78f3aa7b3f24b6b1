//! One of ROCr's queues: a packet ring, its indices and its doorbell.

use std::ptr::{self, NonNull};

use anyroc_core::{Error, ErrorKind, Result};
use anyroc_support::lock;

use crate::fault;
use crate::gpu::Gpu;
use crate::health::QueueView;
use crate::kernel::QueueValues;
use crate::packet::Packet;
use crate::packet_ring::PacketRing;
use crate::status::call;
use crate::sys;

/// An AQL queue of ROCr's. Its indices and its doorbell are written through ROCr's functions, which
/// know how each generation's doorbell works, and which let profilers see the packets.
pub struct HardwareQueue {
    pub gpu: &'static Gpu,
    pub view: QueueView,
    pub values: QueueValues,
    doorbell: sys::Signal,
    written: u64,
}

impl HardwareQueue {
    /// An idle queue with `size` slots, or a spare one of any size unless it `may_create` one. The
    /// indices of a spare queue go on from where they were.
    pub fn new(gpu: &'static Gpu, size: u32, may_create: bool) -> Result<Self> {
        let spare = {
            let mut spares = lock(&gpu.spare_queues);
            let has_size = |spare: &mut QueueView| spare.ring.size() == u64::from(size);
            let fitting = spares.extract_if(.., has_size).next();
            fitting.or_else(|| spares.pop_if(|_| !may_create))
        };
        let raw = spare.map_or_else(|| Self::create(gpu, size), |spare| Ok(spare.pointer()))?;
        // SAFETY: it is one of ROCr's queues, and has no other user.
        unsafe { Self::adopt(gpu, raw) }
    }

    fn create(gpu: &'static Gpu, size: u32) -> Result<*mut sys::Queue> {
        const NO_HINT: u32 = u32::MAX;
        // A ROCr that was built with assertions aborts if it finds no memory for a queue.
        gpu.require_room(0)
            .map_err(|error| error.context("cannot make a queue"))?;
        let (api, agent, mut raw) = (gpu.api, gpu.agent.handle, ptr::null_mut());
        let (callback, data) = (
            fault::on_queue_error,
            ptr::without_provenance_mut(agent as usize),
        );
        // SAFETY: the agent is ROCr's, and the callback only compares its data with agents.
        unsafe {
            call!(
                api,
                hsa_queue_create(
                    agent,
                    size,
                    sys::QUEUE_TYPE_MULTI,
                    callback,
                    data,
                    NO_HINT,
                    NO_HINT,
                    &mut raw
                )
            )
        }
        .map_err(|error| error.context("cannot make a hardware queue"))?;
        Ok(raw)
    }

    /// # Safety
    /// `raw` is an idle queue of this GPU, which nothing else uses.
    unsafe fn adopt(gpu: &'static Gpu, raw: *mut sys::Queue) -> Result<Self> {
        let api = gpu.api;
        // SAFETY: `raw` is an `amd_queue_t`. These fields of it never change, and its ring
        // lives as long as it does.
        let queue = unsafe {
            let slots = NonNull::new((*raw).ring.cast());
            let slots = slots
                .ok_or_else(|| Error::new(ErrorKind::Vendor, "ROCr made a queue without a ring"))?;
            let address = raw.expose_provenance() as u64;
            let values = QueueValues {
                address,
                group_aperture_high: (*raw).group_aperture_high,
                private_aperture_high: (*raw).private_aperture_high,
            };
            let view = QueueView {
                address,
                ring: PacketRing::new(slots, (*raw).size),
            };
            Self {
                gpu,
                view,
                values,
                doorbell: (*raw).doorbell,
                written: view.write_index(api),
            }
        };
        gpu.health.watch(queue.view);
        // SAFETY: the queue is alive. Only packets with a completion signal pay for timestamps.
        unsafe { call!(api, hsa_amd_profiling_set_profiler_enabled(raw, 1)) }?;
        Ok(queue)
    }

    /// How many packets have been written to it, which is its write index.
    #[inline]
    pub fn written(&self) -> u64 {
        self.written
    }

    /// Reserves a slot for each packet and publishes it. Nothing between the two can fail, since an
    /// abandoned slot would stall the queue.
    ///
    /// # Safety
    /// The slots are free, and what the packets name stays valid until they have completed.
    #[inline]
    pub unsafe fn append(&mut self, packets: impl ExactSizeIterator<Item = Packet>) {
        let (first, ring) = (self.written, self.view.ring);
        self.written += packets.len() as u64;
        // SAFETY: the queue is alive, and this is its only producer.
        unsafe {
            (self.gpu.api.hsa_queue_store_write_index_relaxed)(self.view.pointer(), self.written)
        };
        for (index, packet) in (first..).zip(packets) {
            ring.publish(index, &packet);
        }
    }

    /// Tells the device about the packets that have been written. There must be at least one.
    #[inline]
    pub fn ring_doorbell(&mut self) {
        // SAFETY: the doorbell lives as long as the queue.
        unsafe {
            (self.gpu.api.hsa_signal_store_screlease)(self.doorbell, self.written as i64 - 1)
        };
    }
}

impl Drop for HardwareQueue {
    fn drop(&mut self) {
        let Gpu { api, health, .. } = self.gpu;
        health.forget(self.view);
        if self.gpu.agent.quirks.uses_destroyed_queues && !health.is_lost() {
            return lock(&self.gpu.spare_queues).push(self.view);
        }
        // Destroying a queue waits for ROCr's error handler, which never answers after some faults.
        // So the queue of a lost GPU is only stopped.
        let end = if health.is_lost() {
            api.hsa_queue_inactivate
        } else {
            api.hsa_queue_destroy
        };
        // SAFETY: the queue is alive, and is not used again.
        unsafe { end(self.view.pointer()) };
    }
}
