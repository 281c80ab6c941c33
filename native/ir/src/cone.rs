//! The part of a program that decides one value's noise, to measure it without the rest.

use std::collections::{BTreeMap, BTreeSet};

use crate::Id;
use crate::graph::{Graph, Node};

impl Graph {
    /// A program with the single output `target`, back to the rotations that refresh its noise.
    /// Each of its inputs stands for the node of this program that is listed beside it.
    pub fn cone(&self, target: Id) -> (Self, Vec<Id>) {
        let (mut inside, mut open) = (BTreeSet::from([target]), vec![target]);
        while let Some(id) = open.pop() {
            // A rotation's input comes first, and its noise is spent.
            let spent = usize::from(self.node(id).rotates_by().is_some());
            let carried = self.node(id).operands().into_iter().skip(spent);
            open.extend(carried.filter(|&operand| inside.insert(operand)));
        }
        let mut cone = Self {
            tables: self.tables.clone(),
            bit_tables: self.bit_tables.clone(),
            offsets: self.offsets.clone(),
            ..Self::default()
        };
        let (mut places, mut stands_for) = (BTreeMap::new(), vec![]);
        let mut input_for = |cone: &mut Self, id: Id| {
            stands_for.push(id);
            cone.input()
        };
        for id in inside {
            let mut node = self.node(id).clone();
            let mut fresh = node.rotates_by().map(|input| input_for(&mut cone, input));
            node.renumber(|operand| fresh.take().unwrap_or_else(|| places[&operand]));
            let place = match node {
                Node::Input(_) => input_for(&mut cone, id),
                _ => cone.push(node, 0),
            };
            places.insert(id, place);
        }
        cone.output(places[&target]);
        (cone, stands_for)
    }
}
