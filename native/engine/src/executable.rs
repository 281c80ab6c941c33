//! A compiled program with parameters that can run it.

use std::sync::Arc;

use orpheus_keyset::error::{Error, Kind, Result, refuse};
use orpheus_program::compiled::Compiled;
use orpheus_program::graph::Node;

use crate::design::Design;

pub struct Executable {
    pub compiled: Arc<Compiled>,
    pub(crate) design: Design,
    /// The BLAKE3 hash of the program, which its input and result files carry.
    pub(crate) digest: String,
}

impl Executable {
    pub fn new(compiled: Arc<Compiled>, parameters: &str) -> Result<Self> {
        let (design, program) = (Design::from_json(parameters)?, compiled.program());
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
        let digest = blake3::hash(&compiled.to_bytes()).to_string();
        Ok(Self {
            compiled,
            design,
            digest,
        })
    }

    /// The bytes of the AES engine's file that one run takes.
    pub fn transciphered_bytes(&self) -> usize {
        let bits = self.compiled.source().written().transciphered.len();
        if self.design.import.is_some() {
            bits / 8
        } else {
            0
        }
    }

    pub(crate) fn check_key(&self, design: &Design, kind: Kind) -> Result<()> {
        if design.json == self.design.json {
            Ok(())
        } else {
            Err(Error::OtherProgram(kind))
        }
    }
}
