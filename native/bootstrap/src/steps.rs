//! The steps of `shortint`'s `apply_lookup_table`, for a batch on one thread.
//!
//! They follow `shortint/atomic_pattern/{standard,ks32}.rs` of tfhe 1.8.2. The keyswitch and the
//! rotation are the kernel's. A classic key's modulus switch is tfhe-rs's own, whichever it asks for.

use orpheus_hook::{Engine, Job, Outcome, stock_pattern};
use orpheus_kernel::ensure;
use orpheus_kernel::error::Error;
use orpheus_kernel::key::Key;
use orpheus_kernel::keyswitch::{KeyswitchKey, rounded};
use orpheus_kernel::material::{Gadget, Word};
use orpheus_kernel::multi_bit::MultiBitKey;
use orpheus_kernel::ring::Ring;
use orpheus_kernel::rotation::{MissedDigits, is_faithful};
use tfhe::core_crypto::prelude::*;
use tfhe::shortint::atomic_pattern::{AtomicPattern, AtomicPatternServerKey};
use tfhe::shortint::server_key::ShortintBootstrappingKey;
use tfhe::shortint::{PBSOrder, ServerKey};

use crate::claim::{Allowance, Rotation};

/// What drives the rotation, modulo 2N and in the high bits, for one ciphertext.
type ModulusSwitch = Box<dyn Fn(&[u64]) -> Vec<u64> + Send + Sync>;

enum RotationKey {
    Classic(Key, MissedDigits),
    MultiBit(MultiBitKey),
}

pub struct Steps {
    order: PBSOrder,
    keyswitch: KeyswitchKey,
    modulus_switch: ModulusSwitch,
    rotation: RotationKey,
    ring: Ring,
    log2_modulus: usize,
}

