//! The kernel's rotation against tfhe-rs's own, under the same key and on the same inputs.

use std::sync::Once;

use orpheus_kernel::key::Key;
use orpheus_kernel::material::{Gadget, Noise, generator, scrambled};
use orpheus_kernel::modulus_switch::{native, switch};
use orpheus_kernel::ring::Ring;
use orpheus_kernel::rotation::{MissedDigits, is_faithful};
use orpheus_kernel::vectors::InstructionSet;
use orpheus_stock::fft_plan;
use orpheus_stock::rotation::{BootstrapKey, encrypt_glwe};
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::*;

const STEPS: usize = 16;
/// Half of a rotation's error lies at a few low frequencies, so a variance needs many rotations.
const ROTATIONS: usize = 1024;
const MESSAGE_SHIFT: u32 = 61;

/// Where the bits are 1 in exactly half of the steps, as the formulas assume.
fn short_secret() -> LweSecretKeyOwned<u64> {
    LweSecretKey::from_container((0..STEPS).map(|i| u64::from(i % 4 < 2)).collect())
}

struct Trial {
    ring: Ring,
    secret: GlweSecretKeyOwned<u64>,
    key: LweBootstrapKeyOwned<u64>,
    /// Random words, switched to 2N.
    inputs: Vec<u64>,
    /// An encrypted table for each input.
    accumulators: Vec<Vec<u64>>,
}

impl Trial {
    fn new(ring: (usize, usize), gadget: (usize, usize), log2_sigma: f64, count: usize) -> Self {
        static PIN: Once = Once::new();
        PIN.call_once(fft_plan::pin);
        let ring = Ring::new(ring.0, ring.1).unwrap();
        let gadget = Gadget::new(gadget.0, gadget.1, 63).unwrap();
        let secret = GlweSecretKey::generate_new_binary(
            GlweDimension(ring.rank()),
            ring.polynomial_size(),
            &mut SecretRandomGenerator::<DefaultRandomGenerator>::new(Seed(0)),
        );
        let key = allocate_and_generate_new_lwe_bootstrap_key(
            &short_secret(),
            &secret,
            gadget.base_log,
            gadget.level,
            Noise::Gaussian((log2_sigma - 64.0).exp2()).distribution::<u64>(),
            CiphertextModulus::new_native(),
            &mut generator(0, 0),
        );
        let words: Vec<u64> = (1..=count * (STEPS + 1)).map(scrambled).collect();
        let log2_modulus = ring.degree().ilog2() as usize + 1;
        let encrypted_table = |index: usize| {
            let entry = |j| scrambled(index * ring.degree() + j) >> MESSAGE_SHIFT << MESSAGE_SHIFT;
            let table: Vec<u64> = (0..ring.degree()).map(entry).collect();
            let seed = index as u64 + 1;
            encrypt_glwe(secret.as_ref(), &table, Noise::Gaussian(0.0), seed).unwrap()
        };
        Self {
            ring,
            inputs: switch(&words, STEPS, log2_modulus, false).unwrap(),
            accumulators: (0..count).map(encrypted_table).collect(),
            secret,
            key,
        }
    }

    fn on_tfhe_rs(&self) -> Vec<Vec<u64>> {
        let (key, degree) = (&self.key, self.ring.polynomial_size());
        let mut fourier = FourierLweBootstrapKey::new(
            LweDimension(STEPS),
            key.glwe_size(),
            degree,
            key.decomposition_base_log(),
            key.decomposition_level_count(),
        );
        convert_standard_lwe_bootstrap_key_to_fourier(key, &mut fourier);
        let log_modulus = degree.to_blind_rotation_input_modulus_log();
        let mut glwes = self.accumulators.clone();
        for (lwe, words) in self.inputs.chunks(STEPS + 1).zip(&mut glwes) {
            let modulus = CiphertextModulus::new_native();
            let mut glwe = GlweCiphertext::from_container(&mut words[..], degree, modulus);
            let switched = lwe_ciphertext_modulus_switch(native(lwe), log_modulus);
            blind_rotate_assign(&switched, &mut glwe, &fourier);
        }
        glwes
    }

    fn on_the_kernel(&self, missed: MissedDigits, together: usize) -> Vec<Vec<u64>> {
        let key = Key::from_bootstrap_key(&self.key).unwrap();
        let accumulators = self.accumulators.iter();
        let mut folded: Vec<_> = accumulators.map(|words| self.ring.fold(words)).collect();
        let batches = self.inputs.chunks(together * (STEPS + 1));
        for (inputs, glwes) in batches.zip(folded.chunks_mut(together)) {
            key.rotate_each(inputs, glwes, missed);
        }
        folded.iter().map(|glwe| self.ring.unfold(glwe)).collect()
    }

    /// The message of every coefficient, and the mean square of their errors.
    fn decrypt(&self, glwes: &[Vec<u64>]) -> (Vec<u64>, f64) {
        let (degree, modulus) = (self.ring.polynomial_size(), CiphertextModulus::new_native());
        let (mut messages, mut squares) = (Vec::new(), 0.0);
        for words in glwes {
            let glwe = GlweCiphertext::from_container(&words[..], degree, modulus);
            let mut phases = PlaintextList::new(0, PlaintextCount(degree.0));
            decrypt_glwe_ciphertext(&self.secret, &glwe, &mut phases);
            for phase in phases.into_container() {
                let message = phase.wrapping_add(1 << (MESSAGE_SHIFT - 1)) >> MESSAGE_SHIFT;
                squares += (phase.wrapping_sub(message << MESSAGE_SHIFT) as i64 as f64).powi(2);
                messages.push(message);
            }
        }
        let mean_square = squares / messages.len() as f64;
        (messages, mean_square)
    }

