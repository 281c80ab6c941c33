//! What a node computes.

use std::sync::{Arc, OnceLock};

use orpheus_ir::graph::Node;
use orpheus_kernel::lookup::Selector;

/// A ciphertext. A clone shares its memory.
#[derive(Clone)]
pub enum Value {
    /// An LWE or a GLWE ciphertext.
    Words(Arc<Vec<u64>>),
    Ggsw(Arc<Ggsw>),
}

/// A selector is large, and laid out for one kind of processor. So it is stored and sent as the
/// rotation that it comes from, and made by the machine that reads it.
pub struct Ggsw {
    pub(crate) rotated: Vec<u64>,
    pub(crate) selector: OnceLock<Selector>,
}

impl From<Vec<u64>> for Value {
    fn from(words: Vec<u64>) -> Self {
        Self::Words(Arc::new(words))
    }
}

impl Value {
    /// This node's value, from its [`Self::words`].
    pub(crate) fn of(node: &Node, words: Vec<u64>) -> Self {
        match node {
            Node::CircuitBootstrap { .. } => Self::Ggsw(Arc::new(Ggsw {
                rotated: words,
                selector: OnceLock::new(),
            })),
            _ => words.into(),
        }
    }

    pub fn words(&self) -> &[u64] {
        match self {
            Self::Words(words) => words,
            Self::Ggsw(ggsw) => &ggsw.rotated,
        }
    }

    pub(crate) fn selector(&self) -> &Selector {
        match self {
            Self::Ggsw(ggsw) => ggsw
                .selector
                .get()
                .expect("a step makes those that it reads"),
            Self::Words(_) => panic!("an LWE ciphertext is read as a selector"),
        }
    }
}
