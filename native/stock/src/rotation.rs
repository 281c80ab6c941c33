//! The blind rotation, classic or multi-bit, on a 64-bit or 32-bit torus.

use aligned_vec::{ABox, avec};
use orpheus_kernel::batch::{batch_len, map_batch};
use orpheus_kernel::ensure;
use orpheus_kernel::error::Error;
use orpheus_kernel::material::{
    Gadget, Noise, Recipe, Word, fill_in_pieces, generator, scrambled, secret_words,
};
use orpheus_kernel::modulus_switch::native;
use orpheus_kernel::ring::Ring;
use orpheus_kernel::stock_fft::to_fourier;
use tfhe::core_crypto::commons::math::random::Uniform;
use tfhe::core_crypto::fft_impl::fft64::c64;
use tfhe::core_crypto::fft_impl::fft64::math::fft::FftView;
use tfhe::core_crypto::prelude::*;

use crate::fft_plan;

#[derive(Clone, Copy, Debug)]
pub struct RotationShape {
    pub source: usize,
    pub rank: usize,
    pub degree: usize,
    pub base_log: usize,
    pub level: usize,
    pub log2_q: usize,
    /// Secret bits a step: 1 for the classic rotation.
    pub grouping: usize,
}

impl RotationShape {
    fn check(self) -> Result<Gadget, Error> {
        Ring::new(self.rank, self.degree)?;
        ensure!(
            matches!(self.log2_q, 32 | 64),
            "a rotation works modulo 2^32 or 2^64, not 2^{}",
            self.log2_q
        );
        ensure!(
            (1..=4).contains(&self.grouping)
                && self.source > 0
                && self.source.is_multiple_of(self.grouping),
            "groups of {} must be of 1 to 4 bits and divide n = {}",
            self.grouping,
            self.source
        );
        Gadget::new(self.base_log, self.level, self.log2_q - 1)
    }

    fn glwe_len(self) -> usize {
        (self.rank + 1) * self.degree
    }

    /// Words of the standard key that one step of the rotation reads.
    fn step_len(self) -> usize {
        let ggsws = if self.grouping == 1 {
            1
        } else {
            1 << self.grouping
        };
        ggsws * self.level * (self.rank + 1) * self.glwe_len()
    }
}

/// A bootstrap key in the Fourier domain. Its standard form never exists whole.
pub struct BootstrapKey {
    shape: RotationShape,
    gadget: Gadget,
    fourier: ABox<[c64]>,
}

impl BootstrapKey {
    pub fn new(
        shape: RotationShape,
        recipe: Option<&Recipe>,
        go_on: &mut dyn FnMut() -> bool,
    ) -> Result<Self, Error> {
        let gadget = shape.check()?;
        if let Some(recipe) = recipe {
            recipe.check(shape.source, shape.rank * shape.degree, shape.log2_q)?;
        } else {
            // A blank key is made to be timed.
            fft_plan::settle(shape.degree);
        }
        // Planned here, before other threads disturb the benchmark that chooses the plan.
        let fft = Fft::new(PolynomialSize(shape.degree));
        let step_len = shape.step_len() / 2;
        let steps = shape.source / shape.grouping;
        let mut fourier = avec![c64::default(); steps * step_len].into_boxed_slice();
        fill_in_pieces(&mut fourier, step_len, go_on, |step, piece| match recipe {
            Some(recipe) if shape.log2_q == 32 => {
                encrypt_step::<u32>(shape, gadget, recipe, step, fft.as_view(), piece);
            }
            Some(recipe) => encrypt_step::<u64>(shape, gadget, recipe, step, fft.as_view(), piece),
            None => piece.iter_mut().enumerate().for_each(|(index, value)| {
                let word = scrambled(step * step_len + index);
                *value = c64::new(f64::from(word as i32), f64::from((word >> 32) as i32)) * 1e-8;
            }),
        })?;
        Ok(Self {
            shape,
            gadget,
            fourier,
        })
    }

    /// A classic key that tfhe-rs has generated, modulo 2^64.
    pub fn from_standard(key: &LweBootstrapKeyOwned<u64>) -> Result<Self, Error> {
        ensure!(
            key.ciphertext_modulus().is_native_modulus(),
            "a key on 64-bit words must work modulo 2^64"
        );
        let shape = RotationShape {
            source: key.input_lwe_dimension().0,
            rank: key.glwe_size().0 - 1,
            degree: key.polynomial_size().0,
            base_log: key.decomposition_base_log().0,
            level: key.decomposition_level_count().0,
            log2_q: 64,
            grouping: 1,
        };
        let gadget = shape.check()?;
        let mut fourier = avec![c64::default(); key.as_ref().len() / 2].into_boxed_slice();
        let fft = Fft::new(key.polynomial_size());
        to_fourier(fft.as_view(), key.as_ref(), &mut fourier);
        Ok(Self {
            shape,
            gadget,
            fourier,
        })
    }

