//! In a process of its own, since the plans are global and the other tests pin them.

use orpheus_kernel::material::scrambled;
use orpheus_kernel::stock_fft::to_fourier;
use orpheus_stock::fft_plan::settle;
use tfhe::core_crypto::fft_impl::fft64::c64;
use tfhe::core_crypto::fft_impl::fft64::math::fft::{FftAlgo, Method, Plan, setup_custom_fft_plan};
use tfhe::core_crypto::prelude::*;

fn spectrum(degree: usize) -> Vec<c64> {
    let polynomial: Vec<u64> = (0..degree).map(scrambled).collect();
    let mut spectrum = vec![c64::default(); degree / 2];
    let fft = Fft::new(PolynomialSize(degree));
    to_fourier(fft.as_view(), &polynomial, &mut spectrum);
    spectrum
}

#[test]
fn settling_keeps_the_spectra_of_keys() {
    for (degree, base_n) in [(256, 128), (2048, 512), (4096, 1024), (8192, 512)] {
        let base_algo = FftAlgo::Dif2;
        let slowest = Method::UserProvided { base_algo, base_n };
        setup_custom_fft_plan(Plan::new(degree / 2, slowest));
        let before = spectrum(degree);
        settle(degree);
        let after = spectrum(degree);
        assert!(before.iter().zip(after).all(|(a, b)| (a - b).norm() < 1e-9));
    }
}
