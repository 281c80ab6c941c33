//! The keyswitch by FFT, to a short secret that lives in a small ring (Refined TFHE, ePrint
//! 2024/1318). The degree of `ks`'s ring is `lwe_N`, and of `bit_ks`'s `bit_lwe_N`.

use orpheus_kernel::key::{self, Purpose};
use orpheus_kernel::ring::Ring;

use super::ring_key::RingKey;
use super::{Dimensions, Key, Keyswitch, PlannedKey};
use crate::error::{Result, refuse};
use crate::files::parameters::File;

pub fn plan(file: &File, name: &str, dimensions: Dimensions) -> Result<Box<dyn PlannedKey>> {
    let (prefix, Dimensions { source, target }) = (name.trim_end_matches("ks"), dimensions);
    let degree = file.power_of_two(&format!("{prefix}lwe_N"), 32..=target.max(32))?;
    if !target.is_multiple_of(degree) {
        return Err(refuse(format!(
            "{prefix}n is {target}, and must be a multiple of {prefix}lwe_N = {degree}"
        )));
    }
    let ring = Ring::new(target / degree, degree).map_err(refuse)?;
    let key = RingKey::new(file, name, Purpose::Keyswitch { source }, ring)?;
    Ok(key.used_as(|key| Key::Keyswitch(Box::new(key))))
}

impl Keyswitch for key::Key {
    fn switch(&self, inputs: &[&[u64]]) -> Vec<Vec<u64>> {
        inputs.iter().map(|lwe| self.keyswitch(lwe)).collect()
    }
}
