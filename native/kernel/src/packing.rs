//! The packing keyswitch: LWE ciphertexts become the entries of an encrypted accumulator.
//!
//! tfhe-rs walks the whole key once for every ciphertext. Here the digits of all the entries'
//! i-th mask coefficients are laid out in their windows as one polynomial, so that the i-th row of
//! the key is used once, in one Fourier product, for all entries and all accumulators together.

use aligned_vec::{ABox, avec};
use pulp::{Simd, WithSimd, c64};
use tfhe::core_crypto::fft_impl::fft64::math::polynomial::FourierPolynomial;
use tfhe::core_crypto::prelude::*;

use crate::ensure;
use crate::error::Error;
use crate::material::{Gadget, Recipe, fill_in_pieces, generator, scrambled};
use crate::stock_fft::{scratch, to_fourier};
use crate::windows::Windows;

/// Mask coefficients summed in floating point before the sum returns to exact integers. The
/// rounding error grows with the square of this number.
const SUMMED_AT_ONCE: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct PackingShape {
    pub source: usize,
    pub rank: usize,
    pub degree: usize,
    pub base_log: usize,
    pub level: usize,
}

/// A packing keyswitch key in the Fourier domain, modulo 2^64.
pub struct PackingKey {
    shape: PackingShape,
    rows: ABox<[c64]>,
}

impl PackingKey {
    /// A key for measurements, made from a seed or blank.
    pub fn new(
        shape: PackingShape,
        recipe: Option<&Recipe>,
        go_on: &mut dyn FnMut() -> bool,
    ) -> Result<Self, Error> {
        let PackingShape {
            source,
            rank,
            degree,
            ..
        } = shape;
        let Gadget { base_log, level } = Gadget::new(shape.base_log, shape.level, 63)?;
        ensure!(
            source > 0 && rank > 0 && degree.is_power_of_two() && degree >= 32,
            "{shape:?} needs positive dimensions, and a power of two from 32 as its degree"
        );
        if let Some(recipe) = recipe {
            recipe.check(source, rank * degree, 64)?;
        }
        let (size, native) = (PolynomialSize(degree), CiphertextModulus::new_native());
        let fft = Fft::new(size);
        let block = level.0 * (rank + 1) * degree;
        let mut rows = avec![c64::default(); source * block / 2].into_boxed_slice();
        fill_in_pieces(&mut rows, block / 2, go_on, |i, piece| {
            let Some(recipe) = recipe else {
                piece.fill(c64::new(f64::from(scrambled(i) as i32) * 1e-8, 1.0));
                return;
            };
            let (bit, rank) = (LweDimension(1), GlweDimension(rank));
            let mut key = LwePackingKeyswitchKey::new(0, base_log, level, bit, rank, size, native);
            generate_lwe_packing_keyswitch_key(
                &LweSecretKey::from_container(&recipe.source[i..=i]),
                &GlweSecretKey::from_container(recipe.target, size),
                &mut key,
                recipe.noise.distribution::<u64>(),
                &mut generator(recipe.seed, i),
            );
            to_fourier(fft.as_view(), key.as_ref(), piece);
        })?;
        Ok(Self { shape, rows })
    }

    /// A key that tfhe-rs has generated.
    pub fn from_standard(key: &LwePackingKeyswitchKeyOwned<u64>) -> Self {
        let size = key.output_polynomial_size();
        let mut rows = avec![c64::default(); key.as_ref().len() / 2].into_boxed_slice();
        to_fourier(Fft::new(size).as_view(), key.as_ref(), &mut rows);
        let shape = PackingShape {
            source: key.input_key_lwe_dimension().0,
            rank: key.output_key_glwe_dimension().0,
            degree: size.0,
            base_log: key.decomposition_base_log().0,
            level: key.decomposition_level_count().0,
        };
        Self { shape, rows }
    }

    pub fn shape(&self) -> PackingShape {
        self.shape
    }

