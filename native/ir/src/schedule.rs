//! The order in which a program runs, and the work that this gives its busiest thread.

use std::collections::{BTreeMap, VecDeque};

use crate::Id;
use crate::graph::{Graph, Node};

/// The rotations that one thread takes at once. More would not read the keys any faster.
pub const SHARE: usize = 16;
/// How many rotations and nodes the schedule may run ahead of the oldest node that waits. So the
/// values that are kept for later stay few, however long the program is.
const AHEAD: (usize, usize) = (1024, 1 << 15);

/// Nodes that do not depend on one another: all rotations, or none.
pub type Step = Vec<Id>;

#[derive(Clone, Debug, Default)]
pub struct Work {
    /// By the rotations of a thread's batch and by whether other threads are busy too, how many.
    pub rotations: BTreeMap<(usize, bool), usize>,
    /// Passes over an LWE ciphertext.
    pub passes: usize,
    pub selects: usize,
    /// By their selectors, and by their windows.
    pub reads: BTreeMap<usize, usize>,
    pub packs: BTreeMap<usize, usize>,
}

impl Graph {
    /// Each step of rotations has at most `batch`.
    pub fn schedule(&self, batch: usize) -> Vec<Step> {
        const WAITING: usize = usize::MAX;
        let operands: Vec<_> = self.nodes.iter().map(Node::operands).collect();
        let rotates = |id: usize| self.nodes[id].rotates_by().is_some();
        // The count of steps after which each node is done.
        let mut done = vec![WAITING; self.nodes.len()];
        let (mut steps, mut waiting) = (Vec::<Step>::new(), VecDeque::new());
        let (mut oldest, mut next, mut rotations) = (0, 0, 0);
        while oldest < done.len() {
            while next < done.len() && rotations < AHEAD.0.max(2 * batch) && next - oldest < AHEAD.1
            {
                rotations += usize::from(rotates(next));
                waiting.push_back(next);
                next += 1;
            }
            let (start, mut ready) = (steps.len(), vec![]);
            waiting.retain(|&id| {
                let after = operands[id]
                    .iter()
                    .fold(start, |last, &x| last.max(done[x as usize]));
                if after == WAITING || rotates(id) && ready.len() == batch {
                    return true;
                }
                if rotates(id) {
                    ready.push(id as Id);
                } else {
                    steps.resize(steps.len().max(after + 1), vec![]);
                    steps[after].push(id as Id);
                    done[id] = after + 1;
                }
                false
            });
            if !ready.is_empty() {
                ready
                    .iter()
                    .for_each(|&id| done[id as usize] = steps.len() + 1);
                steps.push(ready);
            }
            while oldest < next && done[oldest] != WAITING {
                rotations -= usize::from(rotates(oldest));
                oldest += 1;
            }
        }
        steps
    }

    /// The most values that one run holds at once, if each is freed after its last reader's step.
    pub fn peak_values(&self, batch: usize) -> usize {
        let (mut readers, mut live, mut peak) = (self.readers(), 0, 1);
        for step in self.schedule(batch) {
            live += step.len();
            peak = peak.max(live);
            for operand in step.iter().flat_map(|&id| self.node(id).operands()) {
                readers[operand as usize] -= 1;
                live -= usize::from(readers[operand as usize] == 0);
            }
        }
        peak
    }

    pub fn work(&self, threads: usize) -> Work {
        let mut work = Work::default();
        for step in self.schedule(SHARE * threads) {
            let mut all = Work::default();
            for &id in &step {
                match self.node(id) {
                    Node::Sum { terms, .. } => all.passes += terms.len() + 1,
                    // Growing a mask from its seed takes about as long as this many.
                    Node::Input(_) => all.passes += 16,
                    Node::CMux { .. } => all.selects += 1,
                    Node::VerticalPacking { selectors, .. } => {
                        *all.reads.entry(selectors.len()).or_default() += 1
                    }
                    Node::Pack { entries } => *all.packs.entry(entries.len()).or_default() += 1,
                    _ => all.passes += 2,
                }
            }
            let share = step.len().div_ceil(threads);
            if self.node(step[0]).rotates_by().is_some() {
                *work
                    .rotations
                    .entry((share, share < step.len()))
                    .or_default() += share;
            }
            work.passes += all.passes.div_ceil(threads.min(step.len()));
            work.selects += all.selects.div_ceil(threads);
            for (own, all) in [(&mut work.reads, all.reads), (&mut work.packs, all.packs)] {
                for (size, count) in all {
                    *own.entry(size).or_default() += count.div_ceil(threads);
                }
            }
        }
        work
    }
}
