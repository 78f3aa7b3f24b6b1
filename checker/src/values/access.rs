//! Follows undefined bits between registers and memory.

use anyroc_emulator::decoded::{Action, Transfer};
use anyroc_emulator::{AccessKind, AtomicOperation, MemoryAccess, Segment};

use super::bits::signed;
use super::copies::Copies;
use super::definedness::Held;
use super::local::Local;
use super::origin::{Cell, Loads, Origin};
use super::registers::Registers;
use super::report::{Reporter, Usage, Use, report};
use crate::observer::Now;
use crate::operands::{Register, loaded_bits, stored_bits};
use crate::scene::lanes_of;

/// One access, and all that it can touch.
pub struct Mover<'a, 'b> {
    pub access: &'a MemoryAccess<'a>,
    pub now: &'a mut Now<'b>,
    pub registers: &'a mut Registers,
    pub loads: &'a mut Loads,
}

/// All bits of the bytes that the lowest four bits of `bytes` stand for.
fn spread(bytes: u64) -> u32 {
    u32::from_le_bytes([0, 1, 2, 3].map(|byte| (bytes >> byte & 1) as u8 * 0xff))
}

/// One bit for each byte of `bits` that is all ones.
fn full_bytes(bits: u32) -> u64 {
    (0..4).fold(0, |bytes, byte| {
        bytes | u64::from((bits >> (8 * byte)) as u8 == 0xff) << byte
    })
}

/// What a load makes of the bytes that it has read.
fn extended(transfer: &Transfer, undefined: u32) -> u32 {
    let Action::Load { signed: true, .. } = transfer.action else {
        return undefined;
    };
    signed(undefined.into(), 8 * u32::from(transfer.size)) as u32
}

impl Mover<'_, '_> {
    fn register(&self, first: u16, dword: u16) -> Register {
        match self.access.is_scalar {
            true => Register::Scalar(first + dword),
            false => Register::Vector(first + dword),
        }
    }

    /// The bytes of each dword that the access has, which is four unless it is shorter.
    fn unit(&self) -> u32 {
        self.access.size.min(4)
    }

    fn address(&self, lane: usize, dword: u16) -> u64 {
        self.access.addresses[lane].wrapping_add(4 * u64::from(dword))
    }

    fn new_origin(&mut self, lane: usize, address: u64, declaration: Option<u64>) -> Origin {
        let wave = self.now.wave;
        let lane = if self.access.is_scalar {
            wave.exec().trailing_zeros() as usize % 64
        } else {
            lane
        };
        let item = wave.index() * wave.lanes() + lane;
        (self.loads).origin(wave.pc(), self.access.segment, address, item, declaration)
    }

    /// Adds undefined bits to a register that the instruction has already defined.
    fn receive(&mut self, lane: usize, dword: u16, loaded: Cell) {
        if loaded.undefined == 0 {
            return;
        }
        let transfer = self.access.transfer;
        let origin =
            (loaded.origin).or_else(|| self.new_origin(lane, self.address(lane, dword), None));
        let undefined = match (extended(transfer, loaded.undefined), transfer.action) {
            (
                bits,
                Action::Load {
                    half: Some(half), ..
                },
            ) => (bits & 0xffff) << (16 * u32::from(half.high)),
            (bits, _) => bits,
        };
        let register = self.register(transfer.result, dword);
        let bits = loaded_bits(transfer);
        let old = self.registers.get(register, lane).map(|old| old & bits);
        let cell = old.union(Cell::new(undefined, origin));
        match register {
            Register::Scalar(number) => self.registers.set_scalar(number.into(), cell),
            Register::Vector(number) => {
                (self.registers.vectors.row_mut(number.into())).put(lane, bits, cell)
            }
        }
    }

    /// `bytes` has one bit for each byte of the access.
    fn receive_bytes(&mut self, lane: usize, bytes: u64, origin: Origin) {
        for dword in (0..self.access.transfer.dwords()).take_while(|_| bytes != 0) {
            self.receive(lane, dword, Cell::new(spread(bytes >> (4 * dword)), origin));
        }
    }

