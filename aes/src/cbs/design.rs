//! The secrets and keys of circuit bootstrapping, under the names that `aes_cbs` gives them.

use orpheus_operators::material::Gadget;
use orpheus_operators::ring::{Key, KeyShape, MOST_BASE_LOG, Purpose, Ring, slots};
use rayon::prelude::*;
use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::*;

use crate::container::{Reader, Writer};
use crate::error::Result;
use crate::keys::{Noise, Secret, read_seeded, write_seeded};
use crate::method::{Monitor, proceed};
use crate::parameters::{File, refuse};

/// The places of the secrets in the client's key.
pub const DATA: usize = 0;
pub const SHORT: usize = 1;

const KEY_BYTES_LIMIT: usize = 8 << 30;
/// How many matrices are encrypted between two chances to stop.
const MATRICES_AT_ONCE: usize = 32;

#[derive(Clone)]
pub struct Design {
    pub ks: RingKey,
    pub pbs: RingKey,
    pub trace: RingKey,
    pub scheme_switch: RingKey,
    /// The gadget of the GGSW ciphertexts that the bits become.
    pub selector: Gadget,
}

/// A key as it is stored: one section a matrix, with the seed of its masks and its bodies.
#[derive(Clone, Copy)]
pub struct RingKey {
    pub shape: KeyShape,
    noise: Noise,
}

impl Design {
    pub fn new(file: &File) -> Result<Self> {
        if let Some(p) = file.arguments.get("p").filter(|p| p.as_u64() != Some(2)) {
            return Err(refuse(format!(
                "they are for p = {p}, and circuit bootstrapping works on bits"
            )));
        }
        let degree = file.power_of_two("N", 32..=16384)?;
        let ring = Ring::new(file.integer("k", 1..=16)?, degree).map_err(refuse)?;
        let n = file.integer("n", 32..=16384)?;
        let small_degree = file.power_of_two("lwe_N", 32..=n)?;
        if !n.is_multiple_of(small_degree) {
            return Err(refuse(format!(
                "n is {n}, and must be a multiple of lwe_N = {small_degree}"
            )));
        }
        let small_ring = Ring::new(n / small_degree, small_degree).map_err(refuse)?;
        let key = |name: &str, purpose, ring| -> Result<RingKey> {
            let stated = file.key(name, &[64])?;
            let (base_log, level, noise) = (stated.base_log, stated.level, stated.noise);
            let shape = KeyShape::new(purpose, ring, Gadget { base_log, level })
                .map_err(|error| refuse(format!("{name}: {error}")))?;
            Ok(RingKey { shape, noise })
        };
        let selector = Gadget::new(
            file.integer("selector_base_log", 1..=MOST_BASE_LOG)?,
            file.integer("selector_level", 1..=degree / 2)?,
            63,
        );
        let source = ring.dimension();
        let design = Self {
            ks: key("ks", Purpose::Keyswitch { source }, small_ring)?,
            pbs: key("pbs", Purpose::Rotation { source: n }, ring)?,
            trace: key("trace", Purpose::Trace, ring)?,
            scheme_switch: key("scheme_switch", Purpose::SchemeSwitch, ring)?,
            selector: selector.map_err(|error| refuse(format!("selector: {error}")))?,
        };
        let bytes = design.keys().map(|(key, ..)| key.bytes());
        if bytes.iter().sum::<usize>() > KEY_BYTES_LIMIT {
            return Err(refuse(
                "their keys would take over 8 GiB, the engine's limit",
            ));
        }
        Ok(design)
    }

    pub fn ring(&self) -> Ring {
        self.pbs.shape.ring()
    }

    /// Of the modulus that a bit is switched to: 2N over the tables that share a rotation.
    pub fn log2_switched_modulus(&self) -> usize {
        (2 * self.ring().degree() / slots(self.selector)).ilog2() as usize
    }

    pub fn secret_dimensions(&self) -> Vec<usize> {
        vec![self.ring().dimension(), self.pbs.shape.source()]
    }

    /// Fresh ciphertexts are as noisy as a key under the same secret, so they are as secure.
    pub fn data_noise(&self) -> Noise {
        self.pbs.noise
    }

    /// In the order of the file, each with the secret that it encrypts and the one that it is under.
    fn keys(&self) -> [(RingKey, usize, usize); 4] {
        [
            (self.ks, DATA, SHORT),
            (self.pbs, SHORT, DATA),
            (self.trace, DATA, DATA),
            (self.scheme_switch, DATA, DATA),
        ]
    }

    pub fn write_keys(
        &self,
        secrets: &[Secret],
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        for (key, source, target) in self.keys() {
            let (source, target) = (secrets[source].as_ref(), secrets[target].as_ref());
            // The masks' seed is published. The noise has a seed of its own, which never is.
            let seeds = |matrix| (matrix, seeder.seed(), seeder.seed());
            let matrices: Vec<_> = (0..key.shape.matrices()).map(seeds).collect();
            for part in matrices.chunks(MATRICES_AT_ONCE) {
                proceed(monitor)?;
                let encrypt = |&(matrix, masks, noise): &(usize, Seed, Seed)| {
                    let plaintexts = key.shape.plaintexts(matrix, source, target);
                    (masks, key.bodies(plaintexts, target, masks, noise))
                };
                for (masks, bodies) in part.par_iter().map(encrypt).collect::<Vec<_>>() {
                    write_seeded(writer, masks, &bodies)?;
                }
            }
            monitor.advance(1);
        }
        Ok(())
    }
}

impl RingKey {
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
        (GlweSize(ring.rank() + 1), PolynomialSize(ring.degree()))
    }

    fn bytes(self) -> usize {
        8 * self.shape.matrices() * self.shape.rows() * self.shape.ring().glwe_words()
    }
}
