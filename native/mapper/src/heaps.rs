//! Weighted sums of bits, or *bit heaps*, before it is settled how they are added.

use orpheus_ir::Id;

use crate::adders::Columns;
use crate::logic::{Bit, Gate, HeapBit, Logic};

impl Logic {
    pub fn heap_bit(&self, id: Id) -> Option<HeapBit> {
        match *self.gate(id) {
            Gate::OfHeap(bit) => Some(bit),
            _ => None,
        }
    }

    /// The places and the bits of a heap's sum, from this gate down.
    pub fn bits_down_from(&self, id: Id) -> impl Iterator<Item = (u32, Bit)> {
        let constant = self.heap_bit(id).map_or(0, |top| top.constant);
        let mut next = id;
        std::iter::from_fn(move || {
            let HeapBit { place, below, .. } = self.heap_bit(next)?;
            let bit = Bit::of(std::mem::replace(&mut next, below));
            Some((place, bit.negated_if(constant >> place & 1 == 1)))
        })
    }
}

/// The same sum with each gate once, in order, and none negated.
pub fn merged(terms: impl Iterator<Item = (Bit, u64)>, mut constant: u64) -> (Vec<(Id, i64)>, u64) {
    let plain = |(bit, weight): (Bit, u64)| match bit.is_negated {
        true => {
            constant = constant.wrapping_add(weight);
            (bit.gate, weight.wrapping_neg() as i64)
        }
        false => (bit.gate, weight as i64),
    };
    let mut all: Vec<_> = terms.map(plain).collect();
    all.sort_unstable_by_key(|term| term.0);
    let each = all.chunk_by(|a, b| a.0 == b.0).map(|same| {
        let weights = same.iter().map(|term| term.1);
        (same[0].0, weights.fold(0, i64::wrapping_add))
    });
    let terms = each.filter(|&(gate, weight)| gate != 0 && weight != 0);
    (terms.collect(), constant)
}

pub fn columns(terms: &[(Id, i64)], constant: u64, width: u32) -> Columns {
    let terms = terms.iter().map(|term| (Bit::of(term.0), term.1 as u64));
    Columns::new(terms, constant, width)
}

/// The bits of Σ weight × bit + constant modulo 2^`width`, lowest first.
pub fn add(
    logic: &mut Logic,
    terms: impl Iterator<Item = (Bit, u64)>,
    constant: u64,
    width: u32,
) -> Vec<Bit> {
    add_within(logic, terms, constant, width, None)
}

/// The same, if the sum may be known to lie within bounds, its numbers taken as signed.
pub fn add_within(
    logic: &mut Logic,
    terms: impl Iterator<Item = (Bit, u64)>,
    constant: u64,
    width: u32,
    bounds: Option<[i128; 2]>,
) -> Vec<Bit> {
    let (terms, constant) = merged(terms, constant);
    let carrying = terms.iter().filter(|t| t.1.trailing_zeros() + 1 < width);
    if carrying.count() <= width as usize {
        let columns = columns(&terms, constant, width);
        if !columns.has_carries() {
            return columns.added(logic);
        }
    }
    let heap = logic.heap(terms);
    let own = &mut logic.heaps[heap as usize].bounds;
    // Past this size a weight or the constant may have wrapped round.
    let is_small = |ends: &[i128; 2]| ends.iter().all(|end| end.abs() < 1 << 62);
    if let Some(ends) = bounds.filter(|ends| is_small(ends) && is_small(own)) {
        let [low, high] = ends.map(|end| end - i128::from(constant as i64));
        *own = [own[0].max(low), own[1].min(high)];
    }
    let mut below = 0;
    let bit = |place: u32| {
        let bit = logic.add(Gate::OfHeap(HeapBit {
            heap,
            place,
            constant: constant & ((1 << place) - 1),
            below,
        }));
        below = bit.gate;
        bit.negated_if(constant >> place & 1 == 1)
    };
    (0..width).map(bit).collect()
}
