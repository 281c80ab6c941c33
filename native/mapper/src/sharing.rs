//! The multi-value bootstrap (Carpov, Izabachène and Mollimard): each is a sum
//! of the rotated constant's samples at the windows' edges, weighted by the table's jumps.

use std::collections::{BTreeMap, HashMap};

use orpheus_ir::Id;
use orpheus_ir::graph::{Graph, Node, Table, torus};

/// A table joins a rotation whose period is at most this multiple of its own.
const MAX_RATIO: u64 = 8;

/// The same graph, where tables share rotations if that multiplies their noise by at most `gain`.
pub fn shared(graph: &Graph, gain: f64) -> Graph {
    let mut by_input = BTreeMap::<_, Vec<(Id, &Table)>>::new();
    for (id, node) in (0..).zip(&graph.nodes) {
        if let &Node::Lookup { input, table, .. } = node {
            let table = &graph.tables[table as usize];
            by_input
                .entry((input, table.values.len()))
                .or_default()
                .push((id, table));
        }
    }
    let mut periods = HashMap::new();
    for mut lookups in by_input.into_values() {
        lookups.sort_by_key(|lookup| lookup.1.period);
        while let Some(period) = lookups.last().map(|lookup| lookup.1.period) {
            let is_near = |own: u64| period.is_multiple_of(own) && period / own <= MAX_RATIO;
            let mut group: Vec<_> = lookups
                .extract_if(.., |own| is_near(own.1.period))
                .collect();
            let squares = |table: &Table| {
                let scale = (period / table.period) as f64;
                (table.jumps().into_iter()).map(move |jump| (jump as f64 * scale).powi(2))
            };
            group.retain(|lookup| squares(lookup.1).sum::<f64>() <= gain);
            if group.len() > 1 {
                periods.extend(group.iter().map(|lookup| (lookup.0, period)));
            }
        }
    }

    let mut result = Graph {
        nodes: vec![],
        origins: vec![],
        ..graph.clone()
    };
    let (mut places, mut made) = (Vec::<Id>::new(), HashMap::<Node, Id>::new());
    for ((id, node), &origin) in (0..).zip(&graph.nodes).zip(&graph.origins) {
        let mut node = node.clone();
        node.renumber(|operand| places[operand as usize]);
        if let (&Node::Lookup { input, table, .. }, Some(&period)) = (&node, periods.get(&id)) {
            let mut once = |node: Node| {
                *made
                    .entry(node)
                    .or_insert_with_key(|node| result.push(node.clone(), origin))
            };
            let table = &graph.tables[table as usize];
            let (windows, height) = (table.values.len() as u32, torus(1, 2 * period));
            let rotation = once(Node::BlindRotate {
                input,
                windows,
                height,
                bootstrap: 0,
            });
            node = table.as_sum(period, |edge| once(Node::SampleExtract { rotation, edge }));
        }
        places.push(result.push(node, origin));
    }
    for output in &mut result.outputs {
        output.0 = places[output.0 as usize];
    }
    result
}
