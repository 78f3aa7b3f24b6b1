//! The command processor's part: reads the kernel descriptor and sets up each wavefront.

use anyroc_code_object::{Family, KernelDescriptor, UserSgpr};

use crate::lanes::{Row, WaveSize};
use crate::memory::buffer::{SCRATCH_BASE, SCRATCH_DESCRIPTOR};
use crate::memory::spaces::Global;
use crate::mode::Mode;
use crate::wave::{EXEC, Start, State, TTMP0, Wave};
use crate::{
    Access, Dispatch, FaultKind, MAX_GROUP_SEGMENT, MAX_GROUP_SIZE, MAX_PRIVATE_SEGMENT, Processor,
    Segment,
};

const SCRATCH_GRANULE: u32 = 16;
/// CDNA's `tg_split`, in the descriptor's third word of resources.
const SPLITS_GROUPS: u32 = 1 << 16;
const MAX_USER_SGPRS: usize = 32;
/// Firmware that preloads arguments skips the prologue that would load them.
const PRELOAD_PROLOGUE: u64 = 256;

/// A dispatch that has been checked, with what all its groups share.
pub struct Launch {
    pub processor: Processor,
    pub wave_size: WaveSize,
    pub group_count: u64,
    pub lds_size: u32,
    pub writable_lds: u32,
    pub scratch_size: u32,
    grid: [u32; 3],
    group_size: [u32; 3],
    groups: [u32; 3],
    entry: u64,
    mode: Mode,
    user_sgprs: [u32; MAX_USER_SGPRS],
    descriptor: KernelDescriptor,
    family: &'static Family,
    shares_cache: bool,
}

/// One group of a launch.
#[derive(Clone, Copy)]
pub struct Group {
    pub id: [u32; 3],
    /// Smaller than the launch's group size at the far edges of the grid.
    pub size: [u32; 3],
    /// The ID in the grid of its first work-item.
    pub origin: [u32; 3],
    pub wave_size: WaveSize,
}

impl Group {
    pub fn work_items(&self) -> usize {
        self.size.iter().product::<u32>() as usize
    }

    pub fn waves(&self) -> usize {
        self.work_items().div_ceil(self.wave_size.lanes())
    }

    pub fn local_id(&self, wave: usize, lane: usize) -> [u32; 3] {
        let index = (wave * self.wave_size.lanes() + lane) as u32;
        let [width, height, _] = self.size;
        [
            index % width,
            index / width % height,
            index / (width * height),
        ]
    }
}

fn invalid<T>(reason: String) -> Result<T, FaultKind> {
    Err(FaultKind::InvalidDispatch { reason })
}

fn read_exactly(global: &mut Global<'_>, address: u64, words: &mut [u32]) -> Result<(), FaultKind> {
    let size = size_of_val(words);
    if global.read(address, words) == size {
        return Ok(());
    }
    Err(FaultKind::BadAddress {
        address,
        size: size as u32,
        access: Access::Read,
        segment: Segment::Global,
    })
}

fn read_descriptor(global: &mut Global<'_>, address: u64) -> Result<KernelDescriptor, FaultKind> {
    let mut words = [0; 16];
    read_exactly(global, address, &mut words)?;
    let bytes = std::array::from_fn(|index| words[index / 4].to_le_bytes()[index % 4]);
    Ok(KernelDescriptor::parse(&bytes))
}

fn check_limits(dispatch: &Dispatch) -> Result<(), FaultKind> {
    let Dispatch {
        group,
        group_segment,
        private_segment,
        ..
    } = *dispatch;
    if !(1..=MAX_GROUP_SIZE.into()).contains(&group.map(u64::from).iter().product::<u64>()) {
        return invalid(format!(
            "a group must have 1 to {MAX_GROUP_SIZE} work-items, not {group:?}"
        ));
    }
    if group_segment > MAX_GROUP_SEGMENT {
        return invalid(format!(
            "a group can have {MAX_GROUP_SEGMENT} bytes of LDS, not {group_segment}"
        ));
    }
    if private_segment > MAX_PRIVATE_SEGMENT {
        return invalid(format!(
            "a work-item can have {MAX_PRIVATE_SEGMENT} bytes of scratch memory, not {private_segment}"
        ));
    }
    Ok(())
}

