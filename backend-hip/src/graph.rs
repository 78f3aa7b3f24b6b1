//! A graph that is one chain of nodes. It is built node by node, because stream capture restricts
//! what other threads may call, and misses module launches on HIP 5.2.

use std::ffi::{c_uint, c_void};
use std::ptr;

use anyroc_core::{Command, ErrorKind, Launch, Result, downcast};

use crate::context::Context;
use crate::kernel::{ArgumentPointers, HipKernel};
use crate::memory::{address_of, can_fill, fill_value};
use crate::sys::{self, Handle, Platform, Status, amd, nvidia};

pub struct Graph {
    context: Context,
    /// The original is kept because an update names a node of the executable by its original.
    graph: Handle,
    nodes: Vec<Handle>,
    pub executable: Handle,
    arguments: ArgumentPointers,
}

impl Graph {
    /// A graph of `commands`, or `None` if the library does not take one of them.
    ///
    /// # Safety
    /// The terms of [`Device::record`](anyroc_core::Device::record).
    pub unsafe fn new(context: Context, commands: &[Command<'_>]) -> Result<Option<Self>> {
        let mut graph = Self {
            context,
            graph: Handle::NULL,
            nodes: Vec::with_capacity(commands.len()),
            executable: Handle::NULL,
            arguments: ArgumentPointers::new(),
        };
        // SAFETY: the caller vouches for the commands.
        let status = context.with(|| unsafe { graph.build(commands) })?;
        Ok(graph.accepted(status)?.then_some(graph))
    }

    /// Gives the node at `index` a new grid and new arguments, and says whether the library took them.
    ///
    /// # Safety
    /// That node launches the same kernel.
    pub unsafe fn update(&mut self, index: usize, launch: &Launch<'_>) -> Result<bool> {
        let (context, executable, node) = (self.context, self.executable, self.nodes[index]);
        // SAFETY: the caller's terms.
        let set = |description| unsafe {
            (context.api.table.hipGraphExecKernelNodeSetParams)(executable, node, description)
        };
        let status = context.with(|| self.with_kernel_node(launch, set))?;
        self.accepted(status)
    }

    /// Whether `status` is a success. Most failures are no errors: graphs refuse some things that
    /// plain calls take, and the plain call that follows reports any other problem better.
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
        if !kernel.can_be_in_a_graph {
            return Ok(sys::NOT_SUPPORTED);
        }
        let (function, arguments, extra) = (
            kernel.function,
            self.arguments.point_at(launch, kernel.takes_rank, None),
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

impl Drop for Graph {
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
