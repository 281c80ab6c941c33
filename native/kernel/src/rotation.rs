//! The blind rotation.

use aligned_vec::avec;
use pulp::c64;

use crate::key::{Key, Purpose};
use crate::material::Gadget;
use crate::product::{MAX_BASE_LOG, Multiplier, flatten_each, fold_each, times_monomial};
use crate::ring::Folded;

pub use crate::product::MissedDigits;

/// tfhe-rs signs a digit of B/2 so that the next one shrinks, and we do not. From this base on,
/// that is worth about 1 % of the key's noise at most; at B = 2 it is a third.
const MIN_BASE_LOG: usize = 4;

/// How many accumulators advance together at most. So many hide the key's memory latency, and
/// still leave room for a GGSW in the second-level cache.
pub const TOGETHER: usize = 8;

/// Whether the kernel's rotation is as good as tfhe-rs's with this gadget: its digits are as small,
/// they fit a product, and an `f64` holds every bit that they keep.
///
/// The key's noise sets no limit. The transform's error, which tfhe-rs has too, is always larger
/// than what an accumulator loses by staying in `f64`.
pub fn is_faithful(gadget: Gadget) -> bool {
    let (base_log, level) = (gadget.base_log.0, gadget.level.0);
    (MIN_BASE_LOG..=MAX_BASE_LOG).contains(&base_log)
        && base_log * level <= f64::MANTISSA_DIGITS as usize
}

/// A batch advances in groups of this size, as equal as they can be.
pub(crate) fn group_size(batch: usize, most: usize) -> usize {
    batch.div_ceil(batch.div_ceil(most).max(1)).max(1)
}

impl Key {
    /// Multiplies each accumulator, clear or encrypted, by X^(−phase) of its own ciphertext. Those
    /// lie one after another, already switched to 2N. Several advance together and share one
    /// reading of the key, and no result depends on the rest of its batch.
    ///
    /// # Panics
    /// If the key is not a rotation's, or the ciphertexts or the accumulators have another size.
    pub fn rotate_each(&self, switched: &[u64], accumulators: &mut [Folded], missed: MissedDigits) {
        assert!(matches!(self.shape.purpose, Purpose::Rotation { .. }));
        let source = self.shape.source();
        assert_eq!(switched.len(), accumulators.len() * (source + 1));
        let together = group_size(accumulators.len(), TOGETHER);
        let lwes = switched.chunks(together * (source + 1));
        for (glwes, lwes) in accumulators.chunks_mut(together).zip(lwes) {
            self.rotate_together(lwes, glwes, missed);
        }
    }

    fn rotate_together(&self, switched: &[u64], glwes: &mut [Folded], missed: MissedDigits) {
        let (ring, source) = (self.shape.ring, self.shape.source());
        let exponent = |word: u64| (word >> (63 - ring.degree().ilog2())) as usize;
        let (mut multiplier, mut flat) = (Multiplier::new(ring), vec![avec![]; glwes.len()]);
        let lwes = switched.chunks(source + 1);
        for ((flat, glwe), lwe) in flat.iter_mut().zip(&*glwes).zip(lwes.clone()) {
            let start = times_monomial(ring, glwe, exponent(lwe[source].wrapping_neg()));
            flatten_each(ring, flat, &start);
        }
        for step in 0..source {
            let (ggsw, next) = (
                self.matrices.get(step),
                self.matrices.get((step + 1) % source),
            );
            // Each product fetches its share of the next GGSW.
            let shares = next.values.chunks(next.values.len() / flat.len());
            for ((flat, lwe), share) in flat.iter_mut().zip(lwes.clone()).zip(shares) {
                multiplier.cmux_rotate_flat(flat, ggsw, (exponent(lwe[step]), missed), share);
            }
        }
        for (glwe, flat) in glwes.iter_mut().zip(&flat) {
            fold_each(ring, glwe, flat);
        }
    }

    /// The rotation of circuit bootstrapping: [`Self::rotate_each`] on copies of one accumulator,
    /// with [`MissedDigits::HalfAddedBack`].
    pub fn rotate(&self, switched: &[u64], accumulator: &[c64]) -> Vec<Folded> {
        let count = switched.len() / (self.shape.source() + 1);
        let mut glwes = vec![Folded::from_slice(0, accumulator); count];
        self.rotate_each(switched, &mut glwes, MissedDigits::HalfAddedBack);
        glwes
    }
}
