//! tfhe-rs's own FFT on integer words, in which the packing keyswitch and stock keys lie.

use pulp::c64;
use tfhe::core_crypto::fft_impl::fft64::math::polynomial::FourierPolynomial;
use tfhe::core_crypto::prelude::*;

use crate::material::Word;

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

/// Enough for either direction.
pub(crate) fn scratch(fft: FftView<'_>) -> ComputationBuffers {
    let mut buffers = ComputationBuffers::new();
    buffers.resize(fft.backward_scratch().unaligned_bytes_required());
    buffers
}
