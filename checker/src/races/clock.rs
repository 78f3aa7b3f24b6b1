//! A vector clock for millions of waves.
//!
//! It is a trie whose copies share their nodes. Copying takes constant time, and joining two clocks
//! takes time in proportion to what has changed since clocks like them were last joined.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

const LEAF_BITS: u32 = 4;
const BRANCH_BITS: u32 = 3;

/// A time for each key, which is 0 at first and only rises.
#[derive(Clone, Default)]
pub struct Clock {
    root: Link,
    /// The levels of branches above the leaves.
    height: u32,
}

type Link = Option<Arc<Node>>;

#[derive(Clone)]
enum Node {
    Leaf([u32; 1 << LEAF_BITS]),
    Branch([Link; 1 << BRANCH_BITS]),
}

/// The results of recent joins of two branches. Each wave that takes a lock joins two clocks that
/// differ everywhere, and yet are almost the two that the wave before it joined.
#[derive(Default)]
struct Joins {
    /// Each entry keeps its two branches, so that their addresses are not used again.
    results: FxHashMap<[*const Node; 2], [Link; 3]>,
    /// The most entries that one join has added.
    largest: usize,
}

const LEAST_JOINS_KEPT: usize = 4096;

thread_local! {
    static JOINS: RefCell<Joins> = RefCell::default();
}

/// Frees the nodes that this thread keeps only to speed up later joins.
pub fn forget_joins() {
    JOINS.take();
}

/// The bits of a key that a node at this height tells apart.
fn bits(height: u32) -> u32 {
    LEAF_BITS + BRANCH_BITS * height
}

fn is_same(a: &Link, b: &Link) -> bool {
    a.as_ref().map(Arc::as_ptr) == b.as_ref().map(Arc::as_ptr)
}

impl Clock {
    /// Whether one is a copy of the other.
    pub fn is_same(&self, other: &Self) -> bool {
        is_same(&self.root, &other.root)
    }

    pub fn get(&self, key: u64) -> u32 {
        if key >> bits(self.height) != 0 {
            return 0;
        }
        let (mut link, mut height) = (&self.root, self.height);
        loop {
            match link.as_deref() {
                None => return 0,
                Some(Node::Leaf(times)) => return times[key as usize % times.len()],
                Some(Node::Branch(children)) => {
                    height -= 1;
                    link = &children[(key >> bits(height)) as usize % children.len()];
                }
            }
        }
    }

    pub fn raise(&mut self, key: u64, time: u32) {
        if self.get(key) >= time {
            return;
        }
        while key >> bits(self.height) != 0 {
            self.grow();
        }
        let (mut link, mut height) = (&mut self.root, self.height);
        loop {
            let node = link.get_or_insert_with(|| match height {
                0 => Arc::new(Node::Leaf([0; _])),
                _ => Arc::new(Node::Branch(Default::default())),
            });
            match Arc::make_mut(node) {
                Node::Leaf(times) => return times[key as usize % times.len()] = time,
                Node::Branch(children) => {
                    height -= 1;
                    link = &mut children[(key >> bits(height)) as usize % (1 << BRANCH_BITS)];
                }
            }
        }
    }

    /// Raises each time to that of `other`.
    pub fn join(&mut self, other: &Self) {
        if other.root.is_none() || self.is_same(other) {
            return;
        }
        let mut other = other.clone();
        while self.height < other.height {
            self.grow();
        }
        while other.height < self.height {
            other.grow();
        }
        JOINS.with_borrow_mut(|joins| {
            if joins.results.len() > LEAST_JOINS_KEPT + 4 * joins.largest {
                joins.results.clear();
            }
            let before = joins.results.len();
            self.root = joined(&self.root, &other.root, joins);
            joins.largest = joins.largest.max(joins.results.len() - before);
        });
    }

    fn grow(&mut self) {
        self.height += 1;
        if self.root.is_some() {
            let mut children: [Link; _] = Default::default();
            children[0] = self.root.take();
            self.root = Some(Arc::new(Node::Branch(children)));
        }
    }
}

/// It makes a new node only where neither side has the result already.
fn joined(a: &Link, b: &Link, joins: &mut Joins) -> Link {
    let (Some(first), Some(second)) = (a, b) else {
        return a.as_ref().or(b.as_ref()).cloned();
    };
    if Arc::ptr_eq(first, second) {
        return a.clone();
    }
    let (key, is_branch) = (
        [first, second].map(Arc::as_ptr),
        matches!(**first, Node::Branch(_)),
    );
    if is_branch && let Some([.., result]) = joins.results.get(&key) {
        return result.clone();
    }
    let (node, is_first, is_second) = match (&**first, &**second) {
        (Node::Leaf(x), Node::Leaf(y)) => {
            let times = std::array::from_fn(|index| x[index].max(y[index]));
            (Node::Leaf(times), times == *x, times == *y)
        }
        (Node::Branch(x), Node::Branch(y)) => {
            let children = std::array::from_fn(|index| joined(&x[index], &y[index], joins));
            let is = |side: &[Link]| side.iter().zip(&children).all(|(a, b)| is_same(a, b));
            let (is_first, is_second) = (is(x), is(y));
            (Node::Branch(children), is_first, is_second)
        }
        _ => unreachable!("both clocks have the same height"),
    };
    let result = match (is_first, is_second) {
        (_, true) => b.clone(),
        (true, _) => a.clone(),
        _ => Some(Arc::new(node)),
    };
    if is_branch {
        joins
            .results
            .insert(key, [a.clone(), b.clone(), result.clone()]);
    }
    result
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn agrees_with_a_map() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut clocks = vec![(Clock::default(), BTreeMap::<u64, u32>::new()); 6];
        for step in 0..2000 {
            let (to, from) = (random.usize(..6), random.usize(..6));
            let (other, entries) = clocks[from].clone();
            let (clock, map) = &mut clocks[to];
            let entries = if random.bool() {
                clock.join(&other);
                entries
            } else {
                let (key, time) = (random.u64(..2 << (step / 60)), random.u32(1..100));
                clock.raise(key, time);
                [(key, time)].into()
            };
            for (key, time) in entries {
                map.insert(key, time.max(map.get(&key).copied().unwrap_or(0)));
            }
        }
        for (clock, map) in &clocks {
            let keys = clocks.iter().flat_map(|(_, map)| map.keys());
            keys.for_each(|key| assert_eq!(clock.get(*key), map.get(key).copied().unwrap_or(0)));
        }
    }
}
