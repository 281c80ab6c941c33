//! Which heaps are cheaper as integers on the torus than as adders, conversions included.
//!
//! Extraction takes a circuit bootstrap for each bit that the server needs of a sum, however tall
//! the sum is. A term from the client is free, and so is a bit that was itself extracted. Any other
//! takes a selector, or a few CMuxes. A row of a product takes one CMux for each bit of the sum.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap};

use orpheus_ir::Id;

use crate::flat::{Choices, Flat, POINT};
use crate::linear::signed_digits;
use crate::logic::{Bit, Gate, Logic, Rough};
use crate::rough::Terms;
use crate::selectors::CMUX;
use crate::supports::MAX_LEAVES;

/// Costs in circuit bootstraps, as the covers of adders find them: of a full adder, and of a column
/// besides. Then that of a term which is read from selectors, for each of those.
const FULL_ADDER: f64 = 0.7;
const COLUMN: f64 = 0.2;
const TERM_BY_LEAF: f64 = 0.08;
/// A heap with so many bits in a column is likely to be extracted.
const TALL: f64 = 2.2;
/// The most bits that a heap is written out to. If it has several readers, each one more may repeat
/// this many for every bit that it spares, which takes about as long as extracting that bit.
const MAX_SIZE: usize = 1 << 16;
const REPEATED: usize = 128;
/// A bit that is a factor in so many terms makes rows of them.
const ROW: usize = 3;

pub struct Plan {
    /// Whether each gate is computed. An extracted output need not be.
    pub is_live: Vec<bool>,
    /// For each heap, its gates, and how many of its bits adders give.
    pub gates: Vec<Vec<Id>>,
    pub widths: Vec<u32>,
    /// The phases of the extracted gates, and of the outputs that the client rounds itself.
    pub tops: HashMap<Id, Rough>,
    pub outputs: HashMap<usize, Rough>,
    pub adders_saved: f64,
    /// How many bits are extracted only for the sake of those above them.
    pub stepping_stones: usize,
    /// Of those, it extracts one in so many.
    stride: usize,
}

impl Plan {
    pub fn of_adders(logic: &Logic) -> Self {
        Self::new(logic, None, 1)
    }

    pub fn cheapest(logic: &Logic, stride: usize) -> Self {
        let adders = Self::of_adders(logic);
        if adders.widths.iter().all(|&width| width == 0) {
            return adders;
        }
        Self::new(logic, Some(&Prices::of(logic, &adders)), stride)
    }

    pub fn extracts(&self) -> bool {
        !(self.tops.is_empty() && self.outputs.is_empty())
    }

    /// From the outputs back, so that each heap is settled once it is known which bits are wanted.
    fn new(logic: &Logic, prices: Option<&Prices<'_>>, stride: usize) -> Self {
        let mut plan = Self {
            is_live: vec![false; logic.gates.len()],
            gates: vec![vec![]; logic.heaps.len()],
            widths: vec![0; logic.heaps.len()],
            tops: HashMap::new(),
            outputs: HashMap::new(),
            adders_saved: 0.0,
            stepping_stones: 0,
            stride,
        };
        let mut outputs = vec![vec![]; logic.heaps.len()];
        for (output, (bit, place)) in logic.outputs.iter().enumerate() {
            // Nobody finishes a sum that goes into the state.
            match logic
                .heap_bit(bit.gate)
                .filter(|_| place.element < logic.replied)
            {
                Some(own) => outputs[own.heap as usize].push(output),
                None => plan.is_live[bit.gate as usize] = true,
            }
        }
        for id in (0..logic.gates.len() as Id).rev() {
            if let Some(own) = logic.heap_bit(id) {
                plan.gates[own.heap as usize].push(id);
                if logic.heaps[own.heap as usize].first == id {
                    plan.settle(logic, own.heap, &outputs[own.heap as usize], prices);
                }
            } else if plan.is_live[id as usize] {
                plan.want(logic.operands(id));
            }
        }
        plan
    }

    fn want(&mut self, bits: impl IntoIterator<Item = Bit>) {
        (bits.into_iter()).for_each(|bit| self.is_live[bit.gate as usize] = true);
    }

