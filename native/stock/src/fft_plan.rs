//! Which FFT algorithm a degree gets in tfhe-rs.
//!
//! tfhe-rs picks the fastest by a short benchmark. Each rounds differently, and one changed digit
//! redraws all the noise after it, so a seed repeats a measurement only once the plans are pinned.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use aligned_vec::avec;
use tfhe::core_crypto::fft_impl::fft64::c64;
use tfhe::core_crypto::fft_impl::fft64::math::fft::{FftAlgo, Method, Plan, setup_custom_fft_plan};
use tfhe::core_crypto::prelude::{ComputationBuffers, Fft, PolynomialSize};

/// An algorithm, and the size of the transforms that it is given at the bottom of the recursion.
pub type Choice = (FftAlgo, usize);

const USUAL: Choice = (FftAlgo::Dif4, 512);

static PINNED: Mutex<Option<Choice>> = Mutex::new(None);
static SETTLED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
/// Each algorithm is timed this often, on about this many coefficients: some tens of microseconds.
const LAPS: usize = 100;
const LAP_COEFFICIENTS: usize = 1 << 15;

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

/// Gives a degree the algorithm that tfhe-rs would pick on an idle machine, unless one is pinned.
///
/// Its benchmark times each algorithm once, for 10 ms, so on a busy machine it may pick one that is
/// a third slower. Here they take turns in laps too short to be preempted, and the best lap counts.
/// The order of a spectrum depends only on the base size, which stays, so keys go on working.
pub fn settle(degree: usize) {
    let pinned = PINNED.lock().expect("no holder panics");
    if pinned.is_some() || !SETTLED.lock().expect("no holder panics").insert(degree) {
        return;
    }
    let base_n = base_size(degree);
    let mut entrants: Vec<_> = choices()
        .filter(|choice| choice.1 == USUAL.1)
        .map(|(algorithm, _)| (Duration::MAX, plan_of((algorithm, base_n), degree)))
        .collect();
    let (mut data, mut scratch) = (avec![c64::default(); degree / 2], ComputationBuffers::new());
    scratch.resize(entrants[0].1.fft_scratch().unaligned_bytes_required());
    for _ in 0..LAPS {
        for (best, plan) in &mut entrants {
            let start = Instant::now();
            for _ in 0..LAP_COEFFICIENTS.div_ceil(degree) {
                plan.fwd(&mut data, scratch.stack());
            }
            *best = start.elapsed().min(*best);
        }
    }
    let fastest = entrants.into_iter().min_by_key(|entrant| entrant.0);
    setup_custom_fft_plan(fastest.expect("there are eight").1);
}

/// Of the plan that this degree has now. tfhe-rs shows it only to `Debug`.
fn base_size(degree: usize) -> usize {
    let text = format!("{:.0?}", Fft::new(PolynomialSize(degree)).as_view());
    let rest = text.split("base_size: ").nth(1);
    rest.and_then(|rest| rest.split(',').next()?.parse().ok())
        .expect("tfhe-fft's plans show their base size")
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
