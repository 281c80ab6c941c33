//! Runs a set on every message, under real keys.

use tfhe::boolean::prelude::{BinaryBooleanGates, BooleanParameters};
use tfhe::core_crypto::prelude::{
    Cleartext, Plaintext, lwe_ciphertext_cleartext_mul_assign, lwe_ciphertext_plaintext_sub_assign,
};
use tfhe::shortint::atomic_pattern::AtomicPatternParameters;

use crate::set::Set;

/// How many results were decrypted, and how many of them were wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub checked: u64,
    pub wrong: u64,
}

impl Tally {
    fn record(&mut self, is_right: bool) {
        self.checked += 1;
        self.wrong += u64::from(!is_right);
    }
}

/// Makes keys and bootstraps every message at the greatest noise that the set allows.
pub fn check_every_message(set: Set) -> Tally {
    match set {
        Set::Classic(parameters) => check_shortint(parameters.into()),
        Set::KeySwitch32(parameters) => check_shortint(parameters.into()),
        Set::MultiBit(parameters) => check_shortint(parameters.into()),
        Set::Boolean(parameters) => check_gates(&parameters),
    }
}

fn check_shortint(parameters: AtomicPatternParameters) -> Tally {
    let (client, server) = tfhe::shortint::gen_keys(parameters);
    let p = parameters.message_modulus().0 * parameters.carry_modulus().0;
    let norm = parameters.max_noise_level().get();
    let permutation = |message| (3 * message + 1) % p;
    let table = server.generate_lookup_table(permutation);
    let identity = server.generate_lookup_table(|message| message);
    let step = (1 << 63) / p;

    let mut tally = Tally::default();
    for message in 0..p {
        let mut input = server.apply_lookup_table(&client.unchecked_encrypt(message), &identity);
        tally.record(client.decrypt_message_and_carry(&input) == message);
        // norm·x − (norm − 1)·m is m again, with the noise that the failure probability is for.
        lwe_ciphertext_cleartext_mul_assign(&mut input.ct, Cleartext(norm));
        let excess = (message * step).wrapping_mul(norm.wrapping_sub(1));
        lwe_ciphertext_plaintext_sub_assign(&mut input.ct, Plaintext(excess));
        let output = server.apply_lookup_table(&input, &table);
        tally.record(client.decrypt_message_and_carry(&output) == permutation(message));
    }
    tally
}

fn check_gates(parameters: &BooleanParameters) -> Tally {
    let client = tfhe::boolean::client_key::ClientKey::new(parameters);
    let server = tfhe::boolean::server_key::ServerKey::new(&client);
    let bootstrapped = |bit| server.and(&client.encrypt(bit), &client.encrypt(true));
    let mut tally = Tally::default();
    for (a, b) in [(false, false), (false, true), (true, false), (true, true)] {
        let (x, y) = (bootstrapped(a), bootstrapped(b));
        for (output, expected) in [
            (server.and(&x, &y), a & b),
            (server.nand(&x, &y), !(a & b)),
            (server.or(&x, &y), a | b),
            (server.nor(&x, &y), !(a | b)),
            (server.xor(&x, &y), a ^ b),
            (server.xnor(&x, &y), a == b),
        ] {
            tally.record(client.decrypt(&output) == expected);
        }
    }
    tally
}
