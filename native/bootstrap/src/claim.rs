//! Whether the kernel's rotation keeps the failure probability that a set claims on tfhe-rs.
//!
//! A server key does not show its noise, but the key's share of an output's variance is the same on
//! both. They differ in the FFT's error and in the decomposition's rounding, which follow from the
//! shapes. Variances are on the torus, and `docs/noise.md` has the formulas.

use orpheus_kernel::material::Gadget;
use orpheus_kernel::rotation::MissedDigits;

/// The kernel's FFT error over its formula, at most, on any instruction set. It is measured by
/// `benchmarks/kernel_error.py`.
const MAX_FFT_RATIO: f64 = 1.07;
/// A share of the modulus switch's variance that may be added to it. It moves a Gaussian tail of
/// 2^-128 by a quarter of a bit, and the switch's own tail is lighter by more.
const NEGLIGIBLE: f64 = 1.0 / 512.0;
/// Other claims rest on an output's variance too, such as that of compression. So it may grow by
/// this share at most, which is less than it varies among tfhe-rs's own FFT plans.
const MAX_OUTPUT_EXCESS: f64 = 0.2;

/// The FFT error that a set's claim has room for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Allowance {
    /// Zama's fit, on which tfhe-rs's claims rest.
    Fit,
    /// That of tfhe-rs's worst plan, which is above the kernel's.
    WorstPlan,
}

pub struct Rotation {
    pub rank: usize,
    pub degree: usize,
    pub gadget: Gadget,
    pub log2_modulus: usize,
    /// The largest 2-norm of a sum of outputs that may be bootstrapped.
    pub max_noise_level: u64,
}

impl Rotation {
    /// How the kernel keeps the claim, if it can.
    ///
    /// Adding back half of the missed digits halves the rounding's variance, which may make up for
    /// the FFT's excess. It costs a few percent of time, so one level goes without if it can.
    pub fn missed_digits(&self, allowance: Allowance) -> Option<MissedDigits> {
        let excess = match allowance {
            Allowance::Fit => self.kernel_fft_error() - self.fitted_fft_error(),
            Allowance::WorstPlan => 0.0,
        };
        if self.gadget.level.0 == 1 && self.is_harmless(excess) {
            return Some(MissedDigits::Dropped);
        }
        self.is_harmless(excess - self.rounding() / 2.0)
            .then_some(MissedDigits::HalfAddedBack)
    }

    fn is_harmless(&self, excess: f64) -> bool {
        let after_the_worst_sum = (self.max_noise_level as f64).powi(2) * excess;
        after_the_worst_sum <= NEGLIGIBLE * self.least_switch()
            && excess <= MAX_OUTPUT_EXCESS * (self.fitted_fft_error() + self.rounding())
    }

    /// This and the next three are for one bit of the short secret.
    fn kernel_fft_error(&self) -> f64 {
        let (rows, degree) = (self.rows(), self.degree as f64);
        let digits = rows * degree * (self.base().powi(2) + 2.0) / 12.0;
        let relative = 1.3 * (degree / 2.0).log2() + 0.5 + 0.15 * rows;
        MAX_FFT_RATIO * digits / 12.0 * self.phase_gain() * relative * 2f64.powi(-106)
    }

    /// tfhe 1.8.2, `noise_formulas/lwe_programmable_bootstrap.rs`.
    fn fitted_fft_error(&self) -> f64 {
        let (rank, degree) = (self.rank as f64, self.degree as f64);
        let shape = self.rows().powf(1.01827) * rank.powf(1.22003) * degree.powf(2.22003);
        0.00705 * self.base().powi(2) * shape * 2f64.powi(-106)
    }

    /// tfhe-rs rounds only where the secret bit is 1.
    fn rounding(&self) -> f64 {
        let missed = self.base().powi(-2 * self.gadget.level.0 as i32);
        let grid = 4f64.powi(-(self.log2_modulus as i32));
        self.phase_gain() * (missed - grid).max(0.0) / 24.0
    }

    /// The centered switch's.
    fn least_switch(&self) -> f64 {
        (2.0 * self.degree as f64).powi(-2) / 48.0
    }

    fn base(&self) -> f64 {
        (self.gadget.base_log.0 as f64).exp2()
    }

    fn rows(&self) -> f64 {
        (self.gadget.level.0 * (self.rank + 1)) as f64
    }

    fn phase_gain(&self) -> f64 {
        1.0 + (self.rank * self.degree) as f64 / 2.0
    }
}

#[cfg(test)]
mod tests {
    use orpheus_kernel::rotation::is_faithful;
    use orpheus_shortint::{Set, shipped_sets};
    use tfhe::shortint::AtomicPatternParameters;
    use tfhe::shortint::parameters::PARAM_MESSAGE_2_CARRY_2_KS_PBS;

    use super::*;

    fn rotation(set: AtomicPatternParameters) -> Rotation {
        Rotation {
            rank: set.glwe_dimension().0,
            degree: set.polynomial_size().0,
            gadget: Gadget {
                base_log: set.pbs_base_log(),
                level: set.pbs_level(),
            },
            log2_modulus: set.ciphertext_modulus().into_modulus_log().0,
            max_noise_level: set.max_noise_level().get(),
        }
    }

    #[test]
    fn the_sets_of_tfhe_rs_stay_on_the_kernel() {
        let (mut count, mut left) = (0, Vec::new());
        for (name, set) in shipped_sets() {
            let rotation = match set {
                Set::Classic(set) => rotation(set.into()),
                Set::KeySwitch32(set) => rotation(set.into()),
                _ => continue,
            };
            count += 1;
            if is_faithful(rotation.gadget) && rotation.missed_digits(Allowance::Fit).is_none() {
                left.push(name);
            }
        }
        assert!(count > 500 && left.is_empty(), "of {count}: {left:?}");
    }

    #[test]
    fn the_default_set_takes_the_faster_way() {
        let default = rotation(PARAM_MESSAGE_2_CARRY_2_KS_PBS.into());
        assert_eq!(
            default.missed_digits(Allowance::Fit),
            Some(MissedDigits::Dropped)
        );
    }
}
