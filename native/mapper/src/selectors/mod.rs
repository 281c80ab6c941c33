//! Logic as CMuxes. Bits sit at 1/2, where XOR is free, and only a circuit bootstrap costs much.
//!
//! A function becomes a XOR of its inputs once some of them are fixed. Those are its *controls*: a
//! multiplexer needs its select line, and a full adder the XOR of two inputs. A first cover finds
//! few selectors that control everything. A second drops those that are functions of other
//! selectors.
//!
//! A selector also gives its bit at any power of two, and multiplies an integer by it. That is how
//! the bits of logic enter the rough sums, whose top bits come back as selectors.

mod building;
mod splits;
mod sums;

use std::collections::HashMap;
use std::rc::Rc;

use orpheus_ir::Id;
use orpheus_ir::graph::{Graph, Node};

use self::splits::{MAX_LEAVES, Split, masked, splits};
use crate::cover::{Cover, Item, Match};
use crate::cuts::{Cut, Cuts};
use crate::logic::{Gate, Logic};
use crate::rough::Uses;
use crate::supports::{Support, supports};

/// Costs in circuit bootstraps. That of a sum's term only breaks ties.
pub const CMUX: f32 = 0.006;
const TERM: f32 = 0.0005;
/// If a limit on the noise causes only this share of the bootstraps, no higher one is tried.
const FEW_REFRESHES: f32 = 0.01;
/// The expected fanout given to a selector that the second cover should keep.
const MANY_READERS: u32 = 1000;