    /// Marks the bytes that the check of bounds has its doubts about.
    pub fn receive_excess(&mut self) {
        if let Some(excess) = self.now.excess.take() {
            for lane in lanes_of(self.access.lanes) {
                self.receive_bytes(lane, excess.bytes[lane], Origin::excess(excess.doubt));
            }
        }
    }

    /// What one lane sends to memory, with its bytes as the lowest.
    fn data(&self, which: usize, lane: usize, dword: u16) -> Cell {
        let (transfer, bits) = (self.access.transfer, stored_bits(self.access.transfer));
        let cell = (self.registers).get(self.register(transfer.data[which], dword), lane);
        cell.map(|undefined| (undefined & bits) >> bits.trailing_zeros())
    }

    /// The lanes that send undefined bits.
    fn undefined_data(&self) -> u64 {
        let transfer = self.access.transfer;
        let in_register = |register| match register {
            Register::Scalar(number) => u64::from(self.registers.scalars[usize::from(number)] != 0),
            Register::Vector(number) => self.registers.vectors.row(number.into()).undefined(),
        };
        let registers = (0..transfer.dwords()).map(|dword| self.register(transfer.data[0], dword));
        registers.fold(0, |lanes, register| lanes | in_register(register)) & self.access.lanes
    }

    /// An atomic operation, on bytes whose old state `old` gives for each lane and dword.
    fn update(&mut self, suspects: u64, old: impl Fn(&Self, usize, u16) -> Cell) {
        let (access, transfer) = (self.access, self.access.transfer);
        let AccessKind::Atomic { operation, returns } = access.kind else {
            return;
        };
        let dwords = || 0..transfer.dwords();
        let target = |this: &Self, lane| {
            (dwords().map(|dword| old(this, lane, dword))).fold(Cell::DEFINED, Cell::union)
        };
        let operands = 1 + usize::from(transfer.takes_two());
        // An atomic on a byte or a short works on the dword around it, whose rest may be undefined.
        let is_partial = |lane: &usize| {
            operation != AtomicOperation::Add
                && !matches!(target(self, *lane).undefined, 0 | u32::MAX)
        };
        let partial = (lanes_of(suspects).filter(is_partial)).fold(0, |all, lane| all | 1 << lane);
        for which in (0..operands).filter(|_| !access.is_scalar) {
            self.registers
                .vectors
                .row_mut(transfer.data[which].into())
                .define(partial);
        }

        let operand = |lane| {
            let each = (0..operands).flat_map(|which| dwords().map(move |dword| (which, dword)));
            (each.map(|(which, dword)| self.data(which, lane, dword)))
                .fold(Cell::DEFINED, Cell::union)
        };
        let lanes_where = |lanes, test: &dyn Fn(usize) -> Cell| {
            lanes_of(lanes).fold(0, |all, lane| {
                all | u64::from(test(lane).undefined != 0) << lane
            })
        };
        let senders = if operands == 1 {
            self.undefined_data()
        } else {
            access.lanes
        };
        let senders = lanes_where(senders, &operand);
        let sent = Use::of_lanes(Usage::AtomicOperand, senders, |lane| operand(lane).origin);
        let updaters = lanes_where(suspects & !partial, &|lane| target(self, lane));
        let is_swap = operation == AtomicOperation::Swap;
        let updated = (!is_swap).then(|| {
            Use::of_lanes(Usage::AtomicTarget, updaters, |lane| {
                (target(self, lane).origin)
                    .or_else(|| self.new_origin(lane, access.addresses[lane], None))
            })
        });
        report(sent, self.loads, self.now);
        report(updated.flatten(), self.loads, self.now);

        for dword in dwords().filter(|_| returns) {
            match self.register(transfer.result, dword) {
                Register::Scalar(number) => self.registers.scalars[usize::from(number)] = 0,
                Register::Vector(number) => self
                    .registers
                    .vectors
                    .row_mut(number.into())
                    .define(access.lanes),
            }
            for lane in lanes_of(updaters).filter(|_| is_swap) {
                self.receive(lane, dword, old(self, lane, dword));
            }
        }
    }

