//! The encrypted AES key's file. Its one section is a count of bytes, the masks' seed, and a body
//! for each bit. The count tells the key's length, and whether it is expanded already.

use std::io::{Read, Write};

use tfhe::core_crypto::commons::math::random::{CompressionSeed, Seed};
use tfhe::core_crypto::prelude::*;

use crate::byte::{Byte, expand_bytes};
use crate::container::{KeySet, Reader, Writer};
use crate::error::{Kind, Result};
use crate::keys::{read_seeded, write_seeded};
use crate::schedule::{KEY_BYTES, round_key_bytes, rounds};

/// An AES key or its round keys, as the client has sent them.
pub struct EncryptedKey {
    pub(crate) key_set: KeySet,
    label: String,
    key_bytes: usize,
    seed: CompressionSeed,
    bodies: Vec<u64>,
}

impl EncryptedKey {
    pub(crate) fn write(
        sink: &mut dyn Write,
        key_set: KeySet,
        label: &str,
        key_bytes: usize,
        (seed, bodies): (Seed, &[u64]),
    ) -> Result<()> {
        // A server that knows only AES-128 reads version 1, and asks for an upgrade at version 2.
        let version = if key_bytes == 16 { 1 } else { 2 };
        let mut writer = Writer::of_version(version, sink, Kind::EncryptedKey, key_set, label)?;
        writer.write(&[bodies.len() as u32 / 8])?;
        write_seeded(&mut writer, seed, bodies)
    }

    pub fn read(source: &mut dyn Read) -> Result<Self> {
        let mut reader = Reader::new(source, Kind::EncryptedKey)?;
        let count = reader.one::<u32>()? as usize;
        let key_bytes = KEY_BYTES
            .into_iter()
            .find(|&length| count == length || count == round_key_bytes(length))
            .ok_or_else(|| reader.damaged())?;
        let (seed, bodies) = read_seeded(&mut reader, 8 * count)?;
        reader.end()?;
        Ok(Self {
            key_set: reader.key_set,
            label: reader.parameters,
            key_bytes,
            seed,
            bodies,
        })
    }

    /// JSON with the [`crate::key_check`] of the key inside, or nothing.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// 10, 12 or 14.
    pub fn rounds(&self) -> usize {
        rounds(self.key_bytes)
    }

    pub(crate) fn is_expanded(&self) -> bool {
        self.bodies.len() > 8 * self.key_bytes
    }

    pub(crate) fn bytes(&self, dimension: usize) -> Vec<Byte> {
        expand_bytes(SeededLweCiphertextList::from_container(
            self.bodies.clone(),
            LweSize(dimension + 1),
            self.seed.clone(),
            CiphertextModulus::new_native(),
        ))
    }
}
