//! Remembers which variable each pointer of a group was made from, once the compiler has lost sight of it.

use anyroc_emulator::SHARED_APERTURE;
use rustc_hash::FxHashMap;

use super::variable::Variable;

/// Some lanes of a wave have made a pointer from this variable, or with `None` from an integer.
pub struct Claim {
    pub lanes: u64,
    pub variable: Option<Variable>,
}

#[derive(Default)]
pub struct Pointers {
    /// By wave and flat address. The end of one array is the start of the next, so there can be several.
    claims: FxHashMap<(usize, u64), Vec<Claim>>,
    /// Most kernels have no variable in global memory, and need not look up any pointer to it.
    has_global: bool,
    /// The flat address of each argument in group memory.
    dynamic_starts: Vec<u64>,
}

impl Pointers {
    pub fn is_empty(&self) -> bool {
        self.claims.is_empty()
    }

    pub fn claims(&self, wave: usize, pointer: u64) -> &[Claim] {
        if is_global(pointer) && !self.has_global {
            return &[];
        }
        self.claims.get(&(wave, pointer)).map_or(&[], Vec::as_slice)
    }

    pub fn claim(&mut self, wave: usize, lanes: u64, pointer: u64, variable: Option<Variable>) {
        self.has_global |= variable.is_some() && is_global(pointer);
        if is_global(pointer) && !self.has_global {
            return;
        }
        if let Some(new) = variable.as_ref().filter(|new| new.mark.is_dynamic)
            && !self.dynamic_starts.contains(&new.start)
        {
            self.dynamic_starts.push(new.start);
        }
        let claims = self.claims.entry((wave, pointer)).or_default();
        let is_same = |claim: &&mut Claim| match (&claim.variable, &variable) {
            (Some(old), Some(new)) => old.is_same_as(new),
            (old, new) => old.is_none() && new.is_none(),
        };
        // A variable whose place another has taken is no longer alive.
        for claim in claims.iter_mut() {
            if (claim.variable.as_ref().zip(variable.as_ref())).is_some_and(|(a, b)| a.overlaps(b))
            {
                claim.lanes &= !lanes;
            }
        }
        match claims.iter_mut().find(is_same) {
            Some(claim) => (claim.lanes, claim.variable) = (claim.lanes | lanes, variable),
            None => claims.push(Claim { lanes, variable }),
        }
    }

    /// Dynamic group memory reaches to the next argument's, or to the end of the group's `total`.
    pub fn size_of(&self, variable: &Variable, total: u32) -> Option<u64> {
        if !variable.mark.is_dynamic {
            return variable.mark.bytes;
        }
        let later = (self.dynamic_starts.iter()).filter(|&&start| start > variable.start);
        let end = later
            .min()
            .map_or(SHARED_APERTURE + u64::from(total), |&start| start);
        Some(end.saturating_sub(variable.start))
    }
}

/// A pointer that has left its array can lie a little below the aperture of group memory.
pub fn is_global(pointer: u64) -> bool {
    pointer < SHARED_APERTURE - (1 << 31)
}
