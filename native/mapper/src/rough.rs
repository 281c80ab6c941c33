//! One bit of a sum, as a phase on the torus.
//!
//! Bit k of S is at 1/2 in (S − its lower bits)/2^(k+1). That phase is summed anew for each k, so
//! no noise is ever multiplied up. It need only be near 0 or 1/2, so its weights are rounded to a
//! few bits, and most of them to nothing. What that can lose for any input is the sum's *slack*.

use orpheus_ir::Id;
use orpheus_ir::graph::{Digit, HALF, nearest, torus};

use crate::assembly::Assembly;
use crate::flat::Flat;
use crate::linear::{Linear, signed_digits};
use crate::logic::{Bit, Gate, Logic, Place, Rough};

/// Weights are multiples of 1/`PERIOD`. The client encrypts its terms at that unit.
pub const FINEST: u32 = 26;
pub const PERIOD: u64 = 1 << FINEST;
/// The most bits of an input that the client sends as one term.
const DIGIT_BITS: u32 = 8;
/// The widths of the intervals that rounding may cost, in words: for the inputs, whose precision is
/// free, and for the other terms, where each further bit takes CMuxes.
const LOST: (u64, u64) = (1 << 56, 1 << 60);
/// What rounding loses stays in a phase, and depends on the terms. So the client gets only phases
/// that lose at most this, which is a thousandth of a reply's own noise.
const MAX_SHOWN: u64 = 1 << 47;
/// Nor one whose selectors would have to give more bits than this.
const MAX_SHOWN_FRACTION: u32 = 12;
/// Weights have at least this many bits.
const COARSEST: u32 = 6;
/// An output holds this many of the bits before it. The earlier ones are within its slack.
const TAIL: usize = 5;

/// A flat heap, with neighbouring bits of an input as one term.
pub struct Terms {
    inputs: Vec<(Digit, i128)>,
    /// In the order of the gates.
    pub gates: Vec<(Id, i128)>,
    constant: i128,
}

/// An interval of words, which holds the true phase less the rough one.
#[derive(Default)]
struct Lost([i128; 2]);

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

impl Logic {
    /// Its sum, if the gate is an output that the client rounds itself.
    pub fn rough_output(&self, gate: Id) -> Option<&Rough> {
        let Gate::Top(rough) = *self.gate(gate) else {
            return None;
        };
        Some(&self.roughs[rough as usize]).filter(|rough| rough.tail.is_some())
    }
}

impl Lost {
    fn add(&mut self, error: i128) {
        self.0[usize::from(error > 0)] += error;
    }

    fn width(&self) -> i128 {
        self.0[1] - self.0[0]
    }

    /// Each term's weight in units, at the least precision that loses at most `most`. A term is its
    /// word and its greatest value.
    fn rounded(&mut self, terms: &[(i64, i128)], most: u64) -> Vec<i64> {
        let errors = |bits| {
            let error = move |t: &(i64, i128)| t.1 * i128::from(t.0.wrapping_sub(round(t.0, bits)));
            terms.iter().map(error)
        };
        let suffices = |&bits: &u32| errors(bits).map(i128::abs).sum::<i128>() <= most.into();
        let bits = (COARSEST..FINEST).find(suffices).unwrap_or(FINEST);
        errors(bits).for_each(|error| self.add(error));
        Vec::from_iter(terms.iter().map(|t| round(t.0, bits) >> (64 - FINEST)))
    }
}

/// The nearest multiple of 1/2^`bits`. A tie goes towards zero, which drops more terms.
fn round(word: i64, bits: u32) -> i64 {
    let unit = 1i64 << (64 - bits);
    word.wrapping_add(unit / 2 - i64::from(word > 0)) & -unit
}

impl Rough {
    /// Its bit, which only a rotation may read. `terms` are those that are not the client's.
    pub fn bit(&self, assembly: &mut Assembly, terms: Vec<Linear>) -> Linear {
        let sum = self.sum(assembly, terms);
        if sum.terms.is_empty() {
            return Linear::constant(nearest(torus(sum.constant as i64, PERIOD), 2) as i64, 2);
        }
        assembly.rough(&sum, self.slack)
    }

    pub fn output(&self, assembly: &mut Assembly, terms: Vec<Linear>, (bit, place): (Bit, Place)) {
        let sum = self.sum(assembly, terms);
        let sum = sum.plus(i64::from(bit.is_negated) << (FINEST - 1));
        let rough = assembly.rough(&sum, self.slack);
        assembly.output_with_tail(&rough, place.at(2), self.tail.unwrap_or(0));
    }

    fn sum(&self, assembly: &mut Assembly, mut terms: Vec<Linear>) -> Linear {
        let inputs = self.inputs.iter();
        terms.extend(inputs.map(|&(digit, weight)| assembly.input(digit).times(weight)));
        Linear::sum(terms.iter().map(|term| (term, 1)), PERIOD).plus(self.constant)
    }

    pub fn renumbered(mut self, new: impl Fn(Bit) -> Bit) -> Self {
        self.bits.iter_mut().for_each(|term| term.0 = new(term.0));
        for term in &mut self.products {
            (term.0, term.1) = (new(term.0), new(term.1));
        }
        self
    }
}

