//! Shows each check what the emulator does. All of a launch runs on one thread.

use std::cell::RefCell;

use anyroc_core::Site;
use anyroc_emulator::{GroupObserver, Listing, MemoryAccess, Observer, WaveView};

use crate::findings::{DoubtId, Findings};
use crate::marks::{Marks, NewVariable};
use crate::scene::{Group, Scene};

/// One check of one launch. Several groups can be under way at once, each with its own state.
pub trait Check {
    /// What it keeps for each group.
    type Group;

    fn begin_group(&mut self, group: &Group, scene: &Scene<'_>) -> Self::Group;

    /// Called before each instruction.
    fn instruction(&mut self, _state: &mut Self::Group, _now: &mut Now<'_>, _listing: &Listing) {}

    /// Called before each access of the instruction, which may yet fault.
    fn access(&mut self, _state: &mut Self::Group, _now: &mut Now<'_>, _: &MemoryAccess<'_>) {}

    /// Also called for a group that a fault has cut short.
    fn end_group(&mut self, _state: Self::Group, _: &Group, _: &Scene<'_>, _: &mut Findings) {}

    /// Called once, after the last group.
    fn end_launch(&mut self, _scene: &Scene<'_>, _findings: &mut Findings) {}
}

/// The instruction that is about to run.
pub struct Now<'a> {
    pub wave: WaveView<'a>,
    pub group: &'a Group,
    pub scene: &'a Scene<'a>,
    pub findings: &'a mut Findings,
    /// The check of bounds sets this during an access, for the checks that follow it.
    pub excess: Option<Box<Excess>>,
    /// The check of marks sets these two, for the checks that follow it.
    pub marks: Marks,
    pub new_variable: Option<Box<NewVariable>>,
}

/// The bytes of a load that lie out of bounds. They are a finding only if the kernel uses them.
pub struct Excess {
    pub doubt: DoubtId,
    /// For each lane, one bit for each byte of the access.
    pub bytes: [u64; 64],
}

/// Makes sites for the current instruction. It is a copy, so it can be used beside `Now::findings`.
#[derive(Clone, Copy)]
pub struct Here<'a> {
    pub wave: WaveView<'a>,
    pub group: &'a Group,
    pub scene: &'a Scene<'a>,
}

impl<'a> Now<'a> {
    pub fn here(&self) -> Here<'a> {
        Here {
            wave: self.wave,
            group: self.group,
            scene: self.scene,
        }
    }
}

impl Here<'_> {
    /// The lane that stands for the wave in a scalar instruction.
    pub fn first_lane(self) -> usize {
        self.wave.exec().trailing_zeros() as usize % 64
    }

    /// This instruction in one lane.
    pub fn site(self, lane: usize, action: impl Into<String>) -> Site {
        self.site_at(self.wave.pc(), lane, action)
    }

    /// Another instruction in one lane of this wave.
    pub fn site_at(self, pc: u64, lane: usize, action: impl Into<String>) -> Site {
        (self.scene).site_of(self.group, [self.wave.index(), lane], pc, action)
    }
}

impl Check for () {
    type Group = ();

    fn begin_group(&mut self, _: &Group, _: &Scene<'_>) {}
}

/// Two checks, of which the first sees everything first.
impl<A: Check, B: Check> Check for (A, B) {
    type Group = (A::Group, B::Group);

    fn begin_group(&mut self, group: &Group, scene: &Scene<'_>) -> Self::Group {
        let first = self.0.begin_group(group, scene);
        (first, self.1.begin_group(group, scene))
    }

    #[inline(always)]
    fn instruction(&mut self, state: &mut Self::Group, now: &mut Now<'_>, listing: &Listing) {
        self.0.instruction(&mut state.0, now, listing);
        self.1.instruction(&mut state.1, now, listing);
    }

    #[inline(always)]
    fn access(&mut self, state: &mut Self::Group, now: &mut Now<'_>, access: &MemoryAccess<'_>) {
        self.0.access(&mut state.0, now, access);
        self.1.access(&mut state.1, now, access);
    }

    fn end_group(
        &mut self,
        state: Self::Group,
        group: &Group,
        scene: &Scene<'_>,
        f: &mut Findings,
    ) {
        self.0.end_group(state.0, group, scene, f);
        self.1.end_group(state.1, group, scene, f);
    }

    fn end_launch(&mut self, scene: &Scene<'_>, findings: &mut Findings) {
        self.0.end_launch(scene, findings);
        self.1.end_launch(scene, findings);
    }
}

/// The observer of one launch.
pub struct Driver<'a, C> {
    scene: &'a Scene<'a>,
    running: RefCell<(C, Findings)>,
}

impl<'a, C: Check> Driver<'a, C> {
    pub fn new(scene: &'a Scene<'a>, checks: C) -> Self {
        let running = (checks, Findings::default()).into();
        Self { scene, running }
    }

    pub fn finish(self) -> (C, Findings) {
        let (mut checks, mut findings) = self.running.into_inner();
        checks.end_launch(self.scene, &mut findings);
        (checks, findings)
    }
}

impl<C: Check> Observer for Driver<'_, C> {
    fn begin_group(
        &self,
        id: [u32; 3],
        size: [u32; 3],
        lanes: usize,
    ) -> Box<dyn GroupObserver + '_> {
        let (_, whole) = self.scene.dispatch.shape();
        let group = Group {
            id,
            size,
            origin: [0, 1, 2].map(|axis| id[axis] * whole[axis]),
            lanes,
        };
        let state = (self.running.borrow_mut().0).begin_group(&group, self.scene);
        Box::new(GroupDriver {
            driver: self,
            group,
            state: Some(state),
        })
    }

    fn has_given_up(&self) -> bool {
        self.scene.has_given_up.get()
    }
}

struct GroupDriver<'a, C: Check> {
    driver: &'a Driver<'a, C>,
    group: Group,
    /// Only `drop` takes it.
    state: Option<C::Group>,
}

impl<C: Check> GroupDriver<'_, C> {
    #[inline(always)]
    fn show(&mut self, wave: WaveView<'_>, call: impl FnOnce(&mut C, &mut C::Group, &mut Now<'_>)) {
        let (checks, findings) = &mut *self.driver.running.borrow_mut();
        let mut now = Now {
            wave,
            group: &self.group,
            scene: self.driver.scene,
            findings,
            excess: None,
            marks: Marks::default(),
            new_variable: None,
        };
        if let Some(state) = &mut self.state {
            call(checks, state, &mut now);
        }
    }
}

impl<C: Check> GroupObserver for GroupDriver<'_, C> {
    fn instruction(&mut self, wave: WaveView<'_>, listing: &Listing) {
        self.show(wave, |checks, state, now| {
            checks.instruction(state, now, listing)
        });
    }

    fn access(&mut self, wave: WaveView<'_>, access: &MemoryAccess<'_>) {
        self.show(wave, |checks, state, now| checks.access(state, now, access));
    }
}

impl<C: Check> Drop for GroupDriver<'_, C> {
    fn drop(&mut self) {
        let (checks, findings) = &mut *self.driver.running.borrow_mut();
        if let Some(state) = self.state.take() {
            checks.end_group(state, &self.group, self.driver.scene, findings);
        }
    }
}
