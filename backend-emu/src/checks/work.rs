//! Tells the checker of each launch, copy and fill, and passes the findings on.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyroc_checker::{Checker, Launch, Reach, Turn};
use anyroc_core::{Finding, FindingKind, Intent, Result, Site};
use anyroc_emulator::FaultKind;
use anyroc_support::Shape;

use super::{EmuChecks, Trail};
use crate::block::{Block, Purpose};
use crate::context::Context;
use crate::executor::Executor;
use crate::kernel::Code;
use crate::memory::Place;

/// A piece of work, from its submission to its end.
pub(crate) struct Submitted {
    number: u64,
    intent: Intent,
    /// The blocks that it names, which count it among their users, and whether it may write to each.
    named: Vec<(Arc<Block>, bool)>,
    reaches: Vec<Reach>,
    _replay: Option<Arc<Replay>>,
    _unfinished: Arc<()>,
}

/// A replay, which its steps share with their queue until that gets anything else.
pub(crate) struct Replay(u64, Arc<Checker>);

impl Drop for Replay {
    fn drop(&mut self) {
        self.1.replay_ended(self.0);
    }
}

impl Submitted {
    fn turn(&self) -> Turn<'_> {
        (self.intent.step.as_ref()).map_or(Turn::InOrder, |step| Turn::Step {
            replay: step.replay,
            index: step.index,
            after: &step.after,
        })
    }

    /// The first command of a fill stands for all of it.
    fn is_continued(&self) -> bool {
        (self.intent.step.as_ref()).is_some_and(|step| step.is_continued)
    }

    fn may_write(&self, block: &Arc<Block>) -> Option<bool> {
        let named = self.named.iter().filter(|(it, _)| Arc::ptr_eq(it, block));
        named.map(|&(_, is_writable)| is_writable).max()
    }
}

impl Drop for Submitted {
    fn drop(&mut self) {
        for (block, _) in &self.named {
            block.users.fetch_sub(1, Ordering::AcqRel);
        }
    }
}

impl EmuChecks {
    /// `replay` is that of the queue's last work, and becomes that of this.
    pub(crate) fn submit(&self, intent: Intent, replay: &mut Option<Arc<Replay>>) -> Submitted {
        *replay = intent.step.as_ref().map(|step| {
            let same = replay.take().filter(|last| last.0 == step.replay);
            same.unwrap_or_else(|| Arc::new(Replay(step.replay, self.checker.clone())))
        });
        let (mut named, mut reaches) = (Vec::new(), Vec::new());
        for (range, is_writable) in intent.ranges.iter().cloned() {
            let Some(block) = self.space.block_from(range.start) else {
                continue;
            };
            // To name one of a program's globals does not rule out the others.
            if block.span.purpose == Purpose::Buffer {
                reaches.push(Reach { range, is_writable });
            }
            block.users.fetch_add(1, Ordering::AcqRel);
            named.push((block, is_writable));
        }
        Submitted {
            number: self.submissions.fetch_add(1, Ordering::AcqRel),
            intent,
            named,
            reaches,
            _replay: replay.clone(),
            _unfinished: self.ledger.work.clone(),
        }
    }

    /// For work that the calling thread does at once.
    pub(crate) fn submit_now(&self, range: Range<u64>, is_writable: bool) -> Submitted {
        let intent = Intent {
            ranges: vec![(range, is_writable)],
            ..Intent::default()
        };
        self.submit(intent, &mut None)
    }