/// `present` has the bits that the processor's `MODE` register has.
fn first_mode(descriptor: &KernelDescriptor, present: u32) -> Mode {
    let flag = |is_set: bool, mode: u32| if is_set { mode } else { 0 };
    let asked = u32::from(descriptor.float_mode())
        | flag(descriptor.dx10_clamp(), Mode::DX10_CLAMP)
        | flag(descriptor.ieee_mode(), Mode::IEEE)
        | flag(descriptor.clamps_f16_overflow(), Mode::FP16_OVERFLOW);
    // Where there is no choice, the clamp turns a NaN into 0.
    Mode(asked & present | Mode::DX10_CLAMP & !present)
}

impl Launch {
    pub fn new(
        processor: Processor,
        dispatch: &Dispatch,
        global: &mut Global<'_>,
    ) -> Result<Self, FaultKind> {
        check_limits(dispatch)?;
        let group_size = dispatch.group.map(u32::from);
        let groups = [0, 1, 2].map(|axis| dispatch.grid[axis].div_ceil(group_size[axis]));
        let Ok(group_count) = i64::try_from(groups.map(u128::from).iter().product::<u128>()) else {
            return invalid(format!("a grid of {groups:?} groups is too large"));
        };

        let descriptor = read_descriptor(global, dispatch.descriptor)?;
        let family = processor.facts().family;
        // A processor that has only waves of 64 ignores the descriptor's bit.
        let lanes = Some(descriptor.wave_size()).filter(|lanes| family.wave_sizes.contains(lanes));
        let mut launch = Self {
            processor,
            wave_size: WaveSize::with_lanes(lanes.unwrap_or(family.default_wave_size())),
            group_count: group_count as u64,
            lds_size: dispatch.group_segment.next_multiple_of(family.lds_granule),
            writable_lds: if dispatch.group_segment_is_exact {
                dispatch.group_segment
            } else {
                u32::MAX
            },
            scratch_size: dispatch.private_segment.next_multiple_of(SCRATCH_GRANULE),
            grid: dispatch.grid,
            group_size,
            groups,
            entry: dispatch
                .descriptor
                .wrapping_add_signed(descriptor.entry_offset),
            mode: first_mode(&descriptor, processor.isa.mode_bits),
            user_sgprs: [0; MAX_USER_SGPRS],
            shares_cache: if family.wave_sizes.contains(&32) {
                !descriptor.uses_wgp_mode()
            } else {
                family.matrix_instructions.is_none() || descriptor.rsrc3 & SPLITS_GROUPS == 0
            },
            descriptor,
            family,
        };
        let used = launch.fill_user_sgprs(dispatch);
        if launch.family.preloads_kernargs {
            launch.preload_arguments(dispatch, used, global)?;
        }
        Ok(launch)
    }

    /// Returns how many registers it filled.
    fn fill_user_sgprs(&mut self, dispatch: &Dispatch) -> usize {
        let pair = |value: u64| [value as u32, (value >> 32) as u32];
        let mut used = 0;
        for wanted in self.descriptor.user_sgprs() {
            let values: &[u32] = match wanted {
                UserSgpr::ScratchDescriptor => &SCRATCH_DESCRIPTOR,
                UserSgpr::Packet => &pair(dispatch.packet),
                UserSgpr::Queue => &pair(dispatch.queue),
                UserSgpr::Kernarg => &pair(dispatch.kernarg),
                UserSgpr::DispatchId => &pair(dispatch.id),
                UserSgpr::FlatScratch => &pair(SCRATCH_BASE),
                UserSgpr::ScratchSize => &[self.scratch_size],
                UserSgpr::GroupCount(axis) => &[self.groups[axis]],
            };
            self.user_sgprs[used..][..values.len()].copy_from_slice(values);
            used += values.len();
        }
        used
    }

