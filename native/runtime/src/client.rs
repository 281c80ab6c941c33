//! The client: the only holder of secrets.

use std::io::{Read, Write};
use std::sync::Arc;

use orpheus_ir::graph::HALF;
use orpheus_kernel::material::Noise;
use orpheus_kernel::modulus_switch::native;
use orpheus_kernel::ring::Ring;
use tfhe::core_crypto::prelude::*;

use crate::error::{Error, Kind, Result, refuse};
use crate::files::bytes::{self, ByteReader, ByteSink, ByteWriter, decode};
use crate::files::compressed::CompressedReader;
use crate::files::container::{KeySet, Reader, Writer, read_up_to};
use crate::monitor::{Monitor, Probe, proceed};
use crate::plan::{KeyPlan, SecretId};
use crate::seeded::{Randomness, Secret, Seeded};
use crate::subring::widened;

pub struct Client {
    pub plan: Arc<KeyPlan>,
    pub key_set: KeySet,
    secrets: Vec<Secret>,
}

impl Client {
    /// Draws new secrets, and writes the server key that goes with them. A plan that imports
    /// another key set's ciphertexts needs that set's client.
    pub fn generate(
        plan: Arc<KeyPlan>,
        imported: Option<&Self>,
        randomness: Randomness,
        server_key: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let mut seeder = randomness.seeder("keys");
        let client = Self::draw(plan, None, seeder.as_mut());
        let (kind, json) = (client.plan.kinds.1, &client.plan.file.json);
        let mut writer =
            Writer::of_version(kind.version(), server_key, kind, client.key_set, json)?;
        if kind == Kind::ProgramServerKey {
            writer.write(&[imported.map_or(0, |other| other.key_set.0)])?;
            writer.end_section()?;
        }
        client.write_keys(imported, seeder.as_mut(), &mut writer, monitor)?;
        Ok(client)
    }

