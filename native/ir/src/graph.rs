//! The graph that the runtime runs: sums and look-ups of phases on the torus.
//!
//! A rotation with W *windows* reads the phase m/2W as window m. Windows m and m + W get opposite
//! values from any accumulator. That one rule covers a padding bit (m < W), an odd modulus (m even)
//! and a negacyclic table (any m).

use std::mem::take;

use serde::{Deserialize, Serialize};

use crate::tails::Tails;
use crate::{Id, MAX_NODES};

pub const MAX_WINDOWS: u32 = 256;
pub const MAX_SELECTORS: usize = 16;
pub const MAX_PERIOD: u64 = 1 << 40;
pub const MAX_FRACTION_BITS: u32 = 32;
pub const HALF: u64 = 1 << 63;

/// Which of the key plan's bootstraps rotates a node. A stored program has only the first.
pub type BootstrapId = u8;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Node {
    /// The caller's value at this place. In a program it is the encryption of that [`Digit`].
    Input(u32),
    /// This bit of a cipher's output. It is under that cipher's secret, so only a rotation of one
    /// window can read it.
    Transciphered(u32),
    Sum {
        terms: Vec<(Id, i64)>,
        constant: u64,
    },
    /// A programmable bootstrap.
    Lookup {
        input: Id,
        table: u32,
        #[serde(skip)]
        bootstrap: BootstrapId,
    },
    /// The rotation of a multi-value bootstrap, whose accumulator is `height` throughout.
    BlindRotate {
        input: Id,
        windows: u32,
        height: u64,
        #[serde(skip)]
        bootstrap: BootstrapId,
    },
    /// That height if the window is from `edge` + 1 to `edge` + W, and else its opposite.
    SampleExtract {
        rotation: Id,
        edge: u32,
    },
    /// An encrypted accumulator, with an entry for each window.
    Pack {
        entries: Vec<Id>,
    },
    PackedLookup {
        input: Id,
        pack: Id,
        #[serde(skip)]
        bootstrap: BootstrapId,
    },
    /// From a bit at 1/2 to its GGSW ciphertext, a *selector*.
    CircuitBootstrap {
        input: Id,
    },
    CMux {
        selector: Id,
        zero: Id,
        one: Id,
    },
    /// An entry of a clear table of bits, at 1/2. The first selector is the index's lowest bit.
    VerticalPacking {
        selectors: Vec<Id>,
        bits: u32,
    },
    /// A selector's bit at 1/2^`bits`. It is a multiple of one of the selector's levels.
    Fraction {
        selector: Id,
        bits: u32,
    },
    /// The same ciphertext, whose phase is only within `slack` of what it stands for.
    Rough {
        input: Id,
        slack: u64,
    },
    /// This bit of the state, at 1/2. Only a rotation of one window may read it, so no noise
    /// passes from one call to the next.
    Stored(u32),
    /// A vertical packing whose table the server gives at each run. Its entry i is bit `shift` of
    /// the public element `element` + `offsets[i]`.
    PublicPacking {
        selectors: Vec<Id>,
        offsets: u32,
        element: u32,
        shift: u32,
    },
}

/// Window m gives `values[m]`/`period`, and window m + W gives (`pair` − `values[m]`)/`period`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Table {
    pub period: u64,
    pub values: Vec<u64>,
    pub pair: u64,
}

/// Some bits of a source's encrypted node or of its output, counted from its least value, as a multiple of
/// 1/`period`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digit {
    pub element: u32,
    pub shift: u32,
    pub bits: u32,
    pub period: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// The node of the source that each node was made for.
    pub origins: Vec<Id>,
    pub tables: Vec<Table>,
    pub bit_tables: Vec<Vec<bool>>,
    pub inputs: Vec<Digit>,
    pub outputs: Vec<(Id, Digit)>,
    #[serde(skip)]
    pub tails: Tails,
    /// The lists of [`Node::PublicPacking`].
    #[serde(skip)]
    pub offsets: Vec<Vec<i32>>,
    /// So many of the last outputs are bits of the new state.
    #[serde(skip)]
    pub updates: usize,
}

/// What a node gives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Lwe,
    Foreign,
    Rotated(u32),
    Packed,
    Selector,
}

/// The point `numerator`/`denominator` of the 64-bit torus, rounded down. [`crate::bias`] counts that.
pub fn torus(numerator: i64, denominator: u64) -> u64 {
    let reduced = i128::from(numerator).rem_euclid(denominator.into()) as u128;
    ((reduced << 64) / u128::from(denominator)) as u64
}

