//! From an LWE bit to its GGSW: the keyswitch before the rotation, its accumulator of many tables,
//! and the trace and the scheme switch after it.
//!
//! Each step panics if its key has another purpose, or its input another size.

use pulp::c64;

use crate::key::{Key, Purpose, power};
use crate::material::Gadget;
use crate::product::{Multiplier, times_monomial, unit};
use crate::ring::{Folded, Ring, monomial, zeros};

/// How many tables share one rotation to give this many levels: 2^θ.
pub fn slots(gadget: Gadget) -> usize {
    gadget.level.0.next_power_of_two()
}

/// The clear GLWE whose rotation by a bit at 1/2, switched to a multiple of the slots, has
/// (bit − 1/2)/B^(j+1) as its coefficient j.
pub fn accumulator(ring: Ring, gadget: Gadget) -> Folded {
    let mut glwe = zeros(ring.glwe_len());
    for (index, value) in glwe[ring.dimension() / 2..].iter_mut().enumerate() {
        let level = index % slots(gadget);
        if level < gadget.level.0 {
            // The sign changes a quarter turn from zero, where a bit's window ends.
            *value = c64::new(-0.5, 0.5) * unit(gadget, level);
        }
    }
    glwe
}

impl Key {
    /// An LWE ciphertext under the source secret becomes one under the ring's.
    pub fn keyswitch(&self, lwe: &[u64]) -> Vec<u64> {
        let (ring, source) = (self.shape.ring, lwe.len() - 1);
        assert_eq!(self.shape.purpose, Purpose::Keyswitch { source });
        let (mut glwe, masks) = (zeros(ring.glwe_len()), ring.fold(&lwe[..source]));
        Multiplier::new(ring).add_product(&mut glwe, self.matrices.get(0), &masks);
        let mut switched = ring.extract(&glwe);
        switched[ring.dimension()] = switched[ring.dimension()].wrapping_add(lwe[source]);
        switched
    }

    /// The GLWE that is the digits of `polynomials` times the matrix of this index.
    pub fn product(&self, index: usize, polynomials: &[u64]) -> Vec<u64> {
        let ring = self.shape.ring;
        let (mut glwe, matrix) = (zeros(ring.glwe_len()), self.matrices.get(index));
        Multiplier::new(ring).add_product(&mut glwe, matrix, &ring.fold(polynomials));
        ring.unfold(&glwe)
    }

    /// For each level j, a GLWE of the rotated accumulator's coefficient j and nothing else, moved
    /// from (bit − 1/2)/B^(j+1) to bit/B^(j+1).
    pub fn trace(&self, rotated: &[c64], gadget: Gadget) -> Folded {
        let ring = self.shape.ring;
        assert_eq!(self.shape.purpose, Purpose::Trace);
        let (mut multiplier, mut image) = (Multiplier::new(ring), zeros(ring.glwe_len()));
        let (mut levels, body) = (zeros(0), ring.dimension() / 2);
        for level in 0..gadget.level.0 {
            let mut glwe = times_monomial(ring, rotated, 2 * ring.degree() - level);
            // Halving before each step, instead of dividing by N once, halves the earlier steps'
            // noise too (ePrint 2025/1088). A half is only known up to 1/2, and in this order of
            // the automorphisms the later steps cancel that doubt.
            for step in 0..self.matrices.len() {
                glwe.iter_mut().for_each(|value| *value *= 0.5);
                automorphism(ring, &mut image, &glwe, power(step));
                self.add_image(&mut multiplier, &mut glwe, &image, step);
            }
            let constant = glwe[body].re + unit(gadget, level) / 2.0;
            glwe[body].re = constant - constant.round();
            levels.extend_from_slice(&glwe);
        }
        levels
    }

    /// Adds to `sum` a GLWE's image by this step's automorphism, switched back to the secret.
    pub(crate) fn add_image(
        &self,
        multiplier: &mut Multiplier,
        sum: &mut [c64],
        image: &[c64],
        step: usize,
    ) {
        let body = self.shape.ring.dimension() / 2;
        for (value, image) in sum[body..].iter_mut().zip(&image[body..]) {
            *value += image;
        }
        multiplier.add_product(sum, self.matrices.get(step), &image[..body]);
    }

    /// The rows of the GGSW whose last rows are `levels`.
    pub fn switch_scheme(&self, levels: &[c64]) -> Folded {
        let ring = self.shape.ring;
        assert_eq!(self.shape.purpose, Purpose::SchemeSwitch);
        let (mut multiplier, mut rows) = (Multiplier::new(ring), zeros(ring.rank() * levels.len()));
        for (index, rows) in rows.chunks_mut(levels.len()).enumerate() {
            let rows = rows.chunks_mut(ring.glwe_len());
            for (row, level) in rows.zip(levels.chunks(ring.glwe_len())) {
                multiplier.add_product(row, self.matrices.get(index), level);
            }
        }
        rows.extend_from_slice(levels);
        rows
    }
}

/// P(X) becomes P(X^power), for each polynomial.
pub(crate) fn automorphism(ring: Ring, images: &mut [c64], polynomials: &[c64], power: usize) {
    let (half, images) = (ring.half(), images.chunks_mut(ring.half()));
    // X^(N/2) = i goes to i^power, which is −i for the first step alone.
    let conjugate = if power % 4 == 3 { -1.0 } else { 1.0 };
    for (image, polynomial) in images.zip(polynomials.chunks(half)) {
        for (index, value) in polynomial.iter().enumerate() {
            let (place, flips) = monomial(index * power, ring.degree());
            let value = c64::new(value.re, conjugate * value.im) * if flips { -1.0 } else { 1.0 };
            image[place & (half - 1)] = match place < half {
                true => value,
                false => c64::new(-value.im, value.re),
            };
        }
    }
}
