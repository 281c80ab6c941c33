//! Logic as bootstraps of weighted sums of bits.
//!
//! A bit has two encodings. At 1/2, XOR is free. At 1/2W it is *narrow*, and a sum of several still
//! tells how many are set. A rotation gives either, and all tables of one sum share it. A
//! term of rough sums has a third encoding, at their finest unit.

use std::collections::HashMap;

use orpheus_ir::Id;
use orpheus_ir::graph::Graph;

use crate::assembly::Assembly;
use crate::cover::{Cover, Item, Match};
use crate::cuts::{Cut, Cuts};
use crate::gadget;
use crate::linear::Linear;
use crate::logic::{Bit, Gate, Logic, Place, Rough};
use crate::rough::{FINEST, Uses};

/// A rotation costs 1. These only settle ties, in favour of less noise.
const TABLE: f32 = 0.02;
const TERM: f32 = 0.001;
/// A XOR of more rotations' noise than this is bootstrapped.
const MAX_GAIN: f64 = 128.0;

#[derive(Clone, Copy)]
enum Cell {
    Input(Place),
    Transciphered(u32),
    /// This rough sum.
    Top(u32),
    /// Of the fanins, which are at 1/2.
    Xor {
        is_negated: bool,
    },
    /// The fanin, which is at 1/2, bootstrapped into this encoding.
    Rotated,
    /// The blind rotation by this one of `Mapping::sums`.
    Sum(u32),
    /// A function of the bits in the fanin's sum.
    Table {
        truth: u32,
    },
}

/// A gate's encodings.
#[derive(Clone, Copy, Default)]
struct Encodings {
    half: Item,
    narrow: Item,
    fine: Option<Item>,
}

struct Gadget {
    weights: Vec<i64>,
    /// Its item, once a gate has asked for it.
    item: Option<Item>,
    readers: u32,
}

struct Mapping {
    windows: u32,
    cover: Cover<Cell>,
    /// Each item's period, and its source's node.
    items: Vec<(u64, Id)>,
    gates: Vec<Encodings>,
    /// Each rotated sum's terms, with their weights in units of 1/2W.
    sums: Vec<Vec<(Item, i64)>>,
}

/// `None` if the logic has a wide table, a row of a product, or a gate that no sum decides.
pub fn map(logic: &Logic, cuts: &Cuts, windows: u32) -> Option<Graph> {
    let mut mapping = Mapping {
        windows,
        cover: Cover::new(),
        items: vec![],
        gates: vec![],
        sums: vec![],
    };
    (logic.roughs.iter().all(|rough| rough.products.is_empty())).then_some(())?;
    let scales = Uses::of(logic, &cuts.readers).scales;
    let places = scales.iter().map(|own| own.trailing_zeros());
    let fine_period = 1 << (FINEST - places.fold(FINEST - 1, u32::min));
    let mut gadgets = gadgets_by_leaves(cuts, windows);
    for (id, gate) in logic.gates.iter().enumerate() {
        let (readers, origin) = (cuts.readers[id], logic.origins[id]);
        let (own, fine) = (&cuts.of_gate[id], (scales[id] != 0).then_some(fine_period));
        let encodings = match (readers, logic.rough_output(id as Id)) {
            (1.., None) => mapping.gate(gate, own, &mut gadgets, fine, (readers, origin))?,
            _ => Encodings::default(),
        };
        mapping.gates.push(encodings);
    }
    Some(mapping.graph(logic))
}

