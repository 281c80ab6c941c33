//! The runtime's client, which here also encrypts a cipher's key.

use std::io::{Read, Write};
use std::ops::Deref;
use std::sync::Arc;

use orpheus_runtime::Client;
use orpheus_runtime::error::{Error, Kind, Result};
use orpheus_runtime::files::container::Reader;
use orpheus_runtime::monitor::Monitor;
use orpheus_runtime::seeded::Randomness;

use crate::encrypted_key::EncryptedKey;
use crate::keystream::{StreamCipher, StreamKey};
use crate::label::label;
use crate::parameters::{Parameters, method};
use crate::rijndael::schedule;

/// Who turns the AES key into round keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyExpansion {
    /// In the clear, before encrypting them.
    Client,
    /// Under encryption, for the price of 40, 32 or 52 S-boxes, by the key's length.
    Server,
}

/// It writes itself, encrypts and decrypts as the [`Client`] that it holds.
#[derive(Clone)]
pub struct ClientKey(pub Arc<Client>);

impl Deref for ClientKey {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.0
    }
}

impl ClientKey {
    /// Draws new secrets, and writes the server key that goes with them.
    pub fn generate(
        parameters: Parameters,
        randomness: Randomness,
        server_key: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let client = Client::generate(parameters.plan, None, randomness, server_key, monitor)?;
        Ok(Self(Arc::new(client)))
    }

    pub fn read(source: &mut dyn Read) -> Result<Self> {
        let reader = Reader::new(source, Kind::ClientKey)?;
        let plan = Parameters::from_json(&reader.parameters)?.plan;
        Ok(Self(Arc::new(Client::read(plan, reader)?)))
    }

    /// Encrypts a key of 16, 24 or 32 bytes for the server. Its length chooses the cipher.
    pub fn encrypt_key(
        &self,
        key: impl AsRef<[u8]>,
        expansion: KeyExpansion,
        randomness: Randomness,
        sink: &mut dyn Write,
    ) -> Result<()> {
        self.encrypt_derived_key(key.as_ref(), None, expansion, randomness, sink)
    }

    /// [`Self::encrypt_key`], with public words on how the key came from a password. The server
    /// finds them in [`EncryptedKey::label`].
    pub fn encrypt_derived_key(
        &self,
        key: &[u8],
        derivation: Option<&str>,
        expansion: KeyExpansion,
        randomness: Randomness,
        sink: &mut dyn Write,
    ) -> Result<()> {
        method(&self.plan)?;
        if !schedule::KEY_BYTES.contains(&key.len()) {
            return Err(Error::KeyLength(key.len()));
        }
        let bytes = match expansion {
            KeyExpansion::Client => schedule::expand(key),
            KeyExpansion::Server => key.to_vec(),
        };
        let bits = self.encrypt_bits(&bytes, randomness.seeder("AES key").as_mut());
        EncryptedKey::write(
            sink,
            self.key_set,
            &label(key, derivation),
            key.len(),
            &bits,
        )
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
        let (phases, iv) = StreamCipher::of(&self.plan)?.sent(key, iv)?;
        let sent = self.encrypt_phases(&phases, randomness.seeder("stream key").as_mut());
        StreamKey::write(sink, self.key_set, &label(key, None), iv, &sent)
    }
}