    /// New secrets, but for the data secret if that is given.
    pub fn draw(plan: Arc<KeyPlan>, data: Option<Secret>, seeder: &mut dyn Seeder) -> Self {
        let key_set = KeySet(seeder.seed().0);
        let mut generator = SecretRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed());
        let draw =
            |&dimension| Secret::generate_new_binary(LweDimension(dimension), &mut generator);
        let drawn = plan.secrets[usize::from(data.is_some())..].iter().map(draw);
        let secrets = data.into_iter().chain(drawn).collect();
        Self {
            plan,
            key_set,
            secrets,
        }
    }

    /// Every key of the plan, in its order.
    pub fn write_keys(
        &self,
        imported: Option<&Self>,
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        if self.plan.import.map(|import| import.1) != imported.map(|other| other.plan.secrets[0]) {
            return Err(refuse(
                "they are for another AES client key than the one given",
            ));
        }
        let secret = |id| match id {
            SecretId::Data(ring) => self.data_secret(ring),
            SecretId::Short(place) => self.secrets[place].clone(),
            SecretId::Imported => imported.expect("checked above").secrets[0].clone(),
        };
        for (key, source, target) in &self.plan.keys {
            proceed(monitor)?;
            key.write(
                (&secret(*source), &secret(*target)),
                seeder,
                writer,
                monitor,
            )?;
        }
        Ok(())
    }

    /// One section, with a byte for each secret bit.
    pub fn write(&self, sink: &mut dyn Write) -> Result<()> {
        let mut writer = Writer::new(sink, self.plan.kinds.0, self.key_set, &self.plan.file.json)?;
        let bits = self.secrets.iter().flat_map(AsRef::as_ref);
        writer.write(&Vec::from_iter(bits.map(|&bit| bit as u8)))?;
        writer.end_section()
    }

    /// `reader` has read the header, whose parameters `plan` is for.
    pub fn read(plan: Arc<KeyPlan>, mut reader: Reader<'_>) -> Result<Self> {
        let mut secrets = vec![];
        for &dimension in &plan.secrets {
            let bits = reader.read::<u8>(dimension)?.into_iter().map(u64::from);
            secrets.push(Secret::from_container(bits.collect()));
        }
        reader.end_section()?;
        reader.end()?;
        let key_set = reader.key_set;
        Ok(Self {
            plan,
            key_set,
            secrets,
        })
    }

    /// LWE ciphertexts of these phases, under the data secret.
    pub fn encrypt_phases(&self, phases: &[u64], seeder: &mut dyn Seeder) -> Seeded {
        let (size, seed) = (LweSize(self.plan.lwe_words()), seeder.seed());
        let (count, modulus) = (
            LweCiphertextCount(phases.len()),
            CiphertextModulus::new_native(),
        );
        let mut list = SeededLweCiphertextList::new(0, size, count, seed.into(), modulus);
        let (phases, noise) = (
            PlaintextList::from_container(phases),
            self.plan.noise.distribution(),
        );
        encrypt_seeded_lwe_ciphertext_list(&self.secrets[0], &mut list, &phases, noise, seeder);
        let bodies = list.into_container();
        Seeded { seed, bodies }
    }

    /// A GLWE ciphertext whose first coefficients are these phases, and whose others are zero.
    pub(crate) fn encrypt_glwe(
        &self,
        phases: &[u64],
        noise: Noise,
        seeder: &mut dyn Seeder,
    ) -> Seeded {
        let (ring, seed) = (self.plan.ring, seeder.seed());
        let mut plaintexts = phases.to_vec();
        plaintexts.resize(ring.degree(), 0);
        let mut glwe = Seeded {
            seed,
            bodies: vec![0; ring.degree()],
        }
        .as_glwe(ring);
        encrypt_seeded_glwe_ciphertext(
            &GlweSecretKey::from_container(self.secrets[0].as_ref(), ring.polynomial_size()),
            &mut glwe,
            &PlaintextList::from_container(plaintexts),
            noise.distribution::<u64>(),
            seeder,
        );
        let bodies = glwe.into_container();
        Seeded { seed, bodies }
    }

    /// Each bit at 1/2, the lowest first.
    pub fn encrypt_bits(&self, bytes: &[u8], seeder: &mut dyn Seeder) -> Seeded {
        let bits = |byte: &u8| [0, 1, 2, 3, 4, 5, 6, 7].map(|i| u64::from(byte >> i & 1) * HALF);
        self.encrypt_phases(&Vec::from_iter(bytes.iter().flat_map(bits)), seeder)
    }

    /// Encrypts bytes into a ciphertext file, and returns their count.
    pub fn encrypt(
        &self,
        source: &mut dyn Read,
        sink: &mut dyn Write,
        randomness: Randomness,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let (mut seeder, mut writer) = (
            randomness.seeder("data"),
            ByteWriter::new(sink, self.key_set)?,
        );
        let encrypt = |block: &[u8]| {
            let bits = self
                .encrypt_bits(block, seeder.as_mut())
                .expand(self.plan.secrets[0]);
            writer.write(&Vec::from_iter(bits.iter().map(Vec::as_slice)))
        };
        let total = copy(|| read_up_to(source, 16), encrypt, monitor)?;
        writer.finish().map(|()| total)
    }

    /// Takes a ciphertext file, compressed or not, and returns the count of bytes. On an error,
    /// discard what has reached `sink`.
    pub fn decrypt(
        &self,
        source: &mut dyn Read,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let reader = bytes::open(source)?;
        self.key_set.check(reader.key_set, reader.kind)?;
        let write = |piece: &[u8]| sink.write_all(piece).map_err(Error::Write);
        let total = if reader.kind == Kind::CompressedCiphertexts {
            let ring = self.plan.compression.ok_or(Error::Compressed)?.1.ring();
            let mut reader = CompressedReader::new(reader, ring, self.data_secret(ring))?;
            copy(|| reader.decrypt(), write, monitor)
        } else {
            let mut reader = ByteReader::after_header(reader, self.plan.secrets[0]);
            let byte = |bits: &[Vec<u64>]| decode(bits.iter().map(|bit| self.phase(0, bit)));
            copy(
                || Ok(reader.read(16)?.chunks(8).map(byte).collect()),
                write,
                monitor,
            )
        }?;
        sink.flush().map(|()| total).map_err(Error::Write)
    }

    /// Of an LWE ciphertext under the secret at this place.
    pub fn phase(&self, secret: usize, lwe: &[u64]) -> u64 {
        decrypt_lwe_ciphertext(&self.secrets[secret], &native(lwe)).0
    }

    /// The distance on the torus from a probed ciphertext's phase to the nearest message.
    pub fn error(&self, probe: &Probe<'_>) -> f64 {
        let phase = self
            .phase(probe.secret, probe.words)
            .wrapping_sub(probe.offset);
        phase.wrapping_mul(probe.modulus) as i64 as f64 / (probe.modulus as f64 * 64f64.exp2())
    }

    fn data_secret(&self, ring: Ring) -> Secret {
        Secret::from_container(widened(self.secrets[0].as_ref(), self.plan.ring, ring))
    }
}

/// Passes on piece after piece until one is empty, and returns the count of bytes.
fn copy(
    mut next: impl FnMut() -> Result<Vec<u8>>,
    mut take: impl FnMut(&[u8]) -> Result<()>,
    monitor: &dyn Monitor,
) -> Result<u64> {
    let mut total = 0;
    loop {
        proceed(monitor)?;
        let piece = next()?;
        if piece.is_empty() {
            return Ok(total);
        }
        take(&piece)?;
        total += piece.len() as u64;
        monitor.advance(piece.len());
    }
}
