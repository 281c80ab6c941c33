//! A source with its mapping, and their bytes in a program file: the two in `bincode` 1, with
//! integers of variable length. The order of the types' fields and variants is the format. If
//! the outputs have tails, those follow.

use std::sync::Arc;

use crate::bytes::{read, written};
use crate::graph::{Graph, Node};
use crate::interface::Interface;
use crate::source::{Source, Written};

pub struct Compiled {
    source: Arc<Source>,
    graph: Graph,
}

impl Compiled {
    /// `None` unless the program is well formed, and its two ends are the source's.
    pub fn new(source: Arc<Source>, graph: Graph) -> Option<Self> {
        let (inputs, outputs) = (source.encrypted().len(), source.outputs().len());
        let bits = source.written().transciphered.len();
        let is_past = |node: &Node| matches!(node, Node::Transciphered(at) if *at as usize >= bits);
        let fits = graph.is_well_formed()
            && !graph.has(|node| is_past(node) || node.bootstrap() != 0)
            && graph
                .inputs
                .iter()
                .all(|digit| (digit.element as usize) < inputs)
            && graph
                .outputs
                .iter()
                .all(|output| (output.1.element as usize) < outputs)
            && graph
                .origins
                .iter()
                .all(|&id| (id as usize) < source.operations().len());
        fits.then_some(Self { source, graph })
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let ((written, graph), tails): ((Written, Graph), _) = read(bytes)?;
        Self::new(Arc::new(Source::new(written)?), Graph { tails, ..graph })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        written(&(self.source.written(), &self.graph), &self.graph.tails)
    }

    pub fn interface(&self) -> Interface {
        Interface::of(&self.source, &self.graph)
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }
}
