//! A bootstrap for every AND and every XOR, as gate libraries take. It is the baseline that the other
//! methods are held against.

use orpheus_ir::graph::Graph;

use crate::assembly::Assembly;
use crate::linear::Linear;
use crate::logic::{Bit, Gate, Logic};

/// A bit sits at 1/4, so that the sum of two tells how many are set.
const PERIOD: u64 = 4;

/// `None` if the logic has a wide table.
pub fn map(logic: &Logic) -> Option<Graph> {
    let (mut assembly, mut values) = (Assembly::default(), Vec::<Linear>::new());
    let of =
        |values: &[Linear], bit: Bit| values[bit.gate as usize].clone().negated_if(bit.is_negated);
    for ((gate, readers), &origin) in logic.gates.iter().zip(logic.readers()).zip(&logic.origins) {
        assembly.origin = origin;
        values.push(match *gate {
            _ if readers == 0 => Linear::constant(0, PERIOD),
            Gate::Zero => Linear::constant(0, PERIOD),
            Gate::Input(place) => assembly.input(place.at(PERIOD)),
            Gate::Transciphered(place) => {
                let bit = assembly.transciphered(place);
                assembly.look_up_bit(&bit, PERIOD)
            }
            Gate::And(a, b) | Gate::Xor(a, b) => {
                let sum = Linear::sum([(&of(&values, a), 1), (&of(&values, b), 1)], PERIOD);
                let wanted = if matches!(gate, Gate::And(..)) { 2 } else { 1 };
                let samples = (0..3).map(|count| (count, i64::from(count == wanted)));
                assembly.look_up(&sum, 2, samples, PERIOD)?
            }
            Gate::Table { .. } | Gate::Pick { .. } | Gate::OfHeap(_) | Gate::Top(_) => return None,
        });
    }
    for &(bit, place) in &logic.outputs {
        assembly.origin = logic.origins[bit.gate as usize];
        assembly.output(&of(&values, bit), place.at(PERIOD));
    }
    Some(assembly.finish())
}
