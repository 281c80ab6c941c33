//! Bits, as a graph of AND gates, XOR gates, wide tables and the bits of sums.

use std::collections::HashMap;
use std::ops::Not;

use orpheus_ir::Id;
use orpheus_ir::graph::Digit;

/// A gate, or its complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bit {
    pub gate: Id,
    pub is_negated: bool,
}

/// A bit of one of the source's inputs or outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub element: u32,
    pub shift: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    Zero,
    Input(Place),
    Transciphered(u32),
    And(Bit, Bit),
    Xor(Bit, Bit),
    /// The first leaf is the lowest bit of the index.
    Table {
        leaves: Vec<Bit>,
        table: u32,
    },
    /// The bit at `place`, but of the public element that is `offsets[index]` further.
    Pick {
        leaves: Vec<Bit>,
        offsets: u32,
        place: Place,
    },
    /// Lowering replaces each, by adders or by the next kind.
    OfHeap(HeapBit),
    /// The top bit of this one of [`Logic::roughs`].
    Top(u32),
}

/// Σ weight × gate, over the integers.
pub struct Heap {
    /// In the order of the gates.
    pub terms: Vec<(Id, i64)>,
    /// Its least and its greatest value.
    pub bounds: [i128; 2],
    /// The first gate of its bits. Every term comes before.
    pub first: Id,
}

/// A bit of a heap plus a constant. Sums that differ in the constant share their low bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HeapBit {
    pub heap: u32,
    pub place: u32,
    /// Below 2^`place`.
    pub constant: u64,
    /// The gate of the next lower place, if there is one.
    pub below: Id,
}

impl Heap {
    pub fn new(terms: Vec<(Id, i64)>, first: Id) -> Self {
        let end = |side: fn(i64, i64) -> i64| terms.iter().map(|t| i128::from(side(t.1, 0))).sum();
        Self {
            bounds: [end(i64::min), end(i64::max)],
            terms,
            first,
        }
    }

    /// The terms that its lowest bits depend on.
    pub fn terms_within(&self, width: u32) -> impl Iterator<Item = (Id, i64)> {
        let terms = self.terms.iter().copied();
        terms.filter(move |term| term.1.trailing_zeros() < width)
    }
}

/// Σ weight × term + constant, in units of 1/[`crate::rough::PERIOD`], is within `slack` words of a bit at 1/2.
#[derive(Default)]
pub struct Rough {
    pub inputs: Vec<(Digit, i64)>,
    pub bits: Vec<(Bit, i64)>,
    /// Each term is a control times a bit. Those of one control are together: a row of a product.
    pub products: Vec<(Bit, Bit, i64)>,
    pub constant: i64,
    pub slack: u64,
    /// Only for an output: so many of the outputs before it are left for the client to take off.
    pub tail: Option<u8>,
    /// Whether its phase shows nothing of its terms but outputs, so that the client may see it.
    pub is_exact: bool,
}

impl Rough {
    pub fn operands(&self) -> impl Iterator<Item = Bit> {
        let factors = self.products.iter().flat_map(|term| [term.0, term.1]);
        self.bits.iter().map(|term| term.0).chain(factors)
    }
}

pub struct Logic {
    pub gates: Vec<Gate>,
    /// For each gate, the source's node that it was made for. New gates get `origin`.
    pub origins: Vec<Id>,
    pub origin: Id,
    pub tables: Vec<Vec<bool>>,
    pub offsets: Vec<Vec<i32>>,
    pub heaps: Vec<Heap>,
    pub roughs: Vec<Rough>,
    pub outputs: Vec<(Bit, Place)>,
    /// The source's outputs from this one on are the new state.
    pub replied: u32,
    known: HashMap<Gate, Id>,
    known_tables: HashMap<Vec<bool>, u32>,
    known_heaps: HashMap<Vec<(Id, i64)>, u32>,
}

/// A table of up to this many bits becomes gates, which any method can merge with their neighbours.
const SMALL_TABLE: usize = 4;
/// The most gates that are visited to show that two bits exclude each other.
const EXCLUSION_EFFORT: u32 = 200;

impl Bit {
    pub const ZERO: Self = Self {
        gate: 0,
        is_negated: false,
    };

    pub fn of(gate: Id) -> Self {
        Self { gate, ..Self::ZERO }
    }

    pub fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { !self } else { self }
    }

    pub fn plain(self) -> Self {
        self.negated_if(self.is_negated)
    }
}

impl Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        Self {
            is_negated: !self.is_negated,
            ..self
        }
    }
}

impl Place {
    pub fn at(self, period: u64) -> Digit {
        Digit {
            element: self.element,
            shift: self.shift,
            bits: 1,
            period,
        }
    }
}

impl Logic {
    pub fn new() -> Self {
        Self {
            gates: vec![Gate::Zero],
            origins: vec![0],
            origin: 0,
            tables: vec![],
            offsets: vec![],
            replied: 0,
            heaps: vec![],
            roughs: vec![],
            outputs: vec![],
            known: HashMap::new(),
            known_tables: HashMap::new(),
            known_heaps: HashMap::new(),
        }
    }

