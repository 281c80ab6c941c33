//! Randomness, and ciphertexts whose masks are stored as a seed.

use orpheus_kernel::ring::Ring;
use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::*;

use crate::error::Result;
use crate::files::container::{Reader, Writer};

pub type Secret = LweSecretKeyOwned<u64>;

/// Where secrets, masks and noise come from.
#[derive(Clone, Copy, Debug)]
pub enum Randomness {
    System,
    /// For tests only: whoever guesses the seed has the secrets.
    InsecureSeed(u64),
}

impl Randomness {
    /// A seed gives each purpose a stream of its own.
    pub fn seeder(self, purpose: &str) -> Box<dyn Seeder> {
        let Self::InsecureSeed(seed) = self else {
            return new_seeder();
        };
        let derived: [u128; 2] = bytemuck::cast(blake3::derive_key(purpose, &seed.to_le_bytes()));
        Box::new(DeterministicSeeder::<DefaultRandomGenerator>::new(Seed(
            derived[0],
        )))
    }
}

/// In a file it ends a section.
#[derive(Clone)]
pub struct Seeded<Word = u64> {
    pub seed: Seed,
    pub bodies: Vec<Word>,
}

impl<Word: bytemuck::Pod> Seeded<Word> {
    pub fn write(&self, writer: &mut Writer<'_>) -> Result<()> {
        writer.write(&[self.seed.0])?;
        writer.write(&self.bodies)?;
        writer.end_section()
    }

    pub fn read(reader: &mut Reader<'_>, words: usize) -> Result<Self> {
        let (seed, bodies) = (Seed(reader.one()?), reader.read(words)?);
        reader.end_section()?;
        Ok(Self { seed, bodies })
    }
}

impl Seeded {
    pub(crate) fn as_glwe(&self, ring: Ring) -> SeededGlweCiphertextOwned<u64> {
        let (bodies, native) = (self.bodies.clone(), CiphertextModulus::new_native());
        SeededGlweCiphertext::from_container(bodies, ring.glwe_size(), self.seed.into(), native)
    }

    /// As one GLWE ciphertext, with its mask grown again.
    pub(crate) fn expand_glwe(&self, ring: Ring) -> Vec<u64> {
        self.as_glwe(ring)
            .decompress_into_glwe_ciphertext()
            .into_container()
    }

    /// As LWE ciphertexts of this dimension, with their masks grown again.
    pub fn expand(&self, dimension: usize) -> Vec<Vec<u64>> {
        let (size, native) = (LweSize(dimension + 1), CiphertextModulus::new_native());
        let list = SeededLweCiphertextList::from_container(
            &self.bodies[..],
            size,
            self.seed.into(),
            native,
        );
        let list = list.decompress_into_lwe_ciphertext_list();
        list.as_ref().chunks(size.0).map(<[u64]>::to_vec).collect()
    }
}