    pub fn local(&mut self, memory: &mut Local) {
        let (access, transfer) = (self.access, self.access.transfer);
        let (addresses, lanes, size) = (access.addresses, access.lanes, access.size);
        if let AccessKind::Load | AccessKind::Store = access.kind
            && let Some(first) = memory.common_row(addresses, lanes, size)
        {
            return self.move_rows(memory, first);
        }
        let is_whole = access.segment == Segment::Group && memory.is_whole();
        let suspects = || {
            if is_whole {
                0
            } else {
                memory.suspects(addresses, lanes, size)
            }
        };
        let (unit, dwords) = (self.unit(), transfer.dwords());
        let each = |lanes| {
            lanes_of(lanes).flat_map(move |lane| (0..dwords).map(move |dword| (lane, dword)))
        };
        let (written, senders) = match access.kind {
            AccessKind::Load => {
                for (lane, dword) in each(suspects()) {
                    let address = self.address(lane, dword);
                    let mut cell = memory.read(lane, address, unit);
                    if cell.undefined != 0 {
                        let name = || self.new_origin(lane, address, memory.declaration(address));
                        cell.origin = cell.origin.or_else(name);
                    }
                    self.receive(lane, dword, cell);
                }
                return;
            }
            AccessKind::Store if is_whole => (self.undefined_data(), !0),
            AccessKind::Store => (lanes, self.undefined_data()),
            AccessKind::Atomic { .. } => {
                let suspects = suspects();
                self.update(suspects, |this, lane, dword| {
                    memory.read(lane, this.address(lane, dword), 4)
                });
                (suspects, 0)
            }
        };
        for lane in lanes_of(written) {
            for dword in 0..dwords {
                let cell = if senders >> lane & 1 != 0 {
                    self.data(0, lane, dword)
                } else {
                    Cell::DEFINED
                };
                memory.write(lane, self.address(lane, dword), unit, cell);
            }
        }
    }

    /// Spills, and the variables of unoptimised code, move whole rows.
    fn move_rows(&mut self, memory: &mut Local, first: usize) {
        let (transfer, lanes) = (self.access.transfer, self.access.lanes);
        let (vectors, pc) = (&mut self.registers.vectors, self.now.wave.pc());
        for (dword, row) in (0..transfer.dwords()).zip(first..) {
            if transfer.writes() {
                let register = transfer.data[0] + dword;
                let name = || Origin::register(Register::Vector(register));
                (memory.rows.row_mut(row)).copy(lanes, vectors.row(register.into()), name);
            } else {
                let address = 4 * row as u64;
                let name = || {
                    (self.loads).origin(
                        pc,
                        Segment::Private,
                        address,
                        0,
                        memory.declaration(address),
                    )
                };
                (vectors.row_mut((transfer.result + dword).into())).copy(
                    lanes,
                    memory.rows.row(row),
                    name,
                );
            }
        }
    }

