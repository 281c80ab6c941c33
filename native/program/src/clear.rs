//! A mapped program on noiseless phases, and its check against the source.

use crate::Id;
use crate::graph::{HALF, Node, Program, nearest, torus};
use crate::source::Source;

/// Constants are rounded to words, so a phase may be this far from its window's middle.
const TOLERANCE: u64 = 1 << 40;
/// A check evaluates about this many nodes, on no fewer and no more inputs than these.
const CHECKED_NODES: usize = 1 << 26;
const CHECKED_INPUTS: (usize, usize) = (256, 1 << 16);

/// The inputs on which a program was held against its source.
#[derive(Clone, Copy, Debug)]
pub struct Checked {
    pub inputs: usize,
    /// Whether those are all that there are.
    pub is_exhaustive: bool,
}

impl Program {
    /// The phases that the client encrypts for these values of the source's inputs.
    pub fn encode(&self, source: &Source, values: &[i64]) -> Vec<u64> {
        self.encode_given(source, &source.given(values))
    }

    fn encode_given(&self, source: &Source, values: &[i64]) -> Vec<u64> {
        let phases = self.inputs.iter().map(|digit| {
            let low = source.range(source.encrypted()[digit.element as usize]).low;
            let shifted = (values[digit.element as usize] - low) >> digit.shift;
            torus(shifted & ((1 << digit.bits) - 1), digit.period)
        });
        phases.collect()
    }

    /// The values of the source's outputs, from the phases of this program's.
    pub fn decode(&self, source: &Source, phases: &[u64]) -> Vec<i64> {
        let mut values: Vec<_> = source
            .outputs()
            .iter()
            .map(|&id| source.range(id).low)
            .collect();
        for ((_, digit), &phase) in self.outputs.iter().zip(phases) {
            let value = &mut values[digit.element as usize];
            *value = value.wrapping_add((nearest(phase, digit.period) << digit.shift) as i64);
        }
        values
    }

    /// Each node's phase; for a shared rotation and a selector, the window. `None` if a rotation
    /// meets a phase that is off its window's middle, which would cost it margin.
    pub fn phases(&self, source: &Source, values: &[i64]) -> Option<Vec<u64>> {
        let given = source.given(values);
        let inputs = self.encode_given(source, &given);
        let bits = transciphered_bits(source, &given);
        let mut phases = Vec::<u64>::with_capacity(self.nodes.len());
        for (id, node) in self.nodes.iter().enumerate() {
            let of = |id: &Id| phases[*id as usize];
            let windows = self.windows(id as Id) as usize;
            let window = match node.rotates_by() {
                Some(input) => centred(of(&input), 2 * windows as u64)? as usize,
                None => 0,
            };
            let signed =
                |is_plus: bool, word: u64| if is_plus { word } else { word.wrapping_neg() };
            phases.push(match node {
                Node::Input(index) => inputs[*index as usize],
                Node::Transciphered(place) => bits[*place as usize],
                Node::Sum { terms, constant } => terms.iter().fold(*constant, |sum, term| {
                    sum.wrapping_add(of(&term.0).wrapping_mul(term.1 as u64))
                }),
                Node::Lookup { table, .. } => {
                    let table = &self.tables[*table as usize];
                    let height = torus(table.height(window % windows), 2 * table.period);
                    signed(window < windows, height).wrapping_add(table.offset())
                }
                Node::Rotation { .. } | Node::Selector { .. } => window as u64,
                Node::Edge { rotation, edge } => {
                    let &Node::Rotation {
                        windows, height, ..
                    } = self.node(*rotation)
                    else {
                        return None;
                    };
                    let window = of(rotation) as u32;
                    signed(*edge < window && window <= edge + windows, height)
                }
                Node::Pack { .. } => 0,
                Node::PackedLookup { pack, .. } => {
                    let Node::Pack { entries } = self.node(*pack) else {
                        return None;
                    };
                    signed(window < windows, of(&entries[window % windows]))
                }
                Node::Select {
                    selector,
                    zero,
                    one,
                } => of([zero, one][of(selector) as usize]),
                Node::Read { selectors, bits } => {
                    let entry = selectors
                        .iter()
                        .rev()
                        .fold(0, |entry, id| 2 * entry + of(id));
                    u64::from(self.bit_tables[*bits as usize][entry as usize]) * HALF
                }
            });
        }
        Some(phases)
    }

    /// Compares it with its source: on all inputs if they are few, and else on a sample. The error
    /// is an input on which they differ.
    pub fn check(&self, source: &Source) -> Result<Checked, Vec<i64>> {
        let size = self.nodes.len() + source.operations().len() + 1;
        let most = (CHECKED_NODES / size).clamp(CHECKED_INPUTS.0, CHECKED_INPUTS.1);
        let ranges = || source.inputs().iter().map(|&id| source.range(id));
        let all = ranges().fold(1u64, |all, range| all.saturating_mul(range.count()));
        let is_exhaustive = all <= most as u64;
        let inputs = all.min(most as u64);
        for mut number in 0..inputs {
            let values = if is_exhaustive {
                let digits = ranges().map(|range| {
                    let digit = number % range.count();
                    number /= range.count();
                    range.low + digit as i64
                });
                digits.collect()
            } else {
                source.sample(number)
            };
            if self.results(source, &values) != Some(source.evaluate(&values)) {
                return Err(values);
            }
        }
        Ok(Checked {
            inputs: inputs as usize,
            is_exhaustive,
        })
    }

    fn results(&self, source: &Source, values: &[i64]) -> Option<Vec<i64>> {
        let phases = self.phases(source, values)?;
        let outputs = self.outputs.iter().map(|(id, digit)| {
            centred(phases[*id as usize], digit.period).map(|_| phases[*id as usize])
        });
        Some(self.decode(source, &outputs.collect::<Option<Vec<_>>>()?))
    }
}

/// The phases of the bits that come from the AES engine.
fn transciphered_bits(source: &Source, values: &[i64]) -> Vec<u64> {
    let bits = source.written().transciphered.iter();
    bits.map(|&id| values[source.element(id) as usize] as u64 * HALF)
        .collect()
}

fn centred(phase: u64, period: u64) -> Option<u64> {
    let multiple = nearest(phase, period);
    let distance = phase.wrapping_sub(torus(multiple as i64, period)) as i64;
    (distance.unsigned_abs() <= TOLERANCE).then_some(multiple)
}
