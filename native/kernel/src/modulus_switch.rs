//! The switch to the modulus 2N that precedes a blind rotation.

use crate::batch::{batch_len, map_batch};
use crate::ensure;
use crate::error::Error;
use tfhe::core_crypto::prelude::*;

/// Switches each ciphertext, and returns it in the high bits again so that it can be probed.
pub fn switch(
    inputs: &[u64],
    dimension: usize,
    log2_modulus: usize,
    centered: bool,
) -> Result<Vec<u64>, Error> {
    let (size, shift) = (dimension + 1, shift_of(log2_modulus)?);
    let modulus = CiphertextModulusLog(log2_modulus);
    Ok(map_batch(
        batch_len(inputs, size)?,
        size,
        false,
        |index, output| {
            let input = native(&inputs[index * size..][..size]);
            let switched = if centered {
                lwe_ciphertext_centered_binary_modulus_switch::<_, u64, _>(input, modulus)
            } else {
                lwe_ciphertext_modulus_switch(input, modulus)
            };
            for (word, value) in output
                .iter_mut()
                .zip(switched.mask().chain([switched.body()]))
            {
                *word = value << shift;
            }
        },
    ))
}

/// An LWE ciphertext modulo 2^64, as tfhe-rs takes it.
pub fn native(words: &[u64]) -> LweCiphertext<&[u64]> {
    LweCiphertext::from_container(words, CiphertextModulus::new_native())
}

/// How far up a switched value lies in its word.
pub fn shift_of(log2_modulus: usize) -> Result<usize, Error> {
    ensure!(
        (1..32).contains(&log2_modulus),
        "cannot switch to 2^{log2_modulus}"
    );
    Ok(64 - log2_modulus)
}