    /// Calls `visit` with the shadow of each buffer that some of `lanes` reach, and with those lanes.
    /// Unless `even_whole`, it passes over the buffers that have no undefined byte.
    fn each_buffer(
        &mut self,
        mut lanes: u64,
        even_whole: bool,
        mut visit: impl FnMut(&mut Self, &mut Held<'_>, u64),
    ) {
        let addresses = self.access.addresses;
        while lanes != 0 {
            let first = lanes.trailing_zeros() as usize;
            let Some(buffer) = self.now.scene.buffer_at(addresses[first]) else {
                lanes &= lanes - 1;
                continue;
            };
            let (start, last) = (buffer.range.start, buffer.range.end - 1);
            // An address outside the buffer makes one of the two differences negative.
            let signs = |at: &u64| at.wrapping_sub(start) | last.wrapping_sub(*at);
            let outside = match addresses.iter().fold(0, |all, at| all | signs(at)) >> 63 {
                0 => 0,
                _ => lanes_of(lanes)
                    .fold(0, |all, lane| all | (signs(&addresses[lane]) >> 63) << lane),
            };
            if let Some(shadow) = &buffer.definedness
                && (even_whole || !shadow.is_whole())
            {
                visit(self, &mut shadow.hold(), lanes & !outside);
            }
            lanes &= outside & !(1 << first);
        }
    }

    /// Calls `visit` with each run of lanes whose bytes follow one another, and with those bytes.
    fn each_run(&self, lanes: u64, mut visit: impl FnMut(u64, std::ops::Range<u64>)) {
        let (mut run, mut bytes) = (0, 0..0);
        for lane in lanes_of(lanes) {
            let start = self.access.addresses[lane];
            if run != 0 && !(bytes.start..=bytes.end).contains(&start) {
                visit(std::mem::take(&mut run), bytes.clone());
            }
            if run == 0 {
                bytes = start..start;
            }
            bytes.end = bytes.end.max(start.saturating_add(self.access.size.into()));
            run |= 1 << lane;
        }
        if run != 0 {
            visit(run, bytes);
        }
    }

    /// The lanes that may touch undefined bytes.
    fn suspects(&self, shadow: &Held<'_>, lanes: u64) -> u64 {
        let mut suspects = 0;
        self.each_run(lanes, |run, bytes| {
            suspects |= if shadow.is_defined(bytes) { 0 } else { run }
        });
        suspects
    }

    pub fn global(&mut self, copies: &mut Copies) {
        let access = self.access;
        match access.kind {
            AccessKind::Load => self.each_buffer(access.lanes, false, |this, shadow, lanes| {
                for lane in lanes_of(this.suspects(shadow, lanes)) {
                    let bytes = shadow.undefined(access.addresses[lane], access.size);
                    this.receive_bytes(lane, bytes, Origin::HERE);
                }
            }),
            AccessKind::Store => self.store(copies),
            AccessKind::Atomic { .. } => {
                let (mut suspects, mut old) = (0, [0u8; 64]);
                self.each_buffer(access.lanes, false, |this, shadow, lanes| {
                    for lane in lanes_of(this.suspects(shadow, lanes)) {
                        let start = access.addresses[lane];
                        old[lane] = shadow.undefined(start, access.size) as u8;
                        shadow.set(start..start.saturating_add(access.size.into()), false);
                        suspects |= 1 << lane;
                    }
                });
                self.update(suspects, |_, lane, dword| {
                    Cell::new(spread(u64::from(old[lane]) >> (4 * dword)), Origin::HERE)
                });
            }
        }
    }

    fn store(&mut self, copies: &mut Copies) {
        let (access, senders) = (self.access, self.undefined_data());
        let cells = |lane| {
            std::array::from_fn(|dword| match dword as u16 {
                dword if dword < access.transfer.dwords() => self.data(0, lane, dword),
                _ => Cell::DEFINED,
            })
        };
        let mut sent: Vec<(usize, [Cell; 4])> =
            lanes_of(senders).map(|lane| (lane, cells(lane))).collect();
        let (wave, marks) = (self.now.wave, self.now.marks);
        copies.add(
            access,
            wave,
            marks,
            &mut sent,
            &mut Reporter::new(self.loads, self.now),
        );

        self.each_buffer(access.lanes, !sent.is_empty(), |this, shadow, lanes| {
            this.each_run(lanes, |_, bytes| shadow.set(bytes, false));
            for (lane, cells) in sent.iter().filter(|(lane, _)| lanes >> lane & 1 != 0) {
                for (dword, cell) in (0..).zip(cells) {
                    for byte in lanes_of(full_bytes(cell.undefined)) {
                        let at = this.address(*lane, dword) + byte as u64;
                        shadow.set(at..at + 1, true);
                    }
                }
            }
        });
    }
}
