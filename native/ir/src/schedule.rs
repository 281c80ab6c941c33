//! The order in which a program runs, and the work that this gives its busiest thread.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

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

/// The nodes before `next` that are not done.
struct Waiting {
    next: usize,
    rotates: Vec<bool>,
    readers: Vec<Vec<Id>>,
    missing_operands: Vec<usize>,
    /// Those that miss none: the others, and the rotations.
    ready: [BinaryHeap<Reverse<Id>>; 2],
}

impl Waiting {
    fn new(graph: &Graph) -> Self {
        let (mut readers, mut missing_operands) = (vec![vec![]; graph.nodes.len()], vec![]);
        for (id, node) in (0..).zip(&graph.nodes) {
            let operands = node.operands();
            // One more, until it is admitted.
            missing_operands.push(operands.len() + 1);
            operands.iter().for_each(|&x| readers[x as usize].push(id));
        }
        Self {
            next: 0,
            rotates: Vec::from_iter(graph.nodes.iter().map(|node| node.rotates_by().is_some())),
            readers,
            missing_operands,
            ready: Default::default(),
        }
    }

    fn admit(&mut self) {
        self.supply(self.next);
        self.next += 1;
    }

    /// The first that is ready.
    fn take(&mut self, rotates: bool) -> Option<Id> {
        self.ready[usize::from(rotates)].pop().map(|id| id.0)
    }

    fn finish(&mut self, id: Id) {
        for reader in std::mem::take(&mut self.readers[id as usize]) {
            self.supply(reader as usize);
        }
    }

    fn supply(&mut self, id: usize) {
        self.missing_operands[id] -= 1;
        if self.missing_operands[id] == 0 {
            self.ready[usize::from(self.rotates[id])].push(Reverse(id as Id));
        }
    }
}

impl Graph {
    /// Each step of rotations has at most `batch`.
    pub fn schedule(&self, batch: usize) -> Vec<Step> {
        let mut waiting = Waiting::new(self);
        // The count of steps after which each node is done.
        let mut done = vec![None; self.nodes.len()];
        let (mut steps, mut oldest, mut rotations) = (Vec::<Step>::new(), 0, 0);
        while oldest < done.len() {
            while waiting.next < done.len().min(oldest + AHEAD.1)
                && rotations < AHEAD.0.max(2 * batch)
            {
                rotations += usize::from(waiting.rotates[waiting.next]);
                waiting.admit();
            }
            let start = steps.len();
            while let Some(id) = waiting.take(false) {
                let operands = self.node(id).operands().into_iter();
                let after = operands
                    .filter_map(|x| done[x as usize])
                    .fold(start, usize::max);
                steps.resize(steps.len().max(after + 1), vec![]);
                steps[after].push(id);
                done[id as usize] = Some(after + 1);
                waiting.finish(id);
            }
            let ready = Step::from_iter(std::iter::from_fn(|| waiting.take(true)).take(batch));
            for &id in &ready {
                done[id as usize] = Some(steps.len() + 1);
                waiting.finish(id);
            }
            steps.extend(Some(ready).filter(|ready| !ready.is_empty()));
            while oldest < waiting.next && done[oldest].is_some() {
                rotations -= usize::from(waiting.rotates[oldest]);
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

    /// A node's time, roughly and in rotations. It paces a run's progress, and cuts it into tasks.
    pub fn effort(&self, id: Id) -> f64 {
        // A CMux seldom finds its selector in the cache, and the entries of a pack share their key.
        const CMUX: f64 = 0.016;
        const ENTRY: f64 = 0.006;
        const PASS: f64 = 0.0002;
        match self.node(id) {
            node if node.rotates_by().is_some() => 1.0,
            Node::CMux { .. } => CMUX,
            Node::VerticalPacking { selectors, .. } | Node::PublicPacking { selectors, .. } => {
                CMUX * (selectors.len() + (1 << selectors.len() >> 10)) as f64
            }
            Node::Pack { entries } => ENTRY * (entries.len() + 10) as f64,
            Node::Sum { terms, .. } => PASS * (terms.len() + 1) as f64,
            Node::Input(_) => 16.0 * PASS,
            _ => 2.0 * PASS,
        }
    }

    /// The effort that a node leaves to its readers: a selector is made only when it is read.
    pub fn deferred_effort(&self, id: Id) -> f64 {
        match self.node(id) {
            Node::CircuitBootstrap { .. } => 0.2,
            _ => 0.0,
        }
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
                    Node::VerticalPacking { selectors, .. }
                    | Node::PublicPacking { selectors, .. } => {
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
