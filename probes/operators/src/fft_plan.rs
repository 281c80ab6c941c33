//! Which FFT algorithm a degree gets.
//!
//! tfhe-rs picks the fastest by a short benchmark. Each rounds differently, and one changed digit
//! redraws all the noise after it, so a seed repeats a measurement only once the plans are pinned.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tfhe::core_crypto::fft_impl::fft64::math::fft::{FftAlgo, Method, Plan, setup_custom_fft_plan};

static IS_PINNED: AtomicBool = AtomicBool::new(false);

/// One algorithm from now on, in tfhe-rs too. A key made before would no longer work.
pub fn pin() {
    if !IS_PINNED.swap(true, Ordering::SeqCst) {
        (5..=17).for_each(|log2_degree| setup_custom_fft_plan(plan(1 << log2_degree)));
    }
}

pub fn plan(degree: usize) -> Plan {
    let method = if IS_PINNED.load(Ordering::SeqCst) {
        Method::UserProvided {
            base_algo: FftAlgo::Dif4,
            base_n: (degree / 2).min(512),
        }
    } else {
        Method::Measure(Duration::from_millis(10))
    };
    Plan::new(degree / 2, method)
}
