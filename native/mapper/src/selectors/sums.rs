//! Rough sums from selectors: the conversions from logic to integers.

use orpheus_ir::Id;

use super::building::Made;
use super::{CMUX, Cell, Mapping};
use crate::cover::{Item, Match};
use crate::linear::{Linear, signed_digits};
use crate::logic::{Bit, Gate, Rough};
use crate::rough::{FINEST, PERIOD};

impl Mapping<'_> {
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

    /// The rough sum's terms that are not the client's.
    pub(super) fn terms(&self, made: &mut Made, rough: &Rough) -> Vec<Linear> {
        let mut parts = vec![];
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
        parts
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