/// The multiple of 1/`period` that is nearest to a phase.
pub fn nearest(phase: u64, period: u64) -> u64 {
    ((u128::from(phase) * u128::from(period) + (1 << 63)) >> 64) as u64 % period
}

fn is_period(period: u64) -> bool {
    (2..=MAX_PERIOD).contains(&period)
}

impl Digit {
    pub fn is_well_formed(&self) -> bool {
        is_period(self.period) && self.shift.max(self.bits) < 63
    }

    /// Whether it is a well-formed digit of one of so many elements.
    pub fn fits(&self, elements: usize) -> bool {
        self.is_well_formed() && (self.element as usize) < elements
    }

    /// Its phase, for a value that is so far above its least.
    pub fn encode(self, excess: i64) -> u64 {
        torus(excess >> self.shift & ((1 << self.bits) - 1), self.period)
    }

    /// The same, from the excess of every element.
    pub fn encode_from(self, excesses: &[i64]) -> u64 {
        self.encode(excesses[self.element as usize])
    }

    /// What this phase adds to the least value.
    pub fn decode(self, phase: u64) -> i64 {
        (nearest(phase, self.period) << self.shift) as i64
    }
}

impl Table {
    /// A function of m/p for an odd p, which needs no padding bit. Its values are modulo `period`.
    pub fn of_odd_modulus(p: u64, period: u64, function: impl Fn(u64) -> u64) -> Self {
        // The message m is in window 2m, so those past the half turn fall negated between the rest.
        let value = |window: u64| match window % 2 {
            0 => function(window / 2) % period,
            _ => (period - function((window + p) / 2) % period) % period,
        };
        Self {
            period,
            values: (0..p).map(value).collect(),
            pair: 0,
        }
    }

    /// 0 on the first half of the torus, and `value`/`period` on the second.
    pub fn of_top_bit(windows: usize, value: u64, period: u64) -> Self {
        Self {
            period,
            values: vec![0; windows],
            pair: value,
        }
    }

    /// Its jump after each window, as the residue nearest to zero. These are the factor of a
    /// multi-value bootstrap (Carpov, Izabachène and Mollimard).
    pub fn jumps(&self) -> Vec<i64> {
        let (period, mut total) = (self.period as i64, 0);
        let past_the_end = self.pair as i64 - self.values[0] as i64;
        let next = self.values[1..].iter().map(|&value| value as i64);
        let jump = |(&value, next): (&u64, i64)| {
            let up = (next - value as i64).rem_euclid(period);
            // Neighbouring samples' errors are correlated, so a tie goes against the running sum.
            let is_down = 2 * up > period || 2 * up == period && total > 0;
            let jump = if is_down { up - period } else { up };
            total += jump;
            jump
        };
        let pairs = self.values.iter().zip(next.chain([past_the_end]));
        pairs.map(jump).collect()
    }

    /// Its entry as a sum of the samples of one rotation, whose height is half of 1/`period`.
    /// `sample` gives the node for an edge. `period` is a multiple of the table's own.
    pub fn as_sum(&self, period: u64, mut sample: impl FnMut(u32) -> Id) -> Node {
        let scale = (period / self.period) as i64;
        let jumps = (0..).zip(self.jumps()).filter(|jump| jump.1 != 0);
        let terms: Vec<_> = jumps
            .map(|(edge, jump)| (sample(edge), jump * scale))
            .collect();
        // In window 0 every sample is −height.
        let total: i64 = terms.iter().map(|term| term.1).sum();
        let constant = torus(2 * self.values[0] as i64 * scale + total, 2 * period);
        Node::Sum { terms, constant }
    }

    /// What the accumulator holds in window m, in units of 1/(2·`period`).
    pub fn height(&self, window: usize) -> i64 {
        2 * self.values[window] as i64 - self.pair as i64
    }

    /// What is added to the rotation's result.
    pub fn offset(&self) -> u64 {
        torus(self.pair as i64, 2 * self.period)
    }
}

impl Node {
    pub fn operands(&self) -> Vec<Id> {
        if let Self::Sum { terms, .. } = self {
            return terms.iter().map(|term| term.0).collect();
        }
        let mut operands = vec![];
        self.clone().renumber(|id| {
            operands.push(id);
            id
        });
        operands
    }

