//! tfhe-rs's own bootstrap, step by step, so that the rotation's input can be seen.
//!
//! The steps are those of `shortint/atomic_pattern/{standard,ks32}.rs`, and give the same words.

use tfhe::core_crypto::prelude::*;
use tfhe::shortint::atomic_pattern::{AtomicPattern, AtomicPatternServerKey};
use tfhe::shortint::server_key::ShortintBootstrappingKey;

use crate::engine::{Job, Outcome};

trait Word: UnsignedTorus + CastInto<usize> + CastFrom<usize> + CastInto<u64> + Sync {}
impl Word for u32 {}
impl Word for u64 {}

pub fn bootstrap(key: &AtomicPatternServerKey, job: &Job) -> Outcome {
    let modulus = key.ciphertext_modulus();
    let degree = key.lookup_table_size().polynomial_size();
    let mut glwe = GlweCiphertext::from_container(job.accumulator.clone(), degree, modulus);
    let rotation_input = switch_and_rotate(key, &job.input, Some(&mut glwe));
    let long = key.ciphertext_lwe_dimension_for_key(EncryptionKeyChoice::Big);
    let output = |&coefficient: &usize| {
        let mut sample = LweCiphertext::new(0, long.to_lwe_size(), modulus);
        extract_lwe_sample_from_glwe_ciphertext(&glwe, &mut sample, MonomialDegree(coefficient));
        match key {
            AtomicPatternServerKey::Standard(key)
                if key.pbs_order == PBSOrder::BootstrapKeyswitch =>
            {
                keyswitched(&key.key_switching_key, &sample.as_view()).into_container()
            }
            _ => sample.into_container(),
        }
    };
    Outcome {
        outputs: job.coefficients.iter().map(output).collect(),
        rotation_input,
    }
}

/// [`Outcome::rotation_input`], with no rotation.
///
/// # Panics
/// If the key is dynamic, or the ciphertext is not of its size.
pub fn rotation_input(key: &AtomicPatternServerKey, input: &[u64]) -> Vec<u64> {
    switch_and_rotate(key, input, None)
}

fn switch_and_rotate(
    key: &AtomicPatternServerKey,
    input: &[u64],
    glwe: Option<&mut GlweCiphertextOwned<u64>>,
) -> Vec<u64> {
    let input = LweCiphertext::from_container(input, key.ciphertext_modulus());
    match key {
        AtomicPatternServerKey::Standard(key) if key.pbs_order == PBSOrder::BootstrapKeyswitch => {
            rotate(&key.bootstrapping_key, &input, glwe)
        }
        AtomicPatternServerKey::Standard(key) => {
            let short = keyswitched(&key.key_switching_key, &input);
            rotate(&key.bootstrapping_key, &short.as_view(), glwe)
        }
        AtomicPatternServerKey::KeySwitch32(key) => {
            let mut short = output_of(&key.key_switching_key);
            keyswitch_lwe_ciphertext_with_scalar_change(&key.key_switching_key, &input, &mut short);
            rotate(&key.bootstrapping_key, &short.as_view(), glwe)
        }
        AtomicPatternServerKey::Dynamic(_) => unreachable!("a hook holds a stock key"),
    }
}

fn output_of<W: Word>(key: &LweKeyswitchKeyOwned<W>) -> LweCiphertextOwned<W> {
    LweCiphertext::new(W::ZERO, key.output_lwe_size(), key.ciphertext_modulus())
}

fn keyswitched(
    key: &LweKeyswitchKeyOwned<u64>,
    input: &LweCiphertextView<u64>,
) -> LweCiphertextOwned<u64> {
    let mut output = output_of(key);
    keyswitch_lwe_ciphertext(key, input, &mut output);
    output
}

/// Returns what drives the rotation.
fn rotate<W: Word>(
    key: &ShortintBootstrappingKey<W>,
    input: &LweCiphertextView<W>,
    glwe: Option<&mut GlweCiphertextOwned<u64>>,
) -> Vec<u64> {
    let log_modulus = key.polynomial_size().to_blind_rotation_input_modulus_log();
    let in_high_bits = |word: usize| (word as u64) << (64 - log_modulus.0);
    match key {
        ShortintBootstrappingKey::Classic {
            bsk,
            modulus_switch_noise_reduction_key: switch,
        } => {
            let switched = switch.lwe_ciphertext_modulus_switch::<usize, _>(input, log_modulus);
            if let Some(glwe) = glwe {
                blind_rotate_assign(&switched, glwe, bsk);
            }
            let words = switched.mask().chain([switched.body()]);
            words.map(in_high_bits).collect()
        }
        ShortintBootstrappingKey::MultiBit {
            fourier_bsk: bsk,
            thread_count,
            deterministic_execution: deterministic,
        } => {
            let switched = StandardMultiBitModulusSwitchedCt {
                input: input.as_view(),
                grouping_factor: bsk.grouping_factor(),
                log_modulus,
            };
            if let Some(glwe) = glwe {
                multi_bit_blind_rotate_assign(&switched, glwe, bsk, *thread_count, *deterministic);
            }
            let groups = 0..bsk.multi_bit_input_lwe_dimension().0;
            let mask =
                groups.flat_map(|group| switched.switched_modulus_input_mask_per_group(group));
            let words = mask.chain([switched.switched_modulus_input_lwe_body()]);
            words.map(in_high_bits).collect()
        }
    }
}
