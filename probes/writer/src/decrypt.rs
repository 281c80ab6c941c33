//! A ciphertext's errors under any modulus, exact until the last division.

use crate::types::Sample;

/// The integers modulo q, which may be 2^128. It holds q − 1.
#[derive(Clone, Copy)]
struct Modulus(u128);

impl Modulus {
    /// The sum, and whether it reached q.
    fn add(self, a: u128, b: u128) -> (u128, bool) {
        match a > self.0 - b {
            true => (a - (self.0 - b) - 1, true),
            false => (a + b, false),
        }
    }

    /// The quotient and the remainder of a·factor by q.
    fn times(self, a: u128, factor: u64) -> (u64, u128) {
        let (mut quotient, mut rest) = (0, 0);
        for bit in (0..64 - factor.leading_zeros()).rev() {
            let (doubled, first) = self.add(rest, rest);
            let (sum, second) = self.add(doubled, a * u128::from(factor >> bit & 1));
            (quotient, rest) = (2 * quotient + u64::from(first) + u64::from(second), sum);
        }
        (quotient, rest)
    }

    fn negated(self, a: u128) -> u128 {
        if a == 0 { 0 } else { self.0 - (a - 1) }
    }
}

/// body − Σ mask_i·secret_i in Z_q[X]/(X^N + 1).
fn phases(sample: &Sample, secret: &[i16], q: Modulus) -> Vec<u128> {
    let size = sample.polynomial_size;
    let (mask, body) = sample.words.split_at(secret.len());
    let mut phases = body.to_vec();
    for (mask, secret) in mask.chunks(size).zip(secret.chunks(size)) {
        for (shift, &weight) in secret
            .iter()
            .enumerate()
            .filter(|(_, weight)| **weight != 0)
        {
            for (index, &word) in mask.iter().enumerate() {
                let term = match weight.unsigned_abs() {
                    1 => word,
                    weight => q.times(word, weight.into()).1,
                };
                let wraps = index + shift >= size;
                let phase = &mut phases[index + shift - usize::from(wraps) * size];
                *phase = q
                    .add(
                        *phase,
                        if wraps == (weight < 0) {
                            q.negated(term)
                        } else {
                            term
                        },
                    )
                    .0;
            }
        }
    }
    phases
}

/// For each coefficient, on the torus: its distance from the expected plaintext, and from the nearest.
pub fn errors(sample: &Sample, secret: &[i16], slots: u64) -> Vec<[f64; 2]> {
    let (q, width) = (Modulus(sample.largest_word), 1.0 / slots as f64);
    let centred = |distance: f64, period: f64| distance - period * (distance / period).round();
    let of = |(index, phase): (usize, u128)| {
        let (below, rest) = q.times(phase, slots);
        let (nearest, rest) = match rest > q.0 / 2 {
            true => (i128::from(below) + 1, -(q.negated(rest) as f64)),
            false => (i128::from(below), rest as f64),
        };
        let distance = rest / (q.0 as f64 + 1.0) * width + sample.offset;
        let residue = centred(distance, width);
        let Some(expected) = sample.expected.get(index) else {
            return [residue; 2];
        };
        let (off, slots) = (
            nearest - i128::from(expected.reduced(slots)),
            i128::from(slots),
        );
        let off = (off + slots / 2).rem_euclid(slots) - slots / 2;
        [centred(distance + off as f64 * width, 1.0), residue]
    };
    phases(sample, secret, q)
        .into_iter()
        .enumerate()
        .map(of)
        .collect()
}
