//! Packing by automorphisms (after Chen, Dai, Kim and Song, ePrint 2020/015), into any windows.
//!
//! An entry is a GLWE whose constant coefficient alone matters. The trace's steps clear the rest,
//! and two entries share every step from the one that tells their windows' starts apart. The
//! result has each entry on its window's first coefficient, and a running sum fills the window.
//! Windows have one or two widths, and the entries of each width are packed on their own.

use std::collections::BTreeMap;

use crate::key::{Key, Purpose, power};
use crate::product::{Multiplier, times_monomial};
use crate::ring::{Folded, zeros};
use crate::steps::automorphism;
use crate::windows::Windows;

impl Key {
    /// A GLWE with the LWE ciphertext `entries[m]` in the window of message m, and zero in the rest.
    ///
    /// # Panics
    /// If the key is not a trace's, or the windows or the ciphertexts have another size than it.
    pub fn pack(&self, windows: &Windows, entries: &[&[u64]]) -> Vec<u64> {
        let ring = self.shape.ring;
        assert_eq!(self.shape.purpose, Purpose::Trace);
        assert_eq!(windows.polynomial_size(), ring.degree());
        let mut by_width: BTreeMap<usize, BTreeMap<usize, Folded>> = BTreeMap::new();
        for window in windows.whole() {
            if let Some(entry) = entries.get(window.message) {
                let same_width = by_width.entry(window.coefficients.len()).or_default();
                let glwe = ring.embedded(entry, window.negated);
                same_width.insert(window.coefficients.start, glwe);
            }
        }
        let mut packed = vec![0; ring.glwe_words()];
        for (width, glwes) in by_width {
            let starts = ring.unfold(&self.merged(glwes));
            let polynomials = packed.chunks_mut(ring.degree());
            for (sum, polynomial) in polynomials.zip(starts.chunks(ring.degree())) {
                add_running_sum(sum, polynomial, width);
            }
        }
        packed
    }

    /// Σ X^place · (the constant coefficient of `glwes[place]`).
    fn merged(&self, mut glwes: BTreeMap<usize, Folded>) -> Folded {
        let ring = self.shape.ring;
        let (mut multiplier, mut image) = (Multiplier::new(ring), zeros(ring.glwe_len()));
        for step in 0..self.matrices.len() {
            // This step's automorphism negates X^distance, and the later ones leave it alone.
            let distance = ring.degree() >> (step + 1);
            let mut pairs: BTreeMap<usize, (Folded, Folded)> = BTreeMap::new();
            for (place, mut glwe) in glwes {
                glwe.iter_mut().for_each(|value| *value *= 0.5);
                let is_far = place >= distance;
                let sign = if is_far { -1.0 } else { 1.0 };
                if is_far {
                    glwe = times_monomial(ring, &glwe, distance);
                }
                if let Some((kept, mapped)) = pairs.get_mut(&(place % distance)) {
                    for ((kept, mapped), value) in kept.iter_mut().zip(&mut mapped[..]).zip(&*glwe)
                    {
                        *kept += value;
                        *mapped += value * sign;
                    }
                } else {
                    let mut mapped = glwe.clone();
                    mapped.iter_mut().for_each(|value| *value *= sign);
                    pairs.insert(place % distance, (glwe, mapped));
                }
            }
            let joined = |(place, (mut kept, mapped)): (usize, (Folded, Folded))| {
                automorphism(ring, &mut image, &mapped, power(step));
                self.add_image(&mut multiplier, &mut kept, &image, step);
                (place, kept)
            };
            glwes = pairs.into_iter().map(joined).collect();
        }
        glwes.remove(&0).expect("every place is 0 modulo 1")
    }
}

/// `sum += polynomial · (1 + X + ... + X^(width − 1))`, modulo X^N + 1.
fn add_running_sum(sum: &mut [u64], polynomial: &[u64], width: usize) {
    let wrapped = polynomial[polynomial.len() - width..].iter();
    let leaving = wrapped.map(|word| word.wrapping_neg());
    let mut total = leaving.clone().fold(0, u64::wrapping_add);
    let leaving = leaving.chain(polynomial.iter().copied());
    for ((sum, entering), leaving) in sum.iter_mut().zip(polynomial).zip(leaving) {
        total = total.wrapping_add(*entering).wrapping_sub(leaving);
        *sum = sum.wrapping_add(total);
    }
}