    /// A kernel's fault is a finding. Only an interruption or a failure of the emulator is an error.
    pub(crate) fn launch(
        &self,
        context: &Context,
        executor: &mut Executor,
        (code, shape, arguments): (&Code, Shape, &[u8]),
        mut work: Submitted,
        queue: &Trail,
    ) -> Result<()> {
        self.space.unmap_dropped(work.number);
        let kernel = code.metadata.demangled().to_string();
        let mut findings = std::mem::take(&mut work.intent.findings);
        for site in findings.iter_mut().flat_map(|finding| &mut finding.sites) {
            site.kernel = Some(kernel.clone());
            site.step = work.intent.step.as_ref().map(|step| step.index);
        }
        let launch = Launch {
            kernel: &kernel,
            turn: work.turn(),
            pointers: &pointers(code, arguments),
            reaches: &work.reaches,
        };
        let mut touched = Vec::new();
        let stopped = executor.execute(
            context,
            code,
            shape,
            arguments,
            |view, dispatch, controls| {
                let (emulator, lines) = (&context.emulator, &context.debug_info);
                let outcome =
                    (self.checker).run(emulator, view, dispatch, controls, &launch, lines);
                findings.extend(outcome.findings);
                touched = view.touched();
                outcome.fault
            },
        )?;
        if let Some(stopped) = stopped {
            // The kernel may have left a request to the host half made.
            *executor = Executor::default();
            if *stopped.fault.kind() == FaultKind::Cancelled {
                let mut all = self.ledger.all.take();
                all.append(&mut findings);
                return Err(stopped.error(context, code, arguments).with_findings(all));
            }
            let mut faults = findings.iter_mut();
            if let Some(fault) = faults.find(|finding| finding.kind == FindingKind::Fault)
                && let Some(complaint) = stopped.complaint.lines().next()
            {
                fault.message = format!("{}: {complaint}", fault.message);
            }
            // The checker keeps only so many findings of a kind, but a fault must never pass unseen.
            if findings.is_empty() {
                let message = stopped.fault.to_string();
                findings.push(Finding::new(FindingKind::Fault, message, Vec::new()));
            }
        }
        self.pass_on(findings, &work, &touched, queue);
        Ok(())
    }

    pub(crate) fn copy(&self, to: &Place, from: Range<u64>, work: &Submitted, queue: &Trail) {
        let findings = match work.is_continued() {
            true => Vec::new(),
            false => self.checker.copy(work.turn(), to.address(), from.clone()),
        };
        self.pass_on(findings, work, &[], queue);
        if to.is_on_host {
            self.read(from, work, queue);
        }
    }

    /// An upload or a fill, of the first range that `work` names.
    pub(crate) fn write(&self, work: &Submitted, queue: &Trail) {
        let findings = match work.intent.ranges.first() {
            Some((range, _)) if !work.is_continued() => {
                self.checker.write(work.turn(), range.clone())
            }
            _ => Vec::new(),
        };
        self.pass_on(findings, work, &[], queue);
    }

    /// A copy to the host.
    pub(crate) fn read(&self, from: Range<u64>, work: &Submitted, queue: &Trail) {
        self.pass_on(Vec::new(), work, &[], queue);
        // A kernel that has a finding may well have left its output unwritten.
        if queue.is_empty()
            && let Some(address) = self.checker.first_unwritten(from)
            && let Some(Block { span, .. }) = self.space.block_from(address).as_deref()
        {
            let message = format!(
                "nothing has written byte {} of a buffer of {} bytes that is copied to the host",
                address - span.address,
                span.size
            );
            let mut site = Site::default();
            site.action = "download".into();
            site.step = work.intent.step.as_ref().map(|step| step.index);
            let finding = Finding::new(FindingKind::Uninitialised, message, vec![site]);
            self.pass_on(vec![finding], work, &[], queue);
        }
    }

    /// Gives the queue the findings behind all that `work` used, and its own. Whatever it may have
    /// written then depends on all the queue's.
    fn pass_on(
        &self,
        findings: Vec<Finding>,
        work: &Submitted,
        touched: &[Arc<Block>],
        queue: &Trail,
    ) {
        let used = || work.named.iter().map(|(block, _)| block).chain(touched);
        used().for_each(|block| queue.inherit(&block.trail));
        let has_broken_word = (findings.iter()).any(|it| it.kind == FindingKind::ReadOnlyWrite);
        if !findings.is_empty() {
            queue.add(findings);
            self.ledger.all.inherit(queue);
        }
        if queue.is_empty() {
            return;
        }
        let is_written = |block: &&Arc<Block>| match work.may_write(block) {
            Some(is_writable) => is_writable || has_broken_word,
            None => block.span.purpose == Purpose::Buffer,
        };
        (used().filter(is_written)).for_each(|block| block.trail.inherit(queue));
    }
}

/// The name or number of each argument that is wide enough to be an address, with its value.
fn pointers(code: &Code, arguments: &[u8]) -> Vec<(String, u64)> {
    let wide = (code.metadata.args().iter().enumerate()).filter(|(_, arg)| arg.size() == 8);
    wide.filter_map(|(index, arg)| {
        let bytes = arguments.get(arg.offset() as usize..)?.first_chunk()?;
        // clang adds `.coerce` to the name of a pointer in HIP.
        let name = arg.name().and_then(|name| name.split('.').next());
        let name = name.map_or_else(|| index.to_string(), str::to_owned);
        Some((name, u64::from_le_bytes(*bytes)))
    })
    .collect()
}
