//! Changing the recorded launches of a batch.

use std::collections::BTreeSet;
use std::ptr;

use anyroc_core::Result;

use super::entry::{Entry, RecordedLaunch, Work};
use super::handle::{Batch, Step};
use crate::launch::{
    ArgList, Argument, Arguments, CheckedLaunch, Grid, RawArgument, Variable, uses_of,
};
use crate::memory::OwnedUses;
use crate::order::Tracked;
use crate::program::Kernel;
use crate::refusal::invalid_argument;

/// What a batch knows of a [`Variable`].
#[derive(Default)]
pub(super) struct SharedArgument {
    /// A list of the one value that it was last set to, if it has been.
    value: ArgList,
    /// The entries that have it, each with the index of the argument.
    places: BTreeSet<(usize, usize)>,
}

fn are_same(old: &OwnedUses, new: &OwnedUses) -> bool {
    old.len() == new.len()
        && old.iter().zip(new).all(|((old, before), (new, after))| {
            ptr::eq(old.usage(), new.usage()) && old.range() == new.range() && before == after
        })
}

impl Batch {
    /// Gives a recorded launch a new grid and new arguments. Replays that have been started keep
    /// the old ones. After an error the launch is as it was.
    ///
    /// # Errors
    /// Those of [`launch`](Self::launch), and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if
    /// `step` is not a launch of this batch.
    pub fn update(&mut self, step: Step, grid: Grid, args: impl Arguments) -> Result<()> {
        let index = self.index_of(step)?;
        let new = self.checked_launch(&self.launch_at(index)?.kernel, grid, ArgList::of(&args))?;
        self.replace(index, new);
        Ok(())
    }

    /// As [`update`](Self::update), but it changes only the argument at `index`, counted from 0.
    ///
    /// # Errors
    /// Those of [`update`](Self::update), and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the
    /// launch has no such argument, or was given [`PackedArgs`](crate::PackedArgs).
    pub fn set_argument(&mut self, step: Step, index: usize, value: impl Argument) -> Result<()> {
        let entry = self.index_of(step)?;
        let old = self.launch_at(entry)?;
        if let Some(RawArgument::Block(_)) = old.args.get(0) {
            return Err(invalid_argument(
                "cannot change one argument of a packed block; give `update` a new block",
            ));
        }
        if index >= old.args.len() {
            let (name, count) = (old.kernel.name(), old.args.len());
            return Err(invalid_argument(format!(
                "cannot set argument {index} of kernel {name:?}, which takes {count}"
            )));
        }
        let mut args = old.args.clone();
        args.replace(index, value.to_raw());
        args.bind(index, value.variable());
        let new = self.checked_launch(&old.kernel, old.grid, ArgList::of(&args))?;
        self.replace(entry, new);
        Ok(())
    }

    /// Gives `variable` a new value in every step of this batch that has it, and in those that get it
    /// later. Replays that have been started keep the old one. After an error all steps are as they were.
    ///
    /// # Errors
    /// [`InvalidLaunch`](crate::ErrorKind::InvalidLaunch) if the value does not suit one of the kernels, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if no step was ever given the variable.
    pub fn set(&mut self, variable: &Variable, value: impl Argument) -> Result<()> {
        self.device.context().timelines.check_process()?;
        let Some(shared) = self.variables.get_mut(&variable.id) else {
            return Err(invalid_argument(
                "no step of this batch has this variable; pass it to a launch as an argument first",
            ));
        };
        let (places, value): (Vec<_>, _) =
            (shared.places.iter().copied().collect(), value.to_raw());
        let previous = std::mem::replace(&mut shared.value, ArgList::of(&(value,)));
        if self.overwrite(&places, value) {
            return Ok(());
        }
        let relaunched = |of_one_entry: &[(usize, usize)]| {
            let (index, _) = of_one_entry[0];
            let old = self.launch_at(index)?;
            let new = self.checked_launch(&old.kernel, old.grid, ArgList::of(&old.args))?;
            Ok((index, new))
        };
        let by_entry = places.chunk_by(|a, b| a.0 == b.0);
        let new: Vec<_> = by_entry
            .map(relaunched)
            .collect::<Result<_>>()
            .inspect_err(|_| self.variables.entry(variable.id).or_default().value = previous)?;
        new.into_iter()
            .for_each(|(index, new)| self.replace(index, new));
        Ok(())
    }

    /// Changes the usual variable, a number, with no need to check and pack its launches again. Returns
    /// `false`, having done nothing, for any other.
    fn overwrite(&mut self, places: &[(usize, usize)], value: RawArgument<'_>) -> bool {
        let takes_it = |&(entry, index): &(usize, usize)| {
            self.launch_at(entry).is_ok_and(|launch| {
                matches!(launch.args.get(index), Some(RawArgument::Value(..)))
                    && (launch.packed).takes_value(launch.kernel.signature(), index, value)
            })
        };
        let (RawArgument::Value(bytes, _), true) = (value, places.iter().all(takes_it)) else {
            return false;
        };
        for &(entry, index) in places {
            if let Work::Launch(launch) = &mut self.entries[entry].work {
                launch.args.replace(index, value);
                launch.packed.put_value(index, bytes);
            }
            self.update_plan(entry);
        }
        true
    }

    fn launch_at(&self, index: usize) -> Result<&RecordedLaunch> {
        match &self.entries[index].work {
            Work::Launch(launch) => Ok(launch),
            _ => Err(invalid_argument(
                "expected a step that is a launch, but got a timestamp",
            )),
        }
    }

    /// Checks a launch, in which each variable has this batch's value.
    pub(super) fn checked_launch(
        &self,
        kernel: &Kernel,
        grid: Grid,
        mut args: ArgList,
    ) -> Result<Entry> {
        self.device.context().timelines.check_process()?;
        for (index, id) in args.variables() {
            if let Some(value) = (self.variables.get(&id)).and_then(|shared| shared.value.get(0)) {
                args.replace(index, value);
            }
        }
        let signature = kernel.signature_on(&self.device)?;
        let packed = CheckedLaunch::of(signature, &self.device, &grid, &args)?;
        let uses = uses_of(signature, &args);
        let launch = RecordedLaunch {
            kernel: kernel.clone(),
            grid,
            args,
            packed,
        };
        Ok(Entry::new(Work::Launch(Box::new(launch)), uses))
    }

    /// Lists an entry with each of its variables.
    pub(super) fn share_variables(&mut self, entry: usize) {
        for &(index, id) in self.entries[entry].variables() {
            let shared = self.variables.entry(id).or_default();
            shared.places.insert((entry, index));
        }
    }

    fn replace(&mut self, entry: usize, mut new: Entry) {
        (new.planned_at, new.step) = (self.entries[entry].planned_at, self.entries[entry].step);
        // The old buffers are kept until the recording no longer names them.
        let old = std::mem::replace(&mut self.entries[entry], new);
        for &(index, id) in old.variables() {
            let shared = self.variables.entry(id).or_default();
            shared.places.remove(&(entry, index));
        }
        self.share_variables(entry);
        self.update_plan(entry);
        if let Some(plan) = &mut self.plan
            && !are_same(&old.uses, &self.entries[entry].uses)
        {
            plan.uses = None;
        }
    }

    fn update_plan(&mut self, entry: usize) {
        if let Some(plan) = &mut self.plan
            && !plan.update(&self.device, &self.entries[entry])
        {
            self.forget_plan();
        }
    }
}