    pub fn renumber(&mut self, mut new: impl FnMut(Id) -> Id) {
        let mut set = |id: &mut Id| *id = new(*id);
        match self {
            Self::Input(_) | Self::Transciphered(_) | Self::Stored(_) => {}
            Self::Sum { terms, .. } => terms.iter_mut().for_each(|term| set(&mut term.0)),
            Self::Lookup { input, .. } | Self::BlindRotate { input, .. } => set(input),
            Self::CircuitBootstrap { input: id }
            | Self::SampleExtract { rotation: id, .. }
            | Self::Fraction { selector: id, .. }
            | Self::Rough { input: id, .. } => set(id),
            Self::Pack { entries: ids }
            | Self::VerticalPacking { selectors: ids, .. }
            | Self::PublicPacking { selectors: ids, .. } => {
                ids.iter_mut().for_each(set);
            }
            Self::PackedLookup { input, pack, .. } => [input, pack].into_iter().for_each(set),
            Self::CMux {
                selector,
                zero,
                one,
            } => [selector, zero, one].into_iter().for_each(set),
        }
    }

    /// Whether the caller gives its value.
    pub fn is_input(&self) -> bool {
        matches!(
            self,
            Self::Input(_) | Self::Transciphered(_) | Self::Stored(_)
        )
    }

    /// The phase that it rotates by, if it takes a blind rotation.
    pub fn rotates_by(&self) -> Option<Id> {
        match *self {
            Self::Lookup { input, .. }
            | Self::BlindRotate { input, .. }
            | Self::PackedLookup { input, .. }
            | Self::CircuitBootstrap { input } => Some(input),
            _ => None,
        }
    }

    pub fn bootstrap(&self) -> BootstrapId {
        match *self {
            Self::Lookup { bootstrap, .. }
            | Self::BlindRotate { bootstrap, .. }
            | Self::PackedLookup { bootstrap, .. } => bootstrap,
            _ => 0,
        }
    }
}

impl Graph {
    pub fn node(&self, id: Id) -> &Node {
        &self.nodes[id as usize]
    }

    pub fn push(&mut self, node: Node, origin: Id) -> Id {
        self.nodes.push(node);
        self.origins.push(origin);
        self.nodes.len() as Id - 1
    }

    /// Of a node that rotates, or of an accumulator.
    pub fn windows(&self, id: Id) -> u32 {
        match self.node(id) {
            Node::Lookup { table, .. } => self.tables[*table as usize].values.len() as u32,
            Node::BlindRotate { windows, .. } => *windows,
            Node::Pack { entries } => entries.len() as u32,
            Node::PackedLookup { pack, .. } => self.windows(*pack),
            _ => 1,
        }
    }

    /// How many of its outputs go into the reply.
    pub fn replied(&self) -> usize {
        self.outputs.len().saturating_sub(self.updates)
    }

    pub fn has_selectors(&self) -> bool {
        self.has(|node| matches!(node, Node::CircuitBootstrap { .. }))
    }

    /// Entry `row` of a vertical packing's table. `excesses` has the public elements'.
    pub fn entry(&self, id: Id, row: usize, excesses: &[i64]) -> bool {
        match *self.node(id) {
            Node::VerticalPacking { bits, .. } => self.bit_tables[bits as usize][row],
            Node::PublicPacking {
                offsets,
                element,
                shift,
                ..
            } => {
                let element = element.wrapping_add_signed(self.offsets[offsets as usize][row]);
                excesses[element as usize] >> shift & 1 == 1
            }
            _ => panic!("only a vertical packing has entries"),
        }
    }

    pub fn rotations(&self) -> usize {
        self.nodes.iter().filter_map(Node::rotates_by).count()
    }

    /// The bits that its selectors' gadget must have.
    pub fn fraction_bits(&self) -> u32 {
        let bits = |node: &Node| match *node {
            Node::Fraction { bits, .. } => bits,
            _ => 0,
        };
        self.nodes.iter().map(bits).max().unwrap_or(0)
    }

    pub fn has(&self, kind: impl Fn(&Node) -> bool) -> bool {
        self.nodes.iter().any(kind)
    }