    /// One accumulator a table, with `table[m]` in the window of message m and zero in the rest.
    ///
    /// # Panics
    /// If the windows or the ciphertexts have another size than the key.
    pub fn pack(
        &self,
        windows: &Windows,
        tables: &[&[LweCiphertextOwned<u64>]],
    ) -> Vec<GlweCiphertextOwned<u64>> {
        let PackingShape {
            source,
            rank,
            degree,
            base_log,
            level: levels,
        } = self.shape;
        let (size, glwe_size) = (PolynomialSize(degree), GlweSize(rank + 1));
        assert_eq!(windows.polynomial_size(), size.0);
        for entry in tables.iter().copied().flatten() {
            assert_eq!(entry.lwe_size().0, source + 1);
        }
        let fft = Fft::new(size);
        let mut scratch = scratch(fft.as_view());
        let decomposer = SignedDecomposer::new(
            DecompositionBaseLog(base_log),
            DecompositionLevelCount(levels),
        );
        let row_length = glwe_size.0 * size.0 / 2;
        let mut sums = avec![c64::default(); tables.len() * row_length];
        let mut spectrum = avec![c64::default(); size.0 / 2];
        let mut polynomial = avec![0u64; size.0];
        let mut digits = vec![0u64; windows.modulus() * levels];

        let start = |table: &&[LweCiphertextOwned<u64>]| {
            let mut packed =
                GlweCiphertext::new(0, glwe_size, size, CiphertextModulus::new_native());
            let body = |m: usize| table.get(m).map_or(0, |entry| *entry.get_body().data);
            windows.fill(packed.get_mut_body().as_mut(), body);
            packed
        };
        let mut packed: Vec<_> = tables.iter().map(start).collect();

        for (i, rows) in self.rows.chunks(levels * row_length).enumerate() {
            for (table, sum) in tables.iter().zip(sums.chunks_mut(row_length)) {
                digits.fill(0);
                for (entry, digits) in table.iter().zip(digits.chunks_mut(levels)) {
                    for (digit, term) in digits
                        .iter_mut()
                        .zip(decomposer.decompose(entry.as_ref()[i]))
                    {
                        *digit = term.value().wrapping_neg();
                    }
                }
                for (level, row) in rows.chunks(row_length).enumerate() {
                    windows.fill(&mut polynomial, |m| digits[m * levels + level]);
                    fft.as_view().forward_as_integer(
                        FourierPolynomial {
                            data: &mut spectrum,
                        },
                        Polynomial::from_container(&polynomial[..]),
                        scratch.stack(),
                    );
                    pulp::Arch::new().dispatch(MultiplyAdd {
                        sum,
                        row,
                        spectrum: &spectrum,
                    });
                }
            }
            if (i + 1).is_multiple_of(SUMMED_AT_ONCE) || i + 1 == source {
                let outputs = packed
                    .iter_mut()
                    .flat_map(|glwe| glwe.as_mut().chunks_mut(degree));
                for (output, data) in outputs.zip(sums.chunks_mut(degree / 2)) {
                    fft.as_view().add_backward_in_place_as_torus(
                        Polynomial::from_container(output),
                        FourierPolynomial { data },
                        scratch.stack(),
                    );
                }
                sums.fill(c64::default());
            }
        }
        packed
    }
}

/// `sum += row · spectrum`, for each polynomial of `row`. tfhe-rs keeps its own version private.
struct MultiplyAdd<'a> {
    sum: &'a mut [c64],
    row: &'a [c64],
    spectrum: &'a [c64],
}

impl WithSimd for MultiplyAdd<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let length = self.spectrum.len();
        let spectrum = S::as_simd_c64s(self.spectrum).0;
        for (sum, row) in self.sum.chunks_mut(length).zip(self.row.chunks(length)) {
            let (sum, row) = (S::as_mut_simd_c64s(sum).0, S::as_simd_c64s(row).0);
            for ((sum, row), digit) in sum.iter_mut().zip(row).zip(spectrum) {
                *sum = simd.mul_add_c64s(*row, *digit, *sum);
            }
        }
    }
}
