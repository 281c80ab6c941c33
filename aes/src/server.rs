//! The server: it holds evaluation keys and ciphertexts, and never a secret.

use std::io::{Read, Write};
use std::sync::OnceLock;

use orpheus_kernel::key::Key;

use crate::cipher::Cipher;
use crate::compression::{self, CompressedWriter, Layout};
use crate::container::{KeySet, Reader, raw, read_up_to};
use crate::encrypted_key::EncryptedKey;
use crate::error::{Error, Kind, Result};
use crate::keystream::StreamKey;
use crate::method::Method;
use crate::monitor::Monitor;
use crate::parameters::{Engine, Parameters};
use crate::schedule::{RoundKeys, expand_encrypted};
use crate::stream::{ByteReader, ByteSink, ByteWriter};

/// The form in which the server writes its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reply {
    /// An LWE ciphertext for each bit, which can be computed on.
    Full,
    /// Packed, and rounded to a modulus from 2^2 to 2^16, for decryption alone. The failure
    /// probability is the caller's to check: `orpheus aes keygen` prints the modulus for a set.
    Compressed { log2_modulus: usize },
}

pub struct ServerKey {
    parameters: Parameters,
    key_set: KeySet,
    engine: Engine,
    compression: Option<Key>,
}

impl ServerKey {
    pub fn read(source: &mut dyn Read) -> Result<Self> {
        let mut reader = Reader::new(source, Kind::ServerKey)?;
        let parameters = Parameters::from_json(&reader.parameters)?;
        let engine = parameters.design.read_keys(&mut reader)?;
        let compression = (reader.version >= 2)
            .then(|| compression::key(&parameters.design).read(&mut reader))
            .transpose()?;
        reader.end()?;
        Ok(Self {
            parameters,
            key_set: reader.key_set,
            engine,
            compression,
        })
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The name that all files of this key generation share.
    pub fn key_set(&self) -> String {
        self.key_set.short()
    }

    /// Refuses a key from a release that could not compress.
    pub fn check_compression(&self) -> Result<()> {
        self.compression_key().map(drop)
    }

    /// Reads an encrypted AES key, and expands it if the client has left that to the server.
    pub fn round_keys(&self, source: &mut dyn Read, monitor: &dyn Monitor) -> Result<RoundKeys> {
        self.expand(&EncryptedKey::read(source)?, monitor)
    }

    /// [`Self::round_keys`] for a key that has been read already.
    pub fn expand(&self, key: &EncryptedKey, monitor: &dyn Monitor) -> Result<RoundKeys> {
        let method = self.method()?;
        self.key_set.check(key.key_set, Kind::EncryptedKey)?;
        let mut bytes = key.bytes(self.parameters.design.data_dimension());
        if !key.is_expanded() {
            bytes = expand_encrypted(bytes, &mut |word| method.substitute_all(word, monitor))?;
        }
        Ok(RoundKeys {
            bytes,
            key_set: self.key_set,
            selectors: OnceLock::new(),
        })
    }

    /// Does now the work that transciphering does once for each AES key, which the first block
    /// would otherwise wait for. With circuit bootstrapping that is all of round 1's bootstraps.
    pub fn prepare(&self, keys: &RoundKeys, monitor: &dyn Monitor) -> Result<()> {
        self.cipher(keys, monitor)?.first_selectors().map(drop)
    }

    /// Turns AES-CTR ciphertext into TFHE ciphertexts of the same plaintext, and returns the
    /// count of bytes. The counter is the whole first block, big-endian, and wraps as OpenSSL's does.
    pub fn transcipher(
        &self,
        keys: &RoundKeys,
        counter: u128,
        source: &mut dyn Read,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        self.transcipher_as(Reply::Full, keys, counter, source, sink, monitor)
    }

    /// [`Self::transcipher`], with a choice of the output's form.
    pub fn transcipher_as(
        &self,
        reply: Reply,
        keys: &RoundKeys,
        counter: u128,
        source: &mut dyn Read,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let source = &mut raw(source)?;
        let mut cipher = self.cipher(keys, monitor)?;
        let mut writer = self.byte_sink(reply, sink)?;
        let mut total = 0;
        let mut data = read_up_to(source, 16 * Cipher::batch_blocks())?;
        while !data.is_empty() {
            let first = counter.wrapping_add(u128::from(total / 16));
            let blocks = 0..data.len().div_ceil(16) as u128;
            let counters: Vec<_> = blocks
                .map(|i| first.wrapping_add(i).to_be_bytes())
                .collect();
            let mut bytes = cipher.keystream(&counters)?;
            bytes.truncate(data.len());
            bytes
                .iter_mut()
                .zip(&data)
                .for_each(|(byte, &value)| byte.xor_public(value));
            writer.write(&bytes)?;
            total += data.len() as u64;
            if !total.is_multiple_of(16) {
                break;
            }
            data = read_up_to(source, 16 * Cipher::batch_blocks())?;
        }
        writer.finish().map(|()| total)
    }

    /// Refuses one of another key set.
    pub fn check_stream_key(&self, key: &StreamKey) -> Result<()> {
        self.key_set.check(key.key_set, Kind::StreamKey)
    }

    /// Turns the output of [`crate::StreamCipher::encrypt`] into TFHE ciphertexts of the same
    /// plaintext, and returns the count of bytes. The monitor counts rotations.
    pub fn transcipher_stream(
        &self,
        reply: Reply,
        (key, iv): (&StreamKey, &[u8]),
        source: &mut dyn Read,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let Engine::Stream(keys) = &self.engine else {
            return Err(Error::OtherCipher("aes"));
        };
        self.check_stream_key(key)?;
        keys.transcipher(
            (key, iv),
            &mut raw(source)?,
            self.byte_sink(reply, sink)?.as_mut(),
            monitor,
        )
    }

    /// Applies AES to each block of a TFHE ciphertext file, and returns the count of bytes.
    pub fn encrypt_blocks(
        &self,
        keys: &RoundKeys,
        source: &mut dyn Read,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        self.encrypt_blocks_as(Reply::Full, keys, source, sink, monitor)
    }

    /// [`Self::encrypt_blocks`], with a choice of the output's form.
    pub fn encrypt_blocks_as(
        &self,
        reply: Reply,
        keys: &RoundKeys,
        source: &mut dyn Read,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let cipher = self.cipher(keys, monitor)?;
        let mut reader = self.byte_reader(source)?;
        let mut writer = self.byte_sink(reply, sink)?;
        let mut total = 0;
        loop {
            let state = reader.read(Cipher::batch_blocks())?;
            if state.is_empty() {
                return writer.finish().map(|()| total);
            }
            whole_blocks(state.len() as u64)?;
            total += state.len() as u64;
            writer.write(&cipher.encrypt(state)?)?;
        }
    }

    /// Reads a TFHE ciphertext file through and returns its count of blocks, to find a fault
    /// before [`Self::encrypt_blocks`] has spent minutes on the blocks ahead of it.
    pub fn count_blocks(&self, source: &mut dyn Read) -> Result<u64> {
        let mut reader = self.byte_reader(source)?;
        let mut total = 0;
        loop {
            match reader.read(1)?.len() {
                0 => return whole_blocks(total),
                count => total += count as u64,
            }
        }
    }

    fn method(&self) -> Result<&dyn Method> {
        match &self.engine {
            Engine::Aes(method) => Ok(method.as_ref()),
            Engine::Stream(_) => Err(Error::OtherCipher("stream")),
        }
    }

    fn compression_key(&self) -> Result<&Key> {
        self.compression.as_ref().ok_or(Error::NoCompressionKey)
    }

    fn byte_sink<'a>(
        &'a self,
        reply: Reply,
        sink: &'a mut dyn Write,
    ) -> Result<Box<dyn ByteSink + 'a>> {
        Ok(match reply {
            Reply::Full => Box::new(ByteWriter::new(sink, self.key_set)?),
            Reply::Compressed { log2_modulus } => {
                let layout = Layout::new(self.parameters.design.data_ring());
                let key = (layout, self.compression_key()?);
                Box::new(CompressedWriter::new(
                    sink,
                    self.key_set,
                    key,
                    log2_modulus,
                )?)
            }
        })
    }

    fn byte_reader<'a>(&self, source: &'a mut dyn Read) -> Result<ByteReader<'a>> {
        ByteReader::new(
            source,
            self.key_set,
            self.parameters.design.data_dimension(),
        )
    }

    fn cipher<'a>(&'a self, keys: &'a RoundKeys, monitor: &'a dyn Monitor) -> Result<Cipher<'a>> {
        self.key_set.check(keys.key_set, Kind::EncryptedKey)?;
        Ok(Cipher::new(self.method()?, keys, monitor))
    }
}

fn whole_blocks(bytes: u64) -> Result<u64> {
    match bytes % 16 {
        0 => Ok(bytes / 16),
        over => Err(Error::PartialBlock(over as usize)),
    }
}
