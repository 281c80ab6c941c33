//! Writes a graph's nodes, with structural hashing and constant folding.

use std::collections::HashMap;
use std::hash::Hash;

use orpheus_ir::Id;
use orpheus_ir::graph::{Digit, Graph, Node, Table, torus};

use crate::linear::{Linear, residue, signed_digits};

/// A longer sum becomes a node, so that a chain of sums takes linear time.
const MAX_TERMS: usize = 256;
/// About a fraction's noise, in CMuxes.
const FRACTION_GAIN: f64 = 0.01;

#[derive(Default)]
pub struct Assembly {
    graph: Graph,
    nodes: HashMap<Node, Id>,
    tables: HashMap<Table, u32>,
    bit_tables: HashMap<Vec<bool>, u32>,
    offsets: HashMap<Vec<i32>, u32>,
    inputs: HashMap<Digit, u32>,
    /// A quick estimate of each node's noise, in rotations or in CMuxes. It only places refreshes.
    gains: Vec<f64>,
    /// The source's node that new nodes are made for.
    pub origin: Id,
}

/// A bit that CMuxes can choose by.
#[derive(Clone, Copy)]
pub enum Control {
    Clear(bool),
    Selector { id: Id, is_negated: bool },
}

impl Control {
    pub fn negated_if(self, flips: bool) -> Self {
        match self {
            Self::Clear(bit) => Self::Clear(bit != flips),
            Self::Selector { id, is_negated } => Self::Selector {
                id,
                is_negated: is_negated != flips,
            },
        }
    }
}

fn place_of<T: Clone + Eq + Hash>(places: &mut HashMap<T, u32>, list: &mut Vec<T>, item: T) -> u32 {
    *places.entry(item).or_insert_with_key(|item| {
        list.push(item.clone());
        list.len() as u32 - 1
    })
}

/// A negacyclic table through these (window, value) pairs, if there is one.
pub fn fit(samples: &[(u64, u64)], windows: u32, period: u64) -> Option<Table> {
    let mut wanted = vec![None; 2 * windows as usize];
    for &(window, value) in samples {
        (*wanted[window as usize].get_or_insert(value) == value).then_some(())?;
    }
    let (near, far) = wanted.split_at(windows as usize);
    let mut pairs = near
        .iter()
        .zip(far)
        .filter_map(|(a, b)| Some(((*a)? + (*b)?) % period));
    let forced = pairs.next();
    pairs.all(|pair| Some(pair) == forced).then_some(())?;
    // Unused windows repeat their neighbour: fewer jumps give less noise in a multi-value bootstrap.
    let mut round = wanted.iter().flatten();
    let first = *round.next()?;
    let pair = forced.unwrap_or((first + round.next_back().unwrap_or(&first)) % period);
    let opposite = |value: u64| (pair + period - value) % period;
    let known: Vec<_> = near
        .iter()
        .zip(far)
        .map(|(a, b)| a.or(b.map(opposite)))
        .collect();
    let mut last = opposite(*known.iter().flatten().next_back()?);
    let values = known.iter().map(|value| {
        last = value.unwrap_or(last);
        last
    });
    Some(Table {
        period,
        values: values.collect(),
        pair,
    })
}

impl Assembly {
    pub fn finish(self) -> Graph {
        self.graph.pruned()
    }

    pub fn gain(&self, sum: &Linear) -> f64 {
        sum.terms
            .iter()
            .map(|&(id, w)| (w as f64).powi(2) * self.gains[id as usize])
            .sum()
    }

    pub fn worst_gain(&self) -> f64 {
        self.gains.iter().copied().fold(0.0, f64::max)
    }

    pub fn input(&mut self, digit: Digit) -> Linear {
        let place = place_of(&mut self.inputs, &mut self.graph.inputs, digit);
        Linear::node(self.add(Node::Input(place), 0.0), digit.period)
    }

    /// Only a rotation of one window may read it.
    pub fn transciphered(&mut self, place: u32) -> Linear {
        Linear::node(self.add(Node::Transciphered(place), 0.0), 2)
    }

    pub fn output(&mut self, value: &Linear, digit: Digit) {
        let id = self.node_of(value);
        self.graph.outputs.push((id, digit));
    }

    /// A bit whose phase also holds so many of the outputs before it.
    pub fn output_with_tail(&mut self, bit: &Linear, digit: Digit, tail: u8) {
        if tail > 0 {
            self.graph.tails.0.resize(self.graph.outputs.len(), 0);
            self.graph.tails.0.push(tail);
        }
        self.output(bit, digit);
    }

    /// A sum that is within `slack` of a bit at 1/2, as that bit.
    pub fn rough(&mut self, sum: &Linear, slack: u64) -> Linear {
        let input = self.node_of(sum);
        Linear::node(self.add(Node::Rough { input, slack }, self.gain(sum)), 2)
    }

    pub fn shortened(&mut self, sum: Linear) -> Linear {
        if sum.terms.len() <= MAX_TERMS {
            return sum;
        }
        Linear::node(self.node_of(&sum), sum.period)
    }

