//! Rough sums from selectors: the conversions from logic to integers.

use orpheus_ir::Id;

use super::building::Made;
use super::{CMUX, Cell, Mapping};
use crate::cover::{Item, Match};
use crate::linear::{Linear, signed_digits};
use crate::logic::{Bit, Gate, Logic};
use crate::rough::{FINEST, PERIOD, Rough};

/// What the rough sums need of each gate.
pub struct Uses {
    pub is_selector: Vec<bool>,
    /// The powers of two at which it is a term, as a mask.
    pub scales: Vec<u32>,
}

impl Uses {
    pub fn of(logic: &Logic, readers: &[u32]) -> Self {
        let mut is_selector = vec![false; logic.gates.len()];
        let mut scales = vec![0; logic.gates.len()];
        for (id, gate) in logic.gates.iter().enumerate() {
            let (&Gate::Top(rough), 1..) = (gate, readers[id]) else {
                continue;
            };
            let rough = &logic.roughs[rough as usize];
            is_selector[id] = rough.tail.is_none();
            for &(bit, weight) in &rough.bits {
                let places = signed_digits(weight as u64, FINEST);
                places.for_each(|(place, _)| scales[bit.gate as usize] |= 1 << place);
            }
            // A factor is in many rows, so it has to be nearly free of noise.
            for &(control, other, _) in &rough.products {
                is_selector[control.gate as usize] = true;
                is_selector[other.gate as usize] |=
                    !matches!(logic.gate(other.gate), Gate::Input(_));
            }
        }
        Self {
            is_selector,
            scales,
        }
    }
}

impl<'a> Mapping<'a> {
    /// The sum and its tail, if the gate is an output that the client rounds itself.
    pub(super) fn with_tail(&self, gate: Id) -> Option<(&'a Rough, u8)> {
        let Gate::Top(rough) = *self.logic.gate(gate) else {
            return None;
        };
        let rough = &self.logic.roughs[rough as usize];
        Some((rough, rough.tail?))
    }

    pub(super) fn term_matches(&self, id: Id, selector: Item, scales: u32) -> Vec<Match<Cell>> {
        let own = Cell::Term { by_support: false };
        if matches!(self.logic.gate(id), Gate::Input(_)) {
            return vec![Match::new(0.0, [], own)];
        }
        let read = self.support(id).map(|support| {
            Match::new(
                CMUX * scales as f32 * support.choices as f32,
                self.selectors(support.leaves.iter().copied()),
                Cell::Term { by_support: true },
            )
        });
        Vec::from_iter([Match::new(0.0, [selector], own)].into_iter().chain(read))
    }

    /// With its slack.
    pub(super) fn sum(&self, made: &mut Made, rough: &Rough, is_negated: bool) -> (Linear, u64) {
        let mut parts = vec![];
        for &(digit, weight) in &rough.inputs {
            parts.push(made.assembly.input(digit).times(weight));
        }
        for &(bit, weight) in &rough.bits {
            let by_support = made.by_support.contains(&bit.gate);
            parts.push(self.term(made, bit, weight, by_support));
        }
        for row in rough.products.chunk_by(|a, b| a.0 == b.0) {
            let factor = total(Vec::from_iter(
                row.iter().map(|t| self.term(made, t.1, t.2, false)),
            ));
            let control = made.controls[&self.gates[row[0].0.gate as usize].selector];
            let control = control.negated_if(row[0].0.is_negated);
            parts.push((made.assembly).select_integer(control, &total(vec![]), &factor));
        }
        let constant = rough.constant + i64::from(is_negated) * (PERIOD / 2) as i64;
        (total(parts).plus(constant), rough.slack)
    }

    fn term(&self, made: &mut Made, bit: Bit, weight: i64, by_support: bool) -> Linear {
        let plain = if let Gate::Input(place) = self.logic.gate(bit.gate) {
            made.assembly.input(place.at(PERIOD)).times(weight)
        } else if by_support {
            let places = signed_digits(weight as u64, FINEST);
            total(Vec::from_iter(
                places.map(|(at, sign)| self.read(made, bit.gate, at).times(sign)),
            ))
        } else {
            let control = made.controls[&self.gates[bit.gate as usize].selector];
            made.assembly.multiple(control, weight, PERIOD)
        };
        if bit.is_negated {
            plain.times(-1).plus(weight)
        } else {
            plain
        }
    }

    /// The gate times 2^`place`, by the CMuxes of its support's BDD.
    fn read<'m>(&self, made: &'m mut Made, gate: Id, place: u32) -> &'m Linear {
        made.powers.entry((gate, place)).or_insert_with(|| {
            let support = self.support(gate).expect("it gave this match");
            let sides = [0, 1 << place].map(|value| Linear::constant(value, PERIOD));
            support.choose(sides, |leaf, zero, one| {
                let control = made.controls[&self.gates[leaf as usize].selector];
                made.assembly.select_integer(control, zero, one)
            })
        })
    }
}

fn total(parts: Vec<Linear>) -> Linear {
    Linear::sum(parts.iter().map(|part| (part, 1)), PERIOD)
}
