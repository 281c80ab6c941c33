//! The four keys made of GLWE rows: what each encrypts, and its Fourier form.

use tfhe::core_crypto::algorithms::polynomial_algorithms::polynomial_wrapping_mul;
use tfhe::core_crypto::prelude::*;

use crate::ensure;
use crate::error::Error;
use crate::material::{Gadget, Recipe, fill_in_pieces, generator, scrambled};
use crate::matrix::{Layout, Matrices};
use crate::product::unit;
use crate::ring::{Ring, invert_variable, monomial};
use crate::stock_fft::places_of_frequencies;
use crate::vectors::InstructionSet;

pub use crate::product::MAX_BASE_LOG;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// One matrix, from an LWE secret of this dimension cut into polynomials.
    Keyswitch { source: usize },
    /// A GGSW for each bit of an LWE secret of this dimension.
    Rotation { source: usize },
    /// A keyswitch back from each automorphism X → X^(2^i + 1), i from 1 to log2 N.
    Trace,
    /// A GGSW of each polynomial of the secret, negated.
    SchemeSwitch,
}

#[derive(Clone, Copy, Debug)]
pub struct KeyShape {
    pub(crate) purpose: Purpose,
    pub(crate) ring: Ring,
    pub(crate) gadget: Gadget,
    /// The gadget of a rotation's body, which only a multi-bit key may have apart.
    body: Gadget,
    pub(crate) instructions: InstructionSet,
}

impl KeyShape {
    pub fn new(purpose: Purpose, ring: Ring, gadget: Gadget) -> Result<Self, Error> {
        check_gadget(gadget)?;
        let shape = Self {
            purpose,
            ring,
            gadget,
            body: gadget,
            instructions: InstructionSet::chosen()?,
        };
        ensure!(shape.source() > 0, "a key needs a source secret");
        if let Purpose::Keyswitch { source } = purpose {
            ensure!(
                source.is_multiple_of(ring.degree()),
                "the degree {} of a ring keyswitch must divide its source's dimension {source}",
                ring.degree()
            );
        }
        Ok(shape)
    }

    /// The same shape, laid out for other instructions than the process's own.
    pub fn on(self, instructions: InstructionSet) -> Self {
        Self {
            instructions,
            ..self
        }
    }

    /// The same rotation's shape, with a gadget of its own for the body. The secret does not
    /// multiply the body's rounding error, so that gadget may be coarser.
    pub fn with_body(self, body: Gadget) -> Result<Self, Error> {
        assert!(matches!(self.purpose, Purpose::Rotation { .. }));
        check_gadget(body)?;
        Ok(Self { body, ..self })
    }

    pub fn purpose(self) -> Purpose {
        self.purpose
    }

    pub fn ring(self) -> Ring {
        self.ring
    }

    pub fn gadget(self) -> Gadget {
        self.gadget
    }

    /// The dimension of the secret that the key encrypts.
    pub fn source(self) -> usize {
        match self.purpose {
            Purpose::Keyswitch { source } | Purpose::Rotation { source } => source,
            Purpose::Trace | Purpose::SchemeSwitch => self.ring.dimension(),
        }
    }

    pub fn matrices(self) -> usize {
        match self.purpose {
            Purpose::Keyswitch { .. } => 1,
            Purpose::Rotation { source } => source,
            Purpose::Trace => self.ring.degree().ilog2() as usize,
            Purpose::SchemeSwitch => self.ring.rank(),
        }
    }

    /// The GLWE ciphertexts of one matrix.
    pub fn rows(self) -> usize {
        self.row_levels().count()
    }

    /// In memory.
    pub fn bytes(self) -> usize {
        size_of::<f64>() * self.matrices() * self.rows() * self.ring.glwe_words()
    }

    /// For each row, the polynomial whose digits multiply it, with that one's gadget and the level.
    fn row_levels(self) -> impl Iterator<Item = (usize, Gadget, usize)> {
        let inputs = match self.purpose {
            Purpose::Keyswitch { source } => source / self.ring.degree(),
            Purpose::Trace => self.ring.rank(),
            Purpose::Rotation { .. } | Purpose::SchemeSwitch => self.ring.rank() + 1,
        };
        (0..inputs).flat_map(move |input| {
            let gadget = if input == self.ring.rank() {
                self.body
            } else {
                self.gadget
            };
            (0..gadget.level.0).map(move |level| (input, gadget, level))
        })
    }

    /// For each row, that polynomial and its gadget element.
    pub(crate) fn row_units(self) -> impl Iterator<Item = (usize, f64)> {
        self.row_levels()
            .map(|(input, gadget, level)| (input, unit(gadget, level)))
    }

