//! How far rounding moves each phase from the multiple of 1/period that it stands for.
//!
//! Equal values are rounded alike, so these errors are a bias and not a noise: in a sum they add up
//! with their weights, and not in quadrature. Each is an interval, in units of 2^-64. The slack of a
//! rough sum counts among them.

use crate::Id;
use crate::graph::{Digit, Graph, MAX_PERIOD, Node};

/// The kernel holds an accumulator in `f64`, whose last place below 1/2 is 2^-54.
const F64_ROUNDING: f64 = 512.0;
/// A packing rounds so in each step of its trace.
const MAX_TRACE_STEPS: f64 = 16.0;
/// A mapping is of no use if its bias can take this much of a margin.
const MAX_SHARE_OF_MARGIN: f64 = 15.0 / 16.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bias {
    pub low: f64,
    pub high: f64,
}

impl Bias {
    /// The most words that a phase is off by.
    pub fn words(self) -> f64 {
        self.high.max(-self.low)
    }

    /// The same as a part of the torus.
    pub fn on_torus(self) -> f64 {
        self.words() / 64f64.exp2()
    }

    fn around_zero(words: f64) -> Self {
        Self {
            low: -words,
            high: words,
        }
    }

    /// [`crate::graph::torus`] rounds down, by the same fraction of a word for each unit.
    fn of_input(digit: Digit) -> Self {
        let fraction = ((1u128 << 64) % u128::from(digit.period)) as f64 / digit.period as f64;
        let largest = f64::from(digit.bits).exp2() - 1.0;
        Self {
            low: -(largest * fraction).min(1.0),
            high: 0.0,
        }
    }

    fn plus(self, other: Self, weight: f64) -> Self {
        let ends = [other.low * weight, other.high * weight];
        Self {
            low: self.low + ends[0].min(ends[1]),
            high: self.high + ends[0].max(ends[1]),
        }
    }

    fn either(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }
}

impl Graph {
    /// A bound for each node, whatever the inputs.
    pub fn biases(&self) -> Vec<Bias> {
        // Whether a word was rounded does not show in it, so constants are exact only if all are.
        let is_dyadic = self.periods().all(u64::is_power_of_two);
        let mut biases = Vec::<Bias>::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let of = |id: &Id| biases[*id as usize];
            biases.push(match node {
                Node::Rough { input, slack } => {
                    Bias::around_zero(*slack as f64).plus(of(input), 1.0)
                }
                Node::Input(index) => Bias::of_input(self.inputs[*index as usize]),
                Node::Sum { terms, constant } => {
                    let own = Bias {
                        low: if is_dyadic || *constant == 0 {
                            0.0
                        } else {
                            -1.0
                        },
                        high: 0.0,
                    };
                    let add = |sum: Bias, term: &(Id, i64)| sum.plus(of(&term.0), term.1 as f64);
                    terms.iter().fold(own, add)
                }
                Node::Lookup { .. } | Node::SampleExtract { .. } | Node::Pack { .. }
                    if is_dyadic =>
                {
                    Bias::default()
                }
                // A height and an offset are each rounded to a word.
                Node::Lookup { .. } | Node::SampleExtract { .. } => {
                    Bias::around_zero(F64_ROUNDING + 2.0)
                }
                Node::Pack { entries } => {
                    let entry = entries.iter().map(|id| of(id).words()).fold(0.0, f64::max);
                    Bias::around_zero(entry + (MAX_TRACE_STEPS + 2.0) * F64_ROUNDING)
                }
                Node::PackedLookup { pack, .. } => of(pack),
                Node::CMux { zero, one, .. } => of(zero).either(of(one)),
                Node::Transciphered(_)
                | Node::Stored(_)
                | Node::PublicPacking { .. }
                | Node::BlindRotate { .. }
                | Node::CircuitBootstrap { .. }
                | Node::Fraction { .. }
                | Node::VerticalPacking { .. } => Bias::default(),
            });
        }
        biases
    }

    /// Whether the bias leaves room for noise at every rotation and every output.
    pub fn has_margins(&self) -> bool {
        let biases = self.biases();
        self.readings().all(|(id, period)| {
            biases[id as usize].on_torus() * 2.0 * period as f64 <= MAX_SHARE_OF_MARGIN
        })
    }

    /// Each phase that is rounded to a multiple of 1/period, by a rotation or by the client.
    fn readings(&self) -> impl Iterator<Item = (Id, u64)> {
        let rotated = (0..)
            .zip(&self.nodes)
            .filter_map(|(id, node)| Some((node.rotates_by()?, 2 * u64::from(self.windows(id)))));
        rotated.chain(self.outputs.iter().map(|(id, digit)| (*id, digit.period)))
    }

    /// Every constant is a multiple of half of 1/period, for one of these.
    fn periods(&self) -> impl Iterator<Item = u64> {
        let inputs = self.inputs.iter().map(|digit| digit.period);
        let tables = self.tables.iter().map(|table| table.period);
        inputs
            .chain(tables)
            .chain(self.readings().map(|reading| reading.1))
    }
}

/// A period that holds so many values, and whose unit loses little when it is rounded to a word.
///
/// Only a wide sum has so little margin that this matters, and it has many periods within a
/// thousandth of its count to choose from.
pub fn least_biased_period(count: u64) -> u64 {
    let last = (count + (count >> 10).min(1 << 12)).min(MAX_PERIOD);
    let best = (count..=last).min_by_key(|&period| (1u128 << 64) % u128::from(period));
    best.filter(|_| count > 1 << 20).unwrap_or(count)
}
