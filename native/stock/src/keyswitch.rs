//! The LWE keyswitch, with 64-bit or 32-bit (KS32) key rows.

use orpheus_kernel::batch::{batch_len, map_batch};
use orpheus_kernel::ensure;
use orpheus_kernel::error::Error;
use orpheus_kernel::keyswitch as kernel;
use orpheus_kernel::material::{
    Gadget, Recipe, Word, fill_in_pieces, generator, scrambled, secret_words,
};
use orpheus_kernel::modulus_switch::native;
use tfhe::core_crypto::commons::math::random::Uniform;
use tfhe::core_crypto::prelude::*;

#[derive(Clone, Copy, Debug)]
pub struct KeyswitchShape {
    pub source: usize,
    pub target: usize,
    pub base_log: usize,
    pub level: usize,
    /// Up to 32, rows are 32-bit words.
    pub log2_q: usize,
}

pub enum KeyswitchKey {
    Wide(LweKeyswitchKeyOwned<u64>),
    Narrow(LweKeyswitchKeyOwned<u32>),
}

impl KeyswitchKey {
    pub fn new(
        shape: KeyswitchShape,
        recipe: Option<&Recipe>,
        go_on: &mut dyn FnMut() -> bool,
    ) -> Result<Self, Error> {
        ensure!(
            shape.source > 0 && shape.target > 0 && (1..=64).contains(&shape.log2_q),
            "{shape:?} needs positive dimensions and a modulus of at most 2^64"
        );
        Ok(if shape.log2_q <= 32 {
            Self::Narrow(generate(shape, recipe, go_on)?)
        } else {
            Self::Wide(generate(shape, recipe, go_on)?)
        })
    }

    /// The same key, laid out for the kernel's batches.
    pub fn for_kernel(&self) -> kernel::KeyswitchKey {
        match self {
            Self::Wide(key) => kernel::KeyswitchKey::from_wide(key),
            Self::Narrow(key) => kernel::KeyswitchKey::from_narrow(key),
        }
    }

    /// [`Self::switch`] on each of a batch.
    pub fn apply(&self, inputs: &[u64], parallel: bool) -> Result<Vec<u64>, Error> {
        let (source, target) = self.sizes();
        let count = batch_len(inputs, source)?;
        Ok(map_batch(count, target, parallel, |index, output| {
            self.switch_into(&inputs[index * source..][..source], output);
        }))
    }

    /// The result is on the 64-bit torus whatever the key's width.
    ///
    /// # Panics
    /// If the ciphertext has another size than the key's source.
    pub fn switch(&self, lwe: &[u64]) -> Vec<u64> {
        let mut output = vec![0; self.sizes().1];
        self.switch_into(lwe, &mut output);
        output
    }

    /// The words of an input, and of an output.
    fn sizes(&self) -> (usize, usize) {
        let (source, target) = match self {
            Self::Wide(key) => (key.input_key_lwe_dimension(), key.output_lwe_size()),
            Self::Narrow(key) => (key.input_key_lwe_dimension(), key.output_lwe_size()),
        };
        (source.to_lwe_size().0, target.0)
    }

    fn switch_into(&self, lwe: &[u64], output: &mut [u64]) {
        let input = native(lwe);
        match self {
            Self::Wide(key) => {
                let mut switched = LweCiphertext::from_container(output, key.ciphertext_modulus());
                keyswitch_lwe_ciphertext(key, &input, &mut switched);
            }
            Self::Narrow(key) => {
                let mut switched =
                    LweCiphertext::new(0, key.output_lwe_size(), key.ciphertext_modulus());
                keyswitch_lwe_ciphertext_with_scalar_change(key, &input, &mut switched);
                for (wide, narrow) in output.iter_mut().zip(switched.as_ref()) {
                    *wide = narrow.to_high_bits();
                }
            }
        }
    }
}

fn generate<W: Word + Encryptable<Uniform, DynamicDistribution<W>>>(
    shape: KeyswitchShape,
    recipe: Option<&Recipe>,
    go_on: &mut dyn FnMut() -> bool,
) -> Result<LweKeyswitchKeyOwned<W>, Error> {
    const BITS_A_PIECE: usize = 8;
    let Gadget { base_log, level } =
        Gadget::new(shape.base_log, shape.level, shape.log2_q.min(63))?;
    let modulus = CiphertextModulus::<W>::try_new_power_of_2(shape.log2_q)
        .map_err(|error| Error::Invalid(format!("{error:?}")))?;
    let size = LweSize(shape.target + 1);
    let block = level.0 * size.0;
    let len = shape.source * block;
    let Some(recipe) = recipe else {
        let words = (0..len).map(|i| W::from_high_bits(scrambled(i))).collect();
        return Ok(LweKeyswitchKey::from_container(
            words, base_log, level, size, modulus,
        ));
    };
    recipe.check(shape.source, shape.target, shape.log2_q)?;
    let source = secret_words::<W>(recipe.source);
    let target = LweSecretKey::from_container(secret_words::<W>(recipe.target));
    let mut words = vec![W::ZERO; len];
    fill_in_pieces(&mut words, BITS_A_PIECE * block, go_on, |index, piece| {
        let bits = &source[index * BITS_A_PIECE..][..piece.len() / block];
        generate_lwe_keyswitch_key(
            &LweSecretKey::from_container(bits),
            &target,
            &mut LweKeyswitchKey::from_container(piece, base_log, level, size, modulus),
            recipe.noise.distribution::<W>(),
            &mut generator(recipe.seed, index),
        );
    })?;
    Ok(LweKeyswitchKey::from_container(
        words, base_log, level, size, modulus,
    ))
}
