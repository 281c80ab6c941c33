//! A source with its mapping and its interface, and their bytes in a program file.
//!
//! Those are in `bincode` 1, with integers of variable length, and the order of the types' fields
//! and variants is the format. Versions 1 and 2 have the source and the graph. Version 3 goes on
//! with the fields of those two that `serde` skips, and the interface's digits.

use std::collections::HashMap;
use std::sync::Arc;

use bincode::Options;

use crate::graph::{Digit, Graph, Node};
use crate::interface::Interface;
use crate::source::{Source, Written};

pub struct Compiled {
    source: Arc<Source>,
    graph: Graph,
    interface: Arc<Interface>,
    /// For each input of the graph, its place among the interface's. A public one has none.
    places: Vec<Option<usize>>,
}

impl Compiled {
    /// `offered` are the digits that senders encrypt. `None` unless the program is well formed, its
    /// two ends are the source's, and it reads no other digits from senders.
    pub fn new(source: Arc<Source>, graph: Graph, offered: Vec<Digit>) -> Option<Self> {
        (graph.is_well_formed() && has_ends_of(&graph, &source)).then_some(())?;
        let known: HashMap<Digit, usize> = offered.iter().copied().zip(0..).collect();
        let place = |digit: Option<Digit>| match digit {
            Some(digit) => known.get(&digit).copied().map(Some),
            None => Some(None),
        };
        Some(Self {
            places: Option::from_iter(source.as_sent(&graph.inputs).map(place))?,
            interface: Arc::new(Interface::new(&source, offered)?),
            source,
            graph,
        })
    }

    pub fn from_bytes(bytes: &[u8], version: u32) -> Option<Self> {
        let (mut written, mut graph): (Written, Graph);
        let offered: Vec<Digit>;
        let options = bincode::options();
        if version < 3 {
            (written, graph) = options.deserialize(bytes).ok()?;
            offered = graph.inputs.clone();
        } else {
            let (roles, added);
            (written, graph, roles, added, offered) = options.deserialize(bytes).ok()?;
            (written.roles, (graph.tails, graph.offsets, graph.updates)) = (roles, added);
        }
        Self::new(Arc::new(Source::new(written)?), graph, offered)
    }

    pub fn to_bytes(&self, version: u32) -> Vec<u8> {
        let (written, graph) = (self.source.written(), &self.graph);
        let added = (&graph.tails, &graph.offsets, graph.updates);
        let all = (
            written,
            graph,
            &written.roles,
            added,
            self.interface.inputs(),
        );
        let bytes = match version {
            ..3 => bincode::options().serialize(&(written, graph)),
            _ => bincode::options().serialize(&all),
        };
        bytes.expect("plain data")
    }

    pub fn interface(&self) -> &Arc<Interface> {
        &self.interface
    }

    pub fn places(&self) -> &[Option<usize>] {
        &self.places
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }
}

fn has_ends_of(graph: &Graph, source: &Source) -> bool {
    let (elements, stored) = (source.encrypted(), source.written().roles.stored.len());
    let is_public = |element: i64| {
        let id = usize::try_from(element)
            .ok()
            .and_then(|at| elements.get(at));
        id.is_some_and(|&id| source.is_public(id))
    };
    let is_inside = |node: &Node| match *node {
        Node::Transciphered(at) => at as usize + stored < source.written().transciphered.len(),
        Node::Stored(at) => (at as usize) < stored,
        Node::PublicPacking {
            offsets, element, ..
        } => (graph.offsets[offsets as usize].iter())
            .all(|&offset| is_public(i64::from(element) + i64::from(offset))),
        _ => node.bootstrap() == 0,
    };
    let (replied, updates) = graph.outputs.split_at(graph.replied());
    let is_state_bit = |digit: Digit| {
        (source.replied()..source.outputs().len()).contains(&(digit.element as usize))
            && (digit.shift, digit.period) == (0, 2)
    };
    graph.nodes.iter().all(is_inside)
        && (source.written().transciphered.len() - stored).is_multiple_of(8)
        && graph.inputs.iter().all(|digit| digit.fits(elements.len()))
        && replied.iter().all(|own| own.1.fits(source.replied()))
        && updates.iter().all(|own| is_state_bit(own.1))
        && updates.is_sorted_by(|a, b| a.1.element < b.1.element)
        && (graph.origins.iter()).all(|&id| (id as usize) < source.operations().len())
}
