//! Logic as CMuxes. Bits sit at 1/2, where XOR is free, and only a circuit bootstrap costs much.
//!
//! A function becomes a XOR of its inputs once some of them are fixed. Those are its *controls*: a
//! multiplexer needs its select line, and a full adder the XOR of two inputs. A first cover finds
//! few selectors that control everything. A second drops those that are functions of other
//! selectors.

use std::collections::HashMap;
use std::rc::Rc;

use orpheus_program::Id;
use orpheus_program::graph::{Node, Program};

use crate::assembly::{Assembly, Control};
use crate::cover::{Cover, Item, Way};
use crate::cuts::{Cut, Cuts};
use crate::linear::Linear;
use crate::logic::{Gate, Logic};
use crate::supports::{Support, supports};

/// Costs in circuit bootstraps. A term's only settles ties.
const CMUX: f32 = 0.006;
const TERM: f32 = 0.0005;
const MOST_LEAVES: usize = 4;
/// A cover starts out as if so many gates read a selector that it is meant to keep.
const MANY_READERS: u32 = 1000;
/// A bit with more noise than this is read anew from its selector, if it has one.
const WORTH_A_READ: f64 = 2.0;

/// A function as a choice among XORs. Each mask has a bit for each leaf.
struct Split {
    /// Each is a leaf, or the XOR of two.
    controls: Vec<usize>,
    /// For each value of the controls: the leaves to add, and a constant.
    cases: Vec<(usize, bool)>,
}

#[derive(Clone)]
enum How {
    /// An input, a constant, or a wide table.
    Gate,
    /// The circuit bootstrap of the needed bits' XOR, or of this bit of the AES engine.
    Selector,
    Transciphered(u32),
    /// From the gate's own selector, or from its support's.
    OwnSelector,
    Support,
    Split {
        cut: Cut,
        split: Rc<Split>,
        by_supports: bool,
    },
}

#[derive(Clone, Copy, Default)]
struct Items {
    bit: Item,
    selector: Item,
}

struct Mapping<'a> {
    logic: &'a Logic,
    supports: &'a [Option<Support>],
    gates: Vec<Items>,
    /// The selector of two gates' XOR, and whether it holds the complement.
    pairs: HashMap<(Id, Id), (Item, bool)>,
    /// The gate that each item was made for.
    owners: Vec<Id>,
}

/// One program for each limit on a bit's noise.
pub fn map(logic: &Logic, cuts: &Cuts, gains: &[f64]) -> Vec<Program> {
    let is_input = |gate: &Gate| matches!(gate, Gate::Input(_) | Gate::Transciphered(_));
    let (none, nothing) = (
        vec![false; logic.gates.len()],
        vec![None; logic.gates.len()],
    );
    let inputs: Vec<_> = logic.gates.iter().map(is_input).collect();
    let each = [none, inputs].map(|mut selectors| {
        let (first, chosen) = Mapping::solved(logic, cuts, &nothing, &selectors);
        for (item, _) in chosen {
            let owner = first.owners[item as usize] as usize;
            selectors[owner] |= first.gates[owner].selector == item;
        }
        let supports = supports(logic, &cuts.readers, &selectors);
        let is_kept =
            |(id, own): (Id, &Option<Support>)| own.as_ref().is_some_and(|s| s.leaves == [id]);
        let kept: Vec<_> = (0..).zip(&supports).map(is_kept).collect();
        let (second, chosen) = Mapping::solved(logic, cuts, &supports, &kept);
        gains
            .iter()
            .map(|&gain| second.program(&chosen, gain))
            .collect::<Vec<_>>()
    });
    let [plain, from_inputs] = each;
    let better = |(a, b): (Program, Program)| if cost(&b) < cost(&a) { b } else { a };
    plain.into_iter().zip(from_inputs).map(better).collect()
}

fn cost(program: &Program) -> f32 {
    let each = program.nodes.iter().map(|node| match node {
        Node::Selector { .. } => 1.0,
        Node::Select { .. } => CMUX,
        Node::Read { selectors, .. } => read_cost(selectors.len()),
        _ => 0.0,
    });
    each.sum()
}

/// A polynomial holds about 2^10 entries, and a tree of CMuxes chooses among more.
fn read_cost(bits: usize) -> f32 {
    CMUX * (bits + (1 << bits >> 10)) as f32
}

fn masked(leaves: &[Id], mask: usize) -> impl Iterator<Item = Id> {
    leaves
        .iter()
        .enumerate()
        .filter(move |(place, _)| mask >> place & 1 == 1)
        .map(|(_, &x)| x)
}

fn parity(mask: usize) -> bool {
    mask.count_ones() % 2 == 1
}

/// The splits of a function that have no control to spare.
fn splits(cut: &Cut) -> Vec<Rc<Split>> {
    let rows = 1usize << cut.leaves().len();
    let mut masks: Vec<usize> = (0..rows).collect();
    masks.sort_by_key(|mask| mask.count_ones());
    let singles = |mask: usize| {
        (0..MOST_LEAVES)
            .map(|place| 1 << place)
            .filter(move |bit| mask & bit != 0)
    };
    let pairs = masks
        .iter()
        .filter(|mask| mask.count_ones() == 2)
        .map(|&mask| vec![mask]);
    let mut found = Vec::<Rc<Split>>::new();
    for controls in masks
        .iter()
        .map(|&mask| singles(mask).collect::<Vec<_>>())
        .chain(pairs)
    {
        if found
            .iter()
            .any(|split| split.controls.iter().all(|c| controls.contains(c)))
        {
            continue;
        }
        let case = |values: usize| {
            let is_in = |row: &usize| {
                controls
                    .iter()
                    .enumerate()
                    .all(|(place, c)| parity(row & c) == (values >> place & 1 == 1))
            };
            let mut xors = masks.iter().flat_map(|&mask| [(mask, false), (mask, true)]);
            xors.find(|&(mask, constant)| {
                (0..rows)
                    .filter(is_in)
                    .all(|row| cut.value(row) == (parity(row & mask) != constant))
            })
        };
        if let Some(cases) = (0..1 << controls.len()).map(case).collect() {
            found.push(Rc::new(Split { controls, cases }));
        }
    }
    found
}

