//! Several tables of one input for the price of one rotation (Carpov, Izabachène and Mollimard).
//!
//! Every table's polynomial is a constant polynomial times a factor that is non-zero only at the
//! windows' edges. The constant polynomial is rotated once; each table is then a short integer
//! combination of the p samples extracted at the edges.

use tfhe::core_crypto::prelude::*;

use crate::windows::{Windows, torus};

/// Tables of one input modulo p, with values modulo any `output_modulus`.
#[derive(Clone, Debug)]
pub struct MultiValue {
    edges: Vec<usize>,
    half_step: u64,
    factors: Vec<Vec<i64>>,
    offsets: Vec<u64>,
}

impl MultiValue {
    /// Entries past the end of a table are zero.
    pub fn new(windows: &Windows, tables: &[Vec<u64>], output_modulus: u64) -> Self {
        let factors: Vec<_> = tables
            .iter()
            .map(|t| factor(windows, t, output_modulus))
            .collect();
        // Reducing a factor moves every output by 0 or 1/2, which a public offset takes back.
        let offset = |(table, factor): (&Vec<u64>, &Vec<i64>)| {
            let first = table.first().map_or(0, |value| value % output_modulus) as i64;
            torus(2 * first + factor.iter().sum::<i64>(), 2 * output_modulus)
        };
        Self {
            edges: windows.edges().to_vec(),
            half_step: torus(1, 2 * output_modulus),
            offsets: tables.iter().zip(&factors).map(offset).collect(),
            factors,
        }
    }

    /// Every coefficient of the accumulator to rotate.
    pub fn accumulator_constant(&self) -> u64 {
        self.half_step
    }

    /// Each table's factor, one integer an edge. They set the outputs' noise.
    pub fn factors(&self) -> &[Vec<i64>] {
        &self.factors
    }

    /// One ciphertext a table, from the rotated accumulator.
    pub fn extract(&self, rotated: GlweCiphertextView<'_, u64>) -> Vec<LweCiphertextOwned<u64>> {
        let size = rotated.polynomial_size();
        let dimension = rotated
            .glwe_size()
            .to_glwe_dimension()
            .to_equivalent_lwe_dimension(size);
        let zero = LweCiphertext::new(0, dimension.to_lwe_size(), rotated.ciphertext_modulus());
        let sample = |&edge: &usize| {
            let mut sample = zero.clone();
            let degree = MonomialDegree(size.0 - edge);
            extract_lwe_sample_from_glwe_ciphertext(&rotated, &mut sample, degree);
            sample
        };
        let samples: Vec<_> = self.edges.iter().map(sample).collect();
        let output = |(factor, &offset): (&Vec<i64>, &u64)| {
            let mut sum = zero.clone();
            *sum.get_mut_body().data = offset;
            for (&weight, sample) in factor.iter().zip(&samples) {
                // X^edge · X^(N − edge) = −1.
                slice_algorithms::slice_wrapping_sub_scalar_mul_assign(
                    sum.as_mut(),
                    sample.as_ref(),
                    weight as u64,
                );
            }
            sum
        };
        self.factors.iter().zip(&self.offsets).map(output).collect()
    }
}

/// The table's jump at each edge, as the residue nearest to zero.
fn factor(windows: &Windows, table: &[u64], output_modulus: u64) -> Vec<i64> {
    let modulus = output_modulus as i64;
    let heights: Vec<i64> = windows
        .iter()
        .map(|window| {
            let value = table.get(window.message).map_or(0, |v| v % output_modulus) as i64;
            if window.negated { -value } else { value }
        })
        .collect();
    let mut total = 0;
    let jump = |pair: &[i64]| {
        let up = (pair[1] - pair[0]).rem_euclid(modulus);
        // Neighbouring coefficients' errors are correlated, so a tie goes against the running sum.
        let down = 2 * up > modulus || (2 * up == modulus && total > 0);
        let jump = if down { up - modulus } else { up };
        total += jump;
        jump
    };
    heights.windows(2).map(jump).collect()
}