    /// The lower bits that this gate's phase keeps. Taking off one bit among the next s leaves a
    /// margin of 1/2^(s+2), whatever the others are.
    fn left_in(&self, logic: &Logic, gate: Id) -> Vec<Id> {
        if self.stride == 1 {
            return vec![];
        }
        let is_live = |gate: &Id| self.is_live[*gate as usize];
        let mut lower = Vec::from_iter(logic.bits_down_from(gate).skip(1).map(|own| own.1.gate));
        if lower.len() > self.stride && !lower[..self.stride].iter().any(is_live) {
            lower.remove(self.stride - 1);
        }
        lower.retain(|gate| !is_live(gate));
        lower
    }

    fn settle(&mut self, logic: &Logic, heap: u32, outputs: &[usize], prices: Option<&Prices<'_>>) {
        let (gates, at) = (self.gates[heap as usize].clone(), |o: usize| {
            logic.outputs[o].0
        });
        let bits = |gate: Id| logic.heap_bit(gate).map_or(0, |own| own.place + 1);
        let live = gates.iter().filter(|&&gate| self.is_live[gate as usize]);
        let inner = live.map(|&gate| bits(gate)).max().unwrap_or(0);
        let width = outputs
            .iter()
            .map(|&o| bits(at(o).gate))
            .fold(inner, u32::max);
        // An output that follows the bit below it needs none of its lower bits from the server.
        let needs = |&output: &usize| {
            let below = logic.bits_down_from(at(output).gate).nth(1);
            let before = output.checked_sub(1).map(at);
            below
                .filter(|below| Some(below.1) != before)
                .map_or(0, |below| below.0 + 1)
        };
        let extracted = outputs.iter().map(needs).fold(inner, u32::max);
        if self.stride > 1 {
            // The client gets no phase that has other bits left in.
            self.want(outputs.iter().filter(|o| needs(o) > 1).map(|&o| at(o)));
        }
        let prices = prices.filter(|_| width > 0);
        let cheaper = |extracted| prices?.if_cheaper(heap, width, extracted);
        let factors = |gate| prices?.factors.get(&gate).copied();
        let (mut found, mut left) = (cheaper(extracted), vec![]);
        if let Some((terms, _)) = &found {
            let rough = |&output: &usize| {
                let mut before = (0..output).rev().map(at);
                let rough = terms.rough(logic, at(output).gate, Some(&mut before), &[], factors);
                (output, rough)
            };
            let open = outputs
                .iter()
                .filter(|&&o| !self.is_live[at(o).gate as usize]);
            left.extend(open.map(rough));
        }
        if !left.iter().all(|own| own.1.is_exact) {
            (found, left) = (cheaper(width), vec![]);
            self.want(outputs.iter().map(|&output| at(output)));
        }
        let Some((terms, adders)) = found else {
            self.widths[heap as usize] = width;
            self.want(outputs.iter().map(|&output| at(output)));
            let terms = logic.heaps[heap as usize].terms_within(width);
            return self.want(terms.map(|term| Bit::of(term.0)));
        };
        self.adders_saved += adders;
        let is_read = Vec::from_iter(gates.iter().map(|&gate| self.is_live[gate as usize]));
        for (gate, is_read) in gates.into_iter().zip(is_read) {
            if self.is_live[gate as usize] {
                self.stepping_stones += usize::from(!is_read);
                let rough = terms.rough(logic, gate, None, &self.left_in(logic, gate), factors);
                self.want(rough.operands());
                self.tops.insert(gate, rough);
                continue;
            }
            for (output, rough) in left.extract_if(.., |own| at(own.0).gate == gate) {
                self.want(rough.operands());
                self.outputs.insert(output, rough);
            }
        }
    }
}

/// What the estimates need to know of the logic, as it would be with adders alone.
struct Prices<'a> {
    logic: &'a Logic,
    readers: Vec<u32>,
    /// For each gate, the inputs, tables and heaps' bits that it is a function of, if they are few.
    leaves: Vec<Option<Vec<Id>>>,
    is_absorbed: Vec<bool>,
    is_tall: Vec<bool>,
    /// The control and the other factor of each AND gate that is in a row.
    factors: HashMap<Id, (Bit, Bit)>,
}