impl<'a> Mapping<'a> {
    fn solved(
        logic: &'a Logic,
        cuts: &Cuts,
        supports: &'a [Option<Support>],
        favoured: &[bool],
    ) -> (Self, Vec<(Item, Way<How>)>) {
        let mut mapping = Self {
            logic,
            supports,
            gates: vec![],
            pairs: HashMap::new(),
            owners: vec![],
        };
        let (mut cover, mut known) = (Cover::new(), HashMap::new());
        for (id, &readers) in (0..).zip(&cuts.readers) {
            if readers == 0 {
                mapping.gates.push(Items::default());
                continue;
            }
            let selector_readers = if favoured[id as usize] {
                MANY_READERS
            } else {
                readers
            };
            let own_cuts = cuts.of_gate[id as usize]
                .iter()
                .filter(|cut| cut.leaves().len() <= MOST_LEAVES);
            let mut ways = mapping.ways_without_cuts(id);
            for cut in own_cuts.clone() {
                for split in &*known
                    .entry((cut.leaves().len(), cut.truth))
                    .or_insert_with(|| splits(cut))
                {
                    mapping.add_ways(&mut cover, &mut ways, id, cut, split);
                }
            }
            let items = if let Gate::Transciphered(place) = logic.gates[id as usize] {
                let selector = cover.add(
                    vec![Way::new(1.0, [], How::Transciphered(place))],
                    selector_readers,
                );
                let bit = cover.add(vec![Way::new(CMUX, [selector], How::OwnSelector)], readers);
                Items { bit, selector }
            } else {
                let bit = cover.add(ways, readers);
                let selector =
                    cover.add(vec![Way::new(1.0, [bit], How::Selector)], selector_readers);
                Items { bit, selector }
            };
            mapping.owners.extend([id; 2]);
            mapping.gates.push(items);
            for cut in own_cuts {
                if let (&[a, b], 0b0110 | 0b1001) = (cut.leaves(), cut.truth) {
                    mapping
                        .pairs
                        .entry((a, b))
                        .or_insert((items.selector, cut.value(0)));
                }
            }
        }
        let wanted = logic
            .outputs
            .iter()
            .map(|output| mapping.gates[output.0.gate as usize].bit);
        let chosen = cover.solve(&wanted.collect::<Vec<_>>());
        (mapping, chosen)
    }

    fn selectors(&self, gates: impl IntoIterator<Item = Id>) -> impl Iterator<Item = Item> {
        gates
            .into_iter()
            .map(|gate| self.gates[gate as usize].selector)
    }

    /// Of a gate that is not its own leaf.
    fn support(&self, gate: Id) -> Option<&'a Support> {
        self.supports[gate as usize]
            .as_ref()
            .filter(|support| support.leaves != [gate])
    }

    fn ways_without_cuts(&self, id: Id) -> Vec<Way<How>> {
        let read =
            |leaves: Vec<Id>, how| Way::new(read_cost(leaves.len()), self.selectors(leaves), how);
        match &self.logic.gates[id as usize] {
            Gate::And(..) | Gate::Xor(..) => Vec::from_iter(
                self.support(id)
                    .map(|support| read(support.leaves.clone(), How::Support)),
            ),
            gate => vec![read(
                gate.operands().iter().map(|bit| bit.gate).collect(),
                How::Gate,
            )],
        }
    }

    fn add_ways(
        &mut self,
        cover: &mut Cover<How>,
        ways: &mut Vec<Way<How>>,
        id: Id,
        cut: &Cut,
        split: &Rc<Split>,
    ) {
        let added = split.cases.iter().fold(0, |all, case| all | case.0);
        let bits: Vec<_> = masked(cut.leaves(), added)
            .map(|x| self.gates[x as usize].bit)
            .collect();
        for by_supports in [false, true] {
            let (mut needs, mut cost, mut has_support) =
                (bits.clone(), TERM * bits.len() as f32, false);
            for (place, &control) in split.controls.iter().enumerate().rev() {
                let (gates, mut choices) = (Vec::from_iter(masked(cut.leaves(), control)), 1);
                if let [a, b] = gates[..] {
                    let pair = self.pairs.entry((a, b)).or_insert_with(|| {
                        self.owners.push(id);
                        let bits = [a, b].map(|x| self.gates[x as usize].bit);
                        (
                            cover.add(vec![Way::new(1.0, bits, How::Selector)], 1),
                            false,
                        )
                    });
                    needs.push(pair.0);
                } else if let Some(support) = self.support(gates[0]).filter(|_| by_supports) {
                    needs.extend(self.selectors(support.leaves.iter().copied()));
                    (choices, has_support) = (support.choices, true);
                } else {
                    needs.extend(self.selectors(gates));
                }
                cost += CMUX * (choices << (split.controls.len() - 1 - place)) as f32;
            }
            if has_support == by_supports {
                let (cut, split) = (*cut, Rc::clone(split));
                ways.push(Way::new(
                    cost,
                    needs,
                    How::Split {
                        cut,
                        split,
                        by_supports,
                    },
                ));
            }
        }
    }

    fn program(&self, chosen: &[(Item, Way<How>)], most_gain: f64) -> Program {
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