    /// Without the nodes and the inputs that no output depends on.
    pub fn pruned(mut self) -> Self {
        let mut needed = vec![false; self.nodes.len()];
        for output in &self.outputs {
            needed[output.0 as usize] = true;
        }
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if needed[id] {
                node.operands()
                    .iter()
                    .for_each(|&x| needed[x as usize] = true);
            }
        }
        let (nodes, origins) = (take(&mut self.nodes), take(&mut self.origins));
        let (inputs, mut places) = (take(&mut self.inputs), vec![0; nodes.len()]);
        for (id, mut node) in nodes.into_iter().enumerate().filter(|(id, _)| needed[*id]) {
            node.renumber(|id| places[id as usize]);
            if let Node::Input(index) = &mut node {
                self.inputs.push(inputs[*index as usize]);
                *index = self.inputs.len() as u32 - 1;
            }
            places[id] = self.push(node, origins[id]);
        }
        for output in &mut self.outputs {
            output.0 = places[output.0 as usize];
        }
        self
    }

    /// Whether every node reads earlier ones of the right sort, and every number is within limits.
    /// One key serves all rotations, so selectors and windows do not mix.
    pub fn is_well_formed(&self) -> bool {
        let is_windows = |windows: usize| (1..=MAX_WINDOWS as usize).contains(&windows);
        let is_table = |table: &Table| {
            let mut numbers = table.values.iter().chain([&table.pair]);
            is_period(table.period)
                && is_windows(table.values.len())
                && numbers.all(|&number| number < table.period)
        };
        let mut sorts = Vec::with_capacity(self.nodes.len());
        for (id, node) in self.nodes.iter().enumerate() {
            let is = |sort, operand: &Id| sorts.get(*operand as usize) == Some(&sort);
            let indexes = |selectors: &[Id], len: Option<usize>| {
                (1..=MAX_SELECTORS).contains(&selectors.len())
                    && len == Some(1 << selectors.len())
                    && selectors.iter().all(|id| is(Sort::Selector, id))
            };
            let (fits, sort) = match node {
                Node::Input(index) => ((*index as usize) < self.inputs.len(), Sort::Lwe),
                Node::Transciphered(_) | Node::Stored(_) => (true, Sort::Foreign),
                Node::Sum { terms, .. } => (terms.iter().all(|t| is(Sort::Lwe, &t.0)), Sort::Lwe),
                Node::Lookup { table, .. } => ((*table as usize) < self.tables.len(), Sort::Lwe),
                Node::BlindRotate { windows: w, .. } => {
                    (is_windows(*w as usize), Sort::Rotated(*w))
                }
                Node::SampleExtract { rotation, edge } => {
                    let rotated = sorts.get(*rotation as usize);
                    (
                        matches!(rotated, Some(Sort::Rotated(w)) if edge < w),
                        Sort::Lwe,
                    )
                }
                Node::Pack { entries } => {
                    let fits = entries.len() >= 2 && is_windows(entries.len());
                    (
                        fits && entries.iter().all(|id| is(Sort::Lwe, id)),
                        Sort::Packed,
                    )
                }
                Node::PackedLookup { pack, .. } => (is(Sort::Packed, pack), Sort::Lwe),
                Node::CircuitBootstrap { .. } => (true, Sort::Selector),
                Node::CMux {
                    selector,
                    zero,
                    one,
                } => {
                    let fits = is(Sort::Lwe, zero) && is(Sort::Lwe, one);
                    (fits && is(Sort::Selector, selector), Sort::Lwe)
                }
                Node::VerticalPacking { selectors, bits } => {
                    let len = self.bit_tables.get(*bits as usize).map(Vec::len);
                    (indexes(selectors, len), Sort::Lwe)
                }
                Node::PublicPacking {
                    selectors,
                    offsets,
                    shift,
                    ..
                } => {
                    let len = self.offsets.get(*offsets as usize).map(Vec::len);
                    (indexes(selectors, len) && *shift < 63, Sort::Lwe)
                }
                Node::Fraction { selector, bits } => {
                    let fits = (1..=MAX_FRACTION_BITS).contains(bits);
                    (fits && is(Sort::Selector, selector), Sort::Lwe)
                }
                Node::Rough { input, slack } => (is(Sort::Lwe, input) && *slack < HALF, Sort::Lwe),
            };
            let is_read = |input: Id| {
                is(Sort::Lwe, &input) || is(Sort::Foreign, &input) && self.windows(id as Id) == 1
            };
            if !(fits && node.rotates_by().is_none_or(is_read)) {
                return false;
            }
            sorts.push(sort);
        }
        let is_selector = |node: &Node| matches!(node, Node::CircuitBootstrap { .. });
        let is_other = |node: &Node| {
            !is_selector(node) && node.rotates_by().is_some() || matches!(node, Node::Pack { .. })
        };
        let mut digits = self.inputs.iter().chain(self.outputs.iter().map(|o| &o.1));
        self.nodes.len() <= MAX_NODES
            && self.origins.len() == self.nodes.len()
            && self.tables.iter().all(is_table)
            && digits.all(Digit::is_well_formed)
            && !self.outputs.is_empty()
            && self.updates <= self.outputs.len()
            && (self.tails).fit(self.outputs[..self.replied()].iter().map(|o| o.1.period))
            && (self.outputs.iter()).all(|o| sorts.get(o.0 as usize) == Some(&Sort::Lwe))
            && !(self.has(is_selector) && self.has(is_other))
    }
}
