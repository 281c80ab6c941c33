//! A sender's phases as the coefficients of GLWE ciphertexts, N to a mask.
//!
//! Under the secret key a mask is stored as its seed. The public key is k encryptions of zero, and a
//! sender adds up their multiples by random polynomials (Lyubashevsky, Peikert and Regev).

use std::io::{Read, Write};
use std::sync::Arc;

use orpheus_kernel::material::Noise;
use orpheus_kernel::ring::Ring;
use tfhe::core_crypto::algorithms::polynomial_algorithms::polynomial_wrapping_add_mul_assign;
use tfhe::core_crypto::commons::math::random::{RandomGenerator, Seed};
use tfhe::core_crypto::prelude::*;

use super::protocol::Protocol;
use crate::bootstrap::sample;
use crate::client::Client;
use crate::error::{Kind, Result};
use crate::files::container::{KeySet, Writer};
use crate::plan::KeyPlan;
use crate::seeded::{Randomness, Seeded};

const SEED_WORDS: usize = 2;

pub struct PublicKey {
    plan: Arc<KeyPlan>,
    pub key_set: KeySet,
    noise: Noise,
    zeros: Vec<Seeded>,
}

#[derive(Clone, Copy)]
pub enum Encryptor<'a> {
    Secret(&'a Client),
    Public(&'a PublicKey),
}

/// How a list of ciphertexts is stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Masks {
    /// Each ciphertext is an LWE with its own seed, as in requests before version 3.
    SeedEach,
    Seeded,
    Whole,
}

impl PublicKey {
    pub fn generate(client: &Client, randomness: Randomness) -> Result<Self> {
        let (plan, mut seeder) = (Arc::clone(&client.plan), randomness.seeder("public key"));
        let noise = plan.file.noise("public", &[64])?.0;
        let zero = |_| client.encrypt_glwe(&[], noise, seeder.as_mut());
        Ok(Self {
            zeros: (0..plan.ring.rank()).map(zero).collect(),
            key_set: client.key_set,
            plan,
            noise,
        })
    }

    pub fn write(&self, sink: &mut dyn Write) -> Result<()> {
        let json = &self.plan.file.json;
        let mut writer = Writer::new(sink, Kind::ProgramPublicKey, self.key_set, json)?;
        self.zeros.iter().try_for_each(|own| own.write(&mut writer))
    }

    pub fn read(protocol: &Protocol, source: &mut dyn Read) -> Result<Self> {
        let (plan, ring) = (Arc::clone(&protocol.plan), protocol.plan.ring);
        let mut reader = protocol.open_key(source, Kind::ProgramPublicKey)?;
        let zeros = (0..ring.rank()).map(|_| Seeded::read(&mut reader, ring.degree()));
        let zeros = zeros.collect::<Result<_>>()?;
        reader.end()?;
        Ok(Self {
            noise: plan.file.noise("public", &[64])?.0,
            key_set: reader.key_set,
            plan,
            zeros,
        })
    }

    /// The mask, and a body for each phase.
    fn encrypt(&self, phases: &[u64], seeder: &mut dyn Seeder) -> Vec<u64> {
        let ring = self.plan.ring;
        let mut generator = RandomGenerator::<DefaultRandomGenerator>::new(seeder.seed());
        let mut glwe = vec![0u64; ring.glwe_words()];
        generator
            .fill_slice_with_random_from_distribution(&mut glwe, self.noise.distribution::<u64>());
        for zero in &self.zeros {
            // A difference of two binary polynomials hides as well as one. Its mean is zero, so the
            // key's error does not push all requests the same way.
            let mut draw = || generator.random_uniform_binary::<u64>();
            let factor = Vec::from_iter((0..ring.degree()).map(|_| draw().wrapping_sub(draw())));
            let (zero, factor) = (zero.expand_glwe(ring), Polynomial::from_container(factor));
            for (sum, own) in glwe
                .chunks_mut(ring.degree())
                .zip(zero.chunks(ring.degree()))
            {
                let mut sum = Polynomial::from_container(sum);
                polynomial_wrapping_add_mul_assign(
                    &mut sum,
                    &Polynomial::from_container(own),
                    &factor,
                );
            }
        }
        glwe.truncate(ring.dimension() + phases.len());
        for (body, phase) in glwe[ring.dimension()..].iter_mut().zip(phases) {
            *body = body.wrapping_add(*phase);
        }
        glwe
    }
}

impl Encryptor<'_> {
    pub(super) fn key_set(self) -> KeySet {
        match self {
            Self::Secret(client) => client.key_set,
            Self::Public(key) => key.key_set,
        }
    }

    pub(super) fn masks(self) -> Masks {
        match self {
            Self::Secret(_) => Masks::Seeded,
            Self::Public(_) => Masks::Whole,
        }
    }

    pub(super) fn encrypt(self, ring: Ring, phases: &[u64], seeder: &mut dyn Seeder) -> Vec<u64> {
        let glwe = |phases: &[u64]| match self {
            Self::Public(key) => key.encrypt(phases, seeder),
            Self::Secret(client) => {
                let Seeded { seed, bodies } =
                    client.encrypt_glwe(phases, client.plan.noise, seeder);
                [
                    &[seed.0 as u64, (seed.0 >> 64) as u64],
                    &bodies[..phases.len()],
                ]
                .concat()
            }
        };
        phases.chunks(ring.degree()).flat_map(glwe).collect()
    }
}

impl Masks {
    /// The words of one mask, and how many ciphertexts share it.
    fn shape(self, ring: Ring) -> (usize, usize) {
        match self {
            Self::SeedEach => (SEED_WORDS, 1),
            Self::Seeded => (SEED_WORDS, ring.degree()),
            Self::Whole => (ring.dimension(), ring.degree()),
        }
    }

    pub fn words(self, ring: Ring, ciphertexts: usize) -> usize {
        let (mask, sharing) = self.shape(ring);
        ciphertexts + mask * ciphertexts.div_ceil(sharing)
    }

    /// The LWE ciphertext at this place of a list. Its mask is grown only now.
    pub fn ciphertext(self, ring: Ring, words: &[u64], place: usize) -> Vec<u64> {
        let (mask_words, sharing) = self.shape(ring);
        let (mask, bodies) = words[place / sharing * (mask_words + sharing)..].split_at(mask_words);
        let (seed, coefficient) = (
            Seed(u128::from(mask[1]) << 64 | u128::from(mask[0])),
            place % sharing,
        );
        let seeded = |count| Seeded {
            seed,
            bodies: vec![bodies[coefficient]; count],
        };
        let glwe = match self {
            Self::SeedEach => return seeded(1).expand(ring.dimension()).remove(0),
            Self::Seeded => seeded(ring.degree()).expand_glwe(ring),
            Self::Whole => [mask, &bodies[..=coefficient]].concat(),
        };
        sample(ring, &glwe, coefficient)
    }
}
