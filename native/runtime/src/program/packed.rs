//! Many ciphertexts in a few kilobytes: each is one coefficient of a GLWE of rank 1, whose words are
//! then rounded. `orpheus/program/wire.py` has the noise that this adds.
//!
//! Each GLWE is stored as its mask and then the bodies in use, each padded to a whole byte.

use orpheus_kernel::dense_packing::{Packer, place};
use orpheus_kernel::ring::Ring;
use rayon::prelude::*;

use crate::bootstrap::sample;
use crate::files::bits::{from_high_bits, high_bits};
use crate::plan::KeyPlan;
use crate::server::Server;
use crate::subring::{narrowed, widened};

/// The bits that are kept of each word. A body's rounding is not multiplied by the secret, so it
/// can be coarser.
#[derive(Clone, Copy)]
pub struct Rounding {
    pub mask: usize,
    pub body: usize,
}

/// How ciphertexts under a plan's data secret are stored.
#[derive(Clone, Copy)]
pub enum Packing {
    /// As they are, under a plan that has no key for replies.
    None,
    Dense(Ring, Rounding),
}

impl Packing {
    pub fn of(plan: &KeyPlan, rounding: Rounding) -> Self {
        plan.reply
            .map_or(Self::None, |reply| Self::Dense(reply.ring, rounding))
    }

    pub fn of_reply(plan: &KeyPlan) -> Self {
        plan.reply.map_or(Self::None, |reply| {
            let longer = reply.ring.degree().ilog2().saturating_sub(10) as usize / 2;
            let (mask, body) = (reply.bits + longer, reply.bits - 4);
            Self::Dense(reply.ring, Rounding { mask, body })
        })
    }

    pub fn bytes(self, plan: &KeyPlan, count: usize) -> usize {
        let Self::Dense(ring, rounding) = self else {
            return 8 * plan.lwe_words() * count;
        };
        let masks = count.div_ceil(ring.degree()) * ring.degree();
        masks * rounding.mask / 8 + (count * rounding.body).div_ceil(8)
    }

    /// Each ciphertext is first doubled so many times.
    pub fn pack(self, server: &Server, lwes: &[(&[u64], usize)]) -> Vec<u8> {
        let doubled =
            |&(lwe, shift): &(&[u64], usize)| Vec::from_iter(lwe.iter().map(|word| word << shift));
        let (Self::Dense(ring, rounding), Some(reply)) = (self, server.plan.reply) else {
            return bytemuck::cast_slice(&Vec::from_iter(lwes.iter().flat_map(doubled))).to_vec();
        };
        let rounded = |words: &[u64], width: usize| {
            let words = words
                .iter()
                .map(|word| word.wrapping_add(1 << (63 - width)));
            high_bits(&Vec::from_iter(words), width)
        };
        let glwe = |lwes: &[(&[u64], usize)]| {
            let mut packer = Packer::new(server.ring_key(reply.key));
            for lwe in lwes {
                packer.push(&widened(&doubled(lwe), server.plan.ring, ring));
            }
            let glwe = packer.take();
            let (mask, body) = glwe.split_at(ring.degree());
            let bodies = Vec::from_iter((0..lwes.len()).map(|index| body[place(ring, index)]));
            [
                rounded(mask, rounding.mask),
                rounded(&bodies, rounding.body),
            ]
            .concat()
        };
        lwes.par_chunks(ring.degree()).flat_map_iter(glwe).collect()
    }

    /// Gives `take` each of the `count` LWE ciphertexts, under the data secret.
    ///
    /// # Panics
    /// Unless there are [`Self::bytes`] bytes.
    pub fn unpack(
        self,
        plan: &KeyPlan,
        bytes: &[u8],
        count: usize,
        mut take: impl FnMut(Vec<u64>),
    ) {
        assert_eq!(bytes.len(), self.bytes(plan, count));
        let Self::Dense(ring, rounding) = self else {
            let each = bytes.chunks(8 * plan.lwe_words());
            return each.for_each(|lwe| take(from_high_bits(lwe, 64)));
        };
        let glwes = bytes.chunks(self.bytes(plan, ring.degree()));
        for (first, bytes) in (0..count).step_by(ring.degree()).zip(glwes) {
            let (mask, bodies) = bytes.split_at(ring.degree() * rounding.mask / 8);
            let mut glwe = from_high_bits(mask, rounding.mask);
            glwe.resize(ring.glwe_words(), 0);
            let bodies = from_high_bits(bodies, rounding.body).into_iter();
            for (index, body) in bodies.take(count - first).enumerate() {
                glwe[ring.degree() + place(ring, index)] = body;
                take(narrowed(
                    &sample(ring, &glwe, place(ring, index)),
                    ring,
                    plan.ring,
                ));
            }
        }
    }
}