impl<'a> Prices<'a> {
    fn of(logic: &'a Logic, adders: &Plan) -> Self {
        let count = logic.gates.len();
        let terms = |heap: usize| logic.heaps[heap].terms_within(adders.widths[heap]);
        let all_terms = || (0..logic.heaps.len()).flat_map(terms).map(|term| term.0);
        // A bit that logic reads is extracted anyway, and so are those below it.
        let (mut readers, mut is_pinned) = (vec![0u32; count], vec![false; count]);
        for id in (0..count).rev() {
            if let Some(own) = logic.heap_bit(id as Id) {
                is_pinned[own.below as usize] |= is_pinned[id];
            } else if adders.is_live[id] {
                for Bit { gate, .. } in logic.operands(id as Id) {
                    readers[gate as usize] += 1;
                    is_pinned[gate as usize] = true;
                }
            }
        }
        let outputs = logic.outputs.iter().map(|output| output.0.gate);
        all_terms()
            .chain(outputs)
            .for_each(|gate| readers[gate as usize] += 1);

        // A carry brings in its own heap, and next to nothing of the carries into that one.
        let (mut is_absorbed, mut sizes) = (vec![false; count], vec![]);
        let mut without_carries = Vec::<usize>::new();
        for (heap, &width) in adders.widths.iter().enumerate() {
            let absorbed = terms(heap).filter(|term| is_absorbed[term.0 as usize]);
            let mut is_carry = BTreeMap::new();
            for bit in absorbed.filter_map(|term| logic.heap_bit(term.0)) {
                *is_carry.entry(bit.heap as usize).or_insert(true) &= bit.place > 0;
            }
            let own = terms(heap).map(|term| signed_digits(term.1 as u64, width).count());
            let mut parts = [own.sum(), 0];
            for (inner, is_carry) in is_carry {
                parts[usize::from(is_carry)] += without_carries[inner];
            }
            let size = parts[0] + parts[1];
            without_carries.push(parts[0]);
            sizes.push(size);
            for &gate in &adders.gates[heap] {
                let repeats = readers[gate as usize].saturating_sub(1) as usize;
                is_absorbed[gate as usize] = !is_pinned[gate as usize]
                    && size <= MAX_SIZE
                    && repeats * size <= REPEATED * width as usize;
            }
        }
        let is_tall = |(&size, &width): (&usize, &u32)| size as f64 >= TALL * f64::from(width);
        Self {
            logic,
            readers,
            leaves: leaves(logic, &adders.is_live),
            is_absorbed,
            is_tall: sizes.iter().zip(&adders.widths).map(is_tall).collect(),
            factors: factors(logic, all_terms().collect()),
        }
    }

    /// The heap's terms and its count of full adders, if extraction is the cheaper way.
    fn if_cheaper(&self, heap: u32, width: u32, extracted: u32) -> Option<(Terms, f64)> {
        let choices = Choices {
            is_absorbed: &self.is_absorbed,
            readers: &self.readers,
        };
        let flat = Flat::of(self.logic, heap, width, &choices);
        // The terms below the point stand for a short carry, and the top column is a free XOR.
        let whole = |weight: i128| ((weight + (1 << (POINT - 1))) >> POINT) as u64;
        let digits = |weight: &i128| signed_digits(whole(*weight), width - 1).count();
        let height: usize = flat.terms.values().map(digits).sum();
        let adders = (height as f64 - f64::from(width - 1)).max(0.0);
        let mut by_adders = FULL_ADDER * adders + COLUMN * f64::from(width);
        let add_leaves =
            |all: Vec<Id>, gate: &Id| union(&all, self.leaves[*gate as usize].as_ref()?);
        if let Some(leaves) = flat.terms.keys().try_fold(vec![], add_leaves) {
            let reads = f64::from(CMUX) * f64::from(width) * leaves.len() as f64;
            let inputs = leaves.iter().filter(|&&leaf| is_input(self.logic, leaf));
            by_adders = by_adders.min(reads + inputs.map(|&x| self.share(x)).sum::<f64>());
        }

        let (mut by_extraction, mut rows, mut others) = (0.0, BTreeSet::new(), BTreeSet::new());
        for (&gate, _) in flat.terms.iter().filter(|term| whole(*term.1) != 0) {
            match self.factors.get(&gate) {
                // Adders need the controls too.
                Some(&(control, other)) => {
                    rows.insert(control);
                    others.insert(other.gate);
                }
                None => by_extraction += self.term(gate),
            }
        }
        by_extraction += f64::from(extracted)
            + others
                .into_iter()
                .filter(|&gate| !self.is_free(gate))
                .count() as f64
            + f64::from(CMUX) * (rows.len() as f64 * f64::from(width) / 2.0).min(height as f64);
        (by_extraction < by_adders).then(|| (Terms::of(self.logic, flat), adders))
    }

