//! The logic again without heaps: each is added by full adders, or extracted, as a plan says.

use orpheus_ir::{Id, MAX_NODES};

use crate::extraction::Plan;
use crate::heaps::{columns, merged};
use crate::logic::{Bit, Gate, Logic, Rough};

/// `None` if it has too many gates.
pub fn lowered(old: &Logic, mut plan: Plan) -> Option<Logic> {
    let mut lowering = Lowering {
        old,
        logic: Logic::new(),
        bits: vec![None; old.gates.len()],
    };
    lowering.logic.offsets.clone_from(&old.offsets);
    for (id, gate) in (0..).zip(&old.gates) {
        lowering.logic.origin = old.origins[id as usize];
        if let Gate::OfHeap(own) = gate
            && old.heaps[own.heap as usize].first == id
        {
            lowering.add(own.heap as usize, &plan);
        }
        if let Some(rough) = plan.tops.remove(&id) {
            lowering.bits[id as usize] = Some(lowering.top(rough));
        } else if plan.is_live[id as usize] && lowering.bits[id as usize].is_none() {
            lowering.bits[id as usize] = Some(lowering.copy(gate));
        }
        (lowering.logic.gates.len() <= MAX_NODES).then_some(())?;
    }
    for (output, &(bit, place)) in old.outputs.iter().enumerate() {
        lowering.logic.origin = old.origins[bit.gate as usize];
        let bit = match plan.outputs.remove(&output) {
            Some(rough) => lowering.top(rough).negated_if(bit.is_negated),
            None => lowering.bit(bit),
        };
        lowering.logic.outputs.push((bit, place));
    }
    Some(lowering.logic)
}

struct Lowering<'a> {
    old: &'a Logic,
    logic: Logic,
    /// For each old gate.
    bits: Vec<Option<Bit>>,
}

impl Lowering<'_> {
    fn bit(&self, old: Bit) -> Bit {
        let bit = self.bits[old.gate as usize].expect("an operand of a live gate is live");
        bit.negated_if(old.is_negated)
    }

    fn copy(&mut self, gate: &Gate) -> Bit {
        match *gate {
            Gate::Zero => Bit::ZERO,
            Gate::And(a, b) => self.logic.and(self.bit(a), self.bit(b)),
            Gate::Xor(a, b) => self.logic.xor(self.bit(a), self.bit(b)),
            Gate::Table { ref leaves, table } => {
                let leaves = Vec::from_iter(leaves.iter().map(|&leaf| self.bit(leaf)));
                self.logic.table(&leaves, &self.old.tables[table as usize])
            }
            Gate::Pick {
                ref leaves,
                offsets,
                place,
            } => {
                let leaves = Vec::from_iter(leaves.iter().map(|&leaf| self.bit(leaf)));
                self.logic.add(Gate::Pick {
                    leaves,
                    offsets,
                    place,
                })
            }
            Gate::Input(_) | Gate::Transciphered(_) => self.logic.add(gate.clone()),
            Gate::OfHeap(_) | Gate::Top(_) => unreachable!("a plan settles every heap"),
        }
    }

    fn top(&mut self, rough: Rough) -> Bit {
        let rough = rough.renumbered(|bit| self.bit(bit));
        self.logic.roughs.push(rough);
        self.logic
            .add(Gate::Top(self.logic.roughs.len() as u32 - 1))
    }

    /// One adder serves a gate and all below it, so the latest gates come first.
    fn add(&mut self, heap: usize, plan: &Plan) {
        let (old, width) = (self.old, plan.widths[heap]);
        let is_wanted = |gate: &&Id| width > 0 && plan.is_live[**gate as usize];
        for &gate in plan.gates[heap].iter().filter(is_wanted) {
            let (None, Some(own)) = (self.bits[gate as usize], old.heap_bit(gate)) else {
                continue;
            };
            let terms = old.heaps[heap].terms_within(width);
            let terms = terms.map(|(gate, weight)| (self.bit(Bit::of(gate)), weight as u64));
            let (terms, constant) = merged(terms, own.constant);
            let word = columns(&terms, constant, width).added(&mut self.logic);
            for (place, bit) in old.bits_down_from(gate) {
                let new = word[place as usize].negated_if(bit.is_negated);
                self.bits[bit.gate as usize].get_or_insert(new);
            }
        }
    }
}
