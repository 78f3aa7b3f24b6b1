//! Which bytes of a buffer nothing has written.
//!
//! It is a tree over the buffer, in which a part that is wholly written or wholly unwritten is one
//! node. So an upload of any size takes a few steps, and bits are kept only for pages that are mixed.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyroc_support::lock;

/// The children of a branch, the words of a page, and the bytes of a word.
const FAN: u64 = 64;
const PAGE: u64 = FAN * FAN;
/// A copy goes in pieces of this size, which bounds the list of its undefined runs.
const PIECE: u64 = 1 << 20;

enum Node {
    /// Whether all its bytes are undefined. Otherwise none is.
    Uniform(bool),
    /// One bit for each byte, set if it is undefined.
    Page(Box<[u64; FAN as usize]>),
    Branch(Box<[Node; FAN as usize]>),
}

/// Each of the parts of `size` bytes that `range` touches, with the range within that part.
fn parts(range: &Range<u64>, size: u64) -> impl Iterator<Item = (usize, Range<u64>)> + use<> {
    let (Range { start, end }, shift) = (range.clone(), size.trailing_zeros());
    (start >> shift..=(end - 1) >> shift).map(move |index| {
        let base = index << shift;
        (
            index as usize,
            start.saturating_sub(base)..size.min(end - base),
        )
    })
}

fn bits(range: Range<u64>) -> u64 {
    u64::MAX >> (FAN - (range.end - range.start)) << range.start
}

impl Node {
    /// The node has `size` bytes, and `range` is not empty.
    fn set(&mut self, size: u64, range: Range<u64>, undefined: bool) {
        let word = |undefined: bool| u64::from(undefined).wrapping_neg();
        let is_uniform = match self {
            Self::Uniform(old) if *old == undefined => return,
            _ if range == (0..size) => true,
            &mut Self::Uniform(old) => {
                *self = match size {
                    PAGE => Self::Page(Box::new([word(old); _])),
                    _ => Self::Branch(Box::new(std::array::from_fn(|_| Self::Uniform(old)))),
                };
                return self.set(size, range, undefined);
            }
            Self::Page(words) => {
                for (index, part) in parts(&range, FAN) {
                    words[index] ^= (words[index] ^ word(undefined)) & bits(part);
                }
                words.iter().rev().all(|bits| *bits == word(undefined))
            }
            Self::Branch(children) => {
                let is_done = |child: &Self| matches!(child, Self::Uniform(x) if *x == undefined);
                let mut any_is_mixed = false;
                for (index, part) in parts(&range, size / FAN) {
                    children[index].set(size / FAN, part, undefined);
                    any_is_mixed |= !is_done(&children[index]);
                }
                !any_is_mixed && children.iter().rev().all(is_done)
            }
        };
        if is_uniform {
            *self = Self::Uniform(undefined);
        }
    }

    /// Calls `visit` with runs of undefined bytes, in order, until it returns false. `base` is added to
    /// each.
    fn visit(
        &self,
        (base, size): (u64, u64),
        range: Range<u64>,
        visit: &mut impl FnMut(Range<u64>) -> bool,
    ) -> bool {
        match self {
            Self::Uniform(undefined) => !undefined || visit(base + range.start..base + range.end),
            Self::Page(words) => parts(&range, FAN).all(|(index, part)| {
                let (mut word, base) = (words[index] & bits(part), base + index as u64 * FAN);
                while word != 0 {
                    let start = u64::from(word.trailing_zeros());
                    let end = start + u64::from((word >> start).trailing_ones());
                    if !visit(base + start..base + end) {
                        return false;
                    }
                    word &= !bits(start..end);
                }
                true
            }),
            Self::Branch(children) => parts(&range, size / FAN).all(|(index, part)| {
                let child = (base + index as u64 * (size / FAN), size / FAN);
                children[index].visit(child, part, visit)
            }),
        }
    }

    #[cfg(test)]
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Uniform(_) => 0,
            Self::Page(words) => size_of_val(&**words),
            Self::Branch(nodes) => {
                size_of_val(&**nodes) + nodes.iter().map(Self::heap_bytes).sum::<usize>()
            }
        }
    }
}

/// Its ranges are device addresses. Bytes outside the buffer always count as defined.
pub struct Definedness {
    range: Range<u64>,
    /// The bytes that `root` spans.
    size: u64,
    root: Mutex<Node>,
    is_whole: AtomicBool,
    was_whole: AtomicBool,
}

/// A buffer's shadow, while one thread holds it.
pub struct Held<'a> {
    of: &'a Definedness,
    root: std::sync::MutexGuard<'a, Node>,
}

impl Definedness {
    /// For a buffer that nothing has written.
    pub fn new(range: Range<u64>) -> Self {
        let mut size = PAGE;
        while size < range.end.saturating_sub(range.start) && size < 1 << 60 {
            size *= FAN;
        }
        let definedness = Self {
            range: range.start..range.end.min(range.start.saturating_add(size)),
            size,
            root: Mutex::new(Node::Uniform(false)),
            is_whole: true.into(),
            was_whole: false.into(),
        };
        definedness.hold().set(range, true);
        definedness
    }

