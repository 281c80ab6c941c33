//! Several tables of one input for one rotation (Carpov, Izabachène and Mollimard): each is a sum
//! of the rotated constant's samples at the windows' edges, weighted by the table's steps.

use std::collections::{BTreeMap, HashMap};

use orpheus_program::Id;
use orpheus_program::graph::{Node, Program, Table, torus};

use crate::linear::centred;

/// A table joins a rotation whose period is at most this multiple of its own.
const MOST_RATIO: u64 = 8;

/// The table's step at each edge, in units of 1/`period`.
fn steps(table: &Table, period: u64) -> Vec<i64> {
    let past_the_end = i128::from(table.pair) - i128::from(table.values[0]);
    let next = table.values[1..]
        .iter()
        .map(|&value| value.into())
        .chain([past_the_end]);
    let (scale, mut climbed) = ((period / table.period) as i64, 0);
    let step = |(&value, next): (&u64, i128)| {
        let mut step = centred(next - i128::from(value), table.period);
        // Neighbouring samples' errors are correlated, so a tie goes against the running sum.
        if 2 * step == table.period as i64 && climbed > 0 {
            step = -step;
        }
        climbed += step;
        step * scale
    };
    table.values.iter().zip(next).map(step).collect()
}

/// The same program, where tables share rotations if that multiplies their noise by at most `gain`.
pub fn shared(program: &Program, gain: f64) -> Program {
    let mut by_input = BTreeMap::<_, Vec<(Id, &Table)>>::new();
    for (id, node) in (0..).zip(&program.nodes) {
        if let &Node::Lookup { input, table } = node {
            let table = &program.tables[table as usize];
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
            let is_near = |own: u64| period.is_multiple_of(own) && period / own <= MOST_RATIO;
            let mut group: Vec<_> = lookups
                .extract_if(.., |own| is_near(own.1.period))
                .collect();
            let squares = |table| {
                steps(table, period)
                    .into_iter()
                    .map(|step| (step as f64).powi(2))
            };
            group.retain(|lookup| squares(lookup.1).sum::<f64>() <= gain);
            if group.len() > 1 {
                periods.extend(group.iter().map(|lookup| (lookup.0, period)));
            }
        }
    }

    let mut result = Program {
        nodes: vec![],
        origins: vec![],
        ..program.clone()
    };
    let (mut places, mut made) = (Vec::<Id>::new(), HashMap::<Node, Id>::new());
    for ((id, node), &origin) in (0..).zip(&program.nodes).zip(&program.origins) {
        let mut node = node.clone();
        node.renumber(|operand| places[operand as usize]);
        if let (&Node::Lookup { input, table }, Some(&period)) = (&node, periods.get(&id)) {
            let mut once = |node: Node| {
                *made
                    .entry(node)
                    .or_insert_with_key(|node| result.push(node.clone(), origin))
            };
            let table = &program.tables[table as usize];
            let (windows, height) = (table.values.len() as u32, torus(1, 2 * period));
            let rotation = once(Node::Rotation {
                input,
                windows,
                height,
            });
            let steps = (0..).zip(steps(table, period)).filter(|step| step.1 != 0);
            let terms: Vec<_> = steps
                .map(|(edge, step)| (once(Node::Edge { rotation, edge }), step))
                .collect();
            // In window 0 every sample is −height.
            let first = (table.values[0] * (period / table.period)) as i64;
            let total: i64 = terms.iter().map(|term| term.1).sum();
            let constant = torus(2 * first + total, 2 * period);
            node = Node::Sum { terms, constant };
        }
        places.push(result.push(node, origin));
    }
    for output in &mut result.outputs {
        output.0 = places[output.0 as usize];
    }
    result
}