    /// Rotates an accumulator by each input's phase: one GLWE for all, or one for each.
    ///
    /// Inputs get the standard modulus switch, which leaves those already switched as they are.
    pub fn rotate(
        &self,
        inputs: &[u64],
        accumulators: &[u64],
        parallel: bool,
    ) -> Result<Vec<u64>, Error> {
        let (size, glwe_len) = (self.shape.source + 1, self.shape.glwe_len());
        let (count, tables) = (batch_len(inputs, size)?, batch_len(accumulators, glwe_len)?);
        ensure!(
            tables == 1 || tables == count,
            "{tables} accumulators for {count} inputs"
        );
        Ok(map_batch(count, glwe_len, parallel, |index, output| {
            let input = native(&inputs[index * size..][..size]);
            output.copy_from_slice(&accumulators[index % tables * glwe_len..][..glwe_len]);
            if self.shape.log2_q == 64 {
                self.rotate_one(input, output);
            } else {
                let mut narrow: Vec<_> = output.iter().map(|&w| u32::from_high_bits(w)).collect();
                self.rotate_one(input, &mut narrow);
                for (wide, narrow) in output.iter_mut().zip(narrow) {
                    *wide = narrow.to_high_bits();
                }
            }
        }))
    }

    fn rotate_one<W: Word>(&self, input: LweCiphertext<&[u64]>, accumulator: &mut [W]) {
        let RotationShape {
            source,
            rank,
            degree,
            grouping,
            ..
        } = self.shape;
        let (n, size, degree) = (
            LweDimension(source),
            GlweSize(rank + 1),
            PolynomialSize(degree),
        );
        let Gadget { base_log, level } = self.gadget;
        let log_modulus = degree.to_blind_rotation_input_modulus_log();
        let mut accumulator =
            GlweCiphertext::from_container(accumulator, degree, CiphertextModulus::new_native());
        let data = &self.fourier[..];
        if grouping == 1 {
            let key =
                FourierLweBootstrapKey::from_container(data, n, size, degree, base_log, level);
            let switched = lwe_ciphertext_modulus_switch(input, log_modulus);
            blind_rotate_assign(&switched, &mut accumulator, &key);
        } else {
            let grouping_factor = LweBskGroupingFactor(grouping);
            let key = FourierLweMultiBitBootstrapKey::from_container(
                data,
                n,
                size,
                degree,
                base_log,
                level,
                grouping_factor,
            );
            let switched = StandardMultiBitModulusSwitchedCt {
                input,
                grouping_factor,
                log_modulus,
            };
            // As `shortint` does: 5, 7 or 9 threads, however many cores they are given.
            let threads = ThreadCount(2 * grouping + 1);
            multi_bit_blind_rotate_assign(&switched, &mut accumulator, &key, threads, false);
        }
    }
}

/// A GLWE encryption of `body`, modulo 2^64.
pub fn encrypt_glwe(
    secret: &[u64],
    body: &[u64],
    noise: Noise,
    seed: u64,
) -> Result<Vec<u64>, Error> {
    let degree = PolynomialSize(body.len());
    Ring::new(batch_len(secret, degree.0)?, degree.0)?;
    let words = [&vec![0; secret.len()], body].concat();
    let mut glwe = GlweCiphertext::from_container(words, degree, CiphertextModulus::new_native());
    encrypt_glwe_ciphertext_assign(
        &GlweSecretKey::from_container(secret, degree),
        &mut glwe,
        noise.check(64)?.distribution::<u64>(),
        &mut generator(seed, 0),
    );
    Ok(glwe.into_container())
}

fn encrypt_step<W: Word + Encryptable<Uniform, DynamicDistribution<W>>>(
    shape: RotationShape,
    Gadget { base_log, level }: Gadget,
    recipe: &Recipe,
    step: usize,
    fft: FftView,
    fourier: &mut [c64],
) {
    let (size, degree) = (GlweSize(shape.rank + 1), PolynomialSize(shape.degree));
    let bits = &recipe.source[step * shape.grouping..][..shape.grouping];
    let source = LweSecretKey::from_container(secret_words::<W>(bits));
    let target = GlweSecretKey::from_container(secret_words::<W>(recipe.target), degree);
    let (noise, modulus) = (
        recipe.noise.distribution::<W>(),
        CiphertextModulus::new_native(),
    );
    let mut random = generator(recipe.seed, step);
    let mut words = vec![W::ZERO; shape.step_len()];
    let data = &mut words[..];
    if shape.grouping == 1 {
        let mut key = LweBootstrapKey::from_container(data, size, degree, base_log, level, modulus);
        generate_lwe_bootstrap_key(&source, &target, &mut key, noise, &mut random);
    } else {
        let grouping = LweBskGroupingFactor(shape.grouping);
        let mut key = LweMultiBitBootstrapKey::from_container(
            data, size, degree, base_log, level, grouping, modulus,
        );
        generate_lwe_multi_bit_bootstrap_key(&source, &target, &mut key, noise, &mut random);
    }
    to_fourier(fft, &words, fourier);
}