    /// What the rows of one matrix encrypt, given the key's two secrets.
    pub fn plaintexts(self, matrix: usize, source: &[u64], target: &[u64]) -> Vec<u64> {
        let degree = self.ring.degree();
        let negated = |bits: &[u64]| bits.iter().map(|bit| bit.wrapping_neg()).collect();
        // What each polynomial of a ciphertext is multiplied by in its phase: −S_i, then 1.
        let phase_factors = || {
            let mut factors: Vec<u64> = negated(target);
            factors.extend((0..degree).map(|j| u64::from(j == 0)));
            factors
        };
        let messages: Vec<u64> = match self.purpose {
            Purpose::Keyswitch { .. } => {
                let mut messages: Vec<u64> = negated(source);
                messages.chunks_mut(degree).for_each(invert_variable);
                messages
            }
            Purpose::Rotation { .. } => {
                let factors = phase_factors().into_iter();
                factors.map(|f| f.wrapping_mul(source[matrix])).collect()
            }
            Purpose::Trace => {
                let mut messages = vec![0; target.len()];
                for (index, &bit) in target.iter().enumerate() {
                    let (place, flips) = monomial(index % degree * power(matrix), degree);
                    messages[index / degree * degree + place] =
                        if flips { bit } else { bit.wrapping_neg() };
                }
                messages
            }
            Purpose::SchemeSwitch => {
                let factors = phase_factors();
                let own = Polynomial::from_container(&factors[matrix * degree..][..degree]);
                let mut messages = vec![0; factors.len()];
                for (message, factor) in messages.chunks_mut(degree).zip(factors.chunks(degree)) {
                    let factor = Polynomial::from_container(factor);
                    polynomial_wrapping_mul(
                        &mut Polynomial::from_container(message),
                        &factor,
                        &own,
                    );
                }
                messages
            }
        };
        let mut plaintexts = Vec::with_capacity(self.rows() * degree);
        for (input, gadget, level) in self.row_levels() {
            let (message, shift) = (
                &messages[input * degree..],
                64 - (level + 1) * gadget.base_log.0,
            );
            plaintexts.extend(message[..degree].iter().map(|word| word << shift));
        }
        plaintexts
    }

    /// One matrix of a blank key.
    pub(crate) fn blank_rows(self, matrix: usize) -> Vec<u64> {
        let words = self.rows() * self.ring.glwe_words();
        (0..words).map(|i| scrambled(matrix * words + i)).collect()
    }

    /// One matrix of a key that is made from a seed.
    pub(crate) fn seeded_rows(self, recipe: &Recipe, matrix: usize) -> Vec<u64> {
        let (ring, degree) = (self.ring, self.ring.polynomial_size());
        let plaintexts = self.plaintexts(matrix, recipe.source, recipe.target);
        let mut glwes = GlweCiphertextList::from_container(
            vec![0; self.rows() * ring.glwe_words()],
            ring.glwe_size(),
            degree,
            CiphertextModulus::new_native(),
        );
        encrypt_glwe_ciphertext_list(
            &GlweSecretKey::from_container(recipe.target, degree),
            &mut glwes,
            &PlaintextList::from_container(plaintexts),
            recipe.noise.distribution::<u64>(),
            &mut generator(recipe.seed, matrix),
        );
        glwes.into_container()
    }
}

/// The automorphism of the trace's step: X → X^power.
pub(crate) fn power(step: usize) -> usize {
    (2 << step) + 1
}

pub(crate) fn check_gadget(gadget: Gadget) -> Result<(), Error> {
    let base_log = gadget.base_log.0;
    ensure!(
        base_log <= MAX_BASE_LOG,
        "base_log is {base_log}, and a ring product takes at most {MAX_BASE_LOG}"
    );
    Gadget::new(base_log, gadget.level.0, 63).map(drop)
}

/// A key in the Fourier domain.
pub struct Key {
    pub(crate) shape: KeyShape,
    pub(crate) matrices: Matrices,
}

impl Key {
    /// A key whose matrices `rows` gives by index, each as GLWE ciphertexts modulo 2^64.
    ///
    /// # Panics
    /// If a matrix has another size than the shape's.
    pub fn from_rows(
        shape: KeyShape,
        go_on: &mut dyn FnMut() -> bool,
        rows: &(dyn Fn(usize) -> Vec<u64> + Sync),
    ) -> Result<Self, Error> {
        Self::filled(shape, go_on, |layout, index, matrix| {
            layout.transform(matrix, &shape.ring.fold(&rows(index)));
        })
    }

