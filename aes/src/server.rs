//! The runtime's server, which here runs a cipher over a file.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::sync::{Arc, OnceLock};

use orpheus_runtime::error::{Error, Kind, Result};
use orpheus_runtime::files::bytes::{ByteReader, ByteSink};
use orpheus_runtime::files::container::{Reader, raw, read_up_to};
use orpheus_runtime::monitor::Monitor;
use orpheus_runtime::{Circuit, Server, Value};

use crate::encrypted_key::EncryptedKey;
use crate::keystream::{StreamCipher, StreamKey};
use crate::modes::{Cipher, RoundKeys};
use crate::parameters::{Parameters, method};
use crate::rijndael::{bytes, schedule};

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

#[derive(Clone)]
pub struct ServerKey {
    pub server: Arc<Server>,
    pub reply: Reply,
}

/// Enough to keep every thread busy to the end of a round.
fn batch_bytes() -> usize {
    16 * rayon::current_num_threads().div_ceil(4)
}

impl ServerKey {
    /// Its replies are full.
    pub fn read(source: &mut dyn Read) -> Result<Self> {
        let reader = Reader::new(source, Kind::ServerKey)?;
        let plan = Parameters::from_json(&reader.parameters)?.plan;
        let server = Arc::new(Server::read(plan, reader)?);
        Ok(Self {
            server,
            reply: Reply::Full,
        })
    }

    /// Reads an encrypted AES key, and expands it if the client has left that to the server.
    pub fn round_keys(&self, source: &mut dyn Read, monitor: &dyn Monitor) -> Result<RoundKeys> {
        self.expand(&EncryptedKey::read(source)?, monitor)
    }

    /// [`Self::round_keys`] for a key that has been read already.
    pub fn expand(&self, key: &EncryptedKey, monitor: &dyn Monitor) -> Result<RoundKeys> {
        let (method, key_set) = (method(&self.server.plan)?, self.server.key_set);
        key_set.check(key.key_set, Kind::EncryptedKey)?;
        let bits = key.bits.expand(self.server.plan.ring.dimension());
        let mut bits = Vec::from_iter(bits.into_iter().map(Value::from));
        if key.sboxes() > 0 {
            let mut circuit = Circuit::default();
            let inputs = bytes(&circuit.inputs(&bits));
            let outputs = schedule::expand_encrypted(&mut circuit, method, &inputs);
            bits = circuit.run(&self.server, outputs.concat(), key.sboxes(), monitor)?;
        }
        Ok(RoundKeys {
            bits,
            key_set,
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
        let (source, mut cipher) = (&mut raw(source)?, self.cipher(keys, monitor)?);
        let (mut writer, mut total) = (self.byte_sink(sink)?, 0);
        loop {
            let data = read_up_to(source, batch_bytes())?;
            if !data.is_empty() {
                write(
                    writer.as_mut(),
                    &cipher.open(counter.wrapping_add(u128::from(total / 16)), &data)?,
                )?;
            }
            total += data.len() as u64;
            if data.len() < batch_bytes() {
                return writer.finish().map(|()| total);
            }
        }
    }

    /// Turns the output of [`StreamCipher::encrypt`] into TFHE ciphertexts of the same plaintext,
    /// and returns the count of bytes. The monitor counts rotations.
    pub fn transcipher_stream(
        &self,
        (key, iv): (&StreamKey, &[u8]),
        source: &mut dyn Read,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let cipher = self.stream_cipher(key)?;
        let (source, mut sink) = (&mut raw(source)?, self.byte_sink(sink)?);
        cipher.transcipher(&self.server, (key, iv), source, sink.as_mut(), monitor)
    }

    /// Refuses a key of another key set.
    pub fn stream_cipher(&self, key: &StreamKey) -> Result<StreamCipher> {
        let cipher = StreamCipher::of(&self.server.plan)?;
        self.server
            .key_set
            .check(key.key_set, Kind::StreamKey)
            .map(|()| cipher)
    }

    /// Applies AES to each block of a TFHE ciphertext file, and returns the count of bytes.
    pub fn encrypt_blocks(
        &self,
        keys: &RoundKeys,
        source: &mut dyn Read,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let (cipher, mut reader) = (self.cipher(keys, monitor)?, self.byte_reader(source)?);
        let (mut writer, mut total) = (self.byte_sink(sink)?, 0);
        loop {
            let bits = Vec::from_iter(reader.read(batch_bytes())?.into_iter().map(Value::from));
            if bits.is_empty() {
                return writer.finish().map(|()| total);
            }
            total += 16 * whole_blocks(bits.len() as u64 / 8)?;
            write(writer.as_mut(), &cipher.encrypt(&bits)?)?;
        }
    }

    /// Reads a TFHE ciphertext file through, to find a fault before [`Self::encrypt_blocks`] does.
    pub fn count_blocks(&self, source: &mut dyn Read) -> Result<u64> {
        whole_blocks(self.byte_reader(source)?.count()?)
    }

    fn byte_sink<'a>(&'a self, sink: &'a mut dyn Write) -> Result<Box<dyn ByteSink + 'a>> {
        match self.reply {
            Reply::Full => self.server.byte_sink(sink, None),
            Reply::Compressed { log2_modulus } => self.server.byte_sink(sink, Some(log2_modulus)),
        }
    }

    fn byte_reader<'a>(&self, source: &'a mut dyn Read) -> Result<ByteReader<'a>> {
        ByteReader::new(
            source,
            self.server.key_set,
            self.server.plan.ring.dimension(),
        )
    }

    fn cipher<'a>(&'a self, keys: &'a RoundKeys, monitor: &'a dyn Monitor) -> Result<Cipher<'a>> {
        let (server, shared) = (&*self.server, BTreeMap::new());
        server.key_set.check(keys.key_set, Kind::EncryptedKey)?;
        Ok(Cipher {
            server,
            method: method(&server.plan)?,
            keys,
            monitor,
            shared,
        })
    }
}

fn write(sink: &mut dyn ByteSink, bits: &[Value]) -> Result<()> {
    sink.write(&Vec::from_iter(bits.iter().map(Value::words)))
}

fn whole_blocks(bytes: u64) -> Result<u64> {
    match bytes % 16 {
        0 => Ok(bytes / 16),
        over => Err(Error::PartialBlock(over as usize)),
    }
}
