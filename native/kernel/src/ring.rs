//! Polynomials modulo X^N + 1, and the GLWE ciphertexts made of them.
//!
//! Inside a step, a torus element is an `f64` in [−1/2, 1/2]. Its 53 bits hold more than an FFT
//! product leaves intact, digits cost two additions, and the conversions from and to 64-bit words,
//! which AVX2 lacks, leave the inner loop.
//!
//! A polynomial of N coefficients is *folded* into N/2 complex numbers, a[j] + i·a[j + N/2], so
//! that X^(N/2) is i. A GLWE is its k + 1 folded polynomials, body last.

use aligned_vec::{AVec, avec};
use pulp::c64;
use tfhe::core_crypto::prelude::{GlweSize, PolynomialSize};

use crate::ensure;
use crate::error::Error;

/// Folded polynomials, one after another.
pub type Folded = AVec<c64>;

/// GLWE ciphertexts of `rank` masks and a body, modulo X^degree + 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ring {
    rank: usize,
    degree: usize,
}

impl Ring {
    pub fn new(rank: usize, degree: usize) -> Result<Self, Error> {
        ensure!(
            rank > 0 && degree.is_power_of_two() && (32..=1 << 17).contains(&degree),
            "k = {rank} must be positive, and N = {degree} a power of two from 32 to 131072"
        );
        Ok(Self { rank, degree })
    }

    pub fn rank(self) -> usize {
        self.rank
    }

    pub fn degree(self) -> usize {
        self.degree
    }

    pub fn dimension(self) -> usize {
        self.rank * self.degree
    }

    /// The 64-bit words of one GLWE.
    pub fn glwe_words(self) -> usize {
        (self.rank + 1) * self.degree
    }

    pub fn glwe_size(self) -> GlweSize {
        GlweSize(self.rank + 1)
    }

    pub fn polynomial_size(self) -> PolynomialSize {
        PolynomialSize(self.degree)
    }

    /// Where each coefficient of the same secret over the ring of degree `small` lies in this one.
    pub fn subring_places(self, small: usize) -> impl Iterator<Item = usize> {
        let degree = self.degree;
        (0..self.dimension()).map(move |i| {
            let (start, within) = (i / degree * degree, i % degree);
            start + within / small + within % small * (degree / small)
        })
    }

    pub(crate) fn half(self) -> usize {
        self.degree / 2
    }

    pub(crate) fn glwe_len(self) -> usize {
        self.glwe_words() / 2
    }

    pub fn fold(self, words: &[u64]) -> Folded {
        let real = |word: u64| word as i64 as f64 / (1u128 << 64) as f64;
        let mut folded = zeros(words.len() / 2);
        for (values, words) in folded
            .chunks_mut(self.half())
            .zip(words.chunks(self.degree))
        {
            let (low, high) = words.split_at(self.half());
            for ((value, &low), &high) in values.iter_mut().zip(low).zip(high) {
                *value = c64::new(real(low), real(high));
            }
        }
        folded
    }

    pub fn unfold(self, folded: &[c64]) -> Vec<u64> {
        let mut words = Vec::with_capacity(2 * folded.len());
        for values in folded.chunks(self.half()) {
            words.extend(values.iter().map(|value| word(value.re)));
            words.extend(values.iter().map(|value| word(value.im)));
        }
        words
    }

    /// A GLWE whose constant coefficient is this LWE ciphertext, or its opposite.
    pub(crate) fn embedded(self, lwe: &[u64], negated: bool) -> Folded {
        assert_eq!(lwe.len(), self.dimension() + 1);
        let signed = |word: &u64| if negated { word.wrapping_neg() } else { *word };
        let mut words: Vec<u64> = lwe.iter().map(signed).collect();
        words
            .chunks_exact_mut(self.degree())
            .for_each(invert_variable);
        words.resize(self.glwe_words(), 0);
        self.fold(&words)
    }

    /// The constant coefficient of a GLWE, as an LWE ciphertext under the same secret bits.
    pub fn extract(self, glwe: &[c64]) -> Vec<u64> {
        let mut words = self.unfold(glwe);
        words.truncate(self.dimension() + 1);
        words
            .chunks_exact_mut(self.degree)
            .for_each(invert_variable);
        words
    }
}

pub(crate) fn zeros(len: usize) -> Folded {
    avec![c64::default(); len]
}

/// A value in (−1, 1) as a word of the torus.
fn word(value: f64) -> u64 {
    ((value * (1u64 << 63) as f64) as i64 as u64) << 1
}

/// P(X) becomes P(1/X), which turns a product's constant coefficient into a dot product.
pub(crate) fn invert_variable(polynomial: &mut [u64]) {
    polynomial[1..].reverse();
    for word in &mut polynomial[1..] {
        *word = word.wrapping_neg();
    }
}

/// X^exponent goes to the returned place, negated if the flag is set.
pub(crate) fn monomial(exponent: usize, degree: usize) -> (usize, bool) {
    (exponent & (degree - 1), exponent & degree != 0)
}
