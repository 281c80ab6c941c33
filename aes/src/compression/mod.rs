//! A small reply for the client, the pattern `compressed_reply`: N bits share the mask of one
//! GLWE, whose words are then rounded to a few bits.

mod file;

use orpheus_kernel::key::{KeyShape, Purpose};
use orpheus_kernel::material::Gadget;
use orpheus_kernel::ring::Ring;
use tfhe::core_crypto::prelude::*;

pub use file::{CompressedReader, CompressedWriter};

use crate::keys::Secret;
use crate::parameters::{Design, Parameters};
use crate::ring_key::RingKey;

/// Part of the server key's format. Its 18 bits and small digits leave the packing's noise far
/// below the rounding's, for any set whose own rotations work.
const GADGET: Gadget = Gadget {
    base_log: DecompositionBaseLog(6),
    level: DecompositionLevelCount(3),
};
const MOST_DEGREE: usize = 16384;

/// The data secret's bits as polynomials of the highest degree, so that the most bits share a mask.
#[derive(Clone, Copy)]
pub struct Layout {
    pub ring: Ring,
    data_degree: usize,
}

impl Layout {
    pub fn new(data: Ring) -> Self {
        let degree = MOST_DEGREE.min(1 << data.dimension().trailing_zeros());
        Self {
            ring: Ring::new(data.dimension() / degree, degree)
                .expect("a degree from the data's up"),
            data_degree: data.degree(),
        }
    }

    /// Reorders a secret or an LWE ciphertext. The data's polynomials are interleaved, which makes
    /// the samples of the set's other keys projections of this ring's: all rest on one assumption.
    fn lifted(self, words: &[u64]) -> Vec<u64> {
        let mut lifted = words.to_vec();
        for (place, &word) in self.ring.subring_places(self.data_degree).zip(words) {
            lifted[place] = word;
        }
        lifted
    }

    pub fn secret(self, data: &Secret) -> Secret {
        Secret::from_container(self.lifted(data.as_ref()))
    }
}

/// The automorphism keys. They have the noise of the set's rotation key under the same secret bits.
pub fn key(design: &Design) -> RingKey {
    let ring = Layout::new(design.data_ring()).ring;
    RingKey {
        shape: KeyShape::new(Purpose::Trace, ring, GADGET).expect("the gadget suits any ring"),
        noise: design.data_noise(),
    }
}

/// The ring and the gadget in which a set's replies are packed.
pub fn compression_shape(parameters: &Parameters) -> KeyShape {
    key(&parameters.design).shape
}