    /// Whether every byte is defined.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.is_whole.load(Relaxed)
    }

    /// Whether there has been a time when every byte was defined.
    pub fn was_whole(&self) -> bool {
        self.was_whole.load(Relaxed)
    }

    pub fn hold(&self) -> Held<'_> {
        let root = lock(&self.root);
        Held { of: self, root }
    }

    /// Gives the bytes at `to` the state of those in `range` of `from`, which is `None` for memory that
    /// has no shadow.
    pub fn copy(&self, to: u64, from: Option<&Self>, range: Range<u64>) {
        let moved = |run: Range<u64>| {
            to.saturating_add(run.start - range.start)..to.saturating_add(run.end - range.start)
        };
        let Some(from) = from.filter(|from| !from.is_whole()) else {
            return self.hold().set(moved(range.clone()), false);
        };
        for start in range.clone().step_by(PIECE as usize) {
            let (piece, mut runs) = (
                start..range.end.min(start.saturating_add(PIECE)),
                Vec::new(),
            );
            from.hold().visit(piece.clone(), |run| {
                runs.push(run);
                true
            });
            let mut held = self.hold();
            held.set(moved(piece), false);
            runs.into_iter().for_each(|run| held.set(moved(run), true));
        }
    }
}

impl Held<'_> {
    /// The part of `range` that lies in the buffer, counted from its start.
    fn within(&self, range: Range<u64>) -> Option<Range<u64>> {
        let Range { start, end } = self.of.range;
        let part = range.start.saturating_sub(start)..range.end.min(end).saturating_sub(start);
        (!part.is_empty()).then_some(part)
    }

    pub fn set(&mut self, range: Range<u64>, undefined: bool) {
        if let Some(part) = self.within(range) {
            self.root.set(self.of.size, part, undefined);
            let is_whole = matches!(*self.root, Node::Uniform(false));
            self.of.is_whole.store(is_whole, Relaxed);
            if is_whole {
                self.of.was_whole.store(true, Relaxed);
            }
        }
    }

    /// Shows `visit` each undefined run, for as long as it returns `true`.
    pub fn visit(&self, range: Range<u64>, mut visit: impl FnMut(Range<u64>) -> bool) -> bool {
        let whole = (self.of.range.start, self.of.size);
        (self.within(range)).is_none_or(|part| self.root.visit(whole, part, &mut visit))
    }

    pub fn is_defined(&self, range: Range<u64>) -> bool {
        self.visit(range, |_| false)
    }

    /// One bit for each undefined byte among `size` of them, which is at most 64.
    pub fn undefined(&self, address: u64, size: u32) -> u64 {
        let mut bytes = 0;
        self.visit(address..address.saturating_add(size.into()), |run| {
            bytes |= bits(run.start - address..run.end - address);
            true
        });
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: u64 = 0x7_0000_0123;

    #[test]
    fn it_agrees_with_a_flag_for_each_byte() {
        const LEN: u64 = 300_000;
        let mut random = fastrand::Rng::with_seed(1);
        let shadows = [(); 2].map(|()| Definedness::new(BASE..BASE + LEN));
        let mut flags = [(); 2].map(|()| vec![true; LEN as usize]);
        for round in 0..400 {
            let len = random.u64(..LEN) >> random.u32(..18);
            let [to, from] = [(); 2].map(|()| random.u64(..LEN - len));
            let (which, undefined) = (round % 2, random.u8(..3) == 0);
            let [target, source] = [to, from].map(|start| start as usize..(start + len) as usize);
            if random.bool() {
                (shadows[which].hold()).set(BASE + to..BASE + to + len, undefined);
                flags[which][target].fill(undefined);
            } else {
                let range = BASE + from..BASE + from + len;
                shadows[which].copy(BASE + to, Some(&shadows[1 - which]), range);
                let copied = flags[1 - which][source].to_vec();
                flags[which][target].copy_from_slice(&copied);
            }
            for start in [to, to + len, LEN, random.u64(..LEN)].map(|at| at.saturating_sub(9)) {
                let flag = |index: u64| flags[which].get((start + index) as usize) == Some(&true);
                let expected = (0..64)
                    .map(|index| u64::from(flag(index)) << index)
                    .sum::<u64>();
                assert_eq!(shadows[which].hold().undefined(BASE + start, 64), expected);
            }
        }
    }

    #[test]
    fn memory_follows_the_pages_that_are_mixed() {
        let heap_bytes = |shadow: &Definedness| lock(&shadow.root).heap_bytes();
        for len in [10 << 30 | 5, 100 << 30 | 5] {
            let shadow = Definedness::new(BASE..BASE + len);
            shadow.hold().set(BASE + 7..BASE + len / 2, false);
            assert!(heap_bytes(&shadow) < 16 << 10);
            for at in (len / 2..).step_by(8).take(1 << 17) {
                shadow.hold().set(BASE + at..BASE + at + 4, false);
            }
            assert!((128 << 10..160 << 10).contains(&heap_bytes(&shadow)));
            assert!(!shadow.is_whole());
            shadow.hold().set(BASE..BASE + len, false);
            assert_eq!((shadow.is_whole(), heap_bytes(&shadow)), (true, 0));
        }
    }
}
