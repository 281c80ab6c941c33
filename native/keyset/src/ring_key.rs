//! Keys made of GLWE rows. Each matrix is stored as one section: the seed of its masks, its bodies.

use orpheus_kernel::key::{Key, KeyShape, Purpose};
use orpheus_kernel::material::Noise;
use orpheus_kernel::ring::Ring;
use rayon::prelude::*;
use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::*;

use crate::container::{Reader, Writer};
use crate::error::{Result, refuse};
use crate::keys::{Secret, read_seeded, write_seeded};
use crate::monitor::{Monitor, proceed};
use crate::parameter_file::{File, StatedKey};

/// How many matrices are encrypted between two chances to stop.
const MATRICES_AT_ONCE: usize = 32;

#[derive(Clone, Copy)]
pub struct RingKey {
    pub shape: KeyShape,
    pub noise: Noise,
}

impl RingKey {
    /// The key that the file states under `name`.
    pub fn new(file: &File, name: &str, purpose: Purpose, ring: Ring) -> Result<Self> {
        let StatedKey { gadget, noise, .. } = file.key(name, &[64])?;
        let shape = KeyShape::new(purpose, ring, gadget)
            .map_err(|error| refuse(format!("{name}: {error}")))?;
        Ok(Self { shape, noise })
    }

    /// The keyswitch from `source` bits to a short secret, whose dimension and degree the file
    /// states under these two names.
    pub fn keyswitch(
        file: &File,
        name: &str,
        source: usize,
        (dimension, degree): (&str, &str),
    ) -> Result<Self> {
        let n = file.integer(dimension, 32..=16384)?;
        let small = file.power_of_two(degree, 32..=n)?;
        if !n.is_multiple_of(small) {
            return Err(refuse(format!(
                "{dimension} is {n}, and must be a multiple of {degree} = {small}"
            )));
        }
        let ring = Ring::new(n / small, small).map_err(refuse)?;
        Self::new(file, name, Purpose::Keyswitch { source }, ring)
    }

    pub fn write(
        self,
        (source, target): (&Secret, &Secret),
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let (source, target) = (source.as_ref(), target.as_ref());
        // The masks' seed is published. The noise has a seed of its own, which never is.
        let seeds = |matrix| (matrix, seeder.seed(), seeder.seed());
        let matrices: Vec<_> = (0..self.shape.matrices()).map(seeds).collect();
        for part in matrices.chunks(MATRICES_AT_ONCE) {
            proceed(monitor)?;
            let encrypt = |&(matrix, masks, noise): &(usize, Seed, Seed)| {
                let plaintexts = self.shape.plaintexts(matrix, source, target);
                (masks, self.bodies(plaintexts, target, masks, noise))
            };
            for (masks, bodies) in part.par_iter().map(encrypt).collect::<Vec<_>>() {
                write_seeded(writer, masks, &bodies)?;
            }
        }
        Ok(())
    }

    pub fn read(self, reader: &mut Reader<'_>) -> Result<Key> {
        let (ring, (size, degree)) = (self.shape.ring(), self.sizes());
        let stored = (0..self.shape.matrices())
            .map(|_| read_seeded::<u64>(reader, self.shape.rows() * ring.degree()))
            .collect::<Result<Vec<_>>>()?;
        let rows = |matrix: usize| {
            let ((seed, bodies), native) = (&stored[matrix], CiphertextModulus::new_native());
            SeededGlweCiphertextList::from_container(
                &bodies[..],
                size,
                degree,
                seed.clone(),
                native,
            )
            .decompress_into_glwe_ciphertext_list()
            .into_container()
        };
        Key::from_rows(self.shape, &mut || true, &rows).map_err(refuse)
    }

    fn bodies(self, plaintexts: Vec<u64>, secret: &[u64], masks: Seed, noise: Seed) -> Vec<u64> {
        let ((size, degree), native) = (self.sizes(), CiphertextModulus::new_native());
        let bodies = vec![0; plaintexts.len()];
        let mut rows =
            SeededGlweCiphertextList::from_container(bodies, size, degree, masks.into(), native);
        encrypt_seeded_glwe_ciphertext_list(
            &GlweSecretKey::from_container(secret, degree),
            &mut rows,
            &PlaintextList::from_container(plaintexts),
            self.noise.distribution::<u64>(),
            &mut DeterministicSeeder::<DefaultRandomGenerator>::new(noise),
        );
        rows.into_container()
    }

    fn sizes(self) -> (GlweSize, PolynomialSize) {
        let ring = self.shape.ring();
        (ring.glwe_size(), ring.polynomial_size())
    }

    pub fn bytes(self) -> usize {
        8 * self.shape.matrices() * self.shape.rows() * self.shape.ring().glwe_words()
    }
}