impl Terms {
    pub fn of(logic: &Logic, flat: Flat) -> Self {
        let (mut inputs, mut gates) = (Vec::<(Digit, i128)>::new(), vec![]);
        for (gate, weight) in flat.terms {
            let Gate::Input(place) = *logic.gate(gate) else {
                gates.push((gate, weight));
                continue;
            };
            match inputs.last_mut() {
                Some((digit, lowest))
                    if (digit.element, digit.shift + digit.bits)
                        == (place.element, place.shift)
                        && !place.shift.is_multiple_of(DIGIT_BITS)
                        && *lowest << digit.bits == weight =>
                {
                    digit.bits += 1;
                }
                _ => inputs.push((place.at(PERIOD), weight)),
            }
        }
        Self {
            inputs,
            gates,
            constant: flat.constant,
        }
    }

    /// The phase of this gate of the heap. For an output, `before` has the outputs before it, the
    /// last first. `factors` splits the gates that are taken as products. The lower bits that are
    /// `left_in` add to the slack.
    pub fn rough(
        &self,
        logic: &Logic,
        gate: Id,
        before: Option<&mut dyn Iterator<Item = Bit>>,
        left_in: &[Id],
        factors: impl Fn(Id) -> Option<(Bit, Bit)>,
    ) -> Rough {
        let own = logic.heap_bit(gate).expect("it is a heap's");
        let word = |weight: i128| (weight >> (own.place + 1)) as i64;
        let mut constant = word(self.constant.wrapping_add(i128::from(own.constant) << 64));
        let mut gates = Vec::from_iter(self.gates.iter().map(|term| (term.0, word(term.1))));
        // The term −unit × bit, as the weight of its gate and a constant.
        let less = |bit: Bit, back: u32| {
            let unit = (HALF >> back) as i64;
            if bit.is_negated {
                (unit, -unit)
            } else {
                (-unit, 0)
            }
        };
        let mut lost = Lost::default();
        for (place, bit) in logic.bits_down_from(gate).skip(1) {
            let (weight, offset) = less(bit, own.place - place);
            constant = constant.wrapping_add(offset);
            if left_in.contains(&bit.gate) {
                lost.add(weight.into());
            } else {
                gates.push((bit.gate, weight));
            }
        }
        // Rounding gets the same share of whatever margin those leave.
        let narrowing = (HALF - lost.width() as u64).leading_zeros();
        gates[self.gates.len()..].reverse();

        let mut tail = before.as_ref().map(|_| 0);
        for (back, bit) in (1..64).zip(before.into_iter().flatten()) {
            let (weight, offset) = less(bit, back);
            let found = gates.binary_search_by_key(&bit.gate, |term| term.0);
            let Some(at) = found.ok().filter(|&at| gates[at].1 == weight) else {
                break;
            };
            gates[at].1 = 0;
            if back as usize <= TAIL {
                (constant, tail) = (constant.wrapping_sub(offset), Some(back as u8));
            } else {
                lost.add(weight.into());
            }
        }
        gates.retain(|term| term.1 != 0);
        let of_outputs = lost.width();
        let most = (LOST.0 >> narrowing, LOST.1 >> narrowing);
        let most = tail.map_or(most, |_| (MAX_SHOWN / 2, MAX_SHOWN / 2));

        let largest = |digit: Digit| (1 << digit.bits) - 1;
        // A digit multiplies its weight's rounding, so an output takes such a digit's bits.
        let parts = |&(digit, weight): &(Digit, i128)| {
            let is_whole = tail.is_none() || word(weight).trailing_zeros() >= 64 - FINEST;
            let bits = if is_whole { digit.bits } else { 1 };
            let part = move |at| {
                (
                    Digit {
                        shift: digit.shift + at,
                        bits,
                        ..digit
                    },
                    weight << at,
                )
            };
            (0..digit.bits / bits).map(part)
        };
        let digits = Vec::from_iter(self.inputs.iter().flat_map(parts));
        let inputs = Vec::from_iter(digits.iter().map(|t| (word(t.1), largest(t.0))));
        let inputs = digits.iter().zip(lost.rounded(&inputs, most.0));
        let mut rough = Rough {
            inputs: Vec::from_iter(inputs.filter(|t| t.1 != 0).map(|t| (t.0.0, t.1))),
            tail,
            ..Rough::default()
        };
        let weights = lost.rounded(&Vec::from_iter(gates.iter().map(|t| (t.1, 1))), most.1);
        for (&(gate, _), weight) in gates.iter().zip(weights).filter(|term| term.1 != 0) {
            match factors(gate) {
                Some((control, bit)) => rough.products.push((control, bit, weight)),
                None => rough.bits.push((Bit::of(gate), weight)),
            }
        }
        rough.products.sort_unstable();
        let is_given = |&(bit, weight): &(Bit, i64)| {
            matches!(logic.gate(bit.gate), Gate::Input(_))
                || weight.trailing_zeros() >= FINEST - MAX_SHOWN_FRACTION
        };
        rough.is_exact = lost.width() - of_outputs <= MAX_SHOWN.into()
            && rough.bits.iter().all(is_given)
            && rough
                .products
                .iter()
                .all(|term| is_given(&(term.1, term.2)));
        let [low, high] = lost.0;
        let centre = constant.wrapping_add(((low + high) / 2) as i64);
        rough.constant = round(centre, FINEST) >> (64 - FINEST);
        // Two units more cover the constant's rounding, and the weights' bits below a word.
        let units = (((high - low) / 2) >> (64 - FINEST)) + 2;
        rough.slack = (units.min(i128::from(PERIOD) / 4) as u64) << (64 - FINEST);
        rough
    }
}
