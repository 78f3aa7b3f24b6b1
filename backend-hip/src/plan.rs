//! Cuts a recording into parts that run one after another, and chooses the edges inside each graph.

use anyroc_support::levels;

/// HIP runs the branches of a graph on this many streams.
const MOST_CHAINS: usize = 4;
/// Each graph with branches keeps streams of its own, so a recording may have only this many graphs,
/// or twice as many as it would need as one chain.
const FEW_GRAPHS: usize = 8;

/// One command in a graph.
#[derive(Debug, PartialEq, Eq)]
pub struct Node {
    pub command: usize,
    /// The places in the same graph of the nodes that it follows.
    pub after: Vec<usize>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Part {
    Graph(Vec<Node>),
    /// A command that cannot be a node.
    Alone(usize),
}

/// What the library can be trusted with.
pub struct Rules<'a> {
    pub longest_graph: usize,
    /// Whether a graph must be chains side by side, with no fork and no join.
    pub has_only_chains: bool,
    pub stands_alone: &'a dyn Fn(usize) -> bool,
}

impl Rules<'_> {
    /// The parts for `count` commands, which run in order unless `after` has a graph's edges.
    pub fn plan(&self, count: usize, after: Option<&[Vec<usize>]>) -> Vec<Part> {
        let one_chain = || self.cut(count, |index| Vec::from_iter(index.checked_sub(1)));
        match after {
            None => one_chain(),
            Some(after) if self.has_only_chains => {
                let (chain, branches) = (one_chain(), self.side_by_side(after));
                let is_worth_it = branches.len() <= FEW_GRAPHS.max(2 * chain.len());
                if is_worth_it { branches } else { chain }
            }
            Some(after) => self.cut(count, |index| after[index].clone()),
        }
    }

    /// Keeps the commands in their order, and all edges that stay within one graph.
    fn cut(&self, count: usize, after: impl Fn(usize) -> Vec<usize>) -> Vec<Part> {
        let mut parts = Vec::new();
        for command in 0..count {
            if (self.stands_alone)(command) {
                parts.push(Part::Alone(command));
                continue;
            }
            match parts.last_mut() {
                Some(Part::Graph(nodes)) if nodes.len() < self.longest_graph => {
                    let first = nodes[0].command;
                    let inside = after(command).into_iter();
                    let after = inside
                        .filter_map(|other| other.checked_sub(first))
                        .collect();
                    nodes.push(Node { command, after });
                }
                _ => {
                    let after = Vec::new();
                    parts.push(Part::Graph(vec![Node { command, after }]));
                }
            }
        }
        parts
    }

    /// Adds level after level to a few chains, and starts a new graph at each fork or join.
    fn side_by_side(&self, after: &[Vec<usize>]) -> Vec<Part> {
        let (mut parts, mut chains) = (Vec::new(), Chains::new(after.len()));
        for level in levels(after) {
            let (alone, nodes): (Vec<_>, Vec<_>) =
                (level.into_iter()).partition(|&command| (self.stands_alone)(command));
            if !alone.is_empty() {
                chains.close(&mut parts);
                parts.extend(alone.into_iter().map(Part::Alone));
            }
            for commands in nodes.chunks(self.longest_graph) {
                let fits = chains.nodes.len() + commands.len() <= self.longest_graph;
                if !(fits && chains.extend(commands, after)) {
                    chains.close(&mut parts);
                    let is_placed = chains.extend(commands, after);
                    debug_assert!(is_placed, "an empty graph takes any level");
                }
            }
        }
        chains.close(&mut parts);
        parts
    }
}

/// A graph of chains that is being filled.
struct Chains {
    nodes: Vec<Node>,
    /// The place of each chain's last node.
    ends: [Option<usize>; MOST_CHAINS],
    /// For each command that is in this graph, its chain.
    chain_of: Vec<Option<usize>>,
}

impl Chains {
    fn new(commands: usize) -> Self {
        Self {
            nodes: Vec::new(),
            ends: [None; MOST_CHAINS],
            chain_of: vec![None; commands],
        }
    }

