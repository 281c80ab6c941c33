//! Keys made of GLWE rows, which several steps have. Each matrix is stored as one section.

use orpheus_kernel::key::{self, KeyShape, Purpose};
use orpheus_kernel::material::Noise;
use orpheus_kernel::ring::Ring;
use rayon::prelude::*;
use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::*;

use super::{Key, PlannedKey};
use crate::error::{Result, refuse};
use crate::files::container::{Reader, Writer};
use crate::files::parameters::{File, StatedKey};
use crate::monitor::{Monitor, proceed};
use crate::seeded::{Secret, Seeded};

/// How many matrices are encrypted between two chances to stop.
const MATRICES_AT_ONCE: usize = 32;

#[derive(Clone, Copy)]
pub struct RingKey {
    pub shape: KeyShape,
    pub noise: Noise,
}

struct Planned(RingKey, fn(key::Key) -> Key);

impl RingKey {
    /// The key that the file states under `name`.
    pub fn new(file: &File, name: &str, purpose: Purpose, ring: Ring) -> Result<Self> {
        let StatedKey { gadget, noise, .. } = file.key(name, &[64])?;
        let shape = KeyShape::new(purpose, ring, gadget)
            .map_err(|error| refuse(format!("{name}: {error}")))?;
        Ok(Self { shape, noise })
    }

    /// `role` says which step the server uses it for.
    pub fn used_as(self, role: fn(key::Key) -> Key) -> Box<dyn PlannedKey> {
        Box::new(Planned(self, role))
    }

    /// Encrypts the first secret under the second.
    pub fn write(
        self,
        (source, target): (&[u64], &[u64]),
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        // The masks' seed is published. The noise has a seed of its own, which never is.
        let seeds = |matrix| (matrix, seeder.seed(), seeder.seed());
        let matrices: Vec<_> = (0..self.shape.matrices()).map(seeds).collect();
        for part in matrices.chunks(MATRICES_AT_ONCE) {
            proceed(monitor)?;
            let encrypt = |&(matrix, masks, noise): &(usize, Seed, Seed)| {
                let plaintexts = self.shape.plaintexts(matrix, source, target);
                self.encrypt(plaintexts, target, masks, noise)
            };
            for stored in part.par_iter().map(encrypt).collect::<Vec<_>>() {
                stored.write(writer)?;
            }
        }
        Ok(())
    }

    /// What gives each matrix's rows, by its index.
    pub fn read(
        self,
        reader: &mut Reader<'_>,
    ) -> Result<impl Fn(usize) -> Vec<u64> + Sync + use<>> {
        let stored = (0..self.shape.matrices())
            .map(|_| Seeded::read(reader, self.shape.rows() * self.shape.ring().degree()))
            .collect::<Result<Vec<_>>>()?;
        Ok(move |matrix: usize| {
            let rows = self.rows(stored[matrix].clone());
            rows.decompress_into_glwe_ciphertext_list().into_container()
        })
    }

    fn rows(self, stored: Seeded) -> SeededGlweCiphertextListOwned<u64> {
        let (ring, native) = (self.shape.ring(), CiphertextModulus::new_native());
        let (size, degree) = (ring.glwe_size(), ring.polynomial_size());
        SeededGlweCiphertextList::from_container(
            stored.bodies,
            size,
            degree,
            stored.seed.into(),
            native,
        )
    }

    fn encrypt(self, plaintexts: Vec<u64>, secret: &[u64], seed: Seed, noise: Seed) -> Seeded {
        let bodies = vec![0; plaintexts.len()];
        let mut rows = self.rows(Seeded { seed, bodies });
        encrypt_seeded_glwe_ciphertext_list(
            &GlweSecretKey::from_container(secret, self.shape.ring().polynomial_size()),
            &mut rows,
            &PlaintextList::from_container(plaintexts),
            self.noise.distribution::<u64>(),
            &mut DeterministicSeeder::<DefaultRandomGenerator>::new(noise),
        );
        let bodies = rows.into_container();
        Seeded { seed, bodies }
    }
}

impl PlannedKey for Planned {
    fn bytes(&self) -> usize {
        self.0.shape.bytes()
    }

    fn write(
        &self,
        (source, target): (&Secret, &Secret),
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        self.0
            .write((source.as_ref(), target.as_ref()), seeder, writer, monitor)
    }

    fn read(&self, reader: &mut Reader<'_>) -> Result<Key> {
        key::Key::from_rows(self.0.shape, &mut || true, &self.0.read(reader)?)
            .map(self.1)
            .map_err(refuse)
    }
}
