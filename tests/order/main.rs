//! The facade's ordering core, compiled against `shuttle` and run on fake queues.
//!
//! The modules with a path are the library's own files. Only `sync` and `dispatch` are replaced, so the
//! model checker decides which thread goes on at every lock and every atomic.

#![allow(dead_code, reason = "the library uses what these tests do not")]

#[path = "../../src/order/graph.rs"]
mod graph;
#[path = "../../src/order/history.rs"]
mod history;
#[path = "../../src/order/lock.rs"]
mod lock;
#[path = "../../src/order/position.rs"]
mod position;
#[path = "../../src/order/retire.rs"]
mod retire;
#[path = "../../src/order/submit.rs"]
mod submit;
#[path = "../../src/order/table.rs"]
mod table;
#[path = "../../src/order/timeline.rs"]
mod timeline;
#[path = "../../src/order/timelines.rs"]
mod timelines;
#[path = "../../src/order/usage.rs"]
mod usage;

mod sync {
    pub use shuttle::sync::atomic::{AtomicBool, AtomicU64};
    pub use shuttle::sync::{Condvar, Mutex, MutexGuard};
    pub use shuttle::thread_local;
}

mod dispatch {
    pub(crate) use crate::fake::FakeQueue as AnyQueue;
}

mod edges;
mod fake;
mod ranges;
mod rules;
mod schedules;
mod threads;
mod world;