    /// Adds commands that do not follow each other. It adds none, and returns `false`, if one follows
    /// two chains or if they would share a chain while another stays idle.
    fn extend(&mut self, commands: &[usize], after: &[Vec<usize>]) -> bool {
        let (mut chosen, mut loads) = (Vec::new(), [0; MOST_CHAINS]);
        for &command in commands {
            let mut followed = after[command].iter().filter_map(|&at| self.chain_of[at]);
            let chain = followed.next();
            if followed.any(|other| Some(other) != chain) {
                return false;
            }
            if let Some(chain) = chain {
                loads[chain] += 1;
            }
            chosen.push(chain);
        }
        let mut idlest = || {
            let chain = (0..MOST_CHAINS).min_by_key(|&at| loads[at]).unwrap_or(0);
            loads[chain] += 1;
            chain
        };
        let chosen = chosen.into_iter().map(|at| at.unwrap_or_else(&mut idlest));
        let chosen: Vec<_> = chosen.collect();
        if loads.iter().filter(|&&load| load > 0).count() < commands.len().min(MOST_CHAINS) {
            return false;
        }
        for (&command, chain) in commands.iter().zip(chosen) {
            let after = Vec::from_iter(self.ends[chain].replace(self.nodes.len()));
            self.nodes.push(Node { command, after });
            self.chain_of[command] = Some(chain);
        }
        true
    }

    fn close(&mut self, parts: &mut Vec<Part>) {
        let nodes = std::mem::take(&mut self.nodes);
        self.ends = [None; MOST_CHAINS];
        for node in &nodes {
            self.chain_of[node.command] = None;
        }
        if !nodes.is_empty() {
            parts.push(Part::Graph(nodes));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn rules(has_only_chains: bool, stands_alone: &dyn Fn(usize) -> bool) -> Rules<'_> {
        Rules {
            longest_graph: 16,
            has_only_chains,
            stands_alone,
        }
    }

    /// For each command, all those that are sure to have ended before it starts.
    fn finished_before(parts: &[Part], count: usize) -> Vec<BTreeSet<usize>> {
        let (mut before, mut done) = (vec![BTreeSet::new(); count], BTreeSet::new());
        for part in parts {
            let alone;
            let nodes = match *part {
                Part::Graph(ref nodes) => &nodes[..],
                Part::Alone(command) => {
                    alone = [Node {
                        command,
                        after: vec![],
                    }];
                    &alone
                }
            };
            for node in nodes {
                let mut all = done.clone();
                for other in node.after.iter().map(|&place| nodes[place].command) {
                    all.extend(before[other].iter().chain([&other]));
                }
                before[node.command] = all;
            }
            assert!(nodes.iter().all(|node| done.insert(node.command)));
        }
        assert_eq!(done.len(), count);
        before
    }

    #[test]
    fn every_plan_keeps_every_edge_and_its_rules() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..400 {
            let (count, sparseness) = (random.usize(1..50), random.usize(2..30));
            let mut edges = |index| {
                (0..index)
                    .filter(|_| random.usize(..sparseness) == 0)
                    .collect()
            };
            let after: Vec<Vec<usize>> = (0..count).map(&mut edges).collect();
            let stands_alone = |command| round % 3 == 0 && command % 11 == 5;
            let rules = rules(round % 2 == 0, &stands_alone);
            for parts in [rules.plan(count, Some(&after)), rules.side_by_side(&after)] {
                let before = finished_before(&parts, count);
                for (earlier, before) in after.iter().zip(before) {
                    assert!(earlier.iter().all(|at| before.contains(at)), "{after:?}");
                }
                for part in &parts {
                    let Part::Graph(nodes) = part else { continue };
                    assert!(
                        nodes.len() <= 16 && !nodes.iter().any(|node| stands_alone(node.command))
                    );
                    let mut followed = BTreeSet::new();
                    let is_in_a_chain = |node: &Node| {
                        node.after.len() <= 1 && node.after.iter().all(|&at| followed.insert(at))
                    };
                    assert!(!rules.has_only_chains || nodes.iter().all(is_in_a_chain));
                }
            }
        }
    }

    #[test]
    fn chains_behind_a_fork_stay_side_by_side() {
        // Command 0 is followed by four chains of three, which are recorded one after another.
        let follows = |index: usize| match index {
            0 => vec![],
            _ if index % 3 == 1 => vec![0],
            _ => vec![index - 1],
        };
        let after: Vec<_> = (0..13).map(follows).collect();
        for has_only_chains in [false, true] {
            let parts = rules(has_only_chains, &|_| false).plan(13, Some(&after));
            let before = finished_before(&parts, 13);
            assert_eq!(before[12], BTreeSet::from([0, 10, 11]));
            assert_eq!(before[3], BTreeSet::from([0, 1, 2]));
        }
    }
}
