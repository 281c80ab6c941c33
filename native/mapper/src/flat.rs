//! A heap with the heaps that it adds written out, so that their bits need not be computed.
//!
//! If the bits of H are b_j, then H − Σ 2^j·b_j is 0. A multiple of that identity cancels a run of
//! those bits among the terms. Where the run starts above bit 0, as a carry does, the multiple is
//! a fraction, and the lower bits come in as terms.

use std::collections::BTreeMap;

use orpheus_ir::Id;

use crate::logic::{Bit, Logic};

/// A weight has this many bits after the point.
pub const POINT: u32 = 64;
/// A run that weighs less than this is left as it is, since every rough sum drops it.
const NEGLIGIBLE: u128 = 1 << (POINT - 28);
/// A run this long is worth the lower bits that it brings in.
const LONG_RUN: u32 = 3;

/// Σ weight × gate + constant, which is an integer, modulo 2^`width`.
pub struct Flat {
    /// Each weight is the residue nearest to zero.
    pub terms: BTreeMap<Id, i128>,
    pub constant: i128,
    width: u32,
}

/// Which bits of heaps may go, and which are wanted anyway.
pub struct Choices<'a> {
    pub is_absorbed: &'a [bool],
    pub readers: &'a [u32],
}

impl Flat {
    pub fn of(logic: &Logic, heap: u32, width: u32, choices: &Choices<'_>) -> Self {
        let mut flat = Self {
            terms: BTreeMap::new(),
            constant: 0,
            width,
        };
        flat.add_heap(logic, heap, 1 << POINT);
        let mut last = Id::MAX;
        while let Some((&top, _)) = flat.terms.range(..last).next_back() {
            last = top;
            if choices.is_absorbed[top as usize] {
                flat.absorb(logic, top, choices.readers);
            }
        }
        flat
    }

    fn reduced(&self, weight: i128) -> i128 {
        let unused = i128::BITS - POINT - self.width;
        weight << unused >> unused
    }

    fn add(&mut self, bit: Bit, mut weight: i128) {
        if bit.is_negated {
            (self.constant, weight) = (self.constant.wrapping_add(weight), weight.wrapping_neg());
        }
        match self.reduced(self.weight(bit.plain()).wrapping_add(weight)) {
            0 => self.terms.remove(&bit.gate),
            sum => self.terms.insert(bit.gate, sum),
        };
    }

    fn add_heap(&mut self, logic: &Logic, heap: u32, factor: i128) {
        for &(gate, weight) in &logic.heaps[heap as usize].terms {
            self.add(Bit::of(gate), factor.wrapping_mul(weight.into()));
        }
    }

    fn weight(&self, bit: Bit) -> i128 {
        let weight = self.terms.get(&bit.gate).copied().unwrap_or(0);
        if bit.is_negated {
            weight.wrapping_neg()
        } else {
            weight
        }
    }

    /// Cancels the run that ends in this gate, if there is one.
    fn absorb(&mut self, logic: &Logic, top: Id, readers: &[u32]) -> Option<()> {
        let own = logic.heap_bit(top)?;
        let ([low, high], modulus) = (logic.heaps[own.heap as usize].bounds, 2 << own.place);
        let weight = self.weight(Bit::of(top));
        (weight.unsigned_abs() >= NEGLIGIBLE).then_some(())?;
        // The constant's bit at the top place negates the gate, so there are two sums to try.
        let runs = [false, true].into_iter().filter_map(|is_negated| {
            let constant = i128::from(own.constant) + i128::from(is_negated) * (modulus / 2);
            let constant = (low + constant).rem_euclid(modulus) - low;
            // The identity holds if the sum has no higher bit, or if those would weigh nothing.
            (high + constant < modulus || self.reduced(weight << 1) == 0).then_some(())?;
            let mut bits: Vec<_> = logic.bits_down_from(top).collect();
            bits[0].1 = bits[0].1.negated_if(is_negated);
            let doubles = |pair: &&[(u32, Bit)]| {
                let [upper, lower] = [pair[0].1, pair[1].1].map(|bit| self.weight(bit));
                self.reduced(upper.wrapping_sub(lower << 1)) == 0
            };
            let length = 1 + bits.windows(2).take_while(doubles).count();
            Some((length, bits, constant))
        });
        let (length, bits, constant) = runs.max_by_key(|run| run.0)?;
        let (start, lowest) = (bits[length - 1].0, self.weight(bits[length - 1].1));
        let is_wanted = |below: &(u32, Bit)| readers[below.1.gate as usize] > 0;
        let gains = length as u32 >= LONG_RUN || bits.get(length).is_none_or(is_wanted);
        (gains && lowest.trailing_zeros() >= start).then_some(())?;
        let factor = lowest >> start;
        self.add_heap(logic, own.heap, factor);
        self.constant = self.constant.wrapping_add(factor.wrapping_mul(constant));
        for (place, bit) in bits {
            self.add(bit, factor.wrapping_neg() << place);
        }
        Some(())
    }
}