/// The gadget of each cut. Any other gate with the same leaves may share it.
fn gadgets_by_leaves(cuts: &Cuts, windows: u32) -> HashMap<&[Id], Vec<Gadget>> {
    let half = i64::from(windows);
    let options: Vec<_> = (1..half)
        .flat_map(|weight| [weight, -weight])
        .chain([half])
        .collect();
    let (mut found, mut gadgets) = (HashMap::new(), HashMap::<_, Vec<Gadget>>::new());
    for cut in cuts
        .of_gate
        .iter()
        .flatten()
        .filter(|cut| cut.leaves().len() > 1)
    {
        let search = || gadget::search(&cut.values(), &options, 2 * half as u64);
        if let Some(weights) = found
            .entry((cut.leaves().len(), cut.truth))
            .or_insert_with(search)
        {
            let known = gadgets.entry(cut.leaves()).or_default();
            match known.iter_mut().find(|known| known.weights == *weights) {
                Some(known) => known.readers += 1,
                None => known.push(Gadget {
                    weights: weights.clone(),
                    item: None,
                    readers: 1,
                }),
            }
        }
    }
    gadgets
}

fn is_parity(cut: &Cut) -> bool {
    (0..1 << cut.leaves().len())
        .all(|row: usize| cut.value(row) == (cut.value(0) != (row.count_ones() % 2 == 1)))
}

impl Mapping {
    fn period(&self) -> u64 {
        2 * u64::from(self.windows)
    }

    fn add(
        &mut self,
        matches: Vec<Match<Cell>>,
        period: u64,
        (readers, origin): (u32, Id),
    ) -> Item {
        self.items.push((period, origin));
        self.cover.add(matches, readers)
    }

    fn gate(
        &mut self,
        gate: &Gate,
        cuts: &[Cut],
        gadgets: &mut HashMap<&[Id], Vec<Gadget>>,
        fine_period: Option<u64>,
        facts: (u32, Id),
    ) -> Option<Encodings> {
        let (mut half, mut narrow) = (vec![], vec![]);
        let mut either = |cost: f32, fanins: &[Item], cell: Cell| {
            for matches in [&mut half, &mut narrow] {
                matches.push(Match::new(cost, fanins.to_vec(), cell));
            }
        };
        match *gate {
            Gate::Zero => either(0.0, &[], Cell::Xor { is_negated: false }),
            Gate::Input(place) => either(0.0, &[], Cell::Input(place)),
            Gate::Transciphered(place) => {
                let bit = self.add(
                    vec![Match::new(1.0, [], Cell::Transciphered(place))],
                    2,
                    facts,
                );
                either(TABLE, &[bit], Cell::Rotated);
            }
            Gate::Top(rough) => {
                let bit = self.add(vec![Match::new(1.0, [], Cell::Top(rough))], 2, facts);
                either(TABLE, &[bit], Cell::Rotated);
            }
            Gate::Table { .. } | Gate::Pick { .. } | Gate::OfHeap(_) => return None,
            Gate::And(..) | Gate::Xor(..) => {}
        }
        for cut in cuts {
            let shared = gadgets.get_mut(cut.leaves()).into_iter().flatten();
            for gadget in shared {
                if gadget::fits(&cut.values(), &gadget.weights, self.period()) {
                    let sum = self.sum(cut.leaves(), gadget, facts.1);
                    either(TABLE, &[sum], Cell::Table { truth: cut.truth });
                }
            }
        }
        for cut in cuts.iter().filter(|cut| is_parity(cut)) {
            let halves = cut.leaves().iter().map(|&x| self.gates[x as usize].half);
            let cell = Cell::Xor {
                is_negated: cut.value(0),
            };
            half.push(Match::new(TERM * cut.leaves().len() as f32, halves, cell));
        }
        (!half.is_empty()).then_some(())?;
        let half = self.add(half, 2, facts);
        narrow.push(Match::new(1.0, [half], Cell::Rotated));
        let fine = fine_period.map(|period| self.add(narrow.clone(), period, facts));
        let narrow = self.add(narrow, self.period(), facts);
        Some(Encodings { half, narrow, fine })
    }

