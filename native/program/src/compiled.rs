//! A source with its mapping, and their bytes in a program file: the two in `bincode` 1, with
//! integers of variable length. The order of the types' fields and variants is the format.

use std::sync::Arc;

use bincode::Options;

use crate::graph::{Node, Program};
use crate::interface::Interface;
use crate::source::{Source, Written};

pub struct Compiled {
    source: Arc<Source>,
    program: Program,
}

impl Compiled {
    /// `None` unless the program is well formed, and its two ends are the source's.
    pub fn new(source: Arc<Source>, program: Program) -> Option<Self> {
        let (inputs, outputs) = (source.encrypted().len(), source.outputs().len());
        let bits = source.written().transciphered.len();
        let is_past = |node: &Node| matches!(node, Node::Transciphered(at) if *at as usize >= bits);
        let fits = program.is_well_formed()
            && !program.has(is_past)
            && program
                .inputs
                .iter()
                .all(|digit| (digit.element as usize) < inputs)
            && program
                .outputs
                .iter()
                .all(|output| (output.1.element as usize) < outputs)
            && program
                .origins
                .iter()
                .all(|&id| (id as usize) < source.operations().len());
        fits.then_some(Self { source, program })
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (written, program): (Written, Program) = bincode::options().deserialize(bytes).ok()?;
        Self::new(Arc::new(Source::new(written)?), program)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let parts = (self.source.written(), &self.program);
        bincode::options().serialize(&parts).expect("plain data")
    }

    pub fn interface(&self) -> Interface {
        Interface::of(&self.source, &self.program)
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn program(&self) -> &Program {
        &self.program
    }
}
