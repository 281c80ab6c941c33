//! Where each entry of a table lies in an accumulator.
//!
//! Modulo an odd p no padding bit is needed: the message m sits at coefficient 2Nm/p, and the
//! messages past the half turn fall, negated, between those before it. So the N coefficients hold
//! p windows of alternating sign, and the first window wraps around the end of the polynomial.
//! An even p keeps a padding bit, and its p windows come in order.

/// The windows of one accumulator.
#[derive(Clone, Debug)]
pub struct Windows {
    polynomial_size: usize,
    edges: Vec<usize>,
}

/// A run of coefficients that holds one entry of the table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    pub coefficients: std::ops::Range<usize>,
    pub message: usize,
    pub negated: bool,
}

impl Windows {
    /// `None` unless `modulus` is from 2 to half of `polynomial_size`.
    pub fn new(modulus: usize, polynomial_size: usize, centered_switch: bool) -> Option<Self> {
        if modulus < 2 || modulus > polynomial_size / 2 {
            return None;
        }
        let edge = |slot| edge(slot, modulus, polynomial_size, centered_switch);
        Some(Self {
            polynomial_size,
            edges: (0..modulus).map(edge).collect(),
        })
    }

    pub fn modulus(&self) -> usize {
        self.edges.len()
    }

    pub fn polynomial_size(&self) -> usize {
        self.polynomial_size
    }

    /// The first coefficient of every window but the first.
    pub fn edges(&self) -> &[usize] {
        &self.edges
    }

    /// The p + 1 runs in order: the first and the last are the two halves of message 0.
    pub fn iter(&self) -> impl Iterator<Item = Window> + '_ {
        let p = self.modulus();
        (0..=p).map(move |slot| {
            let start = if slot == 0 { 0 } else { self.edges[slot - 1] };
            let end = if slot == p {
                self.polynomial_size
            } else {
                self.edges[slot]
            };
            let (message, negated) = if p.is_multiple_of(2) {
                (slot % p, slot == p)
            } else {
                ((slot + slot % 2 * p) / 2 % p, slot % 2 == 1)
            };
            Window {
                coefficients: start..end,
                message,
                negated,
            }
        })
    }

    /// The p windows, each in one piece: message 0's comes last, and runs on past X^N = −1.
    pub fn whole(&self) -> impl Iterator<Item = Window> + '_ {
        self.iter().skip(1).map(|mut window| {
            if window.message == 0 {
                window.coefficients.end += self.edges[0];
            }
            window
        })
    }

    /// Writes `entry(m)` into the window of each message m.
    pub fn fill(&self, polynomial: &mut [u64], entry: impl Fn(usize) -> u64) {
        for window in self.iter() {
            let value = entry(window.message);
            let signed = if window.negated {
                value.wrapping_neg()
            } else {
                value
            };
            polynomial[window.coefficients].fill(signed);
        }
    }
}

/// The first coefficient past window `slot`, of `modulus` windows.
///
/// Each edge is rounded, never the width, or the windows would drift. The centered switch floors the
/// phase and the standard one rounds it, which moves the best edge half a step.
pub fn edge(slot: usize, modulus: usize, polynomial_size: usize, centered_switch: bool) -> usize {
    let scaled = (2 * slot + 1) * polynomial_size;
    if centered_switch {
        (scaled + modulus) / (2 * modulus)
    } else {
        scaled.div_ceil(2 * modulus)
    }
}

/// The point `numerator / denominator` of the 64-bit torus.
pub fn torus(numerator: i64, denominator: u64) -> u64 {
    let reduced = i128::from(numerator).rem_euclid(i128::from(denominator)) as u128;
    ((reduced << 64) / u128::from(denominator)) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phase_within_the_margin_reads_its_own_entry() {
        for (p, size) in [
            (2, 64),
            (3, 64),
            (6, 128),
            (16, 512),
            (17, 512),
            (17, 2048),
            (255, 4096),
        ] {
            for centered in [false, true] {
                let mut polynomial = vec![0; size];
                Windows::new(p, size, centered)
                    .unwrap()
                    .fill(&mut polynomial, |m| m as u64 + 1);
                let steps = 2.0 * size as f64;
                let margin = 0.25 / p as f64 - 0.5001 / steps;
                for (m, error) in (0..p).flat_map(|m| [(m, -margin), (m, 0.0), (m, margin)]) {
                    let period = if p % 2 == 0 { 2 * p } else { p };
                    let phase = (m as f64 / period as f64 + error) * steps;
                    let switched = if centered {
                        phase.floor()
                    } else {
                        phase.round()
                    };
                    let index = switched.rem_euclid(steps) as usize;
                    let read = polynomial[index % size];
                    let read = if index < size {
                        read
                    } else {
                        read.wrapping_neg()
                    };
                    assert_eq!(
                        read,
                        m as u64 + 1,
                        "p = {p}, N = {size}, centered: {centered}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_modulus_that_does_not_fit_has_no_windows() {
        assert!(Windows::new(1, 512, true).is_none());
        assert!(Windows::new(257, 512, true).is_none());
    }
}
