//! A mapped program on noiseless phases, and its check against the source.

use std::array::from_fn;

use crate::Id;
use crate::bias::Bias;
use crate::graph::{Graph, HALF, Node, nearest, torus};
use crate::layout::Layout;
use crate::source::Source;

/// A check evaluates about this many nodes, on no fewer and no more inputs than these.
const CHECKED_NODES: usize = 1 << 26;
const CHECKED_INPUTS: (usize, usize) = (256, 1 << 16);
/// So many phases fill a line of the cache.
const SIDE_BY_SIDE: usize = 8;

/// The inputs on which a program was held against its source.
#[derive(Clone, Copy, Debug)]
pub struct Checked {
    pub inputs: usize,
    /// Whether those are all that there are.
    pub is_exhaustive: bool,
}

/// A program with what its evaluation needs for any input.
pub struct Clear<'a> {
    source: &'a Source,
    graph: &'a Graph,
    layout: Layout,
    /// The elements of the bits that come from a cipher, and of the state's.
    foreign: [Vec<u32>; 2],
    biases: Vec<Bias>,
}

impl<'a> Clear<'a> {
    pub fn new(source: &'a Source, graph: &'a Graph) -> Self {
        Self {
            source,
            graph,
            layout: Layout::of_all(source, graph),
            foreign: source
                .foreign()
                .map(|ids| Vec::from_iter(ids.iter().map(|&id| source.element(id)))),
            biases: graph.biases(),
        }
    }

    /// Each node's phase; for a shared rotation and a selector, the window. `None` if a rotation
    /// meets a phase that is further from its window's middle than its bias allows.
    pub fn phases(&self, values: &[i64]) -> Option<Vec<u64>> {
        Some(self.side_by_side([values])?.into_flattened())
    }

    /// The same for several inputs, with one reading of the graph.
    fn side_by_side<const RUNS: usize>(&self, runs: [&[i64]; RUNS]) -> Option<Vec<[u64; RUNS]>> {
        let given = runs.map(|run| self.source.excesses(run));
        let mut phases = Vec::<[u64; RUNS]>::with_capacity(self.graph.nodes.len());
        for id in 0..self.graph.nodes.len() as Id {
            let mut own = [0; RUNS];
            for (run, phase) in own.iter_mut().enumerate() {
                *phase = self.phase(id, &given[run], |x| phases[*x as usize][run])?;
            }
            phases.push(own);
        }
        Some(phases)
    }

    /// From the elements' excesses, and the phases of earlier nodes.
    #[inline]
    fn phase(&self, id: Id, given: &[i64], of: impl Fn(&Id) -> u64) -> Option<u64> {
        let (graph, node) = (self.graph, self.graph.node(id));
        let (mut window, mut windows) = (0, 1);
        if let Some(input) = node.rotates_by() {
            windows = graph.windows(id) as usize;
            window = self.centred(input, of(&input), 2 * windows as u64)? as usize;
        }
        let signed = |is_plus: bool, word: u64| if is_plus { word } else { word.wrapping_neg() };
        let bit = |all: &[u32], place: &u32| given[all[*place as usize] as usize] as u64 * HALF;
        Some(match node {
            Node::Input(index) => graph.inputs[*index as usize].encode_from(given),
            Node::Transciphered(place) => bit(&self.foreign[0], place),
            Node::Stored(place) => bit(&self.foreign[1], place),
            Node::Sum { terms, constant } => terms.iter().fold(*constant, |sum, term| {
                sum.wrapping_add(of(&term.0).wrapping_mul(term.1 as u64))
            }),
            Node::Lookup { table, .. } => {
                let table = &graph.tables[*table as usize];
                let height = torus(table.height(window % windows), 2 * table.period);
                signed(window < windows, height).wrapping_add(table.offset())
            }
            Node::BlindRotate { .. } | Node::CircuitBootstrap { .. } => window as u64,
            Node::SampleExtract { rotation, edge } => {
                let &Node::BlindRotate {
                    windows, height, ..
                } = graph.node(*rotation)
                else {
                    return None;
                };
                let window = of(rotation) as u32;
                signed(*edge < window && window <= edge + windows, height)
            }
            Node::Pack { .. } => 0,
            Node::PackedLookup { pack, .. } => {
                let Node::Pack { entries } = graph.node(*pack) else {
                    return None;
                };
                signed(window < windows, of(&entries[window % windows]))
            }
            Node::CMux {
                selector,
                zero,
                one,
            } => of([zero, one][of(selector) as usize]),
            Node::VerticalPacking { selectors, .. } | Node::PublicPacking { selectors, .. } => {
                let entry = selectors
                    .iter()
                    .rev()
                    .fold(0, |entry, id| 2 * entry + of(id));
                u64::from(graph.entry(id, entry as usize, given)) * HALF
            }
            Node::Fraction { selector, bits } => of(selector) << (64 - bits),
            Node::Rough { input, .. } => of(input),
        })
    }

