//! An encrypted byte: eight LWE ciphertexts with the bit at 1/2, where XOR is addition.

use tfhe::core_crypto::prelude::*;

pub use crate::keys::Lwe;

pub const HALF: u64 = 1 << 63;
pub const QUARTER: u64 = 1 << 62;

/// The least significant bit comes first.
#[derive(Clone)]
pub struct Byte(pub Vec<Lwe>);

impl Byte {
    /// A public byte, as ciphertexts without mask or noise.
    pub fn public(value: u8, dimension: usize) -> Self {
        let zero = Lwe::new(0, LweSize(dimension + 1), CiphertextModulus::new_native());
        let mut byte = Self(vec![zero; 8]);
        byte.xor_public(value);
        byte
    }

    pub fn from_words(words: &[u64]) -> Self {
        let bit = |bit: &[u64]| Lwe::from_container(bit.to_vec(), CiphertextModulus::new_native());
        Self(words.chunks(words.len() / 8).map(bit).collect())
    }

    pub fn dimension(&self) -> usize {
        self.0[0].lwe_size().0 - 1
    }

    pub fn xor(&mut self, other: &Self) {
        for (bit, other) in self.0.iter_mut().zip(&other.0) {
            lwe_ciphertext_add_assign(bit, other);
        }
    }

    pub fn xor_public(&mut self, value: u8) {
        for (i, bit) in self.0.iter_mut().enumerate() {
            lwe_ciphertext_plaintext_add_assign(bit, Plaintext(u64::from(value >> i & 1) * HALF));
        }
    }

    /// Adds `factor · other` in GF(2^8). Going by the product's matrix over GF(2), no ciphertext
    /// enters a sum twice, which gives the least noise.
    pub fn xor_multiple(&mut self, factor: u8, other: &Self) {
        for (j, term) in other.0.iter().enumerate() {
            let column = crate::field::multiply(factor, 1 << j);
            for (_, bit) in self
                .0
                .iter_mut()
                .enumerate()
                .filter(|(i, _)| column >> i & 1 == 1)
            {
                lwe_ciphertext_add_assign(bit, term);
            }
        }
    }
}

/// The byte whose bits have these phases, lowest first.
pub fn decode(phases: impl Iterator<Item = u64>) -> u8 {
    let bits = phases.map(|phase| phase.wrapping_add(QUARTER) >> 63);
    bits.enumerate().map(|(i, bit)| (bit as u8) << i).sum()
}

/// Regrows the masks of seeded bits.
pub fn expand_bytes(bits: SeededLweCiphertextListOwned<u64>) -> Vec<Byte> {
    let byte_words = 8 * bits.lwe_size().0;
    let bits = bits.decompress_into_lwe_ciphertext_list();
    bits.as_ref()
        .chunks(byte_words)
        .map(Byte::from_words)
        .collect()
}
