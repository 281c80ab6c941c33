//! A graph's two ends: its state, and the digits that senders encrypt.
//!
//! A request holds each bit of its inputs, besides the digits that today's graph reads. So a later
//! graph can make its own digits from the same request.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use orpheus_ir::Id;
use orpheus_ir::graph::{Digit, Graph, Node, Table};
use orpheus_ir::source::Source;

use crate::rough::PERIOD;

/// The methods take the state's bits for a cipher's. This tells the two apart.
pub fn with_state(source: &Source, mut graph: Graph) -> Graph {
    let (written, [ciphers, stored]) = (source.written(), source.foreign());
    for node in &mut graph.nodes {
        if let Node::Transciphered(place) = *node {
            let id = written.transciphered[place as usize];
            *node = match stored.binary_search(&id) {
                Ok(place) => Node::Stored(place as u32),
                Err(_) => Node::Transciphered(ciphers.partition_point(|&own| own < id) as u32),
            };
        }
    }
    let is_update = |output: &&(Id, Digit)| output.1.element as usize >= source.replied();
    graph.updates = graph.outputs.iter().filter(is_update).count();
    graph
}

/// The graph's own digits, and then each bit that they lack. Among selectors a bit is at the finest
/// unit, whose multiples are all the others.
pub fn offered(source: &Source, graph: &Graph) -> Vec<Digit> {
    let mut digits = Vec::from_iter(source.as_sent(&graph.inputs).flatten());
    let period = if graph.has_selectors() { PERIOD } else { 2 };
    let serves = |digit: &&Digit| digit.bits == 1 && digit.period.is_multiple_of(period);
    let known: HashSet<_> = digits
        .iter()
        .filter(serves)
        .map(|d| (d.element, d.shift))
        .collect();
    for (element, own) in (0..).zip(source.sent()) {
        let id = source.encrypted()[own as usize];
        let bits = source
            .transciphered(id)
            .map_or(source.range(id).bits(), |_| 0);
        let lacking = (0..bits).filter(|&shift| !known.contains(&(element, shift)));
        digits.extend(lacking.map(|shift| Digit {
            element,
            shift,
            bits: 1,
            period,
        }));
    }
    digits
}

/// The same graph on these digits of the senders' alone, if they can make its own.
pub fn reading(source: &Source, mut graph: Graph, offered: &[Digit]) -> Option<Graph> {
    let (wanted, has_selectors) = (take(&mut graph.inputs), graph.has_selectors());
    let mut periods = HashMap::<_, Vec<u64>>::new();
    let sent = source.sent();
    for digit in offered {
        let key = (sent[digit.element as usize], digit.shift, digit.bits);
        periods.entry(key).or_default().push(digit.period);
    }
    // The coarsest that has this digit among its multiples, since those multiply the noise.
    let finer = |digit: Digit| {
        let own = periods
            .get(&(digit.element, digit.shift, digit.bits))?
            .iter()
            .copied();
        let period = own.filter(|own| own.is_multiple_of(digit.period)).min()?;
        Some(Digit { period, ..digit })
    };
    let (nodes, origins) = (take(&mut graph.nodes), take(&mut graph.origins));
    let (mut places, mut made) = (Vec::<Id>::new(), HashMap::<Digit, Id>::new());
    for (mut node, origin) in nodes.into_iter().zip(origins) {
        let mut input = |graph: &mut Graph, digit: Digit| {
            *made.entry(digit).or_insert_with(|| {
                graph.inputs.push(digit);
                graph.push(Node::Input(graph.inputs.len() as u32 - 1), origin)
            })
        };
        node.renumber(|operand| places[operand as usize]);
        let Node::Input(place) = node else {
            places.push(graph.push(node, origin));
            continue;
        };
        let digit = wanted[place as usize];
        if sent.binary_search(&digit.element).is_err() || finer(digit) == Some(digit) {
            places.push(input(&mut graph, digit));
            continue;
        }
        let mut terms = vec![];
        for at in 0..digit.bits {
            let bit = Digit {
                shift: digit.shift + at,
                bits: 1,
                ..digit
            };
            if let Some(own) = finer(bit) {
                terms.push((
                    input(&mut graph, own),
                    ((own.period / digit.period) << at) as i64,
                ));
                continue;
            }
            // A bootstrap gives any unit, but a plan of selectors has none.
            let own = finer(Digit { period: 2, ..bit }).filter(|_| !has_selectors)?;
            let half = vec![(input(&mut graph, own), own.period as i64 / 2)];
            let half = graph.push(
                Node::Sum {
                    terms: half,
                    constant: 0,
                },
                origin,
            );
            let table = Table::of_top_bit(1, (1 << at) % digit.period, digit.period);
            terms.push((graph.lookup(0, half, table), 1));
        }
        places.push(graph.push(Node::Sum { terms, constant: 0 }, origin));
    }
    for output in &mut graph.outputs {
        output.0 = places[output.0 as usize];
    }
    Some(graph)
}
