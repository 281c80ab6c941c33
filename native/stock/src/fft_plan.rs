//! Which FFT algorithm a degree gets in tfhe-rs.
//!
//! tfhe-rs picks the fastest by a short benchmark. Each rounds differently, and one changed digit
//! redraws all the noise after it, so a seed repeats a measurement only once the plans are pinned.

use std::sync::Mutex;
use std::time::Duration;

use tfhe::core_crypto::fft_impl::fft64::math::fft::{FftAlgo, Method, Plan, setup_custom_fft_plan};

/// An algorithm, and the size of the transforms that it is given at the bottom of the recursion.
pub type Choice = (FftAlgo, usize);

const USUAL: Choice = (FftAlgo::Dif4, 512);

static PINNED: Mutex<Option<Choice>> = Mutex::new(None);

/// Every plan that the benchmark can pick (tfhe-fft, `unordered::measure_fastest`).
pub fn choices() -> impl Iterator<Item = Choice> {
    use FftAlgo::*;
    let algorithms = [Dif2, Dit2, Dif4, Dit4, Dif8, Dit8, Dif16, Dit16];
    algorithms.into_iter().flat_map(|a| [(a, 512), (a, 1024)])
}

/// One algorithm from now on, in tfhe-rs too. A key made before would no longer work.
pub fn pin() {
    pin_to(USUAL);
}

/// As [`pin`], to any of the [`choices`].
pub fn pin_to(choice: Choice) {
    let before = PINNED.lock().expect("no holder panics").replace(choice);
    if before != Some(choice) {
        (5..=17).for_each(|log2_degree| setup_custom_fft_plan(plan(1 << log2_degree)));
    }
}

/// The plan that tfhe-rs uses for this degree, or would.
pub fn plan(degree: usize) -> Plan {
    match *PINNED.lock().expect("no holder panics") {
        Some(choice) => plan_of(choice, degree),
        None => Plan::new(degree / 2, Method::Measure(Duration::from_millis(10))),
    }
}

fn plan_of((base_algo, base_n): Choice, degree: usize) -> Plan {
    let base_n = base_n.min(degree / 2);
    Plan::new(degree / 2, Method::UserProvided { base_algo, base_n })
}