impl Steps {
    /// An error says why the kernel does not run this key.
    pub fn new(server_key: &ServerKey, allowance: Allowance) -> Result<Self, Error> {
        match stock_pattern(server_key) {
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
    fn from_keys<W: Word + CastInto<usize> + CastFrom<usize>>(
        server_key: &ServerKey,
        allowance: Allowance,
        bootstrapping_key: &ShortintBootstrappingKey<W>,
        keyswitch_key: &LweKeyswitchKeyOwned<W>,
        convert: fn(&LweKeyswitchKeyOwned<W>) -> KeyswitchKey,
    ) -> Result<Self, Error> {
        let gadget = Gadget {
            base_log: bootstrapping_key.decomposition_base_log(),
            level: bootstrapping_key.decomposition_level_count(),
        };
        let small_modulus = keyswitch_key.ciphertext_modulus();
        ensure!(
            small_modulus.is_power_of_two() && server_key.ciphertext_modulus.is_power_of_two(),
            "the kernel works modulo powers of two"
        );
        let log2_modulus = server_key.ciphertext_modulus.into_modulus_log().0;
        let noisier = || {
            let (base_log, level) = (gadget.base_log.0, gadget.level.0);
            Error::Invalid(format!(
                "the kernel would be noisier than tfhe-rs with pbs_base_log × pbs_level = {base_log} × {level}"
            ))
        };
        if !is_faithful(gadget) {
            return Err(noisier());
        }
        let degree = bootstrapping_key.polynomial_size();
        let log_modulus = degree.to_blind_rotation_input_modulus_log();
        let in_high_bits = move |value: usize| (value as u64) << (64 - log_modulus.0);
        let ciphertext = move |lwe: &[u64]| {
            let words = Vec::from_iter(lwe.iter().map(|&word| W::from_high_bits(word)));
            LweCiphertext::from_container(words, small_modulus)
        };
        let (rotation, modulus_switch): (_, ModulusSwitch) = match bootstrapping_key {
            ShortintBootstrappingKey::Classic {
                bsk,
                modulus_switch_noise_reduction_key: kind,
            } => {
                let rotation = Rotation {
                    rank: bsk.glwe_size().to_glwe_dimension().0,
                    degree: degree.0,
                    gadget,
                    log2_modulus,
                    max_noise_level: server_key.max_noise_level.get(),
                };
                let (missed_digits, kind) = (
                    rotation.missed_digits(allowance).ok_or_else(noisier)?,
                    kind.clone(),
                );
                let switch = move |lwe: &[u64]| {
                    let input = ciphertext(lwe);
                    let switched =
                        kind.lwe_ciphertext_modulus_switch::<usize, _>(&input, log_modulus);
                    switched
                        .mask()
                        .chain([switched.body()])
                        .map(in_high_bits)
                        .collect()
                };
                (
                    RotationKey::Classic(Key::from_fourier_key(bsk)?, missed_digits),
                    Box::new(switch),
                )
            }
            // Multi-bit claims rest on fits of the FFT's error that are several times the real one,
            // on tfhe-rs as on the kernel. So every gadget has room.
            ShortintBootstrappingKey::MultiBit { fourier_bsk, .. } => {
                let key = MultiBitKey::from_tfhe_rs(fourier_bsk)?;
                let shape = key.shape();
                (
                    RotationKey::MultiBit(key),
                    Box::new(move |lwe| shape.switch(lwe)),
                )
            }
        };
        Ok(Self {
            order: server_key.atomic_pattern.kind().pbs_order(),
            rotation,
            keyswitch: convert(keyswitch_key),
            modulus_switch,
            ring: Ring::new(bootstrapping_key.glwe_size().0 - 1, degree.0)?,
            log2_modulus,
        })
    }

    pub fn key_bytes(&self) -> usize {
        let rotation = match &self.rotation {
            RotationKey::Classic(key, _) => key.shape().bytes(),
            RotationKey::MultiBit(key) => key.shape().bytes(),
        };
        rotation + self.keyswitch.bytes()
    }

    /// The rotation of each job's table by its switched ciphertext, and the samples that it asks for.
    fn rotate(&self, switched: &[u64], batch: &[Job]) -> Vec<u64> {
        let ring = self.ring;
        let mut glwes = Vec::from_iter(batch.iter().map(|job| ring.fold(&job.accumulator)));
        match &self.rotation {
            RotationKey::Classic(key, missed) => key.rotate_each(switched, &mut glwes, *missed),
            RotationKey::MultiBit(key) => key.rotate_each(switched, &mut glwes),
        }

        let native = CiphertextModulus::new_native();
        let mut sample = LweCiphertext::new(0, LweSize(ring.dimension() + 1), native);
        let mut outputs = Vec::new();
        for (job, glwe) in batch.iter().zip(&glwes) {
            let mut words = ring.unfold(glwe);
            words
                .iter_mut()
                .for_each(|word| *word = rounded(*word, self.log2_modulus));
            let glwe = GlweCiphertext::from_container(words, ring.polynomial_size(), native);
            for &coefficient in &job.coefficients {
                extract_lwe_sample_from_glwe_ciphertext(
                    &glwe,
                    &mut sample,
                    MonomialDegree(coefficient),
                );
                outputs.extend_from_slice(sample.as_ref());
            }
        }
        outputs
    }
}

impl Engine for Steps {
    fn bootstrap(&self, batch: &[Job]) -> Vec<Outcome> {
        let keyswitch_if = |order, words: Vec<u64>| match self.order == order {
            true => self.keyswitch.switch_each(&words),
            false => words,
        };
        let inputs = Vec::from_iter(batch.iter().map(|job| &job.input[..])).concat();
        let inputs = keyswitch_if(PBSOrder::KeyswitchBootstrap, inputs);
        let inputs = inputs.chunks(self.keyswitch.sizes().1);
        let switched = Vec::from_iter(inputs.map(&self.modulus_switch));
        let outputs = keyswitch_if(
            PBSOrder::BootstrapKeyswitch,
            self.rotate(&switched.concat(), batch),
        );

        let mut outputs = outputs.chunks(batch[0].input.len()).map(<[u64]>::to_vec);
        let outcome = |(job, rotation_input): (&Job, _)| Outcome {
            outputs: outputs.by_ref().take(job.coefficients.len()).collect(),
            rotation_input,
        };
        batch.iter().zip(switched).map(outcome).collect()
    }
}
