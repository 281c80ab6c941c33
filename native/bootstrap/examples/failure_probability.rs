//! The failure probability of tfhe-rs's default set, from noise measured under one full-size key,
//! on tfhe-rs and on the kernel.
//!
//! cargo run --release --example failure_probability [BOOTSTRAPS [SEED]]
//!
//! The error that enters a rotation is that of an earlier bootstrap times the set's norm, plus that
//! of the keyswitch and the modulus switch. The two are independent, and are measured apart: the
//! second is far larger, and cheaper to sample. The probability assumes a Gaussian tail, as
//! tfhe-rs's own figure does.

#[path = "../tests/support/mod.rs"]
mod support;

use std::error::Error;
use std::f64::consts::{LN_2, PI};

use orpheus_bootstrap::Bootstrapper;
use rayon::prelude::*;
use support::{SwitchProbe, errors, mean_square, seeded_keys};
use tfhe::shortint::parameters::PARAM_MESSAGE_2_CARRY_2_KS_PBS as SET;

const SWITCHES_A_BOOTSTRAP: usize = 5;
/// Samples are taken in rounds of this many, so that memory does not grow with their number.
const ROUND: usize = 500;

/// A mean, and the square of its standard error.
#[derive(Clone, Copy)]
struct Estimate(f64, f64);

impl Estimate {
    fn of(samples: impl Iterator<Item = f64>) -> Self {
        let samples: Vec<f64> = samples.collect();
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        Self(mean, (mean_square(&samples) - mean * mean) / count)
    }

    fn at_rotation(outputs: Self, switches: Self) -> Self {
        let weight = (SET.max_noise_level.get() as f64).powi(2);
        Self(
            weight * outputs.0 + switches.0,
            weight * weight * outputs.1 + switches.1,
        )
    }
}

#[derive(Default)]
struct Errors {
    outputs: Vec<f64>,
    switches: Vec<f64>,
}

fn variance(errors: &[f64]) -> Estimate {
    Estimate::of(errors.iter().map(|error| error * error))
}

/// Both sides had the same inputs, so much of their chance error cancels.
fn excess(ours: &[f64], stock: &[f64]) -> Estimate {
    Estimate::of(ours.iter().zip(stock).map(|(a, b)| a * a - b * b))
}

/// log2 erfc(x), by its asymptotic series, where x² = margin²/(2·variance) is about 90.
fn log2_failure(variance: f64) -> f64 {
    let margin = 0.25 / (SET.message_modulus.0 * SET.carry_modulus.0) as f64;
    let square = margin * margin / (2.0 * variance);
    -square / LN_2 - (PI * square).log2() / 2.0 + (1.0 - 0.5 / square).log2()
}

fn main() -> Result<(), Box<dyn Error>> {
    let argument = |place, default| {
        std::env::args()
            .nth(place)
            .map_or(Ok(default), |word| word.parse())
    };
    let (Ok(bootstraps @ 1..), Ok(seed)) = (argument(1, 4000_usize), argument(2, 0)) else {
        return Err("the arguments are a positive number of bootstraps, and a seed".into());
    };
    let (client, server) = seeded_keys(SET, seed as u128);
    let (bootstrapper, probe) = (
        Bootstrapper::new(&server)?,
        SwitchProbe::new(&client, &server),
    );
    let table = server.generate_lookup_table(|m| m % 4);
    let fresh = || -> Vec<_> {
        (0..ROUND as u64)
            .map(|m| client.unchecked_encrypt(m % 16))
            .collect()
    };

    let (mut stock, mut ours) = (Errors::default(), Errors::default());
    while stock.outputs.len() < bootstraps {
        let inputs = fresh();
        let on_tfhe_rs: Vec<_> = inputs
            .par_iter()
            .map(|input| server.apply_lookup_table(input, &table))
            .collect();
        let on_the_kernel = bootstrapper.apply_lookup_table(&inputs, &table)?;
        stock.outputs.extend(errors(&client, &server, &on_tfhe_rs));
        ours.outputs
            .extend(errors(&client, &server, &on_the_kernel));
        for _ in 0..SWITCHES_A_BOOTSTRAP {
            let inputs = fresh();
            stock.switches.par_extend(
                inputs
                    .par_chunks(16)
                    .flat_map(|part| probe.errors_on_tfhe_rs(part)),
            );
            ours.switches.extend(probe.errors_on_the_kernel(&inputs));
        }
        eprintln!("{} of {bootstraps} bootstraps", stock.outputs.len());
    }

    println!(
        "log2 of each figure, ± one standard error. tfhe-rs states {}.",
        SET.log2_p_fail
    );
    println!(
        "{:9}{:>20}{:>20}{:>20}",
        "", "output variance", "switches' variance", "failure"
    );
    let shown = |log2: fn(f64) -> f64, Estimate(mean, square): Estimate, digits| {
        format!(
            "{:.digits$} ± {:.digits$}",
            log2(mean),
            log2(mean + square.sqrt()) - log2(mean)
        )
    };
    let total =
        |side: &Errors| Estimate::at_rotation(variance(&side.outputs), variance(&side.switches));
    for (name, side) in [("tfhe-rs", &stock), ("kernel", &ours)] {
        println!(
            "{name:9}{:>20}{:>20}{:>20}",
            shown(f64::log2, variance(&side.outputs), 3),
            shown(f64::log2, variance(&side.switches), 3),
            shown(log2_failure, total(side), 1)
        );
    }
    let gap = Estimate::at_rotation(
        excess(&ours.outputs, &stock.outputs),
        excess(&ours.switches, &stock.switches),
    );
    let bits = |more: f64| log2_failure(total(&stock).0 + more) - log2_failure(total(&stock).0);
    println!(
        "The kernel's failure, less tfhe-rs's: {:+.2} ± {:.2}",
        bits(gap.0),
        bits(gap.1.sqrt())
    );
    Ok(())
}