    /// Compares it with its source: on all inputs if they are few, and else on a sample. The error
    /// is an input on which they differ.
    pub fn check(&self) -> Result<Checked, Vec<i64>> {
        let source = self.source;
        let size = self.graph.nodes.len() + source.operations().len() + 1;
        let most = (CHECKED_NODES / size).clamp(CHECKED_INPUTS.0, CHECKED_INPUTS.1);
        let ranges = || source.inputs().iter().map(|&id| source.range(id));
        let all = ranges().fold(1u64, |all, range| all.saturating_mul(range.count()));
        let is_exhaustive = all <= most as u64;
        let inputs = all.min(most as u64);
        let input = |mut number: u64| -> Vec<i64> {
            if is_exhaustive {
                let digits = ranges().map(|range| {
                    let digit = number % range.count();
                    number /= range.count();
                    range.low + digit as i64
                });
                digits.collect()
            } else {
                source.sample(number)
            }
        };
        for first in (0..inputs).step_by(SIDE_BY_SIDE) {
            let runs: [_; SIDE_BY_SIDE] = from_fn(|run| input((first + run as u64) % inputs));
            if !self.all_agree(runs.each_ref().map(Vec::as_slice)) {
                let wrong = runs.into_iter().find(|run| !self.agrees(run));
                return Err(wrong.expect("the runs do not affect one another"));
            }
        }
        Ok(Checked {
            inputs: inputs as usize,
            is_exhaustive,
        })
    }

    /// Whether it gives the source's outputs for these inputs.
    pub fn agrees(&self, values: &[i64]) -> bool {
        self.all_agree([values])
    }

    fn all_agree<const RUNS: usize>(&self, runs: [&[i64]; RUNS]) -> bool {
        let (Some(phases), outputs) = (self.side_by_side(runs), &self.graph.outputs) else {
            return false;
        };
        runs.iter().enumerate().all(|(run, values)| {
            let sent = Vec::from_iter(outputs.iter().map(|output| phases[output.0 as usize][run]));
            let mut bare = outputs.iter().zip(self.graph.tails.removed(&sent));
            bare.all(|(&(id, digit), phase)| self.centred(id, phase, digit.period).is_some())
                && self.layout.decode(&sent) == self.source.evaluate(values)
        })
    }

    fn centred(&self, id: Id, phase: u64, period: u64) -> Option<u64> {
        centred(phase, period, self.biases[id as usize])
    }
}

/// The multiple of 1/`period` that a phase stands for, if its bias explains the distance.
pub(crate) fn centred(phase: u64, period: u64, bias: Bias) -> Option<u64> {
    let multiple = nearest(phase, period);
    // The multiple itself is rounded down here, by less than a word.
    let distance = phase.wrapping_sub(torus(multiple as i64, period)) as i64 as f64;
    (bias.low.floor() <= distance && distance < bias.high + 1.0).then_some(multiple)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{Operation, Written};

    /// Whether a bit passes, if it is sent on with 1/8 added and with this slack.
    fn passes(slack: u64) -> bool {
        let written = Written {
            operations: vec![Operation::Input { low: 0, high: 1 }],
            labels: vec![0],
            outputs: vec![0],
            ..Written::default()
        };
        let mut graph = Graph::default();
        let bit = graph.input();
        let input = graph.sum([(bit, 1)], torus(1, 8));
        let rough = graph.push(Node::Rough { input, slack }, 0);
        graph.output(rough);
        Clear::new(&Source::new(written).unwrap(), &graph)
            .check()
            .is_ok()
    }

    #[test]
    fn a_rough_sum_is_held_to_its_slack() {
        assert!(passes(torus(1, 7)) && !passes(torus(1, 9)));
    }
}
