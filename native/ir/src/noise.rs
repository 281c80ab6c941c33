//! How much of each kind of noise reaches each point where a program can fail.
//!
//! The gains depend on no parameter. `orpheus/program/pattern.py` multiplies them by the variances
//! that its operators declare, so a million nodes cost the search no more than ten.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::Id;
use crate::graph::{Graph, Node};
use crate::spread::Spread;

/// The kinds: a client's encryption; a rotation's noise that is white, and that which the secret's
/// mean spreads over the coefficients; a packing's; a CMux's. Among selectors, a rotation's noise is
/// that of a fraction at 1/2, the noisiest. The last is the part of a public-key encryption's noise
/// that a request's ciphertexts share, with a sign that depends on their places.
pub const KINDS: usize = 6;
const FRESH: usize = 0;
const WHITE: usize = 1;
const COHERENT: usize = 2;
const PACKING: usize = 3;
const CMUX: usize = 4;
const SHARED: usize = 5;

/// The σ of a CMux between clear values, at most, over that of one between ciphertexts. It meets
/// only the selector's last rows, which the scheme switch has not multiplied by the secret.
const CLEAR_CMUX: f64 = 0.125;

#[derive(Clone, Default)]
pub struct Noise([Spread; KINDS]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Point {
    /// The input of a rotation with this many windows, or of a circuit bootstrap.
    Rotation(u32),
    /// The same for a bit from the AES engine.
    Transciphered,
    /// An output with this period.
    Decryption(u64),
    /// A bit of the new state, where the next call rotates by it.
    State,
}

/// The points that have one margin and one noise.
#[derive(Clone, Debug)]
pub struct Risk {
    pub point: Point,
    pub gains: [f64; KINDS],
    /// The most CMuxes' worth of variance that comes from one selector.
    pub heaviest: f64,
    /// The most that rounding moves any of their phases, on the torus.
    pub bias: f64,
    pub count: usize,
    /// The value at the first such point, and the source's node for that point.
    pub value: Id,
    pub origin: Id,
}

impl Noise {
    /// That of node `id`, from those of the nodes before it.
    pub fn of(graph: &Graph, id: Id, earlier: &[Self]) -> Self {
        let of = |id: &Id| &earlier[*id as usize];
        match graph.node(id) {
            Node::Input(_) => Self::only([
                (FRESH, Spread::exact(id, [(0, 1.0)])),
                (SHARED, Spread::unsigned(0, 0, 1.0)),
            ]),
            Node::Sum { terms, .. } => Self::sum(terms.iter().map(|t| (of(&t.0), t.1 as f64))),
            Node::Lookup { .. } => Self::rotation(id),
            &Node::SampleExtract { rotation, edge } => {
                // The coherent part is a negacyclic random walk round the ring: its steps between
                // the edges are independent, and count with the sign of their side.
                let windows = graph.windows(rotation);
                let size = f64::from(windows).sqrt().recip();
                let step = |at: u32| (at.into(), if at <= edge { size } else { -size });
                Self::only([
                    (WHITE, Spread::exact(rotation, [(edge.into(), 1.0)])),
                    (COHERENT, Spread::exact(rotation, (0..windows).map(step))),
                ])
            }
            Node::Pack { entries } => {
                let chosen = Self::either(&entries.iter().map(of).collect::<Vec<_>>());
                // Equal entries are rounded alike, within one pack and between packs. So all
                // packs that go back to one rotation share their draw.
                let root = chosen.0[WHITE].oldest().unwrap_or(0);
                let own = Spread::unsigned(root, 0, (repeats(graph, entries) as f64).sqrt());
                chosen.plus([Self::only([(PACKING, own)])])
            }
            Node::PackedLookup { pack, .. } => {
                // Another input reads another window, whose entry may have the other sign.
                let opposite = Self::sum([(of(pack), -1.0)].into_iter());
                Self::either(&[of(pack), &opposite]).plus([Self::rotation(id)])
            }
            Node::CMux {
                selector,
                zero,
                one,
            } => {
                let own = Spread::unsigned(*selector, difference(graph, *zero, *one), 1.0);
                Self::either(&[of(zero), of(one)]).plus([Self::only([(CMUX, own)])])
            }
            Node::VerticalPacking { selectors, .. } | Node::PublicPacking { selectors, .. } => {
                // The highest bit chooses first, between clear halves, whatever the table.
                let draws =
                    selectors
                        .iter()
                        .rev()
                        .enumerate()
                        .map(|(depth, &selector)| match depth {
                            0 => Spread::unsigned(selector, 0, CLEAR_CMUX),
                            _ => Spread::unsigned(
                                selector,
                                read_so_far(graph, id, &selectors[selectors.len() - depth..]),
                                1.0,
                            ),
                        });
                Self::default().plus(draws.map(|draw| Self::only([(CMUX, draw)])))
            }
            // Which level it is, and which multiple, depends on the gadget. The levels share noise.
            Node::Fraction { selector, .. } => Self::only(
                [WHITE, COHERENT].map(|kind| (kind, Spread::unsigned(*selector, 0, 1.0))),
            ),
            Node::Rough { input, .. } => of(input).clone(),
            Node::Transciphered(_)
            | Node::Stored(_)
            | Node::BlindRotate { .. }
            | Node::CircuitBootstrap { .. } => Self::default(),
        }
    }

    /// In rotations or in CMuxes, whichever the program has.
    pub fn gain(&self) -> f64 {
        self.0[WHITE].total + self.0[CMUX].total
    }

    pub fn sum<'a>(terms: impl Iterator<Item = (&'a Self, f64)> + Clone) -> Self {
        Self(std::array::from_fn(|kind| {
            let terms = terms
                .clone()
                .map(|(noise, weight)| (&noise.0[kind], weight));
            Spread::sum(&terms.collect::<Vec<_>>())
        }))
    }

    fn only<const N: usize>(parts: [(usize, Spread); N]) -> Self {
        let mut noise = Self::default();
        parts
            .into_iter()
            .for_each(|(kind, spread)| noise.0[kind] = spread);
        noise
    }

    fn rotation(id: Id) -> Self {
        Self::only([WHITE, COHERENT].map(|kind| (kind, Spread::exact(id, [(0, 1.0)]))))
    }

    fn either(cases: &[&Self]) -> Self {
        Self(std::array::from_fn(|kind| {
            Spread::either(&cases.iter().map(|case| &case.0[kind]).collect::<Vec<_>>())
        }))
    }

    fn plus(self, others: impl IntoIterator<Item = Self>) -> Self {
        let all: Vec<_> = [self].into_iter().chain(others).collect();
        Self::sum(all.iter().map(|noise| (noise, 1.0)))
    }
}