    /// Whether it is a term at any weight as it is.
    fn is_free(&self, gate: Id) -> bool {
        match *self.logic.gate(gate) {
            Gate::Input(_) | Gate::Transciphered(_) => true,
            Gate::OfHeap(own) => self.is_tall[own.heap as usize],
            _ => false,
        }
    }

    /// One reader's part of the gate's selector.
    fn share(&self, gate: Id) -> f64 {
        f64::from(self.readers[gate as usize].max(1)).recip()
    }

    fn term(&self, gate: Id) -> f64 {
        let leaf = |&leaf: &Id| match self.is_free(leaf) && !is_input(self.logic, leaf) {
            true => TERM_BY_LEAF,
            false => TERM_BY_LEAF + self.share(leaf),
        };
        match &self.leaves[gate as usize] {
            _ if self.is_free(gate) => 0.0,
            Some(leaves) => leaves.iter().map(leaf).sum::<f64>().min(1.0) * self.share(gate),
            None => self.share(gate),
        }
    }
}

fn is_input(logic: &Logic, gate: Id) -> bool {
    matches!(logic.gate(gate), Gate::Input(_))
}

fn union(a: &[Id], b: &[Id]) -> Option<Vec<Id>> {
    let mut all = [a, b].concat();
    all.sort_unstable();
    all.dedup();
    (all.len() <= MAX_LEAVES).then_some(all)
}

fn leaves(logic: &Logic, is_live: &[bool]) -> Vec<Option<Vec<Id>>> {
    let mut leaves = Vec::<Option<Vec<Id>>>::new();
    for (id, gate) in (0..).zip(&logic.gates) {
        let of = |bit: Bit| leaves[bit.gate as usize].as_deref();
        leaves.push(match *gate {
            _ if !is_live[id as usize] => None,
            Gate::And(a, b) | Gate::Xor(a, b) => of(a).zip(of(b)).and_then(|(a, b)| union(a, b)),
            _ => Some(vec![id]),
        });
    }
    leaves
}

/// Chooses few controls for the AND gates among these terms: a vertex cover, greedily. A computed
/// factor needs a selector on either side, so those come first.
fn factors(logic: &Logic, terms: BTreeSet<Id>) -> HashMap<Id, (Bit, Bit)> {
    let mut edges = BTreeMap::<Id, Vec<(Id, Bit, Bit)>>::new();
    for gate in terms {
        if let Gate::And(a, b) = *logic.gate(gate) {
            edges.entry(a.gate).or_default().push((gate, a, b));
            edges.entry(b.gate).or_default().push((gate, b, a));
        }
    }
    let is_in_row = |bit: Bit| is_input(logic, bit.gate) || edges[&bit.gate].len() >= ROW;
    let rank = |gate: Id, open: usize| (!is_input(logic, gate), open, Reverse(gate));
    let mut queue = BinaryHeap::from_iter(edges.iter().map(|(&gate, own)| rank(gate, own.len())));
    let mut factors = HashMap::new();
    while let Some((_, expected, Reverse(gate))) = queue.pop() {
        let is_open = |edge: &&(Id, Bit, Bit)| {
            !factors.contains_key(&edge.0) && (is_in_row(edge.1) || is_in_row(edge.2))
        };
        let open: Vec<_> = edges[&gate].iter().filter(is_open).collect();
        if open.len() == expected {
            factors.extend(open.iter().map(|edge| (edge.0, (edge.1, edge.2))));
        } else {
            queue.push(rank(gate, open.len()));
        }
    }
    factors
}
