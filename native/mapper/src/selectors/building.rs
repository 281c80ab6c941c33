//! From a chosen cover to a graph, under a limit on each bit's noise.

use std::collections::{HashMap, HashSet};

use orpheus_ir::Id;
use orpheus_ir::graph::Graph;

use super::splits::masked;
use super::{Cell, Mapping};
use crate::assembly::{Assembly, Control};
use crate::cover::{Item, Match};
use crate::linear::Linear;
use crate::logic::Gate;

/// A bit with more noise than this is refreshed by a CMux on its selector, if it has one.
const WORTH_A_READ: f64 = 2.0;

impl Mapping<'_> {
    /// With how many bits passed the limit.
    pub(super) fn graph(&self, chosen: &[(Item, Match<Cell>)], max_gain: f64) -> (Graph, usize) {
        let (mut made, mut refreshes) = (Made::default(), 0);
        for &(item, ref candidate) in chosen {
            let owner = self.owners[item as usize];
            if made.controls.contains_key(&item) {
                continue;
            }
            made.assembly.origin = self.logic.origins[owner as usize];
            let mut bit = match candidate.cell {
                Cell::Term { by_support } => {
                    made.by_support.extend(by_support.then_some(owner));
                    continue;
                }
                Cell::Top(rough) => {
                    let rough = &self.logic.roughs[rough as usize];
                    let terms = self.terms(&mut made, rough);
                    let bit = rough.bit(&mut made.assembly, terms);
                    made.controls.insert(item, made.assembly.control(&bit));
                    continue;
                }
                _ => self.bit(&mut made, owner, candidate),
            };
            if matches!(candidate.cell, Cell::Selector | Cell::Transciphered(_)) {
                let control = made.assembly.control(&bit);
                made.controls.insert(item, control);
                if candidate.fanins.len() == 1 && made.assembly.gain(&bit) > WORTH_A_READ {
                    made.bits.insert(
                        candidate.fanins[0],
                        made.assembly.read(&[control], |bit| bit == 1),
                    );
                }
                continue;
            }
            if made.assembly.gain(&bit) > max_gain {
                refreshes += 1;
                let control = made.assembly.control(&bit);
                made.controls
                    .insert(self.gates[owner as usize].selector, control);
                bit = made.assembly.read(&[control], |bit| bit == 1);
            }
            made.bits.insert(item, made.assembly.shortened(bit));
        }
        for &(bit, place) in &self.logic.outputs {
            made.assembly.origin = self.logic.origins[bit.gate as usize];
            if let Some(rough) = self.logic.rough_output(bit.gate) {
                let terms = self.terms(&mut made, rough);
                rough.output(&mut made.assembly, terms, (bit, place));
                continue;
            }
            let value = made.bits[&self.gates[bit.gate as usize].bit].clone();
            made.assembly
                .output(&value.negated_if(bit.is_negated), place.at(2));
        }
        (made.assembly.finish(), refreshes)
    }

    /// The item's bit. For a selector, the bit that it is made from.
    fn bit(&self, made: &mut Made, owner: Id, candidate: &Match<Cell>) -> Linear {
        let Made {
            assembly,
            bits,
            controls,
            ..
        } = made;
        let control = |gate: Id| controls[&self.gates[gate as usize].selector];
        let all = |gates: &[Id]| gates.iter().map(|&gate| control(gate)).collect::<Vec<_>>();
        match (&candidate.cell, &self.logic.gates[owner as usize]) {
            (Cell::Selector, _) => Linear::sum(candidate.fanins.iter().map(|x| (&bits[x], 1)), 2),
            (Cell::Transciphered(place), _) => assembly.transciphered(*place),
            (Cell::Top(_) | Cell::Term { .. }, _) => unreachable!("these are no bits at 1/2"),
            (Cell::OwnSelector, _) => assembly.read(&[control(owner)], |bit| bit == 1),
            (Cell::Support, _) => {
                let support = self.support(owner).expect("it gave this match");
                assembly.read(&all(&support.leaves), |row| support.value(row))
            }
            (Cell::Gate, Gate::Input(place)) => assembly.input(place.at(2)),
            (Cell::Gate, Gate::Table { leaves, table }) => {
                let index: Vec<_> = leaves
                    .iter()
                    .map(|bit| control(bit.gate).negated_if(bit.is_negated))
                    .collect();
                assembly.read(&index, |row| self.logic.tables[*table as usize][row])
            }
            (
                Cell::Gate,
                Gate::Pick {
                    leaves,
                    offsets,
                    place,
                },
            ) => {
                let index = leaves
                    .iter()
                    .map(|bit| control(bit.gate).negated_if(bit.is_negated));
                assembly.pick(
                    &Vec::from_iter(index),
                    &self.logic.offsets[*offsets as usize],
                    place.at(2),
                )
            }
            (Cell::Gate, _) => Linear::constant(0, 2),
            (
                Cell::Split {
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
pub(super) struct Made {
    pub assembly: Assembly,
    bits: HashMap<Item, Linear>,
    pub controls: HashMap<Item, Control>,
    /// The terms that are read from their supports, and each at the powers of two so far.
    pub by_support: HashSet<Id>,
    pub powers: HashMap<(Id, u32), Linear>,
}
