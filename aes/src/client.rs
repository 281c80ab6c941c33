//! The client: the only holder of secrets.

use std::io::{Read, Write};

use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::*;

use crate::byte::{Byte, HALF, decode, expand_bytes};
use crate::compression::{self, CompressedReader, Layout};
use crate::container::{KeySet, Reader, Writer, read_up_to};
use crate::encrypted_key::EncryptedKey;
use crate::error::{Error, Kind, Result};
use crate::keys::{Randomness, Secret};
use crate::keystream::StreamKey;
use crate::label::label;
use crate::monitor::{Monitor, Probe, proceed};
use crate::parameters::Parameters;
use crate::schedule;
use crate::stream::{self, ByteReader, ByteSink, ByteWriter};

/// Who turns the AES key into round keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyExpansion {
    /// In the clear, before encrypting them.
    Client,
    /// Under encryption, for the price of 40, 32 or 52 S-boxes, by the key's length.
    Server,
}

pub struct ClientKey {
    parameters: Parameters,
    key_set: KeySet,
    secrets: Vec<Secret>,
}

impl ClientKey {
    /// Draws new secrets, and writes the server key that goes with them: the method's keys, and
    /// from version 2 on the key that compresses replies.
    pub fn generate(
        parameters: Parameters,
        randomness: Randomness,
        server_key: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let mut seeder = randomness.seeder("keys");
        let key_set = KeySet(seeder.seed().0);
        let mut generator = SecretRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed());
        let draw = |dimension| Secret::generate_new_binary(LweDimension(dimension), &mut generator);
        let secrets: Vec<_> = parameters
            .design
            .secret_dimensions()
            .into_iter()
            .map(draw)
            .collect();
        let mut writer =
            Writer::of_version(2, server_key, Kind::ServerKey, key_set, parameters.json())?;
        parameters
            .design
            .write_keys(&secrets, seeder.as_mut(), &mut writer, monitor)?;
        let lifted = Layout::new(parameters.design.data_ring()).secret(&secrets[0]);
        compression::key(&parameters.design).write(
            (&lifted, &lifted),
            seeder.as_mut(),
            &mut writer,
            monitor,
        )?;
        Ok(Self {
            parameters,
            key_set,
            secrets,
        })
    }

    /// One section, with a byte for each secret bit.
    pub fn write(&self, sink: &mut dyn Write) -> Result<()> {
        let mut writer = Writer::new(sink, Kind::ClientKey, self.key_set, self.parameters.json())?;
        let bits = self
            .secrets
            .iter()
            .flat_map(|secret| secret.as_ref())
            .map(|&bit| bit as u8);
        writer.write(&bits.collect::<Vec<u8>>())?;
        writer.end_section()
    }

    pub fn read(source: &mut dyn Read) -> Result<Self> {
        let mut reader = Reader::new(source, Kind::ClientKey)?;
        let parameters = Parameters::from_json(&reader.parameters)?;
        let mut secrets = Vec::new();
        for dimension in parameters.design.secret_dimensions() {
            let bits = reader.read::<u8>(dimension)?.into_iter().map(u64::from);
            secrets.push(Secret::from_container(bits.collect()));
        }
        reader.end_section()?;
        reader.end()?;
        Ok(Self {
            parameters,
            key_set: reader.key_set,
            secrets,
        })
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The name that all files of this key generation share.
    pub fn key_set(&self) -> String {
        self.key_set.short()
    }

    /// [`Self::encrypt_aes_key`] for AES-128.
    pub fn encrypt_key(
        &self,
        key: [u8; 16],
        expansion: KeyExpansion,
        randomness: Randomness,
        sink: &mut dyn Write,
    ) -> Result<()> {
        self.encrypt_aes_key(&key, expansion, randomness, sink)
    }

    /// Encrypts a key of 16, 24 or 32 bytes for the server. Its length chooses the cipher.
    pub fn encrypt_aes_key(
        &self,
        key: &[u8],
        expansion: KeyExpansion,
        randomness: Randomness,
        sink: &mut dyn Write,
    ) -> Result<()> {
        self.encrypt_derived_key(key, None, expansion, randomness, sink)
    }

    /// [`Self::encrypt_aes_key`], with public words on how the key came from a password. The server
    /// finds them in [`EncryptedKey::label`].
    pub fn encrypt_derived_key(
        &self,
        key: &[u8],
        derivation: Option<&str>,
        expansion: KeyExpansion,
        randomness: Randomness,
        sink: &mut dyn Write,
    ) -> Result<()> {
        if self.parameters.stream_cipher().is_some() {
            return Err(Error::OtherCipher("stream"));
        }
        if !schedule::KEY_BYTES.contains(&key.len()) {
            return Err(Error::KeyLength(key.len()));
        }
        let bytes = match expansion {
            KeyExpansion::Client => schedule::expand(key),
            KeyExpansion::Server => key.to_vec(),
        };
        let (seed, bits) = self.encrypt_seeded(&bytes, randomness.seeder("AES key").as_mut());
        let label = label(key, derivation);
        EncryptedKey::write(sink, self.key_set, &label, key.len(), (seed, bits.as_ref()))
    }

    /// Encrypts a stream cipher's key for the server. Kreyvium's serves every IV. Transistor's is
    /// expanded with one IV, and serves no other.
    pub fn encrypt_stream_key(
        &self,
        key: &[u8; 16],
        iv: Option<&[u8]>,
        randomness: Randomness,
        sink: &mut dyn Write,
    ) -> Result<()> {
        let cipher = self.parameters.stream_cipher();
        let (words, iv) = cipher.ok_or(Error::OtherCipher("aes"))?.sent(key, iv)?;
        let (seed, list) = self.encrypt_words(words, randomness.seeder("stream key").as_mut());
        let label = label(key, None);
        StreamKey::write(sink, self.key_set, &label, iv, (seed, list.as_ref()))
    }

    /// Encrypts bytes directly under TFHE, as input for the block cipher. Returns their count.
    pub fn encrypt(
        &self,
        source: &mut dyn Read,
        sink: &mut dyn Write,
        randomness: Randomness,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let mut seeder = randomness.seeder("data");
        let mut writer = ByteWriter::new(sink, self.key_set)?;
        let mut total = 0;
        loop {
            proceed(monitor)?;
            let block = read_up_to(source, 16)?;
            if block.is_empty() {
                return writer.finish().map(|()| total);
            }
            writer.write(&expand_bytes(
                self.encrypt_seeded(&block, seeder.as_mut()).1,
            ))?;
            total += block.len() as u64;
            monitor.advance(block.len());
        }
    }

    /// Takes a ciphertext file, compressed or not, and returns the count of bytes. On an error,
    /// discard what has reached `sink`.
    pub fn decrypt(
        &self,
        source: &mut dyn Read,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let (reader, ring) = (stream::open(source)?, self.parameters.design.data_ring());
        self.key_set.check(reader.key_set, reader.kind)?;
        if reader.kind == Kind::CompressedCiphertexts {
            let mut reader = CompressedReader::new(reader, Layout::new(ring), &self.secrets[0])?;
            return copy(|| reader.decrypt(), sink, monitor);
        }
        let mut reader = ByteReader::after_header(reader, ring.dimension());
        let block = || {
            Ok(reader
                .read(1)?
                .iter()
                .map(|b| self.decrypt_byte(b))
                .collect())
        };
        copy(block, sink, monitor)
    }

    /// The distance on the torus from a probed ciphertext's phase to the nearest message.
    pub fn error(&self, probe: &Probe<'_>) -> f64 {
        let phase = self
            .phase(probe.secret, probe.words)
            .wrapping_sub(probe.offset);
        phase.wrapping_mul(probe.modulus) as i64 as f64 / (probe.modulus as f64 * 64f64.exp2())
    }

    #[doc(hidden)]
    pub fn data_secret(&self) -> (KeySet, &Secret) {
        (self.key_set, &self.secrets[0])
    }

    fn phase(&self, secret: usize, words: &[u64]) -> u64 {
        let ciphertext = LweCiphertext::from_container(words, CiphertextModulus::new_native());
        decrypt_lwe_ciphertext(&self.secrets[secret], &ciphertext).0
    }

    fn decrypt_byte(&self, byte: &Byte) -> u8 {
        decode(byte.0.iter().map(|bit| self.phase(0, bit.as_ref())))
    }

    fn encrypt_seeded(
        &self,
        bytes: &[u8],
        seeder: &mut dyn Seeder,
    ) -> (Seed, SeededLweCiphertextListOwned<u64>) {
        let encode = |byte: &u8| [0, 1, 2, 3, 4, 5, 6, 7].map(|i| u64::from(byte >> i & 1) * HALF);
        self.encrypt_words(bytes.iter().flat_map(encode).collect(), seeder)
    }

    fn encrypt_words(
        &self,
        words: Vec<u64>,
        seeder: &mut dyn Seeder,
    ) -> (Seed, SeededLweCiphertextListOwned<u64>) {
        let (secret, seed) = (&self.secrets[0], seeder.seed());
        let mut list = SeededLweCiphertextList::new(
            0,
            secret.lwe_dimension().to_lwe_size(),
            LweCiphertextCount(words.len()),
            seed.into(),
            CiphertextModulus::new_native(),
        );
        let noise = self.parameters.design.data_noise().distribution();
        let words = PlaintextList::from_container(words);
        encrypt_seeded_lwe_ciphertext_list(secret, &mut list, &words, noise, seeder);
        (seed, list)
    }
}

/// Writes piece after piece until one is empty, and returns the count of bytes.
fn copy(
    mut next: impl FnMut() -> Result<Vec<u8>>,
    sink: &mut dyn Write,
    monitor: &dyn Monitor,
) -> Result<u64> {
    let mut total = 0;
    loop {
        proceed(monitor)?;
        let piece = next()?;
        if piece.is_empty() {
            return sink.flush().map(|()| total).map_err(Error::Write);
        }
        sink.write_all(&piece).map_err(Error::Write)?;
        total += piece.len() as u64;
        monitor.advance(piece.len());
    }
}
