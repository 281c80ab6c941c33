//! The switch to the modulus 2N that precedes a blind rotation.

use crate::{Error, batch_len, ensure, map_batch};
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

/// The phase that a multi-bit rotation sees. It rounds the sum of each group's selected mask
/// elements, so the switched ciphertext has no LWE form to decrypt.
pub fn grouped_phases(
    inputs: &[u64],
    secret: &[u64],
    log2_modulus: usize,
    grouping: usize,
) -> Result<Vec<u64>, Error> {
    ensure!(
        (2..=4).contains(&grouping) && secret.len().is_multiple_of(grouping),
        "groups of {grouping} must be of 2 to 4 bits and divide n = {}",
        secret.len()
    );
    let (size, shift) = (secret.len() + 1, shift_of(log2_modulus)?);
    Ok(map_batch(
        batch_len(inputs, size)?,
        1,
        false,
        |index, output| {
            let switched = StandardMultiBitModulusSwitchedCt {
                input: native(&inputs[index * size..][..size]),
                grouping_factor: LweBskGroupingFactor(grouping),
                log_modulus: CiphertextModulusLog(log2_modulus),
            };
            let mut phase = switched.switched_modulus_input_lwe_body();
            for (group, bits) in secret.chunks(grouping).enumerate() {
                // Sums are listed by subset, first bit highest, without the empty one.
                let subset = bits
                    .iter()
                    .fold(0, |high, &bit| high << 1 | (bit & 1) as usize);
                let mut sums = switched.switched_modulus_input_mask_per_group(group);
                let sum = subset.checked_sub(1).and_then(|rank| sums.nth(rank));
                phase = phase.wrapping_sub(sum.unwrap_or(0));
            }
            output[0] = (phase as u64) << shift;
        },
    ))
}

pub(crate) fn native(words: &[u64]) -> LweCiphertext<&[u64]> {
    LweCiphertext::from_container(words, CiphertextModulus::new_native())
}

fn shift_of(log2_modulus: usize) -> Result<usize, Error> {
    ensure!(
        (1..32).contains(&log2_modulus),
        "cannot switch to 2^{log2_modulus}"
    );
    Ok(64 - log2_modulus)
}
