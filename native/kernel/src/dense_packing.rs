//! Packing by automorphisms with one LWE ciphertext in each coefficient (Chen, Dai, Kim and Song,
//! ePrint 2020/015), for about one automorphism a ciphertext.
//!
//! Step s of the trace joins two GLWEs of 2^s entries each. Entries are joined as they come, like
//! the carries of a binary counter, so log2 N GLWEs are held at most. That puts entry i at the
//! coefficient whose index is i with its bits reversed.

use crate::key::{Key, Purpose, power};
use crate::product::{Multiplier, times_monomial};
use crate::ring::{Folded, Ring, zeros};
use crate::steps::automorphism;

/// The coefficient that holds entry `index`.
pub fn place(ring: Ring, index: usize) -> usize {
    index.reverse_bits() >> (usize::BITS - ring.degree().ilog2())
}

pub struct Packer<'a> {
    key: &'a Key,
    multiplier: Multiplier,
    /// At s, a GLWE of 2^s entries that waits for the next 2^s. The last one is full.
    waiting: Vec<Option<Folded>>,
}

impl<'a> Packer<'a> {
    /// # Panics
    /// If the key is not a trace's.
    pub fn new(key: &'a Key) -> Self {
        assert_eq!(key.shape.purpose, Purpose::Trace);
        Self {
            key,
            multiplier: Multiplier::new(key.shape.ring),
            waiting: vec![None; key.shape.matrices() + 1],
        }
    }

    /// # Panics
    /// If the ciphertext has another size than the key's ring, or N are packed already.
    pub fn push(&mut self, lwe: &[u64]) {
        assert!(self.waiting[self.key.shape.matrices()].is_none());
        let (mut glwe, mut step) = (self.key.shape.ring.embedded(lwe, false), 0);
        while let Some(earlier) = self.waiting[step].take() {
            glwe = self.joined(step, earlier, Some(glwe));
            step += 1;
        }
        self.waiting[step] = Some(glwe);
    }

    /// The GLWE of the entries so far, with zero in its other coefficients. The next starts empty.
    ///
    /// # Panics
    /// If there is no entry.
    pub fn take(&mut self) -> Vec<u64> {
        let (steps, mut later) = (self.key.shape.matrices(), None);
        for step in 0..steps {
            later = match self.waiting[step].take() {
                Some(earlier) => Some(self.joined(step, earlier, later)),
                None => later.map(|alone| self.joined(step, alone, None)),
            };
        }
        let glwe = self.waiting[steps].take().or(later);
        self.key.shape.ring.unfold(&glwe.expect("an entry"))
    }

    /// With d = N/2^(step + 1), the step's automorphism τ negates X^d and fixes X^2d. So on the
    /// multiples of d, (a + X^d·b)/2 + τ(a − X^d·b)/2 has a at the even ones and b at the odd ones.
    fn joined(&mut self, step: usize, a: Folded, b: Option<Folded>) -> Folded {
        let ring = self.key.shape.ring;
        let b = b.map(|b| times_monomial(ring, &b, ring.degree() >> (step + 1)));
        let (mut sum, mut difference) = (a, b.unwrap_or_else(|| zeros(ring.glwe_len())));
        for (a, b) in sum.iter_mut().zip(&mut difference[..]) {
            (*a, *b) = ((*a + *b) * 0.5, (*a - *b) * 0.5);
        }
        let mut image = zeros(ring.glwe_len());
        automorphism(ring, &mut image, &difference, power(step));
        self.key
            .add_image(&mut self.multiplier, &mut sum, &image, step);
        sum
    }
}