#[derive(Clone)]
enum Cell {
    /// An input, a constant, or a wide table.
    Gate,
    /// The circuit bootstrap of the needed bits' XOR, or of this bit of a cipher's output.
    Selector,
    Transciphered(u32),
    /// The circuit bootstrap of this rough sum.
    Top(u32),
    /// The bit as a term of rough sums: from the client or its selector, or else from its support's.
    Term {
        by_support: bool,
    },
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

/// One graph for each limit on a bit's noise.
pub fn map(logic: &Logic, cuts: &Cuts, gains: &[f64]) -> Vec<Graph> {
    let is_input = |gate: &Gate| matches!(gate, Gate::Input(_) | Gate::Transciphered(_));
    let (uses, nothing) = (
        Uses::of(logic, &cuts.readers),
        vec![None; logic.gates.len()],
    );
    let with_inputs = logic.gates.iter().zip(&uses.is_selector);
    let with_inputs = with_inputs.map(|(gate, &is_selector)| is_selector || is_input(gate));
    let each = [uses.is_selector.clone(), with_inputs.collect()].map(|mut selectors| {
        let (first, chosen) = Mapping::solved(logic, cuts, &uses, &nothing, &selectors);
        for (item, _) in chosen {
            let owner = first.owners[item as usize] as usize;
            selectors[owner] |= first.gates[owner].selector == item;
        }
        let supports = supports(logic, &cuts.readers, &selectors);
        let is_kept =
            |(id, own): (Id, &Option<Support>)| own.as_ref().is_some_and(|s| s.leaves == [id]);
        let kept: Vec<_> = (0..).zip(&supports).map(is_kept).collect();
        let (second, chosen) = Mapping::solved(logic, cuts, &uses, &supports, &kept);
        let mut graphs = vec![];
        for &gain in gains {
            let (graph, refreshes) = second.graph(&chosen, gain);
            let is_last = refreshes as f32 <= FEW_REFRESHES * cost(&graph);
            graphs.push(graph);
            if is_last {
                break;
            }
        }
        graphs
    });
    let better = |limit: usize| {
        let [a, b] = each.each_ref().map(|own| &own[limit.min(own.len() - 1)]);
        if cost(b) < cost(a) { b } else { a }.clone()
    };
    (0..each[0].len().max(each[1].len())).map(better).collect()
}

fn cost(graph: &Graph) -> f32 {
    let each = graph.nodes.iter().map(|node| match node {
        Node::CircuitBootstrap { .. } => 1.0,
        Node::CMux { .. } => CMUX,
        Node::VerticalPacking { selectors, .. } => read_cost(selectors.len()),
        _ => 0.0,
    });
    each.sum()
}

/// A polynomial holds about 2^10 entries, and a tree of CMuxes chooses among more.
fn read_cost(bits: usize) -> f32 {
    CMUX * (bits + (1 << bits >> 10)) as f32
}

impl<'a> Mapping<'a> {
    fn solved(
        logic: &'a Logic,
        cuts: &Cuts,
        uses: &Uses,
        supports: &'a [Option<Support>],
        favoured: &[bool],
    ) -> (Self, Vec<(Item, Match<Cell>)>) {
        let mut mapping = Self {
            logic,
            supports,
            gates: vec![],
            pairs: HashMap::new(),
            owners: vec![],
        };
        let (mut cover, mut known, mut wanted) = (Cover::new(), HashMap::new(), vec![]);
        for (id, &readers) in (0..).zip(&cuts.readers) {
            if readers == 0 || logic.rough_output(id).is_some() {
                mapping.gates.push(Items::default());
                continue;
            }
            let selector_readers = if favoured[id as usize] || uses.is_selector[id as usize] {
                MANY_READERS
            } else {
                readers
            };
            let own_cuts = cuts.of_gate[id as usize]
                .iter()
                .filter(|cut| cut.leaves().len() <= MAX_LEAVES);
            let mut matches = mapping.matches_without_cuts(id);
            for cut in own_cuts.clone() {
                for split in &*known
                    .entry((cut.leaves().len(), cut.truth))
                    .or_insert_with(|| splits(cut))
                {
                    mapping.add_matches(&mut cover, &mut matches, id, cut, split);
                }
            }
            let born_as_selector = match *logic.gate(id) {
                Gate::Transciphered(place) => Some(Cell::Transciphered(place)),
                Gate::Top(rough) => Some(Cell::Top(rough)),
                _ => None,
            };
            let items = if let Some(cell) = born_as_selector {
                let selector = cover.add(vec![Match::new(1.0, [], cell)], selector_readers);
                let bit = cover.add(
                    vec![Match::new(CMUX, [selector], Cell::OwnSelector)],
                    readers,
                );
                Items { bit, selector }
            } else {
                let bit = cover.add(matches, readers);
                let selector = cover.add(
                    vec![Match::new(1.0, [bit], Cell::Selector)],
                    selector_readers,
                );
                Items { bit, selector }
            };
            mapping.owners.extend([id; 2]);
            wanted.extend(uses.is_selector[id as usize].then_some(items.selector));
            if let scales @ 1.. = uses.scales[id as usize].count_ones() {
                wanted.push(cover.add(mapping.term_matches(id, items.selector, scales), 1));
                mapping.owners.push(id);
            }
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
        let outputs = logic.outputs.iter().map(|output| output.0.gate);
        let bits = outputs.filter(|&gate| logic.rough_output(gate).is_none());
        wanted.extend(bits.map(|gate| mapping.gates[gate as usize].bit));
        let chosen = cover.solve(&wanted);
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

    fn matches_without_cuts(&self, id: Id) -> Vec<Match<Cell>> {
        let read = |leaves: Vec<Id>, cell| {
            Match::new(read_cost(leaves.len()), self.selectors(leaves), cell)
        };
        match &self.logic.gates[id as usize] {
            Gate::And(..) | Gate::Xor(..) => Vec::from_iter(
                self.support(id)
                    .map(|support| read(support.leaves.clone(), Cell::Support)),
            ),
            Gate::Top(_) => vec![],
            _ => vec![read(
                self.logic.operands(id).iter().map(|bit| bit.gate).collect(),
                Cell::Gate,
            )],
        }
    }

    fn add_matches(
        &mut self,
        cover: &mut Cover<Cell>,
        matches: &mut Vec<Match<Cell>>,
        id: Id,
        cut: &Cut,
        split: &Rc<Split>,
    ) {
        let added = split.cases.iter().fold(0, |all, case| all | case.0);
        let bits: Vec<_> = masked(cut.leaves(), added)
            .map(|x| self.gates[x as usize].bit)
            .collect();
        for by_supports in [false, true] {
            let (mut fanins, mut cost, mut has_support) =
                (bits.clone(), TERM * bits.len() as f32, false);
            for (place, &control) in split.controls.iter().enumerate().rev() {
                let (gates, mut choices) = (Vec::from_iter(masked(cut.leaves(), control)), 1);
                if let [a, b] = gates[..] {
                    let pair = self.pairs.entry((a, b)).or_insert_with(|| {
                        self.owners.push(id);
                        let bits = [a, b].map(|x| self.gates[x as usize].bit);
                        (
                            cover.add(vec![Match::new(1.0, bits, Cell::Selector)], 1),
                            false,
                        )
                    });
                    fanins.push(pair.0);
                } else if let Some(support) = self.support(gates[0]).filter(|_| by_supports) {
                    fanins.extend(self.selectors(support.leaves.iter().copied()));
                    (choices, has_support) = (support.choices, true);
                } else {
                    fanins.extend(self.selectors(gates));
                }
                cost += CMUX * (choices << (split.controls.len() - 1 - place)) as f32;
            }
            if has_support == by_supports {
                let (cut, split) = (*cut, Rc::clone(split));
                matches.push(Match::new(
                    cost,
                    fanins,
                    Cell::Split {
                        cut,
                        split,
                        by_supports,
                    },
                ));
            }
        }
    }
}
