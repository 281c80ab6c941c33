//! What a node computes.

use std::sync::Arc;

use orpheus_kernel::lookup::Selector;

/// A ciphertext. A clone shares its memory.
#[derive(Clone)]
pub enum Value {
    /// An LWE or a GLWE ciphertext.
    Words(Arc<Vec<u64>>),
    Ggsw(Arc<Selector>),
}

impl From<Vec<u64>> for Value {
    fn from(words: Vec<u64>) -> Self {
        Self::Words(Arc::new(words))
    }
}

impl Value {
    /// # Panics
    /// If it is a GGSW ciphertext.
    pub fn words(&self) -> &[u64] {
        match self {
            Self::Words(words) => words,
            Self::Ggsw(_) => panic!("a selector is read as an LWE ciphertext"),
        }
    }

    pub(crate) fn selector(&self) -> &Selector {
        match self {
            Self::Ggsw(selector) => selector,
            Self::Words(_) => panic!("an LWE ciphertext is read as a selector"),
        }
    }
}