    fn sum(&mut self, leaves: &[Id], gadget: &mut Gadget, origin: Id) -> Item {
        *gadget.item.get_or_insert_with(|| {
            let term = |(&leaf, &weight): (&Id, &i64)| {
                let Encodings { half, narrow, .. } = self.gates[leaf as usize];
                (
                    if weight == self.windows.into() {
                        half
                    } else {
                        narrow
                    },
                    weight,
                )
            };
            let terms: Vec<_> = leaves.iter().zip(&gadget.weights).map(term).collect();
            let cell = Cell::Sum(self.sums.len() as u32);
            let candidate = Match::new(
                1.0 + TERM * terms.len() as f32,
                terms.iter().map(|t| t.0),
                cell,
            );
            self.sums.push(terms);
            self.add(vec![candidate], self.period(), (gadget.readers, origin))
        })
    }

    fn graph(self, logic: &Logic) -> Graph {
        let outputs = logic.outputs.iter().map(|output| output.0.gate);
        let bits = outputs.filter(|&gate| logic.rough_output(gate).is_none());
        let mut wanted = Vec::from_iter(bits.map(|gate| self.gates[gate as usize].half));
        wanted.extend(self.gates.iter().filter_map(|gate| gate.fine));
        let terms = |values: &HashMap<Item, Linear>, rough: &Rough| {
            let term = |&(bit, weight): &(Bit, i64)| {
                let fine = &values[&self.gates[bit.gate as usize].fine.expect("it is a term")];
                let steps = weight >> (FINEST - fine.period.ilog2());
                fine.clone().negated_if(bit.is_negated).times(steps)
            };
            Vec::from_iter(rough.bits.iter().map(term))
        };
        let (mut assembly, mut values) = (Assembly::default(), HashMap::<Item, Linear>::new());
        let mut terms_of = HashMap::new();
        for (item, candidate) in self.cover.solve(&wanted) {
            let period;
            (period, assembly.origin) = self.items[item as usize];
            let value = match candidate.cell {
                Cell::Input(place) => assembly.input(place.at(period)),
                Cell::Transciphered(place) => assembly.transciphered(place),
                Cell::Top(rough) => {
                    let rough = &logic.roughs[rough as usize];
                    rough.bit(&mut assembly, terms(&values, rough))
                }
                Cell::Rotated => assembly.look_up_bit(&values[&candidate.fanins[0]], period),
                Cell::Xor { is_negated } => {
                    let xor = Linear::sum(candidate.fanins.iter().map(|x| (&values[x], 1)), period);
                    let xor = assembly.shortened(xor.plus(is_negated.into()));
                    if assembly.gain(&xor) > MAX_GAIN {
                        assembly.look_up_bit(&xor, 2)
                    } else {
                        xor
                    }
                }
                Cell::Sum(sum) => {
                    let terms = &self.sums[sum as usize];
                    terms_of.insert(item, terms);
                    let parts = terms.iter().map(|(x, weight)| {
                        (&values[x], weight / (period / values[x].period) as i64)
                    });
                    Linear::sum(parts, period)
                }
                Cell::Table { truth } => {
                    let terms = terms_of[&candidate.fanins[0]];
                    let samples = (0..1 << terms.len()).map(|row: usize| {
                        let set = terms
                            .iter()
                            .enumerate()
                            .filter(|(place, _)| row >> place & 1 == 1);
                        (
                            set.map(|(_, term)| term.1).sum(),
                            i64::from(truth >> row & 1),
                        )
                    });
                    let found = assembly.look_up(
                        &values[&candidate.fanins[0]],
                        self.windows,
                        samples,
                        period,
                    );
                    found.expect("the gadget was seen to fit")
                }
            };
            values.insert(item, value);
        }
        for &(bit, place) in &logic.outputs {
            assembly.origin = logic.origins[bit.gate as usize];
            if let Some(rough) = logic.rough_output(bit.gate) {
                rough.output(&mut assembly, terms(&values, rough), (bit, place));
                continue;
            }
            let value = values[&self.gates[bit.gate as usize].half].clone();
            assembly.output(&value.negated_if(bit.is_negated), place.at(2));
        }
        assembly.finish()
    }
}
