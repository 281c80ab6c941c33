//! Seeded keys, and the errors of ciphertexts. `examples/failure_probability.rs` uses them too.

use std::sync::Once;

use orpheus_kernel::keyswitch::KeyswitchKey;
use orpheus_kernel::modulus_switch::native;
use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::*;
use tfhe::shortint::atomic_pattern::{AtomicPatternServerKey, StandardAtomicPatternServerKey};
use tfhe::shortint::client_key::atomic_pattern::AtomicPatternClientKey;
use tfhe::shortint::engine::ShortintEngine;
use tfhe::shortint::{AtomicPatternParameters, Ciphertext, ClientKey, ServerKey, gen_keys};

/// Seeds what this thread encrypts afterwards too.
pub fn seeded_keys(set: impl Into<AtomicPatternParameters>, seed: u128) -> (ClientKey, ServerKey) {
    static PIN: Once = Once::new();
    PIN.call_once(orpheus_stock::fft_plan::pin);
    let mut seeder = DeterministicSeeder::<DefaultRandomGenerator>::new(Seed(seed));
    ShortintEngine::with_thread_local_mut(|engine| {
        *engine = ShortintEngine::new_from_seeder(&mut seeder);
    });
    gen_keys(set.into())
}

/// The signed distance from a phase to the nearest message, on the torus.
fn error_of(phase: u64, server_key: &ServerKey) -> f64 {
    let messages = 2 * server_key.message_modulus.0 * server_key.carry_modulus.0;
    phase.wrapping_mul(messages) as i64 as f64 / 2f64.powi(64) / messages as f64
}

pub fn errors(client_key: &ClientKey, server_key: &ServerKey, outputs: &[Ciphertext]) -> Vec<f64> {
    let phases = outputs
        .iter()
        .map(|output| client_key.decrypt_no_decode(output).0);
    phases.map(|phase| error_of(phase, server_key)).collect()
}

pub fn mean_square(errors: &[f64]) -> f64 {
    errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64
}

/// What lies between a ciphertext and its rotation, for a classic set under the big key.
pub struct SwitchProbe<'key> {
    server_key: &'key ServerKey,
    keys: &'key StandardAtomicPatternServerKey,
    small_secret: LweSecretKeyView<'key, u64>,
}

impl<'key> SwitchProbe<'key> {
    pub fn new(client_key: &'key ClientKey, server_key: &'key ServerKey) -> Self {
        let (AtomicPatternClientKey::Standard(secrets), AtomicPatternServerKey::Standard(keys)) =
            (&client_key.atomic_pattern, &server_key.atomic_pattern)
        else {
            panic!("not a classic set");
        };
        let small_secret = secrets.small_lwe_secret_key();
        Self {
            server_key,
            keys,
            small_secret,
        }
    }

    pub fn errors_on_tfhe_rs(&self, inputs: &[Ciphertext]) -> Vec<f64> {
        let key = &self.keys.key_switching_key;
        let mut switched = LweCiphertext::new(0, key.output_lwe_size(), key.ciphertext_modulus());
        let error = |input: &Ciphertext| {
            keyswitch_lwe_ciphertext(key, &input.ct, &mut switched);
            self.error_after_modulus_switch(switched.as_ref())
        };
        inputs.iter().map(error).collect()
    }

    pub fn errors_on_the_kernel(&self, inputs: &[Ciphertext]) -> Vec<f64> {
        let key = KeyswitchKey::from_wide(&self.keys.key_switching_key);
        let inputs: Vec<&[u64]> = inputs.iter().map(|input| input.ct.as_ref()).collect();
        let switched = key.switch_each(&inputs.concat());
        let each = switched.chunks(key.sizes().1);
        each.map(|lwe| self.error_after_modulus_switch(lwe))
            .collect()
    }

    /// From the middle of the table's box, which lies half a coefficient below its message.
    fn error_after_modulus_switch(&self, lwe: &[u64]) -> f64 {
        let (key, lwe) = (&self.keys.bootstrapping_key, native(lwe));
        let log_2n = key.polynomial_size().to_blind_rotation_input_modulus_log();
        let configuration = key.modulus_switch_configuration().expect("a classic set");
        let switched = configuration.lwe_ciphertext_modulus_switch::<u64, _>(&lwe, log_2n);
        let products = switched
            .mask()
            .zip(self.small_secret.as_ref())
            .map(|(a, s)| a * s);
        let phase = products.fold(switched.body(), u64::wrapping_sub);
        error_of((phase << 1 | 1) << (63 - log_2n.0), self.server_key)
    }
}
