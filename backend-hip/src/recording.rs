//! A recording: a graph that is one chain of nodes, built node by node, since stream capture
//! restricts what other threads may call and misses module launches on HIP 5.2.

use std::ffi::{c_uint, c_void};
use std::ptr;

use anyroc_core::{Command, ErrorKind, Launch, Recording, Result, downcast};

use crate::context::Context;
use crate::kernel::{ArgumentPointers, HipKernel};
use crate::memory::{address_of, can_fill, fill_value};
use crate::sys::{self, Handle, Platform, Status, amd, nvidia};

/// HIP takes new argument memory for each update and frees it only with the graph. After this many
/// updates, and this many for each node, the graph is built anew.
const AMD_UPDATES: (usize, usize) = (4096, 16);

pub struct HipRecording {
    context: Context,
    /// Kept because updates name the executable's nodes by their originals.
    graph: Handle,
    nodes: Vec<Handle>,
    pub executable: Handle,
    arguments: ArgumentPointers,
    updates_left: usize,
}

impl HipRecording {
    /// `None` if a loop of plain calls is to do the work.
    ///
    /// # Safety
    /// The terms of [`Device::record`](anyroc_core::Device::record).
    pub unsafe fn new(context: Context, commands: &[Command<'_>]) -> Result<Option<Self>> {
        let quirks = &context.api.quirks;
        if quirks.graphs_are_slow {
            return Ok(None);
        }
        let updates_left = if quirks.graph_updates_leak {
            AMD_UPDATES.0 + AMD_UPDATES.1 * commands.len()
        } else {
            usize::MAX
        };
        let mut recording = Self {
            context,
            graph: Handle::NULL,
            nodes: Vec::with_capacity(commands.len()),
            executable: Handle::NULL,
            arguments: ArgumentPointers::new(),
            updates_left,
        };
        // SAFETY: the caller vouches for the commands.
        let status = context.with(|| unsafe { recording.build(commands) })?;
        Ok(recording.accepted(status)?.then_some(recording))
    }

    /// Graphs refuse some things that plain calls take, and the plain call reports the rest better.
    fn accepted(&self, status: Status) -> Result<bool> {
        match self.context.api.check(status, "build a graph") {
            Err(error) if error.kind() == ErrorKind::DeviceLost => Err(error),
            outcome => Ok(outcome.is_ok()),
        }
    }

    /// # Safety
    /// As for [`new`](Self::new), and the device is current.
    unsafe fn build(&mut self, commands: &[Command<'_>]) -> Result<Status> {
        let hip = &self.context.api.table;
        // SAFETY: each call writes one handle, and the caller vouches for the commands.
        unsafe {
            let mut status = (hip.hipGraphCreate)(&mut self.graph, 0);
            for command in commands {
                if status == sys::SUCCESS {
                    status = self.append(command)?;
                }
            }
            if status == sys::SUCCESS {
                let mut executable = Handle::NULL;
                status = (hip.hipGraphInstantiateWithFlags)(&mut executable, self.graph, 0);
                if status == sys::SUCCESS {
                    self.executable = executable;
                }
            }
            Ok(status)
        }
    }

    /// # Safety
    /// As for [`build`](Self::build).
    unsafe fn append(&mut self, command: &Command<'_>) -> Result<Status> {
        let Context { api, primary, .. } = self.context;
        let (graph, previous) = (self.graph, self.nodes.last().copied());
        let (after, count) = previous
            .as_ref()
            .map_or((ptr::null(), 0), |node| (ptr::from_ref(node), 1));
        let mut node = Handle::NULL;
        // SAFETY: each description is the platform's own, and is copied by the call.
        let status = unsafe {
            match (*command, &api.platform) {
                (Command::Launch(launch), _) => self.with_kernel_node(&launch, |description| {
                    (api.table.hipGraphAddKernelNode)(&mut node, graph, after, count, description)
                })?,
                (Command::Copy { to, from, size }, Platform::Amd(hip, _)) => {
                    let (to, from, kind) = (address_of(to), address_of(from), amd::COPY_BY_ADDRESS);
                    (hip.hipGraphAddMemcpyNode1D)(
                        &mut node, graph, after, count, to, from, size, kind,
                    )
                }
                (Command::Copy { to, from, size }, Platform::Nvidia(cuda)) => {
                    let copy = nvidia::Copy3d::linear(address_of(to), address_of(from), size);
                    (cuda.cuGraphAddMemcpyNode)(&mut node, graph, after, count, &copy, primary)
                }
                (Command::Fill { to, size, pattern }, _)
                    if !can_fill(api, address_of(to), size, pattern) =>
                {
                    sys::NOT_SUPPORTED
                }
                (Command::Fill { to, size, pattern }, Platform::Amd(hip, _)) => {
                    let fill = amd::FillNode {
                        to: address_of(to),
                        element_size: pattern.len() as c_uint,
                        height: 1,
                        pitch: size,
                        value: fill_value(pattern),
                        width: size / pattern.len(),
                    };
                    (hip.hipGraphAddMemsetNode)(&mut node, graph, after, count, &fill)
                }
                (Command::Fill { to, size, pattern }, Platform::Nvidia(cuda)) => {
                    let fill = nvidia::FillNode {
                        to: address_of(to),
                        pitch: 0,
                        value: fill_value(pattern),
                        element_size: pattern.len() as c_uint,
                        width: size / pattern.len(),
                        height: 1,
                    };
                    (cuda.cuGraphAddMemsetNode)(&mut node, graph, after, count, &fill, primary)
                }
                _ => sys::NOT_SUPPORTED,
            }
        };
        self.nodes.push(node);
        Ok(status)
    }

    /// Calls `call` with the platform's description of `launch`.
    fn with_kernel_node(
        &mut self,
        launch: &Launch<'_>,
        call: impl FnOnce(*const c_void) -> Status,
    ) -> Result<Status> {
        let kernel = downcast::<HipKernel>(launch.kernel)?;
        if kernel.printf.is_some() {
            return Ok(sys::NOT_SUPPORTED);
        }
        let (function, arguments, extra) = (
            kernel.function,
            self.arguments.point_at(launch, None),
            ptr::null_mut(),
        );
        let (groups, group_size, group_memory) = (
            launch.groups,
            launch.group_size,
            launch.dynamic_group_memory,
        );
        Ok(match self.context.api.platform {
            Platform::Amd(..) => {
                let node = amd::KernelNode {
                    group_size,
                    extra,
                    function,
                    groups,
                    arguments,
                    group_memory,
                };
                call((&raw const node).cast())
            }
            Platform::Nvidia(_) => {
                let node = nvidia::KernelNode {
                    function,
                    groups,
                    group_size,
                    group_memory,
                    arguments,
                    extra,
                };
                call((&raw const node).cast())
            }
        })
    }
}

// SAFETY: on both platforms an update leaves the replays that were started earlier as they were.
unsafe impl Recording for HipRecording {
    unsafe fn update(&mut self, index: usize, command: &Command<'_>) -> Result<bool> {
        let (Command::Launch(launch), 1..) = (command, self.updates_left) else {
            return Ok(false);
        };
        self.updates_left -= 1;
        let (context, executable, node) = (self.context, self.executable, self.nodes[index]);
        // SAFETY: the caller vouches that the node launches this kernel.
        let set = |description| unsafe {
            (context.api.table.hipGraphExecKernelNodeSetParams)(executable, node, description)
        };
        let status = context.with(|| self.with_kernel_node(launch, set))?;
        self.accepted(status)
    }
}

impl Drop for HipRecording {
    fn drop(&mut self) {
        // SAFETY: the device has finished with the graph.
        unsafe {
            if self.executable != Handle::NULL {
                self.context
                    .release(|hip| (hip.hipGraphExecDestroy)(self.executable));
            }
            if self.graph != Handle::NULL {
                self.context
                    .release(|hip| (hip.hipGraphDestroy)(self.graph));
            }
        }
    }
}
