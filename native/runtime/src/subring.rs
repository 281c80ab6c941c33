//! One secret's bits as polynomials of several degrees. They are interleaved, so that a smaller
//! ring's samples are projections of a larger one's, and both rest on one assumption.

use orpheus_kernel::ring::Ring;

/// A secret or an LWE ciphertext, from one ring over the data secret's bits to another.
pub fn regrouped(words: &[u64], from: Ring, to: Ring) -> Vec<u64> {
    let mut result = words.to_vec();
    if to.degree() < from.degree() {
        for (word, place) in result.iter_mut().zip(from.subring_places(to.degree())) {
            *word = words[place];
        }
    } else if to.degree() > from.degree() {
        for (&word, place) in words.iter().zip(to.subring_places(from.degree())) {
            result[place] = word;
        }
    }
    result
}

/// The same into a ring that may have more bits. The secret's further ones are zeros.
pub fn widened(words: &[u64], from: Ring, to: Ring) -> Vec<u64> {
    let (mask, body) = words.split_at(from.dimension());
    let zeros = vec![0; to.dimension() - from.dimension()];
    regrouped(&[mask, &zeros, body].concat(), padded(from, to), to)
}

/// An LWE ciphertext, back from such a ring.
pub fn narrowed(lwe: &[u64], from: Ring, to: Ring) -> Vec<u64> {
    let mut words = regrouped(lwe, from, padded(to, from));
    words.drain(to.dimension()..from.dimension());
    words
}

fn padded(ring: Ring, wider: Ring) -> Ring {
    Ring::new(wider.dimension() / ring.degree(), ring.degree()).expect("it only gains polynomials")
}