    pub fn add(&mut self, gate: Gate) -> Bit {
        let gate = *self.known.entry(gate).or_insert_with_key(|gate| {
            self.gates.push(gate.clone());
            self.origins.push(self.origin);
            self.gates.len() as Id - 1
        });
        Bit::of(gate)
    }

    pub fn gate(&self, id: Id) -> &Gate {
        &self.gates[id as usize]
    }

    /// Its place in the list.
    pub fn heap(&mut self, terms: Vec<(Id, i64)>) -> u32 {
        *self.known_heaps.entry(terms).or_insert_with_key(|terms| {
            let first = self.gates.len() as Id;
            self.heaps.push(Heap::new(terms.clone(), first));
            self.heaps.len() as u32 - 1
        })
    }

    /// A heap's terms are not among them, since they are shared by all of its bits.
    pub fn operands(&self, id: Id) -> Vec<Bit> {
        match self.gate(id) {
            Gate::Zero | Gate::Input(_) | Gate::Transciphered(_) | Gate::OfHeap(_) => vec![],
            &Gate::And(a, b) | &Gate::Xor(a, b) => vec![a, b],
            Gate::Table { leaves, .. } | Gate::Pick { leaves, .. } => leaves.clone(),
            Gate::Top(rough) => self.roughs[*rough as usize].operands().collect(),
        }
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (a, b) if a == Bit::ZERO || a == !b => Bit::ZERO,
            (a, b) if a == !Bit::ZERO || a == b => b,
            // An OR of mutually exclusive bits is a XOR, which is free.
            (a, b) if self.are_exclusive(!a, !b, &mut { EXCLUSION_EFFORT }) => !self.xor(a, b),
            (a, b) => self.add(Gate::And(a, b)),
        }
    }

    /// Whether their fanin cones prove the two bits mutually exclusive.
    fn are_exclusive(&self, a: Bit, b: Bit, effort: &mut u32) -> bool {
        if a.gate == b.gate || *effort == 0 {
            return a == !b;
        }
        *effort -= 1;
        let (earlier, later) = (a.min(b), a.max(b));
        let mut excludes = |bit: Bit| self.are_exclusive(bit, earlier, effort);
        match (&self.gates[later.gate as usize], later.is_negated) {
            (&Gate::And(x, y), false) => excludes(x) || excludes(y),
            (&Gate::And(x, y), true) => excludes(!x) && excludes(!y),
            (&Gate::Xor(x, y), is_negated) => [false, true].into_iter().any(|flips| {
                excludes(x.negated_if(flips)) && excludes(y.negated_if(flips != is_negated))
            }),
            _ => false,
        }
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let plain = match (a.min(b).plain(), a.max(b).plain()) {
            (a, b) if a == b => Bit::ZERO,
            (Bit::ZERO, b) => b,
            (a, b) => self.add(Gate::Xor(a, b)),
        };
        plain.negated_if(a.is_negated != b.is_negated)
    }

    pub fn select(&mut self, by: Bit, zero: Bit, one: Bit) -> Bit {
        match (zero.gate, one.gate) {
            (0, 1..) => self
                .and(by, one.negated_if(zero.is_negated))
                .negated_if(zero.is_negated),
            (1.., 0) => self.select(!by, one, zero),
            _ => {
                let difference = self.xor(zero, one);
                let change = self.and(by, difference);
                self.xor(zero, change)
            }
        }
    }

    /// The sum and the carry.
    pub fn add_three(&mut self, mut bits: [Bit; 3]) -> (Bit, Bit) {
        bits.sort();
        let [a, b, c] = bits;
        let differ = self.xor(a, b);
        (self.xor(differ, c), self.select(differ, a, c))
    }

    pub fn table(&mut self, leaves: &[Bit], bits: &[bool]) -> Bit {
        let (mut leaves, mut bits) = (leaves.to_vec(), bits.to_vec());
        for place in (0..leaves.len()).rev() {
            let side = |bit: bool| {
                let halves = bits.chunks(1 << place).skip(bit.into()).step_by(2);
                halves.flatten().copied().collect::<Vec<_>>()
            };
            let kept = side(leaves[place].is_negated);
            if leaves[place].gate == 0 || kept == side(!leaves[place].is_negated) {
                leaves.remove(place);
                bits = kept;
            }
        }
        match leaves.split_last() {
            None => Bit::ZERO.negated_if(bits[0]),
            Some((&highest, others)) if leaves.len() <= SMALL_TABLE => {
                let (zero, one) = bits.split_at(bits.len() / 2);
                let (zero, one) = (self.table(others, zero), self.table(others, one));
                self.select(highest, zero, one)
            }
            Some(_) => {
                let table = *self.known_tables.entry(bits).or_insert_with_key(|bits| {
                    self.tables.push(bits.clone());
                    self.tables.len() as u32 - 1
                });
                self.add(Gate::Table { leaves, table })
            }
        }
    }

    /// Each gate's fanout, among the gates that an output depends on.
    pub fn readers(&self) -> Vec<u32> {
        let mut readers = vec![0; self.gates.len()];
        self.outputs
            .iter()
            .for_each(|output| readers[output.0.gate as usize] += 1);
        for id in (0..self.gates.len()).rev() {
            if readers[id] > 0 {
                self.operands(id as Id)
                    .iter()
                    .for_each(|bit| readers[bit.gate as usize] += 1);
            }
        }
        readers
    }
}
