//! tfhe-rs's own FFT on integer words, in which the packing keyswitch and stock keys lie.

use std::f64::consts::TAU;

use pulp::c64;
use tfhe::core_crypto::fft_impl::fft64::math::polynomial::FourierPolynomial;
use tfhe::core_crypto::prelude::*;

use crate::material::Word;
use crate::ring::zeros;

/// The spectrum of each polynomial of the torus.
pub fn to_fourier<W: Word>(fft: FftView<'_>, polynomials: &[W], spectra: &mut [c64]) {
    let (degree, mut scratch) = (fft.polynomial_size().0, scratch(fft));
    for (polynomial, data) in polynomials
        .chunks(degree)
        .zip(spectra.chunks_mut(degree / 2))
    {
        let polynomial = Polynomial::from_container(polynomial);
        fft.forward_as_torus(FourierPolynomial { data }, polynomial, scratch.stack());
    }
}

/// For each j, where a spectrum holds the polynomial's value at ζ^(4j + 1), with ζ = exp(iπ/N).
/// The order depends on this process's plan, and the spectrum of X shows it.
pub(crate) fn places_of_frequencies(degree: PolynomialSize) -> Vec<usize> {
    let (mut monomial, mut roots) = (vec![0u64; degree.0], zeros(degree.0 / 2));
    monomial[1] = 1 << 62;
    to_fourier(Fft::new(degree).as_view(), &monomial, &mut roots);
    let mut places = vec![0; roots.len()];
    for (place, root) in roots.iter().enumerate() {
        places[(root.arg().rem_euclid(TAU) / TAU * roots.len() as f64) as usize] = place;
    }
    places
}

/// Enough for either direction.
pub(crate) fn scratch(fft: FftView<'_>) -> ComputationBuffers {
    let mut buffers = ComputationBuffers::new();
    buffers.resize(fft.backward_scratch().unaligned_bytes_required());
    buffers
}
