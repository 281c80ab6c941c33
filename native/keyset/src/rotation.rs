//! The rotation of Hippogryph and of the conversion. Their patterns declare tfhe-rs's noise for it.

use orpheus_kernel::error::Error;
use orpheus_kernel::key::Key;
use orpheus_kernel::material::Gadget;
use orpheus_kernel::modulus_switch;
use orpheus_kernel::ring::Ring;
use orpheus_kernel::rotation::{MissedDigits, is_faithful};
use orpheus_stock::rotation::BootstrapKey;
use tfhe::core_crypto::prelude::*;

use crate::container::Reader;
use crate::error::refuse;
use crate::keys::{Lwe, read_seeded};
use crate::monitor::{Monitor, in_groups};
use crate::parameter_file::StatedKey;

pub type Glwe = GlweCiphertextOwned<u64>;
/// An LWE ciphertext modulo 2N, in the high bits of its words.
pub type Switched = Vec<u64>;

pub struct RotationKey {
    ring: Ring,
    back_end: BackEnd,
}

enum BackEnd {
    Kernel(Key),
    /// For the gadgets that the kernel would refuse, or run with more noise.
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
    pub fn rotate(
        &self,
        pairs: &[(Switched, Glwe)],
        monitor: &dyn Monitor,
    ) -> crate::error::Result<Vec<Glwe>> {
        in_groups(pairs, monitor, |group| self.rotate_together(group))
    }

    /// The same on this thread.
    pub fn rotate_together(&self, pairs: &[(Switched, Glwe)]) -> Vec<Glwe> {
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

pub fn read_rotation_key(
    stated: StatedKey,
    source: usize,
    ring: Ring,
    reader: &mut Reader<'_>,
) -> crate::error::Result<RotationKey> {
    let (glwe_size, Gadget { base_log, level }) = (ring.glwe_size(), stated.gadget);
    let (seed, bodies) =
        read_seeded::<u64>(reader, source * level.0 * glwe_size.0 * ring.degree())?;
    let native = CiphertextModulus::new_native();
    let size = ring.polynomial_size();
    let key = SeededLweBootstrapKey::from_container(
        bodies, glwe_size, size, base_log, level, seed, native,
    )
    .decompress_into_lwe_bootstrap_key();
    RotationKey::new(&key).map_err(refuse)
}

pub fn sample(rotated: &Glwe) -> Lwe {
    let size = LweSize(rotated.get_mask().as_ref().len() + 1);
    let mut sample = Lwe::new(0, size, rotated.ciphertext_modulus());
    extract_lwe_sample_from_glwe_ciphertext(rotated, &mut sample, MonomialDegree(0));
    sample
}

#[cfg(test)]
mod tests {
    use orpheus_kernel::material::{Noise, generator, scrambled};

    use super::*;

    const STEPS: usize = 4;

    fn standard_key(base_log: usize, level: usize) -> LweBootstrapKeyOwned<u64> {
        let bits = |count| (1..=count).map(|i| scrambled(i) >> 63).collect::<Vec<_>>();
        allocate_and_generate_new_lwe_bootstrap_key(
            &LweSecretKey::from_container(bits(STEPS)),
            &GlweSecretKey::from_container(bits(64), PolynomialSize(64)),
            DecompositionBaseLog(base_log),
            DecompositionLevelCount(level),
            Noise::TUniform(1).distribution::<u64>(),
            CiphertextModulus::new_native(),
            &mut generator(0, 0),
        )
    }

    fn eight_pairs(key: &RotationKey) -> Vec<(Switched, Glwe)> {
        let pair = |i: usize| {
            let short = (0..=STEPS).map(|j| scrambled(8 * i + j)).collect();
            let accumulator = key.constant(scrambled(i));
            (key.switch_modulus(short, 0, false), accumulator)
        };
        (1..=8).map(pair).collect()
    }

    #[test]
    fn the_kernel_takes_every_gadget_that_it_runs_faithfully() {
        for (base_log, level) in [(23, 1), (16, 2), (32, 1), (26, 2), (4, 13)] {
            let key = RotationKey::new(&standard_key(base_log, level)).unwrap();
            assert!(matches!(key.back_end, BackEnd::Kernel(_)));
        }
    }

    #[test]
    fn the_other_gadgets_run_on_tfhe_rs_to_the_bit() {
        for (base_log, level) in [(33, 1), (63, 1), (27, 2), (9, 7), (3, 8)] {
            let standard = standard_key(base_log, level);
            let mut fourier = FourierLweBootstrapKey::new(
                LweDimension(STEPS),
                standard.glwe_size(),
                standard.polynomial_size(),
                standard.decomposition_base_log(),
                standard.decomposition_level_count(),
            );
            convert_standard_lwe_bootstrap_key_to_fourier(&standard, &mut fourier);
            let key = RotationKey::new(&standard).unwrap();
            let pairs = eight_pairs(&key);
            for (rotated, (lwe, mut expected)) in key.rotate_together(&pairs).into_iter().zip(pairs)
            {
                let (lwe, log) = (modulus_switch::native(&lwe), CiphertextModulusLog(7));
                let switched = lwe_ciphertext_modulus_switch(lwe, log);
                blind_rotate_assign(&switched, &mut expected, &fourier);
                assert_eq!(rotated, expected);
            }
        }
    }

    #[test]
    fn the_count_of_threads_changes_no_result() {
        let key = RotationKey::new(&standard_key(16, 2)).unwrap();
        let pairs = eight_pairs(&key);
        let on_threads = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            pool.unwrap().install(|| key.rotate(&pairs, &()).unwrap())
        };
        assert_eq!(on_threads(3), on_threads(1));
    }
}
