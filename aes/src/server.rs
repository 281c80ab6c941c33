//! The server: it holds evaluation keys and ciphertexts, and never a secret.

use std::io::{Read, Write};

use crate::cipher::Cipher;
use crate::container::{KeySet, Reader, read_up_to};
use crate::encrypted_key::EncryptedKey;
use crate::error::{Error, Kind, Result};
use crate::method::{Method, Monitor};
use crate::parameters::Parameters;
use crate::schedule::{RoundKeys, expand_encrypted};
use crate::stream::{ByteReader, ByteWriter};

pub struct ServerKey {
    parameters: Parameters,
    key_set: KeySet,
    method: Box<dyn Method>,
}

impl ServerKey {
    pub fn read(source: &mut dyn Read) -> Result<Self> {
        let mut reader = Reader::new(source, Kind::ServerKey)?;
        let parameters = Parameters::from_json(&reader.parameters)?;
        let method = parameters.design.read_keys(&mut reader)?;
        reader.end()?;
        Ok(Self {
            parameters,
            key_set: reader.key_set,
            method,
        })
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The name that all files of this key generation share.
    pub fn key_set(&self) -> String {
        self.key_set.short()
    }

    /// Reads an encrypted AES key, and expands it if the client has left that to the server.
    pub fn round_keys(&self, source: &mut dyn Read, monitor: &dyn Monitor) -> Result<RoundKeys> {
        self.expand(&EncryptedKey::read(source)?, monitor)
    }

    /// [`Self::round_keys`] for a key that has been read already.
    pub fn expand(&self, key: &EncryptedKey, monitor: &dyn Monitor) -> Result<RoundKeys> {
        self.key_set.check(key.key_set, Kind::EncryptedKey)?;
        let mut bytes = key.bytes(self.parameters.design.data_dimension());
        if !key.is_expanded() {
            bytes = expand_encrypted(bytes, &mut |word| self.method.substitute_all(word, monitor))?;
        }
        Ok(RoundKeys {
            bytes,
            key_set: self.key_set,
        })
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
        let mut cipher = self.cipher(keys, monitor)?;
        let mut writer = ByteWriter::new(sink, self.key_set)?;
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

    /// Applies AES to each block of a TFHE ciphertext file, and returns the count of bytes.
    pub fn encrypt_blocks(
        &self,
        keys: &RoundKeys,
        source: &mut dyn Read,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let cipher = self.cipher(keys, monitor)?;
        let mut reader = self.byte_reader(source)?;
        let mut writer = ByteWriter::new(sink, self.key_set)?;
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

    fn byte_reader<'a>(&self, source: &'a mut dyn Read) -> Result<ByteReader<'a>> {
        ByteReader::new(
            source,
            self.key_set,
            self.parameters.design.data_dimension(),
        )
    }

    fn cipher<'a>(&'a self, keys: &'a RoundKeys, monitor: &'a dyn Monitor) -> Result<Cipher<'a>> {
        self.key_set.check(keys.key_set, Kind::EncryptedKey)?;
        Ok(Cipher::new(self.method.as_ref(), keys, monitor))
    }
}

fn whole_blocks(bytes: u64) -> Result<u64> {
    match bytes % 16 {
        0 => Ok(bytes / 16),
        over => Err(Error::PartialBlock(over as usize)),
    }
}
