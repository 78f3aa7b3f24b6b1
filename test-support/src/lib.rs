//! What anyroc's own tests and benchmarks share: visible skips, time limits, the folder of
//! downloads, and tables of figures.

pub mod bench;
mod paths;
mod process;
pub mod sim;
mod trials;

pub use libtest_mimic::Trial;
pub use paths::{downloads, on_path, workspace};
pub use process::{output_within, succeed_within};
pub use trials::{Need, case, is_required, run, test_all};
