//! A whole multi-bit rotation: its start, each step's angles, and its end.

use aligned_vec::avec;
use bytemuck::cast_slice_mut;

use super::MultiBitKey;
use super::step::Stepper;
use crate::decomposition::{Decomposer, OVERHANG};
use crate::product::{flatten_each, fold_each, times_monomial};
use crate::ring::Folded;
use crate::rotation::group_size;
use crate::transform::Walk;
use crate::vectors::{Job, Vectors};

/// How far ahead the key is fetched, in `f64` values. The CPU drops a prefetch when memory is busy,
/// and a line that is missed costs little only while its neighbours are still on their way.
const LEAD: usize = 1536;

impl MultiBitKey {
    /// Multiplies each accumulator, in the extended ring, by X^(−phase) of its own ciphertext.
    /// Those lie one after another, each from [`super::MultiBitShape::switch`]. No result depends on
    /// the rest of its batch.
    ///
    /// # Panics
    /// If the ciphertexts or the accumulators have another size.
    pub fn rotate_each(&self, switched: &[u64], accumulators: &mut [Folded]) {
        let shape = self.shape;
        let (len, together) = (
            shape.switched_len(),
            group_size(accumulators.len(), shape.together()),
        );
        assert_eq!(switched.len(), accumulators.len() * len);
        for (glwes, switched) in accumulators
            .chunks_mut(together)
            .zip(switched.chunks(together * len))
        {
            let rotation = Rotation {
                key: self,
                switched,
                glwes,
            };
            self.tree.instructions.dispatch(self.tree.lanes, rotation);
        }
    }
}

struct Rotation<'a> {
    key: &'a MultiBitKey,
    switched: &'a [u64],
    glwes: &'a mut [Folded],
}

impl Job for Rotation<'_> {
    type Output = ();

    #[inline(always)]
    fn with<const W: usize, V: Vectors<W>>(self, v: V) {
        let (key, shape, ring) = (self.key, self.key.shape, self.key.shape.extended);
        let (len, words) = (shape.switched_len(), 2 * shape.angles() - 1);
        let exponent = |word: u64| (word >> (63 - ring.degree().ilog2())) as usize;
        let (count, columns) = (self.glwes.len(), ring.rank() + 1);
        let (mut flat, stride) = (avec![], ring.degree() + OVERHANG);
        let (decomposer, lwes) = (
            Decomposer {
                v,
                width: count * columns,
            },
            self.switched.chunks(len),
        );

        let mut state = avec![0.0; count * ring.glwe_words()];
        let state = cast_slice_mut(&mut state);
        for (index, (glwe, lwe)) in self.glwes.iter().zip(lwes.clone()).enumerate() {
            let centres = lwe[..len - 1]
                .chunks(words)
                .map(|group| exponent(group[words - 1]) / 2);
            let start = centres.sum::<usize>() + exponent(lwe[len - 1].wrapping_neg());
            flatten_each(ring, &mut flat, &times_monomial(ring, glwe, start));
            for (column, flat) in flat.chunks(stride).enumerate() {
                decomposer.put_scaled(state, index * columns + column, flat, 1.0);
            }
        }

        let (mut stepper, mut angles) = (Stepper::new(v, key, count), vec![]);
        let step_len = shape.step_len();
        for (step, values) in key.values.chunks(step_len).enumerate() {
            angles.clear();
            for lwe in lwes.clone() {
                let group = &lwe[step * words..][..words];
                let total = exponent(group[words - 1]);
                let own = group[..words / 2].iter().map(|&word| exponent(word));
                angles.extend(
                    [0].into_iter()
                        .chain(own)
                        .map(|own| (2 * own).wrapping_sub(total)),
                );
            }
            let upcoming = (step * step_len + LEAD).min(key.values.len() - step_len);
            stepper.step(
                state,
                step == 0,
                values,
                &angles,
                &key.values[upcoming..][..step_len],
            );
        }

        Walk::new(v, &key.tree, count * columns).join_top(state);
        for (index, glwe) in self.glwes.iter_mut().enumerate() {
            for (column, flat) in flat.chunks_mut(stride).enumerate() {
                decomposer.put_back(flat, state, index * columns + column);
            }
            fold_each(ring, glwe, &flat);
        }
    }
}
