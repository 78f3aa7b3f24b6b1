//! One graph of the library. It is built node by node, because stream capture would restrict what
//! other threads may call.

use std::ffi::{c_uint, c_void};
use std::ptr;

use anyroc_core::{Command, ErrorKind, Launch, Result, downcast};
use anyroc_support::lock;

use crate::capture::HipCaptured;
use crate::context::Context;
use crate::kernel::{ArgumentPointers, HipKernel};
use crate::memory::{address_of, can_fill, fill_value};
use crate::plan::Node;
use crate::sys::{self, Handle, Platform, Status, amd, nvidia};

pub struct Graph {
    context: Context,
    /// The original is kept because an update names a node of the executable by its original.
    graph: Handle,
    nodes: Vec<Handle>,
    executable: Handle,
    arguments: ArgumentPointers,
}

impl Graph {
    fn empty(context: Context, graph: Handle) -> Self {
        Self {
            context,
            graph,
            nodes: Vec::new(),
            executable: Handle::NULL,
            arguments: ArgumentPointers::new(),
        }
    }

    /// A graph of some of `commands`, or `None` if the library does not take one of them.
    ///
    /// # Safety
    /// The terms of [`Device::record`](anyroc_core::Device::record).
    pub unsafe fn new(
        context: Context,
        commands: &[Command<'_>],
        nodes: &[Node],
    ) -> Result<Option<Self>> {
        let mut graph = Self::empty(context, Handle::NULL);
        // SAFETY: the caller vouches for the commands.
        let status = context.with(|| unsafe { graph.build(commands, nodes) })?;
        Ok(graph.accepted(status)?.then_some(graph))
    }

    /// # Safety
    /// The caller gives up a graph of this device.
    pub unsafe fn adopt(context: Context, graph: Handle) -> Result<Self> {
        let mut graph = Self::empty(context, graph);
        // SAFETY: the device is current.
        context.call("prepare the captured work", |_| unsafe {
            graph.instantiate()
        })?;
        Ok(graph)
    }

    /// # Safety
    /// Its work is sound to run, and the stream is alive.
    #[inline]
    pub unsafe fn launch(&self, stream: Handle) -> Result<()> {
        // SAFETY: the caller's terms.
        self.context.call("replay the graph", |hip| unsafe {
            (hip.hipGraphLaunch)(self.executable, stream)
        })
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
    unsafe fn build(&mut self, commands: &[Command<'_>], nodes: &[Node]) -> Result<Status> {
        let (api, mut root) = (self.context.api, None);
        let has_branches = nodes.iter().filter(|node| node.after.is_empty()).count() > 1;
        // SAFETY: each call writes one handle, and the caller vouches for the commands.
        unsafe {
            let mut status = (api.table.hipGraphCreate)(&mut self.graph, 0);
            if status == sys::SUCCESS && has_branches && api.quirks.starts_branches_early {
                let root = root.insert(Handle::NULL);
                status = (api.table.hipGraphAddEmptyNode)(root, self.graph, ptr::null(), 0);
            }
            for node in nodes {
                if status == sys::SUCCESS {
                    let earlier = node.after.iter().map(|&place| self.nodes[place]);
                    let earlier: Vec<_> = earlier
                        .chain(root.filter(|_| node.after.is_empty()))
                        .collect();
                    status = self.append(&commands[node.command], &earlier)?;
                }
            }
            Ok(match status {
                sys::SUCCESS => self.instantiate(),
                failure => failure,
            })
        }
    }

    /// # Safety
    /// The device is current.
    unsafe fn instantiate(&mut self) -> Status {
        let (hip, mut executable) = (&self.context.api.table, Handle::NULL);
        // SAFETY: the graph is alive, and the call writes one handle.
        let status = unsafe { (hip.hipGraphInstantiateWithFlags)(&mut executable, self.graph, 0) };
        if status == sys::SUCCESS {
            self.executable = executable;
        }
        status
    }

    /// Adds a node that follows the nodes `earlier`.
    ///
    /// # Safety
    /// As for [`build`](Self::build).
    unsafe fn append(&mut self, command: &Command<'_>, earlier: &[Handle]) -> Result<Status> {
        let (Context { api, primary, .. }, graph) = (self.context, self.graph);
        let (after, count) = match earlier.len() {
            0 => (ptr::null(), 0),
            count => (earlier.as_ptr(), count),
        };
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
                (Command::Captured(work), _) => {
                    let child = lock(&downcast::<HipCaptured>(work)?.0);
                    (api.table.hipGraphAddChildGraphNode)(
                        &mut node,
                        graph,
                        after,
                        count,
                        child.graph,
                    )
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