    /// A look-up of the function with these (argument, result) pairs, if a table can hold it.
    /// Twice `windows` is a multiple of the
    /// input's period.
    pub fn look_up(
        &mut self,
        input: &Linear,
        windows: u32,
        samples: impl Iterator<Item = (i64, i64)>,
        period: u64,
    ) -> Option<Linear> {
        // The table takes over the input's constant and sign, so more tables share an input.
        let sign = input.terms.first().map_or(1, |term| term.1.signum());
        let stride = 2 * u64::from(windows) / input.period;
        let window = |x: i64| {
            let bare = i128::from(x) - i128::from(input.constant);
            residue(bare * i128::from(sign), input.period) * stride
        };
        let samples = samples.map(|(x, y)| (window(x), residue(y.into(), period)));
        let mut samples: Vec<_> = samples.collect();
        samples.retain(|sample| !input.terms.is_empty() || sample.0 == 0);
        let first = samples.first()?.1;
        if samples.iter().all(|sample| sample.1 == first) {
            return Some(Linear::constant(first as i64, period));
        }
        let table = fit(&samples, windows, period)?;
        let table = place_of(&mut self.tables, &mut self.graph.tables, table);
        let input = self.node_of(&bare(&input.times(sign)));
        Some(Linear::node(
            self.add(
                Node::Lookup {
                    input,
                    table,
                    bootstrap: 0,
                },
                1.0,
            ),
            period,
        ))
    }

    /// Bootstraps a bit at 1/2 to one at 1/`period`.
    pub fn look_up_bit(&mut self, bit: &Linear, period: u64) -> Linear {
        let identity = [(0, 0), (1, 1)].into_iter();
        self.look_up(bit, 1, identity, period)
            .expect("two values are always opposite")
    }

    /// The look-up in a table of encrypted entries. The index has a padding bit.
    pub fn choose(&mut self, index: &Linear, entries: &[Linear]) -> Linear {
        if entries.iter().all(|entry| *entry == entries[0]) {
            return entries[0].clone();
        }
        let period = entries[0].period;
        let gain = entries
            .iter()
            .map(|entry| self.gain(entry))
            .fold(0.0, f64::max);
        let mut entries: Vec<_> = entries.iter().map(|entry| self.node_of(entry)).collect();
        entries.resize(
            index.period as usize / 2,
            self.node_of(&Linear::constant(0, period)),
        );
        let (pack, input) = (self.add(Node::Pack { entries }, gain), self.node_of(index));
        Linear::node(
            self.add(
                Node::PackedLookup {
                    input,
                    pack,
                    bootstrap: 0,
                },
                gain + 1.0,
            ),
            period,
        )
    }

    /// The circuit bootstrap of a bit at 1/2.
    pub fn control(&mut self, bit: &Linear) -> Control {
        let is_negated = bit.constant == 1;
        if bit.terms.is_empty() {
            return Control::Clear(is_negated);
        }
        let input = self.node_of(&bare(bit));
        let id = self.add(Node::CircuitBootstrap { input }, 0.0);
        Control::Selector { id, is_negated }
    }

    /// A bit times `weight`/`period`, where the period is a power of two.
    pub fn multiple(&mut self, control: Control, weight: i64, period: u64) -> Linear {
        let (selector, is_negated) = match control {
            Control::Clear(bit) => return Linear::constant(weight * i64::from(bit), period),
            Control::Selector { id, is_negated } => (id, is_negated),
        };
        let fractions = signed_digits(weight as u64, period.ilog2()).map(|(place, sign)| {
            let bits = period.ilog2() - place;
            let id = self.add(Node::Fraction { selector, bits }, FRACTION_GAIN);
            (
                Linear::node(id, period),
                if is_negated { -sign } else { sign },
            )
        });
        let fractions: Vec<_> = fractions.collect();
        Linear::sum(fractions.iter().map(|part| (&part.0, part.1)), period)
            .plus(weight * i64::from(is_negated))
    }

    /// The choice between two integers, whose period is a power of two.
    pub fn select_integer(&mut self, control: Control, zero: &Linear, one: &Linear) -> Linear {
        let (selector, zero, one) = match control {
            Control::Clear(bit) => return [zero, one][usize::from(bit)].clone(),
            Control::Selector { id, is_negated } if is_negated => (id, one, zero),
            Control::Selector { id, .. } => (id, zero, one),
        };
        let (period, constant) = (zero.period, zero.constant as i64);
        if zero.terms == one.terms {
            let plain = Control::Selector {
                id: selector,
                is_negated: false,
            };
            let change = self.multiple(plain, one.constant as i64 - constant, period);
            return Linear::sum([(zero, 1), (&change, 1)], period);
        }
        // Without its constant and its sign, the CMux serves the complement too.
        let first = zero.terms.first().or(one.terms.first());
        let sign = first.map_or(1, |term| term.1.signum());
        let sides = [zero, one].map(|side| side.clone().plus(-constant).times(sign));
        let gain = self.gain(&sides[0]).max(self.gain(&sides[1])) + 1.0;
        let [zero, one] = sides.map(|side| self.node_of(&side));
        let chosen = Node::CMux {
            selector,
            zero,
            one,
        };
        (Linear::node(self.add(chosen, gain), period).times(sign)).plus(constant)
    }

