//! The rotation of a constant accumulator, which Hippogryph and the conversion both start from.

use tfhe::core_crypto::prelude::*;

use crate::byte::Lwe;

pub type Glwe = GlweCiphertextOwned<u64>;
pub type Switched = LazyStandardModulusSwitchedLweCiphertext<u64, usize, Vec<u64>>;

pub fn rotate_constant(key: &FourierLweBootstrapKeyOwned, input: &Switched, constant: u64) -> Glwe {
    let native = CiphertextModulus::new_native();
    let mut accumulator = Glwe::new(0, key.glwe_size(), key.polynomial_size(), native);
    accumulator.get_mut_body().as_mut().fill(constant);
    blind_rotate_assign(input, &mut accumulator, key);
    accumulator
}

pub fn sample(rotated: &Glwe) -> Lwe {
    let size = LweSize(rotated.get_mask().as_ref().len() + 1);
    let mut sample = Lwe::new(0, size, rotated.ciphertext_modulus());
    extract_lwe_sample_from_glwe_ciphertext(rotated, &mut sample, MonomialDegree(0));
    sample
}
