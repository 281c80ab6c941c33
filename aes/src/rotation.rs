//! The rotation of Hippogryph and of the conversion. Their patterns declare tfhe-rs's noise for it.

use orpheus_kernel::error::Error;
use orpheus_kernel::key::Key;
use orpheus_kernel::material::Gadget;
use orpheus_kernel::modulus_switch;
use orpheus_kernel::ring::Ring;
use orpheus_kernel::rotation::{MissedDigits, is_faithful};
use orpheus_stock::rotation::BootstrapKey;
use rayon::prelude::*;
use tfhe::core_crypto::prelude::*;

use crate::byte::Lwe;

pub type Glwe = GlweCiphertextOwned<u64>;
/// An LWE ciphertext modulo 2N, in the high bits of its words.
pub type Switched = Vec<u64>;

pub struct RotationKey {
    ring: Ring,
    back_end: BackEnd,
}

enum BackEnd {
    Kernel(Key),
    /// For the gadgets that the kernel's `f64` cannot hold.
    Stock(BootstrapKey),
}

impl RotationKey {
    pub fn new(key: &LweBootstrapKeyOwned<u64>) -> Result<Self, Error> {
        let ring = Ring::new(key.glwe_size().0 - 1, key.polynomial_size().0)?;
        let gadget = Gadget {
            base_log: key.decomposition_base_log(),
            level: key.decomposition_level_count(),
        };
        let back_end = if is_faithful(gadget) {
            BackEnd::Kernel(Key::from_bootstrap_key(key)?)
        } else {
            BackEnd::Stock(BootstrapKey::from_standard(key)?)
        };
        Ok(Self { ring, back_end })
    }

    /// Of the modulus 2N that its inputs are switched to.
    pub fn log2_modulus(&self) -> usize {
        (2 * self.ring.degree()).ilog2() as usize
    }

    /// Adds `shift` to a ciphertext under the short secret, and switches it to 2N.
    pub fn switch_modulus(&self, mut short: Vec<u64>, shift: u64, centered: bool) -> Switched {
        let dimension = short.len() - 1;
        short[dimension] = short[dimension].wrapping_add(shift);
        modulus_switch::switch(&short, dimension, self.log2_modulus(), centered)
            .expect("a ring's 2N is from 2^6 to 2^18")
    }

    /// The clear accumulator whose every coefficient is `value`.
    pub fn constant(&self, value: u64) -> Glwe {
        let mut words = vec![0; self.ring.dimension()];
        words.resize(self.ring.glwe_words(), value);
        self.glwe(words)
    }

    /// Each accumulator times X^(−phase) of the ciphertext beside it.
    pub fn rotate(&self, pairs: &[(Switched, Glwe)]) -> Vec<Glwe> {
        let batches = pairs.par_chunks(pairs.len().div_ceil(batches_a_byte()));
        batches
            .flat_map_iter(|batch| self.rotate_together(batch))
            .collect()
    }

    fn rotate_together(&self, pairs: &[(Switched, Glwe)]) -> Vec<Glwe> {
        match &self.back_end {
            BackEnd::Kernel(key) => {
                let switched: Vec<u64> = pairs.iter().flat_map(|(lwe, _)| lwe).copied().collect();
                let fold = |(_, glwe): &(Switched, Glwe)| self.ring.fold(glwe.as_ref());
                let mut folded: Vec<_> = pairs.iter().map(fold).collect();
                key.rotate_each(&switched, &mut folded, MissedDigits::Dropped);
                let words = folded.iter().map(|glwe| self.ring.unfold(glwe));
                words.map(|words| self.glwe(words)).collect()
            }
            BackEnd::Stock(key) => {
                let rotate = |(lwe, glwe): &(Switched, Glwe)| {
                    let words = key.rotate(lwe, glwe.as_ref(), false);
                    self.glwe(words.expect("one design gives the key and its inputs their sizes"))
                };
                pairs.iter().map(rotate).collect()
            }
        }
    }

    fn glwe(&self, words: Vec<u64>) -> Glwe {
        let native = CiphertextModulus::new_native();
        Glwe::from_container(words, self.ring.polynomial_size(), native)
    }
}

/// A batch reads the key once, but holds one thread. So a byte's rotations are cut into the fewest
/// batches that spread the 16 bytes of a block evenly: threads / gcd(threads, 16).
fn batches_a_byte() -> usize {
    let threads = rayon::current_num_threads();
    threads >> threads.trailing_zeros().min(4)
}

pub fn sample(rotated: &Glwe) -> Lwe {
    let size = LweSize(rotated.get_mask().as_ref().len() + 1);
    let mut sample = Lwe::new(0, size, rotated.ciphertext_modulus());
    extract_lwe_sample_from_glwe_ciphertext(rotated, &mut sample, MonomialDegree(0));
    sample
}
