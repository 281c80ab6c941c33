//! Encryption under a compact public key, and the expansion of the list.

use orpheus_kernel::ensure;
use orpheus_kernel::error::Error;
use orpheus_kernel::material::{Noise, generator};
use tfhe::core_crypto::prelude::*;

/// One LWE ciphertext for each plaintext. The seed of the key is apart from that of the list.
pub fn encrypt(
    secret: &[u64],
    noise: Noise,
    plaintexts: &[u64],
    (key_seed, seed): (u64, u64),
) -> Result<Vec<u64>, Error> {
    ensure!(
        secret.len().is_power_of_two() && !plaintexts.is_empty(),
        "a compact public key has a power of two as its dimension, and a list is not empty"
    );
    let (secret, noise) = (
        LweSecretKey::from_container(secret),
        noise.check(64)?.distribution::<u64>(),
    );
    let native = CiphertextModulus::new_native();
    let key = allocate_and_generate_new_lwe_compact_public_key(
        &secret,
        noise,
        native,
        &mut generator(key_seed, 0),
    );
    let (size, count) = (secret.lwe_dimension().to_lwe_size(), plaintexts.len());
    let mut list = LweCompactCiphertextList::new(0, size, LweCiphertextCount(count), native);
    encrypt_lwe_compact_ciphertext_list_with_compact_public_key(
        &key,
        &mut list,
        &PlaintextList::from_container(plaintexts),
        noise,
        noise,
        generator(seed, 0).noise_generator_mut(),
    );
    Ok(list.expand_into_lwe_ciphertext_list().into_container())
}
