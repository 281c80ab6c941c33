//! Writing a graph by hand, as the ciphers do.

use std::collections::BTreeMap;

use crate::Id;
use crate::graph::{BootstrapId, Digit, Graph, HALF, Node, Table, torus};

/// The encoding that a hand-made graph states for its two ends. The runtime does not read it.
const BIT: Digit = Digit {
    element: 0,
    shift: 0,
    bits: 1,
    period: 2,
};

impl Graph {
    pub fn input(&mut self) -> Id {
        let element = self.inputs.len() as u32;
        self.inputs.push(Digit { element, ..BIT });
        self.push(Node::Input(element), 0)
    }

    pub fn output(&mut self, id: Id) {
        let element = self.outputs.len() as u32;
        self.outputs.push((id, Digit { element, ..BIT }));
    }

    pub fn sum(&mut self, terms: impl IntoIterator<Item = (Id, i64)>, constant: u64) -> Id {
        let terms = terms.into_iter().filter(|term| term.1 != 0).collect();
        self.push(Node::Sum { terms, constant }, 0)
    }

    /// Of bits at 1/2, and a public one.
    pub fn xor(&mut self, bits: impl IntoIterator<Item = Id>, public: bool) -> Id {
        let terms = bits.into_iter().map(|bit| (bit, 1));
        self.sum(terms, u64::from(public) * HALF)
    }

    pub fn lookup(&mut self, bootstrap: BootstrapId, input: Id, table: Table) -> Id {
        let table = place_in(&mut self.tables, table);
        self.push(
            Node::Lookup {
                input,
                table,
                bootstrap,
            },
            0,
        )
    }

    /// Several tables, of one size and one period, for one rotation.
    pub fn multi_value(&mut self, bootstrap: BootstrapId, input: Id, tables: &[Table]) -> Vec<Id> {
        let (windows, period) = (tables[0].values.len() as u32, tables[0].period);
        let height = torus(1, 2 * period);
        let rotation = self.push(
            Node::BlindRotate {
                input,
                windows,
                height,
                bootstrap,
            },
            0,
        );
        let samples: Vec<_> = (0..windows)
            .map(|edge| self.push(Node::SampleExtract { rotation, edge }, 0))
            .collect();
        let sum = |table: &Table| self.push(table.as_sum(period, |edge| samples[edge as usize]), 0);
        tables.iter().map(sum).collect()
    }

    /// The look-up in an encrypted table, with an entry for each window.
    pub fn packed_lookup(&mut self, bootstrap: BootstrapId, input: Id, entries: Vec<Id>) -> Id {
        let pack = self.push(Node::Pack { entries }, 0);
        self.push(
            Node::PackedLookup {
                input,
                pack,
                bootstrap,
            },
            0,
        )
    }

    pub fn circuit_bootstrap(&mut self, input: Id) -> Id {
        self.push(Node::CircuitBootstrap { input }, 0)
    }

    pub fn vertical_packing(&mut self, selectors: &[Id], table: Vec<bool>) -> Id {
        let (selectors, bits) = (selectors.to_vec(), place_in(&mut self.bit_tables, table));
        self.push(Node::VerticalPacking { selectors, bits }, 0)
    }

    /// The weights with which a value holds each node that is not itself a sum.
    pub fn linear_form(&self, id: Id) -> BTreeMap<Id, i64> {
        let Node::Sum { terms, .. } = self.node(id) else {
            return BTreeMap::from([(id, 1)]);
        };
        let mut form = BTreeMap::new();
        for &(term, weight) in terms {
            for (leaf, inner) in self.linear_form(term) {
                *form.entry(leaf).or_default() += weight * inner;
            }
        }
        form
    }
}

/// Its place in a short list, which it joins if it is new.
pub fn place_in<T: PartialEq>(all: &mut Vec<T>, item: T) -> u32 {
    let place = all.iter().position(|known| *known == item);
    place.unwrap_or_else(|| {
        all.push(item);
        all.len() - 1
    }) as u32
}
