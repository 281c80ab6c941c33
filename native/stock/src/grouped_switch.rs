//! The modulus switch inside a multi-bit rotation.

use orpheus_kernel::batch::{batch_len, map_batch};
use orpheus_kernel::ensure;
use orpheus_kernel::error::Error;
use orpheus_kernel::modulus_switch::{native, shift_of};
use tfhe::core_crypto::prelude::*;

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