    pub fn select(&mut self, control: Control, zero: &Linear, one: &Linear) -> Linear {
        let (selector, zero, one) = match control {
            Control::Clear(bit) => return [zero, one][usize::from(bit)].clone(),
            Control::Selector { id, is_negated } if is_negated => (id, one, zero),
            Control::Selector { id, .. } => (id, zero, one),
        };
        // Terms that both sides share bypass the CMux, so they can still cancel later.
        let mut common = zero.clone();
        common
            .terms
            .retain(|term| one.terms.binary_search(term).is_ok());
        let [zero, one] = [zero, one].map(|side| Linear::sum([(side, 1), (&common, 1)], 2));
        let chosen = if zero.terms == one.terms {
            let id = selector;
            let plain = Control::Selector {
                id,
                is_negated: false,
            };
            self.read(&[plain], |index| index == 1 && one.constant == 1)
        } else {
            let gain = self.gain(&zero).max(self.gain(&one)) + 1.0;
            let (zero, one) = (self.node_of(&zero), self.node_of(&one));
            Linear::node(
                self.add(
                    Node::CMux {
                        selector,
                        zero,
                        one,
                    },
                    gain,
                ),
                2,
            )
        };
        Linear::sum([(&chosen, 1), (&common, 1)], 2)
    }

    /// A clear table's bit, at the index whose bits are these, lowest first.
    pub fn read(&mut self, controls: &[Control], table: impl Fn(usize) -> bool) -> Linear {
        let (start, mut flips) = flips(controls);
        let every = indices(start, &flips);
        flips.retain(|flip| {
            every
                .iter()
                .any(|&index| table(index) != table(index ^ flip.1))
        });
        let first = table(start);
        if flips.is_empty() {
            return Linear::constant(first.into(), 2);
        }
        let bits = indices(start, &flips)
            .into_iter()
            .map(|index| table(index) != first)
            .collect();
        let bits = place_of(&mut self.bit_tables, &mut self.graph.bit_tables, bits);
        let selectors: Vec<_> = flips.iter().map(|flip| flip.0).collect();
        let gain = read_gain(selectors.len());
        Linear::node(self.add(Node::VerticalPacking { selectors, bits }, gain), 2)
            .plus(first.into())
    }

    /// The bit `first`, but of the public element that is `offsets[index]` further.
    pub fn pick(&mut self, controls: &[Control], offsets: &[i32], first: Digit) -> Linear {
        let (start, flips) = flips(controls);
        if flips.is_empty() {
            let element = first.element.wrapping_add_signed(offsets[start]);
            return self.input(Digit { element, ..first });
        }
        let offsets = Vec::from_iter(indices(start, &flips).iter().map(|&row| offsets[row]));
        let node = Node::PublicPacking {
            selectors: flips.iter().map(|flip| flip.0).collect(),
            offsets: place_of(&mut self.offsets, &mut self.graph.offsets, offsets),
            element: first.element,
            shift: first.shift,
        };
        Linear::node(self.add(node, read_gain(flips.len())), 2)
    }

    fn node_of(&mut self, sum: &Linear) -> Id {
        if let (&[(id, 1)], 0) = (&sum.terms[..], sum.constant) {
            return id;
        }
        let (terms, constant) = (sum.terms.clone(), torus(sum.constant as i64, sum.period));
        self.add(Node::Sum { terms, constant }, self.gain(sum))
    }

    fn add(&mut self, node: Node, gain: f64) -> Id {
        *self.nodes.entry(node).or_insert_with_key(|node| {
            self.gains.push(gain);
            self.graph.push(node.clone(), self.origin)
        })
    }
}

/// The first CMux of a table is between clear halves, and adds next to nothing.
fn read_gain(selectors: usize) -> f64 {
    selectors as f64 - 0.98
}

/// The index if every selector holds 0, and each distinct selector with the bits that it flips.
fn flips(controls: &[Control]) -> (usize, Vec<(Id, usize)>) {
    let (mut start, mut flips) = (0, Vec::<(Id, usize)>::new());
    for (place, control) in controls.iter().enumerate() {
        match *control {
            Control::Clear(bit) => start |= usize::from(bit) << place,
            Control::Selector { id, is_negated } => {
                start |= usize::from(is_negated) << place;
                match flips.iter_mut().find(|known| known.0 == id) {
                    Some(known) => known.1 |= 1 << place,
                    None => flips.push((id, 1 << place)),
                }
            }
        }
    }
    (start, flips)
}

/// The index for each value of those selectors.
fn indices(start: usize, flips: &[(Id, usize)]) -> Vec<usize> {
    flips.iter().fold(vec![start], |mut all, flip| {
        all.extend(all.clone().iter().map(|index| index ^ flip.1));
        all
    })
}

fn bare(sum: &Linear) -> Linear {
    Linear {
        constant: 0,
        ..sum.clone()
    }
}
