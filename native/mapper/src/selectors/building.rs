//! From a chosen cover to a program, under a limit on each bit's noise.

use std::collections::HashMap;

use orpheus_ir::Id;
use orpheus_ir::graph::Graph;

use super::splits::masked;
use super::{How, Mapping};
use crate::assembly::{Assembly, Control};
use crate::cover::{Item, Way};
use crate::linear::Linear;
use crate::logic::Gate;

/// A bit with more noise than this is read anew from its selector, if it has one.
const WORTH_A_READ: f64 = 2.0;

impl Mapping<'_> {
    pub(super) fn program(&self, chosen: &[(Item, Way<How>)], most_gain: f64) -> Graph {
        let mut made = Made::default();
        for &(item, ref way) in chosen {
            let owner = self.owners[item as usize];
            if made.controls.contains_key(&item) {
                continue;
            }
            made.assembly.origin = self.logic.origins[owner as usize];
            let mut bit = self.bit(&mut made, owner, way);
            if matches!(way.how, How::Selector | How::Transciphered(_)) {
                let control = made.assembly.control(&bit);
                made.controls.insert(item, control);
                if way.needs.len() == 1 && made.assembly.gain(&bit) > WORTH_A_READ {
                    made.bits
                        .insert(way.needs[0], made.assembly.read(&[control], |bit| bit == 1));
                }
                continue;
            }
            if made.assembly.gain(&bit) > most_gain {
                let control = made.assembly.control(&bit);
                made.controls
                    .insert(self.gates[owner as usize].selector, control);
                bit = made.assembly.read(&[control], |bit| bit == 1);
            }
            made.bits.insert(item, made.assembly.shortened(bit));
        }
        for &(bit, place) in &self.logic.outputs {
            made.assembly.origin = self.logic.origins[bit.gate as usize];
            let value = made.bits[&self.gates[bit.gate as usize].bit].clone();
            made.assembly
                .output(&value.negated_if(bit.is_negated), place.at(2));
        }
        made.assembly.finish()
    }

    /// The item's bit. For a selector, the bit that it is made from.
    fn bit(&self, made: &mut Made, owner: Id, way: &Way<How>) -> Linear {
        let Made {
            assembly,
            bits,
            controls,
        } = made;
        let control = |gate: Id| controls[&self.gates[gate as usize].selector];
        let all = |gates: &[Id]| gates.iter().map(|&gate| control(gate)).collect::<Vec<_>>();
        match (&way.how, &self.logic.gates[owner as usize]) {
            (How::Selector, _) => Linear::sum(way.needs.iter().map(|x| (&bits[x], 1)), 2),
            (How::Transciphered(place), _) => assembly.transciphered(*place),
            (How::OwnSelector, _) => assembly.read(&[control(owner)], |bit| bit == 1),
            (How::Support, _) => {
                let support = self.support(owner).expect("it gave this way");
                assembly.read(&all(&support.leaves), |row| support.value(row))
            }
            (How::Gate, Gate::Input(place)) => assembly.input(place.at(2)),
            (How::Gate, Gate::Table { leaves, table }) => {
                let index: Vec<_> = leaves
                    .iter()
                    .map(|bit| control(bit.gate).negated_if(bit.is_negated))
                    .collect();
                assembly.read(&index, |row| self.logic.tables[*table as usize][row])
            }
            (How::Gate, _) => Linear::constant(0, 2),
            (
                How::Split {
                    cut,
                    split,
                    by_supports,
                },
                _,
            ) => {
                let xor = |&(mask, constant): &(usize, bool)| {
                    let added =
                        masked(cut.leaves(), mask).map(|x| (&bits[&self.gates[x as usize].bit], 1));
                    Linear::sum(added, 2).plus(constant.into())
                };
                let mut cases: Vec<_> = split.cases.iter().map(xor).collect();
                for &mask in &split.controls {
                    let gates = Vec::from_iter(masked(cut.leaves(), mask));
                    let select = |sides: &[Linear]| {
                        if let [a, b] = gates[..] {
                            let (item, is_negated) = self.pairs[&(a, b)];
                            assembly.select(
                                controls[&item].negated_if(is_negated),
                                &sides[0],
                                &sides[1],
                            )
                        } else if let Some(support) =
                            self.support(gates[0]).filter(|_| *by_supports)
                        {
                            let sides = [sides[0].clone(), sides[1].clone()];
                            support.choose(sides, |leaf, zero, one| {
                                assembly.select(control(leaf), zero, one)
                            })
                        } else {
                            assembly.select(control(gates[0]), &sides[0], &sides[1])
                        }
                    };
                    cases = cases.chunks(2).map(select).collect();
                }
                cases.swap_remove(0)
            }
        }
    }
}

#[derive(Default)]
struct Made {
    assembly: Assembly,
    bits: HashMap<Item, Linear>,
    controls: HashMap<Item, Control>,
}
