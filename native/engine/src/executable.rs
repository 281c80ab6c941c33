//! A compiled program with parameters that can run it.

use std::sync::Arc;

use orpheus_keyset::error::{Result, refuse};
use orpheus_program::compiled::Compiled;
use orpheus_program::graph::Node;

use crate::protocol::Protocol;

pub struct Executable {
    pub compiled: Arc<Compiled>,
    pub protocol: Arc<Protocol>,
}

impl Executable {
    /// `ports` is as for [`Protocol::new`]. `version` is that of the program's file.
    pub fn new(
        compiled: Arc<Compiled>,
        parameters: &str,
        ports: &str,
        version: u32,
    ) -> Result<Self> {
        let protocol = Protocol::new(Arc::new(compiled.interface()), parameters, ports)?;
        let (design, program) = (&protocol.design, compiled.program());
        let runs = |(id, node): (u32, &Node)| {
            let has_keys = match node {
                Node::Selector { .. } => design.trace.is_some() && design.selectors.is_some(),
                Node::Pack { .. } => design.trace.is_some() && design.selectors.is_none(),
                Node::Transciphered(_) => design.import.is_some(),
                _ => node.rotates_by().is_none() || design.selectors.is_none(),
            };
            has_keys && 2 * program.windows(id) as usize <= design.ring().degree()
        };
        if !(0..).zip(&program.nodes).all(runs) {
            return Err(refuse("they are not for this program: compile it again"));
        }
        let protocol = Arc::new(protocol.with_graph(&compiled.to_bytes(), version));
        Ok(Self { compiled, protocol })
    }

    /// The bytes of the AES engine's file that one run takes.
    pub fn transciphered_bytes(&self) -> usize {
        let bits = self.compiled.source().written().transciphered.len();
        if self.protocol.design.import.is_some() {
            bits / 8
        } else {
            0
        }
    }
}