    fn filled(
        shape: KeyShape,
        go_on: &mut dyn FnMut() -> bool,
        fill: impl Fn(&Layout, usize, &mut [f64]) + Sync,
    ) -> Result<Self, Error> {
        assert_eq!(shape.body, shape.gadget);
        let layout = Layout::new(shape.ring, shape.gadget, shape.rows(), shape.instructions);
        let mut matrices = Matrices::zeroed(layout.clone(), shape.matrices());
        let parts = matrices.values.chunks_mut(MATRICES_AT_ONCE * layout.len());
        for (round, part) in parts.enumerate() {
            fill_in_pieces(part, layout.len(), go_on, |index, matrix| {
                fill(&layout, round * MATRICES_AT_ONCE + index, matrix);
            })?;
        }
        Ok(Self { shape, matrices })
    }

    /// A key for measurements, made from a seed or blank.
    pub fn new(
        shape: KeyShape,
        recipe: Option<&Recipe>,
        go_on: &mut dyn FnMut() -> bool,
    ) -> Result<Self, Error> {
        let Some(recipe) = recipe else {
            return Self::from_rows(shape, go_on, &|matrix| shape.blank_rows(matrix));
        };
        recipe.check(shape.source(), shape.ring.dimension(), 64)?;
        Self::from_rows(shape, go_on, &|matrix| shape.seeded_rows(recipe, matrix))
    }

    /// The rotation key that tfhe-rs has generated, modulo 2^64.
    pub fn from_bootstrap_key(key: &LweBootstrapKeyOwned<u64>) -> Result<Self, Error> {
        ensure!(
            key.ciphertext_modulus().is_native_modulus(),
            "the kernel rotates modulo 2^64"
        );
        let sizes = (
            key.input_lwe_dimension(),
            key.glwe_size(),
            key.polynomial_size(),
        );
        let shape = rotation_shape(
            sizes,
            key.decomposition_base_log(),
            key.decomposition_level_count(),
        )?;
        let (glwe, rows) = (shape.ring.glwe_words(), shape.rows());
        Self::from_rows(shape, &mut || true, &|bit| {
            let row = |row| &key.as_ref()[(bit * rows + stock_row(shape, row)) * glwe..][..glwe];
            (0..rows).map(row).collect::<Vec<_>>().concat()
        })
    }

    /// The same from tfhe-rs's Fourier form, which is all that a server key holds. Its values are
    /// only moved: a round trip through the coefficients would add two transforms' errors.
    pub fn from_fourier_key(key: &FourierLweBootstrapKeyOwned) -> Result<Self, Error> {
        let sizes = (
            key.input_lwe_dimension(),
            key.glwe_size(),
            key.polynomial_size(),
        );
        let shape = rotation_shape(
            sizes,
            key.decomposition_base_log(),
            key.decomposition_level_count(),
        )?;
        let (ring, rows, spectra) = (shape.ring, shape.rows(), key.as_view().data());
        let places = places_of_frequencies(ring.polynomial_size());
        let stock_rows = Vec::from_iter((0..rows).map(|row| stock_row(shape, row)));
        Self::filled(shape, &mut || true, |layout, step, matrix| {
            layout.reorder(matrix, |row, column, frequency| {
                let glwe = step * rows + stock_rows[row];
                spectra[glwe * ring.glwe_len() + column * ring.half() + places[frequency]]
            });
        })
    }

    pub fn shape(&self) -> KeyShape {
        self.shape
    }
}

pub(crate) fn rotation_shape(
    (source, size, degree): (LweDimension, GlweSize, PolynomialSize),
    base_log: DecompositionBaseLog,
    level: DecompositionLevelCount,
) -> Result<KeyShape, Error> {
    let (ring, source) = (Ring::new(size.0 - 1, degree.0)?, source.0);
    KeyShape::new(
        Purpose::Rotation { source },
        ring,
        Gadget { base_log, level },
    )
}

/// Where tfhe-rs keeps a row of a GGSW. The rows encrypt what ours do, signs included. But tfhe-rs
/// lists them by level, finest first, and we by input polynomial, coarsest level first.
pub(crate) fn stock_row(shape: KeyShape, row: usize) -> usize {
    let (levels, inputs) = (shape.gadget.level.0, shape.ring.rank() + 1);
    (levels - 1 - row % levels) * inputs + row / levels
}

/// How many matrices are made between two chances to stop.
const MATRICES_AT_ONCE: usize = 32;
