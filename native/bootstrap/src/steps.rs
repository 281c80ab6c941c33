//! The steps of `shortint`'s `apply_lookup_table`, for a batch on one thread.
//!
//! They follow `shortint/atomic_pattern/{standard,ks32}.rs` of tfhe 1.8.2. The keyswitch and the
//! rotation are the kernel's. The modulus switch is tfhe-rs's own, whichever the key asks for.

use orpheus_kernel::ensure;
use orpheus_kernel::error::Error;
use orpheus_kernel::key::Key;
use orpheus_kernel::keyswitch::{KeyswitchKey, rounded};
use orpheus_kernel::material::{Gadget, Word};
use orpheus_kernel::rotation::{MissedDigits, is_faithful};
use tfhe::core_crypto::prelude::*;
use tfhe::shortint::atomic_pattern::{AtomicPattern, AtomicPatternServerKey};
use tfhe::shortint::server_key::{LookupTableOwned, ShortintBootstrappingKey};
use tfhe::shortint::{Ciphertext, PBSOrder, ServerKey};

use crate::claim::{Allowance, Rotation};

/// A ciphertext, and the table to apply to it.
pub type Job<'a> = (&'a mut Ciphertext, &'a LookupTableOwned);

/// Switches one ciphertext to the modulus 2N, in place and in the high bits.
type ModulusSwitch<'key> = Box<dyn Fn(&mut [u64]) + Send + Sync + 'key>;

pub struct Steps<'key> {
    order: PBSOrder,
    keyswitch: KeyswitchKey,
    modulus_switch: ModulusSwitch<'key>,
    rotation: Key,
    missed_digits: MissedDigits,
    log2_modulus: usize,
}

impl<'key> Steps<'key> {
    /// An error says why the kernel does not run this key.
    pub fn new(server_key: &'key ServerKey, allowance: Allowance) -> Result<Self, Error> {
        match &server_key.atomic_pattern {
            AtomicPatternServerKey::Standard(keys) => Self::from_keys(
                server_key,
                allowance,
                &keys.bootstrapping_key,
                &keys.key_switching_key,
                KeyswitchKey::from_wide,
            ),
            AtomicPatternServerKey::KeySwitch32(keys) => Self::from_keys(
                server_key,
                allowance,
                &keys.bootstrapping_key,
                &keys.key_switching_key,
                KeyswitchKey::from_narrow,
            ),
            AtomicPatternServerKey::Dynamic(_) => Err(Error::Invalid(
                "the steps of a dynamic atomic pattern are unknown to the kernel".into(),
            )),
        }
    }

    /// `W` is the word of the ciphertexts that enter the rotation.
    fn from_keys<W: Word + CastInto<usize>>(
        server_key: &ServerKey,
        allowance: Allowance,
        bootstrapping_key: &'key ShortintBootstrappingKey<W>,
        keyswitch_key: &LweKeyswitchKeyOwned<W>,
        convert: fn(&LweKeyswitchKeyOwned<W>) -> KeyswitchKey,
    ) -> Result<Self, Error> {
        let ShortintBootstrappingKey::Classic {
            bsk,
            modulus_switch_noise_reduction_key: configuration,
        } = bootstrapping_key
        else {
            return Err(Error::Invalid(
                "the kernel has no multi-bit rotation".into(),
            ));
        };
        let (base_log, level) = (
            bsk.decomposition_base_log(),
            bsk.decomposition_level_count(),
        );
        let small_modulus = keyswitch_key.ciphertext_modulus();
        ensure!(
            small_modulus.is_power_of_two() && server_key.ciphertext_modulus.is_power_of_two(),
            "the kernel works modulo powers of two"
        );
        let log2_modulus = server_key.ciphertext_modulus.into_modulus_log().0;
        let rotation = Rotation {
            rank: bsk.glwe_size().to_glwe_dimension().0,
            degree: bsk.polynomial_size().0,
            gadget: Gadget { base_log, level },
            log2_modulus,
            max_noise_level: server_key.max_noise_level.get(),
        };
        let missed_digits = rotation.missed_digits(allowance);
        let Some(missed_digits) = missed_digits.filter(|_| is_faithful(rotation.gadget)) else {
            return Err(Error::Invalid(format!(
                "the kernel would be noisier than tfhe-rs with pbs_base_log × pbs_level = {} × {}",
                base_log.0, level.0
            )));
        };
        let log_2n = bsk.polynomial_size().to_blind_rotation_input_modulus_log();
        let modulus_switch = move |lwe: &mut [u64]| {
            let words: Vec<W> = lwe.iter().map(|&word| W::from_high_bits(word)).collect();
            let input = LweCiphertext::from_container(words, small_modulus);
            let switched = configuration.lwe_ciphertext_modulus_switch::<usize, _>(&input, log_2n);
            for (word, value) in lwe.iter_mut().zip(switched.mask().chain([switched.body()])) {
                *word = (value as u64) << (64 - log_2n.0);
            }
        };
        Ok(Self {
            order: server_key.atomic_pattern.kind().pbs_order(),
            rotation: Key::from_fourier_key(bsk)?,
            keyswitch: convert(keyswitch_key),
            modulus_switch: Box::new(modulus_switch),
            missed_digits,
            log2_modulus,
        })
    }

    pub fn key_bytes(&self) -> usize {
        let shape = self.rotation.shape();
        let words = shape.matrices() * shape.rows() * shape.ring().glwe_words();
        words * size_of::<f64>() + self.keyswitch.bytes()
    }

    /// As in tfhe-rs, a result keeps its input's message moduli and atomic pattern.
    pub fn bootstrap(&self, batch: &mut [Job]) {
        let inputs: Vec<&[u64]> = batch.iter().map(|job| job.0.ct.as_ref()).collect();
        let inputs = inputs.concat();
        let outputs = match self.order {
            PBSOrder::KeyswitchBootstrap => self.rotate(self.keyswitch.switch_each(&inputs), batch),
            PBSOrder::BootstrapKeyswitch => self.keyswitch.switch_each(&self.rotate(inputs, batch)),
        };
        let outputs = outputs.chunks(outputs.len() / batch.len());
        for ((ciphertext, table), words) in batch.iter_mut().zip(outputs) {
            ciphertext.ct.as_mut().copy_from_slice(words);
            ciphertext.degree = table.degree;
            ciphertext.set_noise_level_to_nominal();
        }
    }

    /// The modulus switch, the rotation of each job's table, and the extraction of its constant.
    fn rotate(&self, mut inputs: Vec<u64>, batch: &[Job]) -> Vec<u64> {
        let (source, ring) = (self.rotation.shape().source(), self.rotation.shape().ring());
        inputs.chunks_mut(source + 1).for_each(&self.modulus_switch);
        let mut glwes: Vec<_> = batch
            .iter()
            .map(|job| ring.fold(job.1.acc.as_ref()))
            .collect();
        self.rotation
            .rotate_each(&inputs, &mut glwes, self.missed_digits);

        let (size, native) = (ring.dimension() + 1, CiphertextModulus::new_native());
        let mut outputs = vec![0; batch.len() * size];
        for (output, glwe) in outputs.chunks_mut(size).zip(&glwes) {
            let mut words = ring.unfold(glwe);
            words
                .iter_mut()
                .for_each(|word| *word = rounded(*word, self.log2_modulus));
            extract_lwe_sample_from_glwe_ciphertext(
                &GlweCiphertext::from_container(words, ring.polynomial_size(), native),
                &mut LweCiphertext::from_container(output, native),
                MonomialDegree(0),
            );
        }
        outputs
    }
}