/// A value's terms without its constant, and the same for its opposite.
fn masks(graph: &Graph, parts: &[(Id, i64)]) -> Vec<(Id, i64)> {
    let mut weights = BTreeMap::<Id, i64>::new();
    for &(id, sign) in parts {
        let alone = [(id, 1)];
        let terms = match graph.node(id) {
            Node::Sum { terms, .. } => &terms[..],
            _ => &alone,
        };
        for &(id, weight) in terms {
            let sum = weights.entry(id).or_default();
            *sum = sum.wrapping_add(weight.wrapping_mul(sign));
        }
    }
    weights.retain(|_, weight| *weight != 0);
    let sign = weights.values().next().map_or(1, |weight| weight.signum());
    weights
        .into_iter()
        .map(|(id, w)| (id, w.wrapping_mul(sign)))
        .collect()
}

/// A CMux's noise follows from its selector and from the digits of this difference. So two that
/// agree on both add the same noise. A collision here would only make the bound higher.
fn difference(graph: &Graph, zero: Id, one: Id) -> u64 {
    hash(masks(graph, &[(one, 1), (zero, -1)]))
}

/// The same for a table's CMux after these selectors. Only an equal table gives it equal digits,
/// and a public one may equal any.
fn read_so_far(graph: &Graph, id: Id, selectors: &[Id]) -> u64 {
    match graph.node(id) {
        Node::VerticalPacking { bits, .. } if graph.offsets.is_empty() => hash((bits, selectors)),
        _ => hash(selectors),
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The most windows that one ciphertext fills.
fn repeats(graph: &Graph, entries: &[Id]) -> usize {
    let mut all: Vec<_> = entries.iter().map(|&id| masks(graph, &[(id, 1)])).collect();
    all.retain(|terms| !terms.is_empty());
    all.sort();
    all.chunk_by(|a, b| a == b)
        .map(<[_]>::len)
        .max()
        .unwrap_or(1)
}

impl Graph {
    /// Every point where it can fail.
    pub fn risks(&self) -> Vec<Risk> {
        let (mut readers, biases) = (self.readers(), self.biases());
        let mut noises: Vec<Noise> = Vec::with_capacity(self.nodes.len());
        let mut risks = BTreeMap::<_, Risk>::new();
        let mut note = |point: Point, noise: &Noise, value: Id, at: Id| {
            let (gains, heaviest) = (noise.0.each_ref().map(|s| s.total), noise.0[CMUX].heaviest);
            let alike = (
                point,
                gains.map(|gain| (gain as f32).to_bits()),
                heaviest.to_bits(),
            );
            let first = Risk {
                point,
                gains,
                heaviest,
                bias: 0.0,
                count: 0,
                value,
                origin: self.origins[at as usize],
            };
            let risk = risks.entry(alike).or_insert(first);
            risk.bias = risk.bias.max(biases[value as usize].on_torus());
            risk.count += 1;
        };
        for (id, node) in (0..).zip(&self.nodes) {
            noises.push(Noise::of(self, id, &noises));
            // The call that wrote a bit of the state has answered for its reading.
            let is_stored = |input: &Id| matches!(self.node(*input), Node::Stored(_));
            if let Some(input) = node.rotates_by().filter(|input| !is_stored(input)) {
                let point = match self.node(input) {
                    Node::Transciphered(_) => Point::Transciphered,
                    _ => Point::Rotation(self.windows(id)),
                };
                note(point, &noises[input as usize], input, id);
            }
            for operand in node.operands() {
                readers[operand as usize] -= 1;
                if readers[operand as usize] == 0 {
                    noises[operand as usize] = Noise::default();
                }
            }
        }
        for (place, &(id, digit)) in self.outputs.iter().enumerate() {
            let point = match place < self.replied() {
                true => Point::Decryption(digit.period),
                false => Point::State,
            };
            note(point, &noises[id as usize], id, id);
        }
        risks.into_values().collect()
    }

    /// How many times each node is read, by nodes and as an output.
    pub fn readers(&self) -> Vec<u32> {
        let mut readers = vec![0; self.nodes.len()];
        let operands = self.nodes.iter().flat_map(Node::operands);
        for id in operands.chain(self.outputs.iter().map(|output| output.0)) {
            readers[id as usize] += 1;
        }
        readers
    }
}