    fn preload_arguments(
        &mut self,
        dispatch: &Dispatch,
        used: usize,
        global: &mut Global<'_>,
    ) -> Result<(), FaultKind> {
        let count = usize::from(self.descriptor.preload_length);
        let offset = u64::from(self.descriptor.preload_offset);
        if count == 0 {
            return Ok(());
        }
        let Some(registers) = self.user_sgprs.get_mut(used..used + count) else {
            return invalid(format!(
                "the kernel preloads {count} dwords of arguments, more than its registers hold"
            ));
        };
        // The last dword may be only partly an argument.
        let address = dispatch.kernarg.wrapping_add(4 * offset);
        if global.read(address, registers) == 0 {
            return read_exactly(global, address, registers);
        }
        self.entry = self.entry.wrapping_add(PRELOAD_PROLOGUE);
        Ok(())
    }

    /// The group at `index`, counting along x first.
    pub fn group(&self, index: u64) -> Group {
        let [width, height, _] = self.groups.map(u64::from);
        let id = [
            index % width,
            index / width % height,
            index / (width * height),
        ]
        .map(|id| id as u32);
        let origin = [0, 1, 2].map(|axis| id[axis] * self.group_size[axis]);
        let size = [0, 1, 2].map(|axis| self.group_size[axis].min(self.grid[axis] - origin[axis]));
        Group {
            id,
            size,
            origin,
            wave_size: self.wave_size,
        }
    }

    /// `ids` holds the x, y and z of each of the wavefront's work-items.
    pub fn start(&self, wave: &mut Wave, group: &Group, ids: &[Row; 3]) {
        let descriptor = &self.descriptor;
        let mut next = descriptor.user_sgpr_count();
        wave.sgprs[..next].copy_from_slice(&self.user_sgprs[..next]);
        let (index, wants_id) = (wave.index as u32, |axis| descriptor.wants_group_id(axis));
        let ids_in_trap_registers = self.family.packs_group_ids;
        if ids_in_trap_registers {
            let z = if wants_id(2) { group.id[2] } else { 0 };
            wave.set_sgpr(TTMP0 + 7, group.id[1] & 0xffff | z << 16);
            wave.set_sgpr(TTMP0 + 8, index << 25);
            wave.set_sgpr(TTMP0 + 9, group.id[0]);
        }
        let mut push = |wanted: bool, value: u32| {
            if wanted {
                wave.sgprs[next] = value;
                next += 1;
            }
        };
        (0..3).for_each(|axis| push(wants_id(axis) && !ids_in_trap_registers, group.id[axis]));
        push(
            descriptor.wants_group_info(),
            u32::from(index == 0) << 31
                | index << self.processor.isa.wave_index_bit
                | group.waves() as u32,
        );
        // The wavefront's offset into scratch memory is 0, since each sees its own at the same
        // address.
        push(
            descriptor.uses_scratch() && !self.family.has_architected_scratch,
            0,
        );

        let axes = descriptor.work_item_axes();
        if self.family.packs_work_item_ids {
            wave.vgprs[0] = ids[0];
            for (axis, ids) in ids.iter().enumerate().take(axes).skip(1) {
                wave.vgprs[0]
                    .iter_mut()
                    .zip(ids.iter())
                    .for_each(|(packed, id)| *packed |= id << (10 * axis));
            }
        } else {
            wave.vgprs[..axes].copy_from_slice(&ids[..axes]);
        }
        wave.start = Start {
            processor: self.processor,
            scalars: next as u8,
            vectors: if self.family.packs_work_item_ids {
                1
            } else {
                axes as u8
            },
            shares_cache: self.shares_cache,
        };

        let lanes = self.wave_size.lanes();
        let active = (group.work_items() - wave.index * lanes).min(lanes);
        wave.size = self.wave_size;
        wave.set_pair(EXEC, u64::MAX >> (64 - active));
        let scratch_words = self.scratch_size as usize * lanes / 8;
        if wave.scratch.len() < scratch_words {
            wave.scratch = vec![0; scratch_words];
        }
        (wave.pc, wave.mode, wave.state) = (self.entry, self.mode, State::Running);
        (wave.executed, wave.trap_status, wave.scc) = (0, 0, false);
        (wave.barrier_signals, wave.barrier_waits) = (0, 0);
        wave.has_called_host = false;
    }
}
