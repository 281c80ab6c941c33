//! The encrypted AES key's file. Its one section is a count of bytes, the masks' seed, and a body
//! for each bit. The count tells the key's length, and whether it is expanded already.

use std::io::{Read, Write};

use orpheus_runtime::error::{Kind, Result};
use orpheus_runtime::files::container::{KeySet, Reader, Writer};
use orpheus_runtime::seeded::Seeded;

use crate::rijndael::schedule::{KEY_BYTES, round_key_bytes, rounds, sboxes};

/// An AES key or its round keys, as the client has sent them.
pub struct EncryptedKey {
    pub(crate) key_set: KeySet,
    label: String,
    key_bytes: usize,
    pub(crate) bits: Seeded,
}

impl EncryptedKey {
    pub(crate) fn write(
        sink: &mut dyn Write,
        key_set: KeySet,
        label: &str,
        key_bytes: usize,
        bits: &Seeded,
    ) -> Result<()> {
        // A server that knows only AES-128 reads version 1, and asks for an upgrade at version 2.
        let version = if key_bytes == 16 { 1 } else { 2 };
        let mut writer = Writer::of_version(version, sink, Kind::EncryptedKey, key_set, label)?;
        writer.write(&[bits.bodies.len() as u32 / 8])?;
        bits.write(&mut writer)
    }

    pub fn read(source: &mut dyn Read) -> Result<Self> {
        let mut reader = Reader::new(source, Kind::EncryptedKey)?;
        let count = reader.one::<u32>()? as usize;
        let key_bytes = KEY_BYTES
            .into_iter()
            .find(|&length| count == length || count == round_key_bytes(length))
            .ok_or_else(|| reader.damaged())?;
        let bits = Seeded::read(&mut reader, 8 * count)?;
        reader.end()?;
        Ok(Self {
            key_set: reader.key_set,
            label: reader.parameters,
            key_bytes,
            bits,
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

    /// The S-boxes that its expansion takes on the server: none if the client has done that.
    pub fn sboxes(&self) -> usize {
        match self.bits.bodies.len() > 8 * self.key_bytes {
            true => 0,
            false => sboxes(self.key_bytes),
        }
    }
}