    /// The kernel's variance over tfhe-rs's, once their messages are found equal.
    fn variance_ratio(&self, missed: MissedDigits) -> f64 {
        let (expected, stock_variance) = self.decrypt(&self.on_tfhe_rs());
        let (messages, variance) = self.decrypt(&self.on_the_kernel(missed, 8));
        assert!(messages == expected, "the decryptions differ");
        variance / stock_variance
    }
}

/// Within 10 % from both sides.
fn assert_stock_noise(ring: (usize, usize), gadget: (usize, usize), log2_sigma: f64) {
    assert!(is_faithful(Gadget::new(gadget.0, gadget.1, 63).unwrap()));
    let trial = Trial::new(ring, gadget, log2_sigma, ROTATIONS);
    let ratio = trial.variance_ratio(MissedDigits::Dropped);
    assert!((0.9..1.1).contains(&ratio), "{ring:?}, {gadget:?}: {ratio}");
}

#[test]
fn the_noise_is_stock_at_the_shapes_of_the_shipped_sets() {
    assert_stock_noise((1, 2048), (23, 1), 13.918);
    assert_stock_noise((4, 512), (23, 1), 13.918);
}

#[test]
fn the_noise_is_stock_where_the_rounding_outweighs_the_rest() {
    assert_stock_noise((1, 256), (14, 1), 4.0);
    assert_stock_noise((2, 64), (4, 3), 4.0);
}

#[test]
fn the_noise_is_stock_where_the_key_outweighs_the_rest() {
    assert_stock_noise((1, 256), (20, 1), 30.0);
    assert_stock_noise((2, 64), (6, 4), 42.0);
    assert_stock_noise((1, 64), (4, 8), 42.0);
}

#[test]
fn the_noise_is_stock_at_the_limits_of_an_f64() {
    assert_stock_noise((1, 64), (13, 4), 0.0);
    assert_stock_noise((1, 64), (4, 13), 0.0);
}

/// Eight lanes take one more product than four, and the portable path has no fused multiply-add.
#[test]
fn where_the_transform_is_all_the_noise_the_excess_is_the_documented_one() {
    let band = match InstructionSet::chosen().unwrap() {
        InstructionSet::Avx2 => 0.9..1.1,
        _ => 1.0..1.2,
    };
    for (ring, gadget, log2_sigma) in [((1, 2048), (16, 2), 13.918), ((1, 256), (32, 1), 0.0)] {
        let trial = Trial::new(ring, gadget, log2_sigma, ROTATIONS);
        let ratio = trial.variance_ratio(MissedDigits::Dropped);
        assert!(band.contains(&ratio), "{ring:?}: {ratio}");
    }
}

/// Sums of such wide digits leave the accumulator so few bits that the second digit is often zero.
#[test]
fn two_wide_levels_leave_a_little_less_noise_than_stock() {
    let trial = Trial::new((1, 256), (26, 2), 0.0, ROTATIONS);
    let ratio = trial.variance_ratio(MissedDigits::Dropped);
    assert!((0.75..1.0).contains(&ratio), "{ratio}");
}

#[test]
fn small_bases_are_noisier_than_stock_and_so_not_faithful() {
    for (base_log, expected) in [(1, 1.5), (2, 1.15), (3, 1.04)] {
        let level = 30 / base_log;
        assert!(!is_faithful(Gadget::new(base_log, level, 63).unwrap()));
        let trial = Trial::new((1, 64), (base_log, level), 42.0, ROTATIONS);
        let ratio = trial.variance_ratio(MissedDigits::Dropped);
        assert!((ratio / expected - 1.0).abs() < 0.03, "{base_log}: {ratio}");
    }
}

#[test]
fn adding_back_half_of_the_missed_digits_halves_the_rounding() {
    let trial = Trial::new((1, 256), (14, 1), 4.0, ROTATIONS);
    let ratio = trial.variance_ratio(MissedDigits::HalfAddedBack);
    assert!((0.45..0.55).contains(&ratio), "{ratio}");
}

#[test]
fn a_result_does_not_depend_on_its_batch() {
    let trial = Trial::new((2, 64), (10, 2), 20.0, 7);
    let alone = trial.on_the_kernel(MissedDigits::Dropped, 1);
    assert_eq!(trial.on_the_kernel(MissedDigits::Dropped, 4), alone);
}

#[test]
fn a_converted_stock_key_is_tfhe_rs_to_the_bit() {
    let trial = Trial::new((2, 64), (10, 2), 20.0, 7);
    let key = BootstrapKey::from_standard(&trial.key).unwrap();
    let rotated = key.rotate(&trial.inputs, &trial.accumulators.concat(), false);
    assert_eq!(rotated.unwrap(), trial.on_tfhe_rs().concat());
}
