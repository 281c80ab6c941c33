//! The packing keyswitch of tfhe-rs's compressed lists.

use orpheus_kernel::batch::batch_len;
use orpheus_kernel::ensure;
use orpheus_kernel::error::Error;
use orpheus_kernel::material::{Gadget, Recipe, generator, scrambled};
use orpheus_kernel::ring::Ring;
use tfhe::core_crypto::prelude::*;

pub struct ListPackingKey(LwePackingKeyswitchKeyOwned<u64>);

impl ListPackingKey {
    /// Without a recipe, the key is random words of the right shape.
    pub fn new(
        source: usize,
        ring: Ring,
        (base_log, level): (usize, usize),
        recipe: Option<&Recipe>,
    ) -> Result<Self, Error> {
        ensure!(source > 0, "a packing key needs a positive dimension");
        let Gadget { base_log, level } = Gadget::new(base_log, level, 63)?;
        let words = (0..source * level.0 * ring.glwe_words()).map(scrambled);
        let mut key = LwePackingKeyswitchKey::from_container(
            words.collect(),
            base_log,
            level,
            ring.glwe_size(),
            ring.polynomial_size(),
            CiphertextModulus::new_native(),
        );
        if let Some(recipe) = recipe {
            recipe.check(source, ring.dimension(), 64)?;
            generate_lwe_packing_keyswitch_key(
                &LweSecretKey::from_container(recipe.source),
                &GlweSecretKey::from_container(recipe.target, ring.polynomial_size()),
                &mut key,
                recipe.noise.distribution::<u64>(),
                &mut generator(recipe.seed, 0),
            );
        }
        Ok(Self(key))
    }

    /// One GLWE, with input i in coefficient i.
    pub fn pack(&self, inputs: &[u64], parallel: bool) -> Result<GlweCiphertextOwned<u64>, Error> {
        let (key, native) = (&self.0, CiphertextModulus::new_native());
        let (size, degree) = (
            key.input_key_lwe_dimension().to_lwe_size(),
            key.output_polynomial_size(),
        );
        let count = batch_len(inputs, size.0)?;
        ensure!(count <= degree.0, "{count} ciphertexts do not fit one GLWE");
        let list = LweCiphertextList::from_container(inputs, size, native);
        let mut glwe = GlweCiphertext::new(0, key.output_glwe_size(), degree, native);
        if parallel {
            par_keyswitch_lwe_ciphertext_list_and_pack_in_glwe_ciphertext(key, &list, &mut glwe);
        } else {
            keyswitch_lwe_ciphertext_list_and_pack_in_glwe_ciphertext(key, &list, &mut glwe);
        }
        Ok(glwe)
    }

    /// Packs the inputs into one GLWE, and extracts each again.
    pub fn apply(&self, inputs: &[u64], parallel: bool) -> Result<Vec<u64>, Error> {
        let (key, native) = (&self.0, CiphertextModulus::new_native());
        let glwe = self.pack(inputs, parallel)?;
        let count = inputs.len() / key.input_key_lwe_dimension().to_lwe_size().0;
        let words = key.output_key_glwe_dimension().0 * key.output_polynomial_size().0 + 1;
        let mut outputs = vec![0; count * words];
        for (place, output) in outputs.chunks_mut(words).enumerate() {
            let mut lwe = LweCiphertext::from_container(output, native);
            extract_lwe_sample_from_glwe_ciphertext(&glwe, &mut lwe, MonomialDegree(place));
        }
        Ok(outputs)
    }
}
